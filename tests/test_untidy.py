"""Right work in an untidy notebook earns its points, and the same mess hides no wrong work."""

import json
import tempfile
from textwrap import indent

import pytest
from corpus import ROOT
from helpers import SCRIPT, SOLUTION, WRONG_MSE, not_passed, notebook

pytestmark = pytest.mark.slow

IMPORTS, MSE, *REST = SOLUTION
CLEAN = notebook(*SOLUTION)
STUB = "def MSE(a, b):\n    '''To do.'''\n    raise NotImplementedError"
SPOILT = {"mean(": "sum(", " / len(a)": ""}
V3_CELLS = [{"cell_type": "code", "input": c.splitlines(keepends=True)} for c in SOLUTION]


@pytest.fixture
def rescued(grade):
    """Grades work whose MSE is right, and its twin, which sums where it should average."""

    def rescued(files, **limits):
        twin = dict(files)
        for right, wrong in SPOILT.items():
            twin = {name: text.replace(right, wrong) for name, text in twin.items()}
        assert twin != files
        spoilt = grade(twin, **limits).exercises["MSE"]
        assert spoilt.score == 0 and spoilt.status != "not-started", spoilt.message
        result = grade(files, **limits)
        assert (result.status, result.exercises["MSE"].score) == ("graded", 6), result.exercises[
            "MSE"
        ]
        return result

    return rescued


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.ipynb", "\ufeff" + CLEAN),
        ("a.ipynb", CLEAN.encode("utf-16")),
        ("a.ipynb", json.dumps({"nbformat": 3, "worksheets": [{"cells": V3_CELLS}]})),
        (
            "a.ipynb",
            json.dumps(
                {"cells": [{"cell_type": "code", "id": "x", "source": c} for c in SOLUTION]}
            ),
        ),
        ("a.ipynb", notebook(*SOLUTION, metadata={"kernelspec": {"name": "conda-env-ml"}})),
        ("My Homework (1).IPYNB", CLEAN),
        ("homework.ipynb.txt", CLEAN),
        ("homework", CLEAN),
        ("numpy.py", SCRIPT),
        ("renamed.ipynb", SCRIPT),
        ("hw 1.final.py", ("# café\n" + SCRIPT).replace("\n", "\r\n").encode("cp1252")),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_the_file(grade, name, data):
    assert grade({name: data}).score == 100


@pytest.mark.parametrize(
    "before",
    [
        "%pip install numpy",
        "%conda install -y numpy",
        "files = !ls",
        "%%time",
        "%matplotlib inline\nnp.mean?",
        "Here's my answer (I think",
        "print 'hello'\nx = [1,",
        "name = input('Name?')",
        "exit()",
        "from google.colab import drive\ndrive.mount('/content')",
        "data = np.loadtxt('gone.csv')\nwhile data: pass",
        "for i in range(200_000): print('x' * 1000)",
        "while True: pass",
        "sum(range(10**12))",
        "import time\ntime.sleep(1000)",
        "import os\nos._exit(0)",
        "import ctypes\nctypes.string_at(0)",
        "big = np.ones(10**10)",
    ],
)
def test_what_precedes_a_definition_in_its_cell(rescued, before):
    result = rescued({"a.ipynb": notebook(IMPORTS, f"{before}\n{MSE}")}, cell_seconds=1)
    assert (result.notes, result.attention, result.missing_packages) == ([], [], [])


