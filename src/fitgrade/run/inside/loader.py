"""Runs cells and .py files statement by statement, so that one failure loses little."""

import __future__

import ast
import builtins
import contextlib
import importlib.machinery
import linecache
import marshal
import os
import pickle
import random
import sys
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

import numpy as np

from fitgrade.run.inside.magics import Shell
from fitgrade.run.inside.own import Own
from fitgrade.run.inside.scope import Scope
from fitgrade.run.inside.statements import (
    DEFINITIONS,
    bound_by,
    defines,
    leftovers,
    reads_global,
    statements,
)
from fitgrade.run.protocol import At, Channel, Error, Note, Setup, Source

NOT_PACKAGES = {"google"}  # google.colab exists only on Colab
USUAL_IMPORTS = {"np": "numpy", "pd": "pandas", "math": "math"}


class Loader:
    def __init__(self, channel: Channel, setup: Setup) -> None:
        self.channel, self.setup, self.own = channel, setup, Own(setup.scratch)
        self.scripts = {script.file: script for script in setup.scripts}
        self.notebook = Scope("__main__", setup.cells[-1].file if setup.cells else "the notebook")
        self.modules: dict[str, Scope] = {}
        self.called: set[str] = set()
        self._too_early: list[tuple[Scope, str, ast.stmt, int]] = []
        self._position, self._label = 0, ""

        first = setup.cells[-1].file if setup.cells else next(iter(setup.answers), "")
        folder = PurePosixPath(first).parent
        beside = [file for file in self.scripts if PurePosixPath(file).parent == folder]
        self._importable = {PurePosixPath(f).stem: f for f in beside + setup.answers[::-1]}
        os.chdir(folder)
        sys.path.append(os.getcwd())
        sys.meta_path.insert(0, self)
        sys.modules["__main__"] = self.notebook.module
        vars(builtins).update(display=print, get_ipython=self._shell)
        seed()

    def note(self, text: str, missing: str | None = None) -> None:
        self.channel.send(Note(text[:600], missing))

    def run_cell(self, cell: Source) -> None:
        self._run(cell, self.notebook)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            with contextlib.suppress(Exception):
                pyplot.close("all")

    def finish(self) -> None:
        """Load the .py answers, then retry what came before the things it needs."""
        for file in self.setup.answers:
            self._module(file)
        if self.setup.live:
            # Sent by the notebook's own owner. No pickle ever travels the other way.
            self.notebook.names.update(pickle.loads(self.setup.live))
            self.notebook.remember(set(self.setup.homes), 0, "")
        self._supply_imports()
        for _ in range(3):
            waiting, self._too_early = self._too_early, []
            for scope, label, statement, position in waiting:
                later = {
                    name: scope.names[name]
                    for name in bound_by(statement) & set(scope.names)
                    if any(binding.position > position for binding in scope.held(name))
                }
                self._execute(statement, label, scope, position)
                scope.names.update(later)

    def _supply_imports(self) -> None:
        """A deleted import lives on in the student's kernel, so they cannot see that it is gone."""
        for name, module in USUAL_IMPORTS.items():
            if name in self.notebook.names or self.notebook.held(name):
                continue
            if cell := next((c for c in self.setup.cells if reads_global(c.code, name)), None):
                with contextlib.suppress(ImportError):
                    self.notebook.names[name] = importlib.import_module(module)
                    self.note(f"{cell.label}: {name} is not imported. It counts as {module}.")

    def _shell(self) -> Shell:
        return Shell(sys._getframe(1), lambda text: self.note(f"{self._label}: {text}"))

    def _run(self, source: Source, scope: Scope) -> None:
        label, failed = source.label, False
        linecache.cache[label] = (0, None, source.code.splitlines(keepends=True), label)
        tree = ast.parse(source.code)
        calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
        self.called.update(call.id for call in calls if isinstance(call, ast.Name))

        def attempt(statement: ast.stmt, position: int) -> bool:
            """Whether it was tried and failed."""
            nonlocal failed
            if (label, statement.lineno) in self.setup.skip:
                return (failed := True)
            if (failed or self.setup.care) and not defines(statement, self.setup.care):
                return False
            error = self._execute(statement, label, scope, position)
            if error and (error.missing or not failed):
                lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
                line = error.line if error.label == label and error.line in lines else lines.start
                self.note(
                    f"{label}, line {line}: {error.summary.rstrip('.')}. "
                    "The imports, constants and definitions after it still count.",
                    error.missing,
                )
            failed = failed or error is not None
            return error is not None

        for node in statements(tree.body):
            position = self._position = self._position + 1
            for rest in leftovers(node, scope.names, attempt(node, position)):
                attempt(rest, position)

    def _execute(self, node: ast.stmt, label: str, scope: Scope, position: int) -> Error | None:
        self._label = label
        self.channel.send(At(label, node.lineno))
        bound, failure = bound_by(node), None
        try:
            flags = __future__.annotations.compiler_flag  # an annotation must not lose a function
            exec(compile(ast.Module([node], []), label, "exec", flags), scope.names)
        except BaseException as error:
            failure = self.own.error(error)
            failure.label, failure.line = failure.label or label, failure.line or node.lineno
            if failure.missing in NOT_PACKAGES:
                failure.missing = None
            if failure.missing:
                self.own.lost |= dict.fromkeys(bound, failure.missing)
            if isinstance(node, DEFINITIONS):
                scope.errors |= dict.fromkeys(bound, failure)
            if isinstance(error, NameError | ImportError) and defines(node):
                self._too_early.append((scope, label, node, position))
        if not failure or hasattr(node, "body"):
            scope.assigned -= bound
            scope.assigned |= bound if isinstance(node, ast.Assign | ast.AnnAssign) else set()
            by_magic = isinstance(node, ast.Expr) or "*" in bound
            scope.remember(bound | set(self.setup.homes if by_magic else ()), position, label)
        return failure

    # The import system's finder and loader, for the student's own files.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        stem = name.removeprefix("exercises.")
        course_file = f"{stem}.py" in self.setup.homes.values()
        if not course_file and name not in self._importable:
            self._look_further(name)
        mine = name == "exercises" or course_file or stem in self._importable
        if mine and (stem != name or course_file or not _installed(name)):
            return importlib.machinery.ModuleSpec(name, self, is_package=name == "exercises")  # type: ignore[arg-type]
        return None

    def _look_further(self, name: str) -> None:
        """The student's sys.path may name a folder as it was called on their own machine."""
        files = [file for file in self.scripts if PurePosixPath(file).stem == name]
        if files and not _installed(name) and not importlib.machinery.PathFinder.find_spec(name):
            self._importable[name] = files[0]
            self.note(f"{self._label}: {name} is not on the path. It counts as {files[0]}.")

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        stem = name.removeprefix("exercises.")
        if stem in self._importable:
            sys.modules[name] = self._module(self._importable[stem], name).module
        elif name != "exercises":
            # A course file that was not handed in: its exercises may be answered elsewhere.
            self.scripts[f"{stem}.py"] = Source(f"{stem}.py", f"{stem}.py", "")
            sys.modules[name] = self._module(f"{stem}.py", name).module

    def _module(self, file: str, imported_as: str | None = None) -> Scope:
        if file not in self.modules:
            stem = PurePosixPath(file).stem
            scope = self.modules[file] = Scope(f"exercises.{stem}", file)
            path = os.path.join(self.setup.scratch, file)
            scope.names.update(__file__=path, __package__="exercises")
            # Registered before it runs, as Python does, for files that import each other.
            sys.modules[scope.module.__name__] = scope.module
            if imported_as:
                sys.modules[imported_as] = scope.module
            self._run(self.scripts[file], scope)
            for name, home in self.setup.homes.items():
                if home == f"{stem}.py":
                    scope.names.setdefault(name, placeholder(name, self.setup.exercises))
        return self.modules[file]


def live_code(compiled: bytes, lines: list[str]) -> Any:
    """Rebuilds the code of a live definition, with the lines that an error will quote."""
    code = marshal.loads(compiled)
    linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def seed() -> None:
    """Code that draws random numbers gets the same verdict every time."""
    random.seed(0)
    np.random.seed(0)


def placeholder(name: str, exercises: list[str]) -> Any:
    """A stub for an exercise that is missing, so that those which use it can be judged."""

    def stub(*arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError

    methods = [id.partition(".")[2] for id in exercises if id.startswith(f"{name}.")]
    return type(name, (), dict.fromkeys(methods, stub)) if methods else stub


def _installed(name: str) -> bool:
    found = importlib.machinery.PathFinder.find_spec(name, sys.path[:-1])
    return name in sys.stdlib_module_names or (found is not None and found.loader is not None)
