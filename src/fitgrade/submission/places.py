"""Holds a student's notebook against the one that was handed out, by its text alone."""

import ast
import re
from functools import cached_property

from msgspec import Struct

from fitgrade.submission.cells import Cell, first_line
from fitgrade.submission.landmarks import Line
from fitgrade.submission.mend import mend
from fitgrade.submission.reading import read_cell
from fitgrade.submission.released import LAST_CELL
from fitgrade.submission.statements import IMPORTS

CHECK = re.compile(
    r"""(?m)^[ \t]*(?:_\s*=\s*)?(?:(?:fitgrade\.|grader\.)?check|ok\.grade)"""
    r"""\(\s*["']?([^"'\n()]*?)["']?\s*\)"""
)
Cells = list[tuple[str, str]]


class Outline(Struct, dict=True):
    """A notebook as it was handed out."""

    cells: Cells  # each one's kind and source
    locked: list[int]  # the code cells that students may not change, counted from 0
    answered_in: dict[str, int] = {}  # the cell in which the solution sets each variable
    tested: dict[str, list[str]] = {}  # the answers that each exercise's fixed tests read

    @cached_property
    def checked_in(self) -> dict[str, int]:
        """The last cell that checks each exercise."""
        return {
            id: index
            for index, (kind, source) in enumerate(self.cells)
            for id in (checks_in(source) if kind == "code" else [])
        }


def checks_in(source: str) -> set[str]:
    """What a cell checks. An id cannot hold a dot, but Otter's names can."""
    found = CHECK.findall(source)
    return {*found, *(name.replace(".", "_") for name in found)}


def only_checks(source: str) -> bool:
    return source == LAST_CELL or not CHECK.sub("", source).strip()


class Alignment:
    """Which of a student's cells each cell of the handout has become."""

    def __init__(self, outline: Outline, cells: Cells) -> None:
        self._outline = outline
        self.pairs = _paired(outline.cells, cells)

    def number_of(self, handed_out: int) -> int | None:
        """The student's cell that matches it, or else the one above the next that still does."""
        if handed_out in self.pairs:
            return self.pairs[handed_out] + 1
        return min((own for given, own in self.pairs.items() if given > handed_out), default=None)

    def restored(self, cells: list[Cell]) -> list[Cell]:
        """Without the lines of the tests, which the judge runs, and with locked cells as given."""
        outline = self._outline
        tests = {outline.checked_in.get(id) for id in outline.tested}
        origins = {own + 1: given for given, own in self.pairs.items()}
        found = []
        for cell in cells:
            given = origins.get(cell.number or 0)
            if given is not None and (given in tests or given in outline.locked):
                cell = _restored(cell, outline.cells[given][1], is_test=given in tests)
            found.append(cell)
        return found


def _restored(cell: Cell, source: str, is_test: bool) -> Cell:
    """What the student has added to the cell stays."""
    if cell.source == source and not is_test:
        return cell
    given = {ast.dump(node) for node in mend(source)[1].body if not isinstance(node, IMPORTS)}
    own: set[int] = set()
    for node in cell.tree.body:
        if ast.dump(node) not in given or CHECK.match(cell.lines[node.lineno - 1]):
            own.update(range(first_line(node), (node.end_lineno or 0) + 1))
    lines = [line if number in own else "" for number, line in enumerate(cell.lines, 1)]
    return read_cell(cell.file, cell.number, "\n".join(lines if is_test else [*lines, source]))


def _keys(kind: str, source: str) -> set[str]:
    lines = CHECK.sub("", source).split("\n")[:1000]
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
