"""Results as text: a student's screen, and the instructor's table."""

import re
from collections.abc import Mapping, Sequence

from fitgrade.results.record import Result, Verdict

_CONTROL = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Students' text cannot move the cursor, change colours or break an XML file."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def details(name: str, verdict: Verdict) -> str:
    heading = f"{name}: {verdict.status.replace('-', ' ')}, {verdict.score}/{verdict.max_score}."
    return printable(f"{heading} {verdict.message}".rstrip())


def overview(verdicts: Mapping[str, Verdict]) -> list[str]:
    width = max(map(len, verdicts), default=0)
    lines = []
    for name, verdict in verdicts.items():
        waits = verdict.status in ("passed", "blocked")
        remark = verdict.summary if waits else verdict.mistake or ""
        status, score = verdict.status.replace("-", " "), f"{verdict.score}/{verdict.max_score}"
        lines.append(f"  {name:<{width}}  {status:<11} {score:>6}  {remark}".rstrip())
    return lines


def as_text(result: Result) -> str:
    """A whole result, for a student."""
    blocks = [f"Score: {result.score}/{result.max_score}"]
    if result.score is None:
        blocks = [f"Not graded ({result.status})."]
    blocks.append("\n".join(overview(result.exercises)))
    blocks += [
        details(name, verdict)
        for name, verdict in result.exercises.items()
        if verdict.status not in ("passed", "not-started")
    ]
    blocks += [printable(line) for line in corrections(result)]
    blocks += [f"Note: {one_line(note)}" for note in result.notes]
    return "\n\n".join(block for block in blocks if block)


def corrections(result: Result) -> list[str]:
    scored: dict[str, Result | Verdict] = {**result.exercises, "The total": result}
    return [
        f"{name} was set to {each.score} by the instructor: {each.override.reason}"
        for name, each in scored.items()
        if each.override
    ]


def lost(result: Result) -> str:
    """Where the points went, in a few words."""
    if result.status != "graded":
        return one_line(result.notes[0])
    failing = {name: v for name, v in result.exercises.items() if v.status != "passed"}
    waiting = [name for name, verdict in failing.items() if verdict.status == "not-started"]
    words = [f"{n}: {v.mistake or v.status}" for n, v in failing.items() if n not in waiting]
    return ", ".join(words + [f"{len(waiting)} not started"] * bool(waiting))


def changes(before: Sequence[Result], after: Sequence[Result]) -> list[str]:
    old = {result.student: result for result in before}

    def shown(result: Result) -> object:
        return result.status if result.score is None else result.score

    return [
        f"{result.student}: {shown(old[result.student])} -> {shown(result)}"
        for result in after
        if result.student in old and old[result.student].score != result.score
    ]
