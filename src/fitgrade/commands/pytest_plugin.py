"""Hooks that every pytest run loads. They do nothing until a course's graders are collected."""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("fitgrade")
    group.addoption(
        "--submission",
        type=Path,
        metavar="PATH",
        help="check this notebook, .py file or folder instead of exercises/",
    )
    group.addoption("--seed", type=int, metavar="N", help="draw other cases (default: 0)")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if module_path.parent.name != "graders" or not module_path.with_name("course.toml").is_file():
        return None
    from fitgrade.commands.pytest_run import GraderFile

    return GraderFile.from_parent(parent, path=module_path)
