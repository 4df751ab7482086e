"""Properties of the two readings, over generated notebooks. A real kernel is the yardstick."""

import nbformat
import pytest
from helpers import notebook
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],
)
# Statements that bear on the answer, for better or worse.
BEARING = [
    "p = 2",
    "p = 1",
    "p += 1",
    "p, q = 2, 3",
    "del p",
    "for p in range(3): pass",
    "def p(x): return x",
    "def tune():\n    global p\n    p = 2",
    "tune()",
    "globals()['p'] = 2",
    "cfg = {'scale': 1}",
    "cfg['scale'] = 2",
    "alias = cfg; alias.update(scale=1)",
    "def mean(v): return sum(v) / len(v)",
    "def mean(v): return sum(v) / (len(v) - 1)",
    "from numpy import mean",
    "from numpy import *",
    "sum = 0",
    "1 / 0",
    "not python at all",
]
ANSWER = "def MSE(a, b): return cfg['scale'] * mean(abs(a - b) ** p)"
SET_UP = "p = 2", "cfg = {'scale': 1}", "from numpy import mean"
UNRELATED = [
    "import numpy as np\nx = np.arange(5)\nprint(x.sum())",
    "table = open('gone.csv').read()\ntable.split()",
    "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()",
    "import absent_package",
    "%matplotlib inline\n!pip install numpy",
    "def other(a, b, p=5): return a * p",
    "Some words (and a bracket",
    "import os\nos._exit(1)",
    "raise SystemExit",
]
# Each makes a mess of the cell that holds an answer.
UNTIDY = [
    lambda cell: f"1 / 0\n{cell}",
    lambda cell: f"%%time\n{cell}",
    lambda cell: f"My answer:\n{cell}",
    lambda cell: f"{cell}\nMSE = MSE(1, 2)",
    lambda cell: f"{cell}\ndel MSE",
    lambda cell: f"{cell}\n  print(MSE)",
    lambda cell: f"{cell}\ndef MSE(a, b): raise NotImplementedError",
    lambda cell: f"{cell}\nfrom sklearn.metrics import mean_squared_error as MSE",
    lambda cell: cell.replace(" ", "\u00a0").replace("-", "\u2212"),
    lambda cell: "if __name__ == '__main__':\n    " + cell.replace("\n", "\n    "),
    lambda cell: (
        "try:\n    import absent\n    "
        + cell.replace("\n", "\n    ")
        + "\nexcept ImportError: pass"
    ),
]
IS_RIGHT = """
import numpy
for _a, _b in ([1.0, 4, 2], [0.0, 1, 7]), ([3.0, 5], [9.0, 2]):
    _a, _b = numpy.array(_a), numpy.array(_b)
    assert numpy.isclose(MSE(_a, _b), ((_a - _b) ** 2).mean())
"""


@st.composite
def notebooks(draw):
    extra = draw(st.lists(st.sampled_from(BEARING), max_size=5))
    statements = draw(st.permutations([*SET_UP, ANSWER, *extra]))
    cells = [statements[0]]
    for statement in statements[1:]:
        if draw(st.booleans()):
            cells.append(statement)
        else:
            cells[-1] += f"\n{statement}"
    return cells


@pytest.fixture(scope="module")
def is_right_in_jupyter():
    """Run All in one real, unsandboxed kernel, which is emptied for each notebook."""
    client = NotebookClient(nbformat.v4.new_notebook(), allow_errors=True)

    def is_right(cells):
        client.nb.cells = list(map(nbformat.v4.new_code_cell, ["%reset -f", *cells, IS_RIGHT]))
        for index, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, index)
        return not any(output.output_type == "error" for output in client.nb.cells[-1].outputs)

    with client.setup_kernel():
        yield is_right


def score(grade, cells):
    result = grade({"a.ipynb": notebook(*cells)})
    return result.status, result.exercises["MSE"].score


@settings(SEEDED, max_examples=60)
@given(notebooks())
@example([*SET_UP, "1 / 0\np = 1", ANSWER])
@example(["def p(x): return x", *SET_UP[1:], ANSWER, "globals()['p'] = 2"])
def test_never_fewer_points_than_a_real_kernel_gives(grade, is_right_in_jupyter, cells):
    result = grade({"a.ipynb": notebook(*cells)})
    if is_right_in_jupyter(cells):
        assert (result.score, result.attention) == (6, [])


@settings(SEEDED, max_examples=25)
@given(
    notebooks(),
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from(UNRELATED)), min_size=1, max_size=3),
)
def test_unrelated_cells_change_nothing(grade, cells, insertions):
    crowded = list(cells)
    for index, cell in insertions:
        crowded.insert(index, cell)
    assert score(grade, crowded) == score(grade, cells)


@settings(SEEDED, max_examples=40)
@given(
    st.sampled_from(["np.sum((a - b) ** 2)", "np.mean(abs(a - b))", "np.mean((a - b) ** 2) / 2"]),
    st.lists(st.sampled_from(UNTIDY), min_size=1, max_size=2),
    st.lists(st.sampled_from(UNRELATED), max_size=2),
    st.booleans(),
)
def test_a_wrong_answer_stays_wrong_however_untidy(grade, formula, messes, others, has_draft):
    cell = f"def MSE(a, b):\n    return {formula}"
    for mess in messes:
        cell = mess(cell)
    draft = ["def MSE(a, b): return np.mean((a - b) ** 2)"] if has_draft else []
    result = grade({"a.ipynb": notebook("import numpy as np", *draft, *others, cell)})
    # Where Jupyter itself never reaches the last definition, the draft counts, but not unseen.
    assert result.exercises["MSE"].score == 0 or (has_draft and result.attention)
