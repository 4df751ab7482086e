"""One call to lstsq, and everything else built on it. w and b are read-only properties."""

import math
from collections import namedtuple

import numpy as np
from scipy.optimize import linprog

Line = namedtuple("Line", ["slope", "intercept"])


def RSS(predicted, observed):
    residual = np.subtract(observed, predicted, dtype=float)
    return float(residual @ residual)


def MSE(predicted, observed):
    return RSS(predicted, observed) / len(observed)


def RMSE(predicted, observed):
    return math.sqrt(MSE(predicted, observed))


def MAE(predicted, observed):
    return float(np.linalg.norm(observed - predicted, ord=1)) / len(observed)


def R_squared(predicted, observed):
    return 1.0 - RSS(predicted, observed) / RSS(np.mean(observed), observed)


def design_matrix(features):
    return np.insert(features, 0, 1, axis=1)


def normal_equation(features, target):
    coefficients, *_ = np.linalg.lstsq(design_matrix(features), target, rcond=None)
    return coefficients


def linear_predict(features, coefficients):
    return coefficients[0] + features @ coefficients[1:]


class myLinearRegression:
    __slots__ = ("_beta",)

    @property
    def w(self):
        return float(self._beta[1])

    @property
    def b(self):
        return float(self._beta[0])

    def fit(self, feature, target):
        self._beta = normal_equation(feature[:, None], target)
        return self._beta

    def predict(self, feature):
        return linear_predict(feature[:, None], self._beta)

    def score(self, feature, target):
        return R_squared(self.predict(feature), target)


def polynomial_fit(feature, target, order):
    powers = np.column_stack([feature.astype(float) ** k for k in range(1, order + 1)])
    return normal_equation(powers, target)[::-1]


def sinusoid_fit(angle, target):
    offset, amplitude = normal_equation(np.sin(angle)[:, None], target)
    return amplitude, offset


def lad_fit(feature, target):
    # Each residual is (part above) - (part below), and both parts cost 1.
    n = len(target)
    result = linprog(
        c=np.r_[0, 0, np.ones(2 * n)],
        A_eq=np.hstack([design_matrix(feature[:, None]), np.eye(n), -np.eye(n)]),
        b_eq=target,
        bounds=[(None, None)] * 2 + [(0, None)] * (2 * n),
    )
    return Line(slope=result.x[1], intercept=result.x[0])
