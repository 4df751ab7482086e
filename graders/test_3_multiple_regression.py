import numpy as np
from shared import FITTERS, LIBRARIES, same_fit
from strategies import LINES, REGRESSIONS, TABLES

from fitgrade.course import Exercise, close

design_matrix = Exercise("design_matrix", points=6, forbid=LIBRARIES, keep_arguments=True)
normal_equation = Exercise("normal_equation", points=16, forbid=FITTERS, keep_arguments=True)
linear_predict = Exercise("linear_predict", points=4, forbid=LIBRARIES, keep_arguments=True)
p1_equivalence = Exercise(
    "p1_equivalence",
    points=8,
    forbid=FITTERS,
    keep_arguments=True,
    combines=["myLinearRegression.fit", "normal_equation"],
)


def intercept_first(beta, x):
    return np.polyval(beta[::-1], x)


@design_matrix.check(TABLES)
def ones_first(student, reference, X, _):
    """The design matrix is a column of ones, then the columns of X."""
    close(student.design_matrix(X), reference.design_matrix(X))


@normal_equation.check(REGRESSIONS)
def solves(student, reference, X, y):
    """beta solves A^T A beta = A^T y for the design matrix A, intercept first."""
    yours, right = student.normal_equation(X, y), reference.normal_equation(X, y)
    same_fit(yours, right, X[:, 0], y, "beta", intercept_first if len(right) == 2 else None)


@normal_equation.check(REGRESSIONS, cases=10)
def planted(student, reference, X, _):
    """With no noise, y = 1 + 2 x1 + 3 x2 + ... gives back beta = [1, 2, 3, ...]."""
    beta = np.arange(1, X.shape[1] + 2)
    y = reference.linear_predict(X, beta)
    same_fit(student.normal_equation(X, y), beta, X, y, "beta", curve=None)


@normal_equation.check(REGRESSIONS, cases=10)
def orthogonal(student, reference, X, y):
    """The residuals are orthogonal to every column of the design matrix A."""
    A, beta = reference.design_matrix(X), student.normal_equation(X, y)
    scale = 20 * np.abs(A.T @ A).sum() * max(1, np.abs(y).max(), np.abs(beta).max())
    close(A.T @ (y - A @ beta), np.zeros(len(beta)), scale=scale, what="A^T (y - A beta)")


@linear_predict.check(TABLES)
def applies_beta(student, reference, X, beta):
    """Each prediction is beta[0] plus the row's features weighted by the rest of beta."""
    close(student.linear_predict(X, beta), reference.linear_predict(X, beta), scale=10)


@p1_equivalence.check(LINES, cases=20)
def one_line(student, reference, x, y):
    """With one feature, normal_equation and myLinearRegression give the same, right line."""
    model, right = student.myLinearRegression(), reference.normal_equation(x[:, None], y)
    model.fit(x, y)
    same_fit([model.b, model.w], right, x, y, "the class's [b, w]", intercept_first)
    same_fit(student.normal_equation(x[:, None], y), right, x, y, "beta", intercept_first)
