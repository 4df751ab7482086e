"""Runs an exercise's cases at one pause of a run, and its checks on the replies."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace

from fitgrade.cases.fixed_tests import TestOutcome
from fitgrade.cases.proxies import CheckSide, Source
from fitgrade.cases.recorded import Case, Transcript, Trial
from fitgrade.cases.recording import problem_of
from fitgrade.cases.sources import Diverged, Interrupted, Live, Replayed
from fitgrade.course.compare import Mismatch, Unmet, is_undefined
from fitgrade.course.exercise import Check, Data, Exercise, Varied
from fitgrade.course.tested import FixedTest
from fitgrade.sandbox.process import Stopped, TimedOut
from fitgrade.sandbox.protocol import Error, Outcome
from fitgrade.sandbox.session import BatchOptions, Session
from fitgrade.submission.answers import Place

Numbered = list[tuple[int, Check, Case]]
"""Cases, each with its index among those of its exercise."""
Values = dict[Check, list[bytes | Error]]
"""What each check on varied data read of the answer, whether that was right or not."""


@dataclass
class Failure:
    index: int  # among the exercise's cases
    check: Check
    case: Case
    outcome: Outcome | None
    problem: Mismatch | Error | Stopped | None  # None: the value is right, but not the conduct
    is_unmoved: bool = False  # whether its value on varied data is the one on the given data

    @property
    def seen(self) -> Any:
        """The wrong behaviour, in the form that a mistake's signature has."""
        if isinstance(self.problem, Error):
            return f"{self.problem.kind}: {self.problem.text}"
        return self.problem.actual if isinstance(self.problem, Mismatch) else None


@dataclass
class Attempt:
    """How an exercise fared: by its cases, or by its fixed tests."""

    place: Place = Place()
    failures: list[Failure] = field(default_factory=list)
    values: Values = field(default_factory=dict)
    tests: dict[FixedTest, TestOutcome] = field(default_factory=dict)
    calls: set[tuple[str | None, str]] = field(default_factory=set)  # each caller and callee
    used_by_cells: set[str] = field(default_factory=set)  # the exercises that cells above called
    cell_errors: list[Error] = field(default_factory=list)  # above its place
    shell_line: str = ""  # where a cell above it was denied one
    warnings: list[Error] = field(default_factory=list)  # of what is deprecated
    stand_ins: frozenset[str] = frozenset()  # the failed exercises that were replaced
    given_more: set[str] = field(default_factory=set)  # stand-ins that left out an argument
    is_secret: bool = False  # whether its run had met something hidden
    follows_calls: bool = False  # whether another check's calls may have disturbed its run
    ran_on_no_variation: bool = False

    @property
    def problems(self) -> list[Mismatch | Error | Stopped | None]:
        failed = [each.problem for each in self.tests.values() if each.problem]
        return [*(each.problem for each in self.failures), *failed]

    @property
    def failed_checks(self) -> set[Check]:
        failed = {test for test, each in self.tests.items() if each.problem}
        return {failure.check for failure in self.failures} | failed

    @property
    def errors(self) -> list[Error]:
        return [problem for problem in self.problems if isinstance(problem, Error)]

    @property
    def stopped(self) -> Stopped | None:
        return next((problem for problem in self.problems if isinstance(problem, Stopped)), None)

    @property
    def crashed(self) -> bool:
        return bool(self.errors or self.stopped)

    @property
    def is_other_kind(self) -> bool:
        """Whether its value is not even of the expected type and shape."""
        wrong = [each.problem for each in self.failures if isinstance(each.problem, Mismatch)]
        return any(
            _kind(m.actual) != _kind(m.expected) for m in wrong[:1] if not isinstance(m, Unmet)
        )

    @property
    def takes_shortcut(self) -> bool:
        return any(failure.outcome and failure.outcome.shortcut for failure in self.failures)

    def passes(self, exercise: Exercise) -> bool:
        return not self.failed_checks and self.earned(exercise) == exercise.points

    def earned(self, exercise: Exercise) -> float:
        """A fixed test that returns a number, from 0 up to the points, earns that many."""
        if self.takes_shortcut:
            return 0
        has_hidden = any(test.hidden for test in self.tests)
        previews = {test for test in self.tests if test.is_preview and has_hidden}
        numbers = [each.number for test, each in self.tests.items() if test not in previews]
        earned = exercise.earned(self.failed_checks - previews)
        return min([earned, *(number for number in numbers if number is not None and number >= 0)])


