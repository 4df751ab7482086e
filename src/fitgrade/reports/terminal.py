"""Results as text: a student's screen, and the instructor's table."""

import re
from collections.abc import Mapping, Sequence

from fitgrade.results.record import WRONG, Points, Result, Verdict, rounded

_CONTROL = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Students' text cannot move the cursor, change colours or break an XML file."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def some(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + more


def is_right(verdict: Verdict) -> bool:
    """By the graders or, where a person gave the points, by those."""
    return verdict.score >= verdict.max_score if verdict.override else verdict.status == "passed"


def label(verdict: Verdict) -> str:
    if verdict.override:
        return "marked" if verdict.status == "unmarked" else "overridden"
    return verdict.status.replace("-", " ")


def earned(verdict: Verdict) -> str:
    score = (
        "?" if label(verdict) == "unmarked" or verdict.is_provisional else rounded(verdict.score)
    )
    return f"{score}/{rounded(verdict.max_score)}"


def remark(verdict: Verdict) -> str:
    """The graders' one line, unless a person's points have made it untrue."""
    if verdict.override:
        return verdict.override.reason
    return "" if verdict.status == "not-started" else verdict.summary


def shows_failure(verdict: Verdict) -> bool:
    return verdict.status in WRONG and not is_right(verdict)


def details(name: str, verdict: Verdict) -> str:
    heading = f"{name}: {label(verdict)}, {earned(verdict)}."
    return printable(f"{heading} {verdict.message}".rstrip())


def overview(verdicts: Mapping[str, Verdict]) -> list[str]:
    width = max(map(len, verdicts), default=0)
    lines = []
    for name, verdict in verdicts.items():
        is_said = verdict.override or verdict.status in ("passed", "blocked")
        words = one_line(remark(verdict)) if is_said else verdict.mistake or ""
        line = f"  {name:<{width}}  {label(verdict):<11} {earned(verdict):>6}  {words}"
        lines.append(line.rstrip())
    return lines


def as_text(result: Result) -> str:
    """A whole result, for a student."""
    blocks = [f"Score: {rounded(result.score or 0)}/{rounded(result.max_score)}"]
    if result.score is None and result.status == "graded":
        blocks = ["No total yet: a person has still to mark part of this."]
    elif result.score is None:
        blocks = [f"Not graded ({result.status})."]
    blocks.append("\n".join(overview(result.exercises)))
    blocks += [
        details(name, verdict)
        for name, verdict in result.exercises.items()
        if shows_failure(verdict) or label(verdict) == "blocked"
    ]
    commented: dict[str, Result | Verdict] = {**result.exercises, "your work": result}
    comments = [f"On {name}: {each.comment}" for name, each in commented.items() if each.comment]
    blocks += [printable(line) for line in corrections(result) + comments]
    blocks += [f"Note: {one_line(note)}" for note in result.notes]
    return "\n\n".join(block for block in blocks if block)


def why_ungraded(result: Result) -> str:
    """For the student: why there is no score, and what to do. Nothing meant for the instructor."""
    cause = result.notes[0]
    if result.status == "unreadable":
        return f"{cause} Ask your instructor whether you may hand in your work again."
    advice = "You need not do anything unless your instructor asks."
    if cause in result.attention:
        return f"Your work could not be graded automatically. {advice}"
    return f"{cause} {advice}"


def corrections(result: Result, with_marks: bool = True) -> list[str]:
    scored: dict[str, Result | Verdict] = {**result.exercises, "The total": result}
    lines = []
    for name, each in scored.items():
        is_mark = each.status == "unmarked"
        if each.override and (with_marks or not is_mark):
            given = unadjusted(each)
            change = f"marked {given}" if is_mark else f"set to {given} by the instructor"
            lines.append(_with_reason(f"{name} was {change}", each.override.reason))
    return lines + adjustments(result)


def adjustments(result: Result) -> list[str]:
    return [
        _with_reason(f"The total was adjusted by {rounded(each.points):+}", each.reason)
        for each in result.adjustments
    ]


def unadjusted(scored: Result | Verdict) -> Points:
    changes = scored.adjustments if isinstance(scored, Result) else []
    return rounded((scored.score or 0) - sum(change.points for change in changes))


def _with_reason(statement: str, reason: str) -> str:
    return f"{statement}: {reason}" if reason else f"{statement}."


def lost(result: Result) -> str:
    """Where the points went, in a few words."""
    if result.override:
        return "" if result.score == result.max_score else "total: overridden"
    if result.status != "graded":
        return one_line(result.notes[0])
    words, not_started = [], 0
    for name, verdict in result.exercises.items():
        if is_right(verdict) or label(verdict) == "unmarked":
            continue
        if verdict.override:
            words.append(f"{name}: {label(verdict)} {earned(verdict)}")
        elif verdict.status == "not-started":
            not_started += 1
        else:
            words.append(f"{name}: {verdict.mistake or verdict.status}")
    if not_started:
        words.append(f"{not_started} not started")
    words += [f"total: {rounded(each.points)}" for each in result.adjustments if each.points < 0]
    return ", ".join(words)
