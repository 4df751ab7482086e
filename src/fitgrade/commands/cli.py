"""The command line. Each command imports what it needs when it runs, so that it starts fast."""

import atexit
import gc
import importlib.metadata
import os
import secrets
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from fitgrade.errors import Refusal
from fitgrade.sandbox import cores
from fitgrade.sandbox.launch import ONE_THREAD, fastest_launcher
from fitgrade.sandbox.limits import Containment, Limits

if TYPE_CHECKING:
    from fitgrade.course.folder import Course

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
CourseOption = Annotated[
    Path | None,
    Option(metavar="DIR", help="Default: this folder if it is a course, else the bundled one."),
]
Seed = Annotated[int | None, Option(min=0, max=2**53, help="Chooses the cases. Default: random.")]
Jobs = Annotated[int | None, Option(min=1, help="How many at once. Default: one for each core.")]
NoSandbox = Annotated[
    bool, Option("--no-sandbox", help="Run student code with all the rights of your account.")
]
LimitOptions = Annotated[
    list[str] | None,
    Option(metavar="NAME=N", help=f"Change a limit: {', '.join(Limits.__struct_fields__)}."),
]
Folder = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]
GradebookOption = Annotated[
    Path | None,
    Option(metavar="FILE", exists=True, help="A Canvas or Moodle export. Default: the last one."),
]
Column = Annotated[str | None, Option(help="The gradebook's column to fill in.")]
Overwrite = Annotated[
    list[str] | None,
    Option(metavar="STUDENT", help="Replace a grade that was typed into the LMS. Or: all."),
]
SameAssignment = Annotated[
    bool,
    Option("--same-assignment", help="Go on though the course or the column seems another one."),
]


def _version(asked: bool) -> None:
    if asked:
        print(importlib.metadata.version("fitgrade"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True)] = False,
) -> None:
    """A property-based autograder. Students run `pytest graders`."""


@app.command()
def grade(
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="Where results go.")],
    paths: Annotated[
        list[Path] | None,
        Argument(exists=True, help="Files, LMS downloads or folders of students. None to regrade."),
    ] = None,
    course: CourseOption = None,
    seed: Seed = None,
    jobs: Jobs = None,
    gradebook: GradebookOption = None,
    column: Column = None,
    overwrite: Overwrite = None,
    same_assignment: SameAssignment = False,
    assignment: Annotated[str, Option(help="Which one to take from nbgrader's submitted/.")] = "",
    scheduler: Annotated[str | None, Option(help="Grade on Dask: tcp://host:port.")] = None,
    limit: LimitOptions = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Grade a class. Run it again to continue, to add work, or to regrade what has changed."""
    from fitgrade.course.folder import Course, bundled, files_of, settings_in

    root = _course_root(course)
    files = files_of(root)
    # Started first, so that its libraries load while the cases are drawn.
    with nullcontext() if scheduler else fastest_launcher(settings_in(files)) as launcher:
        from fitgrade.commands.grade import Run, grade_class
        from fitgrade.results.upkeep import opening

        chosen, earlier = Course(files), opening.look_into(out)
        limits = earlier.limits | _limit_settings(limit)
        hidden = [root, out, *(paths or []), *filter(None, [gradebook])]
        run = Run(
            paths=paths or [],
            out=out,
            course=chosen,
            course_root=root,
            is_bundled=not course and root == bundled(),
            seed=seed,
            limits=limits,
            containment=_containment(hidden, limits, no_sandbox),
            launcher=launcher,
            jobs=jobs,
            scheduler=scheduler,
            sheet=opening.new_sheet(gradebook, column, earlier),
            overwrite=overwrite or [],
            same_assignment=same_assignment,
            assignment=assignment,
        )
        grade_class(run, earlier)


@app.command()
def review(
    folder: Folder,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8642,
) -> None:
    """Mark, correct and understand a class in the browser. It prints its link."""
    from fitgrade.review.server import serve

    serve(folder, port)


@app.command()
def export(
    folder: Folder,
    gradebook: GradebookOption = None,
    column: Column = None,
    overwrite: Overwrite = None,
    same_assignment: SameAssignment = False,
) -> None:
    """Write the reports again, with the overrides as they are now. It grades nothing."""
    from fitgrade.commands import amend

    amend.export(folder, gradebook, column, overwrite or [], same_assignment)


@app.command()
def attempts(
    folder: Folder,
    student: Annotated[str | None, Argument(help="Default: list the downloads.")] = None,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="Write each attempt's files and page here.")
    ] = None,
) -> None:
    """List a student's attempts and the decisions about them."""
    from fitgrade.commands import history

    if save and not student:
        raise Refusal("--save writes one student's attempts. Name the student too.")
    history.show(folder, student, save)


