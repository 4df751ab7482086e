"""The search for the smallest change that makes a wrong answer right."""

import pytest
from helpers import notebook

from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.judge.repairs import Repairs
from fitgrade.judge.submission import grade as grade_files
from fitgrade.repair.lines import look_at
from fitgrade.repair.search import Result, Search, SearchHints
from fitgrade.repair.source import Source
from fitgrade.reports.ci import github_log
from fitgrade.results.record import LineEdit
from fitgrade.sandbox.limits import Containment, Limits

GRADERS = """
from fitgrade.course import Choice, Data, Exercise, Notebook, Tested, Variable, equal, shows

LISTS = Data(ladder=[([1, 2],), ([3, 1, 4],), ([],), ([-5, 2, 9, 7],)])
total = Exercise("total", points=1, forbid=["statistics.*"])
twice = Exercise("twice", points=1)
gap = Variable("gap", points=1)
pick = Choice("pick", points=1, options=[1, 2, 3])

@total.check(LISTS)
def adds(student, reference, items):
    equal(student.total(items), reference.total(items))

@twice.check(LISTS)
def doubles(student, reference, items):
    equal(student.twice(items), reference.twice(items))
"""
HIDDEN = """
from fitgrade.course import Data, equal
from test_all import total

@total.check(Data(ladder=[([100, 200],)]))
def large(student, reference, items):
    equal(student.total(items), 300)
"""
GIVEN = "low, high = 3, 10"
SOLVED = [
    "def total(items):\n    return sum(items)",
    "def twice(items):\n    return 2 * sum(items)",
    "gap = high - low",
    "pick = 2",
]
LOOP = "def total(items):\n    result = 0\n    for item in items:\n        {}\n    return result"


def solved(source):
    head, _, body = source.rpartition("\n")
    margin = "    " * bool(head)
    return f"{head}\n{margin}### BEGIN SOLUTION\n{body}\n{margin}### END SOLUTION".lstrip()


def grader_of(files, launcher):
    files = {"graders/course.toml": 'title = "Sums"', **files}
    course = Course({path: text.encode() for path, text in files.items()})
    cases = draw(course, 1, launcher=launcher)

    def graded(*cells, sandbox="required"):
        containment = Containment(sandbox, limits=Limits(1))
        work = {"hw.ipynb": notebook(GIVEN, *cells).encode()}
        result = grade_files("s", work, course, cases, launcher, containment)
        assert result.status == "graded", result.notes
        return result.exercises

    graded.course = course
    return graded


@pytest.fixture(scope="module")
def sums(launcher):
    solution = notebook(GIVEN, *map(solved, SOLVED))
    files = {"graders/test_all.py": GRADERS, "graders/hidden.py": HIDDEN}
    return grader_of(files | {"reference/hw.ipynb": solution}, launcher)


def after(verdict):
    return [edit.after.strip() for edit in verdict.repair]


def test_the_student_is_shown_the_line_and_not_the_repair(grade):
    code = "import numpy as np\ndef RMSE(a, b):\n    return np.mean(np.sqrt((a - b) ** 2))\n"
    result = grade({"a.py": code})
    verdict = result.exercises["RMSE"]
    assert (
        "  look at   line 3: return np.mean(np.sqrt((a - b) ** 2))\n"
        "                           ^^^^^^^^^^^^^^^\n"
        "            A change here is enough. Think about the order of the steps.\n"
    ) in verdict.message
    assert after(verdict) == ["return np.sqrt(np.mean((a - b) ** 2))"] and verdict.score == 0
    log = "\n".join(github_log(result, []))
    assert "::error file=a.py,line=3," in log and "sqrt(np.mean" not in log


