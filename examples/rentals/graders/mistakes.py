"""Named mistakes. Those of a variable make its wrong value from the reference's right ones."""

import numpy as np

from fitgrade.course import Mistake

median_not_mean = Mistake("median-not-mean", "This is the middle rent. Which average is asked for?")
median_not_mean.of("rent_by_district", lambda right: right.homes.groupby("district").rent.median())
r_squared = Mistake("r-squared", "This is the square of the correlation.").of(
    "r", lambda right: right.r**2
)
covariance = Mistake(
    "covariance-not-correlation", "This depends on the units. What turns it into standard units?"
).of(
    "r",
    lambda right: right.homes.area.cov(right.homes.rent),
    lambda right: right.homes.area.cov(right.homes.rent, ddof=0),
)
mixed_normalisation = Mistake(
    "mixed-normalisation",
    "It is off by a factor of n / (n - 1), or its inverse. Do all your averages divide alike?",
)
for name in "r", "slope":
    for power in 1, -1:
        mixed_normalisation.of(
            name,
            lambda right, n=name, p=power: getattr(right, n) * (1 - 1 / len(right.homes)) ** p,
        )
axes_swapped = Mistake(
    "axes-swapped", "Area and rent have changed places. A slope is in euros for each square metre."
).of("slope", lambda right: right.r**2 / right.slope)
sign_slip = (
    Mistake("sign-slip", "A sign is the wrong way round. Try it by hand on one home.")
    .of("intercept", lambda right: right.intercept + 2 * right.slope * right.homes.area.mean())
    .of("residuals", lambda right: -right.residuals)
)
predictions_not_residuals = Mistake(
    "predictions-not-residuals", "These are the heights of the line. What is left unexplained?"
).of("residuals", lambda right: right.homes.rent - right.residuals)


def descent(direction=-1, extra_steps=0, is_stale=False):
    def gradient_descent(gradient, start, *, step_size, steps):
        point = np.array(start)
        for _ in range(steps + extra_steps):
            point = point + direction * step_size * gradient(start if is_stale else point)
        return point

    return gradient_descent


uphill = Mistake("uphill", "The steps go the way the gradient points. Which way is down?").of(
    "gradient_descent", descent(direction=1)
)
off_by_one = Mistake("off-by-one", "It takes one step too many, or one too few.").of(
    "gradient_descent", descent(extra_steps=1), descent(extra_steps=-1)
)
stale_gradient = Mistake(
    "stale-gradient", "Every step uses the gradient at the start. Where are you by then?"
).of("gradient_descent", descent(is_stale=True))