def right_before_the_limit(failures: list[Failure]) -> int:
    """How many cases it passed, if it failed none before its time ran out."""
    return failures[0].index if failures and isinstance(failures[0].problem, TimedOut) else 0


def _kind(value: Any) -> object:
    return getattr(value, "ndim", None), isinstance(value, int | float)


@np.errstate(all="ignore")
def check_cases(
    session: Session,
    exercise: Exercise,
    some: Numbered,
    trials: list[Trial],
    options: BatchOptions,
    values: Values,
) -> list[Failure]:
    """A check with points of its own is run apart, so that another's endless loop spares it."""
    groups: dict[Check | None, Numbered] = {}
    for index, check, case in some:
        groups.setdefault(None if check.points is None else check, []).append((index, check, case))
    failures: list[Failure] = []
    for group in groups.values():
        failures += _failures(session, exercise, group, options, values)
    return [] if _forgiven(failures, trials) else failures


def without_words(error: Error) -> Error:
    """Whatever the student's code says in a run that has met something hidden may quote it."""
    is_ours = error.denial or error.missing or error.version
    denial = "a hidden check met the sandbox, a limit or another library" if is_ours else ""
    return Error("Error", "", denial=denial, within=error.within, cost_nothing=error.cost_nothing)


def _failures(
    session: Session, exercise: Exercise, some: Numbered, options: BatchOptions, values: Values
) -> Iterator[Failure]:
    """All the recorded steps are taken in one batch. A check that leaves them goes on live."""
    scripts = [[] if case.live else case.student.steps for _, _, case in some]
    run = session.run(scripts, exercise.forbid, options)
    for (index, check, case), outcome in zip(some, run.outcomes, strict=False):
        try:
            if case.live:
                raise Diverged
            problem = replay(check, case, outcome)
        except Diverged:
            source = Live(session, exercise.forbid, case.student)
            student = CheckSide(source, case.student)
            try:
                problem = problem_of(check, case, student)
            except Interrupted as interrupted:
                yield Failure(index, check, case, None, interrupted.args[0])
                return
            case, outcome = _as_taken(case, student.transcript), source.outcome
        if isinstance(check.data, Varied):
            values[check] = Transcript(case.student.steps, outcome.replies).answers_of(exercise)
        outcome.changed_input &= exercise.keep_arguments
        if problem or outcome.changed_input or outcome.shortcut:
            yield Failure(index, check, case, outcome, problem)
    if run.stopped:
        yield Failure(*some[len(run.outcomes)], None, run.stopped)


def replay(check: Check, case: Case, outcome: Outcome) -> Mismatch | Error | None:
    if case.is_matched_by(outcome.replies):  # as the reference passed
        return None
    source: Source = Replayed(case.student, outcome.replies)
    return problem_of(check, case, CheckSide(source, case.student))


def _as_taken(case: Case, transcript: Transcript) -> Case:
    """The case with the steps that this student led to, for the feedback to show."""
    recorded = case.student
    answers = [
        recorded.answers[index] if recorded.has(index, step) else b""
        for index, step in enumerate(transcript.steps)
    ]
    return replace(case, student=Transcript(transcript.steps, answers))


def _forgiven(failures: list[Failure], trials: list[Trial]) -> bool:
    for failure in failures:
        check, outcome = failure.check, failure.outcome
        if not check.may_miss or not outcome or outcome.changed_input or outcome.shortcut:
            return False
        ladder = len(check.data.ladder) if isinstance(check.data, Data) else 1
        first_drawn = [c for c, _ in trials].index(check) + ladder
        misses = sum(other.check is check for other in failures)
        near = isinstance(failure.problem, Mismatch) and failure.problem.allowed
        if misses > check.may_miss or failure.index < first_drawn or not near:
            return False
        if is_undefined(failure.seen):
            return False
    return True
