"""Reads one of nbgrader's source notebooks."""

import ast
import re
from pathlib import Path
from typing import Any

from fitgrade.authoring.importing.original import (
    Block,
    Lines,
    OriginalFile,
    OriginalTest,
    Question,
    as_lines,
    as_points,
    between,
)
from fitgrade.authoring.importing.solved import require_no_marker, starters, whole_statements
from fitgrade.errors import Refusal
from fitgrade.submission.ipynb import Json, kind_of, source_of
from fitgrade.submission.mend import mend

_AUTOTEST = re.compile(r"(?m)^\s*###\s*(HASHED\s+)?AUTOTEST\b")
_STUB = re.compile(r"(?m)^\s*# YOUR CODE HERE\s*\n\s*raise NotImplementedError")
_OTHER_DELIMITER = re.compile(r"\s*###[A-Z ]*\bTESTS?[ #]*")
# The settings of nbgrader_config.py that are carried over, with their defaults and their spelling.
_DEFAULTS: dict[str, Any] = {
    "ClearSolutions.begin_solution_delimeter": "BEGIN SOLUTION",
    "ClearSolutions.end_solution_delimeter": "END SOLUTION",
    "ClearSolutions.text_stub": "",
    "ClearHiddenTests.begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "ClearHiddenTests.end_test_delimeter": "END HIDDEN TESTS",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "ClearMarkScheme.end_mark_scheme_delimeter": "END MARK SCHEME",
    "CourseDirectory.ignore": ["*.pyc", "feedback"],
}


def is_nbgrader(cells: list[Json]) -> bool:
    return any(_marks(cell).get(key) for cell in cells for key in ("grade", "solution", "task"))


def read_nbgrader(path: Path, cells: list[Json]) -> OriginalFile:
    original = OriginalFile(f"{path.stem}.ipynb", "nbgrader")
    config = _read_config(path, original)
    original.students_files = list(config["CourseDirectory.ignore"])
    for number, cell in enumerate(cells, 1):
        original.blocks += _blocks(cell, f"{path.name}, cell {number}", original, config)
    return original


def _read_config(notebook: Path, original: OriginalFile) -> dict[str, Any]:
    """The nearest nbgrader_config.py above it is read, and never run."""
    config, unused = dict(_DEFAULTS), []
    candidates = [folder / "nbgrader_config.py" for folder in notebook.resolve().parents[:4]]
    path = next(filter(Path.is_file, candidates), None)
    try:
        tree = ast.parse(path.read_bytes() if path else "")
    except (SyntaxError, ValueError) as error:
        raise Refusal(f"{path} is not Python ({error}). Mend it.") from error
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Attribute(ast.Attribute(_, section), name)], value):
                key = f"{section}.{name}"
                if key not in _DEFAULTS:
                    unused.append(key)
                    continue
                try:
                    config[key] = ast.literal_eval(value)
                except ValueError as error:
                    raise Refusal(
                        f"{path}, line {node.lineno}: write {key} out in full."
                    ) from error
            case ast.Expr(ast.Call(function)):  # such as `.append`, or loading another file
                unused.append(ast.unparse(function).removeprefix("c."))
    if unused:
        original.notes.append(f"These settings of {path} have no effect: {', '.join(unused)}.")
    return config


def _marks(cell: Json) -> Json:
    return (cell.get("metadata") or {}).get("nbgrader") or {}


