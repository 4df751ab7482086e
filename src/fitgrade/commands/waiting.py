"""`with once_solved():` in a lesson: a demonstration that bears with unfinished answers."""

import contextlib
import importlib
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fitgrade.commands.notebook_context import NotebookContext, notebook_context
from fitgrade.errors import Refusal
from fitgrade.submission.choose import started_in
from fitgrade.submission.journal import journal


@contextlib.contextmanager
def with_answers() -> Iterator[None]:
    """Within the block, an answer in its .py file counts before a cell's, as in the grade."""
    names, used, from_files = journal().names, [], {}
    with contextlib.suppress(Refusal):  # `check` explains a missing course
        words = set(re.findall(r"\w+", journal().latest))
        used = [name for name in notebook_context().course.parts if name in words]
        from_files = _from_files(notebook_context(), used)
    from_cells = {name: names[name] for name in from_files if name in names}
    names.update(from_files)
    try:
        yield
    except Exception as error:
        print(_why_stopped(error, used))
    finally:
        for name in from_files:
            names.pop(name, None)
        names.update(from_cells)


def _why_stopped(error: Exception, used: list[str]) -> str:
    if isinstance(error, NotImplementedError):
        stub = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1].f_code
        return f"This cell is waiting for {stub.co_qualname}. Solve it, then run this again."
    if isinstance(error, NameError) and error.name in used:
        return f"This cell is waiting for {error.name}. Run its cell, then run this again."
    stopped = f"This cell stopped at {type(error).__name__}: {error}"
    if not used:
        return stopped
    return f"{stopped}\nIt uses your {', '.join(used)}. Run check() to see which needs work."


def _from_files(here: NotebookContext, names: list[str]) -> dict[str, Any]:
    found, wanted, scripts = {}, here.cases.wanted, here.scripts()
    for file, path in scripts.items():
        expected = [name for name in names if wanted.file_by_name.get(name) == file]
        if not expected:
            continue
        answered = started_in(file, path.read_bytes(), wanted, lambda node: False)
        for name in answered.intersection(expected):
            try:
                found[name] = getattr(_import_afresh(path, scripts.values()), name)
            except Exception as error:
                print(f"{name} cannot be taken from {file}: {type(error).__name__}: {error}")
    return found


def _import_afresh(path: Path, scripts: Iterable[Path]) -> object:
    """The file may have been edited since the last cell, and so may those that it imports."""
    for script in scripts:
        for name in script.stem, f"exercises.{script.stem}":
            if getattr(sys.modules.get(name), "__file__", None) == str(script):
                del sys.modules[name]
    search_path, writes_none = sys.path[:], sys.dont_write_bytecode
    sys.path[:0] = str(path.parent), str(path.parent.parent)
    sys.dont_write_bytecode = True  # a cached copy would hide an edit within the same second
    try:
        importlib.invalidate_caches()
        return importlib.import_module(path.stem)
    finally:
        sys.path[:], sys.dont_write_bytecode = search_path, writes_none
