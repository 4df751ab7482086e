"""Finds where each test stands in a student's notebook, from its text alone."""

import ast
import re
from dataclasses import dataclass

from msgspec import Struct

from fitgrade.submission.cells import Cell
from fitgrade.submission.landmarks import Line
from fitgrade.submission.mend import mend
from fitgrade.submission.statements import IMPORTS

_CHECK = re.compile(r"""(?m)^\s*(?:fitgrade|grader)\.check\(\s*["']([^"'\n]+)["']\s*\)""")
Cells = list[tuple[str, str]]


class Outline(Struct):
    """A notebook as it was handed out."""

    cells: Cells  # each one's kind and source
    locked: list[int]  # the code cells that students may not change, counted from 0


@dataclass(frozen=True)
class Place:
    after: int  # the number of the student's cell
    is_sure: bool


def checked_in(cells: Cells) -> dict[str, int]:
    """The last cell that checks each exercise. An id cannot hold a dot, but Otter's names can."""
    return {
        id.replace(".", "_"): index
        for index, (kind, source) in enumerate(cells)
        for id in (_CHECK.findall(source) if kind == "code" else [])
    }


class Alignment:
    """Which of a student's cells each cell of the handout has become."""

    def __init__(self, outline: Outline, cells: Cells) -> None:
        self._outline, self._count = outline, len(cells)
        self._given, self._checked = checked_in(outline.cells), checked_in(cells)
        self.pairs = _paired(outline.cells, cells)

    def place(self, id: str) -> Place:
        """At its check; or at its cell; or else above the next cell that is still there."""
        index = self._given[id]
        if id in self._checked:
            return Place(self._checked[id] + 1, is_sure=True)
        if index in self.pairs:
            return Place(self.pairs[index] + 1, is_sure=True)
        below = [own for given, own in self.pairs.items() if given > index]
        return Place(min(below, default=self._count), is_sure=False)

    def restored(self, cells: list[Cell], tested: list[str]) -> list[Cell]:
        """Without the lines of the tests, which the judge runs, and with locked cells as given."""
        tests = {self._given[id] for id in tested}
        origins = {own + 1: given for given, own in self.pairs.items()}
        found = []
        for cell in cells:
            given = origins.get(cell.number or 0)
            if given is not None and (given in tests or given in self._outline.locked):
                cell = _restored(cell, self._outline.cells[given][1], is_test=given in tests)
            found.append(cell)
        return found


def _restored(cell: Cell, source: str, is_test: bool) -> Cell:
    """What the student has added to the cell stays."""
    code, tree, _ = mend(source)
    if not is_test and ast.dump(tree) == ast.dump(cell.tree):
        return cell
    given = {ast.dump(node) for node in tree.body if not isinstance(node, IMPORTS)}
    own: set[int] = set()
    for node in cell.tree.body:
        if ast.dump(node) not in given:
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
            own.update(range(first, (node.end_lineno or first) + 1))
    lines = [line if number in own else "" for number, line in enumerate(cell.lines, 1)]
    kept = "\n".join(lines if is_test else [*lines, code])
    return Cell(cell.file, cell.number, kept, kept, [] if is_test else cell.broken)


def _keys(kind: str, source: str) -> set[str]:
    lines = _CHECK.sub("", source).split("\n")[:1000]
    return {Line(0, kind, line).key for line in lines} - {""}


def _paired(given: Cells, own: Cells) -> dict[int, int]:
    """The pairs, in order on both sides, that are most alike in all."""
    theirs = [(kind == "code", _keys(kind, source)) for kind, source in own[:5000]]
    best = [[0.0] * (len(theirs) + 1)]
    for kind, source in given:
        keys, row = _keys(kind, source), [0.0]
        for index, (is_code, others) in enumerate(theirs):
            shared = len(keys & others) if is_code == (kind == "code") else 0
            likeness = shared / len(keys | others) if 0 < len(keys) <= 2 * shared else 0
            row.append(max(row[-1], best[-1][index + 1], best[-1][index] + likeness))
        best.append(row)
    pairs, i, j = {}, len(given), len(theirs)
    while i and j:
        if best[i][j] == best[i][j - 1]:
            j -= 1
        elif best[i][j] == best[i - 1][j]:
            i -= 1
        else:
            i, j = i - 1, j - 1
            pairs[i] = j
    return pairs