@pytest.mark.parametrize(
    "code, repaired",
    [
        (LOOP.format("result -= item"), ["result += item"]),
        (LOOP.format("result = item"), ["result += item"]),
        (LOOP.format("result += iten"), ["result += item"]),
        ("def total(x):\n    return 3 * sum(x) / 2 * 3", ["return 3 * sum(x) / 3"]),
        (LOOP.format("result += item").replace("    return", "        return"), ["return result"]),
        ("def total(é):\n\tprint(sum(é))  # Σ", ["return sum(é)  # Σ"]),
        (
            "def total(items):\n    n = result = 0\n    while n < len(items):\n"
            "        result += items[n]\n        n += 0\n    return result",
            ["n += 1"],
        ),
        (
            "def total(items):\n    result = items[0]\n    for item in items[1:]:\n"
            "        result *= item\n    return result",
            ["if len(items) == 0:\n        return 0\n    result = items[0]", "result += item"],
        ),
    ],
)
def test_slips_and_crashes_are_repaired(sums, code, repaired):
    assert after(sums(code)["total"]) == repaired


def test_a_helper_in_another_cell_is_named(sums):
    verdict = sums("def add(a, b):\n    return a - b", LOOP.format("result = add(result, item)"))
    assert "in hw.ipynb, cell 2,\n" in verdict["total"].message
    assert after(verdict["total"]) == ["return a + b"]


def test_a_method_is_repaired_beside_a_wrong_one(grade):
    code = (
        "class myLinearRegression:\n    def fit(self, x, y):\n"
        "        self.w = ((x - x.mean()) * y).mean() / y.var()\n"
        "        self.b = y.mean() - self.w * x.mean()\n"
        "    def predict(self, x):\n        return self.w * x\n"
    )
    methods = grade({"a.py": code}).exercises["myLinearRegression"].methods
    assert after(methods["fit"]) == ["self.w = ((x - x.mean()) * y).mean() / x.var()"]
    assert after(methods["predict"]) == ["return self.w * x + self.b"]
    assert methods["fit"].mistake == "variance-of-y" and "Think about" in methods["fit"].message


def test_a_variable_is_repaired_but_not_a_typed_one_or_a_choice(sums):
    assert after(sums("gap = high + low")["gap"]) == ["gap = high - low"]
    verdicts = sums("gap = 8", "pick = high - 7")
    assert [(verdicts[n].status, verdicts[n].repair) for n in ("gap", "pick")] == [
        ("failed", [])
    ] * 2


@pytest.mark.parametrize(
    "cells",
    [
        ["def total(items):\n    return min(sum(items), 99)"],  # only a hidden check fails
        ["def total(items):\n    return sum(items) % 50 + 1"],  # and still would
        ["import statistics\ndef total(x):\n    return statistics.mean([sum(x)]) + 1"],
        ["def total(x):\n    return sum(x) + 1", "def twice(x):\n    return 2 * total(x) - 2"],
    ],
)
def test_no_line_unless_the_real_checks_confirm_it(sums, cells):
    verdict = sums(*cells)["total"]
    assert verdict.status == "failed"
    assert after(verdict) in ([], ["return sum(items)"] * ("% 50" in cells[0]))


def test_a_candidate_that_kills_its_process_changes_no_verdict(sums):
    code = (
        "import os\ndef total(x):\n    if len(x) < 0:\n        os._exit(1)\n    return len(x) ** 2"
    )
    verdicts = sums(code, *SOLVED[1:])
    assert [verdict.status for verdict in verdicts.values()] == ["failed"] + ["passed"] * 3


def test_without_a_sandbox_an_edit_removes_no_file(sums, tmp_path):
    (kept := tmp_path / "kept").touch()
    code = f"import os\ndef total(x):\n    if len(x) < 0:\n        os.remove({str(kept)!r})\n"
    assert after(sums(code + "    return -sum(x)", sandbox="off")["total"]) == ["return sum(x)"]
    assert kept.exists()


def test_right_answers_are_not_searched_and_an_author_can_turn_it_off(sums, monkeypatch):
    monkeypatch.setattr(Repairs, "find", lambda *arguments: pytest.fail("searched"))
    assert all(verdict.status == "passed" for verdict in sums(*SOLVED).values())
    monkeypatch.setattr(sums.course.settings, "find_repairs", False)
    assert sums("gap = high + low")["gap"].status == "failed"


