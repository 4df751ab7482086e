"""Notices calls of forbidden functions, however they were imported or renamed."""

import fnmatch
import functools
from types import FrameType
from typing import Any


class Shortcuts:
    def __init__(self, patterns: list[str], watches_all: bool) -> None:
        self.found: str | None = None
        self._patterns, self._watches_all = patterns, watches_all
        self._modules: dict[str, tuple[str, ...]] = {}

    def watches(self, case: int) -> bool:
        """Tracing doubles the time of a call, so code with no lead to a shortcut is sampled."""
        is_due = self._watches_all or case < 4 or case % 50 == 0
        return bool(self._patterns) and is_due and not self.found

    def trace(self, frame: FrameType, event: str, argument: Any) -> None:
        module = frame.f_globals.get("__name__", "")
        patterns = self._modules.get(module)
        if patterns is None:
            patterns = self._modules[module] = tuple(
                p for p in self._patterns if _covers(p, module)
            )
        if patterns and not self.found:
            name = f"{module}.{frame.f_code.co_name}"
            if _matches(name, patterns) and not _importing(frame):
                self.found = name


def _covers(pattern: str, module: str) -> bool:
    return (
        f"{module}.".startswith(pattern.partition("*")[0]) or pattern.rpartition(".")[0] == module
    )


@functools.cache
def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return not name.endswith("__del__") and any(fnmatch.fnmatchcase(name, p) for p in patterns)


def _importing(frame: FrameType | None) -> bool:
    """Importing a library, even lazily, is not using it."""
    if frame and frame.f_code.co_name == "__getattr__":
        return True
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None
