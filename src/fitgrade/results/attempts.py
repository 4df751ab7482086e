"""Students, all that each has handed in, and which of it counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from fitgrade.results.decisions import Decision
from fitgrade.results.record import Origin


class Age(NamedTuple):
    """The greater is the newer. The best evidence comes first, and the rest breaks ties."""

    by_lms: str  # Canvas's attachment id, padded, or the time of submission
    files_dated: float
    is_readable: bool
    download_dated: float
    given: int  # the download's number


class Download(NamedTuple):
    id: int
    path: str
    at: str


class Attempt(Struct, kw_only=True):
    """One student's work in one download."""

    student: str
    work: str  # a digest of the files
    name: str  # as in grades.csv
    label: str  # as in the download, where it may not be the only one
    origin: Origin
    age: Age
    notes: list[str] = []
    attention: list[str] = []
    unreadable: str = ""  # why there are no files
    download: int = 0
    id: int = 0

    @property
    def is_inherited(self) -> bool:
        """From a format-1 folder, which kept results but no files."""
        return self.work.startswith("format-1 ")


@dataclass
class Student:
    key: str  # "canvas:41", or "name:s01" where there is no id; it survives a change of name
    attempts: list[Attempt]  # oldest first
    decisions: dict[str, Decision]  # those in force, by topic
    name: str = ""  # nobody else's

    @property
    def user(self) -> str:
        """Their id in the LMS, or else their name."""
        return self.key.partition(":")[2]

    @property
    def newest(self) -> Attempt:
        return self.attempts[-1]

    @property
    def counted(self) -> Attempt:
        """A choice of an earlier attempt holds until newer work arrives."""
        choice = self.decisions.get("attempt")
        if choice and choice.work == self.newest.work:
            return next((a for a in self.attempts if a.id == choice.attempt), self.newest)
        return self.newest

    @property
    def is_dropped(self) -> bool:
        drop = self.decisions.get("drop")
        return drop is not None and drop.work == self.newest.work

    def distinct_attempts(self) -> list[Attempt]:
        """Oldest first. Work that several downloads held is listed once."""
        last = {(attempt.work, attempt.age.by_lms): attempt for attempt in self.attempts}
        return sorted(last.values(), key=lambda attempt: attempt.age)


def gather(attempts: Iterable[Attempt], decisions: Iterable[Decision]) -> list[Student]:
    """Sorted by name. `decisions` come oldest first."""
    own_attempts = defaultdict(list)
    own_decisions: dict[str, dict[str, Decision]] = defaultdict(dict)
    for attempt in sorted(attempts, key=lambda attempt: (attempt.age, attempt.id)):
        own_attempts[attempt.student].append(attempt)
    for decision in decisions:
        own_decisions[decision.student][decision.topic] = decision
    students = [Student(key, own, own_decisions[key]) for key, own in own_attempts.items()]
    bearers = Counter(student.newest.name for student in students)
    for student in students:
        name = student.newest.name
        student.name = name if bearers[name] == 1 else f"{name} ({student.key})"
    return sorted(students, key=lambda student: student.name)


def student_key(name: str, origin: Origin, user: str | None) -> str:
    return f"{origin.lms or 'name'}:{user or name}"


def lms_order(origin: Origin, attachment: int) -> str:
    """Text that sorts as the LMS received the work. It is empty where the LMS does not say."""
    if attachment:
        return f"{attachment:020}"
    return re.sub(r"(?<=\d)T(?=\d)", " ", origin.submitted_at or "")
