"""Whether a value of any kind is the same as the reference's, and what a plot must show."""

from typing import Any

import numpy as np

from fitgrade.course.compare import TOLERANCE, Mismatch, close, equal, numbers, require
from fitgrade.course.tables import is_table
from fitgrade.errors import CourseError
from fitgrade.wire import Drawing, Opaque


def same(actual: Any, expected: Any, *, what: str = "", ordered: bool = False) -> None:
    """Numbers are close, tables agree by label, plots show the same, and all else is equal."""
    if isinstance(expected, Opaque):
        raise CourseError(f"{what or 'The value'} is {expected}. Give it a check that uses it.")
    if isinstance(expected, Drawing):
        _same_drawing(actual, expected)
    elif is_table(expected) or (numbers(expected) is not None and not isinstance(expected, int)):
        close(actual, expected, what=what, ordered=ordered)
    elif isinstance(expected, dict):
        items = actual.to_dict() if is_table(actual) else actual
        if not isinstance(items, dict) or items.keys() != expected.keys():
            raise Mismatch(actual, expected, what=what)
        for key in expected:
            same(items[key], expected[key], what=f"{what}[{key!r}]", ordered=ordered)
    elif isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        if len(actual) != len(expected):
            raise Mismatch(actual, expected, what=what)
        for index, (yours, right) in enumerate(zip(actual, expected, strict=True)):
            same(yours, right, what=f"{what}[{index}]", ordered=ordered)
    elif type(expected) is int:
        close(actual, expected, tolerance=1e-12, what=what)
    else:
        equal(actual, expected, what=what)


def shows_points(plot: Any, x: Any, y: Any) -> None:
    """The plot has a marker at each (x, y) and no other, in any order and however it is drawn."""
    _require_plot(plot)
    wanted = np.column_stack([np.ravel(x), np.ravel(y)]).astype(float)
    drawn = np.concatenate([np.empty((0, 2)), *plot.points])
    if any(_same_points(some, wanted) for some in [drawn, *plot.points]):
        return
    require(len(drawn) > 0, "The plot has no points. Draw a marker for each, not a line.")
    require(not _same_points(drawn[:, ::-1], wanted), "The two axes have changed places.")
    require(len(drawn) == len(wanted), f"The plot has {len(drawn)} points, not {len(wanted)}.")
    across = _same_points(drawn[:, :1], wanted[:, :1])
    require(across, "The points are not at the right places along the horizontal axis.")
    require(False, "The points are not at the right heights.")


def _require_plot(plot: Any) -> None:
    require(isinstance(plot, Drawing), f"It should be a Matplotlib Axes, but it is {plot!r:.60}.")


def _same_points(drawn: np.ndarray, wanted: np.ndarray) -> bool:
    if drawn.shape != wanted.shape:
        return False
    allowed = TOLERANCE * np.maximum(np.abs(wanted).max(axis=0, initial=0), 1e-9)

    def in_order(rows: np.ndarray) -> np.ndarray:
        # Rounded, so that rounding errors do not decide between points at one x.
        return rows[np.lexsort((rows[:, -1], *np.round(rows[:, :-1] / allowed[:-1] * 100).T))]

    return bool((np.abs(in_order(drawn) - in_order(wanted)) <= allowed).all())


def _same_drawing(plot: Any, right: Drawing) -> None:
    _require_plot(plot)
    if right.points:
        shows_points(plot, *np.concatenate(right.points).T)
    for line in right.lines:
        is_drawn = any(_same_points(own, line) for own in plot.lines)
        require(is_drawn, "A line is missing, or passes through other points.")
    require(_same_points(plot.bars, right.bars), "The bars are not the right ones.")
    labels = {"x_label": "horizontal axis has no label", "y_label": "vertical axis has no label"}
    for attribute, lack in (labels | {"title": "plot has no title"}).items():
        require(getattr(plot, attribute).strip() or not getattr(right, attribute), f"The {lack}.")
