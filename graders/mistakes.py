"""Named mistakes, each as one or more wrong references. Students never receive this file.

A hint says what happened and what to think about, never the code that fixes it.
"""

import numpy as np
from symptoms import star_for_matmul, transposed

from fitgrade.course import Mistake
from reference.curves import polynomial_fit, sinusoid_fit
from reference.metrics import MAE, MSE, RMSE, RSS, R_squared
from reference.multiple_regression import design_matrix, normal_equation
from reference.robust import lad_fit
from reference.simple_regression import myLinearRegression

FIT, PREDICT, SCORE = (f"myLinearRegression.{part}" for part in ("fit", "predict", "score"))


def squares(values):
    return np.sum(values**2)


def solve(A, y):
    return np.linalg.lstsq(A, y)[0]


def cov(x, y, ddof=0):
    return (x - x.mean()) @ (y - y.mean()) / (len(x) - ddof)


def slope(x, y):
    return cov(x, y) / np.var(x)


def negate(coefficients, index):
    result = np.array(coefficients)
    result[index] *= -1
    return result


def adding_the_means(X, y):
    slopes = normal_equation(X, y)[1:]
    return np.r_[y.mean() + slopes @ X.mean(axis=0), slopes]


def r_squared(mistake, *variants):
    """A wrong R^2 is also a wrong score."""
    for wrong in variants:
        mistake.of("R_squared", wrong)
        mistake.of(SCORE, lambda self, x, y, wrong=wrong: wrong(self.predict(x), y))
    return mistake


def fit(w=slope, b=lambda x, y, w: y.mean() - w * x.mean()):
    def method(self, x, y):
        self.w = w(x, y)
        self.b = b(x, y, self.w)

    return method


sum_not_mean = (
    Mistake(
        "sum-not-mean",
        "The errors are added up but not averaged. Should the result grow when there are more "
        "points, each as wrong as before?",
    )
    .of("MSE", RSS)
    .of("MAE", lambda e, c: MAE(e, c) * len(c))
    .of("RMSE", lambda e, c: RSS(e, c) ** 0.5)
)
mean_not_sum = Mistake(
    "mean-not-sum", "This is the average squared residual. What does the last S in RSS stand for?"
).of("RSS", MSE)
square_of_mean = (
    Mistake(
        "square-of-mean",
        "The residuals are combined first and squared afterwards, so errors of opposite sign "
        "cancel. In which order do the two steps go?",
    )
    .of("MSE", lambda e, c: np.mean(e - c) ** 2, lambda e, c: np.sum(e - c) ** 2 / len(c))
    .of("RSS", lambda e, c: np.sum(e - c) ** 2, lambda e, c: np.mean(e - c) ** 2 * len(c))
    .of("RSS", lambda e, c: np.mean(e - c) ** 2)
    .of("RMSE", lambda e, c: abs(np.mean(e - c)))
)
halved = (
    Mistake(
        "halved",
        "The squared error is halved. Some books do that to tidy a derivative; "
        "does the definition here?",
    )
    .of("MSE", lambda e, c: MSE(e, c) / 2)
    .of("RSS", lambda e, c: RSS(e, c) / 2)
    .of("RMSE", lambda e, c: (MSE(e, c) / 2) ** 0.5)
)
n_minus_one = (
    Mistake(
        "n-minus-one",
        "Something is divided by N - 1, as a sample variance is. What do the means in this "
        "definition divide by, and what do the functions that you call?",
    )
    .of("MSE", lambda e, c: RSS(e, c) / (len(c) - 1))
    .of("RSS", lambda e, c: MSE(e, c) * (len(c) - 1), lambda e, c: RSS(e, c) / (len(c) - 1))
    .of("RMSE", lambda e, c: (RSS(e, c) / (len(c) - 1)) ** 0.5)
    .of("MAE", lambda e, c: MAE(e, c) * len(c) / (len(c) - 1))
)
r_squared(n_minus_one, lambda e, c: 1 - MSE(e, c) / np.var(c, ddof=1))
no_root = Mistake(
    "no-root",
    "This is in the units of y squared. What brings it back to the units of y? Halving does not, "
    "and `** 1 / 2` only halves.",
).of("RMSE", MSE, lambda e, c: MSE(e, c) / 2)
root_before_mean = (
    Mistake(
        "root-before-mean",
        "The root of the summed squares is taken, and then divided by N. Read the name from "
        "right to left: which steps does it ask for, in which order?",
    )
    .of("RMSE", lambda e, c: RSS(e, c) ** 0.5 / len(c))
    .of("MAE", lambda e, c: RSS(e, c) ** 0.5 / len(c))
)
no_absolute = Mistake(
    "no-absolute",
    "Residuals of opposite sign cancel. Should one estimate too high make up for another too low?",
).of(
    "MAE",
    lambda e, c: np.mean(e - c),
    lambda e, c: np.mean(c - e),
    lambda e, c: abs(np.mean(e - c)),
)
misplaced_brackets = Mistake(
    "misplaced-brackets",
    "An operation takes in more or less than the formula means. Python does `**` first, then "
    "`*` and `/`, and then `+` and `-`. Where must the brackets be?",
).of("MSE", lambda e, c: np.mean(e - c**2), lambda e, c: np.mean(c - e**2))


