"""The one assignment that a results folder belongs to, and how to tell it from another."""

import re
from difflib import SequenceMatcher

from msgspec import Struct


class Assignment(Struct, kw_only=True):
    """What the last run graded with. It holds all that the reports need of the course."""

    title: str
    points: dict[str, float]  # by exercise
    variables: dict[str, list[str]] = {}  # the names that an exercise asks for, if not a function
    seed: int
    course_path: str = ""  # empty for the bundled course; "?" where a format-1 folder does not say
    limits: dict[str, str] = {}  # as given with --limit
    versions: dict[str, str] = {}
    graders: str = ""  # a digest of the course's grading files
    terms: str = ""  # a digest of all that a result depends on, other than the work


def difference(old: Assignment, new: Assignment) -> str | None:
    """Why `new` seems to be another assignment, and not `old` with something mended."""
    if old.title and not is_same_title(old.title, new.title):
        return f'it holds "{old.title}", and this course is "{new.title}"'
    if old.points and not _has_same_exercises(old, new):
        return f"it holds the exercises {_some(old)}, and this course has {_some(new)}"
    if old.course_path not in ("", "?") and not new.course_path and old.graders != new.graders:
        return "it was graded with a course of your own, and this is the bundled one"
    return None


def is_same_title(old: str, new: str) -> bool:
    """But for a typo. The 1 in Lab 1, or the B in Part B, is never one."""
    if _numbering(old) != _numbering(new):
        return False
    first, second = (re.sub(r"\W", "", title.casefold()) for title in (old, new))
    steps = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    edits = sum(max(b - a, d - c) for kind, a, b, c, d in steps if kind != "equal")
    return edits <= max(2, len(first) // 8)


def _numbering(title: str) -> list[str]:
    return re.findall(r"[1-9]\d*|\b(?:[a-z]|[ivx]+|one|two|three|four|five)\b", title.casefold())


def _has_same_exercises(old: Assignment, new: Assignment) -> bool:
    """A course that is edited where it lies may change by more than a copy of it may."""
    before, after = set(old.points), set(new.points)
    shares_most = 3 * len(before & after) >= 2 * max(len(before), len(after))
    is_one_renamed = len(before - after) == len(after - before) == 1
    is_same_place = old.course_path in (new.course_path, "?")
    return len(before ^ after) <= 1 or (shares_most and (is_one_renamed or is_same_place))


def _some(assignment: Assignment) -> str:
    names = list(assignment.points)
    more = f" and {len(names) - 4} more" if len(names) > 4 else ""
    return ", ".join(names[:4]) + more
