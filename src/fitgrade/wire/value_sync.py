"""Values as exact copies, for tests that were written to run beside the student's objects.

Unlike `values`, this keeps every type as it is. A list, an array or a table that crosses has one
copy on the other side, which takes on its changes. What cannot be copied is left to `Handles`.
"""

import datetime
import random
import re
import sys
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from msgspec import msgpack

from fitgrade.wire import labelled

MOST_WATCHED = 12
LONGEST_RANGE = 10**7
_SCALARS = {type(None), bool, float, str, bytes}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (dict, OrderedDict, Counter)}
_MUTABLE: dict[str, Any] = {"list": list, "set": set, **_MAPPINGS}
_NUMPY_TYPES = {kind for kind in np.sctypeDict.values() if kind not in (np.object_, np.void)}
_BUILT_IN_TYPES = {*_SCALARS, *_MUTABLE.values(), int, complex, tuple, frozenset}
_TYPES = {f"{kind.__module__}.{kind.__name__}": kind for kind in _BUILT_IN_TYPES | _NUMPY_TYPES}
# Each kind of value that cannot change: its parts, and how it is made from them.
_FIXED: dict[type, tuple[Callable[[Any], Iterable[Any]], Callable[..., Any]]] = {
    tuple: (tuple, lambda *items: items),
    frozenset: (tuple, lambda *items: frozenset(items)),
    complex: (lambda z: (z.real, z.imag), complex),
    slice: (lambda s: (s.start, s.stop, s.step), slice),
    range: (lambda r: (r.start, r.stop, r.step), lambda *ends: _short(range(*ends))),
    Fraction: (Fraction.as_integer_ratio, lambda top, bottom: Fraction(int(top), int(bottom))),
    datetime.date: (lambda day: [day.isoformat()], datetime.date.fromisoformat),
    datetime.datetime: (lambda time: [time.isoformat()], datetime.datetime.fromisoformat),
    datetime.timedelta: (lambda t: (t.days, t.seconds, t.microseconds), datetime.timedelta),
    type(...): (lambda _: (), lambda: ...),
    type(NotImplemented): (lambda _: (), lambda: NotImplemented),
}
_MAKERS = {kind.__name__: make for kind, (_, make) in _FIXED.items()}


class Handles(Protocol):
    def handle_of(self, value: Any) -> Any:
        """Plain data that stands for an object which stays on its own side."""

    def object_of(self, handle: Any) -> Any: ...