@app.command()
def choose(
    folder: Folder,
    student: str,
    attempt: Annotated[
        int | None, Argument(min=1, help="As `attempts` numbers them. Default: the newest.")
    ] = None,
) -> None:
    """Choose the attempt that counts. It also brings back a dropped student."""
    from fitgrade.commands import amend

    amend.choose(folder, student, attempt)


@app.command()
def keep(
    folder: Folder,
    students: Annotated[list[str], Argument(help="Or: all.")],
    exercise: Annotated[str | None, Option(help="Only this override. Or: total.")] = None,
) -> None:
    """Keep an override that is held because the work has changed."""
    from fitgrade.commands import amend

    amend.keep(folder, students, exercise)


@app.command()
def drop(
    folder: Folder,
    students: Annotated[list[str] | None, Argument()] = None,
    download: Annotated[
        list[str] | None, Option(help="Its path, or its number as `attempts` lists them.")
    ] = None,
) -> None:
    """Take students, or a download that was graded by mistake, out of the results."""
    from fitgrade.commands import amend

    if not students and not download:
        raise Refusal("Name a student to drop, or a --download.")
    amend.drop(folder, students or [], download or [])


@app.command()
def handout(
    target: Annotated[Path, Argument(help="A new folder, or a new file that ends in .zip.")],
    course: CourseOption = None,
    seed: Seed = None,
) -> None:
    """Write what students receive: stubs, graders, cases and the engine, but no solutions."""
    from fitgrade.authoring import package

    for remark in package.write_handout(target, _course(course)[1], _or_random(seed)):
        print(remark)
    if target.is_dir():
        print(f"Wrote {target}. Share the folder, or push it as a template repository.")
    else:
        print(f"Wrote {target}. Give students this file. Any notebook is in its exercises/.")


@app.command()
def init(
    folder: Path,
    source: Annotated[
        Path | None,
        Option("--from", exists=True, help="A solved notebook or .py file, or a folder of them."),
    ] = None,
    student: Annotated[
        Path | None, Option(exists=True, help="The blank copy that students got.")
    ] = None,
) -> None:
    """Write a course to edit: a copy of the bundled one, or your own assignment."""
    if source:
        from fitgrade.commands.importer import import_course

        raise typer.Exit(not import_course(folder, source, student, audits=True))
    if student:
        raise Refusal("--student goes with --from, which names the solved copy.")

    from fitgrade import files
    from fitgrade.course.folder import Course, bundled

    files.write_new_folder(folder, Course.read(bundled()).files)
    print(f"Wrote {folder}. Edit it, then run `fitgrade audit` in it.")


