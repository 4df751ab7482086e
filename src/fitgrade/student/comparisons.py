"""Keeps the two sides of each comparison that a fixed test makes, to show those of a failed one."""

import ast
import contextlib
import functools
from collections.abc import Iterator
from types import CodeType
from typing import Any

from fitgrade import wire

NOTE = "_note_a_side"
LARGEST = 200_000  # bytes of a value


class Sides:
    def __init__(self) -> None:
        self._noted: dict[int, tuple[range, str, Any]] = {}

    def note(self, side: int, first: int, last: int, text: str, value: Any) -> Any:
        self._noted = self._noted if side else {}
        self._noted[side] = range(first, last + 1), text, value
        return value

    def at(self, line: int) -> list[tuple[str, bytes]]:
        """The text and the value of each, if both were reached in the statement on that line."""
        with contextlib.suppress(Exception):
            both = [self._noted[0], self._noted[1]]
            sides = [(text, wire.encode(value)) for lines, text, value in both if line in lines]
            return sides if all(len(value) < LARGEST for _, value in sides) else []
        return []


def noting(code: CodeType, source: bytes) -> CodeType:
    """A test's function, compiled to pass each side through NOTE."""
    found = _functions(source, code.co_filename)
    return found.get((code.co_name, code.co_firstlineno), code)


@functools.cache
def _functions(source: bytes, path: str) -> dict[tuple[str, int], CodeType]:
    tree, notes = ast.parse(source), {}
    for node in ast.walk(tree):
        match node:
            case ast.Assert(test) | ast.Expr(ast.Call(ast.Name("shows"), [test, _])):
                for side, each in (pair for both in _compared(test) for pair in enumerate(both)):
                    notes[each] = side, node.lineno, node.end_lineno, ast.unparse(each)

    class Noting(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            if node not in notes:
                return self.generic_visit(node)
            arguments = [*map(ast.Constant, notes[node]), node]
            return ast.copy_location(ast.Call(ast.Name(NOTE, ast.Load()), arguments, []), node)

    module = compile(ast.fix_missing_locations(Noting().visit(tree)), path, "exec")
    functions = [each for each in module.co_consts if isinstance(each, CodeType)]
    return {(each.co_name, each.co_firstlineno): each for each in functions}


def _compared(test: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    match test:
        case ast.Compare(ast.Call(_, [ast.BinOp(left, ast.Sub(), right)]), [ast.Lt() | ast.LtE()]):
            yield left, right  # as in abs(a - b) < 1e-9
        case ast.Compare(left, _, [right]):
            yield left, right
        case ast.Call(_, [left, right, *_]) if ast.Starred not in (type(left), type(right)):
            yield left, right  # as in np.isclose(a, b)
        case ast.Call(_, [inner]) | ast.Call(ast.Attribute(inner), []) | ast.UnaryOp(_, inner):
            yield from _compared(inner)
        case ast.BoolOp(_, parts):
            yield from (both for part in parts for both in _compared(part))
