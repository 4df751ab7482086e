"""What an import reads from each format, and what it keeps back. All of it is made up."""

import json

import pytest
from assignments import answer, as_notebook, cell, question
from assignments import tests as graded
from helpers import write

from fitgrade.authoring.importing.assignment import read_assignment
from fitgrade.authoring.importing.conversion import settings_for
from fitgrade.authoring.importing.given_files import given_files
from fitgrade.authoring.importing.solved import solved_notebook
from fitgrade.course.tested import Printed, shows
from fitgrade.errors import Refusal
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.prompts import find_answer, read_question
from fitgrade.submission.solutions import students_copy

ONE = question("name: q1", "Set n.", "n = 4 # SOLUTION", cell("n", shows="4"))
NBGRADER = [answer("a", "n = 4"), graded("t", 1, "assert n == 4")]


def md(source):
    return cell(source, "markdown")


def config(text):
    return cell(f"# ASSIGNMENT CONFIG\n{text}", "raw")


def spec(*codes, points=None, **suite):
    cases = [{"code": code, "hidden": False} for code in codes]
    return {"name": "q", "points": points, "suites": [{"cases": cases, **suite}]}


def released(cells, tests):
    notebook = json.loads(as_notebook(cells))
    notebook["metadata"]["otter"] = {"tests": tests}
    return json.dumps(notebook)


@pytest.fixture
def read(tmp_path):
    def read(cells, files=(), blank=None):
        write(tmp_path, {"ps/hw.ipynb": cells if isinstance(cells, str) else as_notebook(cells)})
        write(tmp_path, dict(files) | ({"blank/hw.ipynb": blank} if blank else {}))
        [original] = read_assignment(tmp_path / "ps/hw.ipynb", blank and tmp_path / "blank")
        return original

    return read


def handed_out(original):
    return [source for _, source in all_cells(students_copy("", solved_notebook(original)))][1:]


def summary(original):
    return {q.id: (q.points, [t.hidden for t in q.tests]) for q in original.questions}


def test_a_released_notebook_is_handed_out_as_it_was_released(read):
    start = [cell("import otter\ngrader = otter.Notebook()"), md("Set n and t.")]
    asked = md("<!-- BEGIN QUESTION -->\n\n### Question 2b\nWhy?\n\n_Points:_ 3")
    end = md("<!-- END QUESTION -->\n\nThe end.")
    gaps = "import math\nn = ...\nt = (\n    1,\n    ...,\n)\nfor ... in t:\n    print(n)"
    filled = "import math\nn = 4\nt = (\n    1,\n    7001,\n)\nfor x in t:\n    print(n)"
    check, placeholder = cell('grader.check("q1.1")'), md("_Write here._")
    blank = [*start, cell(gaps), check, asked, placeholder, end]
    solved = [*start, md("By Jo Doe"), cell(filled), check, asked, md("As it is so."), end]
    tests = {"q1.1": spec(">>> n\n4", ">>> t[0]\n1", points=[1, 2])}
    original = read(solved, blank=released(blank, tests))
    assert summary(original) == {"q1_1": (3, [False, False]), "q2b": (3, [])}
    assert handed_out(original) == [
        "Set n and t.",
        gaps,
        'fitgrade.check("q1_1")',
        "### Question 2b\nWhy?\n\n_Points:_ 3",
        "_Write here._",
        "The end.",
    ]
    notebook = solved_notebook(original)
    prompt = read_question(notebook, students_copy("", notebook), "Question 2b")
    assert [cell.source for cell in prompt.model_cells] == ["As it is so."]
    assert find_answer(prompt, as_notebook(blank).encode()).untouched
    assert "7001" not in "".join(handed_out(read(released(solved, tests))))


def test_given_code_with_dots_runs_but_a_gap_that_was_deleted_does_not(read):
    given, check = cell("print('Wait...')"), cell('grader.check("q1")')
    blank = released([given, cell("n = ..."), check, cell("n = ...")], {"q1": spec(">>> n")})
    solved = solved_notebook(read([given, cell("n = 4"), check], blank=blank))
    code = [line for _, source in all_cells(solved) for line in source.split("\n")]
    assert [line for line in code if line[0] != "#" and "fitgrade" not in line] == [
        "print('Wait...')",
        "n = 4",
    ]


