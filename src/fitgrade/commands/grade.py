"""`fitgrade grade`: a download in; grades, feedback and an overview out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from fitgrade import files
from fitgrade.cases.draw import cases_for
from fitgrade.commands import workers
from fitgrade.commands.batch import Batch
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal
from fitgrade.lms.feedback import feedback_zip
from fitgrade.lms.gradebook import Gradebook
from fitgrade.lms.roster import find_students
from fitgrade.reports import pages, terminal
from fitgrade.reports.grades import grades_csv
from fitgrade.results import overrides
from fitgrade.results.record import Result
from fitgrade.results.store import Store, open_store
from fitgrade.run import cores
from fitgrade.run.launch import Launcher
from fitgrade.run.limits import Containment

ON_A_CLUSTER = 64  # submissions under way at once, unless --jobs says otherwise


def grade_class(
    paths: Sequence[Path],
    out: Path,
    course: Course,
    containment: Containment,
    launcher: Launcher | None,
    *,
    seed: int | None,
    jobs: int | None,
    scheduler: str | None,
    gradebook: Gradebook | None,
) -> None:
    course.require_reference()
    if any(out.resolve() == path.resolve() for path in paths):
        raise Refusal("--out must be a folder of its own, not the folder of submissions.")
    hand_ins, unplaced = find_students(paths, course.files_in("exercises").keys(), [out])
    if not hand_ins:
        raise Refusal("\n".join(["No submission was found.", *unplaced]))
    with ExitStack() as stack:
        store = stack.enter_context(open_store(out, seed))
        corrections_file = out / "overrides.csv"
        if not corrections_file.exists():
            files.write(corrections_file, overrides.TEMPLATE)
        overrides.read_overrides(corrections_file, course.points)  # so that a slip shows at once
        cases_for(course, store.seed, store.cases)
        job = workers.Job(
            course.fingerprint,
            store.seed,
            containment,
            launcher,
            course.grading_files,
            store.cases.read_bytes(),
        )
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        # No refreshing thread, since the workers are forked while it shows.
        with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as progress:
            bar = progress.add_task("Grading", total=len(hand_ins))
            batch = Batch(
                course, job, store, partial(progress.update, bar, advance=1, refresh=True)
            )
            if scheduler:
                batch.grade(hand_ins, partial(workers.cluster, scheduler), jobs or ON_A_CLUSTER)
            else:
                jobs = min(jobs or cores.count(), len(hand_ins))
                batch.grade(hand_ins, partial(workers.local_pool, jobs), jobs + 1)

        results = _with_earlier_students(store, {each.student for each in hand_ins})
        corrections = overrides.read_overrides(corrections_file, course.points)
        results, unapplied = overrides.apply(results, corrections)
        results = [replace(r, attention=[]) if r.override else r for r in results]  # seen to
        notices = [*_set_up_problems(results), *(f"Not placed: {u}" for u in unplaced), *unapplied]
        notices += _write_reports(store, course, results, notices, gradebook)
        _print(store, results, notices, batch.unchanged)


def _with_earlier_students(store: Store, present: set[str]) -> list[Result]:
    """Grading a few late submissions into the folder does not drop the rest of the class."""
    current = {store.stored[student].course for student in present}
    results = []
    for student, stored in sorted(store.stored.items()):
        result = stored.result
        if student not in present:
            stale = "" if stored.course in current else ", under other graders or another seed"
            note = (
                f"Not in this run's input: kept from an earlier run{stale}. "
                f"To drop it, delete state/students/{files.file_name(student)}.json."
            )
            result = replace(result, attention=[*result.attention, note])
        results.append(result)
    return results


def _set_up_problems(results: Sequence[Result]) -> Iterable[str]:
    wanting = defaultdict(list)
    for result in results:
        for package in result.missing_packages:
            wanting[package].append(result.student)
    for package, students in sorted(wanting.items()):
        who = ", ".join(students[:5]) + f" and {len(students) - 5} more" * (len(students) > 5)
        yield f"Set-up problem: {package} is imported by {who}, but not installed or handed in."


def _write_reports(
    store: Store,
    course: Course,
    results: list[Result],
    notices: list[str],
    gradebook: Gradebook | None,
) -> list[str]:
    out, title, unfilled = store.folder, course.settings.title, list[str]()
    if gradebook:
        filled, unfilled = gradebook.filled(results)
        files.write(out / "gradebook.csv", filled)
    elif (out / "gradebook.csv").exists():
        unfilled = [
            "gradebook.csv is from an earlier run. Give --gradebook to bring it up to date."
        ]
    files.write(out / "grades.csv", grades_csv(list(course.parts), results))
    for result in results:
        page = files.student_file(out / "feedback", result.student, ".html")
        files.write(page, pages.student_page(title, result))
    if any(result.origin.feedback_path for result in results):
        files.write(out / "feedback.zip", feedback_zip(title, results))
    files.write(out / "index.html", pages.class_page(title, results, notices + unfilled))
    store.publish(results)  # last, so that an interrupted run still knows the earlier scores
    return unfilled


def _print(store: Store, results: list[Result], notices: list[str], unchanged: int) -> None:
    table = Table("Student", "Score", "Points lost on", box=box.SIMPLE_HEAD)
    table.columns[0].overflow, table.columns[1].no_wrap = "fold", True
    for result in results:
        score = result.status if result.score is None else f"{result.score}/{result.max_score}"
        name = terminal.one_line(result.student) + " (late)" * result.origin.late
        table.add_row(Text(name), score, Text(terminal.lost(result)))
    Console().print(table)
    changes = terminal.changes(store.previous.submissions if store.previous else [], results)
    lines = [f"Changed: {change}" for change in changes] + notices
    lines += [f"Look at {r.student}: {' '.join(r.attention)}" for r in results if r.attention]
    reused = f" ({unchanged} unchanged since the last run)" if unchanged else ""
    lines.append(f"Submissions: {len(results)}{reused}. Open {store.folder / 'index.html'}")
    print("\n".join(map(terminal.one_line, lines)))
