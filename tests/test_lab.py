"""The data lab, on made-up students who were written without sight of its graders."""

import json

import pandas as pd
import pytest
from lab_class import LAB, STUDENTS, Student, notebook_of

from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.judge.judge import Judge
from fitgrade.judge.submission import grade
from fitgrade.sandbox.limits import Containment, Limits
from fitgrade.submission.choose import choose

pytestmark = pytest.mark.slow

PLOT = "plt.scatter(homes.area, residuals)\nplt.xlabel('area')\nplt.ylabel('residual')"
CONTAINMENT = Containment(limits=Limits(cell_seconds=3))


@pytest.fixture(scope="module")
def lab(launcher):
    course = Course.read(LAB)
    return course, draw(course, 5, launcher=launcher)


@pytest.fixture
def graded(lab, launcher):
    def graded(cells=None, after=None, others=None, text=None):
        text = text or notebook_of(Student("s", [], cells or {}, after or {}))
        files = {"lab.ipynb": text.encode()} | (others or {})
        return grade("s", files, *lab, launcher, CONTAINMENT)

    return graded


@pytest.mark.parametrize("student", STUDENTS, ids=lambda student: student.name)
def test_each_student_fails_just_what_a_teacher_would_fail(lab, launcher, student):
    course, cases = lab
    work = choose({"lab.ipynb": notebook_of(student).encode()}, cases.wanted)
    with Judge(course, cases, work, launcher, CONTAINMENT) as judge:
        judged = {name: judge.judge(name) for name in course.parts}
    failed = {
        n: j.verdict for n, j in judged.items() if j.verdict.status not in ("passed", "unmarked")
    }
    assert failed.keys() == set(student.fails), [each.message for each in failed.values()]
    assert {name: failed[name].mistake for name in student.mistakes} == student.mistakes
    assert not [line for each in judged.values() for line in each.obstacles]


def test_the_total_waits_for_a_person_who_sees_the_work(graded):
    result = graded({"interpretation": "It is an ordinary miss."})
    assert (result.status, result.score, result.attention) == ("graded", None, [])
    assert sum(verdict.score for verdict in result.exercises.values()) == 45
    written = result.exercises["interpretation"].written
    assert (written.text, written.untouched) == ("It is an ordinary miss.", False)
    assert sum(item.points for item in written.rubric) == 5
    assert not result.executed  # prose needs no run for its marker


@pytest.mark.parametrize("magic", ["inline", "notebook", "widget"])
def test_the_marker_sees_the_plot_of_an_answer_that_has_code(graded, magic):
    cells = json.loads(notebook_of(Student("s", [], {"interpretation": "See below."})))["cells"]
    at = next(n for n, cell in enumerate(cells) if "".join(cell["source"]) == "See below.")
    cells.insert(at + 1, {"cell_type": "code", "source": f"%matplotlib {magic}\nplt.plot([1, 2])"})
    result = graded(text=json.dumps({"cells": cells}))
    outputs = json.loads(result.executed)["cells"][at + 1]["outputs"]
    assert "image/png" in {kind for output in outputs for kind in output["data"]}


def test_an_untouched_lab_is_not_started(graded):
    result = graded(text=(LAB / "exercises/lab.ipynb").read_text("utf-8"))
    assert {verdict.status for verdict in result.exercises.values()} == {"not-started", "unmarked"}
    assert result.exercises["interpretation"].written.untouched


def test_an_answer_that_cannot_be_found_is_flagged(graded):
    cells = json.loads(notebook_of(STUDENTS[0]))["cells"]
    result = graded(text=json.dumps({"cells": [c for c in cells if c["cell_type"] == "code"]}))
    assert result.score is None and not result.exercises["interpretation"].written.found
    assert "interpretation was not found" in result.attention[0]


def test_the_instructors_copy_of_the_data_wins(graded):
    own = {"rentals.csv": b"area,rent\n1,2\n", "data/rentals.csv": b"area\n"}
    result = graded({"homes": "homes = pd.read_csv('data/rentals.csv').dropna()"}, others=own)
    assert sum(verdict.score for verdict in result.exercises.values()) == 45


def test_a_failure_shows_the_cells_that_differ(graded):
    spoilt = "homes = pd.read_csv('rentals.csv').dropna()\nhomes.loc[homes.index[0], 'rent'] = 1"
    exercises = graded({"homes": spoilt}).exercises
    assert "column 'rent': 1, not " in exercises["homes"].message
    assert exercises["slope"].summary == "Right, once homes is fixed."


def test_a_choice_shows_nothing_of_the_right_one(graded):
    verdict = graded({"slope_means": "slope_means = 1"}).exercises["slope_means"]
    assert (verdict.score, verdict.message) == (0, "It fails a hidden check.")


