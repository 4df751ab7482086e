"""Least squares with any number of features."""

import numpy as np


def design_matrix(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def normal_equation(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    A = design_matrix(X)
    return np.linalg.solve(A.T @ A, A.T @ y)


def linear_predict(X: np.ndarray, beta: np.ndarray) -> np.ndarray:
    return design_matrix(X) @ beta
