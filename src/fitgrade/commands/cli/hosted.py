"""The commands for grading on a platform: in CI, and on Gradescope."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fitgrade.commands.cli.options import (
    CourseOption,
    LimitOptions,
    NoSandbox,
    Seed,
    containment_of,
    limit_settings,
    or_random,
    read_course,
)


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
        read_course(course) if course else None,
        containment_of([repository, course or repository], limit_settings(limit), no_sandbox),
        seed=or_random(seed),
        pass_mark=pass_mark,
        junit=junit,
    )
    raise typer.Exit(not passed)


def gradescope(archive: Path, course: CourseOption = None, seed: Seed = None) -> None:
    """Write the autograder zip for Gradescope. It holds the solutions."""
    from fitgrade import files
    from fitgrade.authoring import package

    files.write(archive, package.autograder(read_course(course), or_random(seed)))
    print(f"Wrote {archive}. Upload it under Configure Autograder.")


def gradescope_run(root: Path) -> None:
    """What the zip's run_autograder calls."""
    from fitgrade.commands import platforms

    platforms.gradescope(root)
