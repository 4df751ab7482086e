"""Each method of a class is judged, explained and counted on its own."""

import pytest

FIT = "self.w = np.cov(x, y, bias=True)[0, 1] / np.var(x); self.b = y.mean() - self.w * x.mean()"
PREDICT = "return self.w * x + self.b"
SCORE = "return 1 - np.mean((y - self.predict(x)) ** 2) / np.var(y)"
DESCENT = """self.w = self.b = 0.0
        for _ in range(200):
            miss = {} - y
            self.w, self.b = self.w - 0.05 * np.mean(miss * x), self.b - 0.05 * np.mean(miss)"""
OWN_VECTOR = DESCENT.format("self.w * x + self.b") + "\n        self.pair = self.w, self.b"
OWN_PAIR = "return np.polyval(self.t, x)"
READ_ONLY = "    w, b = property(lambda self: self.t[0]), property(lambda self: self.t[1])"


def model(fit=FIT, predict=PREDICT, score=SCORE):
    return {
        "a.py": "import numpy as np\nclass myLinearRegression:\n"
        f"    def fit(self, x, y):\n        {fit}\n"
        f"    def predict(self, x):\n        {predict}\n"
        f"    def score(self, x, y):\n        {score}\n"
    }


def guarded(predict):
    """Its fit is wrong, and says that the model is fitted."""
    files = model(
        "self.w = self.b = np.nan; self.is_fitted = True", f"assert self.is_fitted; {predict}"
    )
    return {"a.py": files["a.py"] + "    def __init__(self): self.is_fitted = False"}


OTHER_NAMES = model()["a.py"].replace(".w", ".tilt").replace(".b", ".height")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "scores"),
    [
        (model(DESCENT.format("self.predict(x)")), [0, 4, 6]),
        (model(DESCENT.format("self.w * x + self.b")), [0, 4, 6]),
        (model(OWN_VECTOR, "return np.polyval(self.pair, x)"), [0, 4, 6]),
        (model("self.w = self.b = np.nan"), [0, 4, 6]),
        (model("self.w, self.b = 1, 0"), [0, 4, 6]),
        (model("raise NotImplementedError"), [0, 4, 6]),
        (
            model(
                "self.w, self.b = 1, 0", "return x", "return 1 - np.mean((y - x) ** 2) / y.var()"
            ),
            [0, 0, 0],
        ),
        (model("self.w = self.b = np.nan", "return 0 * x", "return 0"), [0, 0, 0]),
        (model(FIT.replace("y.mean() - self.w * x.mean()", "0"), "return self.w * x"), [0, 0, 6]),
        (model(DESCENT.format("self.predict(x)"), "return self.w * x"), [0, 0, 6]),
        ({"a.py": OTHER_NAMES}, [0, 4, 6]),
        ({"a.py": OTHER_NAMES + "    w = b = 0"}, [0, 4, 6]),
        ({"a.py": OTHER_NAMES + "    w = b = None"}, [0, 4, 6]),
        ({"a.py": OTHER_NAMES.replace("x + self.height", "x") + "    w = b = 0"}, [0, 0, 6]),
        (model("self.t = 1.5 * y[-1], y.mean(); self.w, self.b = self.t", OWN_PAIR), [0, 4, 6]),
        ({"a.py": model("self.t = 1, 0")["a.py"] + READ_ONLY}, [0, 4, 6]),
        ({"a.py": model("self.t = 1, 0", "return self.w * x")["a.py"] + READ_ONLY}, [0, 0, 6]),
        (guarded(PREDICT), [0, 4, 6]),
        (guarded("return self.w * x"), [0, 0, 6]),
    ],
    ids=lambda value: str(value)[80:110] or "",
)
def test_each_method_earns_its_own_points(grade, files, scores):
    verdict = grade(files).exercises["myLinearRegression"]
    assert [method.score for method in verdict.methods.values()] == scores
    assert "call each other" not in verdict.message and "share nothing" not in verdict.message


def test_each_wrong_method_is_explained(grade):
    files = model(predict="return self.w * x", score="return np.corrcoef(x, y)[0, 1] ** 2")
    verdict = grade(files).exercises["myLinearRegression"]
    mistakes = [method.mistake for method in verdict.methods.values()]
    assert mistakes == [None, "no-intercept", "squared-correlation"]
    assert all(mistake in verdict.message for mistake in mistakes[1:])


def test_a_result_of_another_shape_is_not_accused_of_keeping_state(grade):
    verdict = grade(model(predict="return self.w * x[-1]")).exercises["myLinearRegression"]
    assert verdict.methods["predict"].score == 0 and "remembers" not in verdict.message


def test_a_wrong_formula_is_not_accused_of_keeping_state(grade):
    files = model(predict="return self.w + x + self.b", score="return abs(y - self.w * x).sum()")
    verdict = grade(files).exercises["myLinearRegression"]
    assert verdict.score == 10 and "breaks    " not in verdict.message


@pytest.mark.parametrize("method", ["predict", "score"])
def test_a_line_that_is_kept_from_the_first_fit_is_wrong(grade, method):
    keep = "w, b = vars(self).setdefault('kept', (self.w, self.b)); "
    bodies = {"predict": "return w * x + b", "score": SCORE.replace("self.predict(x)", "w * x - b")}
    verdict = grade(model(**{method: keep + bodies[method]})).exercises["myLinearRegression"]
    assert f"After a second fit, {method} uses" in verdict.methods[method].message


def test_a_method_that_needs_what_a_crashing_fit_sets_is_held(grade):
    result = grade(model("self.pair = 1 / 0", "return np.polyval(self.pair, x)"))
    [flag] = result.attention
    assert result.score is None and flag.startswith("myLinearRegression.predict may be right")
    assert grade(model("self.w = self.b = 1 / 0 if len(x) > 99 else x[0]", "1 / 0")).attention == []


def test_a_crash_that_only_a_right_fit_causes_hides_no_mistake(grade):
    fit = FIT.replace("bias=True", "ddof=1") + "; self.pair = self.w, self.b"
    score = "return np.mean((y - np.polyval(self.pair, x)) ** 2) / np.var(y)"
    verdict = grade(model(fit, score=score)).exercises["myLinearRegression"].methods["score"]
    assert verdict.status == "failed" and "AttributeError" not in verdict.message
    assert "Fix your fit first" in verdict.message


def test_other_attribute_names_are_blamed_on_fit_alone(grade):
    wrong = OTHER_NAMES.replace("x + self.height", "x + 2 * self.height")
    methods = grade({"a.py": wrong}).exercises["myLinearRegression"].methods
    assert [method.mistake for method in methods.values()] == ["attribute-not-set", None, None]
    assert "predict gives w * x + b" in methods["predict"].summary
