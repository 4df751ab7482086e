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
def passes(grade):
    """Grades work whose MSE is right, and its twin, which sums where it should average."""

    def passes(files, **limits):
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

    return passes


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
def test_what_precedes_a_definition_in_its_cell(passes, before):
    result = passes({"a.ipynb": notebook(IMPORTS, f"{before}\n{MSE}")}, cell_seconds=1)
    assert (result.notes, result.attention, result.missing_packages) == ([], [], [])


@pytest.mark.parametrize(
    "cells",
    [
        ["1 / 0\nimport numpy as npy", MSE.replace("np.", "npy.")],
        ["import nothing_of_the_kind, numpy as npy", MSE.replace("np.", "npy.")],
        ["x = 1\n y = 2\nimport numpy as npy", MSE.replace("np.", "npy.")],
        [IMPORTS, ">>> " + MSE.replace("\n", "\n... ")],
        [IMPORTS, MSE, "for np in range(3): pass"],
        [IMPORTS, "  " + MSE.replace("\n", "\n  ")],
        [IMPORTS, "%%bash\nrm -r *", "text = '''\nnot (code\n'''\nwhat is this\n" + MSE],
        [IMPORTS, "MSE = lambda a, b: np.mean((a - b) ** 2)"],
        [IMPORTS, "import functools\n@functools.partial\n" + MSE],
        [IMPORTS, WRONG_MSE, MSE],
        [IMPORTS, MSE, STUB],
        [IMPORTS, MSE, "MSE = MSE(np.ones(2), np.zeros(2))"],
        [IMPORTS, MSE, "from sklearn.metrics import mean_squared_error as MSE"],
        [IMPORTS, MSE, "del MSE"],
        [IMPORTS, "def MSE(a, b): return sum((a - b) ** 2) / len(a)", "sum = 0"],
        [IMPORTS, "def f(r): return r", "f = np.square", "def MSE(a, b): return f(a - b).mean()"],
        [f"%%writefile mine.py\n{IMPORTS}\n{MSE}", "from mine import *"],
        [IMPORTS, "from fitgrade import check", MSE, "check('MSE')", "MSE = 0"],
        [IMPORTS, "p = 2", MSE.replace("** 2", "** p"), "for p in range(6): pass"],
        [MSE],
        [IMPORTS, "def MSE(a, b):\n    r = %time a - b\n    return np.mean(r**2)"],
        [IMPORTS, *["while True: pass", "x = sum(range(10**12))"] * 2, MSE],
    ],
    ids=lambda cells: cells[-1][:25],
)
def test_names_and_order(grade, cells):
    assert grade({"a.ipynb": notebook(*cells)}, cell_seconds=0.5).score == 6


@pytest.mark.parametrize(
    "cells",
    [
        ["1 / 0\nTWO = 2", MSE.replace("** 2", "** TWO")],
        ["p = 1", "def MSE(a, b): return np.mean(abs(a - b) ** p)", "1 / 0\np = 2"],
        [MSE.replace("-", "\u2212")],
        [MSE + "\n  print(MSE)"],
        [MSE, "def MSE(w, b, x, y): return np.mean((w * x + b - y) ** 2)"],
        [f"{MSE}\nMSE = MSE(np.ones(2), np.zeros(2))"],
        [WRONG_MSE, f"1 / 0\n{MSE}"],
    ],
    ids=lambda cells: cells[-1][-25:],
)
def test_what_fails_in_jupyter_fails_here(grade, cells):
    result = grade({"a.ipynb": notebook(IMPORTS, *cells)})
    assert result.score == 0 and result.exercises["MSE"].status != "not-started"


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
        ["2", "def MSE(a, b, p=_): return np.mean((a - b) ** p)"],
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
def test_what_works_in_jupyter_is_right_and_needs_no_look(passes, cells):
    assert passes({"a.ipynb": notebook(IMPORTS, *cells)}).attention == []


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
def test_a_side_piece_does_not_displace_the_notebook(passes, name, line):
    other = "import numpy\ndef MSE(a, b): return numpy.average((a - b) ** 2)"
    passes({"a.ipynb": notebook(IMPORTS, line, MSE), name: other})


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
def test_an_allowance_neither_drops_part_of_an_answer_nor_invents_a_value(grade, answer):
    verdict = grade({"a.ipynb": notebook(IMPORTS, answer)}).exercises["MSE"]
    assert (verdict.score, verdict.status) == (0, "crashed")