@pytest.mark.parametrize(
    "cells",
    [
        ["1 / 0\nimport numpy as np\nTWO = 2", MSE.replace("** 2", "** TWO")],
        ["import nothing_of_the_kind, numpy as np", MSE],
        [IMPORTS, "if __name__ == '__main__':\n    1 / 0\n    " + MSE.replace("\n", "\n    ")],
        [
            "try:\n    import absent_plots\n    import numpy as np\nexcept ImportError:\n    pass",
            MSE,
        ],
        ["x = 1\n import numpy as np\ny = 2", MSE],
        [IMPORTS, MSE + "\n  print(MSE)"],
        [IMPORTS, "My answer is below\n    " + MSE.replace("\n", "\n    ")],
        [IMPORTS, "# my answer\n    " + MSE.replace("\n", "\n    ")],
        [IMPORTS, ">>> " + MSE.replace("\n", "\n... ")],
        [IMPORTS, MSE, "for np in range(3): pass"],
        [IMPORTS, "  " + MSE.replace("\n", "\n  ")],
        [IMPORTS, "%%bash\nrm -r *", "text = '''\nnot (code\n'''\nwhat is this\n" + MSE],
        [
            "MSE = my_mse",
            "def my_mse(a: np.ndarray, b=np.e): return np.mean((a - b) ** 2)",
            IMPORTS,
        ],
        [IMPORTS, "MSE = lambda a, b: np.mean((a - b) ** 2)"],
        [IMPORTS, "import functools\n@functools.partial\n" + MSE],
        [IMPORTS, WRONG_MSE, MSE],
        [IMPORTS, MSE, STUB],
        [IMPORTS, MSE, "MSE = MSE(np.ones(2), np.zeros(2))"],
        [IMPORTS, MSE, "from sklearn.metrics import mean_squared_error as MSE"],
        [IMPORTS, MSE, "del MSE"],
        [IMPORTS, "def MSE(a, b): return sum((a - b) ** 2) / len(a)", "sum = 0"],
        [
            IMPORTS,
            "def sq(r): return r * r",
            "def MSE(a, b): return np.mean([*map(sq, a - b)])",
            "sq = 4",
        ],
        [IMPORTS, "def f(r): return r", "f = np.square", "def MSE(a, b): return f(a - b).mean()"],
        [f"%%writefile mine.py\n{IMPORTS}\n{MSE}", "from mine import *"],
        [IMPORTS, "from fitgrade import check", MSE, "check('MSE')"],
        [IMPORTS, "p = 2", MSE.replace("** 2", "** p"), "for p in range(6): pass"],
        [
            IMPORTS,
            "def MSE(a, b): return np.mean([loss(r) for r in a - b])",
            "POWER = 2\ndef loss(r): return r**POWER",
            "def loss(w, b): return w\nPOWER = 1",
        ],
        [IMPORTS, MSE, "def MSE(w, b, x, y): return np.mean((w * x + b - y) ** 2)"],
        [MSE],
        ["def f():\n    import numpy as np", MSE],
        [IMPORTS, "x, y, TWO = data.x, data.y, 2", MSE.replace("** 2", "** TWO")],
        [IMPORTS, "TWO = 2", "def MSE(a=x, b=y, p=TWO): return np.mean((a - b) ** p)"],
        [IMPORTS, "if data is not None:\n    " + MSE.replace("\n", "\n    ")],
        [IMPORTS, "def MSE(a, b):\n    r = %time a - b\n    return np.mean(r**2)"],
        [IMPORTS, MSE.replace(" ", "\u00a0") + "\u200b"],
        [IMPORTS, MSE.replace("-", "\u2212")],
        [IMPORTS, "def MSE(a, b):\n    r = a - b\n\treturn np.mean(r**2)"],
        [
            IMPORTS,
            "def MSE(a, b): return np.exp(2 * np.log(abs(a - b))).mean()",
            "import warnings\nwarnings.simplefilter('error')\nnp.seterr(all='raise')",
        ],
        [IMPORTS, *["while True: pass", "x = sum(range(10**12))"] * 6, MSE],
    ],
    ids=lambda cells: cells[-1][:25],
)
def test_names_and_order(rescued, cells):
    result = rescued({"a.ipynb": notebook(*cells, REST[0])}, cell_seconds=1)
    assert (result.score, result.exercises["RMSE"].causes) == (10, [])


@pytest.mark.parametrize(
    "cells",
    [
        [
            "def f(v): return np.sum(v) / 7",
            "def MSE(a, b): return f((a - b) ** 2)",
            "f = lambda v: np.mean(v)",
        ],
        ["def p(x): return x", "def MSE(a, b): return np.mean((a - b) ** p)\np = 2"],
        ["p = 2", "1 / 0\np = 1", "def MSE(a, b): return np.mean(abs(a - b) ** p)"],
        ["p = 2\np = int(open('gone').read())", "def MSE(a, b): return np.mean((a - b) ** p)"],
        ["p = 1", "def MSE(a, b): return np.mean(abs(a - b) ** p)", "1 / 0\np = 2"],
        ["exec('def MSE(a, b): return np.mean((a - b) ** 2)')"],
        ["globals()['p'] = 2", "def MSE(a, b): return np.mean((a - b) ** p)"],
        ["from numpy import *", "def MSE(a, b): return mean(square(a - b))"],
        ["%pylab inline", "def MSE(a, b): return mean(square(a - b))"],
        [
            "cfg = {}\nother = cfg\nother['p'] = 2",
            "def MSE(a, b): return np.mean((a - b) ** cfg['p'])",
        ],
        [
            "def set_up():\n    global p\n    p = 2\np = 1\nset_up()",
            "def MSE(a, b): return np.mean((a - b) ** p)",
        ],
        [
            "np.save('p.npy', 2)",
            "p = np.load('p.npy')",
            "def MSE(a, b): return np.mean((a - b) ** p)",
        ],
        ["def make(p): return lambda a, b: np.mean((a - b) ** p)", "MSE = make(2)"],
        ["%%writefile sketch.py\ndef MSE(a, b): return 0", MSE],
        [
            "import asyncio\np = await asyncio.sleep(0, 2)",
            "def MSE(a, b): return np.mean((a - b) ** p)",
        ],
    ],
    ids=lambda cells: cells[0][:25],
)
def test_what_works_in_jupyter_is_right_and_needs_no_look(rescued, cells):
    assert rescued({"a.ipynb": notebook(IMPORTS, *cells)}).attention == []


@pytest.mark.parametrize(
    "later",
    ["cfg['p'] = 1", "cfg.update(p=1)", "cfg = {'p': 1}", "def f(c): c['p'] = 1\nf(cfg)"],
)
def test_the_instructor_is_told_of_what_is_right_only_where_it_stands(rescued, later):
    cells = IMPORTS, "cfg = {'p': 2}", "def MSE(a, b): return np.mean(abs(a - b) ** cfg['p'])"
    (flag,) = rescued({"a.ipynb": notebook(*cells, later)}).attention
    assert "MSE is right only if other code is left out" in flag and "a.ipynb, cell 4" in flag
    assert rescued({"a.ipynb": notebook(*cells, later.replace("1", "2"))}).attention == []


