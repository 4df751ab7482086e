"""Right answers that search, and so stop a little short of the optimum."""

import numpy as np
from scipy.optimize import curve_fit, minimize


def sinusoid_fit(x, y):
    return curve_fit(lambda x, a, b: a * np.sin(x) + b, x, y)[0]


def lad_fit(x, y):
    def mae(line):
        return np.mean(np.abs(line[0] * x + line[1] - y))

    return minimize(mae, np.polyfit(x, y, 1), method="Nelder-Mead").x
