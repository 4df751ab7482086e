"""Opens a results folder: a new one, one of format 1, or one that is in use."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import filelock
import msgspec

from fitgrade import files
from fitgrade.errors import Refusal
from fitgrade.lms.downloads import Known
from fitgrade.lms.gradebook import canvas_names, column_id, other_column
from fitgrade.lms.sheets import Sheet, read_sheet
from fitgrade.results import overrides
from fitgrade.results.assignment import Assignment, difference
from fitgrade.results.attempts import Student
from fitgrade.results.database import Database
from fitgrade.results.record import FORMAT
from fitgrade.results.store import DATABASE, Store
from fitgrade.results.upkeep import format1, format2
from fitgrade.results.upkeep.inputs import sheet_in

# What a run would overwrite, and the mark of a handout, which must never hold results.
IN_THE_WAY = "grades.csv", "gradebook.csv", "index.html", "feedback", "feedback.zip", "graders"


@dataclass
class FolderContents:
    """What a folder holds before a command changes it."""

    assignment: Assignment | None = None
    sheet: Sheet | None = None
    students: list[Student] = field(default_factory=list)
    is_empty: bool = True

    @property
    def limits(self) -> dict[str, str]:
        return self.assignment.limits if self.assignment else {}


def look_into(folder: Path) -> FolderContents:
    """It changes nothing."""
    if folder.is_file():
        raise Refusal(f"{folder} is a file. Name a folder for the results.")
    if (folder / DATABASE).exists():
        with Store(folder) as store:
            students = store.students()
            return FolderContents(store.assignment(), sheet_in(store), students, not students)
    if old := format1.read_old(folder):
        return FolderContents(old.assignment, old.sheet, is_empty=not old.stored)
    if taken := [name for name in IN_THE_WAY if (folder / name).exists()]:
        raise Refusal(f"{folder} holds {taken[0]}, and is not a results folder. Name a new one.")
    return FolderContents()


def new_sheet(path: Path | None, column: str | None, earlier: FolderContents) -> Sheet | None:
    """Without a --column, it is the one that the folder's grades went to before."""
    if not path:
        if column:
            raise Refusal("--column names a column of the --gradebook. Give that too.")
        return None
    try:
        return read_sheet(path, column)
    except Refusal:
        remembered = earlier.sheet and (column_id(earlier.sheet) or earlier.sheet.title)
        if column or not remembered:
            raise
    return read_sheet(path, remembered)


def who_is_known(earlier: FolderContents, sheet: Sheet | None) -> Known:
    sheet = sheet or earlier.sheet
    people = sheet.people if sheet else []
    names: dict[str, set[str]] = defaultdict(set)
    if sheet and sheet.lms == "canvas":
        names.update(canvas_names(people))
    for student in earlier.students:
        for origin in (attempt.origin for attempt in student.attempts):
            if origin.lms == "canvas" and len(origin.ids) == 1:
                names[student.user].add(origin.name)
    return Known(dict(names), {login.casefold() for person in people for login in person.logins})


def require_same_assignment(
    folder: Path, earlier: FolderContents, assignment: Assignment | None, sheet: Sheet | None
) -> None:
    if earlier.is_empty or not earlier.assignment:
        return
    cause, remedy = None, "Name a new folder with --out"
    if assignment:
        cause = difference(earlier.assignment, assignment)
    if cause and earlier.assignment.course_path:
        place = earlier.assignment.course_path
        remedy += ", or give its course with --course" + ("" if place == "?" else f" {place}")
    if not cause and earlier.sheet and sheet:
        cause = other_column(earlier.sheet, sheet)
        remedy += ", or give its own --gradebook and --column"
    if cause:
        raise Refusal(
            f"{folder} belongs to another assignment: {cause}. Nothing was changed. {remedy}. "
            "If it is the same assignment after all, add --same-assignment."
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
    if not (folder / DATABASE).exists():
        old = format1.read_old(folder)
        if not old:
            raise Refusal(f"{folder} is not a results folder. Give the --out of `fitgrade grade`.")
        with grading_lock(folder):
            return open_or_create(folder, old.assignment)
    return _open(folder)


def open_or_create(folder: Path, assignment: Assignment) -> Store:
    """For whoever holds the grading lock. The database appears whole or not at all."""
    if not (folder / DATABASE).exists():
        draft = folder / f"{DATABASE}.part"
        for left_by_a_kill in draft.parent.glob(f"{draft.name}*"):
            left_by_a_kill.unlink()
        old = format1.read_old(folder)
        with Store(folder, Database(draft, new=True)) as store, store.transaction():
            store.put("assignment", old.assignment if old else assignment)
            if old:
                format1.fill(store, old)
        draft.replace(folder / DATABASE)
    return _open(folder)


def _open(folder: Path) -> Store:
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
