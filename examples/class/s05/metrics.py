"""A made-up submission, begun and not finished."""

import numpy as np


def MSE(estimated_y, correct_y):
    return np.mean((estimated_y - correct_y) ** 2)


def RMSE(estimated_y, correct_y):
    return MSE(estimated_y, correct_y) ** 0.5


def MAE(estimated_y, correct_y):
    return np.abs(estimated_y - correct_y).mean()


def RSS(estimated_y, correct_y):
    residuals = estimated_y - correct_y
    return residuals @ residuals


def R_squared(estimated_y, correct_y):
    return 1 - MSE(correct_y, estimated_y) / estimated_y.var()
