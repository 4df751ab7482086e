"""What a failure shows, beyond its verdict."""

import numpy as np
import pytest

from fitgrade.course import Mismatch, shows_points
from fitgrade.judge.explain import show, show_both
from fitgrade.wire import Drawing


def test_long_texts_are_shown_around_their_first_difference():
    right, own = show_both("row " * 90 + "end" + "!" * 99, "row " * 90 + "END" + "!" * 99)
    assert right.startswith("...") and right.endswith("!...") and "row end!" in right
    assert own == right.replace("end", "END")


def test_long_lists_are_shown_around_their_first_real_difference():
    right, own = np.arange(100.0), np.arange(100.0) + 1e-9
    own[50] = -1
    assert show_both(right, own, 1e-6) == (
        "[... from [47], 47, 48, 49, 50, 51, 52, ... 100 in all]",
        "[... from [47], 47, 48, 49, -1, 51, 52, ... 100 in all]",
    )
    assert "'z'" in show_both(["a"] * 40 + ["z"], ["a"] * 40)[0]


def test_a_cut_is_marked():
    assert show("a" * 400).endswith("a...") and show("a" * 40) == repr("a" * 40)


def test_an_empty_plot_is_called_empty():
    empty = Drawing([], [], np.empty((0, 4)), "", "", "", [], "linear", "linear")
    with pytest.raises(Mismatch, match=r"empty. Did `plt.show\(\)`"):
        shows_points(empty, [1], [2])