@pytest.mark.parametrize(
    ("made", "change"),
    [
        ("cfg = {'p': 3}\ndef get(): return cfg", "get()['p'] = {}"),
        ("cfg = {'p': 3}\nupdate = cfg.update", "update(p={})"),
        ("cfg = {'p': 3}\ndef keep(f): cfg['p'] = f()", "@keep\ndef power(): return {}"),
        (
            "class K:\n    cfg = {'p': 3}\n    def __init__(self, p): K.cfg['p'] = p\ncfg = K.cfg",
            "k = K({})",
        ),
        (
            "cfg = {'p': 3}\nclass Holder:\n    def __init__(self, c): self.c = c\n"
            "    def put(self, p): self.c['p'] = p\nholder = Holder(cfg)",
            "holder.put({})",
        ),
        (
            "def make():\n    own = {'p': 3}\n"
            "    return own, lambda p: own.update(p=p)\ncfg, put = make()",
            "done = put({})",
        ),
        ("cfg = {'p': 3}", "exec('cfg[\"p\"] = {}')"),
        ("from conf import cfg, put", "put({})"),
        ("cfg = {'p': 3}\ndef get(): return cfg", "found = get()\nfound['p'] = {}"),
    ],
    ids=lambda text: text[-12:],
)
def test_a_change_that_the_text_does_not_show_counts_above_the_answer(grade, made, change):
    answer = "def MSE(a, b): return np.mean(abs(a - b) ** cfg['p'])"

    def graded(*cells):
        conf = "cfg = {'p': 3}\ndef put(p): cfg['p'] = p"
        result = grade({"a.ipynb": notebook(IMPORTS, made, *cells), "conf.py": conf})
        return result.score, bool(result.attention)

    assert graded(change.format(2), answer) == (6, False)
    assert graded(change.format(2), change.format(1), answer) == (0, False)
    assert graded(answer, change.format(2)) == (6, False)
    assert graded(change.format(2), answer, change.format(1)) == (6, True)


def test_a_method_may_be_attached_by_a_decorator(grade):
    head, _, tail = SCRIPT.partition("    def predict")
    attach = "def add_to(kind):\n    return lambda f: setattr(kind, f.__name__, f)"
    method = "@add_to(myLinearRegression)\ndef predict(self, x): return self.w * x + self.b"
    for text, score in (method, 14), (method.replace(" + self.b", ""), 10):
        result = grade({"a.ipynb": notebook(head, attach, text)})
        assert result.exercises["myLinearRegression"].score == score


@pytest.mark.parametrize(
    ("name", "line"), [("scratch.py", ""), ("utils.py", "from utils import *")]
)
def test_a_side_piece_does_not_displace_the_notebook(rescued, name, line):
    other = "import numpy\ndef MSE(a, b): return numpy.average((a - b) ** 2)"
    rescued({"a.ipynb": notebook(IMPORTS, line, MSE), name: other})


@pytest.mark.parametrize(
    "answer",
    [
        MSE + "\n        / 2",
        MSE + "\n        + 1",
        MSE + "\n  - 1",
        MSE + "\n/ 2",
        MSE + "\n  return 0",
        "def MSE(a, b, w=weights): return np.average((a - b) ** 2, weights=w)",
        "@halved\n" + MSE,
    ],
)
def test_a_rescue_neither_drops_part_of_an_answer_nor_invents_a_value(grade, answer):
    verdict = grade({"a.ipynb": notebook(IMPORTS, answer)}).exercises["MSE"]
    assert (verdict.score, verdict.status) == (0, "crashed")


@pytest.mark.parametrize(
    "last", ["def MSE(a, b, n): return np.sum((a - b) ** 2) / n", "def MSE(a, b): return (a -"]
)
def test_a_draft_never_earns_points_unseen(rescued, last):
    (flag,) = rescued({"a.ipynb": notebook(IMPORTS, MSE, last)}).attention
    assert "a.ipynb, cell 3" in flag


def test_a_cause_is_given_once_and_only_if_it_bears_on_an_answer(grade):
    table = "import pandas as pd\ntable = pd.read_csv('gone.csv')"
    noise = [f"table.head({n})" for n in range(50)]
    result = grade({"a.ipynb": notebook(IMPORTS, table, *noise, MSE.replace("MSE", "mse"))})
    assert result.notes == ["mse is defined, but the exercise is named MSE."]
    uses = "n = len(table)\nm = n + 1", "def MSE(a, b): return m", "def MAE(a, b): return n"
    result = grade({"a.ipynb": notebook(table, *noise, *uses)})
    (note,) = result.notes
    assert note.startswith("a.ipynb, cell 1, line 2: FileNotFoundError") and "gone.csv" in note
    assert "because   a.ipynb, cell 1, line 2 fails" in result.exercises["MSE"].message


def test_no_text_shows_a_path_of_this_machine(grade):
    answer = (
        "import os\nfrom numpy import gone\ndef MSE(a, b):\n    print(os.getcwd())\n    return gone"
    )
    text = repr(grade({"a.py": answer}))
    assert "cannot import name" in text
    assert "site-packages" not in text and tempfile.gettempdir() + "/" not in text


