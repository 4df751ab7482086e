"""Pasted from a notebook: raw sums, 1e-12 guards, prints, and an unused scikit-learn import."""

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression  # noqa: F401
from sklearn.metrics import mean_squared_error, r2_score  # noqa: F401

EPS = 1e-12

print("notebook loaded")


def MSE(y_pred, y_true, verbose=True):
    mse = ((y_true - y_pred) ** 2).sum() / y_true.shape[0]
    if verbose:
        print("MSE:", mse)
    return mse


def RMSE(y_pred, y_true):
    rmse = MSE(y_pred, y_true, verbose=False) ** (1 / 2)
    print(f"RMSE: {rmse:.2f}")
    return rmse


def MAE(y_pred, y_true):
    errors = np.sqrt((y_true - y_pred) ** 2)
    print(errors[:5])
    return np.average(errors)


def RSS(y_pred, y_true):
    print("n =", len(y_true))
    return len(y_true) * MSE(y_pred, y_true)


def R_squared(y_pred, y_true):
    ss_res = ((y_true - y_pred) ** 2).sum()
    ss_tot = ((y_true - y_true.mean()) ** 2).sum()
    r2 = 1 - ss_res / (ss_tot + EPS)
    print("R² =", round(r2, 3))
    return r2


class myLinearRegression:
    def __init__(self, verbose=True):
        self.verbose = verbose
        self.w = 0
        self.b = 0

    def fit(self, X_train, y_train):
        self.X_train = X_train
        self.y_train = y_train
        X, y, n = X_train * 1.0, y_train * 1.0, len(X_train)
        sx, sy, sxx, sxy = X.sum(), y.sum(), (X * X).sum(), (X * y).sum()
        self.w = (n * sxy - sx * sy) / (n * sxx - sx**2 + EPS)
        self.b = (sy - self.w * sx) / n
        if self.verbose:
            print(f"y = {self.w:.3f} x + {self.b:.3f}")
        return "done"

    def predict(self, X_test):
        return np.dot(X_test, self.w) + self.b

    def score(self, X_test, y_test):
        return R_squared(y_true=y_test, y_pred=self.predict(X_test))


def design_matrix(X_raw):
    X_b = np.c_[np.ones(len(X_raw)), X_raw]
    print(X_b.shape)
    return X_b


def normal_equation(X_raw, y):
    X_b = design_matrix(X_raw)
    theta = np.linalg.solve(X_b.T.dot(X_b), X_b.T.dot(y))
    print("theta:", theta)
    return tuple(theta)


def linear_predict(X_raw, theta):
    intercept, *slopes = theta
    return tuple((X_raw * slopes).sum(axis=1) + intercept)


def polynomial_fit(x, y, degree=2):
    x = x * 1.0
    S = [[np.sum(x ** (i + j)) for j in range(degree + 1)] for i in range(degree + 1)]
    t = [np.sum(y * x**i) for i in range(degree + 1)]
    coeffs = np.linalg.solve(S, t).tolist()
    print("lowest power first:", coeffs)
    coeffs.reverse()
    return coeffs


def sinusoid_fit(x, y):
    s = np.sin(x)
    a = (np.mean(s * y) - s.mean() * y.mean()) / (np.mean(s * s) - s.mean() ** 2 + EPS)
    b = y.mean() - a * s.mean()
    print("a, b =", a, b)
    return [a, b]


def lad_fit(x, y):
    start = myLinearRegression(verbose=False)
    start.fit(x, y)

    # For a given slope the best intercept is the median residual, so search the slope alone.
    def loss(w):
        r = y - w[0] * x
        return np.mean(np.abs(r - np.median(r)))

    step = y.std() / x.std() + EPS
    options = {"initial_simplex": [[start.w], [start.w + step]], "xatol": 1e-9, "fatol": 1e-9}
    result = minimize(loss, [start.w], method="Nelder-Mead", options=options)
    print(result.message)
    w = result.x[0]
    return [w, np.median(y - w * x)]