def test_tests_in_files_are_read_and_never_run(read):
    functions = (
        "from otter.test_files import test_case\nraise SystemExit\npoints = 2\n"
        "@test_case(hidden=True, failure_message='Count.')\ndef test_n(n):\n    assert n == 4"
    )
    files = {"ps/tests/q1.py": f"test = {spec('>>> n', '>>> n')}", "ps/tests/q2.py": functions}
    original = read([cell("n = 4"), cell("grader.check('q1')\ngrader.check('q3')")], files)
    assert summary(original) == {"q1": (1, [False, False]), "q2": (2, [True])}
    assert [test.points for test in original.questions[0].tests] == [0.5, 0.5]
    assert original.questions[1].tests[0].source.endswith("\ntest_n(n)")
    assert original.losses == ["q3 is checked in the notebook, but its tests were not found."]
    in_ok = read([cell("n = 4"), cell("_ = ok.grade('q1')")])
    assert [test.points for test in in_ok.questions[0].tests] == [None, None]


@pytest.mark.parametrize(("n", "passes"), [(4, True), (5, False), (0, False)])
def test_every_example_of_a_doctest_counts(read, monkeypatch, n, passes):
    code = (
        ">>> n % 2\n0\n>>> print('a')\na\n>>> 1 / (n - 4)\nTraceback (most recent call last):\n"
        "ZeroDivisionError: division by zero\n>>> limit\n9"
    )
    tests = {"q1": spec(code, setup=">>> limit = 9")}
    [test] = read(released([cell("n = 4")], tests)).questions[0].tests
    *body, last = test.source.split("\n")
    monkeypatch.setattr("sys.stdout", Printed())
    try:
        exec("\n".join([*body, f"shows({last}, {test.expected!r})"]), {"n": n, "shows": shows})
    except AssertionError:
        assert not passes
    else:
        assert passes


def test_otters_older_master(read):
    original = read(
        [
            md("```\nBEGIN ASSIGNMENT\nfiles: [a.csv]\n```"),
            md("Set n.\n```\nBEGIN QUESTION\nname: q1\npoints: 2\n```"),
            cell("n = 4 # SOLUTION"),
            cell("## Test ##\nn > 0", shows="True"),
            cell("# HIDDEN TEST\nn", shows="4"),
            md("Why?\n```\nBEGIN QUESTION\nname: q2\nmanual: true\npoints: 3\n```"),
            md("**SOLUTION:** As it is so."),
            md("The end."),
        ]
    )
    assert summary(original) == {"q1": (2, [False, True]), "q2": (3, [])}
    assert original.files == ["a.csv"]
    copy = ["Set n.", "n = ...", 'fitgrade.check("q1")', "Why?", "*Your answer here.*", "The end."]
    assert handed_out(original) == copy


def test_tests_without_points_count_only_if_none_has_any(read):
    cells = [answer("a", "n = 4"), graded("t", 0, "assert n")]
    assert summary(read(cells)) == {"t": (1, [False])}
    assert summary(read([*cells, graded("u", 2, "assert n")])) == {"u": (2, [False])}


def test_what_otter_keeps_back_is_not_handed_out(read, tmp_path):
    settings = config("files: data\nstudent_files: [data/out.txt]\nautograder_files: [key.txt]")
    in_markdown = [{**c, "cell_type": "markdown"} if c["cell_type"] == "raw" else c for c in ONE]
    files = dict.fromkeys(["ps/data/in.txt", "ps/data/out.txt", "ps/key.txt"], "4")
    original = read(
        [settings, md("# Ignore\nIt is 4."), cell("#IGNORE\nk = 4"), *in_markdown], files
    )
    assert handed_out(original) == ["Set n.", "n = ...", 'fitgrade.check("q1")']
    assert list(given_files(tmp_path / "ps", [original])) == ["data/in.txt", "key.txt"]
    assert original.hidden_files == ["key.txt"]


def test_a_file_is_hidden_only_if_nothing_but_a_hidden_test_mentions_it(read, tmp_path):
    test = "### BEGIN HIDDEN TESTS\nf('data', 'data/a.csv', 'data/b.csv')\n### END HIDDEN TESTS"
    cells = [md("Read `a.csv` from data."), answer("a", "n = 4"), graded("t", 1, test)]
    original = read(cells, dict.fromkeys(["ps/data/a.csv", "ps/data/b.csv", "ps/data/c.csv"], "4"))
    assert len(given_files(tmp_path / "ps", [original])) == 3
    assert original.hidden_files == ["data/b.csv"]


def test_nbgraders_own_settings_are_followed_or_reported(read):
    cells = [answer("a", "n = 4"), graded("t", 1, "assert n\n### GEHEIME TESTS\nn == 4\n### KLAAR")]
    with pytest.raises(Refusal, match="cell 2.*nbgrader_config.py"):
        read(cells)
    settings = (
        "c = get_config()\nc.ClearHiddenTests.begin_test_delimeter = 'GEHEIME TESTS'\n"
        "c.ClearHiddenTests.end_test_delimeter = 'KLAAR'\nc.Execute.timeout = 5"
    )
    original = read(cells, {"nbgrader_config.py": settings})
    assert handed_out(original)[-1] == 'fitgrade.check("t")\nassert n'
    assert original.notes[0].endswith("have no effect: Execute.timeout.")


