"""Wraps the student's answers, to report which calls which and to let the reference stand in."""

import contextlib
import functools
import inspect
from typing import Any

from fitgrade.sandbox.protocol import Aim, Channel, Uses
from fitgrade.student.stand_ins import Function, ask_instead


class Watcher:
    def __init__(self, channel: Channel, methods: dict[str, list[str]]) -> None:
        self._channel, self._methods = channel, methods
        self._stand_ins: list[str] = []
        self._broken: list[str] = []
        self._reported: set[tuple[str, str | None]] = set()
        self._caller: str | None = None

    def begin(self, aim: Aim, caller: str | None) -> None:
        self._stand_ins, self._broken, self._caller = aim.stand_ins, aim.broken, caller
        self._reported = set()

    def watched(self, name: str, value: Any) -> Any:
        """A function, wrapped; or a class, with its graded methods wrapped."""
        if not inspect.isclass(value):
            return self._function(name, value)
        for method in self._methods.get(name, []):
            found = inspect.getattr_static(value, method, _not_written)
            if inspect.isfunction(found):
                with contextlib.suppress(TypeError):  # a built-in type cannot be changed
                    setattr(value, method, self._function(f"{name}.{method}", found))
        return value

    def _function(self, exercise: str, function: Function) -> Function:
        def watched(*arguments: Any, **keywords: Any) -> Any:
            caller = self._caller
            if (exercise, caller) not in self._reported:
                self._reported.add((exercise, caller))
                self._channel.send(Uses(exercise, caller))
            if exercise in self._stand_ins:
                return ask_instead(self._channel, exercise, function, arguments, keywords)
            if exercise in self._broken:
                raise RuntimeError(f"{exercise} does not finish")
            self._caller = exercise
            try:
                return function(*arguments, **keywords)
            finally:
                self._caller = caller

        watched.__name__ = exercise
        return functools.wraps(function)(watched)

    def stub(self, name: str) -> Any:
        """For an exercise that is not written, so that those which use it can be judged."""
        return self.watched(name, type(name, (), {}) if name in self._methods else _not_written)


def _not_written(*arguments: Any, **keywords: Any) -> None:
    raise NotImplementedError
