"""On generated notebooks, what is right in a real kernel passes, and what passes was right."""

import nbformat
import pytest
from helpers import notebook
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from nbclient import NotebookClient

from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.judge.submission import grade
from fitgrade.sandbox.limits import Containment

pytestmark = pytest.mark.slow

# Every name that a cell imports or defines exists from here on, so no allowance applies.
SET_UP = """import numpy as np
class Mean:
    def fit(self, values):
        self.mean = float(np.mean(values))
        return self
def scaled(x): return None
def tune(): pass
y = np.array([3.0, 1, 2])
model, power, calls, rng = Mean().fit(y), 2, [], np.random.default_rng(0)
np.random.seed(0)"""
FUNCTIONS = [
    "def scaled(x): return x**power",
    "def scaled(x):\n    calls.append(rng.random() + np.random.rand())\n    return x**power",
    "def scaled(x):\n    global power\n    power = 2\n    return x**power",
    "def scaled(x):\n    y.sort()\n    return x * x",
]
TOTAL = "total = y[0] + model.mean + power + len(calls)"
NOISE = "noise = rng.random() + np.random.rand()"
OTHERS = [
    "ranked = np.asarray(y); ranked.sort()",
    "ranked = np.array(y); ranked.sort()",
    "view = y[:2]; view -= 1",
    "view = y[:2].copy(); view -= 1",
    "alias = model; alias.fit([5])",
    "model.fit(y[:1])",
    "model = Mean().fit([3, 1, 2])",
    "y = np.array([3.0, 1, 2])",
    "power = 1",
    "power = 2",
    "for power in range(3): pass",
    "def tune():\n    global power\n    power = 3",
    "tune()",
    "scaled(2)",
    "rng.random()",
    "np.random.rand()",
    "total = 7.0",
    "total = 0",
    "noise = None",
    "scaled = abs",
    "1 / 0",
    "not Python at all",
]
GRADER = '''
from fitgrade.course import GIVEN, Data, Exercise, Variable, close
scaled = Exercise("scaled", points=1)
total = Variable("total", points=1, data=GIVEN)
noise = Variable("noise", points=1, data=GIVEN)

@scaled.check(Data(ladder=[(3.0,), (-2.0,)]))
def squares(student, reference, x):
    """It squares."""
    close(student.scaled(x), x * x)
'''
IS_RIGHT = {
    "scaled": "(scaled(3.0), scaled(-2.0)) == (9, 4)",
    "total": "total == 7",
    "noise": "abs(noise - 1.1857751912) < 1e-6",
}


@pytest.fixture(scope="module")
def passed_here(launcher):
    solved = notebook(SET_UP, FUNCTIONS[0], TOTAL, NOISE)
    files = {"graders/course.toml": 'title = "T"', "graders/test_a.py": GRADER}
    course = Course({p: t.encode() for p, t in (files | {"reference/a.ipynb": solved}).items()})
    cases = draw(course, 0, launcher=launcher)

    def passed_here(cells):
        work = {"a.ipynb": notebook(*cells).encode()}
        result = grade("s", work, course, cases, launcher, Containment())
        assert result.status == "graded"
        return {name for name, v in result.exercises.items() if v.score and not v.causes}

    return passed_here


@pytest.fixture(scope="module")
def is_right_there():
    """After Run All under nbclient, in one real kernel that is emptied each time."""
    client = NotebookClient(nbformat.v4.new_notebook(), allow_errors=True)

    def is_right(cells, name):
        empty = "get_ipython().reset(new_session=False)"
        sources = [empty, *cells, f"assert {IS_RIGHT[name]}"]
        client.nb.cells = list(map(nbformat.v4.new_code_cell, sources))
        for index, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, index)
        return not any(output.output_type == "error" for output in client.nb.cells[-1].outputs)

    with client.setup_kernel():
        yield is_right


@st.composite
def notebooks(draw):
    """Each answer has its check in the next cell, as in a handout."""
    answers = {"scaled": draw(st.sampled_from(FUNCTIONS)), "total": TOTAL, "noise": NOISE}
    others = draw(st.lists(st.sampled_from(OTHERS), max_size=5))
    cells, starts_cell = [SET_UP], True
    for statement in draw(st.permutations([*answers.values(), *others])):
        if starts_cell or draw(st.booleans()):
            cells.append(statement)
        else:
            cells[-1] += f"\n{statement}"
        checks = [f"check({name!r})" for name, answer in answers.items() if answer == statement]
        cells, starts_cell = cells + checks, bool(checks)
    return cells


def example_of(*cells):
    return example([SET_UP, *cells, "check('scaled')", "check('total')", "check('noise')"])


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],
    max_examples=60,
)
@given(notebooks())
@example_of(FUNCTIONS[0], OTHERS[0], TOTAL, NOISE)
@example(
    [SET_UP, FUNCTIONS[1], "check('scaled')", TOTAL, "check('total')", NOISE, "check('noise')"]
)
@example(
    [
        SET_UP,
        "power = 1",
        FUNCTIONS[2],
        "check('scaled')",
        TOTAL,
        "check('total')",
        NOISE,
        "check('noise')",
    ]
)
def test_here_and_in_jupyter_agree(passed_here, is_right_there, cells):
    right = set()
    for name in IS_RIGHT:
        at_its_check = cells[: cells.index(f"check({name!r})")]
        if is_right_there(at_its_check, name) or is_right_there(cells, name):
            right.add(name)
    assert passed_here(cells) == right
