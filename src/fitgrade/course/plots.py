"""Compares plots by the data that they show."""

from typing import Any

import numpy as np

from fitgrade.course.compare import TOLERANCE, Unmet, require
from fitgrade.errors import CourseError
from fitgrade.wire import Drawing, Opaque

SAMPLING = 0.01  # of a curve's height: how far it may move when it is drawn through other points
EMPTY = (
    "The plot is empty. Did `plt.show()` come first? It closes the figure, and `plt.gca()` then "
    "makes a new one."
)
LABELS = {
    "x_label": "The horizontal axis has no label.",
    "y_label": "The vertical axis has no label.",
    "title": "The plot has no title.",
    "legend": "The plot has no legend.",
}


def drawings_in(value: Any) -> list[Drawing]:
    """Of an Axes, of several, or of all those in the figure that an object belongs to."""
    if isinstance(value, list | tuple) and value and isinstance(value[0], Opaque):
        value = value[0] if "Line2D" in repr(value[0]) else None  # as `plt.plot` returns
    if isinstance(value, Opaque):
        figure = getattr(value, "figure", None)
        value = figure if isinstance(figure, Drawing) else getattr(figure, "axes", None)
    found = value if isinstance(value, list) else [value]
    return found if all(isinstance(each, Drawing) for each in found) else []


def compare(actual: Any, right: list[Drawing], tolerance: float, labels: bool, style: bool) -> None:
    yours = drawings_in(actual)
    require(yours, f"It should be a Matplotlib Axes or Figure, but it is {actual!r:.60}.")
    yours, right = [p for p in yours if p.has_data] or yours[:1], [p for p in right if p.has_data]
    if not right:
        raise CourseError("The solution's plot has no points, lines, bars or image to compare.")
    require(yours[0].has_data, EMPTY)
    require(len(yours) == len(right), f"The figure has {len(yours)} plots, not {len(right)}.")
    for plot, wanted in zip(yours, right, strict=True):
        _compare_data(plot, wanted, tolerance, style)
        for name, lack in LABELS.items() if labels else ():
            is_there = "".join(getattr(plot, name)).strip()
            require(is_there or not getattr(wanted, name), lack)
        if style:
            scales = f"{wanted.x_scale} and {wanted.y_scale}"
            has_scales = (plot.x_scale, plot.y_scale) == (wanted.x_scale, wanted.y_scale)
            require(has_scales, f"The scales of the axes should be {scales}.")


def shows_points(plot: Any, x: Any, y: Any) -> None:
    """The plot has a marker at each (x, y) and no other, in any order and however it is drawn."""
    require(isinstance(plot, Drawing), f"It should be a Matplotlib Axes, but it is {plot!r:.60}.")
    require(plot.has_data, EMPTY)
    _compare_points(plot, np.column_stack([np.ravel(x), np.ravel(y)]).astype(float), TOLERANCE)


def _compare_data(plot: Drawing, right: Drawing, tolerance: float, style: bool) -> None:
    markers = right.points if style else _off_lines(right)
    if markers:
        _compare_points(plot, np.concatenate(markers), tolerance)
    for line in right.lines:
        is_drawn = any(_same_line(own, line, tolerance) for own in plot.lines)
        require(is_drawn, "A line is missing, or passes through other points.")
    require(_same_bars(plot, right, tolerance), "The bars are not the right ones.")
    for image in right.images:
        allowed = tolerance * np.abs(image).max(initial=0)
        alike = [own for own in plot.images if own.shape == image.shape]
        is_drawn = any(np.allclose(own, image, rtol=0, atol=allowed) for own in alike)
        require(is_drawn, "The image is missing, or shows other values.")


def _off_lines(plot: Drawing) -> list[np.ndarray]:
    """Markers along a line are only its style."""
    return [p for p in plot.points if not any(np.array_equal(p, line) for line in plot.lines)]


def _compare_points(plot: Drawing, wanted: np.ndarray, tolerance: float) -> None:
    drawn, apart = (np.concatenate([np.empty((0, 2)), *p]) for p in (plot.points, _off_lines(plot)))
    if any(_same_rows(some, wanted, tolerance) for some in [drawn, apart, *plot.points]):
        return
    require(len(drawn) > 0, "The plot has no points. Draw a marker for each, not a line.")
    require(not _same_rows(drawn[:, ::-1], wanted, tolerance), "The two axes have changed places.")
    require(len(drawn) == len(wanted), f"The plot has {len(drawn)} points, not {len(wanted)}.")
    across = _same_rows(drawn[:, :1], wanted[:, :1], tolerance)
    require(across, "The points are not at the right places along the horizontal axis.")
    raise Unmet("The points are not at the right heights.")


def _same_line(own: np.ndarray, line: np.ndarray, tolerance: float) -> bool:
    """The same line or curve may be drawn through other points."""
    if _same_rows(own, line, tolerance):
        return True
    if min(len(own), len(line)) < 2:
        return False
    both = np.concatenate([line, own])
    if not np.ptp(line[:, 0]) or not np.ptp(own[:, 0]):
        is_endless = [0, 1] in (line[:, 1].tolist(), own[:, 1].tolist())  # as `axvline` has it
        return is_endless and bool(np.ptp(both[:, 0]) <= tolerance * np.abs(line[:, 0]).max())
    fitted = np.polynomial.Polynomial.fit(line[:, 0], line[:, 1], 1)(both[:, 0])
    allowed = tolerance * np.maximum(np.abs(fitted), np.abs(line[:, 1]).max())  # for each point
    if (np.abs(fitted - both[:, 1]) <= allowed).all():
        return True
    coarse, fine = (rows[np.argsort(rows[:, 0])] for rows in sorted([own, line], key=len))
    has_same_ends = np.allclose(coarse[[0, -1], 0], fine[[0, -1], 0])
    if not has_same_ends or not 20 <= len(coarse) < len(fine):
        return False
    gaps = np.interp(coarse[:, 0], *fine.T) - coarse[:, 1]
    return bool(np.abs(gaps).max() <= SAMPLING * np.ptp(line[:, 1]))


def _same_bars(plot: Drawing, right: Drawing, tolerance: float) -> bool:
    """Their thickness and direction are style, and so is the order of named bars."""
    if not right.bar_names or not plot.bar_names:
        return _same_rows(plot.bar_values(), right.bar_values(), tolerance)
    if set(plot.bar_names) != set(right.bar_names):  # the student may have reworded them
        return _same_rows(plot.bar_values(), right.bar_values(), tolerance)
    own, wanted = (
        np.column_stack([np.unique(p.bar_names, return_inverse=True)[1], p.bar_values()[:, 1]])
        for p in (plot, right)
    )
    return _same_rows(own, wanted, tolerance)


def _same_rows(drawn: np.ndarray, wanted: np.ndarray, tolerance: float) -> bool:
    if drawn.shape != wanted.shape:
        return False
    size = np.maximum(np.abs(wanted).max(axis=0, initial=0), 1e-9)

    def in_order(rows: np.ndarray) -> np.ndarray:
        # Rounded, so that rounding errors do not decide between points at one x.
        return rows[np.lexsort((rows[:, -1], *np.round(rows[:, :-1] / size[:-1], 7).T))]

    return bool((np.abs(in_order(drawn) - in_order(wanted)) <= tolerance * size).all())
