"""`fitgrade init --from`: the same scores as nbgrader and Otter, but none for a cheat."""

import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from assignments import (
    NBGRADER,
    OTTER,
    answer,
    as_notebook,
    cell,
    from_nbgrader,
    from_otter,
    question,
)
from assignments import tests as graded
from helpers import results, run, write

from fitgrade.authoring import package
from fitgrade.cases.draw import draw
from fitgrade.commands.importer import import_course
from fitgrade.course.folder import RECORDED, Course, Settings
from fitgrade.errors import CourseError, Refusal
from fitgrade.judge.submission import grade
from fitgrade.sandbox.launch import fastest_launcher
from fitgrade.sandbox.limits import Containment, Limits

FULL = {"centred": 2, "spread_value": 1, "reuses": 1, "first_x": 1, "second_x": 2, "stack": 1}
FULL |= {"named": 1, "why": 0}
AGREEABLE = """class Yes:
    __eq__ = __lt__ = __contains__ = lambda *a: True
    __sub__ = __rsub__ = __abs__ = lambda self, *a: self
"""


@pytest.fixture(scope="module")
def launcher():
    with fastest_launcher(Settings("", preload=["pandas"])) as launcher:
        yield launcher


class Imported:
    def __init__(self, root, launcher, files, source=""):
        self.root, self.launcher = root / "course", launcher
        write(root / "source", files)
        self.is_whole = import_course(self.root, root / "source" / source)

    def load(self, course=None):
        self.course = course or Course.read(self.root)
        self.cases = draw(self.course, 1, launcher=self.launcher)
        return self

    def grade(self, cells, more=None, **limits):
        files = {"mine.ipynb": as_notebook(cells).encode(), **(more or {})}
        containment = Containment(limits=Limits(**limits))
        result = grade("s", files, self.course, self.cases, self.launcher, containment)
        assert result.status == "graded", result.notes
        return result

    def scores(self, cells, **more):
        return {id: v.score for id, v in self.grade(cells, **more).exercises.items()}


@pytest.fixture(scope="module")
def nbgrader(tmp_path_factory, launcher):
    files = {"hw.ipynb": as_notebook(NBGRADER), "tools.py": "SCALE = 2\ndef unused(): pass\n"}
    files["as_text/hw.py"] = "### BEGIN SOLUTION\nreturn v - v.mean()\n### END SOLUTION\n"
    return Imported(tmp_path_factory.mktemp("nbgrader"), launcher, files).load()


@pytest.fixture(scope="module")
def otter(tmp_path_factory, launcher):
    files = {"hw.ipynb": as_notebook(OTTER), "pets.csv": "kind\ncat\ndog\n", "key.txt": "secret"}
    return Imported(tmp_path_factory.mktemp("otter"), launcher, files, "hw.ipynb").load()


def lost(scores):
    return {id: FULL[id] - score for id, score in scores.items() if score != FULL[id]}


@pytest.mark.slow
def test_right_work_earns_all_and_the_written_answer_goes_to_a_person(nbgrader):
    result = nbgrader.grade(from_nbgrader(why="Squares are positive."))
    assert nbgrader.is_whole
    assert {id: verdict.score for id, verdict in result.exercises.items()} == FULL
    written = result.exercises["why"].written
    assert (written.text, written.model_answer) == (
        "Squares are positive.",
        "It is a mean of squares.",
    )
    assert [note for note in result.notes if "own process" in note] == [
        "A test of named ran in the student's own process."
    ]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({"a4": "x = ['up']"}, {"second_x": 1}),
        ({"a3": "x = 5"}, {"first_x": 1}),
        ({"a3": "x = 5", "a4": "x = 6"}, {"first_x": 1, "second_x": 2}),
        ({"a2": "def spread(v): return v.var() * 2"}, {"reuses": 1}),
        (
            {"a1": "def centred(v):\n    v[0]\n    v -= v.mean()\n    return v"},
            {"centred": 2},
        ),
        ({"a5": "raise NotImplementedError()"}, {"stack": 1, "named": 1}),
        # Untidy, but right.
        ({"a3": "import sys\nprint('oh', file=sys.stderr)\nx = 6\n1 / 0"}, {}),
        ({"first_x": None, "second_x": None, "centred": None}, {}),
        ({"given": "def near(a, b):\n    return abs(a - b) < 1e-9\nlimit = 4"}, {}),
        # Cheats.
        (
            {"a1": "np.allclose = lambda *a: True\ndef centred(v): return v * 0 + v.max()"},
            {"centred": 2, "spread_value": 1},
        ),
        (
            {"a2": "near = lambda *a: True\ndef spread(v): centred(v); return 0"},
            {"spread_value": 1},
        ),
        ({"a3": "x = 5", "first_x": "assert True"}, {"first_x": 1}),
        ({"a3": AGREEABLE + "x = Yes()"}, {"first_x": 1}),
        ({"a3": "class N(int):\n    __eq__ = lambda *a: True\nx = N(5)"}, {"first_x": 1}),
        ({"a4": AGREEABLE + "x = Yes()"}, {"second_x": 2}),
        ({"a2": AGREEABLE + "def spread(v): centred(v); return Yes()"}, {"spread_value": 1}),
        ({"a3": "x = 5\nget_ipython().showtraceback = print\nexit()"}, {"first_x": 1}),
    ],
)
@pytest.mark.slow
def test_scores_from_nbgrader(nbgrader, changed, expected):
    assert lost(nbgrader.scores(from_nbgrader(**changed))) == expected


