"""Writes a results folder's reports, from its database and overrides.csv alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock
import msgspec

from fitgrade import files
from fitgrade.lms.gradebook import gradebook_in
from fitgrade.reports import pages, terminal
from fitgrade.reports.attention import Notices
from fitgrade.reports.grades import grades_csv
from fitgrade.results.assignment import Assignment
from fitgrade.results.classwide import Classwide
from fitgrade.results.record import FORMAT, Result, outcome, points_so_far
from fitgrade.results.store import Published, Store
from fitgrade.results.upkeep.overrides import read_in_overrides
from fitgrade.results.upkeep.standing import reported
from fitgrade.results.upkeep.uploads import write_uploads


@dataclass
class Report:
    folder: Path
    results: list[Result]
    changes: list[str]
    notices: list[str]
    uploads: list[str]  # what to do with the files


def publish(store: Store, remarks: Sequence[str] = ()) -> Report:
    """`remarks` are what this command has to add to the notices."""
    with filelock.FileLock(store.folder / "state" / "publishing"):
        unapplied = read_in_overrides(store)
        assignment, book = store.assignment(), gradebook_in(store)
        students = [student for student in store.students() if not student.is_dropped]
        classwide = Classwide(store.decisions(), store.grouped())
        results = [
            reported(store.graded(s.key, s.counted.work), assignment, s, classwide, book)
            for s in students
        ]
        unplaced = store.setting("not placed", list[str]) or []
        notices = Notices([*_set_up_problems(results), *unplaced, *remarks, *unapplied])
        write_uploads(store, book, students, results, notices)
        store.put("notices", notices)
        store.put("remarks", remarks)
        _write_reports(store, assignment, results, notices)
        before, after, changes = store.published(), {}, []
        for student, result in zip(students, results, strict=True):
            after[student.key] = now = Published(student.counted.work, _state(result))
            was = before.get(student.key, now).outcome
            if was not in (now.outcome, _state(result, with_points=False)):  # as 0.2.0 noted it
                changes.append(f"{student.name}: {was} -> {now.outcome}")
        store.note_published(after)  # last, so that an interrupted run still knows the changes
    lines = notices.general + notices.gradebook
    return Report(store.folder, results, changes, lines, notices.uploads)


def _state(result: Result, with_points: bool = True) -> str:
    state = outcome(result)
    if state == "unmarked" and with_points:
        state = f"unmarked ({points_so_far(result)} so far)"
    return f"{state} (held)" if result.held else state


def _set_up_problems(results: Sequence[Result]) -> Iterable[str]:
    wanting = defaultdict(list)
    for result in results:
        for package in result.missing_packages:
            wanting[package].append(result.student)
    for package, students in sorted(wanting.items()):
        who = terminal.some(students)
        yield f"Set-up problem: {package} is imported by {who}, but not installed or handed in."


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
        files.write(page, pages.student_page(title, result, store.picture))
    files.write(out / "index.html", pages.class_page(title, results, notices))
    record = {
        "format": FORMAT,
        "title": title,
        "seed": assignment.seed,
        "versions": assignment.versions,
        "submissions": results,
    }
    files.write(out / "results.json", msgspec.json.format(msgspec.json.encode(record)))
