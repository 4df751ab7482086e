"""What several graders use."""

import numpy as np

from fitgrade.course import close

LIBRARIES = ["sklearn.*", "statsmodels.*"]
FITTERS = [
    *LIBRARIES,
    "numpy.*.polyfit",
    "numpy.polynomial.*fit",
    "scipy.stats.*.linregress",
    "statistics.linear_regression",
    "seaborn.regression.*",
    "pingouin.regression.*",
    "xarray.*.polyfit",
    "torch.nn.modules.linear.*",
    "keras.*",
]


def is_rounded(values):
    return np.array_equal(np.round(values, 5), values)


def same_fit(yours, right, x, y, what, curve=np.polyval):
    """Coefficients agree on the scale of the data, so that a right zero is not held to more."""
    # scipy.optimize's searches stop about 1e-4 short. That room is not for rounding.
    tolerance = 1e-5 if is_rounded(yours) else 2e-4

    def plot():
        return x, y, lambda x: curve(yours, x), lambda x: curve(right, x)

    scale = max(1, np.abs(y).max())
    close(yours, right, scale=scale, tolerance=tolerance, what=what, plot=plot if curve else None)
