"""Exercises that are graded by fixed tests, each run at its place in the notebook."""

import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fitgrade.course.exercise import GIVEN, Check, Exercise, Function
from fitgrade.course.modules import is_secret
from fitgrade.wire.showing import difference


@dataclass(eq=False)
class Notebook:
    """A solved notebook in reference/. With a `seed`, each cell starts from that seed.

    It seeds `random` and `np.random` or, with a `seed_variable`, is given to that name.
    """

    name: str
    seed: int | None = None
    seed_variable: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedTest(Check):
    order: int | None = None
    shares: Sequence[str] = ()
    is_preview: bool = False
    is_inside: bool = False
    hint: str = ""

    @property
    def rule(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def parameters(self) -> tuple[str, ...]:
        code = self.function.__code__
        return code.co_varnames[: code.co_argcount]

    @property
    def place(self) -> tuple[str, int]:
        """Its grader, and its line there."""
        return self.function.__code__.co_filename, self.function.__code__.co_firstlineno

    @property
    def names_read(self) -> Sequence[str]:
        """Of the notebook's."""
        if not self.is_inside:
            return self.parameters
        return compile(self.function().code, "the test", "exec").co_names

    @property
    def inherited(self) -> tuple[str, ...]:
        code = self.function.__code__
        return code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]


@dataclass(frozen=True)
class Source:
    """What a test returns that must run in the student's process."""

    code: str
    shows: str | None = None  # what it must show, if that is checked
    shared: bool = False  # whether the names that it sets stay in the notebook


@dataclass(eq=False, kw_only=True)
class Tested(Exercise):
    """Its tests run where the `notebook` calls `fitgrade.check` with its id."""

    __test__ = False  # for pytest, which goes by the name
    notebook: Notebook

    def test(
        self,
        *,
        points: float | None = None,
        order: int | None = None,
        shares: Sequence[str] = (),
        preview: bool = False,
        inside: bool = False,
        hint: str = "",
    ) -> Callable[[Function], Function]:
        """Add a test. Its parameters are the notebook's names, and it fails by raising.

        Parameters after a `*` are names that earlier tests set. The notebook sees what it does to
        the names that it `shares`. If it returns a number, it earns that much. A `preview` is the
        part of a hidden test that students see. One that runs `inside` returns a `Source`.
        """

        def add(function: Function) -> Function:
            test = FixedTest(
                function,
                GIVEN,
                points=points,
                hidden=is_secret(function.__code__.co_filename),
                order=order,
                shares=shares,
                is_preview=preview,
                is_inside=inside,
                hint=hint,
            )
            self.checks.append(test)
            return function

        return add

    @property
    def tests(self) -> list[FixedTest]:
        """Those with an `order` come first, by it."""
        tests = [check for check in self.checks if isinstance(check, FixedTest)]
        return sorted(tests, key=lambda test: (test.order is None, test.order or 0))

    @property
    def graded_tests(self) -> list[FixedTest]:
        return [test for test in self.tests if not test.is_preview]


class Printed(io.StringIO):
    """What a test, and the student's code that it calls, have printed."""


def shows(value: Any, expected: str) -> None:
    """As a test's last line: what it has printed, and then this value, read as `expected`."""
    printed = sys.stdout.getvalue() if isinstance(sys.stdout, Printed) else ""
    if shown := difference(printed, value, expected):
        raise AssertionError(f"It shows {shown[:200]}, not {expected.strip() or 'nothing'}.")
