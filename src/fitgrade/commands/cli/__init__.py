"""The command line. A command's module is imported only when it runs, so that it starts fast."""

import atexit
import gc
import os
import sys

import click

from fitgrade.commands.cli.arguments import commands
from fitgrade.errors import Refusal
from fitgrade.sandbox.launch import ONE_THREAD


def run(words: list[str]) -> None:
    commands.main(words, "fitgrade", standalone_mode=False)


def main() -> None:
    atexit.register(gc.freeze)  # or Python spends its last moments on collecting everything
    os.environ.update(ONE_THREAD)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        run(sys.argv[1:])
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:  # Ctrl-C
        sys.exit(130)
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
