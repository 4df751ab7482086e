"""The reference solutions, against independent implementations and NIST's certified values."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit, linprog
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import add_dummy_feature

REFERENCE = Path(__file__).parents[1] / "reference"

# Data and certified values: NIST Statistical Reference Datasets (StRD), linear least squares.

# Read from NIST's Norris.dat, as SciPy ships it in scipy/stats/tests/data/nist_linregress.
# fmt: off
NORRIS_X = np.array([
    0.2, 337.4, 118.2, 884.6, 10.1, 226.5, 666.3, 996.3, 448.6, 777.0, 558.2, 0.4,
    0.6, 775.5, 666.9, 338.0, 447.5, 11.6, 556.0, 228.1, 995.8, 887.6, 120.2, 0.3,
    0.3, 556.8, 339.1, 887.2, 999.0, 779.0, 11.1, 118.3, 229.2, 669.1, 448.9, 0.5,
])
NORRIS_Y = np.array([
    0.1, 338.8, 118.1, 888.0, 9.2, 228.1, 668.5, 998.5, 449.1, 778.9, 559.2, 0.3,
    0.1, 778.1, 668.8, 339.3, 448.9, 10.8, 557.7, 228.3, 998.0, 888.8, 119.6, 0.3,
    0.6, 557.6, 339.3, 888.0, 998.5, 778.9, 10.2, 117.6, 228.9, 668.4, 449.2, 0.2,
])
# fmt: on
NORRIS_BETA = [-0.262323073774029, 1.00211681802045]
NORRIS_RSS = 26.6173985294224
NORRIS_R_SQUARED = 0.999993745883712

# Read from a public Stata script that reproduces NIST's Longley.dat, header included. The
# certified values match statsmodels/regression/tests/results/results_regression.py in statsmodels.
LONGLEY = np.array(  # y, then the six features
    [
        [60323, 83.0, 234289, 2356, 1590, 107608, 1947],
        [61122, 88.5, 259426, 2325, 1456, 108632, 1948],
        [60171, 88.2, 258054, 3682, 1616, 109773, 1949],
        [61187, 89.5, 284599, 3351, 1650, 110929, 1950],
        [63221, 96.2, 328975, 2099, 3099, 112075, 1951],
        [63639, 98.1, 346999, 1932, 3594, 113270, 1952],
        [64989, 99.0, 365385, 1870, 3547, 115094, 1953],
        [63761, 100.0, 363112, 3578, 3350, 116219, 1954],
        [66019, 101.2, 397469, 2904, 3048, 117388, 1955],
        [67857, 104.6, 419180, 2822, 2857, 118734, 1956],
        [68169, 108.4, 442769, 2936, 2798, 120445, 1957],
        [66513, 110.8, 444546, 4681, 2637, 121950, 1958],
        [68655, 112.6, 482704, 3813, 2552, 123366, 1959],
        [69564, 114.2, 502601, 3931, 2514, 125368, 1960],
        [69331, 115.7, 518173, 4806, 2572, 127852, 1961],
        [70551, 116.9, 554894, 4007, 2827, 130081, 1962],
    ]
)
LONGLEY_BETA = [
    -3482258.63459582,
    15.0618722713733,
    -0.358191792925910e-01,
    -2.02022980381683,
    -1.03322686717359,
    -0.511041056535807e-01,
    1829.15146461355,
]
LONGLEY_RSS = 836424.055505915
LONGLEY_R_SQUARED = 0.995479004577296


@pytest.fixture(scope="module")
def ref():
    """Every solution by name. The files' bare names are importable only while they load."""
    names = [path.stem for path in REFERENCE.glob("*.py")]
    displaced = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(REFERENCE)
            modules = [importlib.import_module(name) for name in names]
    finally:
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(displaced)
    return SimpleNamespace(**{k: v for m in modules for k, v in vars(m).items() if callable(v)})


@pytest.fixture(params=[(seed, kind) for kind in ("float", "int") for seed in range(3)], ids=str)
def draw(request):
    """Seeded arrays of any shape. They are read-only, so changing an argument raises."""
    seed, kind = request.param
    rng = np.random.default_rng(seed)

    def array(*shape):
        values = rng.uniform(-6, 10, shape).astype(kind)
        values.flags.writeable = False
        return values

    return array


