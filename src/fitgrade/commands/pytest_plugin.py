"""Hooks that every pytest run loads. Outside a course they do nothing, and add no option."""

import os
from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    here = early_config.invocation_params.dir
    named = [here / each.partition("::")[0] for each in args if not each.startswith("-")]
    folders = [folder for path in named for folder in (path, path.parent, path / "graders")]
    if not any(map(_holds_graders, [here, here / "graders", *folders])):
        return
    group = parser.getgroup("fitgrade")
    group.addoption(
        "--submission",
        dest="fitgrade_submission",
        type=Path,
        metavar="PATH",
        help="check this notebook, .py file or folder instead of exercises/",
    )
    group.addoption(
        "--seed", dest="fitgrade_seed", type=int, metavar="N", help="draw other cases (default: 0)"
    )
    # Until now pytest took a submission for a folder of tests, and would run its conftest.py.
    early_config.known_args_namespace.file_or_dir = parser.parse_known_args(args).file_or_dir


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if not _holds_graders(module_path.parent):
        return None
    from fitgrade.commands.pytest_run import GraderFile

    return GraderFile.from_parent(parent, path=module_path)


def _holds_graders(folder: Path) -> bool:
    # Unlike Path.is_file, this bears with an argument that is no path at all.
    return folder.name == "graders" and os.path.isfile(folder / "course.toml")
