"""What several graders use."""

import numpy as np

from fitgrade.course import close

LIBRARIES = ["sklearn.*", "statsmodels.*"]
FITTERS = [*LIBRARIES, "numpy.*.polyfit", "numpy.polynomial.*fit", "scipy.stats.*.linregress"]


def same_fit(yours, right, x, y, what, curve=np.polyval, **options):
    """Coefficients agree on the scale of the data, so that a right zero is not held to more."""

    def plot():
        return x, y, lambda x: curve(yours, x), lambda x: curve(right, x)

    close(yours, right, scale=np.abs(y).max(), what=what, plot=plot if curve else None, **options)
