"""Imports the student's own .py files, wherever they lie, going on past a statement that fails."""

import linecache
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from fitgrade.sandbox.protocol import Setup
from fitgrade.submission.cells import Cell

PACKAGE = "exercises"  # exercise files import one another as `a`, `.a` or `exercises.a`


class OwnModules:
    """A finder and loader for the import system. `run` runs a file in a namespace."""

    def __init__(self, setup: Setup, run: Callable[[Cell, dict[str, Any]], None]) -> None:
        self._setup, self._run, self._folder = setup, run, os.getcwd()
        self._scripts = {script.file: script for script in setup.scripts}
        self._answer_modules = {
            Path(path).stem for path in setup.file_by_name.values() if path.endswith(".py")
        }
        self._known = {PACKAGE, *self._answer_modules}
        self._known.update(*(PurePosixPath(file).with_suffix("").parts for file in self._scripts))
        self.loaded: dict[str, ModuleType] = {}  # by file
        self._started: set[str] = set()
        for file, script in self._scripts.items():
            linecache.cache[file] = 0, None, script.source.splitlines(keepends=True), file

    def load(self, file: str) -> ModuleType:
        """As an import would, even if its name is not one that can be imported."""
        if file not in self.loaded:
            name = PurePosixPath(file).stem
            found = self.find_spec(name)
            if not found or found.loader_state != file:
                name = f"submission_{len(self.loaded)}"
            module = sys.modules[name] = self.create_module(self._spec(name, file))
            self._start(file, module)
        return self.loaded[file]

    def path_of(self, file: str) -> str:
        return os.path.join(self._setup.scratch, file)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.rpartition(".")[2] not in self._known or name in sys.stdlib_module_names:
            return None
        if name == PACKAGE:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [self._folder, self.path_of(PACKAGE)]
            return spec
        if found := PathFinder.find_spec(name, path):  # an installed package comes first
            file = Path(os.path.abspath(found.origin or "/")).as_posix()
            file = file.removeprefix(f"{Path(self._setup.scratch).as_posix()}/")
            if self._is_as_handed_in(file):
                return self._spec(name, file, found.submodule_search_locations)
            return None
        if file := self._by_name(name):
            return self._spec(name, file)
        # One of the course's files that was not handed in answers nothing.
        is_absent = name.removeprefix(f"{PACKAGE}.") in self._answer_modules
        return ModuleSpec(name, None, is_package=True) if is_absent else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        file = spec.loader_state
        if file not in self.loaded:
            self.loaded[file] = ModuleType(spec.name)
            package = spec.parent or PACKAGE
            vars(self.loaded[file]).update(__file__=self.path_of(file), __package__=package)
        return self.loaded[file]

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        self._start(module.__spec__.loader_state, module)

    def _start(self, file: str, module: ModuleType) -> None:
        if file not in self._started:
            self._started.add(file)
            self._run(self._scripts[file], vars(module))

    def _spec(self, name: str, file: str, folders: Any = None) -> ModuleSpec:
        spec = ModuleSpec(name, self, loader_state=file)  # type: ignore[arg-type]
        spec.submodule_search_locations = folders
        return spec

    def _is_as_handed_in(self, file: str) -> bool:
        """A file that a cell has written since is Python's to import."""
        data = self._setup.files.get(file)
        return file in self._scripts and data == Path(self.path_of(file)).read_bytes()

    def _by_name(self, module: str) -> str:
        """The student's sys.path may name a folder as it was called on their own machine."""
        ending = f"/{module.removeprefix(f'{PACKAGE}.').replace('.', '/')}.py"
        files = [file for file in self._scripts if f"/{file}".endswith(ending)]
        searched = {PurePosixPath(folder.replace("\\", "/")).name for folder in map(str, sys.path)}
        return max(files, key=lambda file: PurePosixPath(file).parent.name in searched, default="")
