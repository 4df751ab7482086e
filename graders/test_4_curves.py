import numpy as np
from shared import FITTERS, is_rounded, same_fit
from strategies import POLYNOMIALS, WAVES

from fitgrade.course import Exercise

polynomial_fit = Exercise("polynomial_fit", points=6, forbid=FITTERS, keep_arguments=True)
sinusoid_fit = Exercise("sinusoid_fit", points=6, forbid=FITTERS, keep_arguments=True)


def wave(coefficients, x):
    a, b = coefficients
    return a * np.sin(x) + b


def same_polynomial(yours, right, x, y):
    # The powers of x are nearly dependent, so a search may stop with the right curve but with
    # coefficients that are off. It stops at a fixed gradient, so part of the room is absolute.
    gap = np.abs(np.polyval(yours - right, x)).max()
    if is_rounded(yours) or not gap <= 5e-3 + 2e-4 * np.abs(y).max():
        same_fit(yours, right, x, y, "coefficients")


@polynomial_fit.check(POLYNOMIALS)
def least_squares_polynomial(student, reference, x, y, degree):
    """The coefficients have the least squared error, and come highest power first."""
    yours, right = student.polynomial_fit(x, y, degree), reference.polynomial_fit(x, y, degree)
    same_polynomial(yours, right, x, y)


@polynomial_fit.check(POLYNOMIALS, cases=10)
def planted_polynomial(student, reference, x, _, degree):
    """With no noise, y = ... + 3 x^2 + 2 x + 1 gives back [..., 3, 2, 1]."""
    planted = np.arange(degree + 1, 0, -1)
    y = np.polyval(planted, x)
    same_polynomial(student.polynomial_fit(x, y, degree), planted, x, y)


@sinusoid_fit.check(WAVES)
def least_squares_wave(student, reference, x, y):
    """a sin(x) + b has the least squared error."""
    same_fit(student.sinusoid_fit(x, y), reference.sinusoid_fit(x, y), x, y, "(a, b)", wave)


@sinusoid_fit.check(WAVES, cases=10)
def planted_wave(student, reference, x, _):
    """With no noise, y = 4 sin(x) - 5 gives back (4, -5)."""
    y = wave((4, -5), x)
    same_fit(student.sinusoid_fit(x, y), (4, -5), x, y, "(a, b)", wave)
