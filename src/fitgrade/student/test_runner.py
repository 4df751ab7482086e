"""Runs fixed tests, in a sandboxed process of their own. The notebook runs in another."""

import contextlib
import numbers
import sys
import traceback
import warnings
from pathlib import PurePath
from types import FrameType, FunctionType
from typing import Any, NoReturn

from fitgrade.course.disk import Disk
from fitgrade.course.modules import Modules
from fitgrade.course.tested import FixedTest, Printed, Source, Tested
from fitgrade.sandbox import protocol as p
from fitgrade.student.comparisons import NOTE, Sides, noting
from fitgrade.student.remote import BUILT_INS, NotebookLink, Uncrossable
from fitgrade.wire.stderr_capture import StderrCapture

_UNSET = object()


class FixedTestRunner:
    def __init__(self, channel: p.Channel, setup: p.Setup) -> None:
        self._channel = channel
        self._stderr = StderrCapture(setup.given)  # only one, since `logging` holds on to it
        self._files: dict[str, bytes] = {}
        self._modules = Modules(self._files, dict.fromkeys(setup.given, b""), Disk({}))
        self._link, self._run = NotebookLink(channel), 0
        self._kept: dict[str, Any] = {}  # the names that earlier tests set
        self._inherited: dict[FixedTest, dict[str, Any]] = {}  # those, as each test first met them
        self._sides = Sides()

    def serve(self) -> NoReturn:
        warnings.simplefilter("always", UserWarning)
        while True:
            request = self._channel.receive()
            if isinstance(request, p.CallBack):  # a later cell calls what a test has given it
                self._channel.send(self._link.respond(request))
            else:
                self._channel.send(self._take(request))

    def _take(self, request: p.TakeTest) -> p.TestResult:
        test = self._find(request)
        if request.run != self._run:
            self._link, self._run, self._inherited = NotebookLink(self._channel), request.run, {}
        self._kept = dict(self._inherited.setdefault(test, self._kept))
        stderr, result = self._stderr, p.TestResult()
        stderr.files.add(PurePath(request.grader).name)
        self._sides, printed = Sides(), Printed()
        with contextlib.redirect_stdout(printed), stderr.capturing():
            try:
                self._link.begin(request.trusts_operators)
                value = self._inside(test) if test.is_inside else self._here(test)
                stderr.require_empty()
                if isinstance(value, numbers.Real) and not isinstance(value, bool):
                    result.number = float(value)
            except BaseException as error:  # pytest's failures are no Exceptions
                result = _failed(test, error)
        if self._link.uncrossable:
            result.error = p.Error("Uncrossable", str(self._link.uncrossable))
        result.used_operators = self._link.used_operators
        if not test.hidden:
            result.printed = printed.getvalue()[:2000].encode(errors="replace").decode()
            result.sides = [] if result.is_students_error else self._sides.at(result.line)
        return result

    def _find(self, request: p.TakeTest) -> FixedTest:
        self._files.update(request.files)
        self._modules.load(request.grader)
        return next(
            test
            for module in self._modules.loaded.values()
            for value in vars(module).values()
            if isinstance(value, Tested) and value.id == request.exercise
            for test in value.tests
            if test.place == (request.grader, request.line)
        )

    def _inside(self, test: FixedTest) -> Any:
        source: Source = test.function()
        return self._link.ask("run", source.code, source.shows, source.shared)

    def _here(self, test: FixedTest) -> Any:
        link, code = self._link, test.function.__code__
        given = {name: link.ask("name", name) for name in test.parameters}
        for name in test.inherited:
            if name not in self._kept:
                raise NameError(f"an earlier test failed before it set {name}")
            given[name] = self._kept[name]
        names = test.function.__globals__
        built_ins = names["__builtins__"] | BUILT_INS
        code = code if test.hidden else noting(code, self._files[code.co_filename])
        function = FunctionType(code, names | {"__builtins__": built_ins, NOTE: self._sides.note})
        frames: list[FrameType] = []
        shared = {name: given[name] for name in test.shares if name in given}

        def share() -> None:
            self._share(test, shared, frames[0].f_locals if frames else given)

        def keep_frame(frame: FrameType, event: str, argument: Any) -> None:
            frames.append(frame)
            sys.setprofile(profiler)

        link.before_call, profiler = share, sys.getprofile()
        sys.setprofile(keep_frame)  # the one way to a function's names once it has returned
        try:
            return function(**given)
        finally:
            sys.setprofile(profiler)
            link.before_call = lambda: None
            self._kept |= frames[0].f_locals if frames else {}
            share()
            link.ask("truth", True)  # which carries the test's last changes across

    def _share(self, test: FixedTest, shared: dict[str, Any], names: dict[str, Any]) -> None:
        link = self._link
        for name in test.shares:
            value, before = names.get(name, _UNSET), shared.get(name, _UNSET)
            shared[name], uncrossable = value, link.uncrossable
            if value is before:
                continue
            # If the notebook needs what cannot cross, the solution fails, and so tells us.
            with contextlib.suppress(Uncrossable, KeyError):
                link.ask("delete", name) if value is _UNSET else link.ask("set", name, value)
            link.uncrossable = uncrossable


def _failed(test: FixedTest, error: BaseException) -> p.TestResult:
    file = test.function.__code__.co_filename
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    theirs = vars(error).get("from_student")
    try:
        text = "" if theirs else str(error)[:500]
    except Exception:  # the message may be one of the student's objects
        text = ""
    problem = theirs or p.Error(type(error).__name__, text)
    return p.TestResult(problem, line=lines[0] if lines else 0, is_students_error=bool(theirs))
