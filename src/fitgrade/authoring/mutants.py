"""Small changes to the reference, each of which the graders should catch."""

import ast
import copy
import json
from collections.abc import Iterator
from dataclasses import dataclass

from fitgrade.files import Files
from fitgrade.submission.reading import read_code

OTHER_OPERATOR: dict[type, type] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult,
    ast.MatMult: ast.Mult, ast.FloorDiv: ast.Div, ast.Mod: ast.FloorDiv, ast.And: ast.Or,
    ast.Or: ast.And, ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In,
    ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.BitOr: ast.BitAnd, ast.BitAnd: ast.BitOr,
}  # fmt: skip
# Any value of these is as right as another.
FREE_KEYWORDS = {"random_state", "seed", "figsize"}
ORDERED = ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.MatMult


@dataclass(frozen=True)
class Mutant:
    path: str
    place: str
    function: str
    was: str
    now: str
    source: bytes


def mutants(path: str, source: bytes, handed_out: Files) -> Iterator[Mutant]:
    """Of all but the code that students are given too."""
    copy_path = path.replace("reference/", "exercises/", 1)
    theirs = read_code(copy_path, handed_out[copy_path]) if handed_out.get(copy_path) else []
    given = {ast.dump(node) for cell in theirs for node in cell.tree.body}
    cells = [cell for cell in read_code(path, source) if not cell.stray] if source.strip() else []
    for cell in cells:
        for name, line, was, now, code in _in_tree(cell.tree, given):
            if cell.number is not None:
                sources = [code if each is cell else each.source for each in cells]
                code = json.dumps({"cells": [{"source": each} for each in sources]})
            yield Mutant(path, f"{cell.label}, line {line}", name, was, now, code.encode())


def _in_tree(tree: ast.Module, given: set[str]) -> Iterator[tuple[str, int, str, str, str]]:
    original = ast.unparse(tree).splitlines()
    seen = {"\n".join(original)}
    for top in (node for node in tree.body if ast.dump(node) not in given):
        for parent, name, index in _places(top):
            holder = getattr(parent, name)
            node = holder if index is None else holder[index]
            for changed in _changes(node):
                _put(parent, name, index, changed)
                mutated = ast.unparse(tree)
                _put(parent, name, index, node)
                if mutated not in seen and _matters(top, node, changed):
                    seen.add(mutated)
                    pairs = zip(original, mutated.splitlines(), strict=False)
                    was, now = next((a.strip(), b.strip()) for a, b in pairs if a != b)
                    yield _subject(top), node.lineno, was, now, mutated


def _matters(top: ast.stmt, node: ast.AST, changed: ast.AST) -> bool:
    """A call that stands alone mostly draws or prints. Only the order of its data matters."""
    if not isinstance(top, ast.Expr):
        return True
    is_swap = node is top.value and isinstance(node, ast.Call) and isinstance(changed, ast.Call)
    return is_swap and not any(
        isinstance(each, ast.Constant) for each in ast.iter_child_nodes(node)
    )


def _subject(top: ast.stmt) -> str:
    """The function that it defines, or else the first name that it sets or uses."""
    names = [part for part in ast.walk(top) if isinstance(part, ast.Name)]
    names.sort(key=lambda part: (part.lineno, part.col_offset))
    return getattr(top, "name", "") or (names[0].id if names else "")


def _places(parent: ast.AST) -> Iterator[tuple[ast.AST, str, int | None]]:
    """Where expressions and statements hang, less annotations, docstrings and messages."""
    if isinstance(parent, ast.Raise | ast.JoinedStr) or getattr(parent, "arg", "") in FREE_KEYWORDS:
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
