"""Takes the steps of a batch on the student's answers, and reports what happened."""

import io
import random
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

import numpy as np
from msgspec import msgpack

from fitgrade import wire
from fitgrade.sandbox import protocol as p
from fitgrade.sandbox.steps import Steps
from fitgrade.student.failures import Failures
from fitgrade.student.shortcuts import Shortcuts
from fitgrade.student.undefined import Undefined

DEEPEST_CALL = 3000  # room to recurse over a large case, though watching doubles the frames
# Sending each outcome on its own would cost more than most calls do.
SEND_EVERY, SEND_BYTES = 0.02, 2**17
_read_scripts = msgpack.Decoder(list[list[p.Step]]).decode


class Sink(io.TextIOBase):
    """Keeps the start of what is printed, and drops the rest."""

    encoding = "utf-8"

    def __init__(self, most: int) -> None:
        self.text, self.most = "", most

    def write(self, text: str) -> int:
        if len(self.text) < self.most:
            self.text += text[: self.most - len(self.text)].encode(errors="replace").decode()
        return len(text)


def seed(number: int) -> None:
    """Code that draws random numbers gets the same verdict every time."""
    random.seed(number)
    np.random.seed(number)


class Caller:
    def __init__(
        self, channel: p.Channel, setup: p.Setup, failures: Failures, find: Callable[[str], Any]
    ) -> None:
        self._channel, self._failures, self._find = channel, failures, find
        self._limits, self._seed = setup.containment.limits, setup.seed
        self.printed = Sink(self._limits.output_characters)
        self._finished: list[p.Outcome] = []
        self._steps = Steps(find)
        self._too_deep: p.Error | None = None
        self._undefined = Undefined(failures)
        self._decode = wire.decoder(self._follow)

    def run(self, batch: p.Batch) -> None:
        shortcuts = Shortcuts(batch.forbid, batch.watches_all)
        self._too_deep = None
        if not batch.continues:
            seed(self._seed)
        sent, size = time.monotonic(), 0
        for index, steps in enumerate(_read_scripts(batch.scripts)):
            if not batch.continues:
                self._steps = Steps(self._find)
            size += self._case(steps, shortcuts if shortcuts.watches(index) else None)
            is_due = size > SEND_BYTES or time.monotonic() > sent + SEND_EVERY
            if is_due or batch.one_by_one or not index:
                self._send()
                sent, size = time.monotonic(), 0
        self._send()

    def probe(self, probe: p.Probe) -> p.Answer:
        try:
            is_called = callable(self._steps.look_up(probe.target, probe.name))
        except BaseException:  # the step that reads it will meet the error again
            is_called = False
        return p.Answer(wire.encode(is_called))

    def say_where(self, signal: int, frame: FrameType | None) -> None:
        """Told that its time is up, the process reports its line and what it has printed."""
        frames = list(traceback.walk_stack(frame))[::-1]
        self._send()
        where = self._failures.locate(p.Error("Stopped", ""), frames)
        where.within = self._failures.own_functions(frames)
        self._channel.send(p.Stuck(where, self._failures.without_paths(self.printed.text)))

    def _send(self) -> None:
        finished, self._finished = self._finished, []
        if finished:
            self._channel.send(p.Outcomes(finished))

    def _case(self, steps: list[p.Step], shortcuts: Shortcuts | None) -> int:
        """Returns the size of the replies."""
        sys.stdout, self.printed.text = self.printed, ""
        outcome, size = p.Outcome([], "", False, None), 0
        self._failures.caught = self._undefined.in_case = None
        trace = shortcuts.trace if shortcuts else None
        threading.settrace(trace)
        call = partial(self._call, trace, outcome)
        for step in steps:
            reply = self._too_deep or self._reply(step, call)
            if isinstance(reply, bytes):
                if size + len(reply) > self._limits.reply_kb * 1024:
                    too_large = f"a value too large to send ({len(reply):,} bytes)"
                    reply = wire.encode(wire.Opaque(too_large))
                size += len(reply)
            outcome.replies.append(reply)
        if self.printed.text:
            outcome.printed = self._failures.without_paths(self.printed.text)
        if shortcuts:
            outcome.shortcut = shortcuts.found
        outcome.caught, outcome.undefined = self._failures.caught, self._undefined.of(steps)
        self._finished.append(outcome)
        return size + len(outcome.printed) + 500 * len(steps)

    def _reply(self, step: p.Step, call: Callable[[Any, p.Step], Any]) -> bytes | p.Error:
        try:
            return self._steps.take(step, call)
        except BaseException as error:
            described = self._failures.describe(error)
            if isinstance(error, RecursionError):  # each further case would be as slow
                self._too_deep = described
            return described

    def _call(self, trace: Any, outcome: p.Outcome, function: Any, step: p.Step) -> Any:
        arguments = self._decode(step.arguments)
        keywords = self._decode(step.keywords) if step.keywords else {}
        given = [*arguments, *keywords.values()]
        before = list(map(_state, given))
        if trace:
            sys.settrace(trace)
        try:
            value = wire.collected(function(*arguments, **keywords), function)
        finally:
            if trace:
                sys.settrace(None)
        if list(map(_state, given)) != before:
            outcome.changed_input = True
        return value

    def _follow(self, link: wire.Link) -> Any:
        def call_back(*arguments: Any, **keywords: Any) -> Any:
            request = p.CallBack(link.number, wire.encode(arguments), wire.encode(keywords))
            self._channel.send(request)
            answer: p.Answer = self._channel.receive()
            if isinstance(answer.value, p.Error):
                raise ValueError(f"the function that was passed in raised {answer.value.summary}")
            return wire.decode(answer.value)

        return call_back if link.is_function else self._steps.results[link.number]


def _state(argument: Any) -> object:
    """What a call must leave as it was. A generator is there to be drawn from."""
    if type(argument) is np.ndarray:
        return argument.shape, argument.tobytes()
    return None if isinstance(argument, np.random.Generator) else wire.encode(argument)
