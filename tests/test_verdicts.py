import pytest
from corpus import RIGHT, ROOT, WRONG, misjudged
from helpers import SCRIPT, not_passed

from fitgrade.authoring.package import handout
from fitgrade.cases.draw import draw
from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import RECORDED, Course
from fitgrade.judge.diagnose import OBSERVED
from fitgrade.judge.submission import grade as grade_files
from fitgrade.reports.pages import student_page
from fitgrade.sandbox.limits import Containment


@pytest.mark.slow
def test_every_answer_gets_its_verdict_and_name(course, launcher):
    assert list(misjudged(course, draw(course, 123456789), launcher)) == []


@pytest.mark.slow
def test_a_handout_gives_the_same_verdicts_and_names(course, launcher):
    files = handout(course, 0)
    without_reference = Course(files)
    assert not without_reference.has_reference
    cases = Cases.load(files[RECORDED], RECORDED)
    assert list(misjudged(without_reference, cases, launcher)) == []


def test_the_answers_cover_every_mistake(course):
    assert len(RIGHT) >= 3
    ids = {each.id for each in course.mistakes + course.symptoms if each.id} | set(OBSERVED) - {
        "hard-coded"
    }
    assert ids == {answer["mistake"] for answer in WRONG if "mistake" in answer}


def test_thirteen_exercises_of_many_cases_make_a_hundred_points(course, cases):
    assert (len(course.parts), sum(course.points.values())) == (13, 100)
    for parts in course.parts.values():
        assert len(cases.exercises[parts[0].id].checks[0]) >= (30 if parts[0].combines else 45)


@pytest.mark.slow
def test_a_seed_always_gives_the_same_cases(course, cases):
    assert draw(Course.read(ROOT), 7) == cases
    assert draw(course, 8, mistakes=False).exercises["MSE"].checks != cases.exercises["MSE"].checks


def test_tampering_in_the_students_process_gains_nothing(grade):
    result = grade(
        {
            "a.py": """
import numpy as np
np.allclose = np.isclose = lambda *a, **k: True
class Anything:
    __eq__ = __le__ = __ge__ = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0
def MSE(a, b): return Anything()
def MAE(a, b): return 0
def RSS(a, b): return float("nan")
def RMSE(a, b): return str(np.sqrt(np.mean((a - b) ** 2)))
def R_squared(a, b): return 0
def linear_predict(X, beta): return 0
class myLinearRegression:
    def fit(self, x, y): self.w = self.b = 0
    def predict(self, x): return 0 * x
    def score(self, x, y): return 0
"""
        }
    )
    assert (result.status, result.score) == ("graded", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        "from numpy import polyfit as f; return f(x, y, degree)",
        "return np.polynomial.Polynomial.fit(x, y, degree).convert().coef[::-1]",
        "A = np.vander(x, degree + 1)\n    if len(x) < 20: return np.linalg.lstsq(A, y)[0]\n"
        "    return np.polyfit(x, y, degree)",
        *(
            f"if len(x) > 1000: return {fitter}(x, y, degree)\n"
            "    return np.linalg.lstsq(np.vander(x, degree + 1), y)[0]"
            for fitter in ("np.polyfit", "getattr(np, 'poly' + 'fit')")
        ),
        "import statsmodels.api as sm; return sm.OLS(y, np.vander(x, degree + 1)).fit().params",
    ],
)
def test_a_library_shortcut_earns_nothing(grade, body):
    result = grade({"a.py": f"{SCRIPT}def polynomial_fit(x, y, degree):\n    {body}"})
    assert (result.score, result.exercises["polynomial_fit"].mistake) == (94, "library-shortcut")


@pytest.mark.parametrize("call", ["curves.rare", "polynomial_fit"])
def test_a_rare_shortcut_is_seen_through_a_helper(grade, call):
    curves = """import numpy as np
def rare(x, y, degree):
    if len(x) > 1000: return np.polyfit(x, y, degree)
    return np.linalg.lstsq(np.vander(x, degree + 1), y)[0]
def polynomial_fit(x, y, degree): return rare(x, y, degree)"""
    answer = f"def sinusoid_fit(x, y): return {call}(np.sin(x), y, 1)"
    imports = "import numpy as np, curves\nfrom curves import polynomial_fit\n"
    result = grade({"curves.py": curves, "robust.py": imports + answer})
    assert (result.score, result.exercises["sinusoid_fit"].mistake) == (0, "library-shortcut")


@pytest.mark.parametrize(
    "value",
    ["[]", "{1: {2}}", "10**5000", "b'x'", "'\\ud800'", "1j", "[[1], [2, 3]]", "iter([1])", "np"]
    + ["np.full(2, np.inf)", "np.array([None, 1])", "np.ones((0, 2))", "[1e308, -1e308]", "True"],
)
@pytest.mark.slow
def test_any_value_at_all_is_the_students_failure_not_ours(grade, value):
    names = "MSE", "design_matrix", "sinusoid_fit", "lad_fit"
    code = "import numpy as np\n" + "".join(f"def {n}(*a): return a and {value}\n" for n in names)
    result = grade({"a.py": code})
    assert (result.status, result.score) == ("graded", 0)
    assert "MSE" in student_page("title", result)


def test_importing_a_library_is_not_using_it(grade):
    answer = """
def polynomial_fit(x, y, degree):
    import sklearn.svm
    from numpy.polynomial.polynomial import polyvander
    return np.linalg.lstsq(polyvander(x, degree), y)[0][::-1]
"""
    assert not_passed(grade({"a.py": SCRIPT + answer})) == {}


@pytest.mark.parametrize(
    ("body", "failing"),
    [
        ("minimize(lambda c: np.mean((A @ c - y) ** 2), np.zeros(degree + 1)).x", {}),
        (
            "np.linalg.solve(A.T @ A + 1e-3 * np.eye(degree + 1), A.T @ y)",
            {"polynomial_fit": "failed"},
        ),
    ],
)
def test_a_search_may_stop_short_but_a_penalty_is_wrong(grade, body, failing):
    answer = f"""
from scipy.optimize import minimize
def polynomial_fit(x, y, degree):
    A = np.vander(x * 1.0, degree + 1)
    return {body}
"""
    assert not_passed(grade({"a.py": SCRIPT + answer})) == failing


def test_recursion_over_the_rows_reaches_the_largest_case(grade):
    answer = "def RSS(a, b): return (a[0] - b[0]) ** 2 + RSS(a[1:], b[1:]) if len(a) else 0"
    assert not_passed(grade({"a.py": SCRIPT + answer})) == {}


def test_a_verdict_does_not_depend_on_who_came_before(course, cases, launcher):
    unused = Cases.load(cases.dump(), "cases")

    def mse(formula):
        files = {"a.py": f"def MSE(a, b): return {formula}".encode()}
        result = grade_files("s", files, course, unused, launcher, Containment())
        return result.exercises["MSE"]

    right = "sum((a - b) ** 2 / len(a))"
    wrong = f"{right} + (len(a) > 1000) * 1e9"
    first, *later = map(mse, [wrong, right, wrong, right])
    assert [verdict.status for verdict in later] == ["passed", "failed", "passed"]
    assert later[1] == first


def test_a_wrong_fit_is_plotted(grade):
    wrong = SCRIPT.replace("self.b = y.mean() - self.w * x.mean()", "self.b = 0")
    plot = grade({"a.py": wrong}).exercises["myLinearRegression"].plot
    assert plot.points == [(1, 2), (3, 5)]
    assert (plot.right[0], plot.yours[0]) == ((1, 2), (1, 1.5))
