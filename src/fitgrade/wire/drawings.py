"""What is drawn on a Matplotlib Axes, as plain data."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(repr=False)
class Drawing:
    points: list[np.ndarray]  # each set of markers, as rows of (x, y), however it was drawn
    lines: list[np.ndarray]  # each line, as rows of (x, y)
    bars: np.ndarray  # rows of (left, bottom, width, height)
    x_label: str
    y_label: str
    title: str
    legend: list[str]
    x_scale: str
    y_scale: str

    def __repr__(self) -> str:
        points = sum(map(len, self.points))
        return f"a plot with {points} points, {len(self.lines)} lines and {len(self.bars)} bars"


def drawing_of(value: Any) -> Drawing | None:
    """Of an Axes, or of a figure with just one."""
    if isinstance(value, Drawing):
        return value
    if "matplotlib.figure" not in sys.modules:
        return None
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    axes = value.axes[0] if isinstance(value, Figure) and len(value.axes) == 1 else value
    if not isinstance(axes, Axes):
        return None
    nothing = "None", "none", "", " ", None
    scatters = [each for each in axes.collections if isinstance(each, PathCollection)]
    markers = [line for line in axes.lines if line.get_marker() not in nothing]
    bars = [patch.get_bbox().bounds for patch in axes.patches if isinstance(patch, Rectangle)]
    legend = axes.get_legend()
    return Drawing(
        points=[_rows(each.get_offsets()) for each in scatters]
        + [_rows(line.get_xydata()) for line in markers],
        lines=[
            _rows(each.get_xydata()) for each in axes.lines if each.get_linestyle() not in nothing
        ],
        bars=np.array(bars, dtype=float).reshape(-1, 4),
        x_label=axes.get_xlabel() or _figure_label(axes, "get_supxlabel"),
        y_label=axes.get_ylabel() or _figure_label(axes, "get_supylabel"),
        title=axes.get_title() or _figure_label(axes, "get_suptitle"),
        legend=[text.get_text() for text in legend.get_texts()] if legend else [],
        x_scale=axes.get_xscale(),
        y_scale=axes.get_yscale(),
    )


def _figure_label(axes: Any, getter: str) -> str:
    return str(getattr(axes.figure, getter)())


def _rows(pairs: Any) -> np.ndarray:
    """Without the pairs that have a gap, which are not drawn."""
    rows: np.ndarray = np.ma.filled(np.ma.asarray(pairs, dtype=float), np.nan).reshape(-1, 2)
    return np.asarray(rows[np.isfinite(rows).all(axis=1)])
