"""A module or the notebook, with the values that its names have had."""

import bisect
import dis
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from fitgrade.run.inside.own import unwrapped
from fitgrade.run.protocol import Error

LARGEST_CONSTANT = 1000  # items. Data is not kept: it would count against the memory limit.


class Binding(NamedTuple):
    position: int  # of the statement, counted over the whole submission
    label: str
    value: Any


class Scope:
    def __init__(self, name: str, file: str) -> None:
        self.module, self.file = ModuleType(name), file
        self.names = vars(self.module)
        self.history: dict[str, list[Binding]] = defaultdict(list)
        self.assigned: set[str] = set()  # names whose latest value came from an assignment
        self.errors: dict[str, Error] = {}  # why a name's definition failed

    def remember(self, names: set[str], position: int, label: str) -> None:
        for name in names & self.names.keys():
            value, history = self.names[name], self.history[name]
            is_new = not history or history[-1].value is not value
            if is_new and (_is_code(value) or _is_constant(value)):
                binding = Binding(position, label, value)
                bisect.insort(history, binding, key=lambda each: each.position)

    def held(self, name: str) -> list[Binding]:
        """Every callable or module that the name has held, the last one last."""
        return [binding for binding in self.history.get(name, []) if _is_code(binding.value)]

    def as_written(self, answer: Any, counts: Callable[[str, Any], bool]) -> dict[str, Any]:
        """The globals of an answer and its helpers, as they were when it was defined.

        Only values that `counts` are considered. If none came before, the first after is taken.
        """
        bindings = (binding for history in self.history.values() for binding in history)
        when = min((each.position for each in bindings if each.value is answer), default=None)
        if when is None:
            return {}
        found: dict[str, Any] = {}
        stored, waiting = set(), [answer]
        while waiting:
            for step in self._steps(waiting.pop()):
                name = step.argval
                if step.opname == "STORE_GLOBAL":  # resetting it would hide a leak between calls
                    stored.add(name)
                elif step.opname == "LOAD_GLOBAL" and name not in found:
                    history = [b for b in self.history.get(name, []) if counts(name, b.value)]
                    if before := [b for b in history if b.position <= when] or history[:1]:
                        found[name] = before[-1].value
                        waiting.append(found[name])
        return {name: value for name, value in found.items() if name not in stored}

    def _steps(self, value: Any) -> Iterator[dis.Instruction]:
        """Of a function or a class that was defined here, with all that is nested in it."""
        members = map(unwrapped, vars(value).values() if inspect.isclass(value) else [value])
        functions = filter(inspect.isfunction, members)
        codes = [each.__code__ for each in functions if each.__globals__ is self.names]
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
            yield from dis.get_instructions(code)


def _is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, ModuleType)


def _is_constant(value: Any) -> bool:
    if type(value) is np.ndarray:  # a view keeps its whole base alive
        return max(value.size, getattr(value.base, "size", 0)) <= LARGEST_CONSTANT
    items: Iterable[Any] = [value]
    if type(value) in (dict, list, tuple, set) and len(value) <= LARGEST_CONSTANT:
        items = value.values() if type(value) is dict else value
    return all(isinstance(item, int | float | str | range | np.generic | None) for item in items)
