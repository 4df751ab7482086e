"""Any split will do, so each of these answers is judged against the student's own others."""

from collections import Counter
from itertools import combinations, permutations
from operator import itemgetter

import numpy as np

from fitgrade.course import Raised, Variable, close, require

FEATURES = ["area", "rooms", "age"]
COLUMNS = [*FEATURES, "district", "rent"]

split = Variable("split", points=4, names=["train", "test"])
model = Variable("model", points=5)
test_rmse = Variable("test_rmse", points=4)


def rows(table, name):
    has_columns = set(COLUMNS) <= set(getattr(table, "columns", []))
    require(has_columns, f"{name} should be a DataFrame with all the columns of homes.")
    cells = table[COLUMNS].astype(object).where(table[COLUMNS].notna(), None)
    return list(map(tuple, cells.to_numpy()))


def is_orderly(is_chosen):
    """Whether the chosen rows are a block, or come at even steps."""
    steps = np.diff(np.flatnonzero(is_chosen))
    return len(steps) > 10 and len(set(steps)) <= 2


@split.check()
def each_row_once(student, reference):
    """Each row of homes is in just one of train and test, and test has a random 20% of them."""
    in_file = rows(reference.homes, "homes")
    every = Counter(rows(student.homes, "homes"))
    train, test = Counter(rows(student.train, "train")), Counter(rows(student.test, "test"))
    shared = sum((train & test & (train + test - every)).values())
    require(
        not shared,
        f"{shared} rows are in both train and test.",
        mistake="rows-in-both",
        hint="A model that has seen a test row is not tested by it. How do you get the other rows?",
    )
    lost, extra = (every - train - test).total(), (train + test - every).total()
    require(not lost, f"{lost} rows of homes are in neither train nor test.", mistake="rows-lost")
    require(not extra, f"{extra} rows of train and test are repeated, or are not rows of homes.")
    share = f"test has {test.total()} of the {every.total()} rows, which is not 20%."
    require(abs(test.total() - 0.2 * every.total()) < 1.5, share, mistake="wrong-share")
    orders = [in_file, *(sorted(in_file, key=itemgetter(n)) for n in range(len(COLUMNS)))]
    require(
        not any(is_orderly([row in test for row in order]) for order in orders),
        "test is a block of rows, or rows at even steps, so the split is not random.",
        mistake="not-shuffled",
        hint="A file may be in some order, such as by date. What mixes the rows before the cut?",
    )


def predictors(model, table):
    """The ways in which a model may take its rows: by name, or as an array in some order."""
    names = getattr(model, "feature_names_in_", None)
    if names is not None:
        missing = [name for name in names if name not in table.columns]
        require(not missing, f"The model takes {missing}, but its inputs are {FEATURES}.")
        yield lambda rows: model.predict(rows[list(names)])
        return
    count = getattr(model, "n_features_in_", len(FEATURES))
    for order in map(list, permutations(FEATURES, min(count, len(FEATURES)))):
        yield lambda rows, order=order: model.predict(rows[order].to_numpy(dtype=float))
    yield lambda rows: model.predict(rows[FEATURES])
    yield lambda rows: model.predict(rows[FEATURES].assign(const=1.0)[["const", *FEATURES]])


def predictions(model, table):
    """What the model gives for these rows, in each way that it takes them."""
    error, has_given = None, False
    for predict in predictors(model, table):
        try:
            values = np.ravel(predict(table)).astype(float)
        except Raised as raised:
            error = error or raised
        else:
            has_given = True
            yield values
    if not has_given:
        require(error.kind != "NotFittedError", "The model has not been fitted. Call its fit.")
        raise error


def least_squares(fitted_on, table, features=FEATURES):
    def inputs(rows):
        return np.column_stack([np.ones(len(rows)), rows[list(features)].to_numpy(dtype=float)])

    known = fitted_on.dropna(subset=[*FEATURES, "rent"])
    return inputs(table) @ np.linalg.lstsq(inputs(known), known["rent"].to_numpy(dtype=float))[0]


def with_rent(table, homes):
    """`train.pop("rent")` is a fair way to part the inputs from the target."""
    return table if "rent" in table.columns else table.join(homes["rent"])


def is_near(one, other):
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-6, atol=1e-3)


@model.check()
def fitted_on_train(student, reference):
    """The model predicts as least squares on area, rooms and age, fitted on your train."""
    own, homes = student.model, student.homes
    train, test = with_rent(student.train, homes), with_rent(student.test, homes)
    require(hasattr(own, "predict"), f"model is {own!r:.60}, which has no predict method.")
    some = train.dropna(subset=FEATURES).iloc[:20]
    expected, tried = least_squares(train, some), []
    for values in predictions(own, some):
        if is_near(values, expected):
            return
        tried.append(values)
    for used in [*combinations(FEATURES, 1), *combinations(FEATURES, 2)]:
        require(
            not any(is_near(values, least_squares(train, some, used)) for values in tried),
            f"The model leaves out {' and '.join(name for name in FEATURES if name not in used)}.",
        )
    for name, mistake, table in (
        ("all of homes", "fitted-on-all-rows", homes),
        ("test", "fitted-on-test", test),
    ):
        require(
            not any(is_near(values, least_squares(table, some)) for values in tried),
            f"The model was fitted on {name}.",
            mistake=mistake,
            hint="The test rows must be new to the model. Which rows should it be fitted on?",
        )
    close(min(tried, key=lambda values: np.abs(values.mean() - expected.mean())), expected,
          tolerance=1e-6, what="the first rents for train")  # fmt: skip


def errors(model, table):
    table = table.dropna(subset=FEATURES)
    for values in predictions(model, table):
        yield np.sqrt(np.mean((table["rent"].to_numpy(dtype=float) - values) ** 2))


@test_rmse.check()
def error_on_test(student, reference):
    """test_rmse is the root mean squared error of your model on your test."""
    yours, own, homes = student.test_rmse, student.model, student.homes
    train, test = with_rent(student.train, homes), with_rent(student.test, homes)
    tried = []
    for error in errors(own, test):
        if is_near(yours, error):
            return
        tried.append(error)
    for name, mistake, table in (
        ("train", "scored-on-training-data", train),
        ("all of homes", "scored-on-all-rows", homes),
    ):
        require(
            not any(is_near(yours, error) for error in errors(own, table)),
            f"This is the error on {name}.",
            mistake=mistake,
            hint="The error on rows that a model was fitted on flatters it. Which rows are new?",
        )
    require(
        not is_near(yours, min(tried) ** 2),
        "This is the mean squared error.",
        mistake="no-root",
        hint="It is in euros squared. What brings it back to euros?",
    )
    close(yours, min(tried), tolerance=1e-6)
