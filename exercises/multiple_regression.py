"""Least squares with any number of features.

Replace each `raise NotImplementedError` with your own code. The exercise files may import one
another, so you can reuse your own work: `from metrics import MSE`.

One check, `p1_equivalence`, has no stub. With a single feature (p = 1), `normal_equation` and
`myLinearRegression` solve the same problem, so your β must be (b, w) of your own class, and that
line must be the right one. The check is blocked until both of those fits are right.
"""

import numpy as np


def design_matrix(X: np.ndarray) -> np.ndarray:
    """Return the design matrix A: a column of ones FIRST, then the columns of X in order.

        row i of A = (1, Xᵢ₁, …, Xᵢₚ)

    `X` has shape (N, p), a row per point and a column per feature, with p ≥ 1. It holds floats
    or integers. The result has shape (N, p + 1).

    Return the result rather than printing it, do not round it, and do not change the argument.
    Off limits: scikit-learn and statsmodels.

    >>> design_matrix(np.array([[2, 3], [4, 5], [6, 8]]))
    [[1.0, 2.0, 3.0], [1.0, 4.0, 5.0], [1.0, 6.0, 8.0]]
    """
    raise NotImplementedError


def normal_equation(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the least-squares coefficients β = (β₀, β₁, …, βₚ), with the intercept β₀ first.

        AᵀA β = Aᵀy,   where A is the design matrix of X

    Mind the ones: `X` holds the raw features and has NO column of ones, though many books and
    libraries expect one. Providing for the intercept is this function's job.

    `X` has shape (N, p), with p ≥ 1, and `y` has shape (N,); they hold floats or integers. No
    column of A is a linear combination of the others, so there is exactly one solution. The
    result has shape (p + 1,).

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: ready-made regression, such as scikit-learn, statsmodels, np.polyfit, the fitting
    functions of np.polynomial, scipy.stats.linregress, statistics.linear_regression, seaborn's
    regplot and torch.nn.Linear. Anything in np.linalg, scipy.linalg or scipy.optimize is fine.

    >>> normal_equation(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), np.array([1, 2, 4, 7]))
    [0.5, 2.0, 4.0]
    """
    raise NotImplementedError


def linear_predict(X: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """Return the prediction of the coefficients β for each row of X.

        ŷᵢ = β₀ + β₁·Xᵢ₁ + … + βₚ·Xᵢₚ

    Mind the ones: `X` holds the raw features and has NO column of ones, so `beta` has one entry
    more than `X` has columns. That entry, the intercept β₀, comes first.

    `X` has shape (N, p), with p ≥ 1, and `beta` has shape (p + 1,); they hold floats or
    integers. The result has shape (N,).

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: scikit-learn and statsmodels.

    >>> linear_predict(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), np.array([0.5, 2.0, 4.0]))
    [0.5, 2.5, 4.5, 6.5]
    """
    raise NotImplementedError
