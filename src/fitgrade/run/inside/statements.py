"""What a top-level statement defines, and what can be saved of one that fails."""

import ast
import builtins
import contextlib
import copy
import symtable
from collections.abc import Iterator
from typing import Any

from fitgrade.run.inside.own import is_stub

DEFINITIONS = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """With `import a, b` as two statements, so that a missing `a` does not lose `b`."""
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield single
        else:
            yield node


def defines(node: ast.stmt, care: int = 0) -> bool:
    """Whether it is an import, a constant or a definition, and not the script around them."""
    if isinstance(node, ast.Assign | ast.AnnAssign):
        value = node.value
        calls = value and any(isinstance(part, ast.Call) for part in ast.walk(value))
        return care < 2 or isinstance(value, ast.Lambda) or not calls
    return any(isinstance(part, DEFINITIONS) for part in ast.walk(node))


def bound_by(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.alias(name=name, asname=alias):
            return {alias or name.partition(".")[0]}
        case ast.Call() | ast.BinOp() | ast.Lambda() | ast.Expr():
            return set()
    return {name for child in ast.iter_child_nodes(node) for name in bound_by(child)}


def reads_global(code: str, name: str) -> bool:
    with contextlib.suppress(SyntaxError):
        tables = [symtable.symtable(code, "cell", "exec")] if f"{name}." in code else []
        for table in tables:
            tables += table.get_children()
            symbol = table.lookup(name) if name in table.get_identifiers() else None
            if symbol and symbol.is_global() and symbol.is_referenced():
                return True
    return False


def leftovers(node: ast.stmt, names: dict[str, Any], failed: bool) -> Iterator[ast.stmt]:
    """Once a statement has run: its definitions that an error or a main guard lost."""
    guard = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            if failed:
                yield _without_failures(node, names)
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            if failed and len(targets) == len(values):
                for target, value in zip(targets, values, strict=True):
                    yield ast.copy_location(ast.Assign([target], value), node)
        case _ if failed or guard or isinstance(node, ast.Try | ast.With):
            for inner in statements(getattr(node, "body", [])):
                lost = any(n not in names or is_stub(names[n]) for n in bound_by(inner))
                if lost and defines(inner, care=2):
                    yield inner


def _without_failures(node: ast.stmt, names: dict[str, Any]) -> ast.stmt:
    """A default that needs a missing name is None. A class skips its lines that fail."""
    node = copy.copy(node)
    if isinstance(node, ast.FunctionDef):
        node.args = copy.copy(node.args)
        node.args.defaults = [_or_none(default, names) for default in node.args.defaults]
    elif isinstance(node, ast.ClassDef):
        carry_on = [ast.ExceptHandler(None, None, [ast.Pass()])]
        members = [_without_failures(member, names) for member in node.body]
        node.body = [ast.Try([member], carry_on, [], []) for member in members]
    return ast.fix_missing_locations(node)


def _or_none(default: ast.expr, names: dict[str, Any]) -> ast.expr:
    read = {part.id for part in ast.walk(default) if isinstance(part, ast.Name)}
    return default if read <= {*names, *dir(builtins)} else ast.Constant(None)
