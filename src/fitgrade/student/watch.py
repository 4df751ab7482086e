"""Wraps the student's answers, to report which calls which and to let the reference stand in."""

import builtins
import contextlib
import copy
import functools
import inspect
import sys
from collections.abc import Sequence
from typing import Any

from fitgrade.sandbox.protocol import Channel, Setup, Uses
from fitgrade.student.stand_ins import Function, ask_instead


class Watcher:
    def __init__(self, channel: Channel, setup: Setup) -> None:
        self._channel, self._methods = channel, setup.methods
        self._names = set(setup.file_by_name)
        self._wrappers: dict[int, tuple[str, Any]] = {}  # by identity: its exercise, and itself
        self._stand_ins: Sequence[str] = ()
        self._timed_out: Sequence[str] = ()
        self._reported: set[tuple[str, str | None]] = set()
        self._caller: str | None = None
        self.stubs: dict[str, Any] = {}

    def begin(self, stand_ins: Sequence[str], timed_out: Sequence[str]) -> None:
        self._stand_ins, self._timed_out, self._reported = stand_ins, timed_out, set()
        for name in {id.partition(".")[0] for id in stand_ins} - self.stubs.keys():
            self._names.add(name)
            # So that an answer that uses it can be judged, even if it was never written.
            stub = type(name, (), {}) if name in self._methods else _not_written
            self.stubs[name] = vars(builtins).setdefault(name, self._watched(name, stub))

    @property
    def called(self) -> set[str]:
        return {exercise for exercise, _ in self._reported}

    def watch(self, names: dict[str, Any]) -> None:
        """Called after each statement, so that whatever the next one takes is already wrapped."""
        for name in self._names:
            value = names.get(name)
            if callable(value) and (watched := self._watched(name, value)) is not value:
                # After `MSE = my_error`, a call of my_error is a call of that answer.
                aliases = [alias for alias, other in names.items() if other is value]
                names.update(dict.fromkeys({name, *aliases} - (self._names - {name}), watched))

    def _watched(self, name: str, value: Any) -> Any:
        """A function, wrapped; or a class, with its graded methods wrapped."""
        if not inspect.isclass(value):
            return value if name in self._methods else self._function(name, value)
        for method in self._methods.get(name, []):
            id = f"{name}.{method}"
            found = inspect.getattr_static(value, method, id in self._stand_ins and _not_written)
            if inspect.isfunction(found) and (watched := self._function(id, found)) is not found:
                with contextlib.suppress(TypeError):  # a built-in type cannot be changed
                    setattr(value, method, watched)
        return value

    def _function(self, exercise: str, function: Function) -> Function:
        if self._wrappers.get(id(function), ("",))[0] == exercise:
            return function

        def watched(*arguments: Any, **keywords: Any) -> Any:
            caller, hangs = self._caller, exercise in self._timed_out
            if (exercise, caller) not in self._reported:
                self._reported.add((exercise, caller))
                self._channel.send(Uses(exercise, caller))
            self._caller = exercise
            try:
                if exercise in self._stand_ins:
                    own = functools.partial(self._run_own, watched, arguments, keywords)
                    return ask_instead(self._channel, exercise, function, arguments, keywords, own)
                if hangs:
                    raise RuntimeError(f"{exercise} does not finish")
                return function(*arguments, **keywords)
            finally:
                self._caller = caller

        watched.__name__ = exercise
        wrapper = functools.wraps(function)(watched)
        if not inspect.isfunction(function):  # as under lru_cache, which adds methods
            public = (each for each in dir(function) if not each.startswith("_"))
            vars(wrapper).update((each, getattr(function, each, None)) for each in public)
        self._wrappers[id(wrapper)] = exercise, wrapper
        return wrapper

    def _run_own(self, method: Function, arguments: Any, keywords: dict[str, Any]) -> Any:
        """So that whatever else a wrong method sets, such as `is_fitted`, is there."""
        trace, stand_ins, self._stand_ins = sys.gettrace(), self._stand_ins, ()
        sys.settrace(None)  # its shortcuts count in its own verdict
        try:
            return method(arguments[0], *copy.deepcopy(arguments[1:]), **keywords)
        except Exception:
            return None
        finally:
            self._stand_ins = stand_ins
            sys.settrace(trace)


def _not_written(*arguments: Any, **keywords: Any) -> None:
    raise NotImplementedError
