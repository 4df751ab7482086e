"""The top-level statements of a file."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fitgrade.submission.cells import Broken, Cell, first_line
from fitgrade.submission.names import bound_by, changed_by, read_by

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
IMPORTS = ast.Import, ast.ImportFrom


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    cell: Cell
    index: int  # of its cell, among those that run
    broken: Broken | None = None  # if it does not parse, and `node` only holds its place

    @property
    def line(self) -> int:
        return first_line(self.node)

    @property
    def lines(self) -> range:
        return range(self.line, (self.node.end_lineno or 0) + 1)

    @property
    def place(self) -> str:
        return f"{self.cell.label}, line {self.line}"

    @property
    def text(self) -> str:
        first, last = self.line - self.cell.line, (self.node.end_lineno or 0) - self.cell.line
        if self.broken:  # down to the next line that parses
            parsed = [n for n, line in enumerate(self.cell.lines) if n > first and line.strip()]
            return "\n".join(
                self.cell.source.split("\n")[first : min(parsed, default=None)]
            ).strip()
        return "\n".join(self.cell.lines[first : last + 1])

    def is_cut_short_by(self, label: str, line: int) -> bool:
        """Whether an error at that place kept it from running to its end."""
        is_in_reach = self.cell.number is not None or self.line <= line
        last = self.broken.line if self.broken else self.node.end_lineno or 0
        return label == self.cell.label and is_in_reach and line <= last

    @cached_property
    def normal_text(self) -> str:
        """The same for statements that differ only in their comments and layout."""
        return ast.unparse(self.node)

    @cached_property
    def binds(self) -> set[str]:
        return {self.broken.defines} if self.broken and self.broken.defines else bound_by(self.node)

    @cached_property
    def sets(self) -> set[str]:
        return self.binds | changed_by(self.node)

    @cached_property
    def reads(self) -> set[str]:
        return read_by(self.node)


def statements_of(cells: Sequence[Cell]) -> list[Statement]:
    found = []
    for index, cell in enumerate(cells):
        own = [Statement(node, cell, index) for node in cell.tree.body]
        for broken in cell.broken:
            node = ast.Pass(lineno=broken.start, end_lineno=broken.start, col_offset=0)
            own.append(Statement(node, cell, index, broken))
        found += sorted(own, key=lambda statement: statement.line)
    return found


def pieces(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """With `import a, b` as two statements, so that a missing `a` does not lose `b`."""
    for node in body:
        if not isinstance(node, IMPORTS):
            yield node
            continue
        for alias in node.names:
            single = copy.copy(node)
            single.names = [alias]
            yield single


def inner_statements(node: ast.stmt) -> Iterator[ast.stmt]:
    """The statements within an `if`, a loop, a `try` or a `with`."""
    if isinstance(node, DEFINITIONS):
        return
    for block in [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]:
        for branch in "body", "orelse", "finalbody":
            for inner in getattr(block, branch, []):
                yield inner
                yield from inner_statements(inner)