def on_rows(mistake, *choices):
    """Only some of the residuals are added up, though N stays the same."""
    for rows in choices:
        mistake.of("RSS", lambda e, c, rows=rows: squares((e - c)[rows]))
        mistake.of("MSE", lambda e, c, rows=rows: squares((e - c)[rows]) / len(c))
        mistake.of("MAE", lambda e, c, rows=rows: abs(e - c)[rows].sum() / len(c))
    return mistake


loop_ends_early = on_rows(
    Mistake(
        "loop-ends-early",
        "Only the first point counts. Does `return` stand inside the loop?",
    ).of(PREDICT, lambda self, x: self.w * x[0] + self.b),
    slice(1),
)
total_overwritten = on_rows(
    Mistake(
        "total-overwritten",
        "Only the last point counts. Does each turn of the loop add to the total, or replace it?",
    ),
    slice(-1, None),
)
skips_a_point = on_rows(
    Mistake(
        "skips-a-point",
        "The first or the last point is left out. Which numbers does your `range` give, and how "
        "are N entries numbered?",
    ),
    slice(1, None),
    slice(-1),
)

arguments_swapped = Mistake(
    "arguments-swapped",
    "The estimates and the truth have changed places. Unlike scikit-learn, this course's "
    "R_squared takes the estimates first. Whose variance belongs below the line?",
).of("R_squared", lambda e, c: R_squared(c, e))
swapped_in_score = Mistake(
    "arguments-swapped",
    "The estimates and the truth have changed places. Whose variance belongs below the line? "
    "If you call a function, which of the two does it take first?",
).of(SCORE, lambda self, x, y: R_squared(y, self.predict(x)))
spread_of_predictions = r_squared(
    Mistake(
        "spread-of-predictions",
        "Below the line is the spread of the estimates about the mean of y. R^2 compares your "
        "errors with those of always guessing that mean: errors against which values?",
    ),
    lambda e, c: 1 - RSS(e, c) / squares(e - c.mean()),
)
mean_of_predictions = r_squared(
    Mistake(
        "mean-of-predictions",
        "The true values are centred on the mean of the estimates. Should the baseline depend "
        "on the model at all?",
    ),
    lambda e, c: 1 - RSS(e, c) / squares(c - e.mean()),
)
squared_correlation = r_squared(
    Mistake(
        "squared-correlation",
        "This is the squared correlation, which equals R^2 only for a least-squares line on its "
        "own data. Estimates that are all 100 too high correlate perfectly: are they perfect?",
    ),
    lambda e, c: np.corrcoef(e, c)[0, 1] ** 2,
)
explained_over_total = r_squared(
    Mistake(
        "explained-over-total",
        "This is explained over total variation, which equals R^2 only for a least-squares line "
        "on its own data. Where do the residuals enter?",
    ),
    lambda e, c: squares(e - c.mean()) / squares(c - c.mean()),
    lambda e, c: np.var(e) / np.var(c),
)
clipped_at_zero = r_squared(
    Mistake(
        "clipped-at-zero",
        "Negative results are turned into 0. What does it mean when a model does worse than "
        "guessing the mean, and should the score hide it?",
    ),
    lambda e, c: max(0.0, R_squared(e, c)),
)
unexplained_share = r_squared(
    Mistake(
        "unexplained-share",
        "This is the share of the variance that is left unexplained. What should perfect "
        "predictions score?",
    ),
    lambda e, c: 1 - R_squared(e, c),
)
ratio_inverted = r_squared(
    Mistake(
        "ratio-inverted",
        "The fraction is upside down, so smaller errors give a worse score. Which of the two sums "
        "is 0 for perfect predictions?",
    ),
    lambda e, c: 1 - np.var(c) / MSE(e, c),
)
error_as_score = Mistake(
    "error-as-score", "This is an error, which is 0 at best. Which measure is `score` to give?"
).of(SCORE, *(lambda self, x, y, error=e: error(self.predict(x), y) for e in (MSE, RMSE, RSS)))


