"""Exercises whose answer is not a function: variables, choices, and what a person marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitgrade.course.compare import equal, require
from fitgrade.course.exercise import GIVEN, Check, Exercise, Varied
from fitgrade.course.matching import matches


@dataclass(eq=False, kw_only=True)
class Compared(Exercise):
    """An answer that is compared with the reference's. The student reads the `rule`.

    `hidden` keeps that comparison out of the handout and the feedback.
    """

    hidden: bool = False
    rule: str = ""
    tolerance: float | None = None
    ignore_columns: Sequence[Any] = ()
    any_column_names: bool = False
    ordered: bool | None = None
    labels: bool = False
    style: bool = False
    is_implied: bool = field(default=False, init=False)  # whether its first check is that one

    @property
    def ignored(self) -> list[Any]:
        given = self.ignore_columns
        return [given] if isinstance(given, str) else list(given)

    @property
    def match_options(self) -> dict[str, Any]:
        """For `matches`. Without a rule, a plot is compared as by `same`."""
        names = "tolerance", "ignore_columns", "any_column_names", "ordered", "style"
        labels = self.labels or not self.rule
        return {name: getattr(self, name) for name in names} | {"labels": labels}


@dataclass(eq=False, kw_only=True)
class Variable(Compared):
    """One variable, named like the exercise, or several `names`.

    Unless it is given a check that students can see, it is compared with the reference's.
    """

    names: Sequence[str] = ()
    data: Varied = Varied()
    inputs: str | None = None  # the solution's variable that holds the rows for a model to predict

    def __post_init__(self) -> None:
        self.names = [self.names] if isinstance(self.names, str) else list(self.names or [self.id])

    def default_data(self) -> Varied:
        return self.data

    def complete(self) -> None:
        def like_the_reference(student: Any, reference: Any) -> None:
            inputs = reference[self.inputs] if self.inputs else None
            for name in self.names:
                yours, expected = getattr(student, name), getattr(reference, name)
                matches(yours, expected, inputs=inputs, what=name, **self.match_options)

        plain_rule = f"{' and '.join(self.names)} must have the expected value."
        like_the_reference.__doc__ = self.rule or plain_rule
        self.is_implied = all(check.hidden for check in self.checks)
        if self.is_implied:
            self.checks.insert(0, Check(like_the_reference, self.data, hidden=self.hidden))


@dataclass(eq=False, kw_only=True)
class Choice(Variable):
    """A variable that holds one of the `options`. A handout cannot tell which is right."""

    options: Sequence[Any]
    data: Varied = GIVEN

    def complete(self) -> None:
        def well_formed(student: Any, reference: Any) -> None:
            value = getattr(student, self.id)
            require(self._option(value) is not None, f"{self.id} is {value!r:.60}.")

        def right(student: Any, reference: Any) -> None:
            """It is the right option."""
            yours, expected = getattr(student, self.id), getattr(reference, self.id)
            equal(self._option(yours), self._option(expected))

        well_formed.__doc__ = f"{self.id} must be one of {', '.join(map(repr, self.options))}."
        self.checks += [Check(well_formed, self.data), Check(right, self.data, hidden=True)]

    def _option(self, value: Any) -> int | None:
        """Which one it is. 3, 3.0 and "3" are alike, as are "b" and "B"."""
        if isinstance(value, float | np.floating) and float(value).is_integer():
            value = int(value)
        spellings = [str(option).casefold() for option in self.options]
        spelt = str(value).strip().casefold() if isinstance(value, str | int | float) else None
        if spelt not in spellings:
            return None
        exact = [index for index, option in enumerate(self.options) if option == value]
        return exact[0] if exact else spellings.index(spelt)


@dataclass(eq=False, kw_only=True)
class Marked(Exercise):
    """A question that a person marks. `prompt` is a few words that only its prompt has."""

    prompt: str
    rubric: list[tuple[float, str]] = field(default_factory=list, init=False)

    def award(self, points: float, comment: str) -> None:
        """Add an item to the rubric. Call it in a hidden file, if students are not to see it."""
        self.rubric.append((points, comment))
