"""The command line. Each command imports what it needs when it runs, so that it starts fast."""

import atexit
import gc
import importlib.metadata
import os
import sys
from typing import Annotated

import typer
from typer import Option

from fitgrade.commands.cli import authoring, hosted, term
from fitgrade.errors import Refusal
from fitgrade.sandbox.launch import ONE_THREAD

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(term.grade)
app.command()(term.review)
app.command()(term.export)
app.command()(term.attempts)
app.command()(term.choose)
app.command()(term.keep)
app.command()(term.drop)
app.command()(authoring.handout)
app.command()(authoring.init)
app.command()(authoring.audit)
app.command()(hosted.pull_request)
app.command()(hosted.gradescope)
app.command(hidden=True)(hosted.gradescope_run)


def _version(asked: bool) -> None:
    if asked:
        print(importlib.metadata.version("fitgrade"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True)] = False,
) -> None:
    """A property-based autograder. Students run `pytest graders`."""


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
