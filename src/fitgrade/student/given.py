"""Puts the course's data and helpers in the working folder, and finds them by name."""

import builtins
import functools
import io
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fitgrade.files import MB
from fitgrade.sandbox.protocol import Setup

LARGEST_COPY = 4 * MB  # a larger file is linked, and so cannot be written to
# These look for a file, or fetch it, before they open it.
_READERS = {
    "numpy": ["loadtxt", "genfromtxt"],
    "pandas": ["read_csv", "read_table", "read_json", "read_excel", "read_parquet"],
}


def place_given(given: dict[str, str], folder: Path) -> None:
    """Call it before the sandbox closes, which forbids links."""
    for name, source in given.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if os.path.getsize(source) > LARGEST_COPY and os.name != "nt":
            path.symlink_to(source)
        else:
            shutil.copyfile(source, path)


def find_given_by_name(setup: Setup) -> None:
    """The student's path to a course file, as in a Drive folder, leads to the instructor's copy."""
    data = {Path(name).name: path for name, path in setup.given.items() if not name.endswith(".py")}
    if not data:
        return
    stat, libraries = os.stat, (sys.prefix + os.sep, sys.base_prefix + os.sep)

    def real_path(path: Any) -> Any:
        if not isinstance(path, str | Path):
            return path
        source = data.get(re.split(r"[/\\]", str(path))[-1].partition("?")[0])
        if source is None:
            return path
        whole = os.path.abspath(path)
        try:
            stat(whole)
        except OSError:
            return source
        return path if whole.startswith((setup.scratch, *libraries)) else source

    def reading(function: Callable[..., Any], opens: bool = False) -> Callable[..., Any]:
        @functools.wraps(function)
        def redirected(*arguments: Any, **keywords: Any) -> Any:
            mode = "".join(arguments[1:2]) + keywords.get("mode", "") if opens else ""
            if arguments and set(mode).isdisjoint("wax+"):
                arguments = real_path(arguments[0]), *arguments[1:]
            return function(*arguments, **keywords)

        return redirected

    vars(builtins)["open"] = vars(io)["open"] = reading(io.open, opens=True)
    vars(os)["stat"] = reading(stat)
    for library, names in _READERS.items():
        for name in names if library in sys.modules else []:
            setattr(sys.modules[library], name, reading(getattr(sys.modules[library], name)))
