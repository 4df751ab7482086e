"""Tells a failure that is the student's from one that may be the grading machine's doing."""

from collections.abc import Callable, Iterator

from fitgrade.course.exercise import Exercise
from fitgrade.judge.attempt import Attempt, right_before_the_limit, without_words
from fitgrade.judge.credit import Credit
from fitgrade.sandbox.process import GraderLimit, TimedOut
from fitgrade.sandbox.protocol import Error


def obstacle(exercise: Exercise, credit: Credit, has_failed: Callable[[str], bool]) -> str | None:
    """Why a failed answer cannot be given a score. `has_failed` takes a function's name."""
    result, id = credit.attempt, exercise.id
    assert result
    if isinstance(result.stopped, GraderLimit):
        how = "a hidden check met a limit" if result.is_secret else f"it {result.stopped}"
        return f"{id} could not be judged: {how}."
    for error in _errors(result):
        if any(map(has_failed, error.within)):  # it hung in one of the student's failed answers
            continue
        if cause := _cause(exercise, error):
            return cause
    if result.shell_line and lacking_file(result):
        return (
            f"{id} could not be judged. It lacks a file, and the sandbox denied the shell line "
            f"in {result.shell_line[:200]}, which may have made it."
        )
    if count := _right_before_a_limit(result):
        how = str(result.stopped or "met the limit on memory")
        return f"{id} was right on {count} case{'s' * (count > 1)}, and then {how}."
    for other in credit.given_more:
        return f"{id} gives {other} an extra argument, which a right one does not have."
    for other in credit.set_less:
        return f"{id} may be right, and rely on something that only the student's {other} sets."
    return None


def _errors(result: Attempt) -> Iterator[Error]:
    """Its own, and those of the cells above it. Any of those cells may have mattered."""
    for failure in result.failures:
        caught = failure.outcome.caught if failure.outcome else None
        for error in failure.problem, caught:
            if isinstance(error, Error):
                yield without_words(error) if failure.check.hidden or result.is_secret else error
    for test, outcome in result.tests.items():
        if isinstance(error := outcome.problem, Error):
            yield without_words(error) if test.hidden or result.is_secret else error
    for error in [*result.cell_errors, *result.warnings]:
        if error.kind == "Stopped" or not error.cost_nothing:
            yield without_words(error) if result.is_secret else error


def _cause(exercise: Exercise, error: Error) -> str | None:
    where = f"In {(error.cause or error).place}" if error.label else "In the answer"
    if error.denial:
        return f"{exercise.id} could not be judged. {where}, {error.denial[:200]}."
    if error.missing and not imports_forbidden(exercise, error):
        return (
            f"{exercise.id} may need {error.missing[:100]}, which is neither installed on the "
            "grading machine nor handed in."
        )
    if error.version:
        return (
            f"{exercise.id} could not be judged. {where} is an error that another version of a "
            f"library may not raise. The grading machine has {error.version[:60]}."
        )
    return None


def _right_before_a_limit(result: Attempt) -> int:
    """How many cases or tests it passed, if it failed none before it met a limit."""
    first = next(iter(result.problems), None)
    if isinstance(first, Error) and "MemoryError" in (first.kind, *first.bases) and result.failures:
        return result.failures[0].index
    if isinstance(first, TimedOut) and result.tests:
        return [each.problem for each in result.tests.values()].index(first)
    return right_before_the_limit(result.failures)


def imports_forbidden(exercise: Exercise, error: Error) -> bool:
    return bool(error.missing) and f"{error.missing}.*" in exercise.forbid


def lacking_file(result: Attempt) -> Error | None:
    roots = [error.cause or error for error in result.errors] + result.cell_errors
    return next((error for error in roots if error.kind == "FileNotFoundError"), None)