def score_after_fitting(self, x, y):
    self.fit(x, y)
    return R_squared(self.predict(x), y)


fits_again = Mistake(
    "fits-again",
    "`score` fits a new line to the data that it is given. Which line is it meant to judge?",
).of(SCORE, score_after_fitting)

mixed_normalisation = Mistake(
    "mixed-normalisation",
    "The slope is off by a factor of N / (N - 1) or its inverse. Do your covariance and your "
    "variance divide by the same number?",
).of(
    FIT,
    fit(w=lambda x, y: cov(x, y, ddof=1) / np.var(x)),
    fit(w=lambda x, y: cov(x, y) / np.var(x, ddof=1)),
)
variance_of_y = Mistake(
    "variance-of-y",
    "The covariance is divided by the variance of y. A slope is in units of y per unit of x: "
    "which variance gives that?",
).of(FIT, fit(w=lambda x, y: slope(y, x)))
intercept_without_slope = Mistake(
    "intercept-without-slope",
    "The slope is right, but b does not use it. The line must pass through the mean of the "
    "data: does yours?",
).of(FIT, fit(b=lambda x, y, w: y.mean() - x.mean()), fit(b=lambda x, y, w: y.mean()))
no_intercept = (
    Mistake(
        "no-intercept",
        "The constant term is left out, so the model must pass through the origin. The data "
        "comes without a column of ones: what carries the intercept?",
    )
    .of(FIT, fit(b=lambda x, y, w: 0.0), fit(lambda x, y: x @ y / (x @ x), lambda x, y, w: 0.0))
    .of(PREDICT, lambda self, x: self.w * x)
    .of("design_matrix", lambda X: X)
    .of("normal_equation", solve, lambda X, y: np.r_[0, solve(X, y)])
    .of("linear_predict", lambda X, beta: X @ beta[1:], lambda X, beta: X @ beta, np.dot)
    .of("polynomial_fit", lambda x, y, d: solve(np.vander(x, d + 1)[:, :-1], y))
    .of("polynomial_fit", lambda x, y, d: np.r_[solve(np.vander(x, d + 1)[:, :-1], y), 0])
    .of("sinusoid_fit", lambda x, y: (solve(np.sin(x)[:, None], y)[0], 0.0))
)


def wave_normalised_two_ways(x, y):
    sine = np.sin(x)
    a = cov(sine, y, ddof=1) / np.var(sine)
    return a, y.mean() - a * sine.mean()


mixed_normalisation.of("sinusoid_fit", wave_normalised_two_ways)
no_sine = Mistake(
    "no-sine", "This is a straight line in x. In which feature is the model a straight line?"
).of("sinusoid_fit", lambda x, y: polynomial_fit(x, y, 1))
one_power_short = Mistake(
    "one-power-short",
    "The highest power is missing. How many coefficients does a polynomial of degree 2 have?",
).of("polynomial_fit", lambda x, y, degree: solve(np.vander(x, degree), y))


def fit_swapped(self, x, y):
    myLinearRegression.fit(self, x, y)
    self.w, self.b = self.b, self.w


