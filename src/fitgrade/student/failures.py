"""Describes an exception: where in the student's code it arose, and whose doing it may be."""

import errno
import linecache
import os
import re
import socket
import sys
import traceback
from collections.abc import Iterable, Iterator
from functools import cached_property
from types import FrameType, ModuleType
from typing import Any

from msgspec.structs import replace

from fitgrade.sandbox.protocol import Error, Setup
from fitgrade.student.versions import library_behind

DISK_FULL = errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)
DENIED = errno.EPERM, errno.EACCES, errno.EXDEV
# Libraries written in C, such as SQLite, pass on only the words.
_FULL = re.compile(r"no space left on device|disk is full|requested and \d+ written", re.IGNORECASE)
_DENIED = re.compile(r"permission denied|operation not permitted", re.IGNORECASE)
_ALWAYS_DENIED = dict.fromkeys(["os.fork", "os.posix_spawn", "subprocess.Popen"], "another process")
_ALWAYS_DENIED |= dict.fromkeys(["socket.connect", "socket.getaddrinfo"], "the network")


class Failures:
    def __init__(self, setup: Setup, protections: list[str]) -> None:
        self.lost: dict[str, Error] = {}  # names that were left undefined, and why
        self.caught: Error | None = None  # the last denial that the student's code swallowed
        self._setup = setup
        self.is_sandboxed = not {"files", "network", "user"}.isdisjoint(protections)
        self.labels = {cell.label for cell in setup.scripts}  # of the student's code
        self._folders = {setup.scratch, sys.prefix, sys.base_prefix}
        self._folders.update(filter(os.path.isabs, sys.path))
        self._folders.update(map(os.path.dirname, setup.given.values()))

    @cached_property
    def _paths(self) -> re.Pattern[str]:
        longest_first = sorted((f for f in self._folders if len(f) > 1), key=len, reverse=True)
        return re.compile("|".join(rf"{re.escape(f)}\b[/\\]?" for f in longest_first))

    def without_paths(self, text: str) -> str:
        """The grading machine's folders are nobody's business, and differ from run to run."""
        return self._paths.sub("", text)

    def describe(self, error: BaseException) -> Error:
        try:
            text = self.without_paths(str(error)[:2000])[:500].encode(errors="replace").decode()
        except Exception:
            text = ""
        found = self.locate(
            Error(type(error).__name__, text), traceback.walk_tb(error.__traceback__)
        )
        found.bases = [base.__name__ for base in type(error).__mro__[1:-1]]
        found.denial = next(filter(None, map(self._denial, _chain(error))), "")
        if self.caught and not found.denial:  # it may only follow from that
            found.denial = self.caught.denial
        found.version = library_behind(error, text)
        if isinstance(error, MemoryError):
            found.text = f"{text} (the limit is {self._setup.containment.limits.memory_mb} MB)"
        if isinstance(error, ModuleNotFoundError) and error.name:
            found.missing = None if "." in error.name else error.name
        if isinstance(error, NameError | AttributeError):
            found.name = str(error.name or "")[:200]
        is_of_module = isinstance(error, AttributeError) and isinstance(error.obj, ModuleType)
        if (isinstance(error, NameError) or is_of_module) and (cause := self.lost.get(found.name)):
            if not found.label:  # it is the answer itself that is lost
                return replace(cause, name=found.name)
            found.cause = cause.cause or cause
            found.missing, found.denial, found.version = cause.missing, cause.denial, cause.version
        return found

    def locate(self, error: Error, frames: Iterable[tuple[FrameType, int]]) -> Error:
        """At the last of the frames that is the student's."""
        for frame, line in frames:
            if label := self._label_of(frame):
                error.label, error.line = label, line or 0
                error.source = linecache.getline(frame.f_code.co_filename, error.line).strip()[:200]
        return error

    def own_functions(self, frames: Iterable[tuple[FrameType, int]]) -> list[str]:
        names = (frame.f_code.co_qualname for frame, _ in frames if self._label_of(frame))
        return list(dict.fromkeys(names))[:50]

    def notice_denial(self, event: str, arguments: Any) -> None:
        """An audit hook. Code that has a handler of its own may hide a denial behind a fallback."""
        if event not in _ALWAYS_DENIED:
            return
        frames = list(traceback.walk_stack(sys._getframe(1)))[::-1]
        if any(frame.f_code.co_exceptiontable for frame, _ in frames if self._label_of(frame)):
            denial = f"the sandbox denied it {_ALWAYS_DENIED[event]}"
            self.caught = self.locate(Error("PermissionError", denial, denial=denial), frames)

    def _label_of(self, frame: FrameType) -> str:
        label = frame.f_code.co_filename.removeprefix(self._setup.scratch).lstrip("/\\")
        return label if label in self.labels else ""

    def _denial(self, error: BaseException) -> str:
        number = error.errno if isinstance(error, OSError) else None
        words = str(error.args[0]) if error.args and isinstance(error.args[0], str) else ""
        if "can't start new thread" in words:
            return "it met the limit on threads"
        if number in DISK_FULL or _FULL.search(words):
            limit = self._setup.containment.limits.file_mb
            return f"the scratch disk was full, or a file met the limit of {limit} MB"
        if number == errno.EMFILE:
            return "it met the limit on open files"
        is_denied = number in DENIED or isinstance(error, socket.gaierror) or _DENIED.search(words)
        if self.is_sandboxed and is_denied:
            return f"the sandbox denied it {self._what_was_denied(error)}"
        return ""

    def _what_was_denied(self, error: BaseException) -> str:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        modules = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames}
        if "socket" in modules:
            return "the network"
        if modules & {"multiprocessing", "subprocess"}:
            return "another process"
        if isinstance(path := getattr(error, "filename", None), str):
            return f"a use of the file {ascii(os.path.basename(path)[:80])}"
        return "the network, another process, or a use of a file"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
