"""The formulas as the lecture writes them, with an explicit inverse."""

from itertools import combinations

import numpy as np


def MSE(estimated_y, correct_y):
    return np.mean((estimated_y - correct_y) ** 2)


def RMSE(estimated_y, correct_y):
    return np.sqrt(np.mean((estimated_y - correct_y) ** 2))


def MAE(estimated_y, correct_y):
    return np.mean(np.abs(estimated_y - correct_y))


def RSS(estimated_y, correct_y):
    return np.sum((estimated_y - correct_y) ** 2)


def R_squared(estimated_y, correct_y):
    return 1 - MSE(estimated_y, correct_y) / np.var(correct_y)


class myLinearRegression:
    def __init__(self):
        self.w = None
        self.b = None

    def fit(self, x, y):
        self.w = np.cov(x, y, bias=True)[0, 1] / np.var(x)
        self.b = np.mean(y) - self.w * np.mean(x)
        return self

    def predict(self, x):
        return self.w * x + self.b

    def score(self, x, y):
        return 1 - np.mean((y - self.predict(x)) ** 2) / np.var(y)


def design_matrix(X):
    return np.hstack([np.ones((X.shape[0], 1)), X])


def normal_equation(X, y):
    A = design_matrix(X)
    return np.linalg.inv(A.T @ A) @ A.T @ y


def linear_predict(X, beta):
    return design_matrix(X) @ beta


def polynomial_fit(x, y, degree):
    A = np.vander(x.astype(float), degree + 1)
    return np.linalg.inv(A.T @ A) @ A.T @ y


def sinusoid_fit(x, y):
    model = myLinearRegression().fit(np.sin(x), y)
    return model.w, model.b


def lad_fit(x, y):
    lines = []
    for i, j in combinations(range(len(x)), 2):
        if x[i] != x[j]:
            w = (y[j] - y[i]) / (x[j] - x[i])
            lines.append((w, y[i] - w * x[i]))
    return min(lines, key=lambda line: MAE(line[0] * x + line[1], y))