def test_a_cause_is_given_once_and_only_if_it_bears_on_an_answer(grade):
    table = "import pandas as pd\ntable = pd.read_csv('gone.csv')"
    noise = [f"table.head({n})" for n in range(50)]
    result = grade({"a.ipynb": notebook(IMPORTS, table, *noise, MSE.replace("MSE", "mse"))})
    assert result.notes == ["mse is defined, but the exercise is named MSE."]
    uses = "n = len(table)\nm = n + 1", "def MSE(a, b): return m", "def MAE(a, b): return n"
    result = grade({"a.ipynb": notebook(table, *noise, *uses)})
    (note,) = result.notes
    assert note.startswith("`table = pd.read_csv('gone.csv')` (a.ipynb, cell 1, line 2) fails")
    assert "because   a.ipynb, cell 1, line 2 fails" in result.exercises["MSE"].message


def test_no_text_shows_a_path_of_this_machine(grade):
    answer = (
        "import os\nfrom numpy import gone\ndef MSE(a, b):\n    print(os.getcwd())\n    return gone"
    )
    text = repr(grade({"a.py": answer}))
    assert "cannot import name" in text
    assert "site-packages" not in text and tempfile.gettempdir() + "/" not in text


def test_the_code_that_is_shown_has_what_the_answer_mentions(grade):
    model = "class myLinearRegression:\n    def __init__(self): self.w = START\n"
    model += "    def fit(self, x, y): self.b = middle(y)"
    cells = "START = 1\nunused = 2", "def middle(v): return v.mean()", "print('hello')", model
    code = grade({"a.ipynb": notebook(*cells)}).exercises["myLinearRegression"].code
    assert code == f"START = 1\ndef middle(v): return v.mean()\n\n{model}"


@pytest.mark.parametrize(
    ("file", "line"), [("more.ipynb", "%run more.ipynb"), ("lib/more.py", "%run ./lib/more.py")]
)
def test_another_file_may_be_run(passes, file, line):
    helper = "def sq(r): return r**2"
    cells = IMPORTS, line, "def MSE(a, b): return np.mean(sq(a - b))"
    passes({"a.ipynb": notebook(*cells), file: notebook(helper) if "ipynb" in file else helper})


def test_a_marimo_notebook(passes):
    cell = indent(MSE, "    ")
    passes(
        {
            "a.py": "import marimo\napp = marimo.App()\n"
            f"@app.cell\ndef _(np):\n{cell}\n    return (MSE,)\n"
            "@app.cell\ndef _():\n    import numpy as np\n    return (np,)\n"
        }
    )


def test_an_answer_that_is_indented_into_another_is_pointed_out(grade):
    result = grade({"a.py": "def MAE(a, b):\n    return 0\n" + indent(MSE, "    ")})
    assert "MSE is indented within MAE" in result.notes[0] and result.attention


def test_notes_are_no_answer_and_a_word_is_not_found_within_a_name(passes):
    passes({"hw.ipynb": notebook(IMPORTS, MSE), "notes.txt": f"{IMPORTS}\n{WRONG_MSE}"})
    passes(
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
    ("path", "line"),
    [
        ("lib/mine.py", "from mine import error"),
        ("mine/mine.py", "from mine.mine import error"),
        ("z/mine.py", "import sys\nsys.path.append('z')\nfrom mine import error"),
    ],
)
def test_a_helper_is_found_in_another_folder(passes, path, line):
    helpers = {"old/mine.py": "error = None", path: f"{IMPORTS}\n{MSE.replace('MSE', 'error')}"}
    cells = IMPORTS, line, "def MSE(a, b): return error(a, b)", *REST
    assert passes(dict(sorted(helpers.items())) | {"a.ipynb": notebook(*cells)}).score == 100


def test_an_answer_that_does_not_parse_shows_its_line(grade):
    broken = SCRIPT.replace(
        "np.abs(estimated_y - correct_y).mean()", "np.abs(estimated_y -).mean()"
    )
    result = grade({"a.py": broken})
    assert not_passed(result) == {"MAE": "crashed"}
    line = broken.splitlines().index("    return np.abs(estimated_y -).mean()") + 1
    assert f"a.py, line {line}" in result.exercises["MAE"].message


