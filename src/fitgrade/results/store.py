"""A results folder. Each result is on disk as soon as it is known."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import filelock
import msgspec
from msgspec import Struct

from fitgrade import files
from fitgrade.errors import Refusal
from fitgrade.results.record import FORMAT, Result

# What a run would overwrite, and the mark of a handout, which must never hold results.
IN_THE_WAY = "grades.csv", "gradebook.csv", "index.html", "feedback", "feedback.zip", "graders"


class _Versioned(Struct):
    format: int


class _Run(_Versioned):
    seed: int


class Stored(_Versioned):
    key: str  # of all that the result depends on; empty if it must be graded again
    course: str
    result: Result


class Results(_Versioned):
    seed: int
    submissions: list[Result]


Kept = TypeVar("Kept", bound=_Versioned)


class Store:
    def __init__(self, folder: Path, seed: int | None) -> None:
        self.folder, self.cases = folder, folder / "state" / "cases.bin"
        run = folder / "state" / "run.json"
        self.previous = _read(folder / "results.json", Results)
        kept = _read(run, _Run) or self.previous
        self.seed = seed if seed is not None else kept.seed if kept else secrets.randbelow(10**9)
        files.write(run, msgspec.json.encode(_Run(FORMAT, self.seed)), durable=True)
        found = (_read(path, Stored) for path in sorted(folder.glob("state/students/*.json")))
        self.stored = {each.result.student: each for each in found if each}

    def save(self, result: Result, key: str, course: str) -> None:
        stored = Stored(FORMAT, key, course, result)
        files.write(self.path(result.student), msgspec.json.encode(stored), durable=True)
        self.stored[result.student] = stored

    def path(self, student: str) -> Path:
        return files.student_file(self.folder / "state" / "students", student, ".json")

    def publish(self, results: list[Result]) -> None:
        data = msgspec.json.format(msgspec.json.encode(Results(FORMAT, self.seed, results)))
        files.write(self.folder / "results.json", data, durable=True)


@contextmanager
def open_store(folder: Path, seed: int | None) -> Iterator[Store]:
    """The system releases the lock however the run ends."""
    ours = (folder / "state" / "run.json").exists() or (folder / "results.json").exists()
    if not ours and (taken := [name for name in IN_THE_WAY if (folder / name).exists()]):
        raise Refusal(f"{folder} holds {taken[0]}, and is not a results folder. Name a new one.")
    (folder / "state").mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / "state" / "lock").acquire(timeout=2)
    except filelock.Timeout as error:
        raise Refusal(f"Another run is grading into {folder}. Wait for it to end.") from error
    with lock:
        yield Store(folder, seed)


def _read(path: Path, kind: type[Kept]) -> Kept | None:
    if not path.exists():
        return None
    data = path.read_bytes()
    try:
        if (found := msgspec.json.decode(data, type=_Versioned).format) > FORMAT:
            raise Refusal(f"{path} has format {found}. Upgrade fitgrade to read it.")
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise Refusal(
            f"{path} is damaged or not ours ({error}). Move it away, and it will be made again."
        ) from error
