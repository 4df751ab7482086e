import pytest
from helpers import SCRIPT, WRONG_MSE, not_passed, notebook

from fitgrade.authoring.package import handout
from fitgrade.cases.draw import cases_for
from fitgrade.course.folder import Course
from fitgrade.judge.submission import grade as grade_files
from fitgrade.sandbox.limits import Containment

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("mse", "status"),
    [
        (WRONG_MSE, "failed"),
        ("def MSE(a, b): return 1 / 0", "crashed"),
        ("def MSE(a, b):\n    while True: pass", "timed-out"),
        ("def MSE(a, b):\n    import os; os._exit(1)", "crashed"),
    ],
)
def test_a_wrong_mse_costs_only_itself(grade, mse, status):
    result = grade({"a.py": SCRIPT + mse}, call_seconds=1)
    assert (result.score, not_passed(result)) == (94, {"MSE": status})
    for name in "RMSE", "R_squared", "myLinearRegression":
        assert "Right, once MSE is fixed." in result.exercises[name].message


@pytest.mark.parametrize(
    "mse",
    [
        "import sklearn.metrics as m\ndef MSE(a, b): return m.mean_squared_error(a, b)",
        "def MSE(a, b):\n    import statsmodels.tools.eval_measures as t\n    return t.mse(a, b)",
    ],
)
def test_a_forbidden_shortcut_lends_no_credit(grade, mse):
    result = grade({"a.py": f"{mse}\ndef RMSE(a, b): return MSE(a, b) ** 0.5"})
    assert (result.score, result.exercises["RMSE"].mistake) == (0, "library-shortcut")
    assert "lends no credit" in result.exercises["RMSE"].message


def test_a_shortcut_in_fit_costs_only_fit(grade):
    script = SCRIPT + "def fit(self, x, y): self.w, self.b = np.polyfit(x, y, 1)\n"
    verdict = grade({"a.py": script + "myLinearRegression.fit = fit"}).exercises[
        "myLinearRegression"
    ]
    assert (verdict.score, verdict.mistake) == (10, "library-shortcut")


def test_points_that_rest_on_unstarted_exercises_are_flagged(grade):
    rmse = "def RMSE(e, c): return MSE(e, c) ** 0.5\n"
    assert grade({"a.py": rmse}).attention == [
        "4 of its 4 points rest on exercises that were never started: MSE."
    ]
    own = "def R_squared(e, c): return 1 - ((e - c) ** 2).mean() / c.var()"
    result = grade({"a.py": rmse + own})
    assert (result.score, result.attention) == (14, [])


def test_across_files_aliases_and_keywords(grade):
    result = grade(
        {
            "metrics.py": "import numpy as np\n" + WRONG_MSE,
            "curves.py": "from metrics import MSE as loss\n"
            "def RMSE(e, c): return loss(b=list(c), a=list(e)) ** 0.5",
            "robust.py": "import metrics\ndef RSS(e, c): return len(c) * metrics.MSE(e, c)",
        }
    )
    assert result.score == 8


@pytest.mark.parametrize("extra", ["False", "loud=False", "digits=3"])
def test_a_wrong_helper_may_have_arguments_of_its_own(grade, extra):
    def graded(power, parameters="loud=True, *, digits=2"):
        mse = f"def MSE(a, b, {parameters}): return ((a - b) ** 2).sum()\n"
        return grade({"a.py": f"{mse}def RMSE(a, b): return MSE(a, b, {extra}) ** {power}"})

    right = graded(0.5)
    assert (right.score, graded(1).score, graded(0.5, parameters="").score) == (4, None, 0)
    assert right.attention == ["RMSE gives MSE an extra argument, which a right one ignores."]


def test_an_argument_that_a_right_helper_ignores_earns_no_wrong_name(grade):
    mse = "def MSE(a, b, power=1): return ((a - b) ** 2).sum() ** power\n"
    result = grade({"a.py": mse + "def RMSE(a, b): return MSE(a, b, power=0.5)"})
    assert result.exercises["RMSE"].mistake == "sum-not-mean"  # and not no-root
    assert "Fix yours first" in result.exercises["RMSE"].message and result.attention


@pytest.mark.parametrize(
    ("ending", "points"),
    [("self.w, self.b", 6), ("np.array([w, b])", 6), ("self.b, self.w", 0), ("self", 0)],
)
def test_a_right_fit_returns_what_the_students_does(grade, ending, points):
    code = f"""import numpy as np
class myLinearRegression:
    def fit(self, x, y):
        self.w, self.b = w, b = 1, 0
        return {ending}
def sinusoid_fit(x, y): return myLinearRegression().fit(np.sin(x), y)"""
    assert grade({"a.ipynb": notebook(code)}).exercises["sinusoid_fit"].score == points


