"""Small changes to the reference, each of which the graders should catch."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from fitgrade.authoring.stubs import handed_out
from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.files import Files
from fitgrade.judge.written import prompt_of
from fitgrade.repair.edits import slips
from fitgrade.repair.source import Edit, Source, Topic, applied
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.markers import solution_blocks
from fitgrade.submission.reading import read_code

# Any value of these is as right as another.
FREE_KEYWORDS = {"random_state", "seed", "figsize"}

Outcome = Literal["survives", "caught", "caught if required", "equivalent"]


@dataclass
class Mutant:
    path: str
    place: str
    cell: int  # counted from 1; 0 in a .py file
    function: str
    was: str
    now: str
    code: str  # of that cell or file
    question: str = ""  # under which it is counted; "" for a helper of several
    exercises: list[str] = field(default_factory=list)  # that should catch it
    last_cell: int | None = None  # that needs to run
    outcome: Outcome = "survives"


def mutants_of(course: Course) -> Iterator[Mutant]:
    """Each with its question. Code that a person marks, or whose question is dropped, has none."""
    given = handed_out(course)
    checked = [each for each in course.exercises.values() if each.checks and not each.part_of]
    dropped = {id.partition(".")[0] for id in course.declared} - set(course.parts)
    for path in course.solutions:
        places, by_hand = _places(course, checked, path), marked_cells(course, path)
        for mutant in mutants(path, course.files[path], given):
            below = [each for each in places if places[each] >= mutant.cell]
            named = [e for e in checked if mutant.function in course.variables.get(e.id, [e.name])]
            own = [each for each in below if each in named][:1] if named and below else named
            own = own or [each for each in below[:1] if isinstance(each, Tested)]
            is_own = own and not isinstance(own[0], Tested)
            if not is_own and (mutant.cell in by_hand or (not own and mutant.function in dropped)):
                continue
            mutant.question = next((each.name for each in own + below), "")
            mutant.exercises = [each.id for each in own or checked]
            mutant.last_cell = places.get(own[0]) if own else None
            yield mutant


def marked_cells(course: Course, path: str) -> set[int]:
    """The numbers of a solution's code cells that a person marks."""
    cells = _cells(course, path)
    marked = [each for each in course.exercises.values() if isinstance(each, Marked)]
    answered = {
        prompt.handout.lines[line].cell
        for prompt in (prompt_of(course, question) for question in marked)
        if any(prompt.text[:80] in source for _, source in cells)
        for line in prompt.span
    }
    return {n + 1 for n, (kind, _) in enumerate(cells) if kind == "code" and n in answered}


def _cells(course: Course, path: str) -> list[tuple[str, str]]:
    return all_cells(course.files[path]) if path.endswith(".ipynb") else []


def _places(course: Course, exercises: list[Exercise], path: str) -> dict[Exercise, int]:
    """In order, the number of the last cell that checks each, or else that uses its names."""
    places, cells = {}, _cells(course, path)
    for exercise in exercises:
        names = "|".join(map(re.escape, course.variables.get(exercise.id, [exercise.name])))
        for pattern in rf"\b({names})\b", rf"""\bcheck\(["']{re.escape(exercise.name)}["']\)""":
            for number, (kind, source) in enumerate(cells, 1):
                if kind == "code" and re.search(pattern, source):
                    places[exercise] = number
    return dict(sorted(places.items(), key=lambda pair: pair[1]))


def mutants(path: str, source: bytes, handed_out: Files) -> Iterator[Mutant]:
    """Of all but the code that students are given too."""
    copy_path = path.replace("reference/", "exercises/", 1)
    theirs = read_code(copy_path, handed_out[copy_path]) if handed_out.get(copy_path) else []
    given = {ast.dump(node) for cell in theirs for node in cell.tree.body}
    given_lines = {line.strip() for cell in theirs for line in cell.lines}
    for cell in read_code(path, source) if source.strip() else []:
        blocks = solution_blocks(cell.source.split("\n"), cell.label) if cell.number else []
        for name, line, was, now, code in _in_code(cell.code, given):
            is_marked = any(line - 1 in block for block in blocks)
            if is_marked or cell.lines[line - 1].strip() not in given_lines:
                place = f"{cell.label}, line {line}"
                yield Mutant(path, place, cell.number or 0, name, was, now, code)


def _in_code(code: str, given: set[str]) -> Iterator[tuple[str, int, str, str, str]]:
    source = Source(code)
    original = ast.unparse(source.tree).splitlines()
    seen = {"\n".join(original)}
    for top in (node for node in source.tree.body if ast.dump(node) not in given):
        nodes = list(source.walk(top))
        seeds = [node for node in nodes if getattr(node, "arg", "") in FREE_KEYWORDS]
        free = {part for seed in seeds for part in ast.walk(seed)}
        for node in (node for node in nodes if node not in free):
            for edit in (edit for edit in slips(source, node) if _matters(top, node, edit)):
                try:
                    mutated = ast.unparse(Source(applied(code, [edit])).tree)
                except SyntaxError:
                    continue
                if mutated not in seen:
                    seen.add(mutated)
                    pairs = zip(original, mutated.splitlines(), strict=False)
                    was, now = next((a.strip(), b.strip()) for a, b in pairs if a != b)
                    yield _subject(top), source.line_at(edit.start), was, now, mutated


def _matters(top: ast.stmt, node: ast.AST, edit: Edit) -> bool:
    """A call that stands alone mostly draws or prints. Only the order of its data matters."""
    if not isinstance(top, ast.Expr):
        return True
    if ast.unparse(top).startswith(("print(", "display(")):
        return False
    is_swap = node is top.value and isinstance(node, ast.Call) and edit.topic is Topic.ORDER
    return is_swap and not any(
        isinstance(each, ast.Constant) for each in ast.iter_child_nodes(node)
    )


def _subject(top: ast.stmt) -> str:
    """The function that it defines, or else the first name that it sets or uses."""
    names = [part for part in ast.walk(top) if isinstance(part, ast.Name)]
    names.sort(key=lambda part: (part.lineno, part.col_offset))
    return getattr(top, "name", "") or (names[0].id if names else "")
