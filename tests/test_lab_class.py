"""The lab's notebooks run, and its students' labels hold under plain execution, with no engine."""

import ast
import builtins
import contextlib
import io
import re
import time
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from lab_class import LAB, STUDENTS, TIDY, notebook_of

from fitgrade.cases.varied import vary_csv
from fitgrade.notebook.ipynb import all_cells
from fitgrade.notebook.solutions import students_copy

GIVEN = (LAB / "exercises/rentals.csv").read_bytes()
VARIED = vary_csv(GIVEN, 0)
SOLVED = (LAB / "reference/lab.ipynb").read_bytes()
HANDED_OUT = (LAB / "exercises/lab.ipynb").read_bytes()
INPUTS = ["area", "rooms", "age"]

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # students use it


@pytest.fixture
def failures(monkeypatch):
    """Runs a notebook on a CSV file, and judges each answer where its `check` cell stands."""
    plt.switch_backend("agg")
    read_csv = pd.read_csv
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setattr(plt, "show", lambda: None)

    def run(notebook, table):
        monkeypatch.setattr(pd, "read_csv", lambda path: read_csv(io.BytesIO(table)))
        names = {"__builtins__": vars(builtins) | {"open": lambda path: io.BytesIO(table)}}
        wrong = []
        for source in [source for kind, source in all_cells(notebook) if kind == "code"]:
            if asked := re.fullmatch(r'check\("(\w+)"\)', source):
                wrong += [] if holds(asked[1], names) else [asked[1]]
            else:
                run_cell(source, names)
        return wrong

    return run


def run_cell(source, names):
    with contextlib.suppress(SyntaxError):
        for statement in ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body:
            with contextlib.suppress(Exception):
                exec(ast.unparse(statement), names)
    plt.close("all")


def holds(exercise, names):
    try:
        return globals()[f"right_{exercise}"](SimpleNamespace(**names))
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        return False


def same(actual, *accepted):
    return any(
        np.shape(actual) == np.shape(each) and np.allclose(actual, each, rtol=1e-7)
        for each in accepted
    )


def rows(*tables):
    return sorted(map(str, pd.concat(tables)[[*INPUTS, "district", "rent"]].values.tolist()))


def right_homes(own):
    return own.homes.values.tolist() == pd.read_csv("rentals.csv").dropna().values.tolist()


def right_rent_by_district(own):
    means = own.homes.groupby("district")["rent"].mean()
    return same([own.rent_by_district[name] for name in means.index], means)


def right_r(own):
    return same(own.r, own.homes.area.corr(own.homes.rent))


def right_slope(own):
    x, y = own.homes.area, own.homes.rent
    return same(own.slope, x.cov(y) / x.var(), own.r * y.std() / x.std())


def right_intercept(own):
    x, y = own.homes.area, own.homes.rent
    return same(own.intercept, np.polyfit(x, y, 1)[1], y.mean() - own.slope * x.mean())


def right_residuals(own):
    return same(own.residuals, own.homes.rent - own.intercept - own.slope * own.homes.area)


def right_residual_plot(own):
    axes = own.residual_plot
    drawn = [each.get_offsets() for each in axes.collections]
    drawn += [line.get_xydata() for line in axes.lines]
    points = {tuple(point) for each in drawn for point in each.tolist()}
    wanted = set(zip(own.homes.area, own.residuals, strict=True))
    return wanted <= points and bool(axes.get_xlabel() and axes.get_ylabel())


def right_slope_means(own):
    return own.slope_means == 3


def right_split(own):
    is_a_fifth = abs(len(own.test) - len(own.homes) / 5) <= 1
    return is_a_fifth and rows(own.train, own.test) == rows(own.homes)


def predictions(own):
    """On the test rows, for each way in which the model may take them."""
    if hasattr(own.model, "feature_names_in_"):
        return [np.ravel(own.model.predict(own.test[own.model.feature_names_in_]))]
    return [own.model.predict(np.roll(own.test[INPUTS].values, turn, axis=1)) for turn in range(3)]


def right_model(own):
    weights = np.linalg.lstsq(own.train[INPUTS].assign(one=1), own.train.rent)[0]
    return same(own.test[INPUTS].assign(one=1) @ weights, *predictions(own))


def right_test_rmse(own):
    errors = [own.test.rent - each for each in predictions(own)]
    return same(own.test_rmse, *(np.sqrt(np.mean(each**2)) for each in errors))


def right_gradient_descent(own):
    end = own.gradient_descent(lambda w: 2 * w, np.array([8.0, -16.0]), step_size=0.25, steps=3)
    return same(end, [1, -2])


def right_k_fold(own):
    pairs, again, other = (own.k_fold(23, 4, np.random.default_rng(seed)) for seed in (0, 0, 1))
    folds = [sorted(held) for _, held in pairs]
    return (
        all(sorted([*training, *held]) == list(range(23)) for training, held in pairs)
        and sorted(row for fold in folds for row in fold) == list(range(23))
        and sorted(map(len, folds)) == [5, 6, 6, 6]
        and [sorted(held) for _, held in again] == folds != [sorted(held) for _, held in other]
    )


def test_the_students_copy_is_made_from_the_solved_notebook():
    assert students_copy("lab.ipynb", SOLVED, [*TIDY, "train", "test"]) == HANDED_OUT
    nbformat.validate(nbformat.reads(HANDED_OUT.decode(), as_version=4))


def test_the_untouched_notebook_runs_and_earns_nothing(failures, monkeypatch):
    monkeypatch.chdir(LAB / "exercises")
    monkeypatch.setattr("fitgrade.check", print)
    exec("\n".join(source for kind, source in all_cells(HANDED_OUT) if kind == "code"), {})
    assert failures(HANDED_OUT, GIVEN) == [name for name in TIDY if name != "interpretation"]


def test_the_solved_notebook_is_right(failures):
    assert failures(SOLVED, GIVEN) == []


@pytest.mark.parametrize("student", STUDENTS, ids=lambda student: student.name)
def test_a_student_fails_what_the_label_says(student, failures):
    assert failures(notebook_of(student).encode(), VARIED) == student.fails
    assert student.fails or failures(notebook_of(student).encode(), GIVEN) == []
    assert set(student.mistakes) <= set(student.fails)
    assert {*student.cells, *student.after} <= set(TIDY)


@pytest.mark.parametrize(
    "student",
    [student for student in STUDENTS if "hard-coded" in student.mistakes.values()],
    ids=lambda student: student.name,
)
def test_a_pasted_number_is_right_on_the_given_file(student, failures):
    assert failures(notebook_of(student).encode(), GIVEN) == []
