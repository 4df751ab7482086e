"""The record of a class: every attempt's files and result, and every decision by a person."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import json
from msgspec.structs import replace

from fitgrade.errors import Refusal
from fitgrade.files import Files
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Attempt, Download, Student, gather
from fitgrade.results.database import Database
from fitgrade.results.decisions import Decision, account, now
from fitgrade.results.groups import Membership, with_groups, wrong_answers
from fitgrade.results.record import Result

DATABASE = "state/class.db"

Value = TypeVar("Value")


class Graded(NamedTuple):
    result: Result  # as the graders gave it
    terms: str  # under which; see Assignment.terms


class Published(NamedTuple):
    """What the reports last showed of a student."""

    work: str
    outcome: str  # the score, or why there is none


class Revision(NamedTuple):
    """Numbers that grow with each change, by which a reader knows what to read again."""

    set_up: int  # the assignment and the gradebook
    attempts: int
    dropped_downloads: int
    results: int
    decisions: int
    undone: int


class Conflict(Refusal):
    """Somebody else decided on the same thing first."""


class Store:
    """Each method is one short transaction, so several processes can share a folder."""

    def __init__(self, folder: Path, database: Database | None = None) -> None:
        self.folder = folder
        self.database = database or Database(folder / DATABASE)
        self.transaction = self.database.transaction
        self._run = self.database.run

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception: object) -> None:
        self.database.close()

    def revision(self) -> Revision:
        [row] = self._run(
            "SELECT (SELECT max(rowid) FROM settings WHERE name IN ('assignment', 'gradebook')), "
            "(SELECT max(id) FROM attempts), (SELECT count(dropped) FROM downloads), "
            "(SELECT max(rowid) FROM results), (SELECT max(id) FROM decisions), "
            "(SELECT count(undone) FROM decisions)"
        )
        return Revision(*(number or 0 for number in row))

    # Settings

    def setting(self, name: str, kind: type[Value]) -> Value | None:
        rows = self._run("SELECT value FROM settings WHERE name = ?", name)
        is_set = rows and rows[0][0] != b"null"
        return json.decode(rows[0][0], type=kind) if is_set else None

    def put(self, name: str, value: object) -> None:
        self._run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.encode(value))

    def _settle(self, name: str, value: str) -> str:
        self._run("INSERT OR IGNORE INTO settings VALUES (?, ?)", name, json.encode(value))
        return self.setting(name, str) or value

    def assignment(self) -> Assignment:
        found = self.setting("assignment", Assignment)
        assert found, "a database is made with its assignment"
        return found

    # Files

    def keep_files(self, work: str, files: Files) -> None:
        with self.transaction():
            for path, data in files.items():
                digest = hashlib.sha256(data).hexdigest()
                self._keep(digest, data)
                self._run("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", work, path, digest)

    def _keep(self, digest: str, data: bytes) -> None:
        """A file that many students hand in, such as the course's data, is stored once."""
        if not self._run("SELECT 1 FROM contents WHERE digest = ?", digest):
            self._run("INSERT INTO contents VALUES (?, ?)", digest, zlib.compress(data, 1))

    def files(self, work: str) -> Files:
        query = "SELECT path, data FROM files JOIN contents USING (digest) WHERE work = ?"
        return {path: zlib.decompress(data) for path, data in sorted(self._run(query, work))}

    def file(self, work: str, path: str) -> bytes:
        query = "SELECT data FROM files JOIN contents USING (digest) WHERE work = ? AND path = ?"
        return self._unpacked(query, work, path)

    def keep_pictures(self, result: Result) -> Result:
        """Returns the result without them, so that a whole class fits in memory."""
        exercises = dict(result.exercises)
        for name, verdict in exercises.items():
            if verdict.written:
                for digest, url in verdict.written.pictures.items():
                    self._keep(digest, url.encode())
                exercises[name] = replace(verdict, written=replace(verdict.written, pictures={}))
        return replace(result, exercises=exercises)

    def picture(self, digest: str) -> str:
        return self._unpacked("SELECT data FROM contents WHERE digest = ?", digest).decode()

    def _unpacked(self, query: str, *values: object) -> bytes:
        rows = self._run(query, *values)
        return zlib.decompress(rows[0][0]) if rows else b""

    # Downloads and attempts

    def downloads(self) -> list[Download]:
        query = "SELECT id, path, at FROM downloads WHERE dropped IS NULL ORDER BY id"
        return [Download(*row) for row in self._run(query)]

    def add_download(self, path: str, attempts: Iterable[Attempt]) -> None:
        with self.transaction():
            insert = "INSERT INTO downloads VALUES (NULL, ?, ?, NULL)"
            download = self.database.insert(insert, path, now())
            for attempt in attempts:
                row = download, attempt.student, attempt.work, json.encode(attempt)
                self._run("INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?)", *row)

    def next_download(self) -> int:
        return int(self._run("SELECT coalesce(max(id), 0) + 1 FROM downloads")[0][0])

    def drop_download(self, download: int) -> None:
        self._run("UPDATE downloads SET dropped = ? WHERE id = ?", _signature(), download)

    def students(self) -> list[Student]:
        """Everyone with work in a download that is not dropped, sorted by name."""
        rows = self._run(
            "SELECT attempts.id, download, work, details FROM attempts "
            "JOIN downloads ON downloads.id = download WHERE dropped IS NULL"
        )
        attempts = [
            replace(json.decode(details, type=Attempt), id=id, download=download, work=work)
            for id, download, work, details in rows
        ]
        return gather(attempts, [d for d in self.decisions() if not d.undone])

    def rename_work(self, student: str, old: str, new: str) -> None:
        """For inherited work whose files have turned up."""
        with self.transaction():
            for table in "attempts", "results", "grouped", "decisions", "published":
                update = f"UPDATE OR IGNORE {table} SET work = ? WHERE student = ? AND work = ?"
                self._run(update, new, student, old)

    # Results

    def graded(self, student: str, work: str) -> Graded | None:
        query = "SELECT result, terms FROM results WHERE student = ? AND work = ?"
        rows = self._run(query, student, work)
        return Graded(json.decode(rows[0][0], type=Result), rows[0][1]) if rows else None

    def save(self, student: str, work: str, result: Result, terms: str) -> None:
        notebook = zlib.compress(result.executed.encode(errors="replace"))
        with self.transaction():
            result = with_groups(result, self._settle)
            record = json.encode(replace(self.keep_pictures(result), executed=""))
            self._run("REPLACE INTO results VALUES (?, ?, ?, ?)", student, work, terms, record)
            self._run("REPLACE INTO notebooks VALUES (?, ?, ?)", student, work, notebook)
            for part, label, _ in wrong_answers(result):
                self._run("REPLACE INTO grouped VALUES (?, ?, ?, ?)", student, work, part, label)

    def grouped(self) -> list[Membership]:
        """Every group that each answer has been in, oldest first."""
        return [Membership(*row) for row in self._run("SELECT * FROM grouped ORDER BY rowid")]

    def executed(self, student: str, work: str) -> str:
        """The notebook after Run All, as JSON. It is empty unless a person marks part of it."""
        query = "SELECT data FROM notebooks WHERE student = ? AND work = ?"
        return self._unpacked(query, student, work).decode()

    # Decisions

    def decisions(self, after: int = 0) -> list[Decision]:
        """All that were ever made, or made since the one with that id. The oldest is first."""
        return self._decisions("id > ? ORDER BY id", after)

    def in_force(self, student: str, topic: str) -> Decision | None:
        latest = "student = ? AND topic = ? AND undone IS NULL ORDER BY id DESC LIMIT 1"
        return next(iter(self._decisions(latest, student, topic)), None)

    def _decisions(self, where: str, *values: object) -> list[Decision]:
        rows = self._run(f"SELECT id, work, details, undone FROM decisions WHERE {where}", *values)
        return [
            replace(json.decode(details, type=Decision), id=id, work=work, undone=undone)
            for id, work, details, undone in rows
        ]

    def decide(self, decision: Decision, replaces: Decision | None) -> int:
        """`replaces` is the decision that the person saw in force. Returns the new one's id."""
        decision = replace(decision, replaces=replaces.id if replaces else None)
        topic = decision.student, decision.topic
        with self.transaction():
            current = self.in_force(*topic)
            if (current.id if current else None) != decision.replaces:
                raise Conflict("Somebody else has just decided on this. Look at it again.")
            insert = "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, NULL)"
            return self.database.insert(insert, *topic, decision.work, json.encode(decision))

    def undo(self, decision: int, who: str | None = None) -> None:
        """What it replaced is in force again."""
        update = "UPDATE decisions SET undone = ? WHERE id = ? AND undone IS NULL"
        self._run(update, _signature(who), decision)

    # What has left the database

    def published(self) -> dict[str, Published]:
        rows = self._run("SELECT student, work, outcome FROM published")
        return {student: Published(work, outcome) for student, work, outcome in rows}

    def note_published(self, shown: Mapping[str, Published]) -> None:
        with self.transaction():
            self._run("DELETE FROM published")
            for student, published in shown.items():
                self._run("INSERT INTO published VALUES (?, ?, ?)", student, *published)

    def note_pages(self, names: Iterable[str]) -> list[str]:
        """Returns every name under which a student's page was ever written."""
        with self.transaction():
            for name in names:
                self._run("INSERT OR IGNORE INTO pages VALUES (?)", name)
        return [name for (name,) in self._run("SELECT name FROM pages")]

    def exported(self) -> dict[str, list[tuple[float, float]]]:
        """The grades in the LMS that may be replaced, as shares of a maximum (0 if unknown)."""
        found = defaultdict(list)
        for student, share, maximum in self._run("SELECT * FROM exported"):
            found[student].append((share, maximum))
        return found

    def note_exported(self, shares: Iterable[tuple[str, float]], maximum: float) -> None:
        with self.transaction():
            for row in shares:
                self._run("INSERT OR IGNORE INTO exported VALUES (?, ?, ?)", *row, maximum)


def _signature(who: str | None = None) -> str:
    return f"{who or account()}, {now()}"
