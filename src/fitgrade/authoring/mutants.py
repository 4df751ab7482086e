"""Small changes to the reference, each of which the graders should catch."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass

OTHER_OPERATOR: dict[type, type] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult,
    ast.MatMult: ast.Mult, ast.FloorDiv: ast.Div, ast.Mod: ast.FloorDiv, ast.And: ast.Or,
    ast.Or: ast.And, ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In,
    ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.BitOr: ast.BitAnd, ast.BitAnd: ast.BitOr,
}  # fmt: skip
ORDERED = ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.MatMult


@dataclass(frozen=True)
class Mutant:
    path: str
    function: str
    line: int
    was: str
    now: str
    source: bytes


def mutants(path: str, source: bytes) -> Iterator[Mutant]:
    tree = ast.parse(source)
    original = ast.unparse(tree).splitlines()
    seen = {"\n".join(original)}
    for top in tree.body:
        for parent, name, index in _places(top):
            holder = getattr(parent, name)
            node = holder if index is None else holder[index]
            for changed in _changes(node):
                _put(parent, name, index, changed)
                mutated = ast.unparse(tree)
                _put(parent, name, index, node)
                if mutated not in seen:
                    seen.add(mutated)
                    pairs = zip(original, mutated.splitlines(), strict=False)
                    was, now = next((a.strip(), b.strip()) for a, b in pairs if a != b)
                    yield Mutant(
                        path, getattr(top, "name", ""), node.lineno, was, now, mutated.encode()
                    )


def _places(parent: ast.AST) -> Iterator[tuple[ast.AST, str, int | None]]:
    """Where expressions and statements hang, less annotations, docstrings and messages."""
    if isinstance(parent, ast.Raise | ast.JoinedStr):
        return
    if isinstance(parent, ast.Expr) and isinstance(parent.value, ast.Constant):
        return
    for name, value in ast.iter_fields(parent):
        children = enumerate(value) if isinstance(value, list) else [(None, value)]
        for index, child in children:
            if isinstance(child, ast.AST) and name not in ("annotation", "returns"):
                yield parent, name, index
                yield from _places(child)


def _put(parent: ast.AST, name: str, index: int | None, node: ast.AST) -> None:
    if index is None:
        setattr(parent, name, node)
    else:
        getattr(parent, name)[index] = node


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    def but(**fields: object) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    if type(operator := getattr(node, "op", None)) in OTHER_OPERATOR:
        yield but(op=OTHER_OPERATOR[type(operator)]())
    match node:
        case ast.BinOp(left, operator, right) if isinstance(operator, ORDERED):
            yield but(left=right, right=left)
        case ast.Compare(ops=[first, *rest]):
            yield but(ops=[OTHER_OPERATOR[type(first)](), *rest])
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield but(value=not value)
        case ast.Constant(value=int(number) | float(number)):
            yield from (but(value=number + step) for step in (1, -1))
        case ast.Constant(value=str(words)):
            yield but(value="" if words else "x")
        case ast.Tuple(elts=[first, second], ctx=ast.Load()):
            yield but(elts=[second, first])
        case ast.Call(func=function, args=arguments):
            if arguments and not isinstance(arguments[0], ast.Starred):
                yield arguments[0]
            elif isinstance(function, ast.Attribute):
                yield function.value
            if len(arguments) > 1:
                yield but(args=[arguments[1], arguments[0], *arguments[2:]])
