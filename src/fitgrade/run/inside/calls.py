"""Takes the steps of a batch on the student's answers, and reports what happened."""

import contextlib
import fnmatch
import functools
import inspect
import io
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np
from msgspec import msgpack

from fitgrade import wire
from fitgrade.cases.recorded import Step
from fitgrade.run.inside.loader import seed
from fitgrade.run.inside.names import Earlier
from fitgrade.run.inside.own import Own
from fitgrade.run.protocol import Answer, Ask, Batch, Channel, Error, Outcome, Setup, Uses

DEEPEST_CALL = 3000  # room to recurse over a large case, though `watch` doubles the frames


class Sink(io.TextIOBase):
    """Keeps the start of what is printed, and drops the rest."""

    encoding = "utf-8"

    def __init__(self, most: int) -> None:
        self.text, self.most = "", most

    def write(self, text: str) -> int:
        if len(self.text) < self.most:
            self.text += text[: self.most - len(self.text)].encode(errors="replace").decode()
        return len(text)


class Shortcuts:
    """Notices calls of forbidden functions, however they were imported or renamed."""

    def __init__(self, patterns: list[str]) -> None:
        self.found: str | None = None
        self._patterns = patterns
        self._modules: dict[str, list[str]] = {}

    def trace(self, frame: FrameType, event: str, argument: Any) -> None:
        module = frame.f_globals.get("__name__", "")
        if (patterns := self._modules.get(module)) is None:
            patterns = [p for p in self._patterns if f"{module}.".startswith(p.partition("*")[0])]
            patterns += [p for p in self._patterns if p.rpartition(".")[0] == module]
            self._modules[module] = patterns
        if patterns and not self.found:
            name = f"{module}.{frame.f_code.co_name}"
            if _matches(name, tuple(patterns)) and not _importing(frame):
                self.found = name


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


@functools.cache
def _array_positions(function: Callable[..., Any]) -> set[int]:
    parameters = enumerate(inspect.signature(function).parameters.values())
    return {index for index, each in parameters if "ndarray" in str(each.annotation).lower()}


@contextlib.contextmanager
def _as_written(names: dict[str, Any], values: dict[str, Any]) -> Iterator[None]:
    """Undoes what later cells did: other values for its globals, and warnings made errors."""
    now = {name: names[name] for name in values.keys() & names.keys()}
    names.update(values)
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        names.update(now)


class Caller:
    def __init__(self, channel: Channel, setup: Setup, own: Own) -> None:
        self.answers: dict[str, Any] = {}
        self._channel, self._own = channel, own
        self._limits = setup.containment.limits
        self._stand_ins: list[str] = []
        self._broken: list[str] = []
        self._used: set[str] = set()
        self._as_written = False
        self._too_deep: Error | None = None
        self._printed = Sink(self._limits.output_characters)
        sys.stdout, sys.stderr = self._printed, Sink(0)

    def watch(
        self, exercise: str, function: Callable[..., Any], earlier: Earlier
    ) -> Callable[..., Any]:
        """Wrap an answer, to report its use and to let the reference stand in for it."""

        @functools.wraps(function)
        def watched(*arguments: Any, **keywords: Any) -> Any:
            if exercise not in self._used:
                self._used.add(exercise)
                self._channel.send(Uses(exercise))
            if exercise in self._stand_ins:
                if keywords:
                    arguments = inspect.signature(function).bind(*arguments, **keywords).args
                return self._ask(exercise, list(arguments))
            if exercise in self._broken:
                raise RuntimeError(f"{exercise} does not finish")
            if self._as_written:
                with _as_written(*earlier):
                    return function(*arguments, **keywords)
            return function(*arguments, **keywords)

        return watched

    def run(self, batch: Batch) -> None:
        self._stand_ins, self._broken, self._used = batch.stand_ins, batch.broken, set()
        shortcuts, self._too_deep = Shortcuts(batch.forbid), None
        self._as_written = batch.as_written
        seed()
        sys.setrecursionlimit(max(sys.getrecursionlimit(), DEEPEST_CALL))
        for index, steps in enumerate(msgpack.decode(batch.scripts, type=list[list[Step]])):
            # Tracing doubles the time of a call, so it watches the first cases and every tenth.
            trace = shortcuts.trace if batch.forbid and (index < 4 or index % 10 == 0) else None
            threading.settrace(trace)
            sys.stdout, self._printed.text, shortcuts.found = self._printed, "", None
            outcome = Outcome([], "", False, None)
            values: list[Any] = []
            room = self._limits.reply_kb * 1024
            for step in steps:
                value, reply = self._take(step, values, trace, outcome)
                if isinstance(reply, bytes) and len(reply) > room:
                    reply = wire.encode(
                        wire.Opaque(f"a value too large to send ({len(reply):,} bytes)")
                    )
                room -= len(reply) if isinstance(reply, bytes) else 0
                values.append(value)
                outcome.replies.append(reply)
            outcome.printed, outcome.shortcut = self._printed.text, shortcuts.found
            self._channel.send(outcome)

    def _take(
        self, step: Step, values: list[Any], trace: Any, outcome: Outcome
    ) -> tuple[Any, bytes | Error]:
        if self._too_deep:  # each further case would be as slow, and tell no more
            return None, self._too_deep
        arguments = None if step.arguments is None else wire.decode(step.arguments)
        try:
            sys.settrace(trace)
            try:
                if step.target is None:
                    value = self.answers[step.name]
                else:
                    value = getattr(values[step.target], step.name)
                value = value if arguments is None else value(*arguments)
            finally:
                sys.settrace(None)
            if arguments and wire.encode(arguments) != step.arguments:
                outcome.changed_input = True
            return value, wire.encode(None if step.makes_instance else value)
        except BaseException as error:
            found = self._own.error(error)
            self._too_deep = found if isinstance(error, RecursionError) else None
            return None, found

    def _ask(self, exercise: str, arguments: list[Any]) -> Any:
        instance, attributes = arguments.pop(0) if "." in exercise else None, {}
        for name in dir(instance) if "." in exercise else ():
            with contextlib.suppress(Exception):
                if name[:2] != "__" and not callable(value := getattr(instance, name)):
                    attributes[name] = value
        self._channel.send(Ask(exercise, wire.encode(arguments), wire.encode(attributes)))
        answer: Answer = self._channel.receive()
        if isinstance(answer.value, Error):
            raise ValueError(f"a right {exercise} would not accept these arguments")
        for name, value in wire.decode(answer.attributes).items():
            setattr(instance, name, value)
        value = wire.decode(answer.value)
        return instance if value is None or isinstance(value, wire.Opaque) else value

    def stand_in(self, ask: Ask) -> Answer:
        """Answer for another process. Only the process that holds the reference is asked."""
        try:
            name, _, method = ask.exercise.partition(".")
            function, before = self.answers[name], wire.decode(ask.attributes)
            if method:
                instance = function()
                vars(instance).update(before)
                function = getattr(instance, method)
            arrays = _array_positions(getattr(function, "__func__", function))
            given = enumerate(wire.decode(ask.arguments), start=bool(method))
            value = function(*(np.asarray(each) if i in arrays else each for i, each in given))
            after = vars(instance) if method else {}
            changed = {k: v for k, v in after.items() if k not in before or v is not before[k]}
            return Answer(wire.encode(value), wire.encode(changed))
        except Exception as error:
            return Answer(Error(type(error).__name__, ""), b"")
