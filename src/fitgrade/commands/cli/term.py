"""The commands that grade a class and look after its results."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fitgrade.commands.cli.options import (
    CourseOption,
    Jobs,
    LimitOptions,
    NoSandbox,
    Seed,
    containment_of,
    course_root,
    limit_settings,
)
from fitgrade.errors import Refusal
from fitgrade.sandbox.launch import fastest_launcher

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

    root = course_root(course)
    files = files_of(root)
    # Started first, so that its libraries load while the cases are drawn.
    with nullcontext() if scheduler else fastest_launcher(settings_in(files)) as launcher:
        from fitgrade.commands.grade import Run, grade_class
        from fitgrade.results.upkeep import opening

        chosen, earlier = Course(files), opening.look_into(out)
        limits = earlier.limits | limit_settings(limit)
        hidden = [root, out, *(paths or []), *filter(None, [gradebook])]
        run = Run(
            paths=paths or [],
            out=out,
            course=chosen,
            course_root=root,
            is_bundled=not course and root == bundled(),
            seed=seed,
            limits=limits,
            containment=containment_of(hidden, limits, no_sandbox),
            launcher=launcher,
            jobs=jobs,
            scheduler=scheduler,
            sheet=opening.new_sheet(gradebook, column, earlier),
            overwrite=overwrite or [],
            same_assignment=same_assignment,
            assignment=assignment,
        )
        grade_class(run, earlier)


def review(
    folder: Folder,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8642,
) -> None:
    """Mark, correct and understand a class in the browser. It prints its link."""
    from fitgrade.review.server import serve

    serve(folder, port)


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


def keep(
    folder: Folder,
    students: Annotated[list[str], Argument(help="Or: all.")],
    exercise: Annotated[str | None, Option(help="Only this override. Or: total.")] = None,
) -> None:
    """Keep an override that is held because the work has changed."""
    from fitgrade.commands import amend

    amend.keep(folder, students, exercise)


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