def test_a_name_in_another_letter_case_is_pointed_out(grade):
    notes = grade({"a.py": "def mae(a, b): return 0"}).notes
    assert notes == ["mae is defined, but the exercise is named MAE."]


def test_files_beside_the_notebook_are_in_its_folder(passes):
    cells = (
        "from helper import np",
        "TWO = int(open('two.txt').read())",
        MSE.replace("** 2", "** TWO"),
    )
    files = {"hw/a.ipynb": notebook(*cells, *REST), "hw/two.txt": "2", "hw/helper.py": IMPORTS}
    assert passes(files).score == 100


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
    needed = grade({"a.ipynb": notebook(STUB.replace("MSE", "MAE"), used)})
    assert (needed.status, needed.score) == ("grader-fault", None)
    assert "absent_maths" in needed.notes[0]


@pytest.mark.parametrize(
    "use", ["import tools\nsquare = lambda e: tools.square(e)", "from tools import square"]
)
def test_your_code_holds_the_helpers_of_another_file(grade, use):
    tools = "POWER = 3\ndef square(e): return e ** POWER\ndef unused(): return 0"
    answer = f"{use}\ndef MSE(a, b): return square(a - b).mean()"
    code = grade({"tools.py": tools, "metrics.py": answer}).exercises["MSE"].code
    assert code.startswith("# In tools.py:\nPOWER = 3\ndef square") and "unused" not in code


@pytest.mark.parametrize(
    "guard",
    [
        "p = {0}\nif __name__ == '__main__':\n    p = 5",
        "if __name__ == '__main__':\n    p = 1 / 0\nelse:\n    p = {0}",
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
    assert len(result.notes) == 1 and "line 1) fails: FileNotFoundError" in result.notes[0]


def test_a_result_that_takes_the_name_and_is_then_converted_displaces_nothing(passes):
    reuse = "MSE = MSE(np.ones(2), np.zeros(2))\nMSE = float(MSE)"
    passes({"a.ipynb": notebook(IMPORTS, MSE, reuse)})


@pytest.mark.parametrize(
    ("meant", "other"),
    [
        ("lesson.ipynb", "old/metrics.py"),
        ("Copy of lesson.ipynb", "scratch.ipynb"),
        ("hw1.ipynb", "lecture3.ipynb"),
        ("attempt2.ipynb", "attempt1.ipynb"),
    ],
)
def test_the_file_that_a_person_would_take_counts(passes, meant, other):
    draft = "def MSE(a, b): return abs(a - b).max()"
    draft = draft if other.endswith(".py") else notebook(draft)
    passes({meant: notebook(IMPORTS, MSE), other: draft})


def test_a_draft_never_earns_points_unseen(passes):
    (flag,) = passes({"a.ipynb": notebook(IMPORTS, MSE, "def MSE(a, b): return (a -")}).attention
    assert (
        flag == "The last MSE, in a.ipynb, cell 3, line 1, does not run, so an earlier one counts."
    )


def test_a_script_may_have_its_answers_under_a_main_guard(passes):
    script = "if __name__ == '__main__':\n    " + SCRIPT.replace("\n", "\n    ")
    assert passes({"a.py": script}).score == 100


def test_a_helper_in_another_file_keeps_its_own_namesake(grade):
    own = "def design_matrix(r): return r**2\ndef MSE(a, b): return design_matrix(a - b).mean()"
    answer = f"{IMPORTS}\ndef design_matrix(X): return np.c_[np.ones(len(X)), X]"
    assert grade({"metrics.py": own, "multiple_regression.py": answer}).score == 12


def test_lines_keep_their_numbers_below_blank_ones(grade):
    verdict = grade({"a.ipynb": notebook("\n\ndef MSE(a, b):\n    return 1 / 0")}).exercises["MSE"]
    assert verdict.line == 4 and "return 1 / 0" in verdict.message


def test_a_wrong_answer_that_reads_a_global_makes_no_circle(grade):
    wrong = "def MSE(a, b): return np.sum((a - b) ** 2) / len(y)"
    demo = "y = np.ones(9)\ny = y * RMSE(y, 0 * y)"
    result = grade({"a.ipynb": notebook(*SOLUTION, "y = np.ones(9)", wrong, demo)})
    assert (result.score, not_passed(result)) == (94, {"MSE": "failed"})
