"""Runs an edit of the student's code in the place of their own, and counts its steps."""

import contextlib
import copy
import functools
import os
import random
import sys
from collections.abc import Sized
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np
from msgspec.structs import replace

from fitgrade import wire
from fitgrade.sandbox import confinement
from fitgrade.sandbox import protocol as p
from fitgrade.student.failures import Failures
from fitgrade.student.run import Names, Run

MEMORY_MB = 200  # more than it has used, so that a list which doubles in a loop fails soon
MOST_NAMES = 300
CHANGES = "shutil. subprocess. socket. os.remove os.rename os.rmdir os.mkdir os.ch os.truncate "
CHANGES += "os.system os.exec os.spawn os.posix_spawn os.fork os.kill os.startfile sqlite3.connect"
_CHANGES = tuple(CHANGES.split())


class OutOfSteps(RecursionError):
    """As after too deep a call, the rest of the batch is not run."""


class Candidates:
    def __init__(self, setup: p.Setup, failures: Failures, run: Run) -> None:
        self._limits, self._failures, self._run = setup.containment.limits, failures, run
        self._saved: dict[str, Names] = {}  # by label: the names before the first candidate
        self._random: tuple[Any, Any] | None = None
        self._request, self._report, self._depth = p.Try([], 0), p.Tried(), 0
        self._ended: set[CodeType] = set()
        self._own: set[str | None] = set()  # the names of the student's modules

    def begin(self, request: p.Try) -> p.Tried:
        """Steps are counted until the next Try."""
        sys.settrace(None)
        sys.setprofile(None)
        report, self._report, self._request, self._depth = self._report, p.Tried(), request, 0
        self._ended.clear()
        self._restore(request.statements)
        self._own = {self._run.names_of(label).get("__name__") for label in self._failures.labels}
        try:
            for statement in request.statements:
                self._execute(statement)
        except BaseException as error:
            report.error = self._failures.describe(error)
        return report

    def _restore(self, statements: list[p.CellToRun]) -> None:
        if self._random is None:
            self._random = random.getstate(), np.random.get_state()
            confinement.set_limits(replace(self._limits, memory_mb=MEMORY_MB))
            if not self._failures.is_sandboxed:
                sys.addaudithook(_refuse_changes)
        if not self._request.only_defines:
            random.setstate(self._random[0])
            np.random.set_state(self._random[1])
            self._run.close_figures()
        for label in {statement.label for statement in statements} - self._saved.keys():
            self._failures.labels.add(label)
            self._saved[label] = dict(self._run.names_of(label))
        for label, saved in self._saved.items():
            names = self._run.names_of(label)
            for name in names.keys() - saved.keys():
                del names[name]
            names.update(saved)

    def _execute(self, statement: p.CellToRun) -> None:
        code = _compiled(statement.source, statement.label, statement.line)
        names, saved = self._run.names_of(statement.label), self._saved[statement.label]
        for name in code.co_names:  # it may change them in place
            if name in saved and names.get(name) is saved[name] and not callable(saved[name]):
                with contextlib.suppress(Exception):
                    names[name] = copy.deepcopy(saved[name])
        self._run.reseed(statement)
        sys.settrace(self._on_call)
        exec(code, names)
        sys.settrace(None)
        names.update({right.name: wire.decode(right.value) for right in statement.values})
        self._run.watch(names)
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        is_own = frame.f_globals.get("__name__") in self._own  # f_code would call the audit hooks
        if is_own or self._depth:
            self._step()
        self._depth += is_own
        return self._on_line if is_own else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._depth -= event == "return"
        if self._request.observes:
            self._observe(frame, event)
        if event == "line":
            self._step()
        return self._on_line

    def _step(self) -> None:
        self._report.steps += 1
        if self._report.steps > self._request.most_steps:
            self._depth = 0
            sys.setprofile(self._trace_again)  # raising ends the trace, and the code may go on
            raise OutOfSteps

    def _trace_again(self, frame: FrameType, event: str, argument: Any) -> None:
        sys.setprofile(None)
        sys.settrace(self._on_call)

    def _observe(self, frame: FrameType, event: str) -> None:
        """Each line, and what the names hold as a function first ends."""
        report = self._report
        report.lines.add((frame.f_code.co_filename, frame.f_lineno or 0))
        if event == "return" and frame.f_code not in self._ended:
            self._ended.add(frame.f_code)
            for name, value in list(frame.f_locals.items())[-MOST_NAMES:]:
                if name[0].isalpha():
                    report.kinds[name] = _kind(value)
                    if report.kinds[name] == "table":
                        report.columns[name] = [c for c in value if isinstance(c, str)][:50]


def _refuse_changes(event: str, arguments: Any) -> None:
    """On a student's own machine there may be no sandbox, and an edit may pick another file."""
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(_CHANGES):
        raise PermissionError("an edited answer may change nothing outside its process")


@functools.lru_cache(maxsize=64)
def _compiled(source: str, label: str, line: int) -> CodeType:
    return compile("\n" * (line - 1) + source, label, "exec")


def _kind(value: Any) -> str:
    if isinstance(value, ModuleType) or callable(value):
        return "module" if isinstance(value, ModuleType) else "function"
    if isinstance(value, int | float | np.number):
        return "int" if isinstance(value, int | np.integer) else "number"
    if dimensions := getattr(type(value), "ndim", None) and value.ndim:
        return "vector" if dimensions == 1 else "table" if hasattr(value, "columns") else "matrix"
    if isinstance(value, Sized):
        return "list" if len(value) else "empty"
    return "other"
