"""Runs an exercise's cases in one reading of a submission, and its checks on the replies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fitgrade.cases.proxies import Conversation, Source, run_check
from fitgrade.cases.recorded import Case, Tape, Trial
from fitgrade.cases.sources import Diverged, Interrupted, Live, RecordedReference, Replayed
from fitgrade.course.compare import Mismatch, Unmet, is_undefined
from fitgrade.course.exercise import Check, Data, Exercise
from fitgrade.course.raising import Raised
from fitgrade.errors import CourseError
from fitgrade.sandbox.process import Stopped, TimedOut
from fitgrade.sandbox.protocol import Aim, Definition, Error, Outcome
from fitgrade.sandbox.session import Responder, Session

Numbered = list[tuple[int, Check, Case]]
Opener = Callable[[int, bool], tuple[Session, Aim]]
"""For a variation of the data, and hidden checks or not: the process, and what to ask of it."""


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
    definition: Definition
    failures: list[Failure] = field(default_factory=list)
    calls: set[tuple[str | None, str]] = field(default_factory=set)  # each caller and callee
    troubles: list[Error] = field(default_factory=list)  # of the statements that it needs
    denials: list[Error] = field(default_factory=list)  # those among them that are our doing
    stand_ins: frozenset[str] = frozenset()
    given_more: set[str] = field(default_factory=set)  # stand-ins that left out an argument
    place: int = 0
    notes: list[str] = field(default_factory=list)  # for the student and the instructor
    flags: list[str] = field(default_factory=list)  # for the instructor, if it earns points

    @property
    def passed(self) -> bool:
        return self.definition.started and not self.failures

    @property
    def errors(self) -> list[Error]:
        raised = [each.problem for each in self.failures if isinstance(each.problem, Error)]
        return [self.definition.error, *raised] if self.definition.error else raised

    @property
    def stopped(self) -> Stopped | None:
        return next((f.problem for f in self.failures if isinstance(f.problem, Stopped)), None)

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

    def earned(self, exercise: Exercise) -> float:
        if not self.definition.started or self.takes_shortcut:
            return 0
        return exercise.earned({failure.check for failure in self.failures})


def right_before_the_limit(failures: list[Failure]) -> int:
    """How many cases it passed, if it failed none before its time ran out."""
    return failures[0].index if failures and isinstance(failures[0].problem, TimedOut) else 0


def _kind(value: Any) -> object:
    return getattr(value, "ndim", None), isinstance(value, int | float)


def attempt(
    exercise: Exercise,
    trials: list[Trial],
    open: Opener,
    lend: Responder,
    *,
    is_brief: bool = False,
) -> Attempt:
    """A brief attempt gives up on a check at the first variation on which it fails."""
    result: Attempt | None = None
    given_up: set[Check | None] = set()
    for (share, hidden, variation), some in _grouped(trials).items():
        if share in given_up:
            continue
        session, aim = open(variation, hidden)
        known_warnings = len(session.deprecated)
        try:
            definition = session.aim(aim, lend)
        except Stopped as stopped:
            definition, failures = Definition(started=True), [Failure(*some[0], None, stopped)]
        else:
            if not definition.started and result is None:
                return Attempt(
                    definition, troubles=definition.troubles, denials=_denials(definition)
                )
            with np.errstate(all="ignore"):
                failures = list(_failures(session, exercise, some, lend))
        result = result or Attempt(definition, place=aim.place)
        caught = [f.outcome.caught for f in failures if f.outcome and f.outcome.caught][:1]
        result.denials += map(_wordless, caught) if hidden else caught
        if hidden:
            failures = list(map(_without_words, failures))
            definition = Definition(started=True, troubles=[*map(_wordless, definition.troubles)])
        result.failures += failures
        result.calls |= session.calls
        if not hidden:
            warnings = session.deprecated[known_warnings:]
            result.notes += [_deprecation(each) for each in warnings if not each.version]
            result.troubles += [each for each in warnings if each.version]
        result.denials += _denials(definition)
        result.troubles += [] if hidden else definition.troubles
        if failures and (is_brief or isinstance(failures[-1].problem, Stopped)):
            given_up.add(share)
    assert result
    result.failures.sort(key=lambda failure: failure.index)
    if _forgiven(result.failures, trials):
        result.failures = []
    return result


def _deprecation(warning: Error) -> str:
    return (
        f"{warning.place} relies on something deprecated. Replace it, or it may crash when it is "
        f"graded with newer libraries. {warning.summary}"
    )


def _without_words(failure: Failure) -> Failure:
    is_error = isinstance(failure.problem, Error)
    return replace(failure, problem=_wordless(failure.problem)) if is_error else failure


def _wordless(error: Any) -> Error:
    """Whatever the student's code says in a hidden check may quote its data."""
    is_ours = error.denial or error.missing
    denial = "the sandbox, a limit or a missing package hindered a hidden check" if is_ours else ""
    return Error("Error", "", denial=denial)