def assert_close(actual, expected, tolerance=1e-9):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def least_mae(x, y):
    """The optimum of a linear programme in w, b and each residual's two signed parts."""
    n = len(x)
    result = linprog(
        c=[0, 0] + [1 / n] * (2 * n),
        A_eq=np.column_stack([x, np.ones(n), np.eye(n), -np.eye(n)]),
        b_eq=y,
        bounds=[(None, None)] * 2 + [(0, None)] * (2 * n),
    )
    assert result.success
    return result.fun


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("MSE", metrics.mean_squared_error),
        ("RMSE", metrics.root_mean_squared_error),
        ("MAE", metrics.mean_absolute_error),
        ("RSS", lambda correct, estimated: 20 * metrics.mean_squared_error(correct, estimated)),
        ("R_squared", metrics.r2_score),
    ],
)
def test_metrics_match_scikit_learn(ref, draw, name, oracle):
    # Unrelated arrays, since several wrong R² formulas are exact on least-squares predictions.
    estimated, correct = draw(20), draw(20)
    assert_close(getattr(ref, name)(estimated, correct), oracle(correct, estimated))


def test_the_estimator_matches_scikit_learn_on_fresh_data(ref, draw):
    x, y, new_x, new_y = draw(20), draw(20), draw(7), draw(7)
    oracle = LinearRegression().fit(x[:, None], y)
    model = ref.myLinearRegression()
    model.fit(new_x, new_y)  # the next fit must forget this one
    model.fit(x, y)
    assert_close(model.predict(new_x), oracle.predict(new_x[:, None]))
    assert_close(model.score(new_x, new_y), oracle.score(new_x[:, None], new_y))
    assert_close((model.w, model.b), (oracle.coef_[0], oracle.intercept_))


@pytest.mark.parametrize("p", [1, 2, 5])
def test_the_matrix_form_matches_scikit_learn(ref, draw, p):
    X, y, new_X = draw(20, p), draw(20), draw(7, p)
    oracle = LinearRegression().fit(X, y)
    beta = ref.normal_equation(X, y)
    assert_array_equal(ref.design_matrix(X), add_dummy_feature(X))
    assert_close(beta, [oracle.intercept_, *oracle.coef_])
    assert_close(ref.linear_predict(new_X, beta), oracle.predict(new_X))


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_polynomial_fit_matches_polyfit(ref, draw, degree):
    x, y = draw(30), draw(30)
    assert_close(ref.polynomial_fit(x, y, degree), np.polyfit(x, y, degree))


def test_sinusoid_fit_matches_curve_fit(ref, draw):
    x, y = draw(30), draw(30)
    expected, _ = curve_fit(lambda x, a, b: a * np.sin(x) + b, x, y)
    assert_close(ref.sinusoid_fit(x, y), expected, tolerance=1e-5)  # curve_fit only iterates


@pytest.mark.parametrize("n", [3, 8, 30])
def test_lad_fit_reaches_the_optimum_of_the_linear_programme(ref, draw, n):
    x, y = draw(n), draw(n) ** 3  # cubing makes outliers; 30 integers must have ties in x
    w, b = ref.lad_fit(x, y)
    assert_close(metrics.mean_absolute_error(y, w * x + b), least_mae(x, y), tolerance=1e-7)


def test_the_estimator_meets_the_certified_values_for_norris(ref):
    model = ref.myLinearRegression()
    model.fit(NORRIS_X, NORRIS_Y)
    assert_allclose([model.b, model.w], NORRIS_BETA, rtol=1e-10)
    assert_allclose(model.score(NORRIS_X, NORRIS_Y), NORRIS_R_SQUARED, rtol=1e-13)


@pytest.mark.parametrize(
    ("X", "y", "certified", "rss", "r_squared", "rtol"),
    [
        (NORRIS_X[:, None], NORRIS_Y, NORRIS_BETA, NORRIS_RSS, NORRIS_R_SQUARED, 1e-10),
        # Longley's columns are nearly dependent, and forming AᵀA costs about half the digits.
        (LONGLEY[:, 1:], LONGLEY[:, 0], LONGLEY_BETA, LONGLEY_RSS, LONGLEY_R_SQUARED, 1e-6),
    ],
    ids=["Norris", "Longley"],
)
def test_the_matrix_form_meets_the_certified_values(ref, X, y, certified, rss, r_squared, rtol):
    beta = ref.normal_equation(X, y)
    assert_allclose(beta, certified, rtol=rtol)
    estimates = ref.linear_predict(X, beta)
    assert_allclose(ref.RSS(estimates, y), rss, rtol=1e-9)
    assert_allclose(ref.R_squared(estimates, y), r_squared, rtol=1e-11)
