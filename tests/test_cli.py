"""How the command line is read."""

import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from fitgrade.commands.cli import run

SHORTEST = [
    *("grade --out o", "review o", "export o", "attempts o", "choose o jo", "keep o jo", "drop o"),
    *("handout h", "init c", "audit", "pull-request", "gradescope a.zip", "gradescope-run a"),
]


@pytest.fixture
def parse(monkeypatch):
    """Gives the options, and checks that the command's function takes them."""
    resolve, given = pkgutil.resolve_name, {}

    def recorder(name):
        return lambda **options: given.update(
            inspect.signature(resolve(name)).bind(**options).arguments, **options
        )

    def parse(line):
        given.clear()
        with monkeypatch.context() as patch:
            patch.setattr(pkgutil, "resolve_name", recorder)
            run(line.split())
        return given

    return parse


@pytest.mark.parametrize("line", SHORTEST)
def test_a_command_fits_its_function_and_its_help_shows_no_types(line, parse, capsys):
    assert parse(line)
    assert not parse(f"{line} --help")
    shown = capsys.readouterr().out
    assert shown.startswith("Usage: fitgrade") and "<" not in shown


def test_options_may_stand_anywhere(parse):
    given = parse("grade . --limit a=1 --out=o .. --limit b=2 --column -HW")
    assert (given["paths"], given["limit"]) == ([Path("."), Path("..")], ["a=1", "b=2"])
    assert given["column"] == "-HW"
    assert parse("drop o --download 1 jo")["names"] == ["jo"]


def test_no_name_after_two_dashes_is_an_option(parse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("--no-sandbox").touch()
    given = parse("grade --out o -- . --no-sandbox")
    assert (given["no_sandbox"], given["paths"]) == (False, [Path("."), Path("--no-sandbox")])
    assert parse("drop -- o -jo")["names"] == ["-jo"]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("grad", "No such command"),
        ("grade .", "Missing option '--out'"),
        ("grade gone.zip --out o", "'gone.zip' does not exist"),
        ("grade --out o --seed -1", "-1 is not a number from 0"),
        ("audit --jobs two", "'--jobs'.*two"),
        ("audit --seed 3", "No such option.*--seed"),
        ("pull-request --pass-mark nan", "not a number from 0 to 100"),
    ],
)
def test_a_slip_is_named(line, cause, parse):
    with pytest.raises(click.UsageError) as raised:
        parse(line)
    assert re.search(cause, raised.value.format_message())


def test_a_reader_that_has_gone_is_no_fault_to_report(tmp_path):
    gone, output = os.pipe()
    os.close(gone)
    code = "from fitgrade.commands.cli import main; main()"
    command = [sys.executable, "-u", "-c", code, "init", tmp_path / "course"]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE)
    os.close(output)
    assert (done.returncode, done.stderr) == (1, b"")
