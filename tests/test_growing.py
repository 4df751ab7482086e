import numpy as np
import pandas as pd
import pytest

from fitgrade.course.growing import grown, shortened


def many(*example):
    rng = np.random.default_rng(0)
    return [grown(example, rng) for _ in range(60)]


def test_rows_change_together_and_widths_stay():
    rng = np.random.default_rng(1)
    X = np.c_[np.ones(12), rng.uniform(2, 9, 12)]
    cases = many(np.arange(12) % 2, X, np.array([0.5, 7.5]), 12, 0.7, "mean")
    sizes = {len(y) for y, *_ in cases}
    assert min(sizes) == 4 and max(sizes) > 12
    for y, X, w, count, rate, option in cases:
        assert X.shape == (len(y), 2) and w.shape == (2,) and count == len(y)
        assert set(y) <= {0, 1} and (X[:, 0] == 1).all() and (X[:, 1] >= 2).all()
        assert 0 < rate < 1 and option == "mean"


def test_order_shares_and_symmetry_are_kept():
    symmetric = np.array([[2.5, 1], [1, 3]])
    for ordered, shares, matrix in many([1, 4, 9], np.array([0.1, 0.2, 0.4, 0.3]), symmetric):
        assert ordered == sorted(set(ordered)) and type(ordered[0]) is int
        assert np.isclose(shares.sum(), 1) and (matrix == matrix.T).all()


@pytest.mark.parametrize("labels", [[2, 4, 4], [0, 1, 2, 2], [10, 30, 30, 70, 70, 10]])
def test_what_may_be_labels_gets_no_new_value(labels):
    assert {label for (own,) in many(np.array(labels)) for label in own} == set(labels)


def test_one_tie_does_not_make_numbers_into_labels():
    cases = many(np.array([1, 2, 3, 9]), np.array([1, 4, 4, 5]))
    assert np.mean([(truth - estimate).max() > 4 for estimate, truth in cases]) > 0.1


def test_a_table_keeps_its_labels_and_repeats_no_row():
    table = pd.DataFrame({"name": list("abcdefghij"), "n": range(10)}, index=range(90, 100))
    for part, column in many(table, table.n):
        assert part.equals(table.loc[part.index]) and part.index.is_unique
        assert column.equals(part.n)


def test_a_long_example_is_shortened_in_step():
    y, X, w = shortened((np.arange(1000.0), np.arange(2000.0).reshape(1000, 2), np.zeros(2)))
    assert len(y) == 30 and (X[:, 0] == 2 * y).all() and len(w) == 2


def test_a_list_that_is_only_partly_numbers_keeps_its_kinds():
    for gaps, ragged, huge in many([10, None, 0, 20, 7], [[1], [2], [3], [4, 5]], [10**30, 1]):
        assert {type(each) for each in gaps} <= {int, type(None)}
        assert {len(each) for each in ragged} <= {1, 2}
        assert huge[0] == 10**30
