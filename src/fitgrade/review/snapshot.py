"""The class in memory. A request reads from the database only what has changed since the last."""

import dataclasses
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from fitgrade.lms.gradebook import Gradebook
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Student
from fitgrade.results.classwide import Classwide
from fitgrade.results.decisions import THE_CLASS, Decision, is_unmarked, short_id
from fitgrade.results.groups import Group, wrong_alike
from fitgrade.results.record import Result, Verdict
from fitgrade.results.store import Graded, Revision, Store
from fitgrade.results.upkeep.inputs import gradebook_in
from fitgrade.results.upkeep.publish import reported


@dataclass(frozen=True)
class StudentEntry:
    id: str  # stands for the student in addresses, and where names are hidden
    student: Student
    graded: Graded | None
    result: Result  # with every decision

    @property
    def work(self) -> str:
        return self.student.counted.work


@dataclass
class Question:
    """A question that a person marks, across the class."""

    name: str
    entries: list[StudentEntry] = field(default_factory=list)  # in an order that tells no names

    def verdict(self, entry: StudentEntry) -> Verdict:
        return entry.result.exercises[self.name]

    @property
    def example(self) -> Verdict:
        return self.verdict(self.entries[0])

    @cached_property
    def unmarked(self) -> list[StudentEntry]:
        """Less those whose total is set, which need no mark."""
        return [e for e in self.entries if is_unmarked(self.verdict(e)) and not e.result.override]

    @property
    def done(self) -> int:
        return len(self.entries) - len(self.unmarked)

    def is_untouched(self, entry: StudentEntry) -> bool:
        written = self.verdict(entry).written
        return written is not None and written.untouched


@dataclass(frozen=True)
class Snapshot:
    """Never changed, so that threads can share it."""

    revision: Revision
    assignment: Assignment
    book: Gradebook | None
    students: list[Student]  # also those who are dropped
    decisions: list[Decision]  # all that were ever made, oldest first
    classwide: Classwide
    entries: dict[str, StudentEntry]  # by the student's key, sorted by name

    @cached_property
    def by_id(self) -> dict[str, StudentEntry]:
        return {entry.id: entry for entry in self.entries.values()}

    @cached_property
    def by_name(self) -> dict[str, StudentEntry]:
        return {entry.student.name: entry for entry in self.entries.values()}

    @cached_property
    def questions(self) -> dict[str, Question]:
        found = {name: Question(name) for name in self.assignment.points}
        for id in sorted(self.by_id):
            entry = self.by_id[id]
            for name, verdict in entry.result.exercises.items():
                if verdict.written and entry.result.status == "graded" and name in found:
                    found[name].entries.append(entry)
        return {name: question for name, question in found.items() if question.entries}

    @cached_property
    def groups(self) -> list[Group]:
        return wrong_alike(entry.result for entry in self.entries.values())

    def in_force(self, student: str, topic: str) -> Decision | None:
        if student == THE_CLASS:
            return self.classwide.in_force.get(topic)
        return self._in_force[student].get(topic)

    @cached_property
    def _in_force(self) -> dict[str, dict[str, Decision]]:
        return defaultdict(dict, {student.key: student.decisions for student in self.students})


class SnapshotCache:
    """Follows the database, whichever process writes to it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def current(self, store: Store) -> Snapshot:
        with self._lock:
            if not self._snapshot or self._snapshot.revision != store.revision():
                with store.transaction():  # so that all is of one moment
                    self._snapshot = read_snapshot(store, self._snapshot)
            return self._snapshot


def read_snapshot(store: Store, old: Snapshot | None) -> Snapshot:
    """Within a transaction. What has not changed is taken from `old`."""
    revision = store.revision()
    if old and old.revision[:3] != revision[:3]:  # another set-up, or other attempts
        old = None
    if old and old.revision.undone == revision.undone:
        news = store.decisions(after=old.revision.decisions)
        decisions, students = old.decisions + news, _with_decisions(old.students, news)
        is_classwide_same = all(decision.student != THE_CLASS for decision in news)
    else:
        decisions, students, is_classwide_same = store.decisions(), store.students(), False
    regraded = {key for key, _ in store.saved_after(old.revision.results)} if old else set()
    if old and is_classwide_same and not regraded:
        classwide = old.classwide
    else:
        classwide = Classwide(decisions, store.grouped())
    assignment = old.assignment if old else store.assignment()
    book = old.book if old else gradebook_in(store)

    def entry_of(student: Student) -> StudentEntry:
        was = old.entries.get(student.key) if old and student.key not in regraded else None
        if was and old and was.student is student and classwide is old.classwide:
            return was
        work = student.counted.work
        graded = was.graded if was and was.work == work else store.graded(student.key, work)
        result = reported(graded, assignment, student, classwide, book)
        return StudentEntry(was.id if was else short_id(student.key), student, graded, result)

    entries = {student.key: entry_of(student) for student in students if not student.is_dropped}
    return Snapshot(revision, assignment, book, students, decisions, classwide, entries)


def _with_decisions(students: list[Student], news: list[Decision]) -> list[Student]:
    """A student about whom nothing new is decided stays the same object."""
    own: dict[str, dict[str, Decision]] = defaultdict(dict)
    for decision in news:
        own[decision.student][decision.topic] = decision
    return [
        dataclasses.replace(s, decisions=s.decisions | own[s.key]) if s.key in own else s
        for s in students
    ]