def _denials(definition: Definition) -> list[Error]:
    return [error for error in definition.troubles if error.denial]


def _grouped(trials: list[Trial]) -> dict[tuple[Check | None, bool, int], Numbered]:
    """A check with points of its own is run apart, so that another's endless loop spares it."""
    groups: dict[tuple[Check | None, bool, int], Numbered] = {}
    for index, (check, case) in enumerate(trials):
        share = None if check.points is None else check
        groups.setdefault((share, check.hidden, case.variation), []).append((index, check, case))
    return groups


def _failures(
    session: Session, exercise: Exercise, some: Numbered, lend: Responder
) -> Iterator[Failure]:
    """All the recorded steps are taken in one batch. A check that leaves them goes on live."""
    forbid = list(exercise.forbid)
    run = session.run(
        [[] if case.live else case.student.steps for _, _, case in some], forbid, lend
    )
    for (index, check, case), outcome in zip(some, run.outcomes, strict=False):
        try:
            if case.live:
                raise Diverged
            problem = _replay(check, case, outcome)
        except Diverged:
            source = Live(session, forbid, lend, case.student)
            student = Conversation(source, case.student)
            try:
                problem = _problem(check, case, student)
            except Interrupted as interrupted:
                yield Failure(index, check, case, None, interrupted.args[0])
                return
            case, outcome = _as_taken(case, student.tape), source.outcome
        outcome.changed_input &= exercise.keep_arguments
        if problem or outcome.changed_input or outcome.shortcut:
            yield Failure(index, check, case, outcome, problem)
    if run.stopped:
        yield Failure(*some[len(run.outcomes)], None, run.stopped)


def _replay(check: Check, case: Case, outcome: Outcome) -> Mismatch | Error | None:
    if case.student.is_matched_by(outcome.replies, case.has_slack):  # as the reference passed
        return None
    source: Source = Replayed(case.student, outcome.replies)
    return _problem(check, case, Conversation(source, case.student))


def _problem(check: Check, case: Case, student: Conversation) -> Mismatch | Error | None:
    reference = Conversation(RecordedReference(case.reference), case.reference)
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


def _unusable(student: Conversation, slip: Exception) -> Mismatch:
    if isinstance(slip, AssertionError) and str(slip):
        return Unmet(str(slip)[:300])
    objects = ", ".join(dict.fromkeys(student.objects))[:200]
    if objects and not isinstance(slip, AssertionError):
        return Unmet(f"It gives {objects}, which is not plain data, so it cannot be compared.")
    if isinstance(slip, AssertionError):
        return Unmet("It gives a value that does not meet the rule.")
    cause = f"{type(slip).__name__}: {str(slip)[:100]}"
    return Unmet(f"It gives a value that the rule cannot be applied to ({cause}).")


def _as_taken(case: Case, tape: Tape) -> Case:
    """The case with the steps that this student led to, for the feedback to show."""
    recorded = case.student
    answers = [
        recorded.answers[index] if recorded.has(index, step) else b""
        for index, step in enumerate(tape.steps)
    ]
    return Case(case.arguments, Tape(tape.steps, answers), case.reference, case.variation)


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
