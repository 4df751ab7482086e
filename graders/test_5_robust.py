import numpy as np
from shared import LIBRARIES
from strategies import OUTLIERS

from fitgrade.course import Exercise, at_most

# np.polyfit is allowed: it gives a search its starting line, and cannot give the answer.
lad_fit = Exercise("lad_fit", points=6, forbid=LIBRARIES)


# Nelder-Mead, which the stub suggests, now and then stalls on a kink short of the best line.
@lad_fit.check(OUTLIERS, may_miss=2)
def least_absolute_error(student, reference, x, y):
    """The line's MAE is within 1% of the least possible."""
    yours, best = student.lad_fit(x, y), reference.lad_fit(x, y)

    def loss(line):
        return float(np.linalg.norm(np.polyval(line, x) - y, 1)) / len(x)

    def plot():
        return x, y, lambda x: np.polyval(yours, x), lambda x: np.polyval(best, x)

    at_most(loss(yours), 1.01 * loss(best) + 1e-3 * y.std(), what="MAE of the line", plot=plot)
