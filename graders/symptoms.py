"""Mistakes that are known by how they show, since their values differ from student to student.

They are tried in this order. A hint says what to think about, never the code that fixes it.
"""

import re

import numpy as np
from descent import did_not_arrive, on_the_way, results

from fitgrade.course import symptom

FITS = ["myLinearRegression.fit", "normal_equation", "polynomial_fit", "sinusoid_fit"]
MATRICES = ["normal_equation", "linear_predict", "polynomial_fit", "sinusoid_fit"]

# How NumPy words a matrix product, or a system of equations, whose two sizes differ.
CLASH = re.compile(r"size (\d+) is different from (\d+)|aligned: (\d+) \(dim \d\) != (\d+)")
# The square matrix meets y itself, with nothing between them.
LACKS_A_FACTOR = re.compile(r"inv\([^()]*@[^()]*\)\s*(@|\.dot\()\s*y\b|solve\([^()]*@[^()]*,\s*y\)")
BROADCAST = re.compile(r"broadcast together with shapes \(([\d,]+)\) \(([\d,]+)\)")


def raised(misses, pattern):
    return [miss for miss in misses if re.search(pattern, miss.error)]


def clashing_sizes(miss):
    return {int(size) for size in CLASH.search(miss.error).groups() if size}


def broadcast_shapes(miss):
    shapes = BROADCAST.search(miss.error).groups()
    return [[int(size) for size in re.findall(r"\d+", shape)] for shape in shapes]


def rows_and_features(miss):
    if "X" in miss.arguments:
        return miss.arguments["X"].shape
    return len(miss.arguments["x"]), miss.arguments.get("degree", 1)


@symptom(
    "caret-for-power",
    "In Python, `^` is not a power: it compares whole numbers bit by bit, and refuses floats. "
    "Which operator raises to a power?",
)
def caret_for_power(misses, code):
    return bool(raised(misses, r"bitwise_xor|operand type\(s\) for \^|perform 'r?xor'"))


@symptom(
    "missing-self",
    "A method is given its own object as a first argument, and finds that object's attributes "
    "and methods only through it. Where is `self` missing?",
)
def missing_self(misses, code):
    error = misses[0].error
    too_many = re.search(r"\.(\w+)\(\) takes (\d+) positional arguments? but (\d+)", error)
    if too_many:
        method, taken, given = too_many.groups()
        lacks_self = re.search(rf"def {method}\((?!\s*self\b)", code)
        return int(given) == int(taken) + 1 and bool(lacks_self)
    unknown = re.match(r"NameError: name '(\w+)'", error)
    if not unknown or not re.search(r"def (fit|predict|score)\(", code):
        return False
    name = unknown[1]
    return name in ("self", "w", "b", "predict") or bool(re.search(rf"self\.{name}\b", code))


@symptom(
    "attribute-not-set",
    "fit sets no `w` and `b`: they keep the values that they started with. Is the result kept "
    "under other names, in local variables, or only returned?",
    of=["myLinearRegression.fit"],
)
def keeps_starting_values(misses, code):
    lines = {tuple(yours) for yours, _ in results(misses)}
    fit = re.search(r"def fit\(.*?(?=\bdef |\Z)", code, re.DOTALL)
    return len(misses) > 5 and len(lines) == 1 and not re.search(r"\.[wb]\b", fit[0])


@symptom(
    "elementwise-product",
    "`*` multiplies entry by entry, and adds nothing up. Where does the formula ask for a "
    "matrix product?",
    of=MATRICES,
)
def star_for_matmul(misses, code):
    def fits_as_a_product(miss):
        left, right = broadcast_shapes(miss)
        has_star = re.search(r"(?<!\*)\*(?!\*)|multiply", miss.line)
        return has_star and len(left) == 2 and left[-1] == right[0]

    crashes = raised(misses, BROADCAST)
    return bool(crashes) and all(map(fits_as_a_product, crashes))


@symptom(
    "no-intercept",
    "One side of a product has an entry for the intercept, and the other has none. The data "
    "comes without a column of ones: what carries the intercept?",
    of=MATRICES,
)
def no_column_of_ones(misses, code):
    def is_one_short(miss):
        _, features = rows_and_features(miss)
        drops_it_itself = "[1:]" in miss.line
        return clashing_sizes(miss) == {features, features + 1} and not drops_it_itself

    crashes = raised(misses, CLASH)
    return len(crashes) > len(misses) / 2 and all(map(is_one_short, crashes))


