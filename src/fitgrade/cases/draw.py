"""Draws a course's cases, and records the reference and each mistake on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import hypothesis
import numpy as np
from hypothesis.errors import Unsatisfiable
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants
from hypothesis.strategies import SearchStrategy

from fitgrade import files, wire
from fitgrade.cases.proxies import Recorder
from fitgrade.cases.recorded import FORMAT, Case, Cases, Recording, Signature, Tape
from fitgrade.course.compare import Mismatch, is_undefined, listed
from fitgrade.course.exercise import Arguments, Check, Data, Exercise, Function, Mistake
from fitgrade.course.folder import RECORDED, Course
from fitgrade.course.modules import MISTAKES, slip
from fitgrade.errors import CourseError

SETTINGS = hypothesis.settings(
    hypothesis.settings.get_profile("default"),
    database=None,
    deadline=None,
    derandomize=False,
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


def cases_for(course: Course, seed: int, kept: Path | None = None) -> Cases:
    """A handout's cases; else those `kept` for this course and seed; else new ones."""
    if not course.has_reference:
        if RECORDED not in course.files:
            raise CourseError(f"This course has neither reference/ nor {RECORDED}. Restore one.")
        return Cases.load(course.files[RECORDED], RECORDED)
    if kept and kept.exists():
        cases = Cases.load(kept.read_bytes(), str(kept))
        if (cases.fingerprint, cases.seed) == (course.fingerprint, seed):
            return cases
    cases = draw(course, seed)
    if kept:
        files.write(kept, cases.dump(), durable=True)
    return cases


def draw(course: Course, seed: int, *, mistakes: bool = True) -> Cases:
    for mistake in course.mistakes:
        if unknown := {id for id, _ in mistake.variants} - course.declared:
            raise CourseError(
                f"{MISTAKES}: {mistake.id} is a mistake of {min(unknown)}, which no grader "
                "declares. Correct the name, or drop an exercise by giving it 0 points."
            )
    drawn: dict[Data, list[Arguments]] = {}
    recordings = {}
    for exercise in course.exercises.values():
        checks = []
        for check in exercise.checks:
            if check.data not in drawn:
                drawn[check.data] = _draw_data(check, exercise, seed)
            chosen = check.data.ladder + _spread(drawn[check.data], check.cases)
            checks.append([record(course, exercise, check, arguments) for arguments in chosen])
        signatures = [
            _signature(course, exercise, checks, mistake, variant)
            for mistake in (course.mistakes if mistakes else [])
            for id, variant in mistake.variants
            if id == exercise.id
        ]
        recordings[exercise.id] = Recording(checks, signatures)
    return Cases(FORMAT, seed, course.fingerprint, course.homes, recordings)


def record(course: Course, exercise: Exercise, check: Check, arguments: Arguments) -> Case:
    case = Case(wire.encode(arguments), Tape(), Tape())
    proxies = Recorder(course.reference, case.student), Recorder(course.reference, case.reference)
    try:
        check.function(*proxies, *wire.decode(case.arguments))
    except Exception as error:
        remedy = (
            f'The reference for {exercise.id} breaks the check "{check.rule}" on '
            f"{str(listed(arguments))[:300]}. Fix the reference, the check or its data."
        )
        raise slip(error, exercise.grader, remedy) from error
    if not case.student.steps:
        raise CourseError(f'{exercise.grader}: "{check.rule}" never uses `student`. Call it.')
    return case


def size(value: Any) -> int:
    """How much there is to read: the count of numbers and letters."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set):
        return sum(map(size, value))
    return len(value) if isinstance(value, str) else int(np.size(value))


@contextmanager
def _without_local_constants() -> Iterator[None]:
    # Hypothesis mixes in constants from whatever modules are loaded: one seed would then
    # give other cases under pytest than under `fitgrade grade`.
    with mock.patch.object(providers, "_get_local_constants", Constants, create=True):
        yield


def _sample(strategy: SearchStrategy[Arguments], count: int, seed: int) -> list[Arguments]:
    found: list[Arguments] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(SETTINGS, max_examples=count, phases=[hypothesis.Phase.generate])
    @hypothesis.given(strategy)
    def collect(arguments: Arguments) -> None:
        found.append(arguments)

    with _without_local_constants():
        collect()
    return found


def _draw_data(check: Check, exercise: Exercise, seed: int) -> list[Arguments]:
    where = f'{exercise.grader}: the data of "{check.rule}"'
    try:
        drawn = [
            arguments
            for index, (strategy, count) in enumerate(check.data.shares)
            for arguments in _sample(strategy, count, seed * 100 + index)
        ]
    except Unsatisfiable as error:
        raise CourseError(
            f"{where} has a strategy that yields nothing. Construct valid data; do not filter."
        ) from error
    except Exception as error:
        raise slip(error, exercise.grader, "Fix the strategy.") from error
    everything = check.data.ladder + drawn
    if not everything or not all(isinstance(arguments, tuple) for arguments in everything):
        raise CourseError(f"{where} must give tuples of arguments. Use st.tuples(…).")
    return sorted(drawn, key=size)


def _spread(drawn: list[Arguments], count: int | None) -> list[Arguments]:
    if count is None or count >= len(drawn):
        return drawn
    return [drawn[(i + 1) * len(drawn) // count - 1] for i in range(count)]


def missteps(
    course: Course, exercise: Exercise, checks: list[list[Case]], wrong: Function
) -> Iterator[tuple[int, Check, Case, Exception]]:
    """Each case that fails with a mistake's variant in the student's place."""
    name, _, method = exercise.id.partition(".")
    if method and not isinstance(wrong, type):
        wrong = type(name, (course.reference[name],), {method: wrong})
    code = course.reference | {name: wrong}
    pairs = zip(exercise.checks, checks, strict=True)
    for index, (check, case) in enumerate((check, c) for check, cases in pairs for c in cases):
        tape, asked = Tape(), Tape()
        proxies = Recorder(code, tape, case.student.answers), Recorder(course.reference, asked)
        try:
            with np.errstate(all="ignore"):
                check.function(*proxies, *wire.decode(case.arguments))
        except Exception as error:
            yield index, check, case, error
        for taken, recorded in (tape, case.student), (asked, case.reference):
            if taken.steps != recorded.steps[: len(taken.steps)]:
                raise CourseError(
                    f'{exercise.grader}: "{check.rule}" passes on what the student returned. '
                    "Compute every call's arguments from the case and the reference alone."
                )


def _signature(
    course: Course, exercise: Exercise, checks: list[list[Case]], mistake: Mistake, wrong: Function
) -> Signature:
    signature = Signature(mistake.id, mistake.hint, mistake.share, {}, [])
    for index, _, _, error in missteps(course, exercise, checks, wrong):
        seen = error.actual if isinstance(error, Mismatch) else f"{type(error).__name__}: {error}"
        if isinstance(error, ArithmeticError | np.linalg.LinAlgError) or is_undefined(seen):
            signature.undefined.append(index)
        else:
            signature.wrong[index] = wire.encode(seen)
    return signature
