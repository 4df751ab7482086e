"""A fixed test's view of a notebook: copies of its plain data, and handles for all the rest.

Nothing that comes from the student's process is a class or a function of the test's. So a test
compares with its own NumPy, and an object has no say in whether it equals the answer.
"""

import builtins
import functools
import operator
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from msgspec import msgpack

from fitgrade.sandbox import protocol as p
from fitgrade.wire.value_sync import ValueSync

_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_COMPARISONS = "eq ne lt le gt ge"
# NumPy would take an address in memory from `__array_interface__`, so most such names are refused.
_SPECIAL = "name qualname doc module class dict bases mro code defaults annotations init call len"
_BASES = {kind.__name__: kind for kind in (dict, list, tuple, set)}
_ERRORS = {**vars(builtins), "LinAlgError": np.linalg.LinAlgError}


class Uncrossable(Exception):
    """A test's own object cannot be given to the student's process."""


class Unreadable(BaseException):
    """The student's process sent nonsense. No test may catch this."""


class NotebookLink:
    """To one process of the student's, by way of the judge."""

    def __init__(self, channel: p.Channel) -> None:
        self._channel, self._sync = channel, ValueSync(self, sign=1)
        self._remotes: dict[int, Remote] = {}
        self._functions: dict[int, Callable[..., Any]] = {}

    def begin(self, trusts_operators: bool) -> None:
        """Before each test. The reply brings the state of the random generators."""
        self._sync.forget()
        self.trusts_operators, self.used_operators = trusts_operators, False
        self.uncrossable: Uncrossable | None = None
        self.before_call: Callable[[], None] = lambda: None
        self.ask("begin")

    def ask(self, operation: str, *operands: Any) -> Any:
        self._channel.send(p.Operate(self._sync.pack((operation, *operands))))
        self._sync.watch(operands)
        while isinstance(message := self._channel.receive(), p.CallBack):
            self._channel.send(self.respond(message))
        value, error, printed = self._read(message)
        self._sync.watch([value], for_good=operation == "name")
        sys.stdout.write(printed)
        if error:
            raise _exception(error)
        return value

    def respond(self, request: p.CallBack) -> p.Answer:
        """The student's code calls a function that a test has given it."""
        try:
            arguments, keywords = self._sync.unpack(request.arguments)
            value = self._functions[request.number](*arguments, **keywords)
            return p.Answer(self._sync.pack((value, arguments, keywords)))
        except Exception as error:
            # Its text may hold what a hidden test expects, but that process has no say in feedback.
            bases = [base.__name__ for base in type(error).__mro__]
            return p.Answer(p.Error(type(error).__name__, str(error)[:300], bases=bases))

    def handle_of(self, value: Any) -> Any:
        if type(value) is Remote and value._link is self:
            return ["object", value._number]
        if name := _importable_name(value):
            return ["import", name]
        if type(value).__name__ in ("function", "partial", "method"):
            self._functions[id(value)] = value
            return ["function", id(value)]
        self.uncrossable = Uncrossable(f"it passes on a {type(value).__name__} object of its own")
        raise self.uncrossable

    def object_of(self, handle: Any) -> Any:
        kind, number, *base = handle
        if kind == "function":
            return self._functions[number]
        return self._remotes.setdefault(number, Remote(self, number, _BASES.get(base[0], Remote)))

    def _read(self, answer: p.Answer) -> tuple[Any, p.Error | None, str]:
        try:
            assert isinstance(answer.value, bytes)
            value, error, _, printed = self._sync.unpack(answer.value)
            return value, error and msgpack.decode(error, type=p.Error), "".join([printed])
        except Exception as error:
            raise Unreadable("it gave a value that cannot be read") from error


class Remote:
    """An object that stays in the student's process."""

    __slots__ = "_link", "_number", "_base"
    _link: NotebookLink
    _number: int

    def __init__(self, link: NotebookLink, number: int, base: type) -> None:
        object.__setattr__(self, "_link", link)
        object.__setattr__(self, "_number", number)
        object.__setattr__(self, "_base", base)

    def __getattr__(self, name: str) -> Any:
        is_special = name.startswith("__") and name.strip("_") not in _SPECIAL.split()
        if is_special or name == "_typ":  # pandas knows its own objects by the latter
            raise AttributeError(name)
        found = self._link.ask("getattr", self, name)
        return functools.partial(_equals, self, found) if name == "equals" else found

    def __getattribute__(self, name: str) -> Any:
        if name in ("__doc__", "__module__"):  # this class has its own
            return self._link.ask("getattr", self, name)
        # So that a library's `isinstance` takes a defaultdict for a dict, as it would there.
        return object.__getattribute__(self, "_base" if name == "__class__" else name)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        self._link.before_call()
        return self._link.ask("call", self, tuple(keywords), *arguments, *keywords.values())

    def __hash__(self) -> int:
        plain = self._link.ask("plain", self)
        if plain is not self:
            return hash(plain)
        return hash(self._link.ask("hash", self))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        plain = self._link.ask("plain", self)
        if type(plain) is not Remote:
            return np.asarray(plain, dtype)
        single = np.empty((), object)
        single.fill(self)
        return single if dtype is None else single.astype(dtype)

    def __contains__(self, item: Any) -> bool:
        plain = self._link.ask("plain", self)
        if type(plain) is not Remote:
            return item in plain
        self._link.used_operators = True
        if not self._link.trusts_operators:
            return any(each is item or each == item for each in self._link.ask("iter", self))
        return bool(self._link.ask("contains", self, item)) and not self._link.ask(
            "contains", self, _decoy(item)
        )


