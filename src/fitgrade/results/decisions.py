"""What a person has decided about a student's work, or for the whole class."""

import getpass
from datetime import datetime
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from fitgrade.files import digest
from fitgrade.results.record import Points, Result, Verdict

THE_CLASS = ""  # in place of a student, for a rubric, a group's credit or the late rule

Kind = Literal[
    "points",  # for an exercise or the total; with `items`, a mark
    "adjustment",
    "comment",
    "seen",  # a line of `attention` needs no more of it
    "attempt",
    "drop",
    "old-score",
    "item",  # of a rubric
    "group",  # credit for those who are wrong in one way
    "direction",  # in which a rubric counts
    "late-rule",  # an adjustment of all late work
    "late-exemption",
    "overwrite",  # a grade that was typed into the LMS
]
Unit = Literal["points", "% of the maximum", "% of the score"]


class Item(Struct, frozen=True):
    """A rubric item. Its id outlasts changes to its points and words."""

    id: str
    points: Points
    comment: str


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
    kind: Kind
    work: str  # what it was made about
    exercise: str | None = None  # None for the whole attempt
    answer: str | None = None  # what it was made about, in that exercise; see `answer_in`
    subject: str = ""  # which one, where there may be several: an item's id, a group's label
    points: Points | None = None  # None takes earlier points back; in a mark, beside the items'
    unit: Unit = "points"  # of an adjustment
    items: list[Item] | None = None  # of a mark, as they were at the time
    counts_down: bool = False  # of a mark or a rubric: from the maximum, and not up from 0
    was: Points | None = None  # what the graders gave at the time
    out_of: Points | None = None  # the maximum at the time
    reason: str = ""
    attempt: int | None = None  # the chosen one
    graders: str = ""  # beside whose scores an old score may stand
    row_name: str = ""  # if it comes from overrides.csv: how that names the student
    who: str = field(default_factory=account)
    at: str = field(default_factory=now)
    batch: str = ""  # equal for those that were made in one go
    replaces: int | None = None
    id: int = 0
    undone: str | None = None  # by whom and when
    set_aside: bool = False  # whether it gave way in a clash, and so was undone from the start

    @property
    def topic(self) -> str:
        return topic(self.kind, self.exercise, self.subject)

    @property
    def is_mark(self) -> bool:
        return self.items is not None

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
            graded = scored_part(result, self.exercise)
            about.was, about.out_of = (graded.score, graded.max_score) if graded else (None, None)
        return about


def topic(kind: Kind, exercise: str | None = None, subject: str = "") -> str:
    return " ".join(word for word in (kind, exercise, subject) if word)


def short_id(text: str) -> str:
    return digest({"text": text.encode(errors="replace")})[:12]


def answer_in(result: Result, exercise: str | None) -> str | None:
    """A digest of the answer to one exercise, or None if only the whole work can stand for it."""
    verdict = result.exercises.get(exercise or "")
    if not verdict or result.status != "graded" or (verdict.written and not verdict.written.found):
        return None
    text = ""
    if verdict.written:  # spaces at a line's end and empty lines change no answer
        lines = [line.rstrip() for line in verdict.written.text.split("\n") if line.strip()]
        pictures = [each for cell in verdict.written.cells for each in cell.pictures.values()]
        text = "\n".join(lines + pictures)
    return digest({"answer": ascii((verdict.status, verdict.code, text)).encode()})


def scored_part(result: Result, exercise: str | None) -> Result | Verdict | None:
    return result.exercises.get(exercise) if exercise else result


def is_unmarked(verdict: Verdict) -> bool:
    return verdict.status == "unmarked" and not verdict.override


def amount_of(adjustment: Decision) -> str:
    space = " " if adjustment.unit == "points" else ""
    return f"{adjustment.points:+}{space}{adjustment.unit}"


def describe(decision: Decision) -> str:
    """What the person did, to follow their name."""
    subject, given = decision.exercise or "the total", decision.points
    match decision.kind:
        case "points" if decision.items is not None:
            parts = [f"{item.points:+} {item.comment.rstrip('.')}" for item in decision.items]
            if given is not None:
                parts.append(f"{given:+} points")
            start = ", down from the maximum" if decision.counts_down else ""
            return f"marked {subject}{start}: {'; '.join(parts)}"
        case "points" if given is None:
            return f"left {subject} to the graders"
        case "points":
            return f"set {subject} to {given}"
        case "adjustment" if given is None:
            return "took an adjustment back"
        case "adjustment":
            return f"adjusted the total by {amount_of(decision)}"
        case "late-rule" if given is None:
            return "ended the rule for late work"
        case "late-rule":
            return f"made the rule that late work gets {amount_of(decision)}"
        case "late-exemption":
            return "made an exemption from the rule for late work"
        case "overwrite":
            return f"let the score replace the gradebook's {decision.subject}"
        case "direction":
            return f"made the rubric of {subject} count {'down' if decision.counts_down else 'up'}"
        case "comment":
            return f"commented on {decision.exercise or 'the work'}"
        case "item" if given is None:
            return f"removed an item from the rubric of {subject}"
        case "item":
            return f"set an item in the rubric of {subject} to {given:+}"
        case "group" if given is None:
            return f"commented on a mistake in {subject}"
        case "group":
            return f"gave {given} for a mistake in {subject}"
        case "seen":
            return "settled a notice"
        case "attempt":
            return "chose an attempt"
        case "drop":
            return "dropped the student"
        case "old-score":
            return "kept the score of an earlier version"
