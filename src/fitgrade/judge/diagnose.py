"""Names a mistake by its behaviour. No name is better than a wrong one."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.cases.recorded import Cases
from fitgrade.course.compare import Mismatch, Unmet, numbers
from fitgrade.course.exercise import Exercise, Varied
from fitgrade.course.folder import Course
from fitgrade.course.symptom import Miss, Symptom
from fitgrade.course.tables import is_table
from fitgrade.judge.attempt import Failure
from fitgrade.judge.variants import AGREEMENT, matching
from fitgrade.sandbox.protocol import Error

OBSERVED = {
    "library-shortcut": "The job was handed to a library. The point is to build it yourself: "
    "the docstring says what is off limits.",
    "changes-input": "The call changed one of its arguments, so the caller's data is no longer "
    "what it was. Which of your operations work in place?",
    "attribute-not-set": "The result is read from attributes with exactly these names. Is it "
    "kept under other names, in local variables, or only returned?",
    "printed-not-returned": "A value was printed, but nothing was returned. Printing shows a "
    "value to a person; the caller gets only what is returned.",
    "not-reduced": "Many numbers came back where one was asked for. Print the shape of each "
    "step: where should the many become one?",
    "hard-coded": "The value does not follow the data: your code was also run on a table with "
    "other numbers. Is a number typed in, here or above, where it should be computed?",
    "rounded": "The result is right but rounded. Return it in full, and round only for display.",
    "integer-truncation": "The fractional part was cut off. Is something stored in an array of "
    "integers, or divided in whole numbers?",
}


@dataclass(frozen=True)
class Diagnosis:
    mistake: str | None  # None: a hint that names no mistake
    hint: str
    share: float = 0


def observed(mistake: str) -> Diagnosis:
    return Diagnosis(mistake, OBSERVED[mistake])


@np.errstate(all="ignore")
def diagnose(
    course: Course, cases: Cases, exercise: Exercise, failures: list[Failure], code: str
) -> Diagnosis | None:
    """The surest evidence comes first: conduct, equal values, slips of form, then symptoms."""
    outcomes = [failure.outcome for failure in failures if failure.outcome]
    if any(outcome.shortcut for outcome in outcomes):
        return observed("library-shortcut")
    if any(outcome.changed_input for outcome in outcomes):
        return observed("changes-input")
    if len(outcomes) < len(failures):
        return None
    if _is_hard_coded(failures):
        return observed("hard-coded")
    if named := _named_by_check(failures):
        return named
    if found := matching(course, cases, exercise, failures):
        return Diagnosis(found[0].mistake, found[0].hint, found[0].share)
    of_first_check = [failure for failure in failures if failure.check is failures[0].check]
    if all(map(unset_attributes, of_first_check)):
        return observed("attribute-not-set")
    return (
        _from_values(of_first_check)
        or _from_symptoms(of_first_check, exercise.symptoms, code)
        or _from_variations(failures)
    )


def _is_hard_coded(failures: list[Failure]) -> bool:
    """It is wrong on a variation, where it has the very value that it has on the given data."""
    varied = [failure for failure in failures if failure.case.variation]
    if not varied or not varied[0].is_unmoved or not isinstance(varied[0].problem, Mismatch):
        return False
    if len(varied) == len(failures):
        return True
    is_data = not isinstance(varied[0].seen, wire.Opaque | None)
    return is_data and not isinstance(varied[0].problem, Unmet)


def _from_variations(failures: list[Failure]) -> Diagnosis | None:
    if not all(failure.case.variation for failure in failures):
        return None
    return Diagnosis(
        None,
        "It is right on the given data, but not on a table with other numbers. Does it rely on "
        "something that is true only of the given one, such as a number that is typed in?",
    )


def _named_by_check(failures: list[Failure]) -> Diagnosis | None:
    problem = failures[0].problem
    if isinstance(problem, Unmet) and (problem.mistake or problem.hint):
        return Diagnosis(problem.mistake, problem.hint)
    return None


def unset_attributes(failure: Failure) -> list[str]:
    """The attributes that a check read and found missing or None, where no call had raised."""
    if not failure.outcome or not (failure.seen is None or isinstance(failure.problem, Error)):
        return []  # the check may have done without them
    transcript = failure.case.student
    names = []
    for step, right, reply in zip(
        transcript.steps, transcript.answers, failure.outcome.replies, strict=False
    ):
        is_read = step.target is not None and step.arguments is None
        # An error with a label was raised by the student's own code, as in a property.
        missing = isinstance(reply, Error) and reply.kind == "AttributeError" and not reply.label
        if is_read and (missing or (reply == wire.NOTHING and right != wire.NOTHING)):
            names.append(step.name)
        elif isinstance(reply, Error):
            break
    # An error of the hidden checks has no text. Any other shows whether a read was what failed.
    problem = failure.problem
    if isinstance(problem, Error) and problem.text and problem.kind != "AttributeError":
        return []
    return list(dict.fromkeys(names))


def is_crash(failure: Failure) -> bool:
    """Whether the student's code raised, rather than our reading of an attribute."""
    return isinstance(failure.problem, Error) and not unset_attributes(failure)


def _from_symptoms(
    failures: list[Failure], symptoms: Sequence[Symptom], code: str
) -> Diagnosis | None:
    misses = [_miss(failure) for failure in failures]
    for symptom in symptoms:
        # A student may return anything at all. What a symptom cannot read does not show it.
        with contextlib.suppress(Exception):
            if symptom.shows(misses, code):
                return Diagnosis(symptom.id, symptom.hint)
    return None


def _miss(failure: Failure) -> Miss:
    values = wire.decode(failure.case.arguments)
    arguments = dict(zip(failure.check.parameters, values, strict=False))
    if isinstance(failure.problem, Mismatch):
        return Miss(arguments, failure.problem.actual, failure.problem.expected)
    if isinstance(failure.problem, Error):
        return Miss(arguments, error=failure.seen, line=failure.problem.source)
    return Miss(arguments)


def _from_values(failures: list[Failure]) -> Diagnosis | None:
    """Slips of form, which look the same in every exercise."""
    mismatches = [f.problem for f in failures if isinstance(f.problem, Mismatch)]
    if len(mismatches) < len(failures):
        return None
    if any(isinstance(m, Unmet) or is_table(m.expected) for m in mismatches):
        return None
    if all(m.actual is None for m in mismatches):
        printed = all(failure.outcome and failure.outcome.printed for failure in failures)
        return observed("printed-not-returned") if printed else None
    pairs = [(numbers(m.actual), numbers(m.expected)) for m in mismatches]
    values = [(a, e) for a, e in pairs if a is not None and e is not None]
    if len(values) < len(pairs):
        return None
    if all(np.isscalar(m.expected) for m in mismatches) and all(a.size > 1 for a, _ in values):
        return observed("not-reduced") if failures[0].index == 0 else None
    # A variable has only two cases, but each is a measurement with many digits.
    least = 2 if isinstance(failures[0].check.data, Varied) else 3
    if len(values) < least or any(a.shape != e.shape or not a.size for a, e in values):
        return None
    if all(np.allclose(e, np.round(e), rtol=0, atol=1e-9) for _, e in values):
        return None  # a whole number that is one too small was not cut off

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