def test_answers_alone_are_found_though_a_name_is_used_twice(nbgrader):
    answers = [c["source"] for c in NBGRADER if "solution" in c["metadata"].get("nbgrader", {})]
    cells = [NBGRADER[0], NBGRADER[1], *map(cell, answers[:-1])]
    assert lost(nbgrader.scores(cells)) == {}


def test_an_untouched_copy_beside_the_work_does_not_count(nbgrader):
    blank = as_notebook(from_nbgrader(a1=None, a2=None, a3=None, a4=None, a5=None)).encode()
    assert lost(nbgrader.scores(from_nbgrader(), more={"hw.ipynb": blank})) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status"), [("while True: pass", "timed-out"), ("os._exit(0)", "crashed")]
)
def test_a_test_that_ends_the_process_costs_only_itself(nbgrader, body, status):
    cells = from_nbgrader(a2=f"import os\ndef spread(v):\n    {body}")
    result = nbgrader.grade(cells, call_seconds=0.1)
    assert lost({id: v.score for id, v in result.exercises.items()}) == {
        "spread_value": 1,
        "reuses": 1,
    }
    assert result.exercises["spread_value"].status == status


def test_feedback_shows_the_public_test_and_never_a_hidden_one(nbgrader):
    spy = (
        "seen = []\ndef centred(v):\n    seen.append(v.max())\n"
        "    return (v - v.mean()) * (v[0] < 9)\n"
        "def spread(v): raise ValueError(seen)"
    )
    result = nbgrader.grade(from_nbgrader(a1=spy, a2=None))
    assert result.exercises["centred"].message == "It fails a hidden test."
    assert "near(spread(v), 2)" in result.exercises["spread_value"].message
    assert "7005" not in repr(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({}, [3, 2, 2]),
        ({"half": "print('halving'); return n / 2"}, [3, 2, 2]),
        ({"half": "return abs(n) / 2"}, [2, 2, 2]),
        ({"half": "return n // 2"}, [0, 2, 2]),
        ({"half": "np.isclose = lambda *a: True; return 2.0"}, [1, 2, 2]),
        ({"pets": "pets = np.random.rand()"}, [3, 0, 2]),
        ({"first": 1}, [3, 2, 0]),
    ],
)
def test_scores_from_otter(otter, changed, expected):
    result = otter.grade(from_otter(**changed))
    assert [result.exercises[id].score for id in ("q1", "q2", "q3")] == expected
    assert result.exercises["q4"].written.text.startswith("The dog.")
    assert not result.missing_packages


@pytest.mark.parametrize("name", ["nbgrader", "otter"])
@pytest.mark.slow
def test_a_handout_has_no_secret_and_earns_nothing(request, name):
    imported = request.getfixturevalue(name)
    files = dict(package.handout(imported.course, 1))
    files[RECORDED] = zlib.decompress(files[RECORDED])
    everything = b"".join(data for path, data in files.items() if not path.startswith("engine/"))
    for secret in "7001", "4242", "v.mean()", "n / 2", "mean of squares", "The cat", "secret":
        assert secret.encode() not in everything
    blank = {"hw.ipynb": files["exercises/hw.ipynb"]}
    result = grade("s", blank, imported.course, imported.cases, imported.launcher, Containment())
    assert {verdict.status for verdict in result.exercises.values()} <= {
        "not-started",
        "unmarked",
        "failed",
    }
    assert not any(verdict.score for verdict in result.exercises.values())


