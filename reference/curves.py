"""A curve that is linear in its coefficients is a linear regression on new features."""

import numpy as np
from multiple_regression import normal_equation


def polynomial_fit(x: np.ndarray, y: np.ndarray, degree: int) -> np.ndarray:
    powers = np.column_stack([x**k for k in range(1, degree + 1)])
    return normal_equation(powers, y)[::-1]


def sinusoid_fit(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    b, a = normal_equation(np.column_stack([np.sin(x)]), y)
    return a, b
