"""Opens a results folder: a new one, one of format 1, or one that is in use."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec

from fitgrade import files
from fitgrade.errors import Refusal
from fitgrade.lms.downloads import Known
from fitgrade.lms.gradebook import canvas_names, column_id, other_column, sheet_in
from fitgrade.lms.sheets import Sheet, read_sheet
from fitgrade.results.assignment import Assignment, difference
from fitgrade.results.database import Database
from fitgrade.results.record import FORMAT
from fitgrade.results.store import DATABASE, Store
from fitgrade.results.upkeep import format1, format2, overrides

# What a run would overwrite, and the mark of a handout, which must never hold results.
IN_THE_WAY = "grades.csv", "gradebook.csv", "index.html", "feedback", "feedback.zip", "graders"


def look_into(folder: Path) -> Store:
    """For reading, since a refused command changes nothing. Without a database it is in memory."""
    if (folder / DATABASE).exists():
        return Store(folder)
    if folder.is_file():
        raise Refusal(f"{folder} is a file. Name a folder for the results.")
    taken = [name for name in IN_THE_WAY if (folder / name).exists()]
    if taken and not format1.is_in(folder):
        raise Refusal(f"{folder} holds {taken[0]}, and is not a results folder. Name a new one.")
    return _new_store(folder, Path(":memory:"))


def new_sheet(path: Path | None, column: str | None, earlier: Store) -> Sheet | None:
    """Without a --column, it is the one that the folder's grades went to before."""
    if not path:
        if column:
            raise Refusal("--column names a column of the --gradebook. Give that too.")
        return None
    try:
        return read_sheet(path, column)
    except Refusal:
        old = sheet_in(earlier)
        if column or not old:
            raise
    return read_sheet(path, column_id(old) or old.title)


def who_is_known(earlier: Store, sheet: Sheet | None) -> Known:
    sheet = sheet or sheet_in(earlier)
    people = sheet.people if sheet else []
    names: dict[str, set[str]] = defaultdict(set)
    if sheet and sheet.lms == "canvas":
        names.update(canvas_names(people))
    for student in earlier.students():
        for origin in (attempt.origin for attempt in student.attempts):
            if origin.lms == "canvas" and len(origin.ids) == 1:
                names[student.user].add(origin.name)
    return Known(dict(names), {login.casefold() for person in people for login in person.logins})


def require_same_assignment(earlier: Store, assignment: Assignment, sheet: Sheet | None) -> None:
    old, old_sheet = earlier.assignment(), sheet_in(earlier)
    remedy = "Name a new folder with --out"
    cause = difference(old, assignment)
    if cause and old.course_path:
        place = "" if old.course_path == "?" else f" {old.course_path}"
        remedy += f", or give its course with --course{place}"
    if not cause and old_sheet and sheet:
        cause = other_column(old_sheet, sheet)
        remedy += ", or give its own --gradebook and --column"
    if cause and earlier.students():
        raise Refusal(
            f"{earlier.folder} belongs to another assignment: {cause}. Nothing was changed. "
            f"{remedy}. If it is the same assignment after all, add --same-assignment."
        )


@contextmanager
def grading_lock(folder: Path) -> Iterator[None]:
    """The system releases it however the run ends."""
    (folder / "state").mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / "state" / "lock").acquire(timeout=2)
    except filelock.Timeout as error:
        raise Refusal(f"Another run is grading into {folder}. Wait for it to end.") from error
    with lock:
        yield


def is_being_graded(folder: Path) -> bool:
    try:
        with filelock.FileLock(folder / "state" / "lock").acquire(blocking=False):
            return False
    except filelock.Timeout:
        return True


def open_results(folder: Path) -> Store:
    """A folder that has been graded into. `grade` may be running on it."""
    if (folder / DATABASE).exists():
        return open_or_create(folder)
    if not format1.is_in(folder):
        raise Refusal(f"{folder} is not a results folder. Give the --out of `fitgrade grade`.")
    with look_into(folder), grading_lock(folder):  # looking refuses a damaged one untouched
        return open_or_create(folder)


def open_or_create(folder: Path) -> Store:
    """Only whoever holds the grading lock may create. The database appears whole or not at all."""
    if not (folder / DATABASE).exists():
        draft = folder / f"{DATABASE}.part"
        for left_by_a_kill in draft.parent.glob(f"{draft.name}*"):
            left_by_a_kill.unlink()
        _new_store(folder, draft).database.close()
        draft.replace(folder / DATABASE)
    # An older fitgrade reads this file first, and then leaves the folder alone.
    mark, run = msgspec.json.encode({"format": FORMAT}), folder / "state" / "run.json"
    if not run.exists() or run.read_bytes() != mark:
        files.write(run, mark, durable=True)
    if not (folder / "overrides.csv").exists():
        files.write(folder / "overrides.csv", overrides.TEMPLATE)
    store = Store(folder)
    if store.database.format() == 2:
        format2.upgrade(store)
    return store


def _new_store(folder: Path, path: Path) -> Store:
    store = Store(folder, Database(path, new=True))
    with store.transaction():
        store.put("assignment", Assignment(title="", points={}, seed=secrets.randbelow(10**9)))
        if format1.is_in(folder):
            format1.read_into(store)
    return store
