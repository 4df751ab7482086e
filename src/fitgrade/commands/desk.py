"""What lies around a running notebook: its course, the student's files and its saved copy."""

import atexit
import json
import os
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from fitgrade import files
from fitgrade.cases.draw import cases_for
from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course, bundled, is_course
from fitgrade.errors import CourseError, Refusal, Unreadable
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.standby import standby_launcher
from fitgrade.submission.choose import Work, choose
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.journal import journal
from fitgrade.submission.reading import MOST_CELLS

HISTORY = "your notebook.ipynb"
WHERE_TO_WORK = (
    "Put the handout's zip beside this notebook and run the first cell, or open the notebook "
    "from the exercises folder of the unzipped handout."
)


@dataclass(frozen=True)
class Saved:
    """A notebook as it is on disk, which is what a student hands in."""

    name: str
    data: bytes
    sources: set[str]
    saved_at: float


class Desk:
    """It lasts as long as the kernel, so that only the first check waits for its set-up."""

    adopted: "Desk | None" = None  # that of a handout's zip

    def __init__(self, root: Path) -> None:
        self.root, self.course = root, Course.read(root)
        self._stack = ExitStack()

    @cached_property
    def launcher(self) -> Launcher:
        atexit.register(self.close)
        starting = standby_launcher(self.course.settings, self.course.variables)
        return self._stack.enter_context(starting)

    def warm_up(self) -> Launcher:
        """Starts to load the libraries, while the student is still reading."""
        return self.launcher

    def close(self) -> None:
        self._stack.close()

    @cached_property
    def cases(self) -> Cases:
        launcher = self.launcher if self.course.has_reference else None
        return cases_for(self.course, 0, launcher=launcher)

    def live_work(self) -> Work:
        sources = [entry.source for entry in journal().entries[-MOST_CELLS + 1 :]]
        cells = [{"cell_type": "code", "source": source} for source in [*sources, "pass"]]
        work = self._work(HISTORY, json.dumps({"cells": cells}).encode(), "\n".join(sources))
        work.live, work.has_drafts = True, journal().has_drafts
        return work

    def saved_work(self, saved: Saved) -> Work:
        return self._work(saved.name, saved.data, "\n".join(saved.sources))

    def scripts(self) -> dict[str, Path]:
        """The .py files in which answers may be, as `pytest graders` would find them."""
        here, homes = Path.cwd(), set(self.cases.homes.values())
        paths = [here / home for home in sorted(homes) if home.endswith(".py")]
        if here.is_relative_to(self.root):
            paths += sorted(self.root.glob("exercises/*.py"))
        return {p.name: p for p in paths[::-1] if p.is_file() and p.name not in self.cases.given}

    def _work(self, name: str, notebook: bytes, code: str) -> Work:
        found = {file: path.read_bytes() for file, path in self.scripts().items()}
        # A home folder holds much else, so any other file comes along only if the code names it.
        others = [path for path in Path.cwd().iterdir() if path.name not in self.cases.given]
        while True:
            texts = [code, *(files.text(found[file]) for file in found if file.endswith(".py"))]
            named = [p for p in others if p.name not in found and _is_named(p, "\n".join(texts))]
            if not named:
                return choose(found | {name: notebook}, self.cases.wanted)
            found |= {path.name: path.read_bytes() for path in named}


def _is_named(path: Path, code: str) -> bool:
    if path.suffix in (".ipynb", ".zip") or not path.is_file():
        return False
    imports = rf"(?m)^\s*(from|import|%run) .*\b{re.escape(path.stem)}\b"
    return path.name in code or (path.suffix == ".py" and bool(re.search(imports, code)))


def adopt(root: Path) -> None:
    """Check against a handout that is unpacked elsewhere, and bring its data files here."""
    old, new = Desk.adopted, Desk(root)
    if old and old.course.files == new.course.files:  # the first cell was only run again
        new = old
    elif old:
        old.close()
    Desk.adopted = new
    new.warm_up()
    for name in new.cases.given:
        if not Path(name).exists():
            files.write(Path(name), new.course.given[name])


def desk() -> Desk:
    if Desk.adopted:
        return Desk.adopted
    here = Path.cwd()
    for folder in here, *here.parents:
        if is_course(folder):
            return _desk_at(folder)
    try:
        root = bundled()
    except CourseError as error:
        raise Refusal(f"The course's checks are not here. {WHERE_TO_WORK}") from error
    return _desk_at(root)


@cache
def _desk_at(root: Path) -> Desk:
    return Desk(root)


def saved_notebook() -> Saved | None:
    """The file that Jupyter or VS Code names, or else the one with most of the cells that ran."""
    named = journal().names.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    path = Path(Path(named).name)
    paths = [path] if path.suffix == ".ipynb" and path.is_file() else Path().glob("*.ipynb")
    ran = {entry.source.strip() for entry in journal().entries}
    found = []
    for path in paths:
        with suppress(OSError, Unreadable):
            data = path.read_bytes()
            sources = {source.strip() for _, source in all_cells(data)}
            if sources & ran:
                found.append(Saved(path.name, data, sources, path.stat().st_mtime))
    return max(found, key=lambda each: (len(each.sources & ran), each.saved_at), default=None)
