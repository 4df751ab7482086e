"""What goes back to the LMS: gradebook.csv, feedback.zip, and how to upload them."""

import secrets
import zipfile
from collections.abc import Sequence
from pathlib import Path

from fitgrade import files
from fitgrade.errors import Refusal
from fitgrade.lms.feedback import feedback_zip
from fitgrade.lms.gradebook import NO_GRADE, Filled, Gradebook, gradebook_in, scaled, share_of
from fitgrade.lms.sheets import Sheet
from fitgrade.reports.attention import Notices
from fitgrade.results.attempts import Student
from fitgrade.results.decisions import Decision, topic
from fitgrade.results.record import Result
from fitgrade.results.store import Store
from fitgrade.results.upkeep.lookup import StudentLookup
from fitgrade.spreadsheet import number


def allow_overwriting(store: Store, names: Sequence[str]) -> None:
    """It is about the grades that these students have in the export now, and no later ones."""
    if not names:
        return
    book, lookup, batch = gradebook_in(store), StudentLookup(store), secrets.token_hex(8)
    if not book:
        raise Refusal("--overwrite is about the grades in a --gradebook. Give that too.")
    with store.transaction():
        for student in lookup.students if "all" in names else lookup.find_each(names):
            people = book.people(student.name, student.counted.origin)
            grades = {book.grade_of(person) for person in people if not person.closed}
            for typed in {_in_words(number(grade)) for grade in grades.difference(NO_GRADE)}:
                decision = Decision(
                    student=student.key, kind="overwrite", work="", subject=typed, batch=batch
                )
                if decision.topic not in student.decisions:
                    store.decide(decision, None)


def _in_words(grade: float | None) -> str:
    return "text" if grade is None else f"{grade:g}"


def fill_gradebook(
    store: Store,
    book: Gradebook,
    students: Sequence[Student],
    results: Sequence[Result],
    notices: Notices,
) -> Filled:
    """It writes nothing, and adds to `notices` what the gradebook has to say."""
    by_name, exported = {student.name: student for student in students}, store.exported()
    notices.typed, notices.scaled, most = {}, {}, book.sheet.maximum

    def may_replace(result: Result, grade: float | None) -> bool:
        student = by_name[result.student]
        for share, maximum in exported.get(student.key, []):
            scale = maximum or most
            if grade in (scaled(share, scale), round(share * scale, 4)):
                return True
        if topic("overwrite", subject=_in_words(grade)) in student.decisions:
            return True
        notices.typed[student.name] = _in_words(grade)
        return False

    downloads = {s.name: {attempt.download for attempt in s.attempts} for s in students}
    filled = book.filled(results, may_replace, downloads)
    notices.gradebook, notices.left_out = filled.lines, filled.left_out
    notices.absent = filled.absent
    for result in results:
        if result.score is not None and result.max_score != most:
            notices.scaled[result.student] = f"{scaled(share_of(result), most):g}/{most:g}"
    return filled


def write_uploads(
    store: Store,
    book: Gradebook | None,
    students: Sequence[Student],
    results: Sequence[Result],
    notices: Notices,
) -> None:
    path, has_grades = store.folder / "gradebook.csv", False
    if book:
        filled = fill_gradebook(store, book, students, results, notices)
        keys = {student.name: student.key for student in students}
        # Noted first: a grade that has left without a note would later pass for one typed by hand.
        shares = [(keys[result.student], share_of(result)) for result in filled.entered]
        store.note_exported(shares, book.sheet.maximum)
        files.write(path, filled.as_csv())
        has_grades = bool(filled.rows)
    elif path.exists():  # of format 1, with a column that could not be told
        path.replace(store.folder / "state" / "gradebook-format-1.csv")

    systems = {result.origin.lms for result in results if result.origin.feedback_path}
    path, has_feedback = store.folder / "feedback.zip", False
    if systems:
        files.write(path, feedback_zip(store.assignment().title, results, store.picture))
        with zipfile.ZipFile(path) as archive:
            has_feedback = bool(archive.namelist())
    else:
        path.unlink(missing_ok=True)

    if has_grades or has_feedback:
        is_moodle = book.sheet.lms == "moodle" if book else "moodle" in systems
        notices.uploads = [_upload_steps(store.folder, is_moodle, has_grades, has_feedback)]
        notices.uploads += _before_uploading(book.sheet if book else None, has_grades)
    elif book or systems:
        notices.uploads = ["There is nothing to upload yet."]


def _upload_steps(folder: Path, is_moodle: bool, has_grades: bool, has_feedback: bool) -> str:
    steps = []
    if has_grades:
        where = "Upload grading worksheet" if is_moodle else "Grades, Import"
        steps.append(f"{folder / 'gradebook.csv'} ({where})")
    if has_feedback:
        where = "Upload multiple feedback files" if is_moodle else "Re-Upload Submissions"
        steps.append(f"{folder / 'feedback.zip'} ({where})")
    return f"Upload to {'Moodle' if is_moodle else 'Canvas'}: {', then '.join(steps)}."


def _before_uploading(sheet: Sheet | None, has_grades: bool) -> list[str]:
    if not sheet:
        return ["To upload the scores too, give the export with --gradebook."]
    if not has_grades:
        return ["gradebook.csv has no grade to import."]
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
