import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

from fitgrade.errors import CourseError, Unreadable
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.solutions import students_copy

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"


def saved(*cells, **metadata):
    return nbformat.writes(new_notebook(cells=list(cells), metadata=metadata)).encode()


def copy_of(source, new_cell=new_code_cell):
    solved = saved(new_markdown_cell("Title"), new_cell(source))
    return all_cells(students_copy("lab.ipynb", solved, {"r", "train", "test"}))[1][1]


@pytest.mark.parametrize(
    ("before", "solution", "after", "scaffolding"),
    [
        ("", "x = 1\nr = x\nr += 1", "\nr", "r = ..."),
        ("", "train, test = split()", "", "train = ...\ntest = ..."),
        ("", "for i in y:\n    r: float = i", "", "r = ..."),
        ("", "x = [r for r in y]\nx.r = 1\ndef f():\n    test = 1", "", "# Your code here"),
        ("%%time\n!ls\n", "r = (1\n  != 2)", "", "r = ..."),
        ("def f(\n    x,\n):\n", "    r = x", "\nf(1)", "    raise NotImplementedError"),
        ("class A:\n\tdef f(self):\n", "\t\treturn 1", "", "\t\traise NotImplementedError"),
        ("def f():\n    pass\n", "r = f()", "", "r = ..."),
        ("for i in y:\n", "    print(i)", "", "    # Your code here\n    pass"),
        ("if y:\n", "    r = 1", "", "    r = ..."),
    ],
)
def test_code_becomes_scaffolding(before, solution, after, scaffolding):
    assert copy_of(f"{before}{BEGIN}\n{solution}\n{END}{after}") == before + scaffolding + after


@pytest.mark.parametrize("form", ["#{} solution", "  ## {}   Solution ##  ", "###{}SOLUTION\r"])
def test_markers_may_be_typed_loosely(form):
    assert copy_of(f"{form.format('begin')}\nr = 1\n{form.format('END')}").strip() == "r = ..."


@pytest.mark.parametrize("new_cell", [new_markdown_cell, new_raw_cell])
def test_prose_becomes_a_placeholder(new_cell):
    source = f"Why?\n{BEGIN}\nBecause.\n{END}\nHow?\n{BEGIN}\nSo.\n{END}"
    assert copy_of(source, new_cell) == "Why?\n*Your answer here.*\nHow?\n*Your answer here.*"


@pytest.mark.parametrize(
    "source",
    [
        f"{BEGIN}\nr = 1",
        f"r = 1\n{END}",
        f"{BEGIN}\n{BEGIN}\nr = 1\n{END}",
        f"{BEGIN}\nr = = 1\n{END}",
        f"r = 1 + \\\n{BEGIN}\n2\n{END}",
        "### BEGIN SOLUTON\nr = 1\n### END SOLUTON",
        "### BEGN SOLUTION",
        "# edn solution",
        "# start of solution",
        "# Solution begins",
        "### BEGIN_SOLUTION",
        "# beginsoluton",
        "BEGIN SOLUTION",
        "<!-- begin solution -->",
        "### BEGIN SOLUTION part a",
        "r = 1  # begin solution",
        "r = 1  # SOLUTION",
        "# solution",
        "**SOLUTION:** it is 3",
        "### BEGIN ANSWER",
        "### BEGIN HIDDEN TESTS",
    ],
)
def test_a_doubtful_marker_is_refused(source):
    with pytest.raises(CourseError, match=r"lab\.ipynb, cell 2"):
        copy_of(source)


@pytest.mark.parametrize(
    "line",
    [
        "## The closed-form solution",
        "# Second solution",
        "# Find solution by search",
        "# Start your answer here",
        "# Resolution",
        "# Start selection",
        "In the end, solutions differ.",
        "Begin solving it.",
        "solution = solve(a, b)",
    ],
)
def test_ordinary_talk_of_solutions_is_kept(line):
    assert copy_of(f"{line}\n{BEGIN}\nx\n{END}", new_markdown_cell).startswith(line)


def test_nothing_but_the_question_is_left():
    code = new_code_cell(f"{BEGIN}\nr = 'secret'\n{END}", id="secret", execution_count=3)
    code.outputs = [new_output("stream", text="secret")]
    code.metadata = {"tags": ["secret"], "editable": True}
    prose = new_markdown_cell(f"![](attachment:a.png.gif)\n{BEGIN}\n![](attachment:a.png)\n{END}")
    prose.attachments = {"a.png": {"image/png": "secret"}, "a.png.gif": {"image/gif": "shown"}}
    copy = students_copy("lab.ipynb", saved(code, prose, widgets={"state": "secret"}), ["r"])
    assert b"secret" not in copy
    assert b"shown" in copy
    nbformat.validate(nbformat.reads(copy.decode(), as_version=4))


@pytest.mark.parametrize("data", [saved(new_code_cell("r = 1")), b"", b"[]", b'{"cells": ['])
def test_a_notebook_without_marked_solutions_is_refused(data):
    with pytest.raises(CourseError, match=r"lab\.ipynb"):
        students_copy("lab.ipynb", data, ["r"])


def test_cells_are_read_from_old_and_invalid_notebooks():
    cells = [{"input": ["a\r\n", "b"]}, {"cell_type": "heading", "source": "c"}, {"source": None}]
    data = json.dumps({"worksheets": [{"cells": cells}]}).encode("utf-16")
    assert all_cells(data) == [("code", "a\nb"), ("markdown", "c"), ("code", "")]
    with pytest.raises(Unreadable, match="not a notebook"):
        all_cells(b'{"cells": [1]}')
