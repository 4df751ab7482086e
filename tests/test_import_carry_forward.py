"""Errors carry forward between imported tests, also where two questions use one name."""

import pytest
from assignments import answer, as_notebook, cell
from assignments import tests as graded
from test_import import Imported

pytestmark = pytest.mark.slow

STUB = "# YOUR CODE HERE"
QUESTIONS = {
    "clean": ("def clean(xs):\n    return [x for x in xs if x >= 0]", "clean([1, -1]) == [1]"),
    "mean": ("result = sum(clean(temps)) / 3", "result == 20"),
    "gaps": ("gaps = [t - result for t in clean(temps)]", "gaps == [-10, 0, 10]"),
    "widest": ("result = max(gaps)", "result == 10"),
}


def notebook(**changed):
    cells = [cell("temps = [10, -1, 20, 30]")]
    for id, (solution, test) in QUESTIONS.items():
        cells += [answer(f"a_{id}", changed.get(id, solution)), graded(id, 1, f"assert {test}")]
    return cells


@pytest.fixture(scope="module")
def imported(tmp_path_factory, launcher):
    files = {"hw.ipynb": as_notebook(notebook())}
    return Imported(tmp_path_factory.mktemp("carry"), launcher, files).load()


@pytest.mark.parametrize(
    ("changed", "lost"),
    [
        ({"clean": "def clean(xs):\n    return xs"}, {"clean": "failed"}),
        ({"mean": "result = 3"}, {"mean": "failed"}),
        ({"mean": STUB}, {"mean": "not-started"}),
        ({"widest": STUB}, {"widest": "not-started"}),
        ({"mean": STUB, "gaps": "gaps = [result]"}, {"mean": "not-started", "gaps": "crashed"}),
    ],
)
def test_only_the_wrong_answer_loses_points(imported, changed, lost):
    verdicts = imported.grade(notebook(**changed)).exercises
    assert {id: each.status for id, each in verdicts.items() if not each.score} == lost


def test_another_tool_s_placeholder_is_not_started_either(tmp_path, launcher):
    def cells(body):
        return [
            answer("a", f"def twice(x):\n    y = float(x)\n{body}"),
            graded("twice", 1, "assert twice(2) == 4"),
            cell("twice.__doc__ = 'given'\nprint(1)"),
            answer("b", "other = 3"),
            graded("other", 1, "assert other == 3"),
        ]

    solved = cells("    ### BEGIN SOLUTION\n    return 2 * y\n    ### END SOLUTION")
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(solved)}).load()
    assert imported.grade(cells("    ...")).exercises["twice"].status == "not-started"
    assert imported.grade(cells("    return y")).exercises["twice"].status == "failed"


def test_an_answer_that_only_given_lines_read_can_be_not_started(tmp_path, launcher):
    def cells(body):
        return [
            answer("a", f"def twice(x):\n{body}"),
            cell("four = twice(2) + 0"),
            graded("four", 1, "assert four == 4"),
            answer("b", "other = 3"),
            graded("other", 1, "assert other == 3"),
        ]

    solved = cells("    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION")
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(solved)}).load()
    bodies = {"    ...": "not-started", "    return x": "failed", "    return x + x": "passed"}
    for body, status in bodies.items():
        assert imported.grade(cells(body)).exercises["four"].status == status
