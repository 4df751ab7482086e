"""Runs a check with the reference in the student's place, and writes down its steps."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from fitgrade import wire
from fitgrade.cases.proxies import CheckSide, Function, Reply, Source, run_check
from fitgrade.cases.recorded import ROUNDING, Case, Signature, Transcript, Trial
from fitgrade.cases.reference import Reference
from fitgrade.cases.sources import Diverged, InProcess, Interrupted, RecordedReference, Replayed
from fitgrade.course.compare import Mismatch, Unmet, is_undefined, listed
from fitgrade.course.exercise import Arguments, Check, Exercise, Mistake, Varied
from fitgrade.course.modules import slip
from fitgrade.course.raising import Raised
from fitgrade.course.tables import is_table
from fitgrade.errors import CourseError
from fitgrade.sandbox.protocol import Error, Step


def record(
    reference: Reference,
    exercise: Exercise,
    check: Check,
    arguments: Arguments,
    variation: int = 0,
    in_one_run: bool = False,
) -> Case:
    """A case with arguments is not kept, since those differ with the seed and cost only a call."""
    anew = partial(_record, reference, exercise, check, arguments, variation, in_one_run)
    if not isinstance(check.data, Varied):
        return anew()
    case = reference.kept(
        ("case", exercise.id, exercise.checks.index(check)), variation, Case, anew
    )
    return replace(case, variation=variation)


def _record(
    reference: Reference,
    exercise: Exercise,
    check: Check,
    arguments: Arguments,
    variation: int,
    in_one_run: bool,
) -> Case:
    objects: list[object] = []
    encoded = wire.encode(arguments, objects)
    if objects:
        raise CourseError(
            f'{exercise.grader}: the data of "{check.rule}" holds a {type(objects[0]).__name__}, '
            "which cannot be stored. Draw plain data, and make the object within the check."
        )
    student = CheckSide(reference.source(exercise, variation, "student"))
    side = "student" if in_one_run else "reference"
    right = CheckSide(_Lazy(partial(reference.source, exercise, variation, side)))
    try:
        run_check(check, encoded, student, right)
    except CourseError as error:
        raise CourseError(f'{exercise.grader}: "{check.rule}": {error}') from error
    except (Exception, Interrupted) as error:
        on = "varied data" if variation else str(listed(arguments))[:300]
        remedy = (
            f'The reference for {exercise.id} breaks the check "{check.rule}" on {on}. '
            "Fix the reference, the check or its data."
        )
        if isinstance(error, Mismatch) and getattr(exercise, "is_implied", False):
            remedy += " If two runs differ, give it a seed, or name timings in ignore_columns."
        raise slip(_original(error, student, right), exercise.grader, remedy) from error
    if not student.transcript.steps:
        raise CourseError(f'{exercise.grader}: "{check.rule}" never uses `student`. Call it.')
    return Case(
        encoded, student.transcript, right.transcript, variation, live=bool(student.functions)
    )


class _Lazy:
    """Many checks never ask the reference, and for a notebook that saves a process."""

    def __init__(self, open: Callable[[], Source]) -> None:
        self._open = open

    @cached_property
    def source(self) -> Source:
        return self._open()

    def is_called(self, target: int | None, name: str) -> bool:
        return self.source.is_called(target, name)

    def reply(self, index: int, step: Step, functions: list[Function]) -> Reply:
        return self.source.reply(index, step, functions)


def _original(error: BaseException, *sides: CheckSide) -> BaseException:
    """What the reference itself raised, with the line that raised it."""
    for side in sides if isinstance(error, Raised) else ():
        source = vars(side.source).get("source", side.source)
        if isinstance(source, InProcess) and source.exception:
            return source.exception
    return error


def require_replayable(exercise: Exercise, check: Check, case: Case) -> None:
    """Refuses a check whose questions to the reference depend on what the student returned."""
    try:
        for factor in (1 + 1e-7, -3) if case.reference.steps else ():
            _passes_when_scaled(check, case, factor)
    except CourseError as error:
        raise passes_on(exercise, check) from error


def allows_rounding(check: Check, case: Case) -> bool:
    """Whether it passes values that are off by far more than errors of rounding, either way."""
    return all(_passes_when_scaled(check, case, 1 + sign * 100 * ROUNDING) for sign in (1, -1))


def allows_objects(check: Check, case: Case) -> bool:
    """Whether it passes an object where the reference gives None, as a statement `fit(x)` does."""
    answers, other = case.student.answers, wire.encode(wire.Opaque("an object"))
    replies = [other if answer == wire.NOTHING else answer for answer in answers]
    try:
        return replies != answers and passes(check, case, Replayed(case.student, replies))
    except CourseError:  # it then asks the reference something else
        return False


def _passes_when_scaled(check: Check, case: Case, factor: float) -> bool:
    replies = [_scaled_reply(answer, factor) for answer in case.student.answers]
    return passes(check, case, Replayed(case.student, replies))


@np.errstate(all="ignore")
def passes(check: Check, case: Case, source: Source) -> bool:
    """Whether the check passes with that source in the student's place."""
    try:
        return not problem_of(check, case, CheckSide(source, case.student))
    except Diverged:
        return False


