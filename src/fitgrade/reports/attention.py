"""What the instructor should look at, with each student in one place and a next step."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from fitgrade.results.record import Result

NEXT_STEP = {
    "unreadable": "Ask for the file again and grade it, or mark it yourself and set the total.",
    "grader-fault": "Remove the cause and run `fitgrade grade` again, or set the total.",
}


class Notices(Struct):
    """What the last writing of the reports had to say, apart from each result's `attention`."""

    general: list[str] = []
    gradebook: list[str] = []
    left_out: dict[str, str] = {}  # of the gradebook's lines, each student's own
    typed: dict[str, str] = {}  # by student, a grade in the LMS that keeps the score out
    scaled: dict[str, str] = {}  # by student, the score on the gradebook's scale, if that differs
    absent: list[str] = []  # those in the gradebook who handed in nothing
    uploads: list[str] = []


@dataclass
class Concern:
    """Students who need a look for the very same reasons."""

    lines: tuple[str, ...]
    stops_grade: bool  # whether their grades stay out of the gradebook
    results: list[Result] = field(default_factory=list)


def concerns(results: Sequence[Result], notices: Notices) -> list[Concern]:
    """Those that stop a grade come first."""
    found: dict[tuple[tuple[str, ...], bool], Concern] = {}
    for result in results:
        is_stopped = bool(result.held) or (result.status != "graded" and not result.override)
        if result.attention or is_stopped or result.student in notices.typed:
            lines = [*result.attention, *next_steps(result)]
            left_out = notices.left_out.get(result.student)
            if left_out and not is_stopped:
                lines.append(left_out)
            key = tuple(lines), is_stopped or bool(left_out)
            found.setdefault(key, Concern(*key)).results.append(result)
    return sorted(found.values(), key=lambda concern: not concern.stops_grade)


def next_steps(result: Result) -> list[str]:
    """For work that has no score, unless its cause comes with a remedy already."""
    if result.status == "graded" or result.override:
        return []
    has_remedy = any("the total" in line for line in result.attention[:1])
    return [] if has_remedy else [NEXT_STEP[result.status]]
