"""Functions that need no written check: they are compared with the solution on grown cases."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitgrade.course.compare import Mismatch, is_undefined
from fitgrade.course.exercise import Arguments, Check, Data
from fitgrade.course.growing import grown, nudged, size
from fitgrade.course.matching import matches
from fitgrade.course.questions import Compared, Variable
from fitgrade.course.raising import Raised

NUDGE = 1e-10


class Grown(Data):
    """The examples, and `count` cases that are grown from them."""

    def __init__(self, examples: Sequence[Arguments], count: int, resizes: bool) -> None:
        super().__init__()
        self.examples, self.count, self.resizes = list(examples), count, resizes
        self.keeps: Callable[[Any, Arguments], bool] = lambda reference, arguments: True

    def cases(self, seed: int) -> list[Arguments]:
        """The smallest first."""
        rng, examples = np.random.default_rng(abs(seed)), self.examples
        count = self.count if examples else 0
        new = [grown(examples[n % len(examples)], rng, self.resizes) for n in range(count)]
        return sorted(new + examples, key=size)


@dataclass(eq=False, kw_only=True)
class Function(Compared):
    """A function whose result `matches` the solution's, on cases grown from its examples.

    `takes` lists its parameters, as in "x, y, *, power". Those after a star go by name.
    """

    takes: str = ""
    count: int = 24
    examples: list[Arguments] = field(default_factory=list, init=False)

    def example(self, *arguments: Any) -> None:
        """Add a call that the function is meant for. Do so in a hidden file."""
        self.examples.append(arguments)

    def complete(self) -> None:
        def like_the_reference(student: Any, reference: Any, *arguments: Any) -> None:
            expected = self._call(reference, arguments)
            matches(self._call(student, arguments), expected, **self.match_options)

        like_the_reference.__doc__ = self.rule or "It gives what the solution gives."
        data = Grown(self.examples, self.count, resizes=True)
        data.keeps = self._has_one_answer
        names = tuple(self.takes.replace("*", "").replace(",", " ").split())
        self.is_implied = bool(self.rule) or not self.checks
        if self.is_implied:
            self.checks.insert(0, Check(like_the_reference, data, hidden=self.hidden, names=names))

    def _call(self, side: Any, arguments: Arguments) -> Any:
        by_position, star, by_name = self.takes.partition("*")
        count = by_position.count(",") if star else len(arguments)
        keywords = dict(zip(by_name.replace(",", " ").split(), arguments[count:], strict=False))
        name = self.names[0] if isinstance(self, Variable) else self.id
        return getattr(side, name)(*arguments[:count], **keywords)

    def _has_one_answer(self, reference: Any, arguments: Arguments) -> bool:
        """Not where the solution fails, or where a tie, a threshold or chance decides."""
        is_example = any(arguments is example for example in self.examples)
        rng = np.random.default_rng(0)
        try:
            expected = self._call(reference, arguments)
            for step in [0] if is_example else [NUDGE, -NUDGE]:
                again = self._call(reference, nudged(arguments, step, rng))
                matches(again, expected, **self.match_options)
        except (Raised, Mismatch):
            return False
        parts = expected if isinstance(expected, tuple) else [expected]
        return is_example or not any(map(is_undefined, parts))


@dataclass(eq=False, kw_only=True)
class Called(Function, Variable):
    """A function among the `names`, for an exercise that cannot have its name as its id."""


def resembling(*examples: Arguments, count: int = 30) -> Data:
    """The examples, and then arguments of the same types and shapes, with other numbers."""
    return Grown(examples, count, resizes=False)


def agrees(
    student: Callable[..., Any],
    reference: Callable[..., Any],
    arguments: Sequence[Any],
    **options: Any,
) -> None:
    """Its result `matches` the reference's. Where that is undefined, it may do anything."""
    try:
        expected = reference(*arguments)
    except Raised:
        expected = np.nan
    if is_undefined(expected):
        with contextlib.suppress(Raised, Mismatch):
            student(*arguments)
    else:
        matches(student(*arguments), expected, **options)
