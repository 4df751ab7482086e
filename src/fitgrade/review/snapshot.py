"""The class in memory, so that a request need not read every result from the database."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from fitgrade.lms.gradebook import Gradebook, gradebook_in
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Student
from fitgrade.results.classwide import Classwide
from fitgrade.results.decisions import Decision, is_unmarked, short_id
from fitgrade.results.groups import Group, wrong_alike
from fitgrade.results.record import Result, Verdict
from fitgrade.results.store import Graded, Revision, Store
from fitgrade.results.upkeep.standing import reported


@dataclass(frozen=True)
class StudentEntry:
    id: str  # stands for the student in addresses, and where names are hidden
    student: Student
    graded: Graded | None
    result: Result  # with every decision

    @property
    def work(self) -> str:
        return self.student.counted.work

    def about(self, decision: Decision) -> Decision:
        """The decision, made now and about the work that counts."""
        return decision.renewed(self.work, self.graded.result if self.graded else None)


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

    @property
    def untouched(self) -> list[StudentEntry]:
        """The unmarked ones that are as they were handed out, and are marked together."""
        return [entry for entry in self.unmarked if self._is_untouched(entry)]

    @property
    def waiting(self) -> list[StudentEntry]:
        return [entry for entry in self.unmarked if not self._is_untouched(entry)]

    def _is_untouched(self, entry: StudentEntry) -> bool:
        written = self.verdict(entry).written
        return written is not None and written.untouched


@dataclass(frozen=True)
class Snapshot:
    """Never changed, so that threads can share it."""

    revision: Revision
    assignment: Assignment
    book: Gradebook | None
    decisions: list[Decision]  # all that were ever made, oldest first
    in_force: dict[tuple[str, str], Decision]  # by student and topic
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

    def entry_of(self, store: Store, student: Student) -> StudentEntry:
        graded = store.graded(student.key, student.counted.work)
        result = reported(graded, self.assignment, student, self.classwide, self.book)
        return StudentEntry(short_id(student.key), student, graded, result)

    def entry_with(self, store: Store, student: Student, decision: Decision) -> StudentEntry:
        decisions = student.decisions | {decision.topic: decision}
        return self.entry_of(store, replace(student, decisions=decisions))


def read_snapshot(store: Store, old: Snapshot | None) -> Snapshot:
    """Within a transaction. After marks and the like, only their students are read again."""
    revision = store.revision()
    if old and revision == old.revision._replace(decisions=revision.decisions):
        news = store.decisions(after=old.revision.decisions)
        if all(decision.student in old.entries and decision.kind != "drop" for decision in news):
            entries = dict(old.entries)
            for decision in news:
                student = entries[decision.student].student
                entries[student.key] = old.entry_with(store, student, decision)
            new = replace(old, revision=revision, decisions=old.decisions + news, entries=entries)
            return replace(new, in_force=old.in_force | _in_force(news))
    assignment, book, decisions = store.assignment(), gradebook_in(store), store.decisions()
    classwide = Classwide(decisions, store.grouped())
    new = Snapshot(revision, assignment, book, decisions, _in_force(decisions), classwide, {})
    entries = {s.key: new.entry_of(store, s) for s in store.students() if not s.is_dropped}
    return replace(new, entries=entries)


def _in_force(decisions: list[Decision]) -> dict[tuple[str, str], Decision]:
    return {(each.student, each.topic): each for each in decisions if not each.undone}
