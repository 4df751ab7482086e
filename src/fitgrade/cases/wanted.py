"""Reads in the solutions what students are asked for, and what they were handed."""

import ast
import contextlib
import re

from fitgrade.course.exercise import methods_among
from fitgrade.course.folder import Course, marks_solutions
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.errors import CourseError, Unreadable
from fitgrade.submission.definitions import ParsedFile, Wanted, is_stub
from fitgrade.submission.ipynb import all_cells, kind_of, read_json
from fitgrade.submission.places import Outline
from fitgrade.submission.reading import read_code
from fitgrade.submission.solutions import students_copy
from fitgrade.submission.statements import DEFINITIONS, IMPORTS


def wanted_by(course: Course) -> Wanted:
    """All that is known before any case is recorded."""
    variables = course.variables
    needed = {
        name: exercise
        for exercise in course.exercises.values()
        if not isinstance(exercise, Marked | Tested)
        for name in variables.get(exercise.id, [exercise.name])
    }
    asked = Wanted(dict.fromkeys(needed, ""), variables=variables)
    solved = {
        path: _parsed(path, course.files[path], asked)
        for path in course.solutions
        if course.files[path].strip()
    }
    file_by_name = {
        name: path.removeprefix("reference/")
        for name in needed
        for path, parsed in solved.items()
        if name in parsed.started
    }
    for name, exercise in needed.items():
        if name not in file_by_name and not exercise.combines:
            raise CourseError(
                f"{exercise.grader} grades {exercise.id}, but no file in reference/ "
                "defines it. Add the solution there, or correct the name."
            )
    names = "|".join(map(re.escape, file_by_name)) or "(?!)"
    answer = re.compile(rf"(?m)^(def|class) +({names})\b".encode())
    given = [
        n for n, data in course.given.items() if not (n.endswith(".py") and answer.search(data))
    ]
    wanted = Wanted(file_by_name, methods_among(course.exercises), variables, given)
    for path, parsed in solved.items():
        if not parsed.is_notebook:
            wanted.blanks += _stubs_with_given_lines(course, path, parsed)
        elif marks_solutions(course.files[path]):
            _add_notebook(wanted, course, path, parsed)
    for exercise in course.exercises.values():
        if isinstance(exercise, Tested) and exercise.notebook.name not in wanted.outlines:
            raise CourseError(
                f"{exercise.grader} tests reference/{exercise.notebook.name}, which is missing or "
                "marks no solution. Restore it."
            )
    return wanted


def _parsed(path: str, data: bytes, wanted: Wanted) -> ParsedFile:
    try:
        return ParsedFile(read_code(path, data), wanted)
    except Unreadable as error:
        raise CourseError(f"{error} Correct the course's file.") from error


def _stubs_with_given_lines(course: Course, path: str, solved: ParsedFile) -> list[str]:
    """exercises/ may hold someone's answers. A stub has no line of its own but its gap."""
    stubs, found = path.replace("reference/", "exercises/", 1), []
    with contextlib.suppress(CourseError):
        handed_out = _parsed(stubs, course.files.get(stubs, b""), Wanted({})).statements
        lines = {line.strip() for each in solved.statements for line in each.text.split("\n")}
        for each in (s for s in handed_out if isinstance(s.node, DEFINITIONS)):
            parts = [part for part in ast.walk(each.node) if isinstance(part, ast.stmt)]
            simple = [part for part in parts if not hasattr(part, "body")]
            gaps = [part for part in simple if is_stub(part) and not _is_text(part)]
            texts = [each.cell.lines[p.lineno - each.cell.line] for p in simple if not is_stub(p)]
            if gaps and not is_stub(each.node) and lines.issuperset(map(str.strip, texts)):
                found.append(each.normal_text)
    return found


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def _add_notebook(wanted: Wanted, course: Course, path: str, solved: ParsedFile) -> None:
    name, variables = path.removeprefix("reference/"), wanted.variable_names
    copy = students_copy(path, course.files[path], variables)
    locked = [
        index
        for index, cell in enumerate(read_json(copy, path)["cells"])
        if kind_of(cell) == "code" and cell["metadata"].get("editable") is False
    ]
    outline = wanted.outlines[name] = Outline(all_cells(copy), locked)
    handed_out = _parsed(path, copy, wanted)
    given = {(each.cell.number, each.normal_text) for each in handed_out.statements}
    solutions = [s for s in solved.statements if (s.cell.number, s.normal_text) not in given]
    for statement in solved.statements:
        index = (statement.cell.number or 0) - 1
        outline.answered_in |= dict.fromkeys(statement.binds & variables, index)
    answer_cells = {each.cell.number for each in solutions}
    for each in handed_out.statements:
        if each.cell.number in answer_cells:
            is_definition = isinstance(each.node, DEFINITIONS)
            wanted.blanks.append(each.normal_text if is_definition else each.cell.source.strip())
    tested = [e for e in course.exercises.values() if isinstance(e, Tested)]
    for exercise in (each for each in tested if each.notebook.name == name):
        if exercise.id not in outline.checked_in:
            raise CourseError(
                f"{path} has no place for the tests of {exercise.id}. "
                f'Put fitgrade.check("{exercise.id}") on a line of its own, where they should run.'
            )
        # Its answers stand between its tests and the last tests that have an answer below them.
        above = [s for s in solutions if (s.cell.number or 0) <= outline.checked_in[exercise.id]]
        last = above[-1].cell.number or 0 if above else 0
        start = max((index for index in outline.checked_in.values() if index < last - 1), default=0)
        own = [s for s in above if (s.cell.number or 0) > start and not isinstance(s.node, IMPORTS)]
        read = {each for test in exercise.tests for each in test.names_read}
        answered = {name for each in own for name in each.sets}
        if answered.isdisjoint(read):  # the tests read what given lines make of the answers
            cells = range(start + 1, outline.checked_in[exercise.id] + 1)
            read = {n for s in handed_out.statements if s.cell.number in cells for n in s.reads}
        outline.tested[exercise.id] = sorted(answered & read)