def test_the_code_that_is_shown_is_the_slice(grade):
    model = "class myLinearRegression:\n    def __init__(self): self.w = START\n"
    model += "    def fit(self, x, y): self.b = middle(y)"
    cells = "START = 1\nunused = 2", "def middle(v): return v.mean()", "print('hello')", model
    code = grade({"a.ipynb": notebook(*cells)}).exercises["myLinearRegression"].code
    assert code == f"START = 1\ndef middle(v): return v.mean()\n\n{model}"


@pytest.mark.parametrize(
    ("file", "line"), [("more.ipynb", "%run more.ipynb"), ("lib/more.py", "%run ./lib/more.py")]
)
def test_another_file_may_be_run(rescued, file, line):
    helper = "def sq(r): return r**2"
    cells = IMPORTS, line, "def MSE(a, b): return np.mean(sq(a - b))"
    rescued({"a.ipynb": notebook(*cells), file: notebook(helper) if "ipynb" in file else helper})


def test_a_marimo_notebook(rescued):
    cell = indent(MSE, "    ")
    rescued(
        {
            "a.py": "import marimo\napp = marimo.App()\n"
            f"@app.cell\ndef _(np):\n{cell}\n    return (MSE,)\n"
            "@app.cell\ndef _():\n    import numpy as np\n    return (np,)\n"
        }
    )


def test_an_answer_that_is_indented_into_another_is_pointed_out(grade):
    result = grade({"a.py": "def MAE(a, b):\n    return 0\n" + indent(MSE, "    ")})
    assert "MSE is indented within MAE" in result.notes[0] and result.attention


def test_notes_are_no_answer_and_a_word_is_not_found_within_a_name(rescued):
    rescued({"hw.ipynb": notebook(IMPORTS, MSE), "notes.txt": f"{IMPORTS}\n{WRONG_MSE}"})
    rescued(
        {"golding_final.ipynb": notebook(IMPORTS, MSE), "hw.ipynb": notebook(IMPORTS, WRONG_MSE)}
    )


def test_a_class_whose_name_is_reused_for_an_instance(grade):
    work = notebook(*SOLUTION, "myLinearRegression = myLinearRegression()")
    assert grade({"a.ipynb": work}).score == 100
    assert grade({"a.ipynb": work.replace("self.w * x + self.b", "self.w * x")}).score == 96


def test_the_last_definition_counts_even_if_it_is_wrong(grade):
    result = grade({"a.ipynb": notebook(IMPORTS, MSE, *REST, WRONG_MSE)})
    assert result.score == 94
    assert "It is defined in a.ipynb, cell 2, line 1 too." in result.exercises["MSE"].message
    assert result.attention == ["Fails, but is defined in another way too: MSE."]
    assert grade({"a.ipynb": notebook(*SOLUTION, WRONG_MSE, WRONG_MSE, MSE)}).attention == []


NAMESAKE = "def RSS(w, b, x, y): return np.sum((w * x + b - y) ** 2)\n"
ITS_CALLER = "def MSE(a, b): return RSS(1, 0, a, b) / len(a)\n"


@pytest.mark.parametrize(
    "files",
    [
        {"a.ipynb": notebook(*SOLUTION, NAMESAKE + ITS_CALLER)},
        {"a.ipynb": notebook(*SOLUTION, ITS_CALLER + NAMESAKE)},
        {
            "a.py": SCRIPT,
            "metrics.py": f"{IMPORTS}\ndef design_matrix(r): return r**2\n"
            "def MSE(a, b): return design_matrix(a - b).mean()",
            "multiple_regression.py": f"{IMPORTS}\n"
            "def design_matrix(X): return np.c_[np.ones(len(X)), X]",
        },
    ],
    ids=["above", "below", "in another file"],
)
def test_an_answer_keeps_the_namesake_that_it_was_written_for(grade, files):
    assert grade(files).score == 100
    twin = {
        name: text.replace("/ len(a)", "").replace("- b).mean()", "- b).sum()")
        for name, text in files.items()
    }
    assert not_passed(grade(twin)) == {"MSE": "failed"}


def test_a_mistake_is_named_though_its_helper_is_redefined(grade):
    cells = "def sq(r): return r**2\ndef MSE(a, b): return sq(a - b).sum()", "def sq(): return 1"
    verdict = grade({"a.ipynb": notebook(*cells)}).exercises["MSE"]
    assert (verdict.status, verdict.mistake) == ("failed", "sum-not-mean")


def test_an_answer_may_rely_on_warnings_being_errors(grade):
    answer = """
np.seterr(all="raise")
def MSE(a, b):
    try:
        return np.exp(2 * np.log(abs(a - b))).mean() + np.log(0.0)
    except FloatingPointError:
        return np.mean((a - b) ** 2)
"""
    assert grade({"a.ipynb": notebook(IMPORTS, answer)}).exercises["MSE"].status == "passed"