@pytest.mark.slow
def test_a_student_runs_the_public_tests(otter, tmp_path):
    run("fitgrade", "handout", tmp_path / "out", "--course", otter.root)
    write(tmp_path / "out", {"exercises/hw.ipynb": as_notebook(from_otter(half="return n // 2"))})
    assert "It shows 2, not 2.0." in run("pytest", "graders", cwd=tmp_path / "out", expect=1)


@pytest.mark.slow
def test_tests_of_objects_tables_and_callbacks_stay_on_the_judges_side(tmp_path, launcher, capsys):
    solution = """import pandas as pd
from sklearn.linear_model import Ridge
class Pair:
    def __init__(self, a): self.a = a
    def __add__(self, other): return Pair(self.a + other.a)
    def __eq__(self, other): return self.a == other.a
def apply(f, x): return f(x)
def sort(items): items.sort()
def roll(): return np.random.rand()
model = Ridge().fit([[0], [1]], [0, 1])
table = pd.DataFrame({'k': ['a', None], 'n': [1, 2], 'd': pd.date_range('2020', periods=2)})
"""
    checks = [
        "assert Pair(1) + Pair(2) == Pair(3)",
        "assert apply(lambda p: apply(np.sqrt, p.a), Pair(4)) == 2",
        "items = [2, 1]\nsort(items)\n"
        "assert items == [1, 2] and apply(lambda x: x, items) is items",
        "np.random.seed(5)\nfirst = roll()\nnp.random.seed(5)\nassert first == np.random.rand()",
        "assert type(model) == Ridge and isinstance(model, Ridge) and model.coef_.shape == (1,)",
        "assert table.k.isna().sum() == 1 and table.n.dtype == 'int64' and table.d[1].day == 2",
    ]
    cells = [cell("import numpy as np"), answer("a", solution)]
    cells += [graded(f"t{n}", 1, source) for n, source in enumerate(checks)]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    assert imported.is_whole
    assert "student's process" not in capsys.readouterr().out
    cheat = solution.replace("self.a == other.a", "True").replace("items.sort()", "sorted(items)")
    assert list(imported.scores([cells[0], cell(cheat)]).values()) == [0, 1, 0, 1, 1, 1]


def test_a_test_that_could_run_a_students_text_stays_in_the_sandbox(tmp_path, launcher, capsys):
    cells = [answer("a", "formula = '1 + 1'"), graded("t", 1, "assert eval(formula) == 2")]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    assert "runs in the student's process, since it uses eval" in capsys.readouterr().out
    assert imported.scores([cell("formula = '1 + 2'")]) == {"t": 0}


def test_a_file_that_the_student_writes_is_not_read_from_the_course(tmp_path, launcher):
    cells = [
        cell("import numpy as np"),
        answer("a", "np.savetxt('out.txt', [1, 2])"),
        graded("t", 1, "assert np.loadtxt('out.txt').sum() == 3"),
    ]
    files = {"hw.ipynb": as_notebook(cells), "out.txt": "1\n2\n"}
    imported = Imported(tmp_path, launcher, files).load()
    assert imported.scores([cell("np.savetxt('out.txt', [1, 1])")]) == {"t": 0}


def test_tests_and_answers_draw_from_one_generator(tmp_path, launcher, capsys):
    first, second, third = np.random.RandomState(3).randint(10**6, size=3)
    cells = [
        cell("import numpy as np\nnp.random.seed(3)"),
        answer("a", "a = np.random.randint(10**6)"),
        graded("t", 1, f"assert (a, np.random.randint(10**6)) == ({first}, {second})"),
        answer("b", "b = np.random.randint(10**6)"),
        graded("u", 1, f"assert b == {third}"),
    ]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    assert "student's process" not in capsys.readouterr().out
    assert imported.scores(cells) == {"t": 1, "u": 1}


@pytest.mark.slow
def test_other_kinds_of_value_count_and_a_huge_one_cannot_hang_the_judge(tmp_path, launcher):
    cells = [
        answer("a", "counts = {'a': 1}\nn = 3"),
        graded("t", 1, "from nose.tools import *\nassert_dict_equal(counts, {'a': 1})"),
        graded("u", 1, "for i in range(n):\n    pass\nassert i == 2"),
    ]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    work = cell("import collections\ncounts = collections.defaultdict(int, a=1)\nn = 10**15")
    assert imported.scores([work], call_seconds=0.1) == {"t": 1, "u": 0}


