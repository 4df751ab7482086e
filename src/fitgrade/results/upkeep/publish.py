"""Writes a results folder's reports, from its database and overrides.csv alone."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock
import msgspec

from fitgrade import files
from fitgrade.errors import Refusal
from fitgrade.lms.feedback import feedback_zip
from fitgrade.lms.gradebook import Filled, Gradebook, scaled, share_of
from fitgrade.lms.sheets import Sheet
from fitgrade.reports import pages, terminal
from fitgrade.reports.attention import Notices
from fitgrade.reports.grades import grades_csv
from fitgrade.results import overrides
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Student
from fitgrade.results.classwide import Classwide
from fitgrade.results.lookup import StudentLookup
from fitgrade.results.record import FORMAT, Result
from fitgrade.results.standing import is_seen, outcome, standing
from fitgrade.results.store import Graded, Published, Store
from fitgrade.results.upkeep.opening import sheet_in
from fitgrade.spreadsheet import number


@dataclass
class Report:
    folder: Path
    results: list[Result]
    changes: list[str]
    notices: list[str]
    uploads: list[str]  # what to do with the files


def gradebook_in(store: Store) -> Gradebook | None:
    sheet = sheet_in(store)
    return Gradebook(sheet) if sheet else None


def real_names(store: Store, students: Sequence[Student]) -> dict[str, list[str]]:
    """The gradebook's names and logins of each student. A group has none of its own."""
    book, names = gradebook_in(store), {}
    for student in students:
        people = book.people(student.name, student.counted.origin) if book else []
        if len(people) == 1:
            names[student.key] = [people[0].name, *people[0].logins]
    return names


def lookup_in(store: Store) -> StudentLookup:
    students = store.students()
    return StudentLookup(students, real_names(store, students))


def read_in_overrides(store: Store) -> list[str]:
    """Returns a line for each row that is not applied."""
    rows = overrides.read_overrides(store.folder / "overrides.csv", store.assignment().points)
    return overrides.record_overrides(store, rows, real_names(store, store.students()))


def allow_overwriting(store: Store, names: Sequence[str]) -> None:
    """The grades that these students have in the export now count as ours to replace."""
    book = gradebook_in(store)
    if not names:
        return
    if not book:
        raise Refusal("--overwrite is about the grades in a --gradebook. Give that too.")
    lookup = lookup_in(store)
    students = store.students() if "all" in names else [lookup.find(name) for name in names]
    shares = []
    for student in students:
        for person in book.people(student.name, student.counted.origin):
            grade = number(book.grade_of(person))
            if grade is not None:
                shares.append((student.key, grade / book.sheet.maximum))
    store.note_exported(shares, book.sheet.maximum)


def reported(
    graded: Graded | None,
    assignment: Assignment,
    student: Student,
    classwide: Classwide,
    book: Gradebook | None,
) -> Result:
    """A student as every report shows them."""
    result = standing(graded, assignment, student, classwide)
    if book:
        result = book.informed(result)
    result.attention = [line for line in result.attention if not is_seen(line, student)]
    return result


def publish(store: Store, remarks: Sequence[str] = ()) -> Report:
    """`remarks` are what this command has to add to the notices."""
    with filelock.FileLock(store.folder / "state" / "publishing"):
        unapplied = read_in_overrides(store)
        assignment, book = store.assignment(), gradebook_in(store)
        students = [student for student in store.students() if not student.is_dropped]
        classwide = Classwide(store.decisions(), store.grouped())
        results = {
            s.key: reported(store.graded(s.key, s.counted.work), assignment, s, classwide, book)
            for s in students
        }
        listed = list(results.values())
        filled = _write_gradebook(store, book, students, results)
        unplaced = store.setting("not placed", list[str]) or []
        notices = Notices([*_set_up_problems(listed), *unplaced, *remarks, *unapplied])
        if filled:
            notices.gradebook, notices.left_out = filled.lines, filled.left_out
        has_feedback = _write_feedback(store.folder / "feedback.zip", assignment.title, listed)
        notices.uploads = _uploads(store.folder, book, filled, listed, has_feedback)
        store.put("notices", notices)
        store.put("remarks", remarks)
        _write_reports(store, assignment, listed, notices)
        before = store.published()
        after = {s.key: Published(s.counted.work, _state(results[s.key])) for s in students}
        store.note_published(after)  # last, so that an interrupted run still knows the changes
    changes = [
        f"{results[key].student}: {before[key].outcome} -> {now.outcome}"
        for key, now in after.items()
        if key in before and before[key].outcome != now.outcome
    ]
    lines = notices.general + notices.gradebook
    return Report(store.folder, listed, changes, lines, notices.uploads)