def _forwarded(operation: str) -> Callable[..., Any]:
    return lambda self, *others: self._link.ask(operation, self, *others)


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    """On plain data, here. An object's own operator counts only if the solution needs it too."""
    function = getattr(operator, f"__{name}__")

    def apply(self: Remote, *others: Any) -> Any:
        link = self._link
        if name in ("eq", "ne") and isinstance(others[0], type):
            return link.ask("is_" if name == "eq" else "is_not", self, *others)
        operands = [*others, self] if is_reflected else [self, *others]
        plain = [link.ask("plain", each) if type(each) is Remote else each for each in operands]
        is_plain = not any(type(each) is Remote for each in plain)
        if is_plain and not link.trusts_operators:
            return function(*plain)
        link.used_operators = True
        if not link.trusts_operators:  # a sparse matrix, where the solution has a dense one?
            dense = [link.ask("dense", each) if type(each) is Remote else each for each in plain]
            return NotImplemented if Remote in map(type, dense) else function(*dense)
        value = link.ask(f"__{name}__", *operands)
        if name in _COMPARISONS.split() and _agrees_with_anything(self, name, others[0], value):
            raise AssertionError("It gives an object that agrees with anything.")
        return value

    return apply


def _equals(remote: Remote, method: Remote, *others: Any, **keywords: Any) -> Any:
    """pandas's way to say `==`, and so trusted no further than an operator."""
    link = remote._link
    plain = link.ask("plain", remote)
    if type(plain) is not Remote and hasattr(plain, "equals"):
        return plain.equals(*others, **keywords)
    link.used_operators = True
    if not link.trusts_operators or not method(*others, **keywords):
        return False
    try:
        return not method(_decoy(None))
    except Exception:  # an honest object may not know what to do with a decoy
        return True


def _agrees_with_anything(remote: Remote, name: str, other: Any, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_) or bool(value) == (name == "ne"):
        return False
    opposite = {"lt": "gt", "gt": "lt", "le": "gt", "ge": "lt"}.get(name)
    question = (opposite, remote, other) if opposite else ("eq", remote, _decoy(other))
    try:
        return bool(remote._link.ask(*question) is True)
    except Exception:  # an honest object may not know what to do with a decoy
        return False


def _decoy(value: Any) -> Any:
    """Something else, of the same kind where that is easy."""
    if isinstance(value, int | float):
        return 2 * abs(value) + 104729
    return [*value, "?"] if isinstance(value, list) else "something else altogether"


for _name in "setattr delattr getitem setitem delitem len iter next reversed dir index".split():  # noqa: SIM905
    setattr(Remote, f"__{_name}__", _forwarded(_name))
for _name in "repr str format bool int float complex round".split():  # noqa: SIM905
    setattr(Remote, f"__{_name}__", _forwarded(_name))
for _name in f"{_ARITHMETIC} {_COMPARISONS} neg pos abs invert".split():
    setattr(Remote, f"__{_name}__", _operator(_name))
for _name in _ARITHMETIC.split():
    setattr(Remote, f"__r{_name}__", _operator(_name, is_reflected=True))


def _asked_there(name: str) -> Callable[..., Any]:
    """A built-in that would otherwise tell of the handle, and not of its object."""

    def built_in(*arguments: Any) -> Any:
        parts = [part for each in arguments for part in (each if type(each) is tuple else [each])]
        remote = next((part for part in parts if type(part) is Remote), None)
        if remote is None:
            return getattr(builtins, name)(*arguments)
        return remote._link.ask(name, *arguments)

    return built_in


BUILT_INS = {name: _asked_there(name) for name in ("type", "isinstance", "issubclass", "callable")}


def _importable_name(value: Any) -> str | None:
    """Of a library's module, class or function, which the student's process has too."""
    if isinstance(value, ModuleType):
        return value.__name__.removeprefix("exercises.")
    if type(value) is Remote:
        return None
    name = getattr(value, "__name__", None)
    for module in getattr(value, "__module__", None), "numpy", "types":
        for key, found in vars(sys.modules.get(module or "", operator)).items():
            if found is value and (key == name or module == "types"):
                return f"{module}:{key}"
    return None


def _exception(error: p.Error) -> Exception:
    """Of the nearest kind that is known here, so that a test can catch it."""
    known = (_ERRORS.get(name) for name in (error.kind, *error.bases))
    kinds = (k for k in known if isinstance(k, type) and issubclass(k, Exception))
    kind = next((k for k in kinds if not issubclass(k, UnicodeError | ExceptionGroup)), Exception)
    if kind.__name__ != error.kind:
        kind = type(error.kind if error.kind.isidentifier() else "Error", (kind,), {})
    exception = kind(error.text.strip("'") if issubclass(kind, KeyError) else error.text)
    vars(exception)["from_student"] = error
    return exception
