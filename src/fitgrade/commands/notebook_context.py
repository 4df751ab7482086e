"""What lies around a running notebook: its course, the student's files and its saved copy."""

import atexit
import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

from fitgrade import files
from fitgrade.cases.draw import cases_for
from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course, bundled, is_course
from fitgrade.errors import CourseError, Refusal, Unreadable
from fitgrade.judge.judge import Judge
from fitgrade.judge.sessions import Sessions
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.sandbox.standby import standby_launcher
from fitgrade.submission.cell_order import Saved
from fitgrade.submission.choose import Work, choose
from fitgrade.submission.ipynb import kind_of, read_json, source_of
from fitgrade.submission.journal import journal
from fitgrade.submission.places import only_checks
from fitgrade.submission.reading import MOST_CELLS

RUNNING_NOTEBOOK = "your notebook.ipynb"
WHERE_TO_WORK = (
    "Put the handout's zip beside this notebook and run the first cell, or open the notebook "
    "from the exercises folder of the unzipped handout."
)


class NotebookContext:
    """It lasts as long as the kernel, so that only the first check waits for its set-up."""

    adopted: "NotebookContext | None" = None  # that of a handout's zip

    def __init__(self, root: Path) -> None:
        self.root, self.course = root, Course.read(root)
        self._stack = ExitStack()
        self._sessions: Sessions | None = None
        self._others: dict[str, bytes] = {}  # the other files, as the last check found them
        self._code: list[str] = []  # and the cells

    @cached_property
    def launcher(self) -> Launcher:
        atexit.register(self.close)
        starting = standby_launcher(self.course.settings, self.course.variables)
        return self._stack.enter_context(starting)

    def close(self) -> None:
        self._end_sessions()
        self._stack.close()

    @cached_property
    def cases(self) -> Cases:
        launcher = self.launcher if self.course.has_reference else None
        return cases_for(self.course, 0, launcher=launcher)

    @contextmanager
    def judging(self, sources: list[str], only: list[str]) -> Iterator[Judge]:
        """In another process, which spares the notebook, and goes on from the last check."""
        sources = sources[-MOST_CELLS + 1 :]
        cells = [{"cell_type": "code", "source": source} for source in sources or ["pass"]]
        work = self._work(json.dumps({"cells": cells}).encode(), "\n".join(sources))
        work.live = True
        others = {name: data for name, data in work.files.items() if name != RUNNING_NOTEBOOK}
        if self._sessions and others != self._others:
            self._end_sessions()
        judge = Judge(
            self.course,
            self.cases,
            work,
            self.launcher,
            Containment("if-available"),
            only=only,
            repairs=True,
            sessions=self._sessions,
        )
        code = [source for source in sources if not only_checks(source)]
        budget = judge.sessions.budget
        budget.seconds, budget.timed_out = 0, set()
        if code[: len(self._code)] != self._code:  # a cell that hung may now have what it lacked
            budget.stopped.clear()
        self._sessions, self._others, self._code = judge.sessions, others, code
        try:
            yield judge
        except BaseException:
            self._end_sessions()
            raise

    def _end_sessions(self) -> None:
        if self._sessions:
            self._sessions.close()
        self._sessions = None

    def scripts(self) -> dict[str, Path]:
        """The .py files in which answers may be, as `pytest graders` would find them."""
        here, expected = Path.cwd(), set(self.cases.file_by_name.values())
        paths = [here / file for file in sorted(expected) if file.endswith(".py")]
        if here.is_relative_to(self.root):
            paths += sorted(self.root.glob("exercises/*.py"))
        return {p.name: p for p in paths[::-1] if p.is_file() and p.name not in self.cases.given}

    def _work(self, notebook: bytes, code: str) -> Work:
        found = {file: path.read_bytes() for file, path in self.scripts().items()}
        # A home folder holds much else, so any other file comes along only if the code names it.
        others = [path for path in Path.cwd().iterdir() if path.name not in self.cases.given]
        while True:
            texts = [code, *(files.text(found[file]) for file in found if file.endswith(".py"))]
            named = [p for p in others if p.name not in found and _is_named(p, "\n".join(texts))]
            if not named:
                return choose(found | {RUNNING_NOTEBOOK: notebook}, self.cases.wanted)
            found |= {path.name: path.read_bytes() for path in named}


def _is_named(path: Path, code: str) -> bool:
    if path.suffix in (".ipynb", ".zip") or not path.is_file():
        return False
    imports = rf"(?m)^\s*(from|import|%run) .*\b{re.escape(path.stem)}\b"
    return path.name in code or (path.suffix == ".py" and bool(re.search(imports, code)))


def adopt(root: Path) -> None:
    """Check against a handout that is unpacked elsewhere, and bring its data files here."""
    old, new = NotebookContext.adopted, NotebookContext(root)
    if old and old.course.files == new.course.files:  # the first cell was only run again
        new = old
    elif old:
        old.close()
    NotebookContext.adopted = new
    _ = new.launcher  # it loads the libraries while the student is still reading
    for name in new.cases.given:
        if not Path(name).exists():
            files.write(Path(name), new.course.given[name])


def notebook_context() -> NotebookContext:
    if NotebookContext.adopted:
        return NotebookContext.adopted
    here = Path.cwd()
    for folder in here, *here.parents:
        if is_course(folder):
            return _context_at(folder)
    try:
        root = bundled()
    except CourseError as error:
        raise Refusal(f"The course's checks are not here. {WHERE_TO_WORK}") from error
    return _context_at(root)


_context_at = cache(NotebookContext)


def saved_notebook() -> Saved | None:
    """The file that Jupyter or VS Code names, or else the one with most of the cells that ran."""
    named = journal().names.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    path = Path(Path(named).name)
    is_named = path.suffix == ".ipynb" and path.is_file()
    paths = [path] if is_named else list(Path().glob("*.ipynb"))
    entries = journal().entries
    ids, sources = {each.id for each in entries if each.id}, {e.source.strip() for e in entries}
    found = []
    for each in paths:
        with suppress(OSError, Unreadable):
            cells = read_json(each.read_bytes(), each.name)["cells"]
            code = [(str(c.get("id", "")), source_of(c)) for c in cells if kind_of(c) == "code"]
            shared = sum(id in ids or source.strip() in sources for id, source in code)
            # Two copies of one handout have the same ids, so only a lone notebook is sure to be it.
            is_certain = len(paths) == 1
            if shared:
                found.append((shared, Saved(each.name, code, each.stat().st_mtime, is_certain)))
    return max(found, key=lambda pair: (pair[0], pair[1].saved_at))[1] if found else None