def test_a_total_that_leaks_between_calls_is_not_reset(grade):
    leaking = """
total = 0
def RSS(a, b):
    global total
    total += np.sum((a - b) ** 2)
    return total
"""
    result = grade({"a.ipynb": notebook(*SOLUTION, leaking, "total = 5")})
    assert not_passed(result) == {"RSS": "failed"}


@pytest.mark.parametrize(
    "between",
    ["    data = np.loadtxt('gone.csv')\n", "    model = myLinearRegression()\n", None],
    ids=["missing data", "indented script", "next cell"],
)
def test_what_comes_between_a_classes_methods(grade, between):
    head, mark, tail = SCRIPT.partition("    def predict")
    tail, after = (mark + tail).split("def design_matrix")
    cells = [head + between + tail] if between else [head, tail]
    result = grade({"a.ipynb": notebook(*cells, "def design_matrix" + after)})
    assert result.score == 100
    assert result.notes
    twin = notebook(*cells, "def design_matrix" + after).replace(
        "self.w * x + self.b", "self.w * x"
    )
    assert not_passed(grade({"a.ipynb": twin})) == {"myLinearRegression": "failed"}


@pytest.mark.parametrize(
    ("text", "others"),
    [
        (MSE, REST),
        (WRONG_MSE, [MSE, *REST]),
        (WRONG_MSE, ["MSE = lambda a, b: np.mean((a - b) ** 2)", *REST]),
        ("def len(x): return 1", [MSE, *REST]),
    ],
    ids=["the only answer", "a draft", "a draft of a lambda", "no answer"],
)
def test_a_markdown_cell_counts_only_for_what_no_code_cell_defines(grade, text, others):
    data = json.loads(notebook(IMPORTS, *others, text))
    data["cells"][-1]["cell_type"] = "markdown"
    result = grade({"a.ipynb": json.dumps(data)})
    assert result.score == 100
    assert any("is not a code cell" in note for note in result.notes) == (text == MSE)
    twin = json.dumps(data).replace("np.mean((", "np.median((")
    assert grade({"a.ipynb": twin}).exercises["MSE"].score == 0


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("lib/mine.py", "from mine import error"),
        ("mine/mine.py", "from mine.mine import error"),
        ("z/mine.py", "import sys\nsys.path.append('z')\nfrom mine import error"),
    ],
)
def test_a_helper_is_found_in_another_folder(rescued, path, line):
    helpers = {"old/mine.py": "error = None", path: f"{IMPORTS}\n{MSE.replace('MSE', 'error')}"}
    cells = IMPORTS, line, "def MSE(a, b): return error(a, b)", *REST
    assert rescued(dict(sorted(helpers.items())) | {"a.ipynb": notebook(*cells)}).score == 100


def test_an_answer_that_does_not_parse_shows_its_line(grade):
    broken = SCRIPT.replace(
        "np.abs(estimated_y - correct_y).mean()", "np.abs(estimated_y -).mean()"
    )
    result = grade({"a.py": broken})
    assert not_passed(result) == {"MAE": "crashed"}
    line = broken.splitlines().index("    return np.abs(estimated_y -).mean()") + 1
    assert f"a.py, line {line}" in result.exercises["MAE"].message


@pytest.mark.parametrize("body", ["return 1 - ", "# TODO", "return (1 -"])
def test_a_method_that_does_not_parse_costs_only_itself(grade, body):
    result = grade({"a.py": SCRIPT.replace("return R_squared(self.predict(x), y)", body)})
    verdict = result.exercises["myLinearRegression"]
    assert (result.score, verdict.parts["score"]) == (94, "crashed")


@pytest.mark.parametrize(
    "script",
    [
        "if __name__ == '__main__':\n    " + SCRIPT.replace("\n", "\n    "),
        "# Commented out IPython magic to ensure Python compatibility.\n# %%time\n# "
        + SCRIPT.replace("\n", "\n# "),
    ],
    ids=["main guard", "colab export"],
)
def test_a_script_that_hides_its_answers(rescued, script):
    assert rescued({"a.py": script}).score == 100


def test_a_name_in_another_letter_case_is_pointed_out(grade):
    notes = grade({"a.py": "def mae(a, b): return 0"}).notes
    assert notes == ["mae is defined, but the exercise is named MAE."]


def test_files_beside_the_notebook_are_in_its_folder(rescued):
    cells = (
        "from helper import np",
        "TWO = int(open('two.txt').read())",
        MSE.replace("** 2", "** TWO"),
    )
    files = {"hw/a.ipynb": notebook(*cells, *REST), "hw/two.txt": "2", "hw/helper.py": IMPORTS}
    assert rescued(files).score == 100


@pytest.mark.parametrize("line", ["from metrics", "from .metrics", "from exercises.metrics"])
def test_exercise_files_import_one_another(grade, line):
    files = {
        "exercises/metrics.py": f"{IMPORTS}\n{MSE}",
        "exercises/curves.py": f"{line} import MSE\ndef RMSE(a, b): return MSE(a, b) ** 0.5",
    }
    result = grade(files)
    assert (result.score, result.notes, result.exercises["RMSE"].causes) == (10, [], [])


