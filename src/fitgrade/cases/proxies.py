"""What a check gets as `student` and `reference`, and for objects that stay where they are.

Each use of a proxy is a step. A source answers it: trusted code, a recording, or a process.
"""

from collections.abc import Callable
from typing import Any, Protocol

from msgspec.structs import replace

from fitgrade import wire
from fitgrade.cases.recorded import Transcript
from fitgrade.course.compare import shaped_like
from fitgrade.course.exercise import Check
from fitgrade.course.raising import raised
from fitgrade.errors import CourseError
from fitgrade.sandbox.protocol import Error, Step

Function = Callable[..., Any]
Reply = bytes | Error
_SCALARS = {type(None), bool, int, float, str, bytes}


class Source(Protocol):
    def is_called(self, target: int | None, name: str) -> bool:
        """Whether the name is a function or a method, rather than a value."""

    def reply(self, index: int, step: Step, functions: list[Function]) -> Reply:
        """`functions` are those that the check has passed as arguments."""


class Proxy(wire.Opaque):
    """The student's or the reference's names, or an object that one of their calls gave."""

    def __init__(self, side: "CheckSide", find: Callable[[], int | None], text: str):
        super().__init__(text)
        self._side, self._find = side, find

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or self._side.is_over:
            raise AttributeError(name)
        side, target = self._side, self._find()
        if side.source.is_called(target, name):
            return _Method(side, target, name)
        return side.take(target, name, None, {})

    def __getitem__(self, name: str) -> Any:
        """`reference["X"]` reads a variable that is no exercise's answer."""
        if not isinstance(name, str) or self._find() is not None:
            raise TypeError(f"{self!r} has no items")
        return self._side.take(None, name, None, {})

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._side.take(self._find(), "__call__", arguments, keywords)


class _Method:
    def __init__(self, side: "CheckSide", target: int | None, name: str) -> None:
        self.side, self.target, self.name = side, target, name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.side.take(self.target, self.name, arguments, keywords)


def run_check(check: Check, arguments: bytes, student: "CheckSide", reference: "CheckSide") -> None:
    try:
        check.function(student.proxy, reference.proxy, *wire.decode(arguments))
    finally:
        student.end()
        reference.end()


class CheckSide:
    """One side of one case. Values take the form that those of the `recorded` transcript have."""

    def __init__(self, source: Source, recorded: Transcript | None = None) -> None:
        self.source, self.transcript, self._recorded = source, Transcript(), recorded
        self.functions: list[Function] = []
        self.objects: list[str] = []  # what came back that is neither plain data nor expected
        self.is_over = False  # a proxy may outlive its check, within a mismatch
        self._returned: dict[int, tuple[int, Any]] = {}  # by identity: each result, and its step

    @property
    def proxy(self) -> Proxy:
        return Proxy(self, lambda: None, "the answers")

    def end(self) -> None:
        self.is_over = True
        self._returned.clear()  # its proxies lead back here, which would delay freeing them

    def take(self, target: int | None, name: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        given = None if arguments is None else self._encoded([*map(self._linked, arguments)])
        named = {key: self._linked(value) for key, value in keywords.items()}
        index = len(self.transcript.steps)
        by_name = self._encoded(named) if named else None
        step = Step(target, name, given, keywords=by_name)
        reply = self.source.reply(index, step, self.functions)
        self.transcript.steps.append(step)
        self.transcript.answers.append(reply)
        if isinstance(reply, Error):
            raise raised(reply)
        value = self._value(index, step, reply)
        if type(value) not in _SCALARS:
            self._returned[id(value)] = index, value
        return value

    def _value(self, index: int, step: Step, reply: bytes) -> Any:
        recorded = self._recorded
        if recorded and recorded.has(index, step):
            if recorded.steps[index].makes_instance:
                self.transcript.steps[index] = recorded.steps[index]
                return Proxy(self, lambda: index, repr(wire.decode_unlabelled(reply))[:100])
            if (form := recorded.forms[index]) is not None:
                return shaped_like(wire.decode_unlabelled(reply), form)
        value = wire.decode(reply)
        if not isinstance(value, wire.Opaque):
            return self._with_proxies(value, index, [])
        self.transcript.steps[index] = replace(step, makes_instance=True)
        self.objects.append(repr(value))
        return Proxy(self, lambda: index, repr(value))

    def _with_proxies(self, value: Any, index: int, made: list[Proxy]) -> Any:
        """An object within a result is fetched by its number, once the check uses it."""
        if type(value) in (list, tuple):
            return type(value)(self._with_proxies(item, index, made) for item in value)
        if type(value) is dict:
            return {key: self._with_proxies(item, index, made) for key, item in value.items()}
        if not isinstance(value, wire.Opaque):
            return value
        number = str(len(made))
        self.objects.append(repr(value))
        made.append(Proxy(self, lambda: self._read(index, number), repr(value)))
        return made[-1]

    def _read(self, target: int | None, name: str) -> int:
        self.take(target, name, None, {})
        return len(self.transcript.steps) - 1

    def _linked(self, value: Any) -> Any:
        """A result that is passed on is the very object that was returned, not a copy of it."""
        if type(value) in _SCALARS:
            return value
        if isinstance(value, Proxy) and value._side is self:
            return wire.Link(value._find() or 0)
        if isinstance(value, _Method) and value.side is self:
            return wire.Link(self._read(value.target, value.name))
        if id(value) in self._returned and self._is_unchanged(value):
            index = self._returned[id(value)][0]
            self.transcript.steps[index] = replace(self.transcript.steps[index], passed_on=True)
            return wire.Link(index)
        if callable(value) and not isinstance(value, Proxy | _Method):
            self.functions.append(value)
            return wire.Link(len(self.functions) - 1, is_function=True)
        if type(value) in (list, tuple):
            return type(value)(map(self._linked, value))
        if type(value) is dict:
            return {key: self._linked(item) for key, item in value.items()}
        return value

    def _is_unchanged(self, value: Any) -> bool:
        reply = self.transcript.answers[self._returned[id(value)][0]]
        return isinstance(reply, bytes) and wire.encode(value) == wire.encode(wire.decode(reply))

    def _encoded(self, value: Any) -> bytes:
        objects: list[object] = []
        encoded = wire.encode(value, objects)
        if objects:
            raise CourseError(
                f"A check passes {wire.decode(wire.encode(objects[0]))} as an argument, which "
                "cannot be sent. Pass plain data, a function, or a result of the same side."
            )
        return encoded