@symptom(
    "transposed-matrix",
    "A matrix is the wrong way round: its rows are where its columns should be. Write down the "
    "shape of each one. Which has a row for each point?",
    of=MATRICES,
)
def transposed(misses, code):
    def rows_meet_columns(miss):
        rows, features = rows_and_features(miss)
        is_clash = clashing_sizes(miss) in ({rows, features}, {rows, features + 1})
        return is_clash and not LACKS_A_FACTOR.search(miss.line)

    crashes = raised(misses, CLASH)
    return len(crashes) > len(misses) / 4 and all(map(rows_meet_columns, crashes))


@symptom(
    "not-converged",
    "Your search does not arrive: its steps blow up, or it stops short. No fixed rate and number "
    "of steps suit data on every scale. Does the error fall at each step? Is a search needed?",
    of=FITS,
)
def descent_fails(misses, code):
    return did_not_arrive(misses, code)


@symptom(
    "not-converged",
    "Your search stops before it reaches the best line. The MAE has kinks, on which many searches "
    "stall. Which ways does the docstring suggest, and from which start?",
    of=["lad_fit"],
)
def search_stalls(misses, code):
    def is_least_squares(miss):
        line = np.polyfit(miss.arguments["x"], miss.arguments["y"], 1)
        return np.allclose(np.ravel(miss.actual), line, rtol=0.02)

    pairs = results(misses)
    if not pairs or np.mean([is_least_squares(miss) for miss in misses]) > 0.25:
        return False
    if re.search(r"\b(minimize|fmin)\(", code) and "bounds" not in code:
        # With the wrong loss, a search would miss most of the 64 cases.
        return len(misses) < 26 and np.mean([on_the_way(*pair) for pair in pairs]) > 0.5
    return did_not_arrive(misses, code)


@symptom(
    "whole-result",
    "A library's whole report is returned, and the coefficients are only one part of it. Print "
    "it: which part is asked for?",
    of=[*FITS, "lad_fit"],
)
def returns_the_report(misses, code):
    value = misses[0].actual
    if isinstance(value, dict):
        return {"x", "fun"} <= value.keys()
    return "lstsq" in code and isinstance(value, tuple) and len(value) == 4 and np.ndim(value[0])


@symptom(
    None,
    "Unless it is given a `method`, `minimize` takes the error to be smooth, and the MAE has "
    "kinks. Which method does the docstring suggest?",
    of=["lad_fit"],
)
def default_method(misses, code):
    return bool(results(misses)) and "minimize(" in code and "method" not in code


def explains(pattern, hint):
    """A hint for a crash that has several causes, and so gets no name."""
    return symptom(None, hint)(lambda misses, code: bool(raised(misses[:1], pattern)))


shapes_differ = explains(
    r"broadcast|is different from|not aligned|Incompatible dimensions|incompatible shapes",
    "The shapes of two arrays do not fit. Print the `.shape` of each one on that line, and "
    "compare them with the docstring's.",
)
joined_badly = explains(
    r"all the input array",
    "Arrays that are joined need as many axes, and the same length along all the others. "
    "Is a column of shape (N, 1), or (N,)? Are you adding a row or a column?",
)
not_square = explains(
    r"must be square|expected square|must be at least two-dimensional",
    "Only a square matrix has an inverse. Which product in the formula is square?",
)
singular = explains(
    r"Singular matrix",
    "That matrix has no inverse, though the data has one solution. Is a column there twice, or "
    "are the factors of a product in the wrong order?",
)
wrong_axes = explains(
    r"tuple index out of range|too many indices|axis \d+ is out of bounds|not enough values to",
    "An array has fewer axes or entries than this line takes it to have. Which shapes does the "
    "docstring promise?",
)
not_a_scalar = explains(
    r"converted to Python scalars|truth value of an array",
    "A whole array is used where one number is needed. `math`, `float` and `if` take one number "
    "at a time; NumPy's functions take arrays.",
)
not_a_function = explains(
    r"'(numpy\.\w+|int|float)' object is not callable",
    "A number or an array is called like a function. Is a `*` missing before a bracket, or has a "
    "variable taken a function's name, such as `sum`?",
)
not_pandas = explains(
    r"'numpy.ndarray' object has no attribute '(abs|values|i?loc|to_numpy|columns|append|insert)'",
    "The arguments are NumPy arrays, not lists or pandas tables.",
)