def test_each_of_otters_settings_is_followed_or_reported(read):
    settings = config("runs_on: colab\ngenerate: {seed: 1, pdf: true, points_possible: 9}")
    original = read(
        [settings, *question("name: q1\nexport: true", "", "n = 4 # SOLUTION", ONE[-3])]
    )
    assert original.notes == ["These settings have no effect: runs_on, generate.pdf, export."]
    assert "generate.points_possible" in original.losses[0]


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ("requirements: [wcwidth>=0.2, otter-grader]", {}),
        ("requirements: ../all.txt", {"all.txt": "# ours\nwcwidth>=0.2  # for widths"}),
        ("environment: env.yml", {"ps/env.yml": "dependencies:\n- pip:\n  - wcwidth>=0.2"}),
        ("name: hw", {"ps/requirements.txt": "wcwidth>=0.2\n"}),
    ],
)
def test_requirements_in_each_form_and_those_that_are_imported(read, settings, files):
    original = read([config(settings), cell("import os, yaml as y\nimport numpy"), *ONE], files)
    assert settings_for("", [original], {}).requirements == ["wcwidth>=0.2", "pyyaml"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "def f():\n    return 1 # SOLUTION\nn = f() # SOLUTION",
            "def f():\n    raise NotImplementedError\n\nn = ...",
        ),
        ("n = max(1, \\\n    4) # SOLUTION", "n = max(1, \\\n    ..."),
        (
            "n = 4 # SOLUTION NO PROMPT\n''' # BEGIN PROMPT\nn = 2 * ...\n''' # END PROMPT",
            "n = 2 * ...",
        ),
    ],
)
def test_each_of_otters_solutions_has_its_placeholder(read, source, expected):
    assert handed_out(read(question("name: q1", "Set n.", source, ONE[-3])))[1] == expected


def test_each_of_nbgraders_solutions_has_its_placeholder(read):
    edges = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
    source = "\n".join(["def f():", edges.format("    return 4"), edges.format("n = f()")])
    copy = handed_out(read([answer("a", source), NBGRADER[1]]))[0]
    assert copy == "def f():\n    raise NotImplementedError\n\n# Your code here"


@pytest.mark.parametrize(
    "placeholder", ["_Type your answer here, replacing this text._", "YOUR ANSWER HERE"]
)
def test_the_other_tools_frames_are_no_part_of_a_written_answer(read, placeholder):
    why = question("name: q2\nmanual: true", "Why is it so?", "*As it is.*")
    solved = solved_notebook(read([*ONE, *why]))
    prompt = read_question(solved, students_copy("", solved), "why is it so")

    def found(written):
        cells = [cell("import otter"), md("Set n."), cell("n = 4"), cell('grader.check("q1")')]
        cells += [md("<!-- BEGIN QUESTION -->\n\nWhy is it so?"), md("_Points:_ 1"), md(written)]
        cells += [md("<!-- END QUESTION -->"), cell("grader.export(pdf=False)")]
        return find_answer(prompt, as_notebook(cells).encode())

    assert found(placeholder).untouched
    assert [cell.source for cell in found("By luck.").cells] == ["By luck."]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*ONE, cell("# BEGIN TESTS")], "cell 10: '# BEGIN TESTS' looks like a marker"),
        ([*ONE, cell("# HIDDEN\nn == 4")], "cell 10: '# HIDDEN' looks like a marker"),
        ([*NBGRADER, cell("## begin hidden test\nn")], "cell 3: .* looks like a marker"),
        ([cell("n = 4"), cell("grader.check('q1')")], "checks q1, but holds no tests"),
        (released([cell("n = 4")], {"q1": spec(">>> n", type="wwpp")}), "are no doctests"),
        (released([cell("n = 4")], {"q1": {"name": "q1"}}), "not in OK's format"),
        ([answer("a", "n = 4")], "markup of nbgrader, but no question"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_cause(read, cells, cause):
    with pytest.raises(Refusal, match=cause):
        read(cells)


def test_a_helper_is_found_anywhere_in_an_import_line(read, tmp_path):
    original = read([cell("import numpy as np, tools"), *NBGRADER], {"ps/tools.py": "K = 4"})
    assert list(given_files(tmp_path / "ps/hw.ipynb", [original])) == ["tools.py"]
