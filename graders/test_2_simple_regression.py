import numpy as np
from shared import FITTERS, same_fit
from strategies import LINES, TWO_LINES, arrays

from fitgrade.course import Data, Exercise, Mismatch, close, require

fit = Exercise("myLinearRegression.fit", points=10, forbid=FITTERS, keep_arguments=True)
predict = Exercise("myLinearRegression.predict", points=4, forbid=FITTERS, keep_arguments=True)
score = Exercise("myLinearRegression.score", points=6, forbid=FITTERS, keep_arguments=True)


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


def own_line(model, reference, x, y):
    """The student's w and b. If fit keeps them under other names, they must be the right ones."""
    right = line(fitted(reference, x, y))
    try:
        own = line(model)
    except (AttributeError, Mismatch):
        return right
    return own if own.any() else right  # zeros are what __init__ has left there


def has_diverged(w, b):
    """Then there is no line to judge by, and the other cases decide."""
    return not abs(w) + abs(b) < 1e12


def have_one_line(model, other, reference, x, y):
    """A law compares the student's results with each other, so a wrong formula breaks none."""
    one, two = own_line(model, reference, x, y), own_line(other, reference, x, y)
    return not has_diverged(*one) and np.allclose(one, two, rtol=1e-7)


def r_squared_of(w, b, x, y):
    return 1 - np.sum((y - w * x - b) ** 2) / np.sum((y - y.mean()) ** 2)


@predict.check(TWO_LINES, cases=15)
def on_the_line(student, reference, x, y, new_x, _):
    """predict gives w * x + b for each x that it is given."""
    model = fitted(student, x, y)
    w, b = own_line(model, reference, x, y)
    if not has_diverged(w, b):
        close(model.predict(new_x), w * new_x + b, scale=max(1, abs(b)))


@predict.check(TWO_LINES, cases=0)
def one_point(student, reference, x, y, new_x, _):
    """predict works for a single x too."""
    model = fitted(student, x, y)
    w, b = own_line(model, reference, x, y)
    if not has_diverged(w, b):
        close(model.predict(new_x[:1]), model.predict(new_x)[:1])


@predict.check(TWO_LINES, cases=3)
def predict_changes_nothing(student, reference, x, y, new_x, new_y):
    """predict changes nothing and remembers nothing."""
    model = fitted(student, x, y)
    w, b = before = own_line(model, reference, x, y)
    if not has_diverged(w, b):
        first = model.predict(new_x)
        model.predict(new_x[::-1])
        close(own_line(model, reference, x, y), before, what="[w, b]")
        close(model.predict(new_x), first)


@predict.check(TWO_LINES, cases=0)
def predict_after_refit(student, reference, x, y, new_x, new_y):
    """After a second fit, predict uses the new w and b."""
    model = fitted(student, x, y)
    model.predict(new_x)
    model.fit(new_x, new_y)
    fresh = fitted(student, new_x, new_y)
    if have_one_line(model, fresh, reference, new_x, new_y):
        close(model.predict(new_x), fresh.predict(new_x))


@score.check(TWO_LINES, cases=20)
def r_squared(student, reference, x, y, new_x, new_y):
    """score is the R^2 of the fitted line on the data that it is given."""
    model = fitted(student, x, y)
    w, b = own_line(model, reference, x, y)
    if not has_diverged(w, b):
        close(model.score(new_x, new_y), r_squared_of(w, b, new_x, new_y))


@score.check(TWO_LINES, cases=3)
def score_changes_nothing(student, reference, x, y, new_x, new_y):
    """score changes nothing and remembers nothing."""
    model = fitted(student, x, y)
    w, b = before = own_line(model, reference, x, y)
    if not has_diverged(w, b):
        first = model.score(x, y)
        model.score(new_x, new_y)
        close(own_line(model, reference, x, y), before, what="[w, b]")
        close(model.score(x, y), first)


@score.check(TWO_LINES, cases=0)
def score_after_refit(student, reference, x, y, new_x, new_y):
    """After a second fit, score uses the new w and b."""
    model = fitted(student, x, y)
    model.score(x, y)
    model.fit(new_x, new_y)
    fresh = fitted(student, new_x, new_y)
    if have_one_line(model, fresh, reference, new_x, new_y):
        close(model.score(x, y), fresh.score(x, y))


# Two lines that are gentle enough for any descent, and share no mean. On w = 1 or b = 0 alone, a
# wrong formula would look right. Where this fails, a right fit stands in for the student's.
GENTLE = Data(ladder=[arrays([0, 1, 2], [1, 1, 4], [0, 1], [4, 1])])


@predict.check(GENTLE)
@score.check(GENTLE)
def has_a_line(student, reference, x, y, new_x, new_y):
    """There must be a line to judge by: w and b follow the data."""
    one = own_line(fitted(student, x, y), reference, x, y)
    other = own_line(fitted(student, new_x, new_y), reference, new_x, new_y)
    follows = not has_diverged(*one) and not has_diverged(*other) and all(abs(one - other) > 1e-3)
    require(follows, "fit gives no line that follows the data, so this cannot be judged yet.")
