"""Tells the student's own code from libraries', and places errors in it."""

import dis
import inspect
import linecache
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from fitgrade.run.protocol import Error


class Own:
    def __init__(self, scratch: str) -> None:
        self.scratch = scratch
        self.lost: dict[str, str] = {}  # names left unbound, and the package that they lacked

    def namespace(self, names: Mapping[str, Any]) -> bool:
        in_scratch = str(names.get("__file__")).startswith(self.scratch)
        return in_scratch or names.get("__name__") == "__main__"

    def made(self, value: Any) -> bool:
        value = unwrapped(value)
        if inspect.isfunction(value):
            return self.namespace(value.__globals__)
        kind = value if inspect.isclass(value) else type(value)
        module = sys.modules.get(kind.__module__)
        return module is not None and self.namespace(vars(module))

    def error(self, error: BaseException) -> Error:
        try:
            text = str(error)[:500].encode(errors="replace").decode()
        except Exception:
            text = ""
        found = Error(type(error).__name__, text)
        for frame, line in traceback.walk_tb(error.__traceback__):
            if self.namespace(frame.f_globals):
                found.label, found.line = frame.f_code.co_filename, line or 0
        found.source = linecache.getline(found.label, found.line).strip()[:200]
        found.label = found.label.removeprefix(self.scratch).lstrip("/\\")
        if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
            found.missing = error.name
        elif isinstance(error, NameError):
            found.missing = self.lost.get(error.name or "")
        return found


def unwrapped(value: Any) -> Any:
    """The function behind decorators, functools.partial, np.vectorize or a bound method."""
    for _ in range(10):
        if inspect.isclass(value):
            break
        for attribute in "__wrapped__", "func", "pyfunc", "__func__":
            if callable(inner := getattr(value, attribute, None)):
                value = inner
                break
        else:
            break
    return value


def is_stub(value: Any) -> bool:
    """Whether it only raises NotImplementedError or does nothing. A class: all its methods."""
    if inspect.isclass(value):
        members = (m for kind in value.__mro__[:-1] for n, m in vars(kind).items() if n[:2] != "__")
        return all(inspect.isfunction(member) and is_stub(member) for member in members)
    if not inspect.isfunction(value) or set(value.__code__.co_names) - {"NotImplementedError"}:
        return False
    steps = list(dis.get_instructions(value))
    if any(word in step.opname for step in steps for word in ("FAST", "DEREF", "JUMP", "BUILD")):
        return False
    constants = [step.argval for step in steps if "CONST" in step.opname or "INT" in step.opname]
    return bool(value.__code__.co_names) or all(each is None for each in constants)
