"""The one comparison of generated graders: what it accepts, and what it does not."""

import sys
import types

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitgrade import wire
from fitgrade.cases.proxies import CheckSide
from fitgrade.cases.sources import InProcess
from fitgrade.course import Mismatch, close, matches, same
from fitgrade.errors import CourseError

TABLE = pd.DataFrame({"town": ["a", "b", "c"], "rent": [5.5, 7, 6], "time": [0.1, 0.2, 0.3]})
MEANS = TABLE.groupby("town").rent.mean()
X = pd.DataFrame({"area": [1.0, 2, 4, 7, 8], "age": [3.0, 1, 5, 2, 9]})
Y = pd.Series([2.0, 5, 6, 13, 11])
MODEL = LinearRegression().fit(X, Y)


def sent(value):
    """As a check gets it."""
    return CheckSide(InProcess(lambda name: value, ["value"])).proxy.value


def plot(*drawn, title="", panels=1):
    axes = np.ravel(Figure().subplots(panels))
    for each, (method, *arguments) in zip(np.resize(axes, len(drawn)), drawn, strict=True):
        getattr(each, method)(*arguments)
    axes[0].set_title(title)
    return axes[0] if panels == 1 else axes[0].figure


def sloping(point, slope):
    return Figure().subplots().axline(point, slope=slope).axes


def wave(count, factor=1):
    return "plot", np.linspace(0, 6, count), factor * np.sin(np.linspace(0, 6, count))


POINTS = "scatter", [1, 2, 3], [4, 6, 5]
BARS = "bar", ["a", "b"], [3, 5]

