"""Right answers with the most rounding error: raw sums, guards and explicit inverses."""

import numpy as np


def RSS(estimated_y, correct_y):
    return sum((e - c) ** 2 for e, c in zip(estimated_y, correct_y, strict=True))


def MSE(estimated_y, correct_y):
    return RSS(estimated_y, correct_y) / len(correct_y)


def RMSE(estimated_y, correct_y):
    return (MSE(estimated_y, correct_y) + 1e-12) ** 0.5


def MAE(estimated_y, correct_y):
    return np.linalg.norm(estimated_y - correct_y, 1) / len(correct_y)


def R_squared(estimated_y, correct_y):
    total = correct_y @ correct_y - correct_y.sum() ** 2 / len(correct_y)
    return 1 - RSS(estimated_y, correct_y) / (total + 1e-12)


class myLinearRegression:
    def fit(self, x, y):
        n = len(x)
        self.w = (n * (x @ y) - x.sum() * y.sum()) / (n * (x @ x) - x.sum() ** 2 + 1e-12)
        self.b = (y.sum() - self.w * x.sum()) / n

    def predict(self, x):
        return [self.w * value + self.b for value in x]

    def score(self, x, y):
        return R_squared(self.predict(x), y)


def design_matrix(X):
    return np.insert(X, 0, 1, axis=1)


def normal_equation(X, y):
    A = design_matrix(X)
    return np.linalg.inv(A.T @ A) @ A.T @ y


def linear_predict(X, beta):
    return beta[0] + X @ beta[1:]


def polynomial_fit(x, y, degree):
    A = np.vander(x, degree + 1)
    return np.linalg.pinv(A.T @ A) @ A.T @ y