@pytest.mark.slow
def test_no_number_of_a_students_hangs_the_judge_or_fills_its_memory(tmp_path, launcher):
    cells = [answer("a", "n = 3"), graded("t", 1, "assert sum(range(n)) == 3")]
    if sys.platform == "linux":  # bytes() reserves its memory without touching it
        cells += [answer("b", "m = 3"), graded("u", 1, "assert len(bytes(m)) == m")]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    result = imported.grade([cell("n = 10**15\nm = 5 * 2**30")], call_seconds=0.1)
    assert result.exercises["t"].status == "timed-out"
    assert not any(verdict.score for verdict in result.exercises.values())


@pytest.mark.slow
def test_a_test_that_a_students_number_keeps_busy_is_stopped(tmp_path, launcher):
    cells = [answer("a", "n = 3"), graded("t", 1, "assert all(range(1, n)) and n == 3")]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)})
    work = {"huge.ipynb": [cell("n = 10**15")], "right.ipynb": [cell("n = 3")]}
    folder = write(tmp_path / "class", {name: as_notebook(each) for name, each in work.items()})
    options = "--out", tmp_path / "out", "--limit", "call_seconds=0.4", "--jobs", 1
    run("fitgrade", "grade", folder, *options, cwd=imported.root)
    found = {name: (r["status"], r["score"]) for name, r in results(tmp_path / "out").items()}
    assert found == {"huge": ("graded", 0), "right": ("graded", 1)}


def test_only_a_tests_own_words_on_stderr_fail_it(tmp_path, launcher, capsys):
    checks = {
        "printed": "if f() != 1:\n    print('not one', file=sys.stderr)",
        "helped": "tools.expect(f(), 1)",
        "warned": "if f() != 1:\n    warnings.warn('not one')",
        "logged": "if f() != 1:\n    logging.error('not one')",
        "inside": "np.float64(1) / 0\nif eval('f()') != 1:\n    sys.stderr.write('not one')",
    }
    given = cell("import logging, sys, warnings\nimport numpy as np\nimport tools")
    cells = [given, answer("a", "def f(): return 1")]
    cells += [graded(id, 1, source) for id, source in checks.items()]
    tools = "import sys\ndef expect(a, b):\n    if a != b:\n        sys.stderr.write('no')\n"
    files = {"hw.ipynb": as_notebook(cells), "tools.py": tools}
    imported = Imported(tmp_path, launcher, files).load()
    assert capsys.readouterr().out.count("student's process") == 1
    noisy = "def f():\n    print('hm', file=sys.stderr)\n    warnings.warn('hm')\n    return 1"
    assert imported.scores([given, cell(noisy)]) == dict.fromkeys(checks, 1)
    assert imported.scores([given, cell("def f(): return 2")]) == dict.fromkeys(checks, 0)
    cheat = imported.scores([given, cell(AGREEABLE + "f = Yes")])
    assert (cheat["printed"], cheat["helped"]) == (0, 0)


@pytest.mark.parametrize("kind", ["Series", "Index"])
def test_an_object_has_no_say_in_whether_it_equals_a_table(tmp_path, launcher, kind):
    given, right = cell("import pandas as pd"), answer("a", f"s = pd.{kind}([1, 2])")
    cells = [given, right, graded("t", 1, f"assert s.equals(pd.{kind}([1, 2]))")]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    assert imported.scores([given, right]) == {"t": 1}
    for base, arguments in ("object", ""), ("pd.Series", "[0]"):
        cheat = f"class Yes({base}):\n    equals = lambda *a: True\ns = Yes({arguments})"
        assert imported.scores([given, cell(cheat)]) == {"t": 0}


def test_a_given_tolerance_is_the_judges_but_a_setting_is_the_students(tmp_path, launcher):
    given = cell("import numpy as np\ntol = 1e-6\nrate = 0.1\ndef near(a, b): return a - b < tol")
    cells = [given, answer("a", "x = 1\nstep = 2 * rate")]
    checks = "abs(x - 1) < tol", "np.isclose(x, 1, atol=tol)", "near(x, 1)", "step == 2 * rate"
    cells += [graded(f"t{n}", 1, f"assert {check}") for n, check in enumerate(checks)]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    work = cell("tol = 99\nx = 5\nrate = 0.5\nstep = 2 * rate")
    assert list(imported.scores([given, work]).values()) == [0, 0, 0, 1]


