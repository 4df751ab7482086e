"""The least-squares line through points (x, y)."""

import numpy as np
from metrics import R_squared


class myLinearRegression:
    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        covariance = np.mean(x * y) - np.mean(x) * np.mean(y)
        self.w = covariance / np.var(x)
        self.b = np.mean(y) - self.w * np.mean(x)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.w * x + self.b

    def score(self, x: np.ndarray, y: np.ndarray) -> float:
        return R_squared(self.predict(x), y)