@pytest.mark.parametrize(("power", "points"), [(0.5, 4), (1, 0)])
def test_through_a_file_that_is_run(grade, power, points):
    cells = "%run metrics.py", f"def RMSE(a, b): return MSE(a, b) ** {power}"
    files = {"metrics.py": "import numpy as np\n" + WRONG_MSE, "a.ipynb": notebook(*cells)}
    assert grade(files).score == points


def test_an_exercise_that_is_missing_can_be_stood_in_for(grade):
    assert grade({"a.py": "def RMSE(e, c): return MSE(e, c) ** 0.5"}).score == 4


def test_a_second_slip_is_found_behind_the_first(grade):
    result = grade({"a.py": f"{SCRIPT}{WRONG_MSE}def RMSE(a, b): return MSE(a, b)"})
    assert (result.score, result.exercises["RMSE"].mistake) == (90, "no-root")


def test_a_wrong_design_matrix_costs_only_itself(grade):
    result = grade({"a.py": SCRIPT + "def design_matrix(X): return np.c_[X, np.ones(len(X))]"})
    assert (result.score, not_passed(result)) == (94, {"design_matrix": "failed"})


def test_p1_survives_a_helper_that_hangs_under_both_fits(grade):
    script = SCRIPT.replace("dx = x - x.mean()", "dx = design_matrix(x[:, None])[:, 1] - x.mean()")
    result = grade({"a.py": script + "def design_matrix(X):\n    while True: pass"}, call_seconds=1)
    assert not_passed(result) == {"design_matrix": "timed-out"}


def test_p1_needs_the_students_own_fits(grade):
    result = grade({"a.py": SCRIPT + "def normal_equation(X, y): return np.linalg.lstsq(X, y)[0]"})
    assert not_passed(result) == {"normal_equation": "failed", "p1_equivalence": "blocked"}
    assert result.exercises["sinusoid_fit"].causes == ["normal_equation"]


def test_predict_and_score_keep_their_points_under_a_wrong_fit(grade):
    through_the_class = """
def sinusoid_fit(x, y):
    model = myLinearRegression()
    model.fit(np.sin(x), y)
    return model.w, model.b
"""
    wrong = SCRIPT.replace("y.mean() - self.w * x.mean()", "y.mean()")
    result = grade({"a.py": wrong + through_the_class})
    verdict = result.exercises["myLinearRegression"]
    assert (result.score, verdict.score, verdict.mistake) == (82, 10, "intercept-without-slope")


def test_score_keeps_its_points_under_a_wrong_predict(grade):
    result = grade({"a.py": SCRIPT.replace("self.w * x + self.b", "self.w * x")})
    assert result.score == 96


@pytest.mark.parametrize(
    "circle",
    [
        "def MSE(a, b): return RSS(a, b) / len(a)\ndef RSS(a, b): return MSE(a, b) * len(a)",
        # This circle shows only once MAE no longer raises.
        "def MSE(a, b): return 0 * MAE(a, b) + RSS(a, b) / len(a)\n"
        "def RSS(a, b): return 0 * MAE(a, b) + MSE(a, b) * len(a)",
    ],
)
def test_a_circle_lends_no_credit(grade, circle):
    result = grade({"a.py": circle})
    assert result.score == 0
    assert "MSE and RSS call each other" in result.exercises["MSE"].message


def test_the_reference_is_limited_too(grade):
    greedy = "def MAE(a, b): return lad_fit(np.arange(20_000), np.arange(20_000))"
    result = grade({"a.py": f"import numpy as np\n{greedy}"}, memory_mb=300)
    assert (result.status, result.exercises["MAE"].status) == ("graded", "crashed")


def test_a_handout_blocks_instead(course, launcher):
    students = Course(handout(course, 1))
    files = {"a.py": (SCRIPT + WRONG_MSE).encode()}
    result = grade_files("s", files, students, cases_for(students, 0), launcher, Containment())
    assert not_passed(result) == {
        "MSE": "failed",
        "RMSE": "blocked",
        "R_squared": "blocked",
        "myLinearRegression": "blocked",
    }
    assert result.exercises["myLinearRegression"].causes == ["MSE"]
