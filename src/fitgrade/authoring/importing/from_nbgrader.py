"""Reads one of nbgrader's source notebooks."""

import ast
import re

from fitgrade.authoring.importing.outside import (
    Block,
    Original,
    Question,
    Trial,
    as_lines,
    as_points,
    between,
)
from fitgrade.errors import Refusal
from fitgrade.submission.ipynb import Json, kind_of, source_of
from fitgrade.submission.mend import mend

_AUTOTEST = re.compile(r"(?m)^\s*###\s*(HASHED\s+)?AUTOTEST\b")
_STUB = re.compile(r"(?m)^\s*# YOUR CODE HERE\s*\n\s*raise NotImplementedError")


def is_nbgrader(cells: list[Json]) -> bool:
    return any(_marks(cell).get(key) for cell in cells for key in ("grade", "solution", "task"))


def read_nbgrader(name: str, cells: list[Json]) -> Original:
    original = Original(name, "nbgrader")
    for number, cell in enumerate(cells, 1):
        original.blocks += _blocks(cell, f"{name}, cell {number}", original)
    return original


def _marks(cell: Json) -> Json:
    return (cell.get("metadata") or {}).get("nbgrader") or {}


def _blocks(cell: Json, where: str, original: Original) -> list[Block]:
    marks, source = _marks(cell), source_of(cell)
    if "checksum" in marks and marks.get("solution") and _STUB.search(source):
        raise Refusal(f"{where} is a student's copy, with no solution. Import the one in source/.")
    if _AUTOTEST.search(source):
        raise Refusal(
            f"{where} has AUTOTEST lines, which cannot be carried over. Have nbgrader write the "
            "tests out, with `nbgrader generate_assignment NAME --source_with_tests`, and import "
            "source_with_tests/NAME."
        )
    scheme = between(source.split("\n"), "BEGIN MARK SCHEME", "END MARK SCHEME", where)
    whole = between(_outside(scheme), "BEGIN HIDDEN TESTS", "END HIDDEN TESTS", where)
    lines = between(_outside(whole), "BEGIN SOLUTION", "END SOLUTION", where)
    if marks.get("solution") and "BEGIN SOLUTION" not in source:
        lines = [(text, True) for text, _ in lines]
    block = Block(kind_of(cell), lines, attachments=cell.get("attachments"))
    block.is_answer = bool(marks.get("solution")) or any(is_secret for _, is_secret in lines)
    block.is_locked = bool(marks.get("locked")) and not block.is_answer
    guide = [(text, True) for text, is_within in scheme if is_within]
    if not marks.get("grade") and not marks.get("task"):
        return [block]
    id = str(marks.get("grade_id") or "")
    if not id:
        raise Refusal(f"{where} is graded, but has no grade_id. Give it one.")
    question = Question(id, as_points(marks.get("points", 0), where))
    if not question.points:
        original.notes.append(f"{id} has no points, so it is an ordinary cell.")
    elif marks.get("task") or (block.kind != "code" and not block.is_answer):
        answer = guide or as_lines("nbgrader has no model answer for this task.", True)
        return [block, Block("markdown", answer, is_answer=True, question=question)]
    elif marks.get("solution"):
        block.question = question
        block.lines += guide if block.kind != "code" else []
    else:
        block.question = question
        question.trials = _trials(block.source, "\n".join(text for text, _ in whole))
    return [block]


def _outside(lines: list[tuple[str, bool]]) -> list[str]:
    return [text for text, is_within in lines if not is_within]


def _trials(visible: str, whole: str) -> list[Trial]:
    """A cell earns its points as a whole, with its hidden tests."""
    if visible == whole:
        return [Trial(whole)]
    _, tree, broken = mend(visible)
    has_preview = not broken and len(tree.body) > bool(ast.get_docstring(tree))
    previews = [Trial(visible, is_preview=True)] if has_preview else []
    return [*previews, Trial(whole, hidden=True)]
