"""How the command line is read."""

import inspect
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from fitgrade.commands.cli.arguments import parse

SHORTEST = [
    *("grade --out o", "review o", "export o", "attempts o", "choose o jo", "keep o jo", "drop o"),
    *("handout h", "init c", "audit", "pull-request", "gradescope a.zip", "gradescope-run a"),
]


@pytest.mark.parametrize("line", SHORTEST)
def test_a_command_fits_its_function_and_its_help_shows_no_types(line, capsys):
    options = vars(parse(line.split()))
    function = pkgutil.resolve_name(f"fitgrade.{options.pop('function')}")
    inspect.signature(function).bind(**options)
    with pytest.raises(SystemExit, match="0"):
        parse([line.split()[0], "--help"])
    assert "<" not in capsys.readouterr().out


def test_options_may_stand_anywhere():
    given = parse(["grade", ".", "--limit", "a=1", "--out=o", "..", "--limit", "b=2"])
    assert (given.paths, given.limit) == ([Path("."), Path("..")], ["a=1", "b=2"])
    assert parse(["drop", "o", "--download", "1", "jo"]).names == ["jo"]
    assert parse(["drop", "o", "--", "-jo"]).names == ["-jo"]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("", "commands:"),
        ("grad", "invalid choice"),
        ("grade .", "required: --out"),
        ("grade gone.zip --out o", "'gone.zip' does not exist"),
        ("grade --out o --seed -1", "--seed: -1 is not from 0"),
        ("audit --jobs two", "invalid number"),
        ("audit --seed 3", "unrecognized arguments: --seed"),
        ("pull-request --pass-mark nan", "not from 0 to 100"),
    ],
)
def test_a_slip_is_named(line, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse(line.split())
    assert cause in capsys.readouterr().err


def test_a_reader_that_has_gone_is_no_fault_to_report(tmp_path):
    gone, output = os.pipe()
    os.close(gone)
    code = "from fitgrade.commands.cli import main; main()"
    command = [sys.executable, "-u", "-c", code, "init", tmp_path / "course"]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE)
    os.close(output)
    assert (done.returncode, done.stderr) == (1, b"")
