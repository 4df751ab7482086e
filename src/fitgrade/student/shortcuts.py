"""Notices calls of forbidden functions, however they were imported or renamed."""

import fnmatch
import functools
from types import FrameType
from typing import Any

from fitgrade.submission.effects import DYNAMIC
from fitgrade.submission.statements import Statement

# With these, code can reach a function without naming it.
INDIRECT = DYNAMIC | {"getattr", "attrgetter", "__dict__", "__import__", "importlib", "modules"}


class Shortcuts:
    def __init__(self, patterns: list[str], in_use: list[Statement]) -> None:
        """`in_use` grows, since an import within a call runs more of the student's code."""
        self.found: str | None = None
        self._patterns, self._in_use = patterns, in_use
        self._modules: dict[str, tuple[str, ...]] = {}
        self._leads = INDIRECT | set(map(_last_name, patterns))
        self._read, self._has_lead = 0, False

    def watches(self, case: int) -> bool:
        """Tracing doubles the time of a call, so code with no lead to a shortcut is sampled."""
        if self.found:  # one is enough
            return False
        while self._read < len(self._in_use):
            self._has_lead |= not self._leads.isdisjoint(self._in_use[self._read].words)
            self._read += 1
        return bool(self._patterns) and (self._has_lead or case < 4 or case % 50 == 0)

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


def _last_name(pattern: str) -> str:
    """`scipy` of `scipy.*`, and `median` of `numpy.*.median`."""
    return next((part for part in pattern.split(".")[::-1] if part.isidentifier()), "")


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
