"""A line that outliers pull less.

Replace `raise NotImplementedError` with your own code. The exercise files may import one
another, so you can reuse your own work: `from metrics import MAE`.
"""

import numpy as np


def lad_fit(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return the pair (w, b) of a line with the least absolute deviations: slope, then intercept.

        (w, b) that minimise MAE = (1/N) · Σ |yᵢ − (w·xᵢ + b)|

    `x` and `y` have shape (N,), with N ≤ 30, and hold floats or integers. `x` is never constant,
    but several points may have the same x. More than one line can be best, so yours is judged by
    its MAE, which must be within 1% of the least possible.

    No formula gives the answer, so search for it. Either of two ways will do:

    - Some best line always passes through two of the points, and there are few enough to try.
    - Use Nelder-Mead in scipy.optimize (its other searches stall on kinks). Start it from the
      least-squares line: started from zero, it can stop short.

    Return the result rather than printing it, do not round it, and do not change the arguments.
    Off limits: scikit-learn and statsmodels. Any other way to get a least-squares line to start
    from is fine, np.polyfit too.

    >>> lad_fit(np.array([0, 1, 2, 3]), np.array([0, 2, 0, 6]))
    (2.0, 0.0)
    """
    raise NotImplementedError
