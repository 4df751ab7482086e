"""Every fit is a numerical search: curve_fit, least_squares and Nelder-Mead."""

import numpy as np
from scipy import optimize
from scipy.spatial import distance


def MSE(a, b):
    return distance.sqeuclidean(a, b) / a.size


def RMSE(a, b):
    return distance.euclidean(a, b) / a.size**0.5


def MAE(a, b):
    return distance.cityblock(a, b) / a.size


def RSS(a, b):
    return np.einsum("i,i->", a - b, a - b)


def R_squared(a, b):
    return 1 - (RMSE(a, b) / b.std()) ** 2


class myLinearRegression:
    @staticmethod
    def line(x, w, b):
        return w * x + b

    @staticmethod
    def gradient(x, w, b):
        return np.column_stack([x, np.ones(len(x))])

    def fit(self, xdata, ydata):
        popt, pcov = optimize.curve_fit(self.line, xdata, ydata, jac=self.gradient)
        self.w, self.b = popt
        return {"popt": popt, "pcov": pcov}

    def predict(self, xdata):
        return self.line(xdata, self.w, self.b)

    def score(self, xdata, ydata):
        return R_squared(self.predict(xdata), ydata)


def design_matrix(M):
    return np.pad(M, ((0, 0), (1, 0)), constant_values=1)


def linear_predict(M, params):
    return np.einsum("ij,j->i", design_matrix(M), params)


def normal_equation(M, ydata):
    A = design_matrix(M).astype(float)
    result = optimize.least_squares(
        lambda params: A @ params - ydata, np.zeros(A.shape[1]), jac=lambda _: A, method="lm"
    )
    return result.x


def polynomial_fit(xdata, ydata, degree):
    popt, _ = optimize.curve_fit(
        lambda x, *c: np.polyval(c, x),
        xdata,
        ydata,
        p0=np.ones(degree + 1),
        jac=lambda x, *c: np.vander(x, len(c)),
    )
    return popt


def sinusoid_fit(xdata, ydata):
    return optimize.curve_fit(lambda x, a, b: a * np.sin(x) + b, xdata, ydata)[0]


def lad_fit(xdata, ydata):
    def loss(params):
        return np.abs(params[0] * xdata + params[1] - ydata).mean()

    # polyfit gives only the starting point. The simplex can stall on a kink, so restart it.
    best = np.polyfit(xdata, ydata, 1)
    for _ in range(10):
        before = loss(best)
        dw, db = before / xdata.std(), before
        simplex = best + np.array([[0, 0], [dw, -dw * xdata.mean()], [0, db]])
        options = {"initial_simplex": simplex, "xatol": 1e-8, "fatol": 1e-8}
        best = optimize.minimize(loss, best, method="Nelder-Mead", options=options).x
        if loss(best) >= before * (1 - 1e-6):
            break
    return best
