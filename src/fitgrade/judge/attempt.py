"""Runs an exercise's cases in the student's process, and its checks on the replies."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec import Raw, msgpack

from fitgrade import wire
from fitgrade.cases.proxies import Replayer
from fitgrade.cases.recorded import Case
from fitgrade.course.compare import Mismatch, is_undefined
from fitgrade.course.exercise import Check, Exercise
from fitgrade.errors import CourseError
from fitgrade.run.process import Stopped
from fitgrade.run.protocol import Answer, Ask, Batch, Error, Outcome
from fitgrade.run.session import Session

Trial = tuple[Check, Case]
MOST_ACCEPTED = 16


@dataclass
class Failure:
    index: int  # among the exercise's cases
    check: Check
    case: Case
    outcome: Outcome | None
    problem: Mismatch | Error | Stopped | None  # None: the value is right, but not the conduct

    @property
    def seen(self) -> Any:
        """The wrong behaviour, in the form that a mistake's signature has."""
        if isinstance(self.problem, Error):
            return f"{self.problem.kind}: {self.problem.text}"
        return self.problem.actual if isinstance(self.problem, Mismatch) else None


@dataclass
class Attempt:
    failures: list[Failure] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)
    stand_ins: set[str] = field(default_factory=set)
    started: bool = True
    remarks: list[str] = field(default_factory=list)  # what may explain the failures

    @property
    def passed(self) -> bool:
        return self.started and not self.failures

    @property
    def crashed(self) -> bool:
        return any(isinstance(failure.problem, Error | Stopped) for failure in self.failures)

    @property
    def stopped(self) -> Stopped | None:
        last = self.failures[-1].problem if self.failures else None
        return last if isinstance(last, Stopped) else None


class _Raised(Exception):
    pass


def attempt(
    session: Session,
    exercise: Exercise,
    trials: list[Trial],
    stand_ins: set[str],
    broken: set[str],
    reference: Callable[[Ask], Answer],
    as_written: bool,
) -> Attempt:
    def lend(ask: Ask) -> Answer:
        return reference(ask) if ask.exercise in stand_ins else Answer(Error("Refused", ""), b"")

    scripts = Raw(msgpack.encode([case.student.steps for _, case in trials]))
    batch = Batch(scripts, list(exercise.forbid), sorted(stand_ins), sorted(broken), as_written)
    run = session.run(batch, len(trials), lend)
    failures = []
    with np.errstate(all="ignore"):
        for index, ((check, case), outcome) in enumerate(zip(trials, run.outcomes, strict=False)):
            problem = _problem(check, case, outcome)
            if problem or outcome.changed_input or outcome.shortcut:
                failures.append(Failure(index, check, case, outcome, problem))
    if run.stopped:
        index = len(run.outcomes)
        failures.append(Failure(index, *trials[index], None, run.stopped))
    elif _forgiven(failures, trials):
        failures = []
    return Attempt(failures, run.uses - {exercise.id}, stand_ins)


def _problem(check: Check, case: Case, outcome: Outcome) -> Mismatch | Error | None:
    """Most right answers agree to the last bit with the reference, or with a classmate's."""
    if outcome.replies == case.student.answers:
        return None
    mark = check.function, hashlib.blake2b(msgpack.encode(outcome.replies), digest_size=16).digest()
    if mark in case.accepted:
        return None
    problem = _replay(check, case, outcome)
    if not problem and len(case.accepted) < MOST_ACCEPTED:
        case.accepted.add(mark)
    return problem


def _replay(check: Check, case: Case, outcome: Outcome) -> Mismatch | Error | None:
    def reply(index: int) -> Any:
        if isinstance(found := outcome.replies[index], Error):
            raise _Raised(found)
        return wire.decode(found)

    student = Replayer(case.student, reply)
    reference = Replayer(case.reference, lambda index: wire.decode(case.reference.answers[index]))
    try:
        check.function(student, reference, *wire.decode(case.arguments))
    except Mismatch as mismatch:
        return mismatch.with_traceback(None)
    except _Raised as raised:
        error: Error = raised.args[0]
        return error
    except CourseError:
        raise
    except Exception:  # the check ran well on the reference's values, so it is these
        expected = wire.decode(case.student.answers[-1])
        return Mismatch(wire.Opaque("a value that the rule cannot be applied to"), expected)
    return None


def _forgiven(failures: list[Failure], trials: list[Trial]) -> bool:
    for failure in failures:
        check, outcome = failure.check, failure.outcome
        if not check.may_miss or not outcome or outcome.changed_input or outcome.shortcut:
            return False
        first_drawn = [c for c, _ in trials].index(check) + len(check.data.ladder)
        misses = sum(other.check is check for other in failures)
        near = isinstance(failure.problem, Mismatch) and failure.problem.allowed
        if misses > check.may_miss or failure.index < first_drawn or not near:
            return False
        if is_undefined(failure.seen):
            return False
    return True
