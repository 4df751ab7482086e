"""The commands and their arguments. Each names its function, which takes them by keyword."""

import importlib.metadata
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fitgrade.sandbox.limits import Limits

Options = dict[str, Any]  # for argparse's add_argument


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise ArgumentTypeError(f"{text!r} does not exist")
    return Path(text)


def _number(least: int, most: int, kind: Callable[[str], float] = int) -> Options:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise ArgumentTypeError(f"{text} is not from {least} to {most:,}")
        return kind(text)

    return {"type": number, "metavar": "N"}


DIR: Options = {"type": Path, "metavar": "DIR"}
PATH: Options = {"type": Path, "metavar": "PATH"}
EXISTING: Options = {"type": _existing, "metavar": "PATH"}
NAME: Options = {"metavar": "NAME"}
STUDENT: Options = {"metavar": "STUDENT"}
FLAG: Options = {"action": "store_true"}
REPEATED: Options = {"action": "append", "default": []}
COUNT = _number(1, 10**6)

# The arguments that several commands have.
SHARED: dict[str, tuple[str, Options]] = {
    "folder": ("A results folder.", DIR),
    "--course": ("Default: this folder if it is a course, else the bundled one.", DIR),
    "--seed": ("Chooses the cases. Default: random.", _number(0, 2**53)),
    "--jobs": ("How many at once. Default: one for each core.", COUNT),
    "--gradebook": ("A Canvas or Moodle export. Default: the last one.", EXISTING),
    "--column": ("The gradebook's column to fill in.", NAME),
    "--overwrite": ("Replace a grade that was typed into the LMS. Or: all.", STUDENT | REPEATED),
    "--same-assignment": ("Go on though the course or the column seems another one.", FLAG),
    "--limit": (
        f"Change a limit: {', '.join(Limits.__struct_fields__)}.",
        {"metavar": "NAME=N"} | REPEATED,
    ),
    "--no-sandbox": ("Run student code with all the rights of your account.", FLAG),
}


class CommandLine:
    def __init__(self) -> None:
        about = "A property-based autograder. Students run `pytest graders`."
        self.main = ArgumentParser("fitgrade", description=about)
        version = importlib.metadata.version("fitgrade")
        self.main.add_argument("--version", action="version", version=version)
        self.commands = self.main.add_subparsers(title="commands", metavar="COMMAND")

    def command(self, name: str, function: str, about: str = "") -> None:
        """`function` is a module of fitgrade and a name in it. Without `about`, it is unlisted."""
        listing: Options = {"help": about, "description": about} if about else {}
        self.current = self.commands.add_parser(name, allow_abbrev=False, **listing)
        self.current.set_defaults(function=function)

    def add(self, name: str, about: str, kind: Options, **more: Any) -> None:
        self.current.add_argument(name, help=about, **kind, **more)

    def add_shared(self, *names: str) -> None:
        for name in names:
            self.add(name, *SHARED[name])


def parse(words: list[str]) -> Namespace:
    line = CommandLine()
    _add_grading(line)
    _add_amending(line)
    _add_authoring(line)
    _add_platforms(line)
    if not words or words[0] not in line.commands.choices:
        line.main.parse_args(words[:1])  # which exits on --help, --version or an unknown command
        line.main.exit(2, line.main.format_help())
    # Only a command's own parser lets options stand between its other arguments.
    return line.commands.choices[words[0]].parse_intermixed_args(words[1:])


def _add_grading(line: CommandLine) -> None:
    about = "Grade a class. Run it again to continue, to add work, or to regrade what has changed."
    line.command("grade", "commands.cli.grade:grade", about)
    about = "Files, LMS downloads or folders of students. None to regrade."
    line.add("paths", about, EXISTING, nargs="*")
    line.add("--out", "Where results go.", DIR, required=True)
    line.add_shared("--course", "--seed", "--jobs", "--gradebook", "--column", "--overwrite")
    line.add("--assignment", "Which one to take from nbgrader's submitted/.", NAME, default="")
    line.add("--scheduler", "Grade on Dask: tcp://host:port.", {"metavar": "ADDRESS"})
    line.add_shared("--same-assignment", "--limit", "--no-sandbox")

    about = "Mark, correct and understand a class in the browser. It prints its link."
    line.command("review", "review.server:serve", about)
    line.add_shared("folder")
    line.add("--port", "0 picks a free one. Default: 8642.", _number(0, 65535), default=8642)


