"""Runs each solved notebook against its own tests, and records what grading will need."""

from dataclasses import dataclass

from fitgrade.cases.recorded import Setting
from fitgrade.cases.reference import Reference, given_paths, hidden_paths
from fitgrade.cases.sitting import Paper, Sitting, Taken, key_of, names_read
from fitgrade.course.folder import Course
from fitgrade.course.tested import FixedTest, Tested
from fitgrade.errors import CourseError
from fitgrade.sandbox.protocol import Error
from fitgrade.submission.ipynb import all_cells, kind_of, read_json
from fitgrade.submission.places import Outline, checked_in
from fitgrade.submission.solutions import students_copy


@dataclass
class Rehearsal:
    setting: Setting
    taken: dict[FixedTest, Taken]


def tested_by_notebook(course: Course) -> dict[str, list[Tested]]:
    found: dict[str, list[Tested]] = {}
    for exercise in course.exercises.values():
        if isinstance(exercise, Tested):
            found.setdefault(exercise.notebook.name, []).append(exercise)
    return found


def graded_tests(exercises: list[Tested]) -> list[tuple[Tested, FixedTest]]:
    return [(each, test) for each in exercises for test in each.tests if not test.is_preview]


def settings_of(reference: Reference) -> dict[str, Setting]:
    settings = {}
    for name, exercises in tested_by_notebook(reference.course).items():
        rehearsal = rehearse(reference, name, exercises)
        for exercise, test in graded_tests(exercises):
            if cause := shortfall(exercise, test, rehearsal.taken[test]):
                raise CourseError(
                    f"reference/{name} fails {test.function.__name__} in "
                    f"{test.function.__code__.co_filename}: {cause} Fix the solution or the test, "
                    f"or drop {exercise.id} by giving it 0 points."
                )
        settings[name] = rehearsal.setting
    return settings


def shortfall(exercise: Tested, test: FixedTest, taken: Taken) -> str | None:
    if isinstance(taken.problem, Error):
        return f"{(taken.problem.cause or taken.problem).summary.rstrip('.')}."
    if taken.problem:
        return f"It {taken.problem}."
    if taken.number is not None and 0 <= taken.number < exercise.points:
        return f"The test gives it {taken.number:g} of {exercise.points:g} points."
    return None


def rehearse(
    reference: Reference, name: str, exercises: list[Tested], observes: bool = False
) -> Rehearsal:
    """A test may use the operators of the student's objects only if the solution needs that."""
    course, (work, stage), tests = reference.course, reference.staged, graded_tests(exercises)
    setting = Setting(_outline(course, name, exercises))
    paper = Paper(work, name, setting, stage, [exercise.id for exercise in exercises])
    for exercise in exercises:
        later = paper.program.statements[paper.position(exercise.id) :]
        written = {name for statement in later for name in paper.program.writes(statement)}
        read = {name for test in exercise.tests for name in names_read(test)}
        setting.reused[exercise.id] = sorted(written & read)
    for _ in range(3):  # one test's names may be what lets the next one get that far
        given = given_paths(course, reference.wanted, {}) | hidden_paths(course)
        sitting = Sitting(paper, given, observes)
        taken = sitting.take(tests)
        needing = {key_of(e, t) for e, t in tests if taken[t].used_operators}
        if needing <= set(setting.with_operators):
            break
        setting.with_operators = sorted(needing.union(setting.with_operators))
    setting.largest_reply = sitting.largest_reply
    return Rehearsal(setting, taken)


def _outline(course: Course, name: str, exercises: list[Tested]) -> Outline:
    path = f"reference/{name}"
    if path not in course.files:
        raise CourseError(f"{exercises[0].grader} tests {path}, which is missing. Restore it.")
    copy = students_copy(path, course.files[path])
    cells = all_cells(copy)
    for exercise in exercises:
        if exercise.id not in checked_in(cells):
            raise CourseError(
                f"{path} has no place for the tests of {exercise.id}. "
                f'Put fitgrade.check("{exercise.id}") on a line of its own, where they should run.'
            )
    locked = [
        index
        for index, cell in enumerate(read_json(copy, path)["cells"])
        if kind_of(cell) == "code" and cell["metadata"].get("editable") is False
    ]
    return Outline(cells, locked)