def _state(result: Result) -> str:
    return f"{outcome(result)} (held)" if result.held else outcome(result)


def _set_up_problems(results: Sequence[Result]) -> Iterable[str]:
    wanting = defaultdict(list)
    for result in results:
        for package in result.missing_packages:
            wanting[package].append(result.student)
    for package, students in sorted(wanting.items()):
        who = terminal.some(students)
        yield f"Set-up problem: {package} is imported by {who}, but not installed or handed in."


def _write_gradebook(
    store: Store, book: Gradebook | None, students: Sequence[Student], results: Mapping[str, Result]
) -> Filled | None:
    path = store.folder / "gradebook.csv"
    if not book:
        if path.exists():  # of format 1, with a column that could not be told
            path.replace(store.folder / "state" / "gradebook-format-1.csv")
        return None
    keys = {result.student: key for key, result in results.items()}
    exported = store.exported()

    def is_ours(result: Result, grade: float | None) -> bool:
        sent = exported.get(keys[result.student], [])
        maxima = [(share, maximum or book.sheet.maximum) for share, maximum in sent]
        return any(grade in (scaled(s, most), round(s * most, 4)) for s, most in maxima)

    downloads = {s.name: {attempt.download for attempt in s.attempts} for s in students}
    filled = book.filled(list(results.values()), is_ours, downloads)
    # Noted first: a grade that has left without a note would later pass for one typed by hand.
    store.note_exported(
        ((keys[r.student], share_of(r)) for r in filled.entered), book.sheet.maximum
    )
    files.write(path, filled.as_csv())
    return filled


def _write_feedback(path: Path, title: str, results: Sequence[Result]) -> bool:
    """Returns whether there is any to upload."""
    if not any(result.origin.feedback_path for result in results):
        path.unlink(missing_ok=True)
        return False
    files.write(path, feedback_zip(title, results))
    with zipfile.ZipFile(path) as archive:
        return bool(archive.namelist())


def _write_reports(
    store: Store, assignment: Assignment, results: list[Result], notices: Notices
) -> None:
    out, title = store.folder, assignment.title
    files.write(out / "grades.csv", grades_csv(list(assignment.points), results))
    present = {result.student for result in results}
    for name in set(store.note_pages(present)) - present:
        files.student_file(out / "feedback", name, ".html").unlink(missing_ok=True)
    for result in results:
        page = files.student_file(out / "feedback", result.student, ".html")
        files.write(page, pages.student_page(title, result))
    files.write(out / "index.html", pages.class_page(title, results, notices))
    record = {
        "format": FORMAT,
        "title": title,
        "seed": assignment.seed,
        "versions": assignment.versions,
        "submissions": results,
    }
    files.write(out / "results.json", msgspec.json.format(msgspec.json.encode(record)))


def _uploads(
    folder: Path,
    book: Gradebook | None,
    filled: Filled | None,
    results: Sequence[Result],
    has_feedback: bool,
) -> list[str]:
    systems = {result.origin.lms for result in results if result.origin.feedback_path}
    is_moodle = book.sheet.lms == "moodle" if book else "moodle" in systems
    steps = []
    if book and filled and filled.rows:
        where = "Upload grading worksheet" if is_moodle else "Grades, Import"
        steps.append(f"{folder / 'gradebook.csv'} ({where})")
    if has_feedback:
        where = "Upload multiple feedback files" if is_moodle else "Re-Upload Submissions"
        steps.append(f"{folder / 'feedback.zip'} ({where})")
    if not steps:
        return ["There is nothing to upload yet."] if book or systems else []
    lines = [f"Upload to {'Moodle' if is_moodle else 'Canvas'}: {', then '.join(steps)}."]
    if not book or not filled:
        return [*lines, "To upload the scores too, give the export with --gradebook."]
    if not filled.rows:
        return [*lines, "gradebook.csv has no grade to import."]
    return lines + _before_uploading(book.sheet)


def _before_uploading(sheet: Sheet) -> list[str]:
    renew = "give a new one to `fitgrade export --gradebook` first."
    if sheet.lms == "moodle":
        return [
            "Keep that order: after the feedback, Moodle skips the worksheet as older.",
            f"The worksheet is of {sheet.saved}. Moodle skips those who have had a grade or "
            f"feedback since, even from your last upload. If any have, {renew}",
        ]
    return [
        "The assignment must be graded in points. If it is complete/incomplete, "
        "Canvas takes any score above 0 as complete.",
        f"The export is of {sheet.saved}. If grades were typed in since, {renew}",
    ]
