"""The commands that write, check and hand out a course."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fitgrade.commands.cli.options import (
    CourseOption,
    Jobs,
    NoSandbox,
    Seed,
    containment_of,
    course_root,
    or_random,
    read_course,
)
from fitgrade.errors import Refusal
from fitgrade.sandbox import cores
from fitgrade.sandbox.launch import fastest_launcher


def handout(
    target: Annotated[Path, Argument(help="A new folder, or a new file that ends in .zip.")],
    course: CourseOption = None,
    seed: Seed = None,
) -> None:
    """Write what students receive: stubs, graders, cases and the engine, but no solutions."""
    from fitgrade.authoring import package

    for remark in package.write_handout(target, read_course(course), or_random(seed)):
        print(remark)
    if target.is_dir():
        print(f"Wrote {target}. Share the folder, or push it as a template repository.")
    else:
        print(f"Wrote {target}. Give students this file. Any notebook is in its exercises/.")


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

    root, jobs = course_root(course), jobs or cores.count()
    chosen = read_course(root)
    print(f"Auditing {root}")
    with fastest_launcher(chosen.settings) as launcher:
        if against:
            containment = containment_of([root, *against], {}, no_sandbox)
            return audit_against(chosen.files, against, jobs, launcher, containment)
        is_sound = audit_course(chosen, seeds, jobs, launcher).is_sound
    print("The course is sound." if is_sound else "The course is not sound yet.")
    raise typer.Exit(not is_sound)
