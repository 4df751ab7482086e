"""The SQLite file of a results folder: its tables, and transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fitgrade.errors import Refusal
from fitgrade.results.record import FORMAT

WAIT_SECONDS = 60  # for another process's transaction

# A `student` is the key of attempts.Student, and a `work` the digest of an attempt's files.
# `details`, `result` and `value` hold JSON, and `data` is compressed with zlib.
# `contents` holds the files, and also the pictures of written answers, as data URLs.
TABLES = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE contents (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE files (work TEXT, path TEXT, digest TEXT, PRIMARY KEY (work, path));
CREATE TABLE downloads (id INTEGER PRIMARY KEY, path TEXT, at TEXT, dropped TEXT);
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY, download INTEGER, student TEXT, work TEXT, details BLOB
);
CREATE INDEX attempts_by_student ON attempts (student);
CREATE TABLE results (
    student TEXT, work TEXT, terms TEXT, result BLOB, PRIMARY KEY (student, work)
);
CREATE TABLE notebooks (student TEXT, work TEXT, data BLOB, PRIMARY KEY (student, work));
CREATE TABLE grouped (
    student TEXT, work TEXT, part TEXT, label TEXT, UNIQUE (student, work, part, label)
);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, student TEXT, topic TEXT, work TEXT, details BLOB, undone TEXT
);
CREATE INDEX decisions_by_topic ON decisions (student, topic);
CREATE TABLE published (student TEXT PRIMARY KEY, work TEXT, outcome TEXT);
CREATE TABLE pages (name TEXT PRIMARY KEY);
CREATE TABLE exported (student TEXT, share REAL, maximum REAL, UNIQUE (student, share, maximum));
PRAGMA user_version = {FORMAT};
"""


class Database:
    """One connection, for one thread. The journal is the rollback one, which works on NFS."""

    def __init__(self, path: Path, *, new: bool = False) -> None:
        self.path = path
        with self._explained():
            self._connection = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)
            if new:
                self._connection.executescript(f"BEGIN; {TABLES} COMMIT;")
        found = self.format()
        if found > FORMAT:
            raise Refusal(f"{path} has format {found}. Upgrade fitgrade to read it.")
        if found < 2:
            raise Refusal(f"{path} is damaged or not ours. Restore it from a backup.")

    def format(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        """All rows at once, so that no lock is held while the caller works on them."""
        with self._explained():
            return self._connection.execute(statement, values).fetchall()

    def insert(self, statement: str, *values: object) -> int:
        """Returns the new row's id."""
        with self._explained():
            return self._connection.execute(statement, values).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. Other writers wait, so keep it short. An inner one joins the outer."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        with self._explained(), self._connection:  # which commits, or rolls back on an error
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:  # such as a full disk
            raise OSError(f"{self.path} cannot be used: {error}") from error
        except sqlite3.DatabaseError as error:
            raise Refusal(f"{self.path} is damaged. Restore it from a backup.") from error
