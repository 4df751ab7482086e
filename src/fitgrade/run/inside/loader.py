"""Runs cells and .py files statement by statement, so that one failure loses little."""

import __future__

import ast
import builtins
import contextlib
import copy
import importlib.machinery
import linecache
import marshal
import os
import pickle
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

import numpy as np

from fitgrade.run.inside.magics import Shell
from fitgrade.run.inside.own import Own, is_stub
from fitgrade.run.protocol import At, Channel, Error, Note, Setup, Source

DEFINITIONS = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
NOT_PACKAGES = {"google"}  # google.colab exists only on Colab


class Scope:
    """A module or the notebook, with every callable or module that each of its names has held."""

    def __init__(self, name: str, file: str) -> None:
        self.module, self.file = ModuleType(name), file
        self.names = vars(self.module)
        self.held: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        self.bound_at: dict[str, list[int]] = defaultdict(list)
        self.assigned: set[str] = set()  # names whose latest value came from an assignment
        self.errors: dict[str, Error] = {}  # why a name's definition failed

    def remember(self, names: set[str], position: int) -> None:
        for name in names:
            self.bound_at[name].append(position)
            if callable(value := self.names.get(name)) or isinstance(value, ModuleType):
                self.held[name].append((position, value))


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
            self.notebook.remember(set(self.setup.homes), 0)
        for _ in range(3):
            waiting, self._too_early = self._too_early, []
            for scope, label, statement, position in waiting:
                later = {
                    name: scope.names[name]
                    for name in _bound(statement) & set(scope.names)
                    if any(when > position for when, _ in scope.held[name])
                }
                self._execute(statement, label, scope, position)
                scope.names.update(later)

    def _shell(self) -> Shell:
        return Shell(sys._getframe(1).f_globals, lambda text: self.note(f"{self._label}: {text}"))

    def _run(self, source: Source, scope: Scope) -> None:
        label, failed = source.label, False
        linecache.cache[label] = (0, None, source.code.splitlines(keepends=True), label)
        tree = ast.parse(source.code)
        calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
        self.called.update(call.id for call in calls if isinstance(call, ast.Name))
        for node in _statements(tree.body):
            for statement in chain([node], _passed_over(node, scope)):
                self._position += 1
                if (label, statement.lineno) in self.setup.skip:
                    failed = True
                elif not (failed or self.setup.care) or _defines(statement, self.setup.care):
                    error = self._execute(statement, label, scope, self._position)
                    if error and (error.missing or not failed):
                        self.note(
                            f"{label}, line {statement.lineno}: {error.kind}: {error.text[:200]}. "
                            "The imports, constants and definitions after it still count.",
                            error.missing,
                        )
                    failed = failed or error is not None

    def _execute(self, node: ast.stmt, label: str, scope: Scope, position: int) -> Error | None:
        self._label = label
        self.channel.send(At(label, node.lineno))
        bound, failure = _bound(node), None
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
            if isinstance(error, NameError | ImportError) and _defines(node):
                self._too_early.append((scope, label, node, position))
        if not failure or hasattr(node, "body"):
            scope.assigned -= bound
            scope.assigned |= bound if isinstance(node, ast.Assign | ast.AnnAssign) else set()
            by_magic = isinstance(node, ast.Expr) or "*" in bound
            scope.remember(bound | set(self.setup.homes if by_magic else ()), position)
        return failure

    # The import system's finder and loader, for the student's own files.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        stem = name.removeprefix("exercises.")
        course_file = f"{stem}.py" in self.setup.homes.values()
        mine = name == "exercises" or course_file or stem in self._importable
        if mine and (stem != name or course_file or not _installed(name)):
            return importlib.machinery.ModuleSpec(name, self, is_package=name == "exercises")  # type: ignore[arg-type]
        return None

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


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """With `import a, b` as two statements, so that a missing `a` does not lose `b`."""
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield single
        else:
            yield node


def _passed_over(node: ast.stmt, scope: Scope) -> Iterator[ast.stmt]:
    """Once a block has run: its definitions that an error, caught or not, or a main guard lost."""
    guard = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    if guard or isinstance(node, ast.Try | ast.With):
        for inner in _statements(getattr(node, "body", [])):
            lost = any(n not in scope.names or is_stub(scope.names[n]) for n in _bound(inner))
            if lost and _defines(inner, care=2):
                yield inner


def _defines(node: ast.stmt, care: int = 0) -> bool:
    """Whether it is an import, a constant or a definition, and not the script around them."""
    if isinstance(node, ast.Assign | ast.AnnAssign):
        value = node.value
        calls = value and any(isinstance(part, ast.Call) for part in ast.walk(value))
        return care < 2 or isinstance(value, ast.Lambda) or not calls
    return any(isinstance(part, DEFINITIONS) for part in ast.walk(node))


def _bound(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.alias(name=name, asname=alias):
            return {alias or name.partition(".")[0]}
        case ast.Call() | ast.BinOp() | ast.Lambda() | ast.Expr():
            return set()
    return {name for child in ast.iter_child_nodes(node) for name in _bound(child)}
