"""The commands and their arguments. Each names its function, which takes them by keyword."""

import contextlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import Argument, Option, Parameter

from fitgrade.sandbox.limits import Limits

PATH = click.Path(path_type=Path, readable=False)
EXISTING = click.Path(path_type=Path, exists=True)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="fitgrade", message="%(version)s")
def commands() -> None:
    """A property-based autograder. Students run `pytest graders`."""


def command(name: str, function: str, about: str, *parameters: Parameter) -> None:
    """`function` is a module of fitgrade and a name in it. Without `about`, it is unlisted."""

    def call(**given: Any) -> None:
        lists = {key: list(value) for key, value in given.items() if isinstance(value, tuple)}
        pkgutil.resolve_name(f"fitgrade.{function}")(**given | lists)

    commands.add_command(
        click.Command(name, callback=call, params=list(parameters), help=about, hidden=not about)
    )


def option(name: str, metavar: str, about: str, kind: Any = str, **more: Any) -> Option:
    """`name` may be followed by another one, under which the function takes it."""
    return Option(name.split(), metavar=metavar, help=about, type=kind, **more)


def flag(name: str, about: str) -> Option:
    return Option([name], help=about, is_flag=True)


def between(least: int, most: int, kind: Callable[[str], float] = int) -> Callable[[str], float]:
    """Click's own ranges would fill the help with their bounds."""

    def number(text: str) -> float:
        with contextlib.suppress(ValueError):
            if least <= kind(text) <= most:
                return kind(text)
        raise click.BadParameter(f"{text} is not a number from {least} to {most:,}.")

    return number


COUNT = between(1, 2**31)
RESULTS = Argument(["folder"], metavar="DIR", type=PATH)
COURSE = option(
    "--course", "DIR", "Default: this folder if it is a course, else the bundled one.", PATH
)
SEED = option("--seed", "N", "Chooses the cases. Default: random.", between(0, 2**53))
JOBS = option("--jobs", "N", "How many at once. Default: one for each core.", COUNT)
GRADEBOOK = (
    option("--gradebook", "PATH", "A Canvas or Moodle export. Default: the last one.", EXISTING),
    option("--column", "NAME", "The gradebook's column to fill in."),
    option(
        "--overwrite",
        "STUDENT",
        "Replace a grade that was typed into the LMS. Or: all.",
        multiple=True,
    ),
    flag("--same-assignment", "Go on though the course or the column seems another one."),
)
LIMIT = option(
    "--limit", "NAME=N", f"Change a limit: {', '.join(Limits.__struct_fields__)}.", multiple=True
)
NO_SANDBOX = flag("--no-sandbox", "Run student code with all the rights of your account.")

command(
    "grade",
    "commands.cli.grade:grade",
    "Grade a class. PATHS are files, LMS downloads or folders of students. Run it again to "
    "continue, to add work or, with no PATHS, to regrade what has changed.",
    Argument(["paths"], type=EXISTING, nargs=-1),
    option("--out", "DIR", "Where results go.", PATH, required=True),
    COURSE,
    SEED,
    JOBS,
    *GRADEBOOK,
    option("--assignment", "NAME", "Which one to take from nbgrader's submitted/.", default=""),
    option("--scheduler", "ADDRESS", "Grade on Dask: tcp://host:port."),
    LIMIT,
    NO_SANDBOX,
)
command(
    "review",
    "review.server:serve",
    "Mark and correct a class in the browser. DIR is a results folder. It prints its link.",
    RESULTS,
    option("--port", "N", "0 picks a free one. Default: 8642.", between(0, 65535), default=8642),
)
command(
    "export",
    "commands.amend:export",
    "Write the reports again. It takes the overrides in DIR as they are now, and grades nothing.",
    RESULTS,
    *GRADEBOOK,
)
command(
    "attempts",
    "commands.history:show",
    "List a student's attempts and the decisions about them. With no STUDENT, list the downloads.",
    RESULTS,
    Argument(["name"], metavar="[STUDENT]", required=False),
    option("--save", "DIR", "Write each attempt's files and page here.", PATH),
)
command(
    "choose",
    "commands.amend:choose",
    "Choose the attempt that counts. NUMBER is as `attempts` lists it, and by default the newest. "
    "It also brings back a dropped student.",
    RESULTS,
    Argument(["name"], metavar="STUDENT"),
    Argument(["number"], type=COUNT, required=False),
)
command(
    "keep",
    "commands.amend:keep",
    "Keep an override that is held because the work has changed. STUDENT is a name, an id or: all.",
    RESULTS,
    Argument(["names"], metavar="STUDENT...", nargs=-1, required=True),
    option("--exercise", "NAME", "Only this override. Or: total."),
)
command(
    "drop",
    "commands.amend:drop",
    "Take students or a download out of the results. STUDENT is a name or an id.",
    RESULTS,
    Argument(["names"], metavar="[STUDENT]...", nargs=-1),
    option("--download downloads", "PATH", "Or its number, as `attempts` lists it.", multiple=True),
)
command(
    "handout",
    "commands.cli.authoring:handout",
    "Write what students receive. That is stubs, graders, cases and the engine, but no solutions. "
    "TARGET is a new folder, or a new file that ends in .zip.",
    Argument(["target"], type=PATH),
    COURSE,
    SEED,
)
command(
    "init",
    "commands.cli.authoring:init",
    "Write a course to edit. The new FOLDER gets the bundled course, or your own assignment.",
    Argument(["folder"], type=PATH),
    option(
        "--from source", "PATH", "A solved notebook or .py file, or a folder of them.", EXISTING
    ),
    option("--student", "PATH", "The blank copy that students got.", EXISTING),
)
command(
    "audit",
    "commands.cli.authoring:audit",
    "Test a course. It must pass right answers and catch wrong ones.",
    option("--seeds", "N", "How many seeds to try. Default: 10.", COUNT, default=10),
    option("--against", "PATH", "Show who fails what in earlier work.", EXISTING, multiple=True),
    COURSE,
    JOBS,
    NO_SANDBOX,
)
command(
    "pull-request",
    "commands.platforms:pull_request",
    "Grade a pull request in CI. It exits 1 below the pass mark. REPOSITORY is . by default.",
    Argument(["repository"], type=EXISTING, default="."),
    option("--base", "COMMIT", "Has the graders. Default: origin/main.", default="origin/main"),
    option("--head", "COMMIT", "Has the answers. Default: HEAD.", default="HEAD"),
    option(
        "--course course_path", "DIR", "Default: the base's course, else the bundled one.", PATH
    ),
    option("--pass-mark", "N", "In percent. Default: the course's.", between(0, 100, float)),
    option("--junit", "PATH", "Write JUnit XML here.", PATH),
    SEED,
    LIMIT,
    NO_SANDBOX,
)
command(
    "gradescope",
    "commands.cli.authoring:gradescope",
    "Write the autograder zip for Gradescope. It holds the solutions.",
    Argument(["archive"], type=PATH),
    COURSE,
    SEED,
)
# The script in that zip calls this one.
command("gradescope-run", "commands.platforms:gradescope", "", Argument(["root"], type=PATH))