def test_each_exercise_comes_from_the_copy_that_is_started(grade):
    script = f"{IMPORTS}\n{STUB}\ndef RMSE(a, b): return MSE(a, b) ** 0.5\ndef MAE(a, b): return 0"
    result = grade({"metrics.py": script, "lesson.ipynb": CLEAN})
    assert not_passed(result) == {"MAE": "failed"}
    assert result.exercises["RMSE"].causes == []
    assert any("MAE is started in both" in note for note in result.notes)


def test_an_untouched_notebook_is_not_executed(grade):
    lesson = json.loads((ROOT / "exercises/lesson.ipynb").read_text("utf-8"))
    lesson["cells"].append({"cell_type": "code", "source": "1 / 0"})
    result = grade({"lesson.ipynb": json.dumps(lesson), "a.py": SCRIPT})
    assert (result.score, result.notes) == (100, [])


def test_the_solved_lesson_earns_full_marks(grade):
    lesson = json.loads((ROOT / "exercises/lesson.ipynb").read_text("utf-8"))
    for cell in lesson["cells"]:
        head = "".join(cell["source"]).partition("(")[0].partition(":")[0]
        if head.startswith(("def ", "class ")) and head != "def set_up":
            cell["source"] = next(code for code in SOLUTION if code.startswith(head))
    result = grade({"lesson.ipynb": json.dumps(lesson)})
    assert (result.score, result.notes) == (100, [])


def test_several_candidates_get_a_stated_choice(grade):
    result = grade({"hw.ipynb": CLEAN, "hw-Copy1.ipynb": notebook(*SOLUTION, WRONG_MSE)})
    assert result.score == 100
    assert result.attention == [
        "hw-Copy1.ipynb and hw.ipynb answer the same exercises. hw.ipynb counts."
    ]


def test_notebooks_that_complete_each_other_all_count(grade):
    files = {"1.ipynb": notebook(*SOLUTION[:4]), "2.ipynb": notebook(IMPORTS, *SOLUTION[4:])}
    assert grade(files).score == 100


