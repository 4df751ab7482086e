"""Imports a course's own files from memory, so that two courses never share a module."""

import builtins
import traceback
from types import ModuleType
from typing import Any

from fitgrade.course.disk import Disk
from fitgrade.errors import CourseError
from fitgrade.files import Files

MISTAKES = "graders/mistakes.py"
HIDDEN = "graders/hidden"  # the start of the path of any other file that students do not get


class Modules:
    def __init__(self, files: Files, given: Files, disk: Disk) -> None:
        self.files, self._given, self._disk = files, given, disk
        self.loaded: dict[str, ModuleType] = {}

    def load(self, path: str) -> ModuleType:
        if path not in self.loaded:
            module = self.loaded[path] = ModuleType(path.removesuffix(".py").replace("/", "."))
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._importer(path)}
            vars(module)["__file__"] = self._disk.path_of(path)
            try:
                with self._disk.among_given():
                    exec(compile(self.files[path], path, "exec"), vars(module))
            except CourseError:
                raise
            except Exception as error:
                raise slip(error, path, "Fix that line.") from error
        return self.loaded[path]

    def _importer(self, importer: str) -> Any:
        folder = importer.partition("/")[0]

        def import_(name: str, *rest: Any) -> ModuleType:
            file = name.replace(".", "/") + ".py"
            path = file if file in self.files else f"{folder}/{file}"
            if path not in self.files and file in self._given:
                path = f"exercises/{file}"
            if path not in self.files:
                return __import__(name, *rest)
            if is_secret(path) and not is_secret(importer):
                raise CourseError(
                    f"{importer} imports {path}, which students do not receive. "
                    "Use the check's `reference` argument instead."
                )
            return self.load(path)

        return import_


def is_secret(path: str) -> bool:
    return path.startswith(("reference/", HIDDEN)) or path == MISTAKES


def slip(error: BaseException, path: str, remedy: str) -> CourseError:
    """An exception in a course's code, placed at the last line of the course that it passed."""
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.filename.startswith(("graders/", "reference/")):
            path = f"{frame.filename}, line {frame.lineno}"
    return CourseError(f"{path}: {type(error).__name__}: {error}. {remedy}")
