"""What a fixed test does to the student's objects, in the student's process."""

import ast
import builtins
import contextlib
import importlib
import io
import operator
import pkgutil
import sys
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np
from msgspec import msgpack

from fitgrade.sandbox import protocol as p
from fitgrade.student.calls import Sink
from fitgrade.student.failures import Failures
from fitgrade.wire.showing import difference
from fitgrade.wire.stderr_capture import StderrCapture
from fitgrade.wire.value_sync import ValueSync

MOST_PRINTED = 100_000
_BUILT_IN = "getattr setattr delattr len iter next repr str format bool hash dir callable type "
_BUILT_IN += "isinstance issubclass int float complex round reversed"
# What tests compare with, and students might replace.
_GUARDED = "builtins", "math", "numpy", "numpy.linalg", "numpy.testing"


class Operations:
    def __init__(
        self, channel: p.Channel, setup: p.Setup, failures: Failures, names: dict[str, Any]
    ) -> None:
        self._channel, self._failures, self._names = channel, failures, names
        self._objects: dict[int, Any] = {}  # those that the test holds handles of
        self._callbacks: dict[int, Callable[..., Any]] = {}
        self._sync = ValueSync(self, sign=-1)
        self._stderr = StderrCapture(["the test", *setup.given])  # one: `logging` holds on to it
        modules = map(importlib.import_module, _GUARDED)
        self._originals = [(vars(module), dict(vars(module))) for module in modules]

    def operate(self, request: p.Operate) -> p.Answer:
        """Replies with the value or the error, the operands as they are now, and the output."""
        name, *operands = self._sync.unpack(request.data)
        value = None
        with contextlib.redirect_stdout(Sink(MOST_PRINTED)) as printed:
            try:
                value = self._operation(name)(*operands)
                data = self._sync.pack((value, None, operands, printed.text))
            except BaseException as raised:
                error = msgpack.encode(self._failures.describe(raised))
                data = self._sync.pack((None, error, operands, printed.text))
        self._sync.watch([value], for_good=name == "name")
        self._sync.watch(operands)
        return p.Answer(data)

    def handle_of(self, value: Any) -> Any:
        for number, callback in self._callbacks.items():
            if callback is value:
                return ["function", number]
        self._objects[id(value)] = value
        bases = [kind.__name__ for kind in type(value).__mro__ if kind.__module__ == "builtins"]
        return ["object", id(value), bases[0]]

    def object_of(self, handle: Any) -> Any:
        kind, key = handle
        if kind == "function":
            return self._callbacks.setdefault(key, self._callback(key))
        return self._objects.get(key) if kind == "object" else pkgutil.resolve_name(key)

    def _operation(self, name: str) -> Any:
        names = self._names
        own = {
            "begin": self._sync.forget,
            "name": self._value,
            "set": names.__setitem__,
            "delete": names.__delitem__,
            "call": _call,
            "plain": _plain,
            "dense": _dense,
            "run": self._run_test,
        }
        return own.get(name) or getattr(builtins if name in _BUILT_IN.split() else operator, name)

    def _value(self, name: str) -> Any:
        if name not in self._names:
            raise NameError(f"name {name!r} is not defined", name=name)
        return self._names[name]

    def _callback(self, number: int) -> Callable[..., Any]:
        def call_back(*arguments: Any, **keywords: Any) -> Any:
            self._channel.send(p.CallBack(number, self._sync.pack((arguments, keywords)), b""))
            while isinstance(message := self._channel.receive(), p.Operate):
                self._channel.send(self.operate(message))
            if isinstance(message.value, p.Error):
                kinds = [message.value.kind, *message.value.bases, "Exception"]
                kind = next(getattr(builtins, name) for name in kinds if hasattr(builtins, name))
                raise kind(message.value.text)
            return self._sync.unpack(message.value)[0]

        return call_back

    def _run_test(self, source: str, expected: str | None, is_shared: bool) -> Any:
        """For a test that can only run here. Gives the value of a last line that is a number."""
        for names, originals in self._originals:
            names.update(originals)
        names = self._names if is_shared else dict(self._names)
        body = ast.parse(source).body
        last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), self._stderr.capturing():
            exec(compile(ast.Module(body, []), "the test", "exec"), names)
            final = ast.Expression(last.value) if isinstance(last, ast.Expr) else "None"
            value = eval(compile(final, "the test", "eval"), names)
        if expected is not None and (shown := difference(printed.getvalue(), value, expected)):
            raise AssertionError(f"It shows {shown[:200]}, not {expected or 'nothing'}.")
        if is_shared:
            self._stderr.require_empty()
        return value if expected is None and isinstance(value, int | float | np.number) else None


def _call(function: Any, names: tuple[str, ...], *values: Any) -> Any:
    """The last values go by those names."""
    split = len(values) - len(names)
    return function(*values[:split], **dict(zip(names, values[split:], strict=True)))


def _dense(value: Any) -> Any:
    sparse = sys.modules.get("scipy.sparse")
    return value.toarray() if sparse and sparse.issparse(value) else value


def _plain(value: Any) -> Any:
    """The plain data that an object amounts to, or else the object."""
    if isinstance(value, str):
        return "".join(value)
    kinds: dict[Any, Any] = {kind: kind for kind in (int, float, tuple, list)}
    kinds |= {Mapping: dict, Set: set}
    if pandas := sys.modules.get("pandas"):
        kinds |= {kind: kind for kind in (pandas.DataFrame, pandas.Series)}
    for like, plain in kinds.items():
        if isinstance(value, like):
            return plain(value)
    if hasattr(type(value), "__array__"):
        return np.asarray(value)[()]
    with contextlib.suppress(TypeError):
        return float(value) if hasattr(type(value), "__float__") else value
    return value
