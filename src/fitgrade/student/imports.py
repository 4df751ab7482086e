"""Importing one of the student's own files gives a module that runs only what is asked of it."""

import contextlib
import importlib.machinery
import os
import re
import sys
from collections.abc import Callable
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from fitgrade.submission.answers import Answers


class OwnModules:
    """A finder and loader for the import system. `value` takes a file, or None, and a name."""

    def __init__(
        self,
        answers: Answers,
        value: Callable[[str | None, str], Any],
        assign: Callable[[str, str, Any], None],
    ) -> None:
        self._answers, self._value, self._assign = answers, value, assign
        self._scripts = [file for file in answers.sources if file.endswith(".py")]
        self._homes = {PurePosixPath(home).stem for home in answers.wanted.homes.values()}
        self.imported: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        short = name.removeprefix("exercises.")
        is_folder = any(f"/{short.replace('.', '/')}/" in f"/{file}" for file in self._scripts)
        is_own = name == "exercises" or is_folder or self._file(short) is not None
        if short in self._homes or (is_own and (short != name or not _installed(name))):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        short = module.__name__.removeprefix("exercises.")
        file = self._file(short)
        module.__path__ = [os.getcwd()] if short == "exercises" else []
        names = set(self._answers.program(file).writers) if file else set()
        homes = self._answers.wanted.homes
        names |= {name for name in homes if PurePosixPath(homes[name]).stem == short}
        self.imported |= {file} if file else set()

        def value(name: str) -> Any:
            if name == "__all__":
                used = self._words_outside(file)
                passed_on = (self._all_names() - names) & used if "*" in names else set()
                return sorted(names & used) + [n for n in sorted(passed_on) if hasattr(module, n)]
            if name in names or ("*" in names and not name.startswith("__")):
                return self._value(file, name)
            raise AttributeError(f"module {short!r} has no attribute {name!r}")

        def assign(module: ModuleType, name: str, new: Any) -> None:
            is_imports_doing = name.startswith("__") or f"{module.__name__}.{name}" in sys.modules
            if file and not is_imports_doing:
                for other in value("__all__"):  # a real import has run them all by now
                    with contextlib.suppress(Exception):
                        value(other)
                self._assign(file, name, new)
            vars(module)[name] = new

        vars(module)["__getattr__"] = value
        module.__class__ = type("module", (ModuleType,), {"__setattr__": assign})

    def _file(self, module: str) -> str | None:
        """The student's sys.path may name a folder as it was called on their own machine."""
        path = module.replace(".", "/")
        endings = f"/{path}.py", f"/{path}/__init__.py"
        files = [file for file in self._scripts if f"/{file}".endswith(endings)]
        searched = [os.path.abspath(folder) for folder in [os.getcwd(), *sys.path]]

        def nearness(file: str) -> tuple[bool, ...]:
            folder = PurePosixPath(file).parent.as_posix()
            put_first = re.compile(rf"path\.insert\(.*\b{re.escape(PurePosixPath(folder).name)}\b")
            is_first = folder != "." and any(map(put_first.search, self._code_outside(file)))
            on_path = any(each.replace("\\", "/").endswith(f"/{folder}") for each in searched)
            is_named = PurePosixPath(folder).name in self._words_outside(file)
            return file in self._answers.chosen, is_first, on_path or folder == ".", is_named

        return max(files, key=nearness) if files[1:] else next(iter(files), None)

    def _all_names(self) -> set[str]:
        return {name for file in self._scripts for name in self._answers.program(file).bindings}

    def _words_outside(self, file: str | None) -> set[str]:
        return {word for code in self._code_outside(file) for word in re.findall(r"\w+", code)}

    def _code_outside(self, file: str | None) -> list[str]:
        others = [cells for other, cells in self._answers.sources.items() if other != file]
        return [cell.code for cells in others for cell in cells]


def _installed(name: str) -> bool:
    """An installed package wins over a student's file of the same name."""
    top = name.partition(".")[0]
    folders = [folder for folder in sys.path if os.path.isabs(folder) and folder != os.getcwd()]
    found = importlib.machinery.PathFinder.find_spec(top, folders)
    return top in sys.stdlib_module_names or (found is not None and found.loader is not None)
