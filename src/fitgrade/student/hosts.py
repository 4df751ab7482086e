"""Stands in for what the student's notebook had around it: Otter, OK, and Colab with its Drive."""

import importlib.machinery
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from fitgrade.sandbox.protocol import Setup

IDLE = "otter", "client.api", "google.colab"
COLAB_FOLDERS = "/content", "drive/", "gdrive/"


class _Idle(ModuleType):
    """Any use of it does nothing."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self

    def _ipython_display_(self) -> None:
        """It shows nothing."""


class _IdleFinder:
    """A finder and loader for the import system."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._folder = setup, os.getcwd()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        is_idle = any(f"{name}.".startswith(f"{idle}.") for idle in IDLE)
        is_parent = any(idle.startswith(f"{name}.") for idle in IDLE)
        if is_idle or (is_parent and not importlib.machinery.PathFinder.find_spec(name)):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _Idle(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__.startswith("google.colab"):
            vars(module)["upload"] = self._upload
        if module.__name__ == "google.colab":
            for name in "chdir", "listdir":
                setattr(os, name, self._in_working_folder(getattr(os, name)))

    def _upload(self, *arguments: Any, **keywords: Any) -> dict[str, bytes]:
        """The course's data, and then any that the student handed in."""
        found = {name: Path(path).read_bytes() for name, path in self._setup.given.items()}
        found |= self._setup.files
        return {
            Path(n).name: data for n, data in found.items() if not n.endswith((".py", ".ipynb"))
        }

    def _in_working_folder(self, function: Any) -> Any:
        def redirected(path: Any = ".") -> Any:
            is_colabs = str(path).startswith(COLAB_FOLDERS) and not os.path.isdir(path)
            return function(self._folder if is_colabs else path)

        return redirected


def stand_in_for_hosts(setup: Setup) -> None:
    sys.meta_path.insert(0, _IdleFinder(setup))
