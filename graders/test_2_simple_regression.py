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
    expected, centred = [fitted(student, x, y).w, y.mean()], x - x.mean()
    same_fit(line(fitted(student, centred, y)), expected, centred, y, "[w, b]")


@fit.check(TWO_LINES, cases=8)
def forgets(student, reference, x, y, new_x, new_y):
    """A second fit forgets the first."""
    expected, model = line(fitted(student, new_x, new_y)), fitted(student, x, y)
    model.fit(new_x, new_y)
    same_fit(line(model), expected, new_x, new_y, "[w, b]")


@fit.check(TWO_LINES, cases=3)
def separate(student, reference, x, y, new_x, new_y):
    """Two instances share nothing: fitting a second leaves the first as it was."""
    first = fitted(student, x, y)
    before = line(first)
    fitted(student, new_x, new_y)
    close(line(first), before, what="the first [w, b]")


# predict and score are judged on the student's own w and b, so a wrong fit costs only itself.


@predict.check(TWO_LINES, cases=30)
def on_the_line(student, reference, x, y, new_x, _):
    """predict gives w * x + b for each x that it is given."""
    model = fitted(student, x, y)
    w, b = line(model)
    close(model.predict(new_x), w * new_x + b, scale=max(1, abs(b)))


@predict.check(TWO_LINES, cases=0)
def one_point(student, reference, x, y, new_x, _):
    """predict works for a single x too."""
    model = fitted(student, x, y)
    w, b = line(model)
    close(model.predict(new_x[:1]), w * new_x[:1] + b)


@predict.check(TWO_LINES, cases=3)
def predict_changes_nothing(student, reference, x, y, new_x, new_y):
    """predict changes nothing and remembers nothing."""
    model = fitted(student, x, y)
    before = line(model)
    model.predict(new_x[::-1])
    close(line(model), before, what="[w, b]")
    close(model.predict(new_x), fitted(student, x, y).predict(new_x))


@predict.check(TWO_LINES, cases=0)
def predict_after_refit(student, reference, x, y, new_x, new_y):
    """After a second fit, predict uses the new w and b."""
    model = fitted(student, x, y)
    model.predict(new_x)
    model.fit(new_x, new_y)
    w, b = line(model)
    close(model.predict(new_x), w * new_x + b)


def own_r_squared(model, x, y):
    w, b = line(model)
    return 1 - np.sum((y - w * x - b) ** 2) / np.sum((y - y.mean()) ** 2)


@score.check(TWO_LINES, cases=40)
def r_squared(student, reference, x, y, new_x, new_y):
    """score is the R^2 of the fitted line on the data that it is given."""
    model = fitted(student, x, y)
    expected = own_r_squared(model, new_x, new_y)
    close(model.score(new_x, new_y), expected)


@score.check(TWO_LINES, cases=3)
def score_changes_nothing(student, reference, x, y, new_x, new_y):
    """score changes nothing and remembers nothing."""
    model = fitted(student, x, y)
    before = line(model)
    model.score(new_x, new_y)
    close(line(model), before, what="[w, b]")
    close(model.score(x, y), fitted(student, x, y).score(x, y))


@score.check(TWO_LINES, cases=0)
def score_after_refit(student, reference, x, y, new_x, new_y):
    """After a second fit, score uses the new w and b."""
    model = fitted(student, x, y)
    model.score(x, y)
    model.fit(new_x, new_y)
    expected = own_r_squared(model, x, y)
    close(model.score(x, y), expected)


STEEP = Data(ladder=[arrays([0, 1, 2], [7, 17, 27])])


@predict.check(STEEP)
@score.check(STEEP)
def has_a_slope(student, reference, x, y):
    """There must be a line to judge: on steep data, w is not 0."""
    at_most(-abs(fitted(student, x, y).w), -1e-6, what="-|w|")
