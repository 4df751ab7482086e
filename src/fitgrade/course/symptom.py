"""Mistakes that no wrong reference can stand for, since their values differ for each student."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Miss:
    """One case that an answer got wrong: by a value, or by raising an exception."""

    arguments: dict[str, Any]  # the case, under the names of the check's parameters
    actual: Any = None
    expected: Any = None
    error: str = ""  # as in "TypeError: …"
    line: str = ""  # the student's line that raised it


Test = Callable[[list[Miss], str], bool]
"""Takes the misses of the first check that failed, and the answer's source."""


@dataclass(frozen=True)
class Symptom:
    id: str | None  # None gives the hint, but names no mistake
    hint: str
    of: Sequence[str]  # exercises; none stands for all
    shows: Test


def symptom(id: str | None, hint: str, *, of: Sequence[str] = ()) -> Callable[[Test], Symptom]:
    """Make a symptom of a function that says whether an answer shows it."""
    return lambda shows: Symptom(id, hint, of, shows)