def _blocks(cell: Json, where: str, original: OriginalFile, config: dict[str, Any]) -> list[Block]:
    marks, source = _marks(cell), source_of(cell)
    if "checksum" in marks and marks.get("solution") and _STUB.search(source):
        raise Refusal(f"{where} is a student's copy, with no solution. Import the one in source/.")
    if _AUTOTEST.search(source):
        raise Refusal(
            f"{where} has AUTOTEST lines, which cannot be carried over. Have nbgrader write the "
            "tests out, with `nbgrader generate_assignment NAME --source_with_tests`, and import "
            "source_with_tests/NAME."
        )
    scheme, whole, lines = _delimited(source, where, config)
    require_no_marker(lines, where)
    is_graded_code = kind_of(cell) == "code" and marks.get("grade") and not marks.get("solution")
    for text, _ in lines:
        if is_graded_code and _OTHER_DELIMITER.fullmatch(text):
            raise Refusal(
                f"{where}: {text.strip()!r} may mark hidden tests. Put the nbgrader_config.py that "
                "says so above the assignment's folder, or reword the line."
            )
    if marks.get("solution") and config["ClearSolutions.begin_solution_delimeter"] not in source:
        lines = [(text, True) for text, _ in lines]
    if kind_of(cell) == "code":
        lines = whole_statements(lines)
    elif (stub := config["ClearSolutions.text_stub"]) and any(hides for _, hides in lines):
        first = [is_secret for _, is_secret in lines].index(True)
        lines[first:first] = starters(stub)
    block = Block.of(cell, lines)
    block.is_answer |= bool(marks.get("solution"))
    block.is_locked = bool(marks.get("locked")) and not block.is_answer
    guide = [(text, True) for text, is_within in scheme if is_within]
    if not marks.get("grade") and not marks.get("task"):
        return [block]
    id = str(marks.get("grade_id") or "")
    if not id:
        raise Refusal(f"{where} is graded, but has no grade_id. Give it one.")
    question = Question(id, as_points(marks.get("points", 0), where))
    is_test = block.kind == "code" and not marks.get("solution") and not marks.get("task")
    if not question.points and not is_test:
        original.notes.append(f"{id} has no points, so it is an ordinary cell.")
    elif marks.get("task") or (block.kind != "code" and not block.is_answer):
        answer = guide or as_lines("nbgrader has no model answer for this task.", True)
        return [block, Block("markdown", answer, is_answer=True, question=question)]
    elif marks.get("solution"):
        block.question = question
        block.lines += guide if block.kind != "code" else []
    else:
        block.question = question
        question.tests = _tests(block.source, "\n".join(text for text, _ in whole))
    return [block]


def _delimited(source: str, where: str, config: dict[str, Any]) -> tuple[Lines, Lines, Lines]:
    """The lines by mark scheme; the rest of them by hidden tests; and the rest by solution."""

    def split(texts: list[str], setting: str) -> Lines:
        begin, end = (config[setting.format(edge)] for edge in ("begin", "end"))
        return between(texts, begin, end, where)

    scheme = split(source.split("\n"), "ClearMarkScheme.{}_mark_scheme_delimeter")
    whole = split(_outside(scheme), "ClearHiddenTests.{}_test_delimeter")
    return scheme, whole, split(_outside(whole), "ClearSolutions.{}_solution_delimeter")


def _outside(lines: list[tuple[str, bool]]) -> list[str]:
    return [text for text, is_within in lines if not is_within]


def _tests(visible: str, whole: str) -> list[OriginalTest]:
    """A cell earns its points as a whole, with its hidden tests."""
    if visible == whole:
        return [OriginalTest(_scored_as_in_nbgrader(whole))]
    _, tree, broken = mend(visible)
    has_preview = not broken and len(tree.body) > bool(ast.get_docstring(tree))
    previews = [OriginalTest(visible, is_preview=True)] if has_preview else []
    return [*previews, OriginalTest(_scored_as_in_nbgrader(whole), hidden=True)]


def _scored_as_in_nbgrader(source: str) -> str:
    """nbgrader cannot read np.float64(0.5) as a score, so a test that shows one earns it all.

    In a test that asserts nothing, such a number can only be meant as the score.
    """
    _, tree, broken = mend(source)
    last = tree.body[-1] if tree.body else None
    if broken or "assert" not in source or not isinstance(last, ast.Expr) or last.col_offset:
        return source
    value = ast.unparse(last.value)
    if re.match(r"[\w.]*(print|assert)|['\"]", value) or source.rstrip().endswith(";"):
        return source
    ending = f"last_value = {value}\nNone if hasattr(last_value, 'dtype') else last_value"
    return "\n".join([*source.split("\n")[: last.lineno - 1], ending])
