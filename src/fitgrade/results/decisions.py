"""What a person has decided about a student's work, and what that makes of a result."""

import getpass
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from fitgrade.files import digest
from fitgrade.results.record import Override, Points, Result, Verdict, points


def now() -> str:
    return datetime.now().astimezone().isoformat(" ", "seconds")


def account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "the instructor"


class Decision(Struct, kw_only=True):
    """It is never changed: a later one on the same topic replaces it, or it is undone."""

    student: str
    kind: Literal["points", "attempt", "drop", "old-score"]
    work: str  # what it was made about
    exercise: str | None = None  # None for the whole attempt
    answer: str | None = None  # what it was made about, in that exercise; see `answer_in`
    points: Points | None = None
    was: Points | None = None  # what the graders gave at the time
    out_of: Points | None = None  # the maximum at the time
    reason: str = ""
    attempt: int | None = None  # the chosen one
    graders: str = ""  # beside whose scores an old score may stand
    row_name: str = ""  # if it comes from overrides.csv: how that names the student
    who: str = field(default_factory=account)
    at: str = field(default_factory=now)
    replaces: int | None = None
    id: int = 0
    undone: str | None = None  # by whom and when

    @property
    def topic(self) -> str:
        return f"{self.kind} {self.exercise}" if self.exercise else self.kind

    def is_about(self, work: str, result: Result) -> bool:
        """A decision on one exercise outlasts changes to the others."""
        is_same_answer = self.answer is not None and self.answer == answer_in(result, self.exercise)
        return self.work == work or is_same_answer

    def renewed(self, work: str, result: Result | None) -> "Decision":
        """The same decision, made now and about this work."""
        about = replace(
            self, work=work, answer=None, was=None, out_of=None, who=account(), at=now()
        )
        if result:
            about.answer = answer_in(result, self.exercise)
            graded = _part(result, self.exercise)
            about.was, about.out_of = (graded.score, graded.max_score) if graded else (None, None)
        return about


def answer_in(result: Result, exercise: str | None) -> str | None:
    """A digest of the answer to one exercise, or None if only the whole work can stand for it."""
    verdict = result.exercises.get(exercise or "")
    if not verdict or result.status != "graded" or (verdict.written and not verdict.written.found):
        return None
    text = verdict.written.text if verdict.written else ""
    return digest({"answer": ascii((verdict.status, verdict.code, text)).encode()})


def _part(result: Result, exercise: str | None) -> Result | Verdict | None:
    return result.exercises.get(exercise) if exercise else result


def is_unmarked(verdict: Verdict) -> bool:
    return verdict.status == "unmarked" and not verdict.override


def corrected(graded: Result, work: str, decisions: Iterable[Decision]) -> Result:
    """The result with the points that people gave. Points for other work hold the score back."""
    given = [decision for decision in decisions if decision.kind == "points"]
    outdated = [d for d in given if not d.is_about(work, graded)]
    result = replace(graded, attention=list(graded.attention), exercises=dict(graded.exercises))
    total = None
    for decision in given:
        if decision in outdated:
            continue
        result.attention += doubts(graded, decision)
        if decision.exercise is None:
            total = decision
        elif graded.status == "graded" and decision.exercise in graded.exercises:
            verdict = graded.exercises[decision.exercise]
            result.exercises[decision.exercise] = _with_points(verdict, decision)
    if result.exercises != graded.exercises:
        result.score = _total(result)
        _tell_those_that_waited(result)
    if total:  # it wins over the exercises, so what is open in them no longer matters
        result.score, result.override = total.points, Override(total.reason, graded.score)
    elif outdated:
        old = "; ".join(f"{d.exercise or 'total'} {d.points}" for d in outdated)
        result.held = f"the work has changed since it was overridden ({old})"
        result.attention.append(
            f"Held out of the gradebook: {result.held}. To drop an override, delete its line in "
            "overrides.csv. To keep it, run `fitgrade keep`."
        )
    return result


def doubts(graded: Result, decision: Decision) -> list[str]:
    """Why a person should look again at a decision that is about this very work."""
    subject, part = decision.exercise or "the total", _part(graded, decision.exercise)
    if not part or (decision.exercise and graded.status != "graded"):
        return [
            f"The override of {subject} is not applied, since it has no score ({graded.status}). "
            "Give the whole score, with total as the exercise."
        ]
    settle = "Change the override, or confirm it with `fitgrade keep`."
    if decision.out_of not in (None, part.max_score):
        return [
            f"The maximum of {subject} went from {decision.out_of} to {part.max_score}. {settle}"
        ]
    if (
        part.score is not None
        and part.score != decision.was
        and part.score > (decision.points or 0)
    ):
        return [
            f"The graders now give {part.score} for {subject}, more than its override. {settle}"
        ]
    return []


def _with_points(verdict: Verdict, decision: Decision) -> Verdict:
    was = None if verdict.status == "unmarked" else verdict.score
    return replace(verdict, score=decision.points or 0, override=Override(decision.reason, was))


def _total(result: Result) -> Points | None:
    verdicts = result.exercises.values()
    if any(map(is_unmarked, verdicts)):
        return None
    return points(min(result.max_score, sum(verdict.score for verdict in verdicts)))


def _tell_those_that_waited(result: Result) -> None:
    overridden = {name for name, verdict in result.exercises.items() if verdict.override}
    for name, verdict in result.exercises.items():
        causes = sorted({cause.partition(".")[0] for cause in verdict.causes} & overridden)
        if not causes or name in overridden:
            continue
        names = " and ".join(causes)
        remark = f"The instructor's override of {names} does not change the points here."
        result.exercises[name] = replace(
            verdict,
            summary=f"{verdict.summary} {remark}".strip(),
            message=f"{verdict.message}\n{remark}".strip(),
        )
        if verdict.status == "blocked":
            result.attention.append(
                f"{name} waited on {names}, which is overridden, and still has "
                f"{verdict.score}/{verdict.max_score}. Override it too if it is due."
            )