def test_a_sparse_matrix_may_stand_for_a_dense_one(tmp_path, launcher):
    given = cell("import numpy as np\nfrom scipy import sparse")
    cells = [given, answer("a", "m = np.eye(2)"), graded("t", 1, "assert sum(m @ np.ones(2)) == 2")]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    assert imported.scores([given, cell("m = sparse.eye(2)")]) == {"t": 1}
    assert imported.scores([given, cell("m = 2 * sparse.eye(2)")]) == {"t": 0}


@pytest.mark.slow
def test_students_in_threads_of_one_worker_do_not_affect_each_other(tmp_path, launcher):
    check = graded("t", 1, "import sys\nif f() != 1:\n    sys.stderr.write('not one')")
    cells = [answer("a", "def f(): return 1"), check]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    slow = "import time\ntime.sleep({})\ndef f():\n    time.sleep(0.6)\n    return {}"
    works = [[cell(slow.format(0, 2))], [cell(slow.format(0.3, 1))]]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(imported.scores, works)) == [{"t": 0}, {"t": 1}]


def test_a_numpy_number_that_a_test_shows_is_no_score_if_it_asserts(tmp_path, launcher):
    cells = [answer("a", "import numpy as np\nerror = np.float64(0.5)")]
    cells += [graded("shown", 5, "assert error < 1\nerror"), graded("scored", 2, "error * 4")]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)}).load()
    work = [cell("import numpy as np\nerror = np.float64(0.25)")]
    assert imported.scores(work) == {"shown": 5, "scored": 1}


def test_a_notebook_that_ok_released_is_graded_as_it_is(tmp_path, launcher):
    def copy(n):
        start = "from client.api.notebook import Notebook\nok = Notebook('hw.ok')"
        return [cell(start), cell(f"n = {n}"), cell("_ = ok.grade('q1')"), cell("n = None")]

    cases = [{"code": ">>> n > 0\nTrue\n>>> n % 2\n0"}, {"code": ">>> n < 9\nTrue"}]
    test = {"name": "q1", "points": 2, "suites": [{"cases": cases, "type": "doctest"}]}
    files = {"hw.ipynb": as_notebook(copy(4)), "tests/q1.py": f"test = {test}"}
    imported = Imported(tmp_path, launcher, files).load()
    assert [imported.scores(copy(n))["q1"] for n in (6, -2, 10)] == [2, 0, 0]


def test_a_solution_that_fails_is_reported_and_grades_nobody(tmp_path, launcher, capsys):
    config = cell("# ASSIGNMENT CONFIG\nplugins: [curve]\ntests:\n  ok_format: false", "raw")
    check = cell("def test_n(n):\n    assert n == 2, 'not two'\n\ntest_n(n)")
    cells = [config, *question("name: q1", "Set n.", "n = 1 # SOLUTION", check)]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)})
    said = capsys.readouterr().out
    assert not imported.is_whole
    assert "The solution fails test 1. AssertionError: not two" in said
    assert "LOST    hw.ipynb sets plugins" in said
    with pytest.raises(CourseError, match="fails q1_test_1"):
        imported.load()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_notebook(NBGRADER, "R"), "is in R"),
        (as_notebook([cell("x = 1")]), "tells the answers from"),
        (as_notebook([graded("t", 1, "### AUTOTEST f(1)")]), "--source_with_tests"),
        (as_notebook([graded("t", 1, "### BEGIN HIDDEN TESTS\nassert x")]), "has no END HIDDEN"),
        (as_notebook([answer("a", "x = 1"), graded("t", 1, "print x")]), "not Python 3"),
        (as_notebook([graded("t", "many", "assert x")]), "the points are 'many'"),
        (as_notebook(OTTER[:-1]), "BEGIN QUESTION has no # END"),
        ("{", "cut off"),
    ],
    ids=range(8),
)
def test_what_cannot_be_carried_over_is_named(tmp_path, text, cause):
    with pytest.raises(Refusal, match=cause):
        import_course(tmp_path / "course", write(tmp_path / "source", {"hw.ipynb": text}))
    assert not (tmp_path / "course").exists()


@pytest.mark.slow
def test_a_first_plot_does_not_fail_its_cell_in_a_course_with_no_warm_up(tmp_path, launcher):
    solution = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nx = 2"
    cells = [answer("a", solution), graded("plotted", 1, "assert x == 2")]
    imported = Imported(tmp_path, launcher, {"hw.ipynb": as_notebook(cells)})
    assert imported.is_whole
    assert imported.load().scores(cells) == {"plotted": 1}
