"""`fitgrade audit`, which also ends `fitgrade init --from`."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fitgrade.authoring import against
from fitgrade.authoring.audit import Audit
from fitgrade.authoring.overview import Row
from fitgrade.cases.draw import draw
from fitgrade.cases.recorded import Cases
from fitgrade.commands import workers
from fitgrade.course.folder import Course
from fitgrade.course.tested import Tested
from fitgrade.errors import Refusal, Unreadable
from fitgrade.files import Files
from fitgrade.lms.roster import find_students
from fitgrade.reports.terminal import printable
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment

WIDTH = 120  # of the table, where no terminal has one


def audit_course(
    course: Course,
    seeds: int,
    jobs: int,
    launcher: Launcher,
    advice: Mapping[str, list[str]] | None = None,
) -> Audit:
    """With the `advice` of an import, it prints only what is wrong, and then the table."""
    with workers.local_pool(jobs) as pool:
        audit = Audit(course, seeds, launcher, pool)
        for title, problems in audit.findings():
            is_wanted = advice is None or (problems and not audit.trials)
            if is_wanted:
                print(f"{'FAIL' if problems else 'ok':<5}{title}")
                shown = "".join(textwrap.indent(f"{each}\n\n", "     ") for each in problems)
                print(printable(shown), end="", flush=True)
    rows, rest = audit.rows(), dict(advice or {})
    for row in rows:
        row.advice[:0] = rest.pop(row.question, [])
    _print_table(rows + [Row(id, 0, advice=lines) for id, lines in rest.items()])
    return audit


def _print_table(rows: list[Row]) -> None:
    headings = "Question", "Points", "Compared", "Varies", "Mutants", "What to do"
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        compared, advice = "; ".join(row.compared), " ".join(dict.fromkeys(row.advice))
        cells = row.question, f"{row.points:g}", compared, row.varies, row.mutants, advice
        table.add_row(*(Text(printable(cell)) for cell in cells))
    console = Console(width=None if Console().is_terminal else WIDTH)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def audit_against(
    files: Files, paths: Sequence[Path], jobs: int, launcher: Launcher, containment: Containment
) -> None:
    course = Course(files, with_all_checks=True)
    course.require_reference()
    hand_ins, unplaced = find_students(paths, course.files_in("exercises").keys())
    if not hand_ins:
        raise Refusal("\n".join(["No submission was found.", *unplaced]))
    cases = draw(course, 0, launcher=launcher).dump()
    job, outcomes = partial(_outcome, files, cases, launcher, containment), []
    with workers.local_pool(jobs) as pool:
        for start in range(0, len(hand_ins), 4 * jobs):  # so that few are in memory at a time
            futures = []
            for hand_in in hand_ins[start : start + 4 * jobs]:
                try:
                    futures.append(pool.submit(job, hand_in.student, hand_in.read()[0]))
                except Unreadable as error:
                    outcomes.append(against.Outcome(hand_in.student, obstacle=str(error)))
            outcomes += [future.result() for future in futures]
    print(printable("\n".join([*against.report(course, outcomes), *unplaced])))


def _outcome(
    course_files: Files,
    dump: bytes,
    launcher: Launcher,
    containment: Containment,
    student: str,
    files: Files,
) -> against.Outcome:
    course, cases = Course(course_files, with_all_checks=True), Cases.load(dump, "the cases")
    for exercise in course.exercises.values():
        if not isinstance(exercise, Tested):  # the author may read why a hidden check fails
            exercise.checks = [replace(check, hidden=False) for check in exercise.checks]
    return against.outcome_of(course, cases, launcher, containment, student, files)