@app.command()
def audit(
    course: CourseOption = None,
    seeds: Annotated[int, Option(min=1, help="On how many seeds right answers must pass.")] = 10,
    jobs: Jobs = None,
    against: Annotated[
        list[Path] | None,
        Option(exists=True, metavar="SUBMISSIONS", help="Show who fails what in earlier work."),
    ] = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Check that a course passes right answers and catches wrong ones."""
    from fitgrade.commands.auditor import audit_against, audit_course

    (root, chosen), jobs = _course(course), jobs or cores.count()
    print(f"Auditing {root}")
    with fastest_launcher(chosen.settings) as launcher:
        if against:
            containment = _containment([root, *against], {}, no_sandbox)
            return audit_against(chosen.files, against, jobs, launcher, containment)
        is_sound = audit_course(chosen, seeds, jobs, launcher).is_sound
    print("The course is sound." if is_sound else "The course is not sound yet.")
    raise typer.Exit(not is_sound)


@app.command()
def pull_request(
    repository: Annotated[Path, Argument(exists=True)] = Path(),
    base: Annotated[str, Option(help="The commit that the graders come from.")] = "origin/main",
    head: Annotated[str, Option(help="The commit that the answers come from.")] = "HEAD",
    course: Annotated[
        Path | None, Option(metavar="DIR", help="Default: the base's course, else the bundled one.")
    ] = None,
    seed: Seed = None,
    pass_mark: Annotated[
        float | None, Option(min=0, max=100, help="In percent. Default: the course's.")
    ] = None,
    junit: Annotated[Path | None, Option(help="Write JUnit XML here.")] = None,
    limit: LimitOptions = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Grade a pull request in CI. Exits 1 below the pass mark."""
    from fitgrade.commands import platforms

    passed = platforms.pull_request(
        repository,
        base,
        head,
        _course(course)[1] if course else None,
        _containment([repository, course or repository], _limit_settings(limit), no_sandbox),
        seed=_or_random(seed),
        pass_mark=pass_mark,
        junit=junit,
    )
    raise typer.Exit(not passed)


@app.command()
def gradescope(archive: Path, course: CourseOption = None, seed: Seed = None) -> None:
    """Write the autograder zip for Gradescope. It holds the solutions."""
    from fitgrade import files
    from fitgrade.authoring import package

    files.write(archive, package.autograder(_course(course)[1], _or_random(seed)))
    print(f"Wrote {archive}. Upload it under Configure Autograder.")


@app.command(hidden=True)
def gradescope_run(root: Path) -> None:
    """What the zip's run_autograder calls."""
    from fitgrade.commands import platforms

    platforms.gradescope(root)


def _course(root: Path | None) -> tuple[Path, "Course"]:
    from fitgrade.course.folder import Course

    root = _course_root(root)
    return root, Course.read(root)


def _course_root(given: Path | None) -> Path:
    from fitgrade.course.folder import bundled, is_course

    return given or (Path.cwd() if is_course(Path.cwd()) else bundled())


def _limit_settings(settings: list[str] | None) -> dict[str, str]:
    pairs = (setting.partition("=") for setting in settings or [])
    return {name.replace("-", "_"): value for name, _, value in pairs}


def _containment(hidden: list[Path], given: dict[str, str], no_sandbox: bool) -> Containment:
    try:
        limits = msgspec.convert(given, Limits, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(
            f"--limit takes a name and a plain number, as in memory_mb=4096 ({error}). "
            f"Limits: {', '.join(Limits.__struct_fields__)}."
        ) from error
    if not all(0 < value < 10**9 for value in msgspec.structs.astuple(limits)):
        raise Refusal("--limit: every limit must be more than 0 and less than a billion.")
    paths = tuple(bytes(path.resolve()) for path in hidden)
    return Containment("off" if no_sandbox else "required", paths, limits=limits)


def _or_random(seed: int | None) -> int:
    return secrets.randbelow(10**9) if seed is None else seed


def main() -> None:
    atexit.register(gc.freeze)  # or Python spends its last moments on collecting everything
    os.environ.update(ONE_THREAD)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (Refusal, OSError) as error:
        from fitgrade.reports.terminal import printable

        print(printable(f"fitgrade: {error}"), file=sys.stderr)
        if isinstance(error, OSError):
            again = "Put that right and run the same command. Finished grades are kept."
            print(again, file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:
        advice = "A handout installs only what checking needs. Install fitgrade from its source."
        print(f"fitgrade: this command needs {error.name}. {advice}", file=sys.stderr)
        sys.exit(2)
