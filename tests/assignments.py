"""Made-up assignments in nbgrader's and Otter's formats, and notebooks as students hand them in."""

import json
import re


def cell(source, kind="code", shows=None, **nbgrader):
    made = {"cell_type": kind, "source": source, "metadata": {}}
    if nbgrader:
        made["metadata"]["nbgrader"] = nbgrader
    if kind == "code":
        output = {"output_type": "execute_result", "data": {"text/plain": shows}}
        made["outputs"] = [] if shows is None else [output]
    return made


def as_notebook(cells, language="python"):
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})


def answer(id, source):
    return cell(source, solution=True, grade_id=id)


def tests(id, points, source):
    return cell(source, grade=True, grade_id=id, points=points)


def question(config, prompt, solution, *checks):
    kind = "markdown" if solution.startswith("*") else "code"
    tested = [cell("# BEGIN TESTS", "raw"), *checks, cell("# END TESTS", "raw")] if checks else []
    return [
        cell(f"# BEGIN QUESTION\n{config}", "raw"),
        cell(prompt, "markdown"),
        cell("# BEGIN SOLUTION", "raw"),
        cell(solution, kind),
        cell("# END SOLUTION", "raw"),
        *tested,
        cell("# END QUESTION", "raw"),
    ]


NBGRADER = [
    cell("import numpy as np\nfrom tools import SCALE"),
    cell("def near(a, b):\n    return abs(a - b) < 1e-9\nlimit = 3", locked=True, grade_id="given"),
    cell("Centre the numbers.\n\n## Solution", "markdown"),
    answer(
        "a1",
        "def centred(v):\n    ### BEGIN SOLUTION\n    if not len(v):\n        raise ValueError\n"
        "    return v - v.mean()\n    ### END SOLUTION",
    ),
    tests(
        "centred",
        2,
        "from nose.tools import assert_raises\nv = np.array([1.0, 3.0])\n"
        "assert np.allclose(centred(v), [-1, 1])\nassert v[0] == 1, 'v must stay as it is'\n"
        "assert_raises(ValueError, centred, v[:0])\n### BEGIN HIDDEN TESTS\n"
        "assert np.allclose(centred(np.array([7001.0, 7005.0])), [-2, 2])\n### END HIDDEN TESTS",
    ),
    cell("Now their spread.", "markdown"),
    answer("a2", "def spread(v):\n    return (centred(v) ** 2).mean() * SCALE"),
    tests("spread.value", 1, "assert near(spread(v), 2)"),
    tests(
        "reuses",
        1,
        "kept = centred\ndel centred\ntry:\n    spread(v)\nexcept NameError:\n    pass\nelse:\n"
        "    raise AssertionError('use centred')\nfinally:\n    centred = kept",
    ),
    cell("Set x to the limit, doubled.", "markdown"),
    answer("a3", "### BEGIN SOLUTION\nx = limit * 2\n### END SOLUTION"),
    tests("first_x", 1, "assert x == 6 and x == limit * 2"),
    cell("Set x to two words.", "markdown"),
    answer("a4", "x = ['up', 'down']"),
    tests("second_x", 2, "sum(word in x for word in ('up', 'down'))"),
    cell("Write a stack.", "markdown"),
    answer("a5", "class Stack(list):\n    def top(self):\n        return self[-1]"),
    tests("stack", 1, "s = Stack([1, 2])\nassert isinstance(s, Stack) and s.top() == len(s) == 2"),
    tests("named", 1, "assert 'Stack' in globals()"),
    cell("Why is the spread never negative?", "markdown"),
    cell(
        "It is a mean of squares.", "markdown", grade=True, solution=True, grade_id="why", points=3
    ),
]
OTTER = [
    cell("# ASSIGNMENT CONFIG\nfiles: [pets.csv]\ngenerate:\n  seed: 4242", "raw"),
    cell("import numpy as np\nimport pandas as pd"),
    *question(
        "name: q1\npoints: 3",
        "Write half.",
        "def half(n):\n    return n / 2 # SOLUTION",
        cell("half(4)", shows="2.0"),
        cell("np.isclose(half(1), 0.5)", shows="True"),
        cell("# HIDDEN\nhalf(-7001) == -3500.5", shows="True"),
    ),
    *question(
        "name: q2",
        "Read the pets, and draw a number.",
        "pets = pd.read_csv('pets.csv') # SOLUTION\ndrawn = np.random.randint(10**6) # SOLUTION",
        cell("assert type(pets) == pd.DataFrame and list(pets.kind) == ['cat', 'dog']"),
        cell(
            '""" # BEGIN TEST CONFIG\npoints: 2\nhidden: true\n""" # END TEST CONFIG\n'
            "drawn == np.random.RandomState(4242).randint(10**6)",
            shows="True",
        ),
    ),
    *question(
        "name: q3\npoints: 2\nall_or_nothing: true",
        "Count for ever.",
        "def count():\n    # BEGIN SOLUTION\n    n = 0\n    while True:\n        yield n\n"
        "        n += 1\n    # END SOLUTION",
        cell("next(count())", shows="0"),
        cell("for n, _ in zip(count(), 'ab'):\n    print(n)", shows="0\n1"),
    ),
    *question("name: q4\nmanual: true\npoints: 2", "Which pet is best?", "**SOLUTION:** The cat."),
]


def from_nbgrader(**changed):
    """The solved notebook with no metadata and no hidden tests. Cells change by their grade_id."""
    cells = []
    for each in NBGRADER:
        id = each["metadata"].get("nbgrader", {}).get("grade_id")
        source = re.sub(r"(?s)### BEGIN HIDDEN.*", "", each["source"])
        source = changed.get(id, source)
        cells += [] if source is None else [cell(source, each["cell_type"])]
    return cells


def from_otter(half="return n / 2", pets="pets = pd.read_csv('pets.csv')", first=0):
    return [
        cell("import otter\ngrader = otter.Notebook('hw.ipynb')"),
        cell("import numpy as np\nimport pandas as pd"),
        cell(f"def half(n):\n    {half}"),
        cell("grader.check('q1')"),
        cell(f"{pets}\ndrawn = np.random.randint(10**6)"),
        cell('grader.check("q2")'),
        cell(f"def count():\n    yield 0\n    yield from range({first} + 1, 99)"),
        cell("grader.check('q3')"),
        cell("Which pet is best?", "markdown"),
        cell("The dog.", "markdown"),
        cell("grader.export()"),
    ]
