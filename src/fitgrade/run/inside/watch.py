"""Wraps the student's answers, to report which calls which and to let the reference stand in."""

import contextlib
import dis
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.run.protocol import Aim, Answer, Ask, Channel, Error, Uses

Function = Callable[..., Any]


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
            return self.function(name, lambda: value, like=value)
        for method in self._methods.get(name, []):
            found = inspect.getattr_static(value, method, _not_written)
            if inspect.isfunction(found):
                with contextlib.suppress(TypeError):  # a built-in type cannot be changed
                    setattr(value, method, self._method(f"{name}.{method}", found))
        return value

    def function(self, exercise: str, find: Callable[[], Function], like: Any = None) -> Function:
        def watched(*arguments: Any, **keywords: Any) -> Any:
            caller = self._caller
            if (exercise, caller) not in self._reported:
                self._reported.add((exercise, caller))
                self._channel.send(Uses(exercise, caller))
            if exercise in self._stand_ins:
                if "." in exercise:
                    _raise_flags(find(), arguments[0])
                return self._ask(exercise, _positional(find, arguments, keywords))
            if exercise in self._broken:
                raise RuntimeError(f"{exercise} does not finish")
            self._caller = exercise
            try:
                return find()(*arguments, **keywords)
            finally:
                self._caller = caller

        watched.__name__ = exercise
        return functools.wraps(like)(watched) if like else watched

    def stub(self, name: str) -> Any:
        """For an exercise that is not written, so that those which use it can be judged."""
        return self.watched(name, type(name, (), {}) if name in self._methods else _not_written)

    def _method(self, exercise: str, method: Function) -> Function:
        return self.function(exercise, lambda: method, like=method)

    def _ask(self, exercise: str, arguments: list[Any]) -> Any:
        instance = arguments.pop(0) if "." in exercise else None
        attributes = _attributes(instance) if "." in exercise else {}
        self._channel.send(Ask(exercise, wire.encode(arguments), wire.encode(attributes)))
        answer: Answer = self._channel.receive()
        if isinstance(answer.value, Error):
            raise ValueError(f"a right {exercise} would not accept these arguments")
        for name, value in wire.decode(answer.attributes).items():
            _set(instance, name, value)
        value = wire.decode(answer.value)
        return instance if value is None or isinstance(value, wire.Opaque) else value


def _not_written(*arguments: Any, **keywords: Any) -> None:
    raise NotImplementedError


def _set(instance: Any, name: str, value: Any) -> None:
    """Also where the student's class computes the attribute, and lets nobody set it."""
    kind = type(instance)
    found = getattr(kind, name, None)
    if isinstance(found, property) and not found.fset:
        instance.__class__ = type(kind.__name__, (kind,), {name: None})
    setattr(instance, name, value)


def _raise_flags(method: Function, instance: Any) -> None:
    """The student's own method would have ended with a line such as `self.is_fitted = True`."""
    names = getattr(instance, "__dict__", {})
    if any(value is False for value in names.values()):
        for instruction in dis.get_instructions(method):
            if instruction.opname == "STORE_ATTR" and names.get(instruction.argval) is False:
                names[instruction.argval] = True


def _positional(find: Callable[[], Function], arguments: Any, keywords: Any) -> list[Any]:
    """The reference may name its parameters otherwise. What must go by name comes last."""
    if not keywords:
        return [*arguments, {}]
    bound = inspect.signature(find()).bind(*arguments, **keywords)
    return [*bound.args, bound.kwargs]


def _attributes(instance: Any) -> dict[str, Any]:
    found = {}
    for name in dir(instance):
        with contextlib.suppress(Exception):
            if not name.startswith("__") and not callable(value := getattr(instance, name)):
                found[name] = value
    return found


def stand_in(ask: Ask, function: Any) -> Answer:
    """Answer for another process. Only the process that holds the reference is asked."""
    try:
        method, before = ask.exercise.partition(".")[2], wire.decode(ask.attributes)
        if method:
            instance = function()
            vars(instance).update(before)
            function = getattr(instance, method)
        arrays = _array_positions(getattr(function, "__func__", function))
        *arguments, keywords = wire.decode(ask.arguments)
        given = enumerate(arguments, start=bool(method))
        value = function(
            *(np.asarray(each) if i in arrays else each for i, each in given), **keywords
        )
        after = vars(instance) if method else {}
        changed = {k: v for k, v in after.items() if k not in before or v is not before[k]}
        return Answer(wire.encode(value), wire.encode(changed))
    except Exception as error:
        return Answer(Error(type(error).__name__, ""))


@functools.cache
def _array_positions(function: Function) -> set[int]:
    parameters = enumerate(inspect.signature(function).parameters.values())
    return {index for index, each in parameters if "ndarray" in str(each.annotation).lower()}