# The expected value, the options, values that match, and values that do not.
KINDS = {
    "number": (2.5, {}, [np.float32(2.5), [2.5], pd.Series([2.5])], [2.501, "2.5", None, [], {}]),
    "count": (10**6, {}, [1e6], [10**6 + 1]),
    "tolerance": (100, {"tolerance": 0.05}, [104], [106]),
    "gaps": ([1, np.nan, np.inf], {}, [np.array([1, np.nan, np.inf])], [[1, 0, np.inf]]),
    "array": (np.arange(3.0), {}, [(0, 1, 2), pd.Series([0, 1, 2])], [[2, 1, 0], [0, 1], 1]),
    "mask": (np.array([0, 1]), {}, [[False, True]], [[True, True]]),
    "pair": ((1e6, 0.5), {}, [[1e6, 0.5], np.array([1e6, 0.5])], [(1e6, 0.6), 1e6]),
    "ragged": ((np.ones(2), np.eye(3)), {}, [[[1, 1], np.eye(3)]], [(np.ones(2), np.eye(2))]),
    "text": ("a b", {}, [np.str_("a b")], ["A b", ["a b"], 3]),
    "words": (["a", "b"], {}, [("a", "b"), pd.Series(["a", "b"]), pd.Index(["a", "b"])], ["ab"]),
    "any order": ([2, 10], {"ordered": False}, [[10.0, 2], {2, 10}], [[2, 2], [2, 10, 10]]),
    "set": ({(1, 2), "a"}, {}, [["a", (1, 2)]], [{(2, 1), "a"}, {"a"}]),
    "dictionary": (
        {"score": [0.5], "time": 3.0},
        {"ignore_columns": ["time"]},
        [{"score": 0.5}, {"time": 9, "score": (0.5,)}],
        [{"score": 0.6}, {"score": 0.5, "more": 1}],
    ),
    "table": (TABLE, {}, [TABLE.iloc[::-1, ::-1], TABLE.set_index("town")], [TABLE[:2], MEANS]),
    "series": (MEANS, {}, [MEANS[::-1], MEANS.to_dict(), MEANS.reset_index()], [MEANS * 2]),
    "ignored": (
        TABLE,
        {"ignore_columns": ["time"]},
        [TABLE.assign(time=9), TABLE[["town", "rent"]]],
        [TABLE.assign(rent=9), TABLE.assign(more=1)],
    ),
    "any names": (
        TABLE,
        {"any_column_names": True, "ignore_columns": "time"},
        [TABLE.set_axis(["x", "y", "z"], axis=1).iloc[::-1, ::-1], MEANS.rename("mean")],
        [TABLE.assign(rent=[7, 5.5, 6]), TABLE[["rent"]], 3],
    ),
    "model": (
        MODEL,
        {},
        [
            make_pipeline(StandardScaler(), LinearRegression()).fit(X, Y),
            LinearRegression().fit(X[["age", "area"]], Y.to_frame()),
        ],
        [Ridge().fit(X, Y), LinearRegression(), LinearRegression().fit(X[["area"]], Y), 3.0],
    ),
    "inputs": (MODEL, {"inputs": X}, [MODEL], [LinearRegression().fit(X.assign(y=Y), Y)]),
    "points": (
        plot(POINTS, title="Rent"),
        {},
        [plot(("plot", [3, 2, 1], [5, 6, 4], "o")), plot(POINTS, wave(9)).figure],
        [plot(("scatter", [4, 6, 5], [1, 2, 3])), plot(), None],
    ),
    "labels": (
        plot(POINTS, title="A"),
        {"labels": True},
        [plot(POINTS, title="B")],
        [plot(POINTS)],
    ),
    "line": (
        plot(("plot", [0, 1, 2], [1, 3, 5], "o-")),
        {},
        [plot(("plot", [-1, 4], [-1, 9])), plot(("plot", [0, 2], [1, 5])).lines[:]],
        [plot(("plot", [0, 2], [1, 6])), plot(("plot", [0, 1, 2], [1, 4, 5]))],
    ),
    "scale": (plot(wave(9)), {"style": True}, [plot(wave(9))], [plot(("semilogx", *wave(9)[1:]))]),
    "curve": (plot(wave(100)), {}, [plot(wave(50))], [plot(wave(50, 1.1)), plot(wave(4))]),
    "bars": (
        plot(BARS),
        {},
        [plot(("barh", ["b", "a"], [5, 3])), plot(("bar", [0, 1], [3, 5], 0.3))],
        [plot(("bar", ["b", "a"], [3, 5]))],
    ),
    "sloping line": (
        plot(("plot", [10, 20, 30], [25, 45, 65])),
        {},
        [plot(("axline", (0, 5), (1, 7))), sloping((0, 5), 2), plot(("plot", [0, 99], [5, 203]))],
        [plot(("axline", (0, 5), (1, 8))), sloping((0, 6), 2), sloping((20, 45), np.inf)],
    ),
    "endless line": (
        sloping((0, 0), 1),
        {},
        [plot(("plot", [3, 9], [3, 9]))],
        [sloping((0, 0), 2)],
    ),
    "far end": (
        plot(("plot", [10, 20, 30], [25, 45, 65])),
        {},
        [plot(("plot", [0, 1e7], [5, 2e7 + 5]))],
        [plot(("plot", [0, 1e7], [9, 2e7 + 9]))],
    ),
    "level line": (
        plot(("axhline", 0)),
        {},
        [plot(("hlines", 0, 5, 50)), sloping((3, 0), 0), plot(("plot", [5, 50], [0, 0]))],
        [plot(("hlines", 1, 5, 50)), plot(("axvline", 0))],
    ),
    "upright line": (
        plot(("axvline", 4)),
        {},
        [plot(("vlines", 4, 0, 50)), sloping((4, 9), np.inf), plot(("plot", [4, 4], [2, 7]))],
        [plot(("vlines", 5, 0, 50)), plot(("axhline", 4))],
    ),
    "residual": (plot(("plot", [4, 4], [2, 7])), {}, [], [plot(("plot", [4, 4], [2, 8]))]),
    "image": (plot(("imshow", X)), {}, [plot(("pcolormesh", X))], [plot(("imshow", -X)), plot()]),
    "panels": (
        plot(POINTS, BARS, panels=2),
        {},
        [plot(POINTS, BARS, panels=3), np.array(plot(POINTS, BARS, panels=2).axes)],
        [plot(POINTS), plot(POINTS, POINTS, panels=2)],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_accepts_right_forms_and_rejects_wrong_ones(kind):
    expected, options, right, wrong = KINDS[kind]
    for value in [expected, *right]:
        matches(sent(value), sent(expected), **options)
    for value in wrong:
        with pytest.raises(Mismatch):
            matches(sent(value), sent(expected), **options)


@pytest.mark.parametrize("expected", [object(), LinearRegression(), plot(("pie", [1, 2]))])
def test_what_cannot_be_compared_is_refused_and_does_not_pass(expected):
    with pytest.raises(CourseError):
        matches(sent(expected), sent(expected))


def test_a_datascience_table_is_a_table_and_goes_back_as_one(monkeypatch):
    class Table(dict):
        def with_columns(self, pairs):
            return Table(pairs)

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "datascience", types.SimpleNamespace(Table=Table))
        encoded = wire.encode(Table(town=np.array(["a", "b"]), rent=np.array([5.5, 7])))
        assert type(wire.decode(encoded)) is Table
    table = wire.decode(encoded)
    assert wire.encode(table) == encoded
    matches({"rent": [7, 5.5], "town": ["b", "a"]}, table)
    with pytest.raises(Mismatch):
        matches({"rent": [5.5, 7], "town": ["b", "a"]}, table)


def test_same_still_needs_the_title():
    with pytest.raises(Mismatch, match="no title"):
        same(sent(plot(POINTS)), sent(plot(POINTS, title="Rent")))


def test_close_compares_a_pair_of_arrays_of_two_shapes():
    close([[1, 1], np.eye(3)], (np.ones(2), np.eye(3)))
    with pytest.raises(Mismatch):
        close((np.ones(2), np.ones((3, 3))), (np.ones(2), np.eye(3)))
