"""One comparison for answers of every kind, which accepts what a teacher would accept."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitgrade.course import models, plots, tables
from fitgrade.course.compare import TOLERANCE, Mismatch, equal, numbers
from fitgrade.errors import CourseError
from fitgrade.wire import Opaque

ROUNDING = 1e-12  # all that a whole number may be off by, relative to its size


def matches(
    actual: Any,
    expected: Any,
    *,
    tolerance: float | None = None,
    ignore_columns: Collection[Any] = (),
    any_column_names: bool = False,
    ordered: bool | None = None,
    inputs: Any = None,
    labels: bool = False,
    style: bool = False,
    what: str = "",
) -> None:
    """Raises a `Mismatch` unless the two agree. docs/checks.md has the rule for each kind."""
    ignored = [ignore_columns] if isinstance(ignore_columns, str) else list(ignore_columns)
    comparison = _Comparison(tolerance, ignored, any_column_names, ordered, inputs, labels, style)
    comparison.compare(actual, expected, what)


def same(actual: Any, expected: Any, *, what: str = "", ordered: bool = False) -> None:
    """As `matches`, but a plot needs the title and the labels that the reference's has."""
    matches(actual, expected, ordered=ordered or None, labels=True, what=what)


@dataclass
class _Comparison:
    tolerance: float | None
    ignored: list[Any]
    any_column_names: bool
    ordered: bool | None
    inputs: Any
    labels: bool
    style: bool

    def compare(self, actual: Any, expected: Any, what: str) -> None:
        actual, expected = tables.as_pandas(actual), tables.as_pandas(expected)
        is_sequence = isinstance(expected, list | tuple | np.ndarray)
        if drawings := plots.drawings_in(expected):
            plots.compare(actual, drawings, self._relative, self.labels, self.style)
        elif isinstance(expected, Opaque):
            self._model(actual, expected, what)
        elif tables.is_table(expected):
            self._table(actual, expected, what)
        elif isinstance(expected, dict):
            self._dictionary(actual, expected, what)
        elif isinstance(expected, set) or (is_sequence and self.ordered is False):
            self._items(actual, expected, what, any_order=True)
        elif not isinstance(expected, tuple) and numbers(expected) is not None:
            self._numbers(actual, expected, what)
        elif is_sequence:
            self._items(actual, expected, what, any_order=False)
        else:
            equal(actual, expected, what=what)

    @property
    def _relative(self) -> float:
        return TOLERANCE if self.tolerance is None else self.tolerance

    def _numbers(self, actual: Any, expected: Any, what: str) -> None:
        yours, right = numbers(actual, booleans=True), np.asarray(numbers(expected))
        is_count = self.tolerance is None and _is_whole(expected)
        largest = np.abs(right[np.isfinite(right)]).max(initial=1)
        allowed = float(largest * (ROUNDING if is_count else self._relative))
        if yours is None or yours.shape != right.shape:
            raise Mismatch(actual, expected, allowed, what)
        if not np.allclose(yours, right, rtol=0, atol=allowed, equal_nan=True):
            raise Mismatch(actual, expected, allowed, what)

    def _table(self, actual: Any, expected: Any, what: str) -> None:
        yours, right = tables.without(actual, self.ignored), tables.without(expected, self.ignored)
        if self.any_column_names and right.ndim == 2:
            yours = tables.renamed(yours, right, self._relative, spare=len(self.ignored))
        if note := tables.difference(yours, right, self._relative, 1, bool(self.ordered)):
            raise Mismatch(yours, right, what=what, note=note)

    def _dictionary(self, actual: Any, expected: dict[Any, Any], what: str) -> None:
        yours = dict(actual.items()) if tables.is_table(actual) else actual
        keys = [key for key in expected if key not in self.ignored]
        if not isinstance(yours, dict) or yours.keys() - self.ignored != set(keys):
            raise Mismatch(actual, expected, what=what)
        for key in keys:
            self.compare(yours[key], expected[key], f"{what}[{key!r}]")

    def _items(self, actual: Any, expected: Any, what: str, any_order: bool) -> None:
        yours = actual.to_numpy() if tables.is_table(actual) else actual
        if isinstance(yours, np.ndarray) and yours.shape[1:] == (1,):
            yours = yours[:, 0]
        is_container = isinstance(yours, list | tuple | np.ndarray)
        if not (is_container or (any_order and isinstance(yours, set))):
            raise Mismatch(actual, expected, what=what)
        if len(yours) != len(expected):
            raise Mismatch(actual, expected, what=what)
        if any_order:  # only the outer order is free: a pair within a set keeps its own
            yours, right = sorted(yours, key=_rank), sorted(expected, key=_rank)
        else:
            right = expected
        inner = replace(self, ordered=None) if any_order else self
        for index, (own, item) in enumerate(zip(yours, right, strict=True)):
            try:
                inner.compare(own, item, f"{what or 'result'}[{index}]")
            except Mismatch as mismatch:
                # A few plain items are easier to read together.
                if any_order or (len(right) <= 12 and np.isscalar(item)):
                    raise Mismatch(actual, expected, mismatch.allowed, what) from None
                raise

    def _model(self, actual: Any, expected: Any, what: str) -> None:
        if not models.is_model(expected):
            raise CourseError(f"{what or 'The value'} is {expected}. Give it a check that uses it.")
        yours, right = models.predictions(actual, expected, tables.as_pandas(self.inputs))
        label = f"what {what or 'the model'} predicts"
        replace(self, ordered=None).compare(yours, right, label)


def _is_whole(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_whole, value))
    return np.asarray(value).dtype.kind in "iu"


def _rank(item: Any) -> tuple[list[float], str]:
    """An order for items of any kind, in which 2 and 2.0 have the same place."""
    array = numbers(item)
    if array is not None:
        return [float(f"{number:.9g}") for number in array.flat], ""
    return [], repr(list(map(_rank, item)) if isinstance(item, list | tuple) else item)
