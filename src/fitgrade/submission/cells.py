"""A cell of a notebook, or a whole .py file, with what is Python in it."""

import ast
import warnings
from functools import cached_property
from typing import TypeGuard

from msgspec import Struct


class Broken(Struct):
    """A stretch of a cell that is not Python, as it stands."""

    line: int
    error: str
    text: str
    defines: str | None = None  # a name, or Class.method
    is_assignment: bool = False
    retyped: bool = False  # whether plain characters made it Python


class Cell(Struct, dict=True):
    file: str
    number: int | None  # counted from 1 over all cells; None for a .py file
    source: str  # as the student wrote it
    code: str  # what parses, on the same lines
    broken: list[Broken]
    stray: bool = False  # whether it is not marked as code

    @property
    def label(self) -> str:
        return self.file if self.number is None else f"{self.file}, cell {self.number}"

    @cached_property
    def lines(self) -> list[str]:
        return self.code.split("\n")

    @cached_property
    def tree(self) -> ast.Module:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(self.code)

    @cached_property
    def guarded_lines(self) -> set[int]:
        bodies = [guard.body for guard in filter(is_main_guard, self.tree.body)]
        return {n for body in bodies for n in range(body[0].lineno, (body[-1].end_lineno or 0) + 1)}


def is_main_guard(node: ast.stmt) -> TypeGuard[ast.If]:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
    return False
