"""lad_fit's data gives an answer one verdict, whatever the seed. Every possible case is tried."""

from functools import partial
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from fitgrade import wire
from fitgrade.course import Mismatch
from fitgrade.course.modules import Modules


@pytest.fixture(scope="module")
def data(course):
    outliers = Modules(course.files, course.given, course.disk).load("graders/outliers.py")
    choices = product(outliers.SLOPES, outliers.HEIGHTS, outliers.LIFTS)
    drawable = [outliers.one_outlier(*choice) for choice in choices]
    return SimpleNamespace(fixed=outliers.OUTLIERS.ladder, drawable=drawable)


def misses(course, answer, cases):
    (check,) = course.exercises["lad_fit"].checks
    assert not check.may_miss
    for x, y in cases:
        try:
            check.function(
                SimpleNamespace(lad_fit=answer), SimpleNamespace(**course.reference), x, y
            )
        except Mismatch:
            yield x.tolist(), y.tolist()


def search(x, y, combine=np.mean, order=1, method="Nelder-Mead"):
    def loss(line):
        w, b = line[::order]
        return combine(np.abs(w * x + b - y))

    return minimize(loss, np.polyfit(x, y, 1)[::order], method=method).x[::order]


def linear_programme(x, y):
    n = len(x)
    A = np.column_stack([x, np.ones(n), np.eye(n), -np.eye(n)])
    bounds = [(None, None)] * 2 + [(0, None)] * (2 * n)
    return linprog([0, 0] + [1] * (2 * n), A_eq=A, b_eq=y, bounds=bounds).x[:2]


def reweighting(x, y):
    line = np.polyfit(x, y, 1)
    for _ in range(50):
        errors = np.maximum(np.abs(np.polyval(line, x) - y), 1e-6)
        line = np.polyfit(x, y, 1, w=errors**-0.5)
    return line


def pairs_but(x, y, rows, skipped):
    lines = [
        np.polyfit(x[[i, j]], y[[i, j]], 1)
        for i, j in combinations(range(len(x)), 2)
        if x[i] != x[j] and (len(x), (i, j)) != (rows, skipped)
    ]
    return min(lines, key=lambda line: np.abs(np.polyval(line, x) - y).sum())


def test_a_seed_draws_only_cases_that_are_tried_here(cases, data):
    (recorded,) = cases.exercises["lad_fit"].checks
    known = {wire.encode(case) for case in data.fixed + data.drawable}
    assert len(recorded) >= 60
    assert {case.arguments for case in recorded} <= known


@pytest.mark.parametrize(
    "answer",
    [
        search,
        partial(search, combine=np.sum),
        partial(search, order=-1),
        partial(search, combine=np.sum, order=-1),
        linear_programme,
        reweighting,
    ],
)
def test_what_the_stub_recommends_passes_on_every_seed(course, data, answer):
    assert list(misses(course, answer, data.fixed + data.drawable)) == []


@pytest.mark.parametrize("combine", [np.mean, np.sum])
@pytest.mark.parametrize("method", ["SLSQP", "BFGS", "Powell", "L-BFGS-B"])
def test_the_fixed_cases_decide_on_other_searches(course, data, method, combine):
    answer = partial(search, combine=combine, method=method)
    assert any(misses(course, answer, data.fixed)) or not any(misses(course, answer, data.drawable))


@pytest.mark.parametrize("rows", range(3, 6))
def test_leaving_out_any_one_pair_fails_a_fixed_case(course, data, rows):
    cases = [(x, y) for x, y in data.fixed if len(x) == rows]
    for pair in combinations(range(rows), 2):
        assert any(misses(course, partial(pairs_but, rows=rows, skipped=pair), cases)), pair
