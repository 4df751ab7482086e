"""Reads a results folder of format 1 into a database. Its own files are left as they are."""

import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fitgrade.errors import Refusal
from fitgrade.files import Files, digest, text
from fitgrade.lms import downloads
from fitgrade.lms.gradebook import Gradebook, canvas_names, scaled, share_of
from fitgrade.lms.listing import Entry
from fitgrade.lms.roster import HandIn
from fitgrade.lms.sheets import Sheet, read_sheet
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Age, Attempt, lms_order, student_key
from fitgrade.results.record import FORMAT, Result, Verdict, outcome
from fitgrade.results.store import DATABASE, Published, Store
from fitgrade.spreadsheet import number

# Format 1's default limits and fields of an origin, in the order that went into its keys.
LIMITS = {
    "call_seconds": 5,
    "cell_seconds": 15,
    "exercise_seconds": 120,
    "submission_seconds": 600,
    "memory_mb": 2048,
    "processes": 1,
    "threads": 128,
    "file_mb": 256,
    "disk_mb": 1024,
    "output_characters": 1000,
    "reply_kb": 1024,
}
ORIGIN = "lms", "name", "ids", "late", "submitted_at", "feedback_path"


class _Versioned(Struct):
    format: int


class _Run(_Versioned):
    seed: int


class _Stored(_Versioned):
    key: str  # a digest of the files, and of the terms on which they were graded
    course: str  # its fingerprint and the seed
    result: Result


class _Results(_Run):
    submissions: list[Result]


Kept = TypeVar("Kept", bound=_Versioned)


def is_in(folder: Path) -> bool:
    """For a folder that has no database."""
    return (folder / "results.json").exists() or (folder / "state" / "run.json").exists()


def read_into(store: Store) -> None:
    folder = store.folder
    published = _read(folder / "results.json", _Results)
    run = _read(folder / "state" / "run.json", _Run) or published
    assert run, "is_in(folder)"
    shown = published.submissions if published else []
    paths = sorted(folder.glob("state/students/*.json"), key=lambda path: path.stat().st_mtime)
    dated = [(each, path.stat().st_mtime) for path in paths if (each := _read(path, _Stored))]
    if not (folder / "state" / "students").exists():
        dated = [(_Stored(1, "", " ", _without_overrides(result)), 0) for result in shown]
    stored, sheet = [each for each, _ in dated], _filled_sheet(folder, shown)
    verdicts = [each.result.exercises for each in stored if each.result.exercises] or [{}]
    points = {name: float(verdict.max_score) for name, verdict in verdicts[-1].items()}
    assignment = Assignment(title=_title(folder), points=points, seed=run.seed, course_path="?")
    store.put("assignment", assignment)
    store.put("gradebook", sheet)
    # When the last graders graded their first student.
    times = [time for each, time in dated if each.course == stored[-1].course]
    store.put("inherited at", min(times, default=0))
    _note_published(store, _add_attempts(store, stored, sheet), shown)


def _read(path: Path, kind: type[Kept]) -> Kept | None:
    if not path.exists():
        return None
    data = path.read_bytes()
    try:
        found = msgspec.json.decode(data, type=_Versioned).format
        if found > FORMAT:
            raise Refusal(f"{path} has format {found}. Upgrade fitgrade to read it.")
        if found > 1:
            raise Refusal(
                f"{path} is of a results folder whose {DATABASE} is missing. "
                "Restore that, or grade into a new folder."
            )
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise Refusal(f"{path} is damaged or not ours. Move it away.") from error


def _without_overrides(result: Result) -> Result:
    def restored(verdict: Verdict) -> Verdict:
        score = verdict.override.was if verdict.override else verdict.score
        return replace(verdict, score=score or 0, override=None)

    exercises = {name: restored(verdict) for name, verdict in result.exercises.items()}
    score = sum(v.score for v in exercises.values()) if result.status == "graded" else None
    return replace(result, exercises=exercises, score=score, override=None)


def _title(folder: Path) -> str:
    """Only the overview recorded it."""
    page = folder / "index.html"
    heading = re.search("<h1>(.*?)</h1>", text(page.read_bytes())) if page.exists() else None
    return html.unescape(heading[1]) if heading else ""


