"""Finds the named mistakes that behave as a wrong answer does."""

from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.cases.recorded import Cases, Signature
from fitgrade.cases.recording import signature
from fitgrade.cases.reference import Reference
from fitgrade.course.compare import (
    TOLERANCE,
    Mismatch,
    distance,
    is_undefined,
    listed,
    magnitude,
    numbers,
)
from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.judge.attempt import Failure

# A few cases lie at the edge of a tolerance, or divide by a rounding error.
AGREEMENT = 0.93


@np.errstate(all="ignore")
def matching(
    course: Course, cases: Cases, exercise: Exercise, failures: list[Failure]
) -> list[Signature]:
    """The closest comes first."""
    failures = [failure for failure in failures if not failure.case.is_spare]
    defined = {failure.index: failure for failure in failures if not _divided_by_zero(failure)}
    undefined = {failure.index for failure in failures} - defined.keys()
    signatures = cases.exercises[exercise.id].signatures
    if not signatures and course.has_reference:
        signatures = _worth_running(course, cases, exercise, defined, undefined)
    scored = [(_agreement(defined, undefined, each), each) for each in signatures]
    return [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score >= AGREEMENT]


def _worth_running(
    course: Course,
    cases: Cases,
    exercise: Exercise,
    defined: dict[int, Failure],
    undefined: set[int],
) -> list[Signature]:
    """A variant is run on all the cases only if the first eighth has not ruled it out."""
    reference, trials = Reference(course, cases.wanted, None), cases.trials(exercise)
    if reference.is_apart or cases.variations:
        return []
    variants = course.variants_of(exercise.id)

    def run(number: int, count: int) -> Signature:
        key = exercise.id, number, count
        if key not in cases.signed:
            with course.disk.among_given():
                cases.signed[key] = signature(
                    reference, exercise, trials[:count], *variants[number]
                )
        return cases.signed[key]

    first, most = len(trials) // 8, (1 - AGREEMENT) * len(trials)
    early = {index: failure for index, failure in defined.items() if index < first}
    return [
        run(number, len(trials))
        for number in range(len(variants))
        if _misses(early, undefined, run(number, first), most) <= most
    ]


def _agreement(defined: dict[int, Failure], undefined: set[int], variant: Signature) -> float:
    """Of the cases that the student or the mistake gets wrong, the share where they agree."""
    mine = defined.keys() - variant.undefined
    if not mine or len(mine) < (len(defined) + len(undefined)) / 3:
        return 0
    count = len(mine | (variant.wrong.keys() - undefined))
    return 1 - _misses(defined, undefined, variant, (1 - AGREEMENT) * count) / count


def _misses(
    defined: dict[int, Failure], undefined: set[int], variant: Signature, most: float
) -> int:
    """On how many cases the two differ. Counting stops once that is more than `most`."""
    mine, theirs = defined.keys() - variant.undefined, variant.wrong.keys() - undefined
    misses = len(mine ^ theirs)
    for index in mine & theirs:
        if misses > most:
            break
        misses += not _alike(defined[index], wire.decode(variant.wrong[index]))
    return misses


def _divided_by_zero(failure: Failure) -> bool:
    if isinstance(failure.seen, str):
        return failure.seen.startswith(("ZeroDivisionError", "LinAlgError: Singular"))
    return is_undefined(failure.seen)


def _alike(failure: Failure, wrong: Any) -> bool:
    array = numbers(wrong)
    if array is None or not isinstance(failure.problem, Mismatch):
        return bool(listed(failure.seen) == listed(wrong))
    allowed = max(failure.problem.allowed, TOLERANCE * magnitude(array))
    return distance(failure.seen, wrong) <= allowed
