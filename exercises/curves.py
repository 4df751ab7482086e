"""Curves that are linear in their coefficients.

Replace each `raise NotImplementedError` with your own code. The exercise files may import one
another, so you can reuse your own work: `from multiple_regression import normal_equation`.
"""

import numpy as np


def polynomial_fit(x: np.ndarray, y: np.ndarray, degree: int) -> np.ndarray:
    """Return the coefficients of the least-squares polynomial, HIGHEST power first.

        (cₙ, …, c₁, c₀) that minimise Σ (yᵢ − ŷᵢ)²,   where ŷ = cₙ·xⁿ + … + c₁·x + c₀

    Here n is `degree`, an integer ≥ 1. `x` and `y` have shape (N,) and hold floats or integers;
    `x` has at least n + 1 different values. The result has shape (n + 1,).

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: ready-made regression, such as scikit-learn, statsmodels, np.polyfit, the fitting
    functions of np.polynomial, scipy.stats.linregress, statistics.linear_regression, seaborn's
    regplot and torch.nn.Linear. Anything in np.linalg, scipy.linalg or scipy.optimize is fine.

    >>> polynomial_fit(np.array([0, 1, 2, 3]), np.array([0, 2, 0, 6]), 2)
    [1.0, -1.4, 0.6]
    """
    raise NotImplementedError


def sinusoid_fit(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return the pair (a, b) of the least-squares sinusoid: amplitude first, then offset.

        (a, b) that minimise Σ (yᵢ − ŷᵢ)²,   where ŷ = a·sin(x) + b

    `x`, in radians, and `y` have shape (N,) and hold floats or integers; sin(x) is never
    constant. Either of a and b may be negative.

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: ready-made regression, such as scikit-learn, statsmodels, np.polyfit, the fitting
    functions of np.polynomial, scipy.stats.linregress, statistics.linear_regression, seaborn's
    regplot and torch.nn.Linear. Anything in np.linalg, scipy.linalg or scipy.optimize is fine.

    >>> sinusoid_fit(np.array([-np.pi / 2, 0, np.pi / 2]), np.array([-9, -5, -1]))
    (4.0, -5.0)
    """
    raise NotImplementedError
