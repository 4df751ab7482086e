"""The comparisons that checks are written with."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitgrade.course.tables import difference, is_table
from fitgrade.wire import Drawing, Opaque

TOLERANCE = 1e-5
_FLOATS = {float, np.float64}

PlotData = Callable[[], tuple[Any, Any, Callable[[Any], Any], Callable[[Any], Any]]]
"""Gives (x, y, the student's curve, the right curve). Called only for the failure shown."""


@dataclass
class Mismatch(AssertionError):
    actual: Any
    expected: Any
    allowed: float = 0
    what: str = ""
    relation: str = ""  # stands before the expected value, as "at most " does
    plot: PlotData | None = None
    note: str = ""  # why it is wrong, where the two values do not say so


class Unmet(Mismatch):
    """A rule is broken, and no two values show it."""

    def __init__(self, note: str, mistake: str | None = None, hint: str = "") -> None:
        super().__init__(note, None, note=note)
        self.mistake, self.hint = mistake, hint


def require(condition: Any, otherwise: str, *, mistake: str | None = None, hint: str = "") -> None:
    """`otherwise` tells the student what is wrong. A `mistake` gives that a name."""
    if not condition:
        raise Unmet(otherwise, mistake, hint)


def numbers(value: Any, booleans: bool = False) -> np.ndarray | None:
    """The value as floats, less its axes of length one; None unless it is all numbers."""
    if isinstance(value, (list, tuple)) and not _FLOATS.issuperset(map(type, value)):
        rows = [row for item in value if (row := numbers(item, booleans)) is not None]
        if len(rows) < len(value) or len({row.shape for row in rows}) > 1:
            return None
        return np.array(rows, dtype=float).squeeze()
    if isinstance(value, (Opaque, Drawing)):
        return None
    array = np.asarray(value)
    is_numeric = array.dtype.kind in ("biuf" if booleans else "iuf")
    return array.astype(float, copy=False).squeeze() if is_numeric else None


def distance(a: Any, b: Any) -> float:
    """The largest difference of entries; infinite unless both are numbers of one shape."""
    if isinstance(a, float) and isinstance(b, float):
        gap = abs(a - b)
    else:
        a, b = numbers(a), numbers(b)
        if a is None or b is None or a.shape != b.shape:
            return math.inf
        gap = np.abs(a - b).max(initial=0)
    return math.inf if math.isnan(gap) else float(gap)


def magnitude(value: Any) -> float:
    return abs(value) if isinstance(value, float) else float(np.abs(value).max(initial=0))


def close(
    actual: Any,
    expected: Any,
    *,
    scale: float = 1,
    tolerance: float = TOLERANCE,
    what: str = "",
    plot: PlotData | None = None,
    ordered: bool = False,
) -> None:
    """Same shape, and within `tolerance` of the largest expected entry or of `scale`.

    Tables are compared by label, column by column. Their rows keep an order only if `ordered`.
    """
    if is_table(expected):
        if note := difference(actual, expected, tolerance, scale, ordered):
            raise Mismatch(actual, expected, what=what, note=note)
        return
    if isinstance(expected, list | tuple) and numbers(expected) is None:  # parts of several shapes
        if not isinstance(actual, list | tuple) or len(actual) != len(expected):
            raise Mismatch(actual, expected, what=what)
        for index, (yours, right) in enumerate(zip(actual, expected, strict=True)):
            part = f"{what}[{index}]"
            close(yours, right, scale=scale, tolerance=tolerance, what=part, ordered=ordered)
        return
    allowed = tolerance * max(magnitude(expected), scale)
    if not distance(actual, expected) <= allowed < math.inf:
        raise Mismatch(actual, expected, allowed, what, plot=plot)


def at_most(actual: float, bound: float, *, what: str = "", plot: PlotData | None = None) -> None:
    if not actual <= bound:
        raise Mismatch(actual, bound, TOLERANCE * abs(bound), what, "at most ", plot)


def equal(actual: Any, expected: Any, *, what: str = "", ordered: bool = False) -> None:
    """Exactly equal. Lists, tuples and arrays count alike. Tables are compared as by `close`."""
    if is_table(expected):
        return close(actual, expected, tolerance=0, what=what, ordered=ordered)
    if is_table(actual):
        actual = actual.to_dict() if isinstance(expected, dict) else actual.to_numpy()
    if listed(actual) != listed(expected):
        raise Mismatch(actual, expected, what=what)


def listed(value: Any) -> Any:
    """The value with its arrays and tuples as lists, and its tables as dictionaries."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if is_table(value):
        return value.astype(object).where(value.notna(), None).to_dict()
    if isinstance(value, list | tuple):
        return [listed(item) for item in value]
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    return value


def has_numeric_form(model: Any) -> bool:
    if isinstance(model, tuple):
        return bool(model) and all(isinstance(part, float) for part in model)
    return isinstance(model, float) or (isinstance(model, np.ndarray) and model.dtype.kind != "b")


def shaped_like(value: Any, model: Any) -> Any:
    """A student's value in the numeric form of the reference's, so checks can compute with it."""
    if type(value) is type(model) is float:
        return value
    if type(value) is type(model) is np.ndarray and value.shape == model.shape:
        return value.astype(float, copy=False)
    if not has_numeric_form(model) or (form := numbers(model)) is None:
        return value
    array = numbers(value)
    if array is None or array.shape != form.shape:
        raise Mismatch(value, model)
    return float(array) if isinstance(model, float) else array.reshape(np.shape(model))


def is_undefined(value: Any) -> bool:
    """The trace of a division by zero, or by its rounding error."""
    array = None if isinstance(value, int) else numbers(value)
    return array is not None and not (np.abs(array) < 1e15).all()
