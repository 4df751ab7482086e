"""`fitgrade grade`: downloads in; grades, feedback and an overview out."""

import secrets
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from fitgrade.cases.draw import cases_for
from fitgrade.commands import libraries, summary, workers
from fitgrade.commands.batch import Batch, due
from fitgrade.commands.cli.options import containment_of, limit_settings
from fitgrade.commands.cluster import on_a_cluster
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal
from fitgrade.files import digest
from fitgrade.judge.submission import ungraded
from fitgrade.lms.roster import Found, find_students
from fitgrade.lms.sheets import Sheet
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Attempt
from fitgrade.results.record import Result
from fitgrade.results.store import Store
from fitgrade.results.upkeep import format1, opening, publish, uploads
from fitgrade.results.upkeep.intake import place_of, take_in
from fitgrade.results.upkeep.overrides import read_in_overrides, read_overrides
from fitgrade.sandbox.launch import Launcher, core_count

ON_A_CLUSTER = 64  # submissions under way at once, unless --jobs says otherwise


@dataclass
class Run:
    """What the command line asks for."""

    course: Course
    course_root: Path
    is_bundled: bool  # whether the course is that only for want of another
    launcher: Launcher | None
    scheduler: str | None
    paths: list[Path]
    out: Path
    seed: int | None
    jobs: int | None
    gradebook: Path | None
    column: str | None
    overwrite: list[str]
    same_assignment: bool
    assignment: str  # which of nbgrader's
    limit: list[str]
    no_sandbox: bool


def grade_class(run: Run) -> None:
    run.course.require_reference()
    with opening.look_into(run.out) as earlier:
        assignment = _assignment(run, earlier.assignment())
        sheet = opening.new_sheet(run.gradebook, run.column, earlier)
        if not run.same_assignment:
            opening.require_same_assignment(earlier, assignment, sheet)
        hand_ins, unplaced = _find(run, earlier, sheet)
    hidden = [run.course_root, run.out, *run.paths, *filter(None, [run.gradebook])]
    containment = containment_of(hidden, assignment.limits, run.no_sandbox)
    read_overrides(run.out / "overrides.csv", run.course.points)  # so that a slip shows at once
    with opening.grading_lock(run.out), opening.open_or_create(run.out) as store:
        job = workers.Job(
            secrets.token_hex(),
            run.course.fingerprint,
            assignment.versions,
            containment,
            run.launcher,
            run.course.grading_files,
            _cases(store, run, assignment),
        )
        assignment.terms = _terms(job)
        remarks = _why_regraded(store.assignment(), assignment)
        _record_set_up(store, run, assignment, sheet)
        read_in_overrides(store)  # before new work arrives, which they are not about
        if run.paths:
            limits = {name: getattr(containment.limits, name) for name in assignment.limits}
            remarks += take_in(store, hand_ins, limits)
            store.put("not placed", [f"Not placed: {line}" for line in unplaced])
        uploads.allow_overwriting(store, run.overwrite)
        students = [student for student in store.students() if not student.is_dropped]
        waiting = [due(store, student, assignment.terms) for student in students]
        if attempts := [attempt for own in waiting for attempt in own]:
            _grade(store, run, job, attempts)
        report = publish.publish(store, remarks)
    summary.print_table(report.results)
    summary.print_report(report, unchanged=waiting.count([]))


def _assignment(run: Run, earlier: Assignment) -> Assignment:
    return Assignment(
        title=run.course.settings.title,
        points=dict(run.course.points),
        variables=dict(run.course.variables),
        seed=earlier.seed if run.seed is None else run.seed,
        course_path="" if run.is_bundled else place_of(run.course_root),
        limits=earlier.limits | limit_settings(run.limit),
        versions=libraries.versions(run.course),
        graders=digest(run.course.grading_files),
    )


def _find(run: Run, earlier: Store, sheet: Sheet | None) -> Found:
    if any(run.out.resolve() == path.resolve() for path in run.paths):
        raise Refusal("--out must be a folder of its own, not the folder of submissions.")
    if not run.paths and not earlier.students():
        raise Refusal(f"{run.out} holds no work to regrade. Give a download or a folder to grade.")
    known = opening.who_is_known(earlier, sheet)
    course_files = {*run.course.files_in("exercises")}
    course_files |= {Path(path).name for path in run.course.solved_notebooks}
    hand_ins, unplaced = find_students(
        run.paths, course_files, [run.out], known, run.assignment, run.course.settings.title
    )
    if run.paths and not hand_ins:
        raise Refusal("\n".join(["No submission was found.", *unplaced]))
    return hand_ins, unplaced


def _cases(store: Store, run: Run, assignment: Assignment) -> bytes:
    """They hold the reference's answers, which another version of a library may not give."""
    path = store.folder / "state" / "cases.bin"
    if store.setting("cases drawn with", dict[str, str]) != assignment.versions:
        path.unlink(missing_ok=True)
        store.put("cases drawn with", assignment.versions)
    cases_for(run.course, assignment.seed, path, run.launcher)
    return path.read_bytes()


def _terms(job: workers.Job) -> str:
    containment = job.containment.sandbox, job.containment.limits
    context = ascii((job.fingerprint, job.versions, containment))
    return digest({"cases": job.cases, "context": context.encode()})


def _why_regraded(old: Assignment, new: Assignment) -> list[str]:
    if old.terms in ("", new.terms):
        return []
    causes = [
        f"{name} {old.versions.get(name, 'missing')} -> {version}"
        for name, version in new.versions.items()
        if old.versions.get(name) != version
    ]
    others = {
        "the course": old.graders != new.graders,
        "the seed": old.seed != new.seed,
        "the limits": old.limits != new.limits,
    }
    causes += [what for what, has_changed in others.items() if has_changed]
    return [
        f"Regraded the class, for a change in: {', '.join(causes) or 'fitgrade or its set-up'}."
    ]


def _record_set_up(store: Store, run: Run, assignment: Assignment, sheet: Sheet | None) -> None:
    paths = [run.course_root / path for path in run.course.grading_files]
    edited = max(path.stat().st_mtime for path in paths if path.exists())
    with store.transaction():
        format1.accept_inherited_scores(store, assignment, edited)
        store.put("assignment", assignment)
        if sheet:
            store.put("gradebook", sheet)


def _grade(store: Store, run: Run, job: workers.Job, attempts: list[Attempt]) -> None:
    terms = store.assignment().terms
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # No refreshing thread, since the workers are forked while it shows.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as progress:
        bar = progress.add_task("Grading", total=len(attempts))

        def save(attempt: Attempt, result: Result | BaseException) -> None:
            if isinstance(result, BaseException):
                result = ungraded(attempt.name, run.course, result)
            store.save(attempt.student, attempt.work, result, terms)
            progress.update(bar, advance=1, refresh=True)

        if run.scheduler:
            open_pool, at_once = partial(on_a_cluster, run.scheduler, job), run.jobs or ON_A_CLUSTER
        else:
            jobs = min(run.jobs or core_count(), len(attempts))
            open_pool, at_once = partial(workers.on_this_machine, jobs, job), jobs + 1
        Batch(store, open_pool, save).grade(attempts, at_once)