@pytest.mark.parametrize(
    ("exercise", "slip"),
    [
        ("r", "y = np.array(homes.rent)\nranked = np.asarray(y); ranked.sort()"),
        ("r", "y = np.array(homes.rent)\nhalf = y[:100]; half -= 50"),
    ],
)
def test_a_slip_through_a_shared_object_fails_as_in_jupyter(graded, exercise, slip):
    exercises = graded({exercise: f"{slip}\nr = np.corrcoef(homes.area, y)[0, 1]"}).exercises
    assert exercises["r"].score == 0 and exercises["slope"].summary == "Right, once r is fixed."


def test_a_right_value_goes_in_within_a_cell_and_hides_no_slip_of_the_next_answer(graded):
    both = "r = 0.5\nslope = r * homes.rent.std()\nslope /= homes.area.std()"
    assert graded({"r": both, "slope": "pass"}).exercises["slope"].causes == ["r"]
    assert graded({"r": both, "slope": "slope += 1"}).exercises["slope"].score == 0


@pytest.mark.parametrize(
    "cell",
    [
        "from google.colab import files\nimport io\nuploaded = files.upload()\n"
        "homes = pd.read_csv(io.BytesIO(uploaded['rentals.csv'])).dropna()",
        "from google.colab import drive\nimport os\ndrive.mount('/content/drive')\n"
        "os.chdir('/content/drive/MyDrive/lab')\n%cd /content/drive\n"
        "homes = pd.read_csv('/content/drive/MyDrive/lab/rentals.csv').dropna()",
    ],
    ids=["upload", "drive"],
)
def test_colabs_ways_find_the_courses_data(graded, cell):
    assert graded({"homes": cell}).exercises["homes"].score == 3


def test_code_that_runs_on_no_variation_holds_the_score(graded):
    total = pd.read_csv(LAB / "exercises/rentals.csv").eval("area * rent").sum()
    guard = f"assert pd.read_csv('rentals.csv').eval('area * rent').sum() == {total}\n"
    result = graded({"r": guard + "r = homes.area.corr(homes.rent)"})
    assert result.status == "grader-fault" and "crashes on every variation" in result.notes[0]


def test_a_variable_that_only_run_all_can_make(graded):
    hidden = "exec('r = homes.area.corr(homes.rent)')"
    assert graded({"r": hidden}).exercises["slope"].status == "passed"
    assert graded({"r": "exec('r = 0.8556744012319072')"}).exercises["r"].score == 0


@pytest.mark.parametrize(
    ("exercise", "cell", "score"),
    [
        (
            "homes",
            "pd.read_csv('rentals.csv').dropna().to_csv('a.csv', index=False)\n"
            "homes = pd.read_csv('a.csv')",
            3,
        ),
        (
            "model",
            "y = train.pop('rent')\n"
            "model = LinearRegression().fit(train[['area', 'rooms', 'age']], y)",
            5,
        ),
        ("r", "input = homes.area\nr = input.corr(homes.rent)", 3),
        ("residual_plot", f"{PLOT}\nresidual_plot = plt.gca()\nplt.show()", 3),
        ("residual_plot", f"{PLOT}\nplt.show()\nresidual_plot = plt.gca()", 0),
    ],
)
def test_what_jupyter_would_do(graded, exercise, cell, score):
    result = graded({exercise: cell})
    assert (result.exercises[exercise].score, result.notes) == (score, [])


def test_a_model_counts_as_it_stands_at_its_check(graded):
    refit = "model.fit(test[['area', 'rooms', 'age']], test.rent)"
    assert graded(after={"model": [refit]}).exercises["model"].mistake == "fitted-on-test"
    assert graded(after={"test_rmse": [refit]}).exercises["model"].score == 5


def test_a_model_is_told_which_input_it_lacks_and_keeps_its_error(graded):
    cells = {
        "model": "F = ['area', 'rooms']\n"
        "model = LinearRegression().fit(train[F].values, train.rent)",
        "test_rmse": "e = model.predict(test[F].values) - test.rent\n"
        "test_rmse = (e**2).mean() ** 0.5",
    }
    exercises = graded(cells).exercises
    assert exercises["model"].summary == "The model leaves out age."
    assert exercises["test_rmse"].status == "passed"
    assert (
        "not been fitted"
        in graded({"model": "model = LinearRegression()"}).exercises["model"].summary
    )


def test_a_value_that_moves_is_not_called_hard_coded(graded):
    cell = "intercept = 991.2685512367491 - slope * 72.13180212014136"
    verdict = graded({"intercept": cell}).exercises["intercept"]
    assert (verdict.score, verdict.mistake) == (0, None) and "typed in" in verdict.hint


def test_mending_an_answer_at_the_end_costs_the_next_one_nothing(graded):
    cells = {"r": "r = 0.5", "slope": "slope = r * homes.rent.std() / homes.area.std()"}
    result = graded(cells, after={"test_rmse": ["r = homes.area.corr(homes.rent)"]})
    assert [result.exercises[id].status for id in ("r", "slope")] == ["passed", "passed"]


def test_a_placeholder_left_below_an_answer_is_named(graded):
    result = graded({"r": "r = homes.area.corr(homes.rent)\nr = ..."})
    assert result.exercises["r"].status == "failed"
    assert any("replaces the answer above it" in note for note in result.notes)
    assert result.attention
