"""Runs each solved notebook against its own tests, and records what grading will need."""

import contextlib
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from fitgrade.cases.fixed_tests import FixedTests, TestOutcome, key_of
from fitgrade.cases.recorded import Setting
from fitgrade.cases.reference import Reference, hidden_paths
from fitgrade.course.folder import Course
from fitgrade.course.tested import FixedTest, Tested
from fitgrade.errors import CourseError
from fitgrade.sandbox.protocol import Error, Read
from fitgrade.sandbox.session import Session, refuse


@dataclass
class SolutionRun:
    setting: Setting
    outcomes: dict[FixedTest, TestOutcome]


def tested_by_notebook(course: Course) -> dict[str, list[Tested]]:
    found: dict[str, list[Tested]] = {}
    for exercise in course.exercises.values():
        if isinstance(exercise, Tested):
            found.setdefault(exercise.notebook.name, []).append(exercise)
    return found


def settings_of(reference: Reference, with_answers: bool) -> dict[str, Setting]:
    settings = {name: Setting(outline) for name, outline in reference.wanted.outlines.items()}
    for name, exercises in tested_by_notebook(reference.course).items():
        outline = reference.wanted.outlines[name]
        key = "tests", name, [(each.id, outline.tested[each.id]) for each in exercises]
        setting = reference.kept(key, 0, Setting, partial(_setting, reference, name, exercises))
        settings[name] = replace(setting, outline=outline)
        if not with_answers:
            settings[name].values, settings[name].functions = {}, {}
    return settings


def _setting(reference: Reference, name: str, exercises: list[Tested]) -> Setting:
    solution_run = run_tests_on_solution(reference, name, exercises)
    for exercise, test in ((each, test) for each in exercises for test in each.graded_tests):
        if cause := shortfall(exercise, solution_run.outcomes[test]):
            raise CourseError(
                f"reference/{name} fails {test.function.__name__} in "
                f"{test.function.__code__.co_filename}: {cause} Fix the solution or the test, "
                f"or drop {exercise.id} by giving it 0 points."
            )
    return solution_run.setting


def shortfall(exercise: Tested, outcome: TestOutcome) -> str | None:
    if isinstance(outcome.problem, Error):
        return f"{(outcome.problem.cause or outcome.problem).summary.rstrip('.')}."
    if outcome.problem:
        return f"It {outcome.problem}."
    if outcome.number is not None and 0 <= outcome.number < exercise.points:
        return f"The test gives it {outcome.number:g} of {exercise.points:g} points."
    return None


def run_tests_on_solution(reference: Reference, name: str, exercises: list[Tested]) -> SolutionRun:
    """A test may use the operators of the student's objects only if the solution needs that."""
    setting, pauses = Setting(reference.wanted.outlines[name]), reference.pauses
    for exercise in exercises:
        answer = pauses.answer(exercise)
        read = {name for test in exercise.tests for name in test.names_read}
        setters = pauses.answers.parsed(answer.file).setters(read)
        later = [each.sets & read for each in setters if each.index >= answer.places[0].cells]
        setting.reused[exercise.id] = sorted(set().union(*later))
    in_order = sorted(exercises, key=lambda exercise: pauses.answer(exercise).places[0])
    for _ in range(3):  # one test's names may be what lets the next one get that far
        outcomes = _take_all(reference, in_order, setting)
        tests = [(exercise, test) for exercise in exercises for test in exercise.graded_tests]
        needing = {key_of(e, test) for e, test in tests if outcomes[test].used_operators}
        if needing <= set(setting.with_operators):
            break
        setting.with_operators = sorted(needing.union(setting.with_operators))
    return SolutionRun(setting, outcomes)


def _take_all(
    reference: Reference, exercises: list[Tested], setting: Setting
) -> dict[FixedTest, TestOutcome]:
    course, pauses, outcomes = reference.course, reference.pauses, {}
    session = reference.new_session(pauses.answer(exercises[0]).places[0], 0)
    session.given |= hidden_paths(course)
    tests = FixedTests(course, session)
    session.respond = tests.responder(refuse)
    with contextlib.closing(session), contextlib.closing(tests):
        for exercise in exercises:
            place = pauses.answer(exercise).places[0]
            session.pause(pauses.cells(place), pauses.select(exercise, place))
            if course.settings.carry_forward:
                _record_answers(session, exercise, setting)
            for test in exercise.graded_tests:
                trusts = key_of(exercise, test) in setting.with_operators
                outcomes[test] = tests.take(exercise, test, trusts)
    setting.largest_reply = tests.largest_reply
    return outcomes


def _record_answers(session: Session, exercise: Tested, setting: Setting) -> None:
    values, functions = {}, []
    for name in setting.outline.tested[exercise.id]:
        value = session.ask(Read(name)).value
        if isinstance(value, bytes):
            values[name] = value
        elif value.kind == "function":
            functions.append(name)
    setting.values[exercise.id], setting.functions[exercise.id] = values, functions