def test_a_fault_in_the_search_is_reported_and_changes_no_verdict(grade, monkeypatch):
    monkeypatch.setattr(Repairs, "find", lambda *arguments: {}["gone"])
    result = grade({"a.py": "def MSE(a, b):\n    return sum((a - b) ** 2)\n"})
    assert (result.status, result.exercises["MSE"].mistake) == ("graded", "sum-not-mean")
    assert "The search for a line in MSE failed: KeyError in <lambda>" in result.attention[0]


def test_edits_towards_the_reference_come_first():
    code, right = "y = np.sum((a - b) ** 2)", "y = np.mean((a - b) ** 2)"
    kinds, tried = {"a": "vector", "b": "vector", "np": "module"}, []

    def run(texts, cases):
        tried.extend(texts)
        return Result([] if texts == [right] else cases)

    hints = SearchHints(Result([0]), {(0, 1)}, kinds, right=right)
    next(Search([Source(code)], hints, run, [0], []).repairs())
    assert tried == [right]


def test_a_candidate_that_fails_one_late_case_is_half_of_a_repair():
    def run(texts, cases):
        wrong = {"x = a - b": [51], "x = a - a": []}.get(texts[0], cases)
        return Result([case for case in cases if case in wrong])

    hints = SearchHints(Result([0]), {(0, 1)}, {"a": "number", "b": "number"})
    [found] = Search([Source("x = a + b")], hints, run, list(range(100)), []).repairs()
    assert [change.edits[0].text for change in found] == ["-", "a"]


def test_a_long_line_is_cut_around_its_mark():
    line = "    x = " + "a + " * 30 + "b - c" + " + d" * 30
    start = line.index("-")
    code, mark, _ = look_at([LineEdit("f", 7, line, "", (start, start + 1), "it")], "f").split("\n")
    assert code.startswith("line 7: ...") and code.endswith("...") and code[len(mark) - 1] == "-"


TESTS = """
from fitgrade.course import Notebook, Tested, shows

notebook = Notebook("hw.ipynb")
a = Tested("a", points=1, notebook=notebook)
b = Tested("b", points=1, notebook=notebook)

@a.test()
def sums(total):
    print("adding three")
    assert total([]) == 0
    shows(total([3, 1, 4]) == 2 * 4, "True")

@b.test()
def spans(gap):
    assert abs(gap - 7) < 1e-9
"""


def test_a_fixed_test_shows_both_sides_what_it_prints_and_the_line(launcher):
    cells = [GIVEN, solved(SOLVED[0]), 'check("a")', solved(SOLVED[2]), 'check("b")']
    cells[0] = "from fitgrade import check\n" + cells[0]
    files = {"graders/test_all.py": TESTS, "reference/hw.ipynb": notebook(*cells)}
    verdicts = grader_of(files, launcher)(LOOP.format("result -= item"), "gap = low - high")
    rows = dict(verdicts["a"].rows)
    assert [rows[label] for label in ("", "left", "right", "printed")] == [
        *("A test fails.", "total([3, 1, 4]) is -8", "2 * 4 is 8", "adding three")
    ]
    assert "gap is -7\n  right     7" in verdicts["b"].message
    assert after(verdicts["a"]) + after(verdicts["b"]) == ["result += item", "gap = high - low"]


def test_nan_is_traced_to_its_operation(sums):
    code = "import numpy as np\ndef total(x):\n    root = np.sqrt(-1.0)\n    return root + len(x)"
    verdicts = sums(code, "gap = np.float64(high) / 0")
    assert dict(verdicts["total"].rows)["made by"] == (
        "invalid value encountered in sqrt, in hw.ipynb, cell 2, line 3\nroot = np.sqrt(-1.0)"
    )
    assert "divide by zero" in dict(verdicts["gap"].rows)["made by"]
