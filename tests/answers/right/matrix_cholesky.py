"""MATLAB habits: np.matrix everywhere, and Cholesky for the normal equations."""

import numpy as np
import scipy.linalg
import scipy.optimize


def vec(v):
    return np.matrix(np.ravel(v), dtype=float).T


def backslash(A, y):
    factor = scipy.linalg.cho_factor(A.T * A)
    return np.matrix(scipy.linalg.cho_solve(factor, A.T * vec(y)))


def MSE(yp, yt):
    e = vec(yp) - vec(yt)
    return e.T * e / e.shape[0]


def RMSE(yp, yt):
    return np.power(MSE(yp, yt), 0.5)


def MAE(yp, yt):
    return abs(vec(yp) - vec(yt)).mean(axis=0)


def RSS(yp, yt):
    e = vec(yp) - vec(yt)
    return np.trace(e.T * e)


def R_squared(yp, yt):
    return 1 - RSS(yp, yt) / ((len(yt) - 1) * np.var(yt, ddof=1))


class myLinearRegression:
    w = 0.0
    b = 0.0

    def fit(self, x, y):
        C = np.cov(x, y)
        self.w = C[0, 1] / C[0, 0]
        self.b = np.mean(y - self.w * x)
        return True

    def predict(self, x):
        return (vec(x) * self.w + self.b).T

    def score(self, x, y):
        return R_squared(self.predict(x), y)


def design_matrix(X):
    return np.bmat([[np.ones((len(X), 1)), X]])


def normal_equation(X, y):
    return backslash(design_matrix(X), y)


def linear_predict(X, B):
    return design_matrix(X) * vec(B)


def polynomial_fit(x, y, n):
    # polyvander only builds the matrix of powers; it fits nothing.
    V = np.matrix(np.fliplr(np.polynomial.polynomial.polyvander(x, n)))
    return backslash(V, y).T


def sinusoid_fit(t, y):
    return np.flipud(normal_equation(np.sin(vec(t)), y)).T


def lad_fit(x, y):
    # min sum(t) subject to -t <= A * [w; b] - y <= t
    N = len(x)
    A = np.c_[x, np.ones(N)]
    G = np.block([[A, -np.eye(N)], [-A, -np.eye(N)]])
    f = np.r_[0, 0, np.ones(N)]
    solution = scipy.optimize.linprog(f, A_ub=G, b_ub=np.r_[y, -y], bounds=(None, None))
    return np.matrix(solution.x[:2])