def problem_of(check: Check, case: Case, student: CheckSide) -> Mismatch | Error | None:
    """How the check fails on the student's side, against the recorded reference."""
    reference = CheckSide(RecordedReference(case.reference), case.reference)
    try:
        run_check(check, case.arguments, student, reference)
    except Mismatch as mismatch:
        return mismatch.with_traceback(None)
    except Raised as raised:
        error: Error = raised.error
        return error
    except CourseError:
        raise
    except Exception as slip:  # the check ran well on the reference's values, so it is these
        return _unusable(student, slip)
    return None


def _unusable(student: CheckSide, slip: Exception) -> Mismatch:
    if isinstance(slip, AssertionError) and str(slip):
        return Unmet(str(slip)[:300])
    objects = ", ".join(dict.fromkeys(student.objects))[:200]
    if objects and not isinstance(slip, AssertionError):
        return Unmet(f"It gives {objects}, which is not plain data, so it cannot be compared.")
    if isinstance(slip, AssertionError):
        return Unmet("It gives a value that does not meet the rule.")
    cause = f"{type(slip).__name__}: {str(slip)[:100]}"
    return Unmet(f"It gives a value that the rule cannot be applied to ({cause}).")


def _scaled_reply(answer: Reply, factor: float) -> Reply:
    return (
        answer if isinstance(answer, Error) else wire.encode(_scaled(wire.decode(answer), factor))
    )


def _scaled(value: Any, factor: float) -> Any:
    """A little off, so that it still passes as close; or with a negative factor, far off."""
    if isinstance(value, list | tuple):
        return type(value)(_scaled(item, factor) for item in value)
    if isinstance(value, dict):
        return {key: _scaled(item, factor) for key, item in value.items()}
    if isinstance(value, str):
        return value + "x" if factor < 0 else value
    if isinstance(value, int):
        return value + 1 if factor < 0 else value
    if is_table(value):
        return value.iloc[1:] if factor < 0 else value
    return value * factor if isinstance(value, float | np.ndarray) else value


def passes_on(exercise: Exercise, check: Check) -> CourseError:
    return CourseError(
        f'{exercise.grader}: "{check.rule}" passes on what the student returned to the reference, '
        "which is not at hand when a student is checked. Compute the reference's arguments from "
        "the case alone, or do that part of the work within the check."
    )


def failures_of_variant(
    reference: Reference, exercise: Exercise, trials: list[Trial], wrong: Function
) -> Iterator[tuple[int, Mismatch | Error]]:
    """Each case that fails with a mistake's variant in the student's place, and how."""
    for index, (check, case) in enumerate(trials):
        if case.is_spare:
            continue
        student = CheckSide(reference.mistaken(exercise, case.variation, wrong), case.student)
        try:
            with np.errstate(all="ignore"):
                problem = problem_of(check, case, student)
        except CourseError as error:
            raise passes_on(exercise, check) from error
        if problem:
            yield index, problem


def signature(
    reference: Reference, exercise: Exercise, trials: list[Trial], mistake: Mistake, wrong: Function
) -> Signature:
    found = Signature(mistake.id, mistake.hint, mistake.share, {}, [])
    for index, problem in failures_of_variant(reference, exercise, trials, wrong):
        if isinstance(problem, Error):
            seen: Any = f"{problem.kind}: {problem.text}"
            is_singular = not {"ArithmeticError", "LinAlgError"}.isdisjoint(
                [problem.kind, *problem.bases]
            )
        else:
            seen, is_singular = problem.actual, is_undefined(problem.actual)
        if is_singular:
            found.undefined.append(index)
        else:
            found.wrong[index] = wire.encode(seen)
    return found


def without_answers(case: Case) -> Case:
    """For a handout: the form of what the reference gave, but not the values."""

    def blank(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(blank, value))
        return (
            np.zeros_like(value)
            if isinstance(value, np.ndarray)
            else None
            if value is None
            else 0.0
        )

    blanks: list[Reply] = [wire.encode(blank(form)) for form in case.student.forms]
    return replace(
        case, student=Transcript(case.student.steps, blanks), live=True, allows_rounding=False
    )