def test_a_copy_of_the_course_is_not_the_students_work(grade, course):
    files = {f"repo/{path}": data for path, data in course.files.items()}
    result = grade(files | {"repo/tests/answers/right.py": SCRIPT})
    assert (result.score, result.attention) == (
        0,
        ["No exercise is started. Is this the right file?"],
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.ipynb": CLEAN[:900]}, "cut off"),
        ({"a.ipynb": ""}, "empty"),
        ({"a.ipynb": notebook()}, "empty"),
        ({"a.py": " \n"}, "empty"),
        ({"a.ipynb": "%PDF-1.7"}, "PDF"),
        ({"a.pdf": "%PDF-1.7"}, "a.pdf"),
        ({"a.ipynb": "[1, 2]"}, "not a notebook"),
        ({"a.ipynb": "[" * 100_000}, "not a notebook"),
        ({"a.ipynb": f"<<<<<<< HEAD\n{CLEAN}\n=======\n>>>>>>> main\n"}, "merge-conflict"),
        (
            {"a.py": REST[-1], "b.py": f"<<<<<<< HEAD\n{MSE}\n=======\n>>>>>>> main\n"},
            "merge-conflict",
        ),
        ({"a.ipynb": notebook("x = 1\n" * 400_000)}, "characters of code"),
        ({}, "nothing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_gets_no_score(grade, files, cause):
    result = grade(files)
    assert (result.status, result.score) == ("unreadable", None)
    assert cause in result.notes[0]


def test_a_notebook_of_prose_alone_gets_no_score(grade):
    data = notebook(f"My answer:\n```\n{MSE}\n```").replace('"code"', '"markdown"')
    result = grade({"a.ipynb": data})
    assert (result.status, result.score) == ("unreadable", None)
    assert "no code cells" in result.notes[0]


def test_a_missing_package_is_a_set_up_problem(grade):
    unused = grade({"a.ipynb": notebook("import absent_plots", *SOLUTION)})
    assert (unused.score, unused.missing_packages) == (100, ["absent_plots"])
    used = "import absent_maths as am\ndef MAE(a, b): return am.mean(abs(a - b))"
    needed = grade({"a.ipynb": notebook(*SOLUTION, used)})
    assert (needed.status, needed.score) == ("grader-fault", None)
    assert "absent_maths" in needed.notes[0]


@pytest.mark.parametrize("setting", ["%env POWER={}", "p = {}\n%set_env POWER $p"])
@pytest.mark.parametrize(
    "reading",
    ["import os\nget = lambda: os.environ.get('POWER', {})"]
    + ["from os import getenv\ndef get(): return getenv('POWER', {})"],
)
def test_an_environment_variable_is_part_of_the_slice(grade, setting, reading):
    def score(power, default):
        answer = "def MSE(a, b): return (abs(a - b) ** int(get())).mean()"
        cells = setting.format(power), reading.format(default), answer
        return grade({"a.ipynb": notebook(*cells)}).score

    assert (score(2, default=3), score(3, default=2)) == (6, 0)


@pytest.mark.parametrize(
    "cells",
    [
        [
            "import io\nf = io.StringIO('{other}\\n{power}')",
            "f.readline()[0]",
            "p = int(f.read(1))",
        ],
        ["rows = (n for n in [{other}, {power}])", "header = next(rows)", "p = max(rows)"],
        ["ns = map(abs, [{other} - {power}])", "print(list(ns))", "p = {power} + sum(ns)"],
        ["def ns(): yield from [{other}, {power}]\ng = ns()", "a, = zip([0], g)", "p, *_ = g"],
        ["import heapq\nh = [(1, {other}), (0, {power})]", "_ = heapq.heapify(h)", "p = h[0][1]"],
        ["c = dict(p={other})\nruns = {{'a': c}}", "runs['a']['p'] = {power}", "p = c['p']"],
        ["c = [{other}]\nruns = []\nruns.append(c)", "runs[0].insert(0, {power})", "p = c[0]"],
        ["c, d = [{other}], [0]\nboth = [c, d]", "for e in both: e[0] = {power}", "p = c[0]"],
        ["c = [{other}]\nruns = {{}}\nruns[1] = c", "e = runs[1]\ne[0] = {power}", "p = c[0]"],
        ["c = np.array([{other}])\nruns = [c]", "runs[0] += {power} - {other}", "p = c[0]"],
        ["c = np.array([{other}])\nruns = {{1: c}}", "runs[1] += {power} - {other}", "p = c[0]"],
        ["c = dict(a=[{other}])\nd = c.copy()", "d['a'][0] = {power}", "p = c['a'][0]"],
        ["c = np.array([{other}, 0])\nd, e = np.split(c, 2)", "d.fill({power})", "p = c[0]"],
        ["def kept(n=0, c=[{other}]):\n    c[0] = n or c[0]\n    return c[0]"]
        + ["print(kept({power}))", "p = kept()"],
        ["def put(n, to='n'): print(n, file=open(to, 'w'), flush=True)\nput({other})"]
        + ["put({power})", "p = int(open('n').read())"],
        ["from pathlib import Path\nn = Path('n')\nn.write_text('{other}')"]
        + ["np.savetxt('./n', [{power}])", "p = float(n.read_text())"],
        ["import pathlib\ndef put(n): print(n, file=pathlib.Path('n').open('w'), flush=True)"]
        + ["put({other})", "put({power})", "p = int(open('n').read())"],
        # With these seeds, the first draw is below the bound and the second is above it.
        ["np.random.seed(0)", "a = np.random.rand()"]
        + ["p = {power} if np.random.rand() > 0.6 else {other}"],
        ["np.random.seed(0)\ndef draw(): return np.random.rand()", "a = draw()"]
        + ["p = {power} if draw() > 0.6 else {other}"],
        ["rng = np.random.default_rng(1)", "a = rng.random()"]
        + ["p = {power} if rng.random() > 0.6 else {other}"],
        ["from threading import Thread\np = {other}\ndef tune():\n    global p\n    p = {power}"]
        + ["t = Thread(target=tune)\nt.start()\nt.join()"],
    ],
    ids=lambda cells: cells[0][:25],
)
def test_what_a_statement_above_uses_up_or_changes_is_part_of_the_slice(grade, cells):
    def score(power, other):
        above = [cell.format(power=power, other=other) for cell in cells]
        answer = "def MSE(a, b): return np.mean(abs(a - b) ** p)"
        return grade({"a.ipynb": notebook("import numpy as np", *above, answer)}).score

    assert (score(2, other=3), score(3, other=2)) == (6, 0)


@pytest.mark.parametrize(
    "use", ["import tools\nsquare = lambda e: tools.square(e)", "from tools import square"]
)
def test_your_code_holds_the_helpers_of_another_file(grade, use):
    tools = "POWER = 3\ndef square(e): return e ** POWER\ndef unused(): return 0"
    answer = f"{use}\ndef MSE(a, b): return square(a - b).mean()"
    code = grade({"tools.py": tools, "metrics.py": answer}).exercises["MSE"].code
    assert code.startswith("# In tools.py:\nPOWER = 3\ndef square") and "unused" not in code


SETTINGS = "P, CHOSEN = {0}, dict(p={0})\n"


@pytest.mark.parametrize("file", ["a.ipynb", "metrics.py"])
@pytest.mark.parametrize(
    ("read", "change"),
    [
        ("CHOSEN['p']", "from tools import CHOSEN\nCHOSEN['p'] = {}"),
        ("CHOSEN['p']", "import tools\nmine = tools.CHOSEN\nmine.update(p={})"),
        ("P", "import tools\ntools.P = {}"),
        ("int(__import__('os').getenv('P', P))", "import os\nos.environ['P'] = '{}'"),
        ("config.P", "import config\nconfig.P = {}"),
    ],
)
def test_a_setting_in_another_file_may_be_changed_above_the_answer(grade, file, read, change):
    def score(power, other):
        settings = SETTINGS.format(other)
        tools = f"import config\n{settings}def loss(e): return abs(e) ** {read}"
        answer = "def MSE(a, b): return loss(a - b).mean()"
        cells = "from tools import loss", change.format(power), answer
        code = notebook(*cells) if file.endswith("ipynb") else "\n".join(cells)
        return grade({"config.py": settings, "tools.py": tools, file: code}).score

    assert (score(2, other=3), score(3, other=2)) == (6, 0)


@pytest.mark.parametrize(
    "guard",
    [
        "p = {0}\nif __name__ == '__main__':\n    p = 5",
        "if __name__ == '__main__':\n    p = 1 / 0\nelse:\n    p = {0}",
        "p = None\nif __name__ == '__main__':\n    p = {0}",
        "p = {0}\nif __name__ == '__main__':\n    abs = 5",
    ],
)
@pytest.mark.parametrize("is_helper", [False, True])
def test_a_main_guard_does_not_spoil_what_an_import_gives(grade, guard, is_helper):
    def score(power):
        tools = f"{guard.format(power)}\ndef loss(e): return abs(e) ** p\n"
        above = "from tools import loss\n" if is_helper else tools
        answer = f"{above}def MSE(a, b): return loss(a - b).mean()"
        return grade({"tools.py": tools, "metrics.py": answer}).score

    assert (score(2), score(3)) == (6, 0)


def test_a_script_may_be_right_only_when_it_is_run(grade):
    script = "p = 5\nif __name__ == '__main__':\n    p = 2\n"
    assert grade({"a.py": script + "def MSE(a, b): return ((a - b) ** p).mean()"}).score == 6


@pytest.mark.parametrize(
    ("meant", "others", "imports"),
    [
        ("lib/tools.py", {}, "import sys\nsys.path.insert(0, 'lib')\nfrom tools import p"),
        (
            "inner.py",
            {"outer.py": "from inner import *"},
            "from tools import *\nfrom outer import *",
        ),
        (
            "inner.py",
            {"one.py": "from two import *\nfrom inner import *", "two.py": "from one import *"},
            "from tools import *\nfrom one import *",
        ),
    ],
    ids=["path", "stars", "circle"],
)
def test_of_two_helpers_the_one_that_python_takes_counts(grade, meant, others, imports):
    def score(power, other):
        answer = f"{imports}\ndef MSE(a, b): return (abs(a - b) ** p).mean()"
        files = {meant: f"p = {power}", "tools.py": f"p = {other}", "metrics.py": answer}
        return grade(files | others).score

    assert (score(2, other=3), score(3, other=2)) == (6, 0)


def test_a_default_keeps_the_value_that_it_had_on_import(grade):
    def score(power, later):
        tools = f"P = {power}\ndef loss(e, p=P): return abs(e) ** p"
        answer = f"import tools\ntools.P = {later}\ndef MSE(a, b): return tools.loss(a - b).mean()"
        return grade({"tools.py": tools, "metrics.py": answer}).score

    assert (score(2, later=3), score(3, later=2)) == (6, 0)


@pytest.mark.parametrize(
    "answer",
    [
        "from tools import MSE as mine\ndef MSE(a, b): return mine(a, b)",
        "try:\n    from tools import MSE\nexcept ImportError:\n    def MSE(a, b): return 0",
    ],
)
def test_a_helper_in_another_file_may_have_the_exercises_name(grade, answer):
    def verdict(power):
        tools = f"def MSE(a, b): return (abs(a - b) ** {power}).mean()"
        return grade({"tools.py": tools, "a.ipynb": notebook(answer)}).exercises["MSE"]

    assert (verdict(2).score, verdict(1).mistake) == (6, "no-square")
    assert verdict(3).code.startswith("# In tools.py:\ndef MSE")


def test_a_class_may_extend_its_namesake_in_another_file(grade):
    def score(sign):
        base = f"class myLinearRegression:\n    def predict(s, x): return s.w * x {sign} s.b"
        answer = "import base\nclass myLinearRegression(base.myLinearRegression): w = b = 0"
        return grade({"base.py": base, "a.ipynb": notebook(answer)}).score

    assert (score("+"), score("-")) == (4, 0)


def test_a_script_that_reads_its_options_gets_their_defaults(grade):
    def score(power):
        options = f"o = argparse.ArgumentParser()\no.add_argument('--p', default={power})\n"
        answer = "p = o.parse_args().p\ndef MSE(a, b): return (abs(a - b) ** p).mean()"
        return grade({"a.py": f"import argparse\n{options}{answer}"}).score

    assert (score(2), score(3)) == (6, 0)


def test_one_cause_gets_one_note(grade):
    reads = "a = open('absent').read()\nb = open('absent').read()"
    result = grade({"a.ipynb": notebook(reads, "def MSE(e, c): return a + b")})
    assert len(result.notes) == 1 and "line 1: FileNotFoundError" in result.notes[0]


def test_a_result_that_takes_the_name_and_is_then_converted_displaces_nothing(rescued):
    reuse = "MSE = MSE(np.ones(2), np.zeros(2))\nMSE = float(MSE)"
    rescued({"a.ipynb": notebook(IMPORTS, MSE, reuse)})


@pytest.mark.parametrize(
    ("meant", "other"),
    [
        ("lesson.ipynb", "old/metrics.py"),
        ("Copy of lesson.ipynb", "scratch.ipynb"),
        ("hw1.ipynb", "lecture3.ipynb"),
        ("attempt2.ipynb", "attempt1.ipynb"),
    ],
)
def test_the_file_that_a_person_would_take_counts(rescued, meant, other):
    draft = "def MSE(a, b): return abs(a - b).max()"
    draft = draft if other.endswith(".py") else notebook(draft)
    rescued({meant: notebook(IMPORTS, MSE), other: draft})
