"""The least-squares line through points (x, y).

Replace each `raise NotImplementedError` with your own code. The exercise files may import one
another, so you can reuse your own work: `from metrics import MSE`.
"""

import numpy as np


class myLinearRegression:
    """The line ŷ = w·x + b with the least mean squared error.

    It is created with no arguments, and `fit` is always called before `predict` or `score`.
    Each instance keeps its own `w` and `b`. Arrays hold floats or integers.

    In every method, do not round and do not change the arguments.
    Off limits: ready-made regression, such as scikit-learn, statsmodels, np.polyfit, the fitting
    functions of np.polynomial, scipy.stats.linregress, statistics.linear_regression, seaborn's
    regplot and torch.nn.Linear.
    """

    w: float
    b: float

    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        """Store the slope in `self.w` and the intercept in `self.b`.

            w = cov(x, y) / var(x) = Σ (xᵢ − x̄)(yᵢ − ȳ) / Σ (xᵢ − x̄)²
            b = ȳ − w·x̄

        Here x̄ and ȳ are the means. `x` and `y` have shape (N,), and neither is constant.
        A second call forgets the first. Nothing needs to be returned.

        >>> model = myLinearRegression()
        >>> model.fit(np.array([0, 1, 2, 3]), np.array([0, 2, 0, 6]))
        >>> (model.w, model.b)
        (1.6, -0.4)
        """
        raise NotImplementedError

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return the height of the fitted line at each x.

            ŷᵢ = w·xᵢ + b

        `x` has shape (N,), and so has the result. It need not be the `x` given to `fit`, nor as
        long. Return the result rather than printing it, and leave `w` and `b` as they are.

        >>> model = myLinearRegression()
        >>> model.fit(np.array([0, 1, 2, 3]), np.array([0, 2, 0, 6]))
        >>> model.predict(np.array([1, 10]))
        [1.2, 15.6]
        """
        raise NotImplementedError

    def score(self, x: np.ndarray, y: np.ndarray) -> float:
        """Return R² of the fitted line on the points passed in, which may be new to it.

            R² = 1 − Σ (yᵢ − ŷᵢ)² / Σ (yᵢ − ȳ)²

        Here ŷ is the prediction for this `x`, and ȳ is the mean of this `y`. Both arguments have
        shape (N,), and `y` is never constant. The result is one number, and may be negative.
        Return it rather than printing it, and leave `w` and `b` as they are.

        Shown to four decimals:

        >>> model = myLinearRegression()
        >>> model.fit(np.array([0, 1, 2, 3]), np.array([0, 2, 0, 6]))
        >>> model.score(np.array([0, 1, 2, 3]), np.array([0, 2, 0, 6]))
        0.5333
        """
        raise NotImplementedError