def _add_amending(line: CommandLine) -> None:
    about = "Write the reports again, with the overrides as they are now. It grades nothing."
    line.command("export", "commands.amend:export", about)
    line.add_shared("folder", "--gradebook", "--column", "--overwrite", "--same-assignment")

    about = "List a student's attempts and the decisions about them."
    line.command("attempts", "commands.history:show", about)
    line.add_shared("folder")
    line.add("name", "Default: list the downloads.", STUDENT, nargs="?")
    line.add("--save", "Write each attempt's files and page here.", DIR)

    about = "Choose the attempt that counts. It also brings back a dropped student."
    line.command("choose", "commands.amend:choose", about)
    line.add_shared("folder")
    line.add("name", "Their name or id.", STUDENT)
    line.add("number", "As `attempts` numbers them. Default: the newest.", COUNT, nargs="?")

    about = "Keep an override that is held because the work has changed."
    line.command("keep", "commands.amend:keep", about)
    line.add_shared("folder")
    line.add("names", "Their name or id. Or: all.", STUDENT, nargs="+")
    line.add("--exercise", "Only this override. Or: total.", NAME)

    about = "Take students, or a download that was graded by mistake, out of the results."
    line.command("drop", "commands.amend:drop", about)
    line.add_shared("folder")
    line.add("names", "Their name or id.", STUDENT, nargs="*")
    about = "Its path, or its number as `attempts` lists them."
    line.add("--download", about, REPEATED, metavar="PATH", dest="downloads")


def _add_authoring(line: CommandLine) -> None:
    about = "Write what students receive: stubs, graders, cases and the engine, but no solutions."
    line.command("handout", "commands.cli.authoring:handout", about)
    line.add("target", "A new folder, or a new file that ends in .zip.", PATH)
    line.add_shared("--course", "--seed")

    about = "Write a course to edit: a copy of the bundled one, or your own assignment."
    line.command("init", "commands.cli.authoring:init", about)
    line.add("folder", "A new folder.", DIR)
    about = "A solved notebook or .py file, or a folder of them."
    line.add("--from", about, EXISTING, dest="source")
    line.add("--student", "The blank copy that students got.", EXISTING)

    about = "Check that a course passes right answers and catches wrong ones."
    line.command("audit", "commands.cli.authoring:audit", about)
    about = "On how many seeds right answers must pass. Default: 10."
    line.add("--seeds", about, COUNT, default=10)
    line.add("--against", "Show who fails what in earlier work.", EXISTING | REPEATED)
    line.add_shared("--course", "--jobs", "--no-sandbox")


def _add_platforms(line: CommandLine) -> None:
    about = "Grade a pull request in CI. Exits 1 below the pass mark."
    line.command("pull-request", "commands.platforms:pull_request", about)
    line.add("repository", "Default: this folder.", EXISTING, nargs="?", default=Path())
    about = "Where the graders come from. Default: origin/main."
    line.add("--base", about, {"metavar": "COMMIT"}, default="origin/main")
    about = "Where the answers come from. Default: HEAD."
    line.add("--head", about, {"metavar": "COMMIT"}, default="HEAD")
    about = "Default: the base's course, else the bundled one."
    line.add("--course", about, DIR, dest="course_path")
    line.add("--pass-mark", "In percent. Default: the course's.", _number(0, 100, float))
    line.add("--junit", "Write JUnit XML here.", PATH)
    line.add_shared("--seed", "--limit", "--no-sandbox")

    about = "Write the autograder zip for Gradescope. It holds the solutions."
    line.command("gradescope", "commands.cli.authoring:gradescope", about)
    line.add("archive", "The zip to write.", PATH)
    line.add_shared("--course", "--seed")

    line.command("gradescope-run", "commands.platforms:gradescope")  # the zip's script calls it
    line.add("root", "Gradescope's /autograder.", DIR)
