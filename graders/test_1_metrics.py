import numpy as np
from shared import LIBRARIES
from strategies import PREDICTIONS

from fitgrade.course import Exercise, at_most, close

MSE = Exercise("MSE", points=6, forbid=LIBRARIES, keep_arguments=True)
RMSE = Exercise("RMSE", points=4, forbid=LIBRARIES, keep_arguments=True)
MAE = Exercise("MAE", points=4, forbid=LIBRARIES, keep_arguments=True)
RSS = Exercise("RSS", points=4, forbid=LIBRARIES, keep_arguments=True)
R_squared = Exercise("R_squared", points=10, forbid=LIBRARIES, keep_arguments=True)


def unit(correct_y):
    """An error that counts as small for this data: the scale for results near zero."""
    return max(0.2, 0.02 * np.abs(correct_y).max())


@MSE.check(PREDICTIONS)
def mean_squared(student, reference, estimated_y, correct_y):
    """MSE is the mean of the squared residuals."""
    expected = reference.MSE(estimated_y, correct_y)
    close(student.MSE(estimated_y, correct_y), expected, scale=unit(correct_y) ** 2)


@MSE.check(PREDICTIONS, cases=10)
def row_order(student, reference, estimated_y, correct_y):
    """The order of the rows does not matter."""
    backwards = student.MSE(estimated_y[::-1], correct_y[::-1])
    close(backwards, student.MSE(estimated_y, correct_y), scale=unit(correct_y) ** 2)


@RMSE.check(PREDICTIONS)
def root_of_mse(student, reference, estimated_y, correct_y):
    """RMSE is the square root of MSE."""
    expected = reference.MSE(estimated_y, correct_y) ** 0.5
    close(student.RMSE(estimated_y, correct_y), expected, scale=unit(correct_y))


@MAE.check(PREDICTIONS)
def mean_absolute(student, reference, estimated_y, correct_y):
    """MAE is the mean of the absolute residuals."""
    expected = reference.MAE(estimated_y, correct_y)
    close(student.MAE(estimated_y, correct_y), expected, scale=unit(correct_y))


@MAE.check(PREDICTIONS, cases=10)
def below_rmse(student, reference, estimated_y, correct_y):
    """MAE is never more than RMSE."""
    rmse = reference.RMSE(estimated_y, correct_y)
    at_most(student.MAE(estimated_y, correct_y), rmse + 1e-5 * (rmse + unit(correct_y)))


@RSS.check(PREDICTIONS)
def sum_of_squares(student, reference, estimated_y, correct_y):
    """RSS is the sum of the squared residuals: N times MSE."""
    expected = reference.RSS(estimated_y, correct_y)
    close(student.RSS(estimated_y, correct_y), expected, scale=unit(correct_y) ** 2)


@R_squared.check(PREDICTIONS)
def unexplained_share(student, reference, estimated_y, correct_y):
    """R^2 is 1 - MSE / (variance of correct_y), and may be negative."""
    close(student.R_squared(estimated_y, correct_y), reference.R_squared(estimated_y, correct_y))


@R_squared.check(PREDICTIONS, cases=5)
def perfect(student, reference, _, correct_y):
    """Perfect predictions have R^2 = 1."""
    close(student.R_squared(correct_y, correct_y), 1.0)


@R_squared.check(PREDICTIONS, cases=5)
def baseline(student, reference, _, correct_y):
    """Always predicting the mean of correct_y has R^2 = 0."""
    close(student.R_squared(np.full(len(correct_y), correct_y.mean()), correct_y), 0.0)


@R_squared.check(PREDICTIONS, cases=5)
def free_of_units(student, reference, estimated_y, correct_y):
    """R^2 is unchanged when both arguments are multiplied by 10."""
    rescaled = student.R_squared(10 * estimated_y, 10 * correct_y)
    close(rescaled, student.R_squared(estimated_y, correct_y))