swapped_results = (
    Mistake(
        "swapped-results",
        "The slope and the intercept are right, but each is in the other's place. Which of the "
        "two is w?",
    )
    .of(FIT, fit_swapped)
    .of(PREDICT, lambda self, x: self.b * x + self.w)
    .of("lad_fit", lambda x, y: lad_fit(x, y)[::-1])
)
intercept_sign = (
    Mistake(
        "intercept-sign",
        "The slope is right, but a sign has slipped in the intercept. Put a point that the line "
        "must pass through into its equation: does it hold?",
    )
    .of(FIT, fit(b=lambda x, y, w: y.mean() + w * x.mean()))
    .of(FIT, fit(b=lambda x, y, w: w * x.mean() - y.mean()))
    .of(FIT, fit(b=lambda x, y, w: -w * x.mean() - y.mean()))
    .of(PREDICT, lambda self, x: self.w * x - self.b)
    .of("normal_equation", lambda X, y: negate(normal_equation(X, y), 0))
    .of("normal_equation", adding_the_means)
    .of("linear_predict", lambda X, beta: X @ beta[1:] - beta[0])
    .of("sinusoid_fit", lambda x, y: negate(sinusoid_fit(x, y), 1))
    .of("sinusoid_fit", lambda x, y: adding_the_means(np.sin(x)[:, None], y)[::-1])
    .of("lad_fit", lambda x, y: negate(lad_fit(x, y), 1))
)
no_square = (
    Mistake(
        "no-square",
        "The residuals are not squared: a large one counts no more than two of half its size. "
        "What does the S in the name stand for, and which operator does that?",
    )
    .of("MSE", MAE, lambda e, c: np.mean((e - c) * 2), lambda e, c: np.mean((c - e) * 2))
    .of("RSS", lambda e, c: MAE(e, c) * len(c))
)
stray_root = (
    Mistake(
        "stray-root",
        "The result is as if a square root were taken that the definition does not have. A norm "
        "and a standard deviation each hold one. In which units should it be?",
    )
    .of("MSE", RMSE, lambda e, c: RSS(e, c) ** 0.5 / len(c), lambda e, c: RSS(e, c) ** 0.5)
    .of("RSS", lambda e, c: RSS(e, c) ** 0.5)
    .of("RMSE", lambda e, c: RMSE(e, c) ** 0.5)
    .of("MAE", RMSE, lambda e, c: MAE(e, c) ** 0.5)
    .of(FIT, fit(w=lambda x, y: cov(x, y) / np.std(x)))
    .of(FIT, fit(w=lambda x, y: cov(x, y, ddof=1) / np.std(x, ddof=1)))
    .of(FIT, fit(w=lambda x, y: cov(x, y) * len(x) / squares(x - x.mean()) ** 0.5))
)
r_squared(
    stray_root,
    lambda e, c: 1 - RMSE(e, c) / np.std(c),
    lambda e, c: 1 - RMSE(e, c) / np.var(c),
    lambda e, c: 1 - MSE(e, c) / np.std(c),
)
sums_and_means = Mistake(
    "sums-and-means",
    "A sum meets a mean, so something is off by a factor of N. Which of your terms are divided "
    "by the number of points, and which are not?",
).of(
    FIT,
    fit(w=lambda x, y: slope(x, y) * len(x)),
    fit(w=lambda x, y: slope(x, y) / len(x)),
    fit(w=lambda x, y: slope(x, y) * (len(x) - 1)),
    fit(w=lambda x, y: slope(x, y) / (len(x) - 1)),
    fit(w=lambda x, y: (x @ y - x.mean() * y.mean()) / (x @ x - x.mean() ** 2)),
    fit(w=lambda x, y: (x @ y - x.sum() * y.sum()) / (x @ x - x.sum() ** 2)),
    fit(b=lambda x, y, w: y.sum() - w * x.sum()),
    fit(b=lambda x, y, w: y.sum() - w * x.mean()),
    fit(b=lambda x, y, w: y.mean() - w * x.sum()),
)
r_squared(
    sums_and_means,
    lambda e, c: 1 - RSS(e, c) / np.var(c),
    lambda e, c: 1 - MSE(e, c) / squares(c - c.mean()),
)


def fit_once(self, x, y):
    if not hasattr(self, "w"):
        myLinearRegression.fit(self, x, y)


def fit_on_all_so_far(self, x, y):
    self.x, self.y = np.r_[getattr(self, "x", []), x], np.r_[getattr(self, "y", []), y]
    myLinearRegression.fit(self, self.x, self.y)


def fit_on_running_sums(self, x, y):
    self.top = getattr(self, "top", 0) + cov(x, y) * len(x)
    self.bottom = getattr(self, "bottom", 0) + np.var(x) * len(x)
    fit(w=lambda x, y: self.top / self.bottom)(self, x, y)


def fit_keeping_the_slope(self, x, y):
    fit(w=lambda x, y: getattr(self, "w", slope(x, y)))(self, x, y)


stale_fit = Mistake(
    "stale-fit",
    "The first fit is right, but a second still depends on it. What is left over from before?",
).of(FIT, fit_once, fit_on_all_so_far, fit_on_running_sums, fit_keeping_the_slope)


def remembering(**methods):
    """A class whose fit keeps the training data."""

    def fit_and_keep(self, x, y):
        myLinearRegression.fit(self, x, y)
        self.x, self.y = x, y

    return type("Remembering", (myLinearRegression,), {"fit": fit_and_keep, **methods})


uses_training_data = (
    Mistake(
        "uses-training-data",
        "The result comes from the data that fit saw, not from this call's arguments. "
        "What should happen when new data is passed in?",
    )
    .of(
        PREDICT,
        remembering(predict=lambda self, x: self.w * self.x + self.b),
        remembering(
            predict=lambda self, x: self.w * (self.x if len(x) == len(self.x) else x) + self.b
        ),
    )
    .of(
        SCORE,
        remembering(score=lambda self, x, y: R_squared(self.predict(self.x), self.y)),
        remembering(score=lambda self, x, y: 1 - MSE(self.predict(x), y) / np.var(self.y)),
        remembering(
            score=lambda self, x, y: 1 - RSS(self.predict(x), y) / squares(y - self.y.mean())
        ),
    )
)

