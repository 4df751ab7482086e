"""How far estimates are from the truth."""

import numpy as np


def RSS(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    return np.sum((estimated_y - correct_y) ** 2, dtype=float)


def MSE(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    return np.mean((estimated_y - correct_y) ** 2)


def RMSE(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    return np.sqrt(MSE(estimated_y, correct_y))


def MAE(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    return np.mean(np.abs(estimated_y - correct_y))


def R_squared(estimated_y: np.ndarray, correct_y: np.ndarray) -> float:
    return 1 - MSE(estimated_y, correct_y) / np.var(correct_y)
