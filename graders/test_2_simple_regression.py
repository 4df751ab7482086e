import numpy as np
from shared import FITTERS, same_fit
from strategies import LINES, TWO_LINES, arrays

from fitgrade.course import Data, Exercise, at_most, close

fit = Exercise("myLinearRegression.fit", points=10, forbid=FITTERS)
predict = Exercise("myLinearRegression.predict", points=4, forbid=FITTERS)
score = Exercise("myLinearRegression.score", points=6, forbid=FITTERS)


def fitted(code, x, y):
    model = code.myLinearRegression()
    model.fit(x, y)
    return model


def line(model):
    return np.array([model.w, model.b])


@fit.check(LINES)
def least_squares(student, reference, x, y):
    """w = cov(x, y) / var(x), and the line passes through (mean of x, mean of y)."""
    same_fit(line(fitted(student, x, y)), line(fitted(reference, x, y)), x, y, "[w, b]")


@fit.check(LINES, cases=5)
def centring(student, reference, x, y):
    """With x centred, w is unchanged and b is the mean of y."""
    expected, centred = [fitted(reference, x, y).w, y.mean()], x - x.mean()
    same_fit(line(fitted(student, centred, y)), expected, centred, y, "[w, b]")


@fit.check(TWO_LINES, cases=8)
def forgets(student, reference, x, y, new_x, new_y):
    """A second fit forgets the first."""
    model = fitted(student, x, y)
    model.fit(new_x, new_y)
    same_fit(line(model), line(fitted(reference, new_x, new_y)), new_x, new_y, "[w, b]")


@fit.check(TWO_LINES, cases=5)
def separate(student, reference, x, y, new_x, new_y):
    """Two instances share nothing: fitting a second leaves the first as it was."""
    first = fitted(student, x, y)
    fitted(student, new_x, new_y)
    same_fit(line(first), line(fitted(reference, x, y)), x, y, "the first [w, b]")


# predict and score are judged on the student's own w and b, so a wrong fit costs only itself.


def predicts_its_line(model, x):
    w, b = line(model)
    close(model.predict(x), w * x + b, scale=max(1, abs(b)))


def scores_its_line(model, x, y):
    w, b = line(model)
    close(model.score(x, y), 1 - np.sum((y - w * x - b) ** 2) / np.sum((y - y.mean()) ** 2))


@predict.check(TWO_LINES, cases=30)
def on_the_line(student, reference, x, y, new_x, _):
    """predict gives w * x + b for each x that it is given."""
    predicts_its_line(fitted(student, x, y), new_x)


@predict.check(TWO_LINES, cases=3)
def predict_changes_nothing(student, reference, x, y, new_x, new_y):
    """predict changes nothing, remembers nothing, and follows the latest fit."""
    model = fitted(student, x, y)
    before = line(model)
    model.predict(new_x[::-1])
    close(line(model), before, what="[w, b]")
    predicts_its_line(model, new_x[:1])
    predicts_its_line(model, new_x)
    model.fit(new_x, new_y)
    predicts_its_line(model, new_x)


@score.check(TWO_LINES, cases=40)
def r_squared(student, reference, x, y, new_x, new_y):
    """score is the R^2 of the fitted line on the data that it is given."""
    scores_its_line(fitted(student, x, y), new_x, new_y)


@score.check(TWO_LINES, cases=3)
def score_changes_nothing(student, reference, x, y, new_x, new_y):
    """score changes nothing, remembers nothing, and follows the latest fit."""
    model = fitted(student, x, y)
    before = line(model)
    model.score(new_x, new_y)
    close(line(model), before, what="[w, b]")
    scores_its_line(model, x, y)
    model.fit(new_x, new_y)
    scores_its_line(model, x, y)


STEEP = Data(ladder=[arrays([0, 1, 2], [7, 17, 27])])


@predict.check(STEEP)
@score.check(STEEP)
def has_a_slope(student, reference, x, y):
    """There must be a line to judge: on steep data, w is not 0."""
    at_most(-abs(fitted(student, x, y).w), -1e-6, what="-|w|")