intercept_last = (
    Mistake(
        "intercept-last",
        "The intercept is taken to come last. Where does this course put the column of ones?",
    )
    .of("design_matrix", lambda X: np.roll(design_matrix(X), -1, axis=1))
    .of("normal_equation", lambda X, y: np.roll(normal_equation(X, y), -1))
    .of("linear_predict", lambda X, beta: X @ beta[:-1] + beta[-1])
)
elementwise_inverse = Mistake(
    "elementwise-inverse",
    "Each entry of A^T A is inverted on its own. Does that matrix times A^T A give the identity?",
).of("normal_equation", lambda X, y: 1 / ((A := design_matrix(X)).T @ A) @ A.T @ y)
no_inverse = Mistake(
    "no-inverse",
    "A^T A is multiplied in as it is. What takes it from the left of the equation to the right?",
).of("normal_equation", lambda X, y: (A := design_matrix(X)).T @ A @ A.T @ y)


def inverse(X):
    A = design_matrix(X)
    return np.linalg.inv(A.T @ A)


# These two mostly crash, as symptoms.py knows. Here they give a value of the wrong shape.
transposed_matrix = Mistake(transposed.id, transposed.hint).of(
    "design_matrix", lambda X: design_matrix(X).T
)
elementwise_product = (
    Mistake(star_for_matmul.id, star_for_matmul.hint)
    .of("linear_predict", lambda X, beta: design_matrix(X) * beta)
    .of("linear_predict", lambda X, beta: X * beta[1:] + beta[0])
    .of("normal_equation", lambda X, y: inverse(X) @ design_matrix(X).T * y)
    .of("normal_equation", lambda X, y: inverse(X) * (design_matrix(X).T @ y))
)


def one_at_a_time(X, y):
    slopes = np.array([slope(x, y) for x in X.T])
    return np.r_[y.mean() - slopes @ X.mean(axis=0), slopes]


one_feature_at_a_time = Mistake(
    "one-feature-at-a-time",
    "Each slope is fitted as if its feature were the only one. When two features move "
    "together, which of them gets the credit?",
).of("normal_equation", one_at_a_time)
ascending_order = (
    Mistake(
        "ascending-order",
        "The coefficients are right, but the constant term comes first. Which order is asked for?",
    )
    .of("polynomial_fit", lambda x, y, degree: polynomial_fit(x, y, degree)[::-1])
    .of("sinusoid_fit", lambda x, y: sinusoid_fit(x, y)[::-1])
)
least_squares = Mistake(
    "least-squares",
    "This is the least-squares line, which outliers pull towards themselves. Which error is to "
    "be made least here?",
).of("lad_fit", lambda x, y: np.polyfit(x, y, 1))

# The engine sees these two in a result by itself. Here they are made on the way to it.
rounded = Mistake(
    "rounded", "A value is rounded before it is used. Keep it in full, and round only for display."
).of(FIT, *(fit(w=lambda x, y, n=digits: round(slope(x, y), n)) for digits in (1, 2, 3)))
integer_truncation = (
    Mistake(
        "integer-truncation",
        "Fractions are cut off on the way. Is something stored in an array of integers?",
    )
    .of("normal_equation", lambda X, y: solve(design_matrix(X).astype(int), y))
    .of("sinusoid_fit", lambda x, y: solve(np.vander(np.sin(x).astype(x.dtype), 2), y))
)
for metric in MSE, RMSE, MAE, RSS:
    integer_truncation.of(
        metric.__name__,
        lambda e, c, metric=metric: metric(e.astype(c.dtype), c),
        lambda e, c, metric=metric: metric((e - c).astype(c.dtype), 0),
        lambda e, c, metric=metric: metric((e - c).astype(int), 0),
    )

broadcast = (
    Mistake(
        "broadcast",
        "A column of shape (N, 1) met a row of shape (N,), and NumPy made an N x N table of "
        "every pair. Look at the shapes on both sides of each operation.",
    )
    .of("MSE", lambda e, c: MSE(e[:, None], c), lambda e, c: RSS(e[:, None], c) / len(c))
    .of("RMSE", lambda e, c: MSE(e[:, None], c) ** 0.5)
    .of("MAE", lambda e, c: MAE(e[:, None], c), lambda e, c: MAE(e[:, None], c) * len(c))
    .of("RSS", lambda e, c: RSS(e[:, None], c))
)
r_squared(
    broadcast,
    lambda e, c: R_squared(e[:, None], c),
    lambda e, c: 1 - RSS(e[:, None], c) / squares(c - c.mean()),
)
