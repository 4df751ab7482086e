"""Takes the steps of one case, in the same way on a student's answers and on the reference."""

import inspect
from collections.abc import Callable
from typing import Any

from fitgrade import wire
from fitgrade.sandbox.protocol import Step


class Steps:
    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find  # an answer, by its name
        self.results: list[Any] = []
        self._objects: dict[int, list[object]] = {}  # within each result, what is not plain data

    def look_up(self, target: int | None, name: str) -> Any:
        if target is None:
            return self._find(name)
        if name.isdigit():
            return self._objects[target][int(name)]
        return getattr(self.results[target], name)

    def take(self, step: Step, call: Callable[[Any, Step], Any]) -> bytes:
        """The encoded result. It raises what the answer raises."""
        self.results.append(None)
        found = self.look_up(step.target, step.name)
        value = self.results[-1] = found if step.arguments is None else call(found, step)
        if step.arguments is not None and inspect.isclass(found):
            return wire.encode(wire.Opaque(f"a {found.__name__} object"))
        objects = self._objects[len(self.results) - 1] = []
        return wire.encode(value, objects)
