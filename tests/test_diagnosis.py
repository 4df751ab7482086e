"""What a student is told. tests/test_verdicts.py holds each made-up answer to its name."""

import re

import pytest
from corpus import WRONG
from helpers import WORDS

from fitgrade.course.folder import Course
from fitgrade.errors import CourseError
from fitgrade.reports.plots import svg
from fitgrade.results.record import Plot

ANSWERS = {answer["name"]: answer for answer in WRONG}
DESCENT = """
import numpy as np
class myLinearRegression:
    def fit(self, x, y):
        self.w = self.b = 0.0
        for _ in range({steps}):
            r = self.w * x + self.b - y
            self.w, self.b = self.w - {rate} * np.mean(r * x), self.b - {rate} * np.mean(r)
"""


@pytest.fixture
def verdict_on(grade):
    def verdict_on(name):
        return grade({"a.py": ANSWERS[name]["code"]}).exercises[ANSWERS[name]["exercise"]]

    return verdict_on


@pytest.mark.parametrize(("rate", "steps"), [(1e-9, 3), (1e-4, 1), (1e-3, 100), (0.1, 5), (2, 300)])
@pytest.mark.slow
def test_descent_is_named_whatever_its_rate_and_steps(grade, rate, steps):
    result = grade({"a.py": DESCENT.format(rate=rate, steps=steps)})
    assert result.exercises["myLinearRegression"].mistake == "not-converged"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("fit-other-attribute-names", "fit sets no `w` and `b`."),
        ("fit-keeps-locals", "fit sets no `w` and `b`."),
        ("fit-leaves-none", "fit sets no `w` and `b`."),
        ("fit-leaves-zeros", "fit sets no `w` and `b`"),
        ("fit-sets-only-w", "fit sets no `b`."),
    ],
)
@pytest.mark.slow
def test_a_fit_that_sets_other_attributes_did_not_crash(verdict_on, name, words):
    verdict = verdict_on(name)
    assert verdict.status == "failed"
    assert words in verdict.message


def test_an_attribute_error_inside_fit_is_a_crash(grade):
    code = "class myLinearRegression:\n    def fit(self, x, y): self.b = self.w * x"
    verdict = grade({"a.py": code}).exercises["myLinearRegression"]
    assert (verdict.status, verdict.mistake) == ("crashed", None)


def test_a_crash_with_several_causes_gets_a_hint_and_no_name(verdict_on):
    verdict = verdict_on("design-stacks-a-flat-column")
    assert (verdict.status, verdict.mistake) == ("crashed", None)
    assert verdict.summary.startswith("ValueError")
    assert "joined" in verdict.hint
    assert verdict.behaviour


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("lad_fit", "minimize(lambda p: abs(b - p[0] * a - p[1]).mean(), [0, 0]).x", "`method`"),
    ],
)
def test_a_slip_of_python_or_a_library_gets_a_hint(grade, name, body, words):
    imports = "import numpy as np\nfrom scipy.optimize import minimize\n"
    verdict = grade({"a.py": f"{imports}def {name}(a, b=0): return {body}"}).exercises[name]
    assert verdict.mistake is None and words in verdict.hint


@pytest.mark.parametrize(
    ("name", "body", "mark"),
    [
        ("MSE", "((a - b) ** 2).mean", "return ((a - b) ** 2).mean"),
        ("MSE", "((a - b) ** 2).sum / len(a)", ".sum"),
        ("MSE", "sum((a[i] - b[i]) ** 2 for i in range(len(a) + 1)) / len(a)", " + 1"),
        ("MAE", "np.mean(np.abs(a) - np.abs(b))", ") - np.abs("),
        ("R_squared", "(1 - np.mean((a - b) ** 2)) / np.var(b)", "(1 - "),
        ("design_matrix", "np.hstack(np.ones((len(a), 1)), a)", "np.ones"),
        ("design_matrix", "np.hstack([np.ones(len(a), 1), a])", "len(a), 1"),
        ("linear_predict", "a @ b[0] + a @ b[1:]", "a @ "),
    ],
)
def test_a_slip_that_has_no_hint_is_shown_its_line(grade, name, body, mark):
    code = f"import numpy as np\ndef {name}(a, b=0):\n    return {body}"
    [edit] = grade({"a.py": code}).exercises[name].repair
    assert mark in edit.before[slice(*edit.columns)]


def test_a_named_crash_still_shows_its_error_and_line(verdict_on):
    message = verdict_on("normal-forgets-a-transpose").message
    assert re.search(r"where +a\.py, line 4.*raised +ValueError", message, re.DOTALL)


def test_a_wrong_robust_line_is_shown_beside_the_best(verdict_on):
    message = verdict_on("lad-pairs-intercept-first").message
    assert re.search(r"expected +\(w, b\) = \[2, 1\]\n +yours +\(w, b\) = \[1, 2\]", message)
    assert "The least possible is 1.6667" in message


def heights(picture):
    """Where the student's curve is drawn."""
    points = re.search(r'dasharray="6 4" points="([^"]*)"', picture)[1]
    return [float(point.split(",")[1]) for point in points.split()]


@pytest.mark.parametrize("w, b", [(1, 1), (0, 1e4), (-1e40, 3), (1e307, 1e307), (0, "-np.inf")])
def test_a_plot_holds_the_whole_of_the_students_line(grade, w, b):
    code = f"import numpy as np\ndef lad_fit(x, y): return {w}, {b}"
    drawn = heights(svg(grade({"a.py": code}).exercises["lad_fit"].plot))
    assert len(drawn) == 60
    assert all(28 <= height <= 208 for height in drawn)


def test_a_close_up_follows_only_where_the_data_is_flattened():
    points = [(0, 0), (1, 1)]
    assert "close-up" not in svg(Plot(points, [(0, 2), (1, 0)], points))
    assert "close-up" in svg(Plot(points, [(0, 200), (1, 0)], points))
    assert "not a number" in svg(Plot(points, [], points))


@pytest.mark.parametrize(
    ("path", "of", "words"),
    [("graders/signs.py", ["nope"], "no grader declares"), ("graders/mistakes.py", [], "handout")],
)
def test_a_symptom_that_could_not_work_is_refused(path, of, words):
    source = f"from fitgrade.course import symptom\nodd = symptom('odd', 'Hint.', of={of})(max)"
    with pytest.raises(CourseError, match=words):
        assert Course(Course.read(WORDS).files | {path: source.encode()}).mistakes


@pytest.mark.parametrize(
    "answer",
    [
        "def normal_equation(X, y):\n    A = ones(X)\n    return np.linalg.inv(A.T @ A) @ y",
        "def normal_equation(X, y):\n    A = ones(X)\n    return np.linalg.solve(A.T @ A, y)",
        "def normal_equation(X, y):\n    A = ones(X)\n    G = A.T @ A\n"
        "    for i in range(len(G)): G[i, i] += 1\n    return np.linalg.solve(G, A.T @ y)",
        "def linear_predict(X, beta): return ones(X) @ beta[1:] + beta[0]",
    ],
)
def test_a_slip_that_only_looks_like_a_named_one_gets_no_name(grade, answer):
    start = "import numpy as np\ndef ones(X): return np.c_[np.ones(len(X)), X]\n"
    verdict = grade({"a.py": start + answer}).exercises[re.match(r"def (\w+)", answer)[1]]
    assert verdict.status in ("failed", "crashed") and verdict.mistake is None
