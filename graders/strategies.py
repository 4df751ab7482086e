"""The data of the checks. It is constructed to be well conditioned, never filtered.

Hypothesis chooses the kind of data, and a seeded generator fills in the numbers.
"""

from functools import lru_cache

import numpy as np
from hypothesis import strategies as st
from numpy.random import Generator

from fitgrade.course import Arguments, Data

generators = st.integers(0, 2**30).map(np.random.default_rng)
spreads = st.sampled_from([10, 1, 0.2, 3, 100])
decimals = st.sampled_from([None, 1, 12])  # None: an array of integers
FEW, MANY, HUGE = st.integers(2, 12), st.integers(13, 150), st.integers(1030, 1200)


@lru_cache(typed=True)  # making a strategy costs more than drawing from it
def among(*values: object) -> st.SearchStrategy:
    return st.sampled_from(values)


def arrays(*values: object) -> Arguments:
    return tuple(np.array(value) if isinstance(value, list) else value for value in values)


def stored(values: np.ndarray, decimals: int | None, spread: float) -> np.ndarray:
    """As integers or short decimals, where that is fine enough for the spread."""
    if decimals is None and spread >= 10:
        return values.round().astype(np.int64)
    return values.round((decimals or 1) + (spread < 10) + (spread < 1))


def noise(rng: Generator, n: int, outliers: bool) -> np.ndarray:
    errors = rng.normal(size=n)
    if outliers:
        errors[rng.integers(n, size=1 + n // 8)] += rng.choice([-1, 1]) * rng.uniform(5, 20)
    return errors


def varying(y: np.ndarray) -> np.ndarray:
    y[0] += 0 if y.std() >= 0.15 else len(y)
    return y


@st.composite
def features(draw: st.DrawFn, rng: Generator, n: int, p: int) -> np.ndarray:
    """Columns that are correlated and off centre, yet far from dependent."""
    raw = rng.normal(size=(n, p)) ** draw(among(1, 3))
    if p == 1 and draw(st.booleans()):  # ties
        raw[:, 0] = rng.permutation(np.arange(n) % max(2, min(n // 2, 5)))
    independent = np.linalg.qr(raw - raw.mean(axis=0))[0] * np.sqrt(n)
    mixing = np.eye(p) + draw(among(0, 0.3, 1)) * (1 - np.eye(p)) * 0.6
    spread, offset = draw(spreads), draw(among(1, 0, 4))
    units = rng.choice([1, 1, 3], size=p) if spread < 100 else 1
    X = (independent @ mixing * units + offset * rng.uniform(-1, 1, p)) * spread
    if draw(among(False, False, True)):
        X = X[np.argsort(X[:, 0])]
    return stored(X, draw(decimals), spread)


@st.composite
def targets(draw: st.DrawFn, rng: Generator, signal: np.ndarray) -> np.ndarray:
    """The signal on some scale, shifted and with noise."""
    spread, sigma = draw(spreads), draw(among(0.3, 0, 0.05, 1.5))
    errors = sigma * noise(rng, len(signal), outliers=draw(st.booleans()))
    y = (signal / (signal.std() or 1) + rng.uniform(-4, 4) + errors) * spread
    return varying(stored(y, draw(decimals), spread))


@st.composite
def predictions(draw: st.DrawFn, rows: st.SearchStrategy[int]) -> Arguments:
    """Mostly biased: several wrong formulas are exact on least-squares predictions."""
    rng, n, spread = draw(generators), draw(rows), draw(spreads | st.just(3000))
    truth = rng.normal(size=n) + draw(among(2, 0, -3))
    gain, bias = draw(among(1, 0.5, 1.6, -1)), draw(among(0.7, 0, -1.5))
    errors = draw(among(0.5, 0.05, 2)) * noise(rng, n, draw(st.booleans()))
    estimate = gain * truth + bias + errors
    if draw(st.booleans()):  # zeros, and exact hits
        truth[::3], estimate[1::4] = 0, truth[1::4]
    estimated_y = stored(estimate * spread, draw(decimals), spread)
    return estimated_y, varying(stored(truth * spread, draw(decimals), spread))


@st.composite
def regressions(
    draw: st.DrawFn, rows: st.SearchStrategy[int], widths: st.SearchStrategy[int]
) -> Arguments:
    rng, p = draw(generators), draw(widths)
    X = draw(features(rng, draw(rows) + p - 1, p))
    y = draw(targets(rng, (X - X.mean(axis=0)) @ rng.normal(size=p)))
    if draw(among(False, False, True)):  # a row may occur twice
        return np.concatenate([X, X[:1]]), np.concatenate([y, y[:1]])
    return X, y


def lines(rows: st.SearchStrategy[int]) -> st.SearchStrategy[Arguments]:
    return regressions(rows, st.just(1)).map(lambda data: (data[0][:, 0], data[1]))


@st.composite
def two_lines(draw: st.DrawFn, rows: st.SearchStrategy[int]) -> Arguments:
    """Training data and fresh data, often of one length."""
    x, y = draw(lines(FEW))
    return x, y, *draw(lines(rows | st.just(len(x)) if rows is FEW else rows))


@st.composite
def tables(draw: st.DrawFn, rows: st.SearchStrategy[int]) -> Arguments:
    """Features and coefficients. With nothing to fit, there may be fewer rows than columns."""
    rng, n, p, spread = draw(generators), draw(rows), draw(st.integers(1, 9)), draw(spreads)
    X = stored((rng.normal(size=(n, p)) + rng.uniform(-3, 3)) * spread, draw(decimals), spread)
    X[0] += 2 * (X == 1).all(axis=0)  # no column of ones
    return X, stored(rng.normal(size=p + 1) * 10, draw(decimals), 10)


@st.composite
def polynomials(draw: st.DrawFn, rows: st.SearchStrategy[int]) -> Arguments:
    rng, degree = draw(generators), draw(st.integers(1, 6))
    n = draw(rows) + degree - 1
    reach = draw(among(2, 1, 400 ** (1 / max(degree, 2))))
    low = -reach if degree > 3 else draw(among(-reach, 0, -reach / 2))
    x = np.linspace(low, reach, n) + rng.uniform(-0.2, 0.2, n) * (reach - low) / n
    x = x.round(draw(among(2, 12)))
    if degree <= 4 and draw(among(False, False, True)):  # integers, with ties
        x = np.arange(n) % (degree + 3) - 2
    x = rng.permutation(x) if draw(st.booleans()) else x
    return x, draw(targets(rng, np.polyval(rng.normal(size=degree + 1), x / reach))), degree


@st.composite
def waves(draw: st.DrawFn, rows: st.SearchStrategy[int]) -> Arguments:
    rng, n, reach = draw(generators), draw(rows) + 2, draw(among(6, 3, 20))
    x = rng.uniform(draw(among(0, -reach)), reach, n)
    x[:2] = rng.uniform(1.5, 2.4), rng.choice([0, 4.8])  # sin(x) is never nearly constant
    x = rng.permutation(stored(x, draw(decimals), 10))
    return x, draw(targets(rng, rng.choice([-1, 1]) * np.sin(x)))


def of_all_sizes(strategy, *ladder: Arguments) -> Data:
    shares = (strategy(FEW), 28), (strategy(MANY), 12), (strategy(HUGE), 2)
    return Data(*shares, ladder=[arrays(*case) for case in ladder])


PREDICTIONS = of_all_sizes(
    predictions,
    ([1, 1, 10], [0, 3, 6]),
    ([1, 5], [4, 3]),
    ([0, 2, 4, 6], [0, 2, 0, 6]),
    ([3, -1, 2], [0, 2, -2]),
    ([1, 2, 4], [1, 2, 4]),
    ([0.5, 1.0, 3.5], [1.0, 0.25, 2.0]),
    ([1, 1, 30], [2, 0, 0]),
    ([5, 5, 5], [1, 2, 3]),
    ([2, 0, 2], [1, 3, 1]),
    ([1.01, 2.0], [1, 2]),
    ([1000.5, 1001.0, 1002.5], [1000, 1001, 1002]),
    ([0, 0], [50000, 1]),
    ([*range(36), 90], list(range(1, 38))),  # the last row matters most
)
LINE_LADDER = [
    ([1, 3], [2, 5]),
    ([0, 1, 2], [1, 1, 4]),
    ([0, 1, 2, 3], [0, 2, 0, 6]),
    ([2, 0, 1], [-3, 4, 0]),
    ([1, 1, 3, 1], [0, 3, 2, 3]),
    ([-1, 0, 1], [3, 0, 3]),
    ([0, 0, 1, 3], [0, 2, 4, 1]),  # a tie counts twice
    ([0.5, 1.5, 3.0], [1.0, 0.5, 2.5]),
    ([0, 1000, 2000], [0.0, 0.5, 1.0]),
    (list(range(30)), [*range(29), 1000]),
]
LINES = of_all_sizes(lines, *LINE_LADDER)
TWO_LINES = of_all_sizes(
    two_lines,
    ([0, 2], [1, 4], [1, 4], [3, 5]),
    ([0, 1], [3, 1], [2, -1, 0], [0, 4, 1]),
    ([0, 1, 2], [1, 1, 4], [0, 1, 2], [1, 1, 4]),
    ([0, 1], [0, 2], [0, 1, 2], [3, 2, 0]),
    ([0, 1, 2], [1, 4, 1], [3, 5], [0, 4]),
    ([0.5, 1.0], [1.0, 2.5], [0.25, 1.5], [1.0, 3.5]),
)
REGRESSIONS = of_all_sizes(
    lambda rows: regressions(rows, st.sampled_from([1, 2, 3, 4, 6, 12])),
    ([[1], [3]], [2, 5]),
    ([[0], [1], [2]], [1, 1, 4]),
    ([[0, 0], [1, 0], [1, 2]], [1, 3, 2]),
    ([[0, 1], [1, 0], [2, 2], [3, 1]], [1, -2, 4, 0]),
    ([[0.5], [1.5], [3.0]], [1.0, 0.5, 2.5]),
    ([[0, 0], [1, 1], [2, 2], [10, 11]], [1, 2, 4, 3]),  # nearly dependent
    ([[0], [1], [1], [3]], [1, 4, 4, 2]),  # a row occurs twice
    ([[40], [41], [43]], [1, 3, 8]),  # far off centre
    ([[0, 0, 1], [1, 0, 0], [0, 2, 0], [1, 1, 1], [2, 0, 3]], [1, 3, 2, 0, -4]),
    ([[x] for x in range(30)], [*range(29), 1000]),
    (0.4 * np.eye(13, 12), list(range(13))),  # well conditioned, with a tiny determinant
)
TABLES = of_all_sizes(
    tables,
    ([[2], [3]], [5, -1]),
    ([[2, 3], [4, 0]], [1, 2, -3]),
    ([[0.5, 2.0], [1.5, -1.0], [0.5, 2.0]], [1.0, 2.5, 0.5]),
    ([[4, 2]], [0.5, 1.5, 2.0]),
    ([[2, 1], [2, 5], [2, 0]], [3, 0, 1]),
    ([[1, 3, 0.5], [2, 0, -1.5]], [2, 1, -1, 3]),  # it starts with a 1, and beta is whole
)
POLYNOMIALS = of_all_sizes(
    polynomials,
    ([1, 3], [2, 5], 1),
    ([0, 1, 2], [3, 2, 5], 2),
    ([-1, 0, 1, 2], [2, 1, 1, 7], 2),
    ([-1, 0, 1, 2, 3], [0, 2, 1, 5, -4], 3),
    ([0, 1, 2, 3], [1, 3, 5, 7], 2),  # a leading zero
    ([-2, -1, 0], [3, 2, 5], 2),
    ([0, 1, 1, 2], [0, 1, 4, 3], 1),
    ([10, 0, -10, 5], [13, 1, -7, 6], 2),  # out of order, with a small coefficient
    *((np.linspace(-2, 2, 9), [3, -1, 2, 0, 1, 4, -2, 0, 5], degree) for degree in (4, 5, 6)),
)
WAVES = of_all_sizes(
    waves,
    ([0, 2, 5], [1, 3, -2]),
    ([1, 2, 4, 5], [-4, -3, 2, 5]),
    ([0.5, 2.0, 4.5], [1.5, 2.0, 4.0]),
    ([0, 90, 180, 400], [1, 4, -2, 0]),
)
