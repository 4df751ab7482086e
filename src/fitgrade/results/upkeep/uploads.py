"""What goes back to the LMS: gradebook.csv, feedback.zip, and how to upload them."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from fitgrade import files
from fitgrade.errors import Refusal
from fitgrade.lms.feedback import feedback_zip
from fitgrade.lms.gradebook import Filled, Gradebook, gradebook_in, scaled, share_of
from fitgrade.lms.sheets import Sheet
from fitgrade.reports.attention import Notices
from fitgrade.results.attempts import Student
from fitgrade.results.decisions import topic
from fitgrade.results.record import Result
from fitgrade.results.store import Store
from fitgrade.results.upkeep.lookup import StudentLookup
from fitgrade.spreadsheet import number


def allow_overwriting(store: Store, names: Sequence[str]) -> None:
    """The grades that these students have in the export now count as ours to replace."""
    book = gradebook_in(store)
    if not names:
        return
    if not book:
        raise Refusal("--overwrite is about the grades in a --gradebook. Give that too.")
    lookup = StudentLookup(store)
    students = store.students() if "all" in names else [lookup.find(name) for name in names]
    shares = []
    for student in students:
        for person in book.people(student.name, student.counted.origin):
            grade = number(book.grade_of(person))
            if grade is not None:
                shares.append((student.key, grade / book.sheet.maximum))
    store.note_exported(shares, book.sheet.maximum)


def fill_gradebook(
    store: Store,
    book: Gradebook,
    students: Sequence[Student],
    results: Mapping[str, Result],
    notices: Notices,
) -> Filled:
    """It writes nothing, and adds to `notices` what the gradebook has to say."""
    by_name, exported = {student.name: student for student in students}, store.exported()
    notices.typed, notices.scaled = {}, {}

    def may_replace(result: Result, grade: float | None) -> bool:
        student = by_name[result.student]
        for share, maximum in exported.get(student.key, []):
            most = maximum or book.sheet.maximum
            if grade in (scaled(share, most), round(share * most, 4)):
                return True
        typed = "text" if grade is None else f"{grade:g}"
        if topic("overwrite", subject=typed) in student.decisions:
            return True
        notices.typed[student.name] = typed
        return False

    downloads = {s.name: {attempt.download for attempt in s.attempts} for s in students}
    filled = book.filled(list(results.values()), may_replace, downloads)
    notices.gradebook, notices.left_out = filled.lines, filled.left_out
    present, most = set(), book.sheet.maximum
    for result in results.values():
        present |= {person.line for person in book.people(result.student, result.origin)}
        if result.score is not None and result.max_score != most:
            notices.scaled[result.student] = f"{scaled(share_of(result), most):g}/{most:g}"
    notices.absent = [person.name for person in book.sheet.people if person.line not in present]
    return filled


def write_gradebook(
    store: Store,
    book: Gradebook | None,
    students: Sequence[Student],
    results: Mapping[str, Result],
    notices: Notices,
) -> Filled | None:
    path = store.folder / "gradebook.csv"
    if not book:
        if path.exists():  # of format 1, with a column that could not be told
            path.replace(store.folder / "state" / "gradebook-format-1.csv")
        return None
    filled = fill_gradebook(store, book, students, results, notices)
    keys = {result.student: key for key, result in results.items()}
    # Noted first: a grade that has left without a note would later pass for one typed by hand.
    store.note_exported(
        ((keys[r.student], share_of(r)) for r in filled.entered), book.sheet.maximum
    )
    files.write(path, filled.as_csv())
    return filled


def write_feedback(store: Store, title: str, results: Sequence[Result]) -> bool:
    """Returns whether there is any to upload."""
    path = store.folder / "feedback.zip"
    if not any(result.origin.feedback_path for result in results):
        path.unlink(missing_ok=True)
        return False
    files.write(path, feedback_zip(title, results, store.picture))
    with zipfile.ZipFile(path) as archive:
        return bool(archive.namelist())


def upload_steps(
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