class ValueSync:
    """One side's half. The two sides number what they send with opposite `sign`s."""

    def __init__(self, handles: Handles, sign: int) -> None:
        self._handles, self._sign = handles, sign
        self.forget()

    def forget(self) -> None:
        self._copies: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}  # by identity
        self._pinned: list[Any] = []
        self._recent: list[Any] = []
        self._known: list[tuple[Any, bytes]] = []  # as the other side last knew them
        # A test goes on from the student's random state, so only their side sends it unasked.
        self._state = _random_state() if self._sign > 0 else b""

    def watch(self, values: Iterable[Any], *, for_good: bool = False) -> None:
        """From now on, their changes cross with each message."""
        for value in values:
            if id(value) in self._numbers and not any(value is seen for seen, _ in self._known):
                (self._pinned if for_good else self._recent).append(value)
                self._known.append((value, self._packed(value)))
        del self._recent[:-MOST_WATCHED]

    def pack(self, message: Any) -> bytes:
        """With the changes, and with the state of `random` and `np.random`."""
        changed = [value for value, known in self._known if self._packed(value) != known]
        state = _random_state()
        data = msgpack.encode(
            [self._plain(changed), self._plain(message), b"" if state == self._state else state]
        )
        self._state = state
        self._settle()
        return data

    def unpack(self, data: bytes) -> Any:
        changed, message, state = msgpack.decode(data)
        self._value(changed)
        value = self._value(message)
        if state:
            _set_random_state(state)
            self._state = state
        self._settle()
        return value

    def _settle(self) -> None:
        self._known = [(value, self._packed(value)) for value in self._pinned + self._recent]

    def _packed(self, value: Any) -> bytes:
        return msgpack.encode(self._plain(value))

    def _plain(self, value: Any, is_part: bool = False) -> Any:
        """The parts of a table are made anew each time, so they are not kept in sync."""
        kind = type(value)
        if kind in _SCALARS or (kind is int and abs(value) < 2**63):
            return value
        if kind is int:
            return ["int", 0, hex(value)]
        if kind is type and value in _TYPES.values():
            return ["type", 0, f"{value.__module__}.{value.__name__}"]
        if kind in _FIXED and not (kind is range and value[LONGEST_RANGE:]):
            return [kind.__name__, 0, [self._plain(p, is_part) for p in _FIXED[kind][0](value)]]
        if kind in _NUMPY_TYPES:
            return ["scalar", 0, self._contents(np.asarray(value), is_part)]
        if issubclass(kind, np.dtype) and _is_simple(value):
            return ["dtype", 0, value.str]
        if kind in _MUTABLE.values() or (kind is np.ndarray and _is_simple(value.dtype)):
            number = 0 if is_part else self._number(value)
            return [kind.__name__, number, self._contents(value, is_part)]
        if "pandas" in sys.modules and (parts := labelled.parts_of(value)):
            try:
                contents = self._plain(parts, is_part=True)
            except _NotCopied:
                pass
            else:
                is_synced = labelled.is_plain_table(value) and not is_part
                return ["pandas", self._number(value) if is_synced else 0, contents]
        if is_part:
            raise _NotCopied
        return ["handle", 0, self._handles.handle_of(value)]

    def _contents(self, value: Any, is_part: bool) -> Any:
        if type(value) is not np.ndarray:
            items = (
                [p for pair in value.items() for p in pair] if isinstance(value, dict) else value
            )
            return [self._plain(item, is_part) for item in items]
        if value.dtype.kind == "O":
            return ["O", value.shape, [self._plain(item, is_part) for item in value.flat]]
        return [value.dtype.str, value.shape, value.tobytes()]

    def _number(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self._remember(self._sign * (len(self._copies) + 1), value)
        return self._numbers[id(value)]

    def _remember(self, number: int, value: Any) -> None:
        self._copies[number], self._numbers[id(value)] = value, number

    def _value(self, plain: Any) -> Any:
        if type(plain) is not list:
            return plain
        kind, number, contents = plain
        copy = self._copies.get(number)
        if copy is not None and self._packed(copy) == msgpack.encode(plain):
            return copy
        value = self._made(kind, contents)
        if copy is not None and _update_in_place(copy, value):
            return copy
        if number:
            self._numbers.pop(id(copy), None)
            self._remember(number, value)
        return value

    def _made(self, kind: str, contents: Any) -> Any:
        match kind:
            case "handle":
                return self._handles.object_of(contents)
            case "int":
                return int(contents, 16)
            case "type":
                return _TYPES[contents]
            case "dtype":
                return _dtype(contents)
            case "ndarray":
                return self._array(*contents)
            case "scalar":
                return self._array(*contents)[()]
            case "pandas":
                return labelled.made_of(*self._value(contents))
        items = [self._value(item) for item in contents]
        if kind in _MAPPINGS:
            return _MAPPINGS[kind](dict(zip(items[::2], items[1::2], strict=True)))
        return _MUTABLE[kind](items) if kind in _MUTABLE else _MAKERS[kind](*items)

    def _array(self, dtype: str, shape: list[int], items: Any) -> np.ndarray:
        if dtype == "O":
            return np.fromiter(map(self._value, items), object, len(items)).reshape(shape)
        return np.frombuffer(items, _dtype(dtype)).reshape(shape).copy()


class _NotCopied(Exception):
    pass


def _update_in_place(copy: Any, value: Any) -> bool:
    """Makes the copy like the value, if it can be."""
    if type(copy) is not type(value):
        return False
    if type(copy) is np.ndarray:
        if (copy.shape, copy.dtype) != (value.shape, value.dtype) or not copy.flags.writeable:
            return False
        copy[...] = value
    elif type(copy) is list:
        copy[:] = value
    elif isinstance(copy, dict | set):
        copy.clear()
        copy.update(value)
    else:
        copy.__init__(value)
    return True


def _is_simple(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufcmMSUO"


def _dtype(name: str) -> np.dtype[Any]:
    """NumPy makes no array of objects from bytes, so `|O` is safe."""
    if not re.fullmatch(r"\|O|[<>|][biufcmMSU]\d{1,6}(\[\w{1,8}\])?", name):
        raise ValueError(f"not a simple array: {name}")
    return np.dtype(name)


def _short(numbers: range) -> range:
    if numbers[LONGEST_RANGE:]:
        raise ValueError("too long a range")
    return numbers


def _random_state() -> bytes:
    _, keys, *rest = np.random.get_state()
    return msgpack.encode([random.getstate(), np.asarray(keys).tobytes(), rest])


def _set_random_state(state: bytes) -> None:
    (version, own, gauss), keys, (position, has_spare, spare) = msgpack.decode(state)
    random.setstate((version, tuple(own), gauss))
    if not 0 <= position <= 624:  # NumPy would read past its keys
        raise ValueError("not a state of np.random")
    np.random.set_state(("MT19937", np.frombuffer(keys, np.uint32), position, has_spare, spare))
