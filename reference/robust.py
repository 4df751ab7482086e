"""Least absolute deviations. Some best line passes through two of the points: try them all."""

import numpy as np


def lad_fit(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    i, j = np.nonzero(np.less.outer(x, x))  # every pair of points with different x
    w = (y[j] - y[i]) / (x[j] - x[i])
    b = y[i] - w * x[i]
    best = np.argmin(np.abs(np.outer(x, w) + b - y[:, None]).mean(axis=0))
    return w[best], b[best]
