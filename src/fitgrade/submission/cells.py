"""A cell of a notebook, or a .py file, with the Python that can be read in it."""

import ast
import warnings
from functools import cached_property

from msgspec import Struct


class Broken(Struct):
    """A statement that is not Python."""

    start: int
    line: int  # of the error
    error: str
    text: str
    defines: str | None = None
    is_assignment: bool = False


class Cell(Struct, dict=True):
    file: str
    number: int | None  # counted from 1 over all cells; None for a .py file
    source: str  # as the student wrote it. This is what runs.
    code: str  # what parses, on the same lines
    broken: list[Broken]
    line: int = 1  # where it starts, if it is one statement of a .py file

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
    def parts(self) -> list["Cell"]:
        """What runs, or fails, as one: a notebook's cell, or each statement of a .py file."""
        if self.number is not None:
            return [self]
        nodes: dict[int, list[ast.stmt]] = {broken.start: [] for broken in self.broken}
        start = end = 0
        for node in self.tree.body:
            start = first_line(node) if first_line(node) > end else start  # or it follows a `;`
            end = node.end_lineno or start
            nodes.setdefault(start, []).append(node)
        broken_at = {broken.start: [broken] for broken in self.broken}
        written, starts, parts = self.source.split("\n"), sorted(nodes), []
        for start, following in zip(starts, [*starts[1:], len(written) + 1], strict=False):
            span = slice(start - 1, following - 1)
            source, code = "\n".join(written[span]), "\n".join(self.lines[span])
            parts.append(Cell(self.file, None, source, code, broken_at.get(start, []), start))
            parts[-1].tree = ast.Module(nodes[start], [])
        return parts


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
