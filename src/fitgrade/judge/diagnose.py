"""Names a mistake by its behaviour. No name is better than a wrong one."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.cases.recorded import Signature
from fitgrade.course.compare import (
    TOLERANCE,
    Mismatch,
    distance,
    is_undefined,
    listed,
    magnitude,
    numbers,
)
from fitgrade.judge.attempt import Failure

# A few cases lie at the edge of a tolerance, or divide by a rounding error.
AGREEMENT = 0.93

OBSERVED = {
    "library-shortcut": "The job was handed to a library. The point is to build it yourself: "
    "the docstring says what is off limits.",
    "changes-input": "The call changed one of its arguments, so the caller's data is no longer "
    "what it was. Which of your operations work in place?",
    "printed-not-returned": "A value was printed, but nothing was returned. Printing shows a "
    "value to a person; the caller gets only what is returned.",
    "not-reduced": "Many numbers came back where one was asked for. What should combine them?",
    "rounded": "The result is right but rounded. Return it in full, and round only for display.",
    "integer-truncation": "The fractional part was cut off. Is something stored in an array of "
    "integers, or divided in whole numbers?",
}


@dataclass(frozen=True)
class Diagnosis:
    mistake: str
    hint: str
    share: float = 0


def observed(mistake: str) -> Diagnosis:
    return Diagnosis(mistake, OBSERVED[mistake])


@np.errstate(all="ignore")
def diagnose(failures: list[Failure], signatures: list[Signature]) -> Diagnosis | None:
    outcomes = [failure.outcome for failure in failures if failure.outcome]
    if any(outcome.shortcut for outcome in outcomes):
        return observed("library-shortcut")
    if any(outcome.changed_input for outcome in outcomes):
        return observed("changes-input")
    if len(outcomes) < len(failures):
        return None
    if found := matching(failures, signatures):
        return Diagnosis(found[0].mistake, found[0].hint, found[0].share)
    return _from_values([f for f in failures if f.check is failures[0].check])


def matching(failures: list[Failure], signatures: list[Signature]) -> list[Signature]:
    """The mistakes that behave as these failures do, the closest first."""
    undefined = {failure.index for failure in failures if _divided_by_zero(failure)}
    scored = [(_agreement(failures, undefined, signature), signature) for signature in signatures]
    return [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score >= AGREEMENT]


def _from_values(failures: list[Failure]) -> Diagnosis | None:
    """Slips of form, which look the same in every exercise."""
    mismatches = [f.problem for f in failures if isinstance(f.problem, Mismatch)]
    if len(mismatches) < len(failures):
        return None
    if all(m.actual is None for m in mismatches):
        printed = all(failure.outcome and failure.outcome.printed for failure in failures)
        return observed("printed-not-returned") if printed else None
    pairs = [(numbers(m.actual), numbers(m.expected)) for m in mismatches]
    values = [(a, e) for a, e in pairs if a is not None and e is not None]
    if len(values) < len(pairs):
        return None
    if all(actual.ndim and not expected.ndim for actual, expected in values):
        return observed("not-reduced") if failures[0].index == 0 else None
    if len(values) < 3 or any(a.shape != e.shape or not a.size for a, e in values):
        return None

    def mostly(change: Callable[[np.ndarray], Any]) -> bool:
        misses = 0
        for actual, expected in values:
            # Either side of a tie or of a whole number will do.
            low, high = (abs(actual - change(expected + nudge)) for nudge in (-1e-9, 1e-9))
            misses += not np.minimum(low, high).max() < 1e-9
            if misses > (1 - AGREEMENT) * len(values):
                return False
        return any(actual.any() for actual, _ in values)

    if mostly(np.trunc) or mostly(np.floor):
        return observed("integer-truncation")
    roundings = (partial(how, decimals=n) for how in (np.round, _significant) for n in range(9))
    return observed("rounded") if any(map(mostly, roundings)) else None


def _significant(values: np.ndarray, decimals: int) -> Any:
    return np.vectorize(lambda value: float(f"{value:.{decimals}e}"))(values)


def _agreement(failures: list[Failure], undefined: set[int], signature: Signature) -> float:
    """Of the cases that the student or the mistake gets wrong, the share where they agree."""
    skipped = undefined.union(signature.undefined)
    mine = {f.index: f for f in failures if f.index not in skipped}
    cases = (set(mine) | set(signature.wrong)) - skipped
    if not mine or len(mine) < len(failures) / 3:
        return 0
    misses = len(cases) - len(set(mine) & set(signature.wrong))
    for index, failure in mine.items():
        if misses > (1 - AGREEMENT) * len(cases):
            return 0
        if index in signature.wrong:
            misses += not _alike(failure, wire.decode(signature.wrong[index]))
    return 1 - misses / len(cases)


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


@np.errstate(all="ignore")
def behaviour(failures: list[Failure]) -> str:
    """A label that two wrong answers share if they are wrong in the same way."""

    def rough(value: Any) -> Any:
        array = numbers(value)
        return (
            repr(value) if array is None else [f"{n + 0.0:.4g}" for n in array.round(6).flat[:20]]
        )

    sample = [(failure.index, rough(failure.seen)) for failure in failures[:12]]
    return hashlib.sha256(ascii(sample).encode()).hexdigest()[:12]
