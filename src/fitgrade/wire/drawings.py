"""What is drawn on a Matplotlib Axes, as plain data."""

import sys
from dataclasses import dataclass, field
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
    bar_names: list[str] = field(default_factory=list)  # each bar's category, if they have any
    images: list[np.ndarray] = field(default_factory=list)  # the values of each heat map

    @property
    def has_data(self) -> bool:
        return bool(self.points or self.lines or len(self.bars) or self.images)

    def bar_values(self) -> np.ndarray:
        """Rows of (centre, length), whether the bars stand or lie."""
        left, bottom, width, height = self.bars.T
        if _lie(self.bars):
            return np.column_stack([bottom + height / 2, width])
        return np.column_stack([left + width / 2, height])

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
    from matplotlib.collections import LineCollection, PathCollection, QuadMesh
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    axes = value.axes[0] if isinstance(value, Figure) and len(value.axes) == 1 else value
    if not isinstance(axes, Axes):
        return None
    nothing = "None", "none", "", " ", None
    scatters = [each for each in axes.collections if isinstance(each, PathCollection)]
    markers = [line for line in axes.lines if line.get_marker() not in nothing]
    segments = [each.get_segments() for each in axes.collections if type(each) is LineCollection]
    boxes = [patch.get_bbox().bounds for patch in axes.patches if isinstance(patch, Rectangle)]
    bars = np.array([box for box in boxes if any(box)], dtype=float).reshape(-1, 4)
    meshes = [each for each in axes.collections if isinstance(each, QuadMesh)]
    images = [] if axes.get_label() == "<colorbar>" else [*axes.images, *meshes]
    legend = axes.get_legend()
    drawing = Drawing(
        points=[_rows(each.get_offsets()) for each in scatters]
        + [_rows(line.get_xydata()) for line in markers],
        lines=[_through(each) for each in axes.lines if each.get_linestyle() not in nothing]
        + [_rows(each[0]) for each in segments if len(each) == 1],  # as one from `hlines`
        bars=bars,
        x_label=axes.get_xlabel() or _figure_label(axes, "get_supxlabel"),
        y_label=axes.get_ylabel() or _figure_label(axes, "get_supylabel"),
        title=axes.get_title() or _figure_label(axes, "get_suptitle"),
        legend=[text.get_text() for text in legend.get_texts()] if legend else [],
        x_scale=axes.get_xscale(),
        y_scale=axes.get_yscale(),
        images=[np.nan_to_num(np.ma.asarray(each.get_array(), float).filled(0)) for each in images],
    )
    if len(bars):
        axis = axes.yaxis if _lie(bars) else axes.xaxis
        drawing.bar_names = _categories(axis, drawing.bar_values()[:, 0])
    return drawing


def _through(line: Any) -> np.ndarray:
    """Its points. An endless line, from `axline`, has two, or one and a slope."""
    if not hasattr(line, "get_slope"):
        return _rows(line.get_xydata())
    (x, y), slope = line.get_xy1(), line.get_slope()
    if slope is None:
        return _rows([(x, y), line.get_xy2()])
    return _rows([(x, y), (x + 1, y + slope)] if np.isfinite(slope) else [(x, 0), (x, 1)])


def _lie(bars: np.ndarray) -> bool:
    """Bars that lie have one thickness, as their height, and do not start from one level."""
    return len(bars) > 1 and np.allclose(bars[:, 3], bars[0, 3]) and np.ptp(bars[:, 1]) > 0


def _categories(axis: Any, centres: np.ndarray) -> list[str]:
    """The text at each bar, unless the axis is one of numbers."""
    from matplotlib.category import StrCategoryLocator
    from matplotlib.ticker import FixedLocator

    ticks = axis.get_majorticklocs()
    if not isinstance(axis.get_major_locator(), StrCategoryLocator | FixedLocator):
        return []
    if not len(ticks):
        return []
    names = axis.get_major_formatter().format_ticks(ticks)
    return [str(names[np.abs(ticks - centre).argmin()]) for centre in centres]


def _figure_label(axes: Any, getter: str) -> str:
    return str(getattr(axes.figure, getter)())


def _rows(pairs: Any) -> np.ndarray:
    """Without the pairs that have a gap, which are not drawn."""
    rows: np.ndarray = np.ma.filled(np.ma.asarray(pairs, dtype=float), np.nan).reshape(-1, 2)
    return np.asarray(rows[np.isfinite(rows).all(axis=1)])
