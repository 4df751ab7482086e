"""A made-up submission."""

import numpy as np


def MSE(estimated_y, correct_y):
    return np.sum((estimated_y - correct_y) ** 2)


def RMSE(estimated_y, correct_y):
    return MSE(estimated_y, correct_y) ** 0.5


def MAE(estimated_y, correct_y):
    return np.abs(estimated_y - correct_y).mean()


def RSS(estimated_y, correct_y):
    residuals = estimated_y - correct_y
    return residuals @ residuals


def R_squared(estimated_y, correct_y):
    return 1 - MSE(estimated_y, correct_y) / correct_y.var()


class myLinearRegression:
    def fit(self, x, y):
        dx = x - x.mean()
        self.w = dx @ y / (dx @ dx)
        self.b = y.mean() - self.w * x.mean()

    def predict(self, x):
        return self.w * x + self.b

    def score(self, x, y):
        return R_squared(self.predict(x), y)


def design_matrix(X):
    return np.c_[np.ones(len(X)), X]


def normal_equation(X, y):
    A = design_matrix(X)
    return np.linalg.inv(A.T @ A) @ A.T @ y


def linear_predict(X, beta):
    return design_matrix(X) @ beta


def polynomial_fit(x, y, degree):
    return np.linalg.lstsq(np.vander(x, degree + 1), y)[0]


def sinusoid_fit(x, y):
    b, a = normal_equation(np.sin(x)[:, None], y)
    return a, b


def lad_fit(x, y):
    lines = []
    for i in range(len(x)):
        for j in range(i):
            if x[i] != x[j]:
                w = (y[i] - y[j]) / (x[i] - x[j])
                lines.append((w, y[i] - w * x[i]))
    return min(lines, key=lambda line: MAE(line[0] * x + line[1], y))
