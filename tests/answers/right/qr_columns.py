"""Every vector is a column and every solve is QR, so results keep spare axes."""

import numpy as np
from scipy.linalg import solve_triangular


def column(v):
    return np.array(v, dtype=float).reshape(-1, 1)


def qr_solve(A, y):
    Q, R = np.linalg.qr(A)
    return solve_triangular(R, Q.T @ column(y))


def MSE(y_hat, y):
    return np.square(column(y_hat) - column(y)).mean(axis=0)


def RMSE(y_hat, y):
    return np.linalg.norm(column(y_hat) - column(y), axis=0, keepdims=True) / np.sqrt(y.size)


def MAE(y_hat, y):
    e = column(y_hat) - column(y)
    return np.sign(e).T @ e / e.size


def RSS(y_hat, y):
    e = column(y_hat)
    e -= column(y)  # column() made a copy
    return e.T @ e


def R_squared(y_hat, y):
    centred = column(y) - y.mean()
    total = centred.T @ centred
    return (total - RSS(y_hat, y)) / total


class myLinearRegression:
    def fit(self, x, y):
        self.w, self.b = qr_solve(np.c_[x, np.ones(x.size)], y)
        return self.w, self.b

    def predict(self, x):
        return column(x) * self.w + self.b

    def score(self, x, y):
        return R_squared(self.predict(x), y)


def design_matrix(X):
    A = np.ones((X.shape[0], X.shape[1] + 1), order="F")
    A[:, 1:] = X
    return A


def normal_equation(X, y):
    return qr_solve(design_matrix(X), y)


def linear_predict(X, theta):
    return design_matrix(X) @ column(theta)


def polynomial_fit(x, y, d):
    return qr_solve(column(x) ** np.arange(d, -1, -1), y)


def sinusoid_fit(x, y):
    a, b = qr_solve(np.c_[np.sin(x), np.ones(x.size)], y)
    return a, b


def lad_fit(x, y):
    # All pairs at once: one candidate line per column.
    i, j = np.nonzero(column(x) < column(x).T)
    w = (y[j] - y[i]) / (x[j] - x[i])
    b = y[i] - w * x[i]
    best = np.abs(column(x) * w + b - column(y)).sum(axis=0).argmin()
    return column([w[best], b[best]])
