import numpy as np
from outliers import OUTLIERS
from shared import LIBRARIES

from fitgrade.course import Exercise, Mismatch

# np.polyfit is allowed: it gives a search its starting line, and cannot give the answer.
lad_fit = Exercise("lad_fit", points=6, forbid=LIBRARIES, keep_arguments=True)


def loss(line, x, y):
    w, b = line
    return float(np.linalg.norm(w * x + b - y, 1)) / len(x)


@lad_fit.check(OUTLIERS)
def least_absolute_error(student, reference, x, y):
    """The line's MAE is within 1% of the least possible."""
    yours, best = student.lad_fit(x, y), reference.lad_fit(x, y)
    error, least = loss(yours, x, y), loss(best, x, y)

    def plot():
        return x, y, lambda x: np.polyval(yours, x), lambda x: np.polyval(best, x)

    if not error <= 1.01 * least + 1e-3 * y.std():
        note = f"The MAE of your line is {error:.5g}. The least possible is {least:.5g}."
        # Two searches that make the same mistake stop this close to each other.
        allowed = 2e-3 * np.abs(best).max()
        raise Mismatch(yours, best, allowed, what="(w, b)", plot=plot, note=note)