def _filled_sheet(folder: Path, shown: list[Result]) -> Sheet | None:
    """gradebook.csv was the whole export. Our column is the one that holds our scores."""
    path = folder / "gradebook.csv"
    if not path.exists():
        return None
    header = text(path.read_bytes()).partition("\n")[0]
    sheets = []
    for column in dict.fromkeys(re.findall(r'\((\d+)\)"?(?:,|\r?$)', header) or [None]):
        try:
            sheets.append(read_sheet(path, column))
        except Refusal:
            continue  # not a column that could have been filled
    counts = [_agreements(sheet, shown) for sheet in sheets]
    best = [sheet for sheet, count in zip(sheets, counts, strict=True) if count == max(counts)]
    return best[0] if len(best) == 1 else None


def _agreements(sheet: Sheet, shown: list[Result]) -> int:
    book = Gradebook(sheet)
    return sum(
        number(book.grade_of(person)) == scaled(share_of(result), sheet.maximum)
        for result in shown
        for person in book.people(result.student, result.origin)
    )


def _add_attempts(store: Store, stored: list[_Stored], sheet: Sheet | None) -> list[Attempt]:
    """`stored` is in the order in which they were graded."""
    known = downloads.Known(canvas_names(sheet.people if sheet else []))
    attempts = [_attempt(each, known) for each in stored]
    store.add_download("an earlier version of fitgrade", attempts)
    for attempt, each in zip(attempts, stored, strict=True):
        is_current = each.course == stored[-1].course
        store.save(attempt.student, attempt.work, each.result, "" if is_current else "outdated")
    return attempts


def _note_published(store: Store, attempts: list[Attempt], shown: list[Result]) -> None:
    by_name = {attempt.name: attempt for attempt in attempts}
    pairs = [(by_name[r.student], r) for r in shown if r.student in by_name]
    pairs.sort(key=lambda pair: pair[0].age)
    store.note_published({a.student: Published(a.work, outcome(r)) for a, r in pairs})
    store.note_pages(result.student for result in shown)
    if (store.folder / "gradebook.csv").exists():
        store.note_exported([(a.student, share_of(r)) for a, r in pairs if r.score is not None], 0)


def _attempt(stored: _Stored, known: downloads.Known) -> Attempt:
    name, origin = stored.result.student, stored.result.origin
    user = origin.ids[0] if origin.ids else None
    attachment = 0
    if origin.lms == "canvas" and origin.feedback_path:
        for upload in downloads.uploads({origin.feedback_path: Entry()}, (), known):
            if upload.user in origin.ids or not origin.ids:
                user, attachment = upload.user, upload.rank
    key = stored.key or digest({name: b""})
    return Attempt(
        student=student_key(name, origin, user),
        work=f"format-1 {key} {stored.course}",
        name=name,
        label=name,
        origin=origin,
        age=Age(lms_order(origin, attachment), 0, True, 0, 0),
    )


def is_same_work(
    old: Attempt, hand_in: HandIn, files: Files, left_out: list[str], limits: Mapping[str, float]
) -> bool:
    """Whether these are the files of an inherited attempt: they would have given its key."""
    if hand_in.attachment and old.age.by_lms == lms_order(hand_in.origin, hand_in.attachment):
        return True  # Canvas never changes an attachment
    _, key, fingerprint, seed = old.work.split(" ")
    origin = _as_repr("Origin", {field: getattr(old.origin, field) for field in ORIGIN})
    for sandbox in "required", "off":
        for changed in {}, limits:
            used = _as_repr("Limits", {name: changed.get(name, LIMITS[name]) for name in LIMITS})
            terms = f"({fingerprint!a}, {seed}, {sandbox!a}, {used})"
            context = f"({terms}, {origin}, {hand_in.notes!a}, {left_out!a})"
            if digest({**files, "": context.encode()}) == key:
                return True
    return False


def _as_repr(kind: str, fields: Mapping[str, object]) -> str:
    return f"{kind}({', '.join(f'{name}={value!a}' for name, value in fields.items())})"


def accept_inherited_scores(store: Store, new: Assignment, edited: float) -> None:
    """Inherited scores may stand beside new ones if the graders have not changed since.

    Format 1 kept no digest of the graders alone, so this goes by when they were last `edited`.
    """
    old, graded_at = store.assignment(), store.setting("inherited at", float) or 0
    if old.terms or old.points != new.points or edited > graded_at:
        return
    for student in store.students():
        for attempt in student.attempts:
            graded = store.graded(student.key, attempt.work)
            if attempt.is_inherited and graded and not graded.terms:
                store.save(student.key, attempt.work, graded.result, new.graders)
