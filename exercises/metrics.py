"""How far estimates are from the truth.

Replace each `raise NotImplementedError` with your own code. The exercise files may import one
another: in any of the others, `from metrics import MSE` gives you the MSE that you write here.
"""

import numpy as np


def MSE(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    """Return the mean squared error of the estimates ŷ against the correct values y.

        MSE = (1/N) · Σ (yᵢ − ŷᵢ)²

    Both arguments have shape (N,) and hold floats or integers. The result is one number.

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: scikit-learn and statsmodels.

    >>> MSE(np.array([0, 2, 4, 6]), np.array([0, 2, 0, 6]))
    4.0
    """
    raise NotImplementedError


def RMSE(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    """Return the root mean squared error of the estimates ŷ against the correct values y.

        RMSE = √( (1/N) · Σ (yᵢ − ŷᵢ)² )

    Both arguments have shape (N,) and hold floats or integers. The result is one number.

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: scikit-learn and statsmodels.

    >>> RMSE(np.array([0, 2, 4, 6]), np.array([0, 2, 0, 6]))
    2.0
    """
    raise NotImplementedError


def MAE(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    """Return the mean absolute error of the estimates ŷ against the correct values y.

        MAE = (1/N) · Σ |yᵢ − ŷᵢ|

    Both arguments have shape (N,) and hold floats or integers. The result is one number.

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: scikit-learn and statsmodels.

    >>> MAE(np.array([0, 2, 4, 6]), np.array([0, 2, 0, 6]))
    1.0
    """
    raise NotImplementedError


def RSS(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    """Return the residual sum of squares of the estimates ŷ against the correct values y.

        RSS = Σ (yᵢ − ŷᵢ)²

    Both arguments have shape (N,) and hold floats or integers. The result is one number.

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: scikit-learn and statsmodels.

    >>> RSS(np.array([0, 2, 4, 6]), np.array([0, 2, 0, 6]))
    16.0
    """
    raise NotImplementedError


def R_squared(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    """Return R², the coefficient of determination, of the estimates ŷ against the correct y.

        R² = 1 − Σ (yᵢ − ŷᵢ)² / Σ (yᵢ − ȳ)²,   where ȳ is the mean of the correct values

    Mind the order: the estimates come FIRST here, while many libraries and books put the correct
    values first. Unlike MSE, R² changes when the two are swapped.

    Both arguments have shape (N,) and hold floats or integers; `correct_y` is never constant.
    The estimates can be anything, not only a fitted line's. The result is one number, at most 1,
    and negative for estimates that do worse than ȳ.

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: scikit-learn and statsmodels.

    Shown to four decimals:

    >>> R_squared(np.array([0, 2, 4, 6]), np.array([0, 2, 0, 6]))
    0.3333
    """
    raise NotImplementedError
