import re

import pytest
from assignments import as_notebook, cell
from corpus import ROOT
from helpers import WORDS, WORDS_ANSWER, copy_course, replace_in, results, run, write

pytestmark = pytest.mark.slow

GRADER, REFERENCE, STUBS = (
    "graders/test_counting.py",
    "reference/counting.py",
    "exercises/counting.py",
)


TREES = (
    "kind,girth,height\noak,212,24.5\noak,148,19.0\noak,305,27.5\nash,96,17.5\nash,171,26.0\n"
    "ash,133,21.5\nelm,187,22.0\nelm,254,30.5\n"
)


def trees(heights="...", tallest="...", why="*Your answer here.*"):
    """The made-up notebook of the guide."""
    return as_notebook(
        [
            cell("import pandas as pd\ntrees = pd.read_csv('trees.csv')"),
            cell("Set `heights` to the mean height of each kind of tree.", "markdown"),
            cell(f"heights = {heights}"),
            cell("Set `tallest` to the greatest of those means.", "markdown"),
            cell(f"tallest = {tallest}"),
            cell("Can these means tell which kind grows fastest? Say why.", "markdown"),
            cell(why, "markdown"),
        ]
    )


def follow(guide, here):
    """Do what each block of a guide says."""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if block.startswith("$ fitgrade init"):
            command, _, shown = block.partition("\n")
            assert shown.split() == run(*command.split()[1:], cwd=here).split()
        elif language == "sh":
            for command in map(str.split, block.splitlines()):
                if command[0] == "cd":
                    here = (here / command[1]).resolve()
                else:  # CI audits the bundled course on all its seeds
                    run(*command, *(["--seeds", 1] if "audit" in command else []), cwd=here)
        elif named := re.match(r"# (\w+/[\w.]+)", block):
            with (here / named[1]).open("a", encoding="utf-8") as file:
                file.write(block)


@pytest.mark.slow
def test_the_guide_leads_to_audited_handouts(tmp_path):
    solved = trees("trees.groupby('kind')['height'].mean()", "heights.max()", "No: ages differ.")
    write(tmp_path, {"solved.ipynb": solved, "lab.ipynb": trees(), "trees.csv": TREES})
    follow((ROOT / "docs/authoring.md").read_text("utf-8"), tmp_path)
    answer = "import numpy as np\ndef ridge_fit(X, y, alpha): return np.linalg.pinv(X) @ y"
    handout = write(tmp_path / "handout", {"exercises/ridge.py": answer})
    output = run("pytest", "graders", cwd=handout, expect=1)
    assert "Mistake: no-penalty" in output and "Score: 0/110" in output

    lab = tmp_path / "trees-handout/exercises/lab.ipynb"
    replace_in(lab, "heights = ...", "heights = {'ash': 65 / 3, 'elm': 26.25, 'oak': 71 / 3}")
    replace_in(lab, "tallest = ...", "tallest = max(dict(heights).values())")
    output = run("pytest", "graders", cwd=lab.parents[1], expect=1)
    assert "Mistake: hard-coded" in output and "Right, once heights is fixed" in output
    assert "Score: 1/2, and 1 more point" in output


def test_a_course_of_strings_and_dictionaries(tmp_path):
    assert "The course is sound" in run("fitgrade", "audit", "--course", WORDS, "--seeds", 2)
    answers = {
        "right": WORDS_ANSWER.replace("Counter(words(text))", "{**Counter(words(text)[::-1])}"),
        "case": WORDS_ANSWER.replace('"[a-z]+", text.lower()', '"[a-zA-Z]+", text'),
        "pops": WORDS_ANSWER.replace("[:k]", "[:k] + (counts.clear() or [])"),
    }
    write(tmp_path, {f"class/{name}.py": code for name, code in answers.items()})
    run("fitgrade", "grade", "class", "--out", "out", "--course", WORDS, cwd=tmp_path)
    found = results(tmp_path / "out")
    assert {name: r["score"] for name, r in found.items()} == {"right": 10, "case": 8.5, "pops": 6}
    assert found["case"]["exercises"]["word_counts"]["summary"] == "Right, once words is fixed."
    assert found["pops"]["exercises"]["commonest"]["mistake"] == "changes-input"


@pytest.mark.parametrize(
    ("path", "old", "new", "status", "message"),
    [
        (STUBS, "def commonest(", "def commonst(", 1, f"{STUBS} has no stub for commonest"),
        (STUBS, ", k: int)", ")", 1, "has commonest(counts), but reference/counting.py has"),
        (STUBS, "raise NotImplementedError\n\n", "return []\n\n", 1, "holds an answer to"),
        (REFERENCE, "-counts[word]", "counts[word]", 1, "the worked value says"),
        (REFERENCE, "def commonest(", "def other(", 2, "no file in reference/ defines it"),
        (REFERENCE, "Counter(words(text))", "Counter(set(words(text)))", 2, "breaks the check"),
        (GRADER, "st.integers(0, 6)", "st.nothing()", 2, "yields nothing"),
        (GRADER, "st.integers(0, 6)", "st.integers().filter(lambda k: False)", 2, "yields nothing"),
        (GRADER, "@commonest.check(COUNTS)", "", 2, "commonest has no check"),
        (GRADER, "points=4", "pionts=4", 2, f"{GRADER}, line"),
        (
            GRADER,
            "from hypothesis",
            "import reference.counting\nfrom hypothesis",
            2,
            "do not receive",
        ),
        (
            GRADER,
            "reference.words(text))\n",
            "reference.words(' '.join(student.words(text))))\n",
            2,
            "passes on",
        ),
        (
            "graders/mistakes.py",
            "text.lower().split()",
            "re.findall('[a-z]+', text.lower())",
            1,
            "passes",
        ),
        (
            "graders/mistakes.py",
            "text.lower().split()",
            "re.findall('[A-Za-z]+', text)",
            1,
            "behaves like",
        ),
        (REFERENCE, "[:k]", "[: k if k < 50 else 0]", 1, "+ return sorted("),
    ],
    ids=lambda value: str(value)[:18],
)
def test_an_authors_slip_gets_a_remedy(tmp_path, path, old, new, status, message):
    replace_in(copy_course(WORDS, tmp_path) / path, old, new)
    assert message in run("fitgrade", "audit", "--seeds", 1, cwd=tmp_path, expect=status)


def test_an_alternative_that_fails_is_reported(tmp_path):
    alternative = {"reference/alternatives/a.py": "def words(text): return text.split()"}
    write(copy_course(WORDS, tmp_path), alternative)
    assert "a.py fails words" in run("fitgrade", "audit", "--seeds", 1, cwd=tmp_path, expect=1)


def test_dropping_an_exercise_is_one_edit(tmp_path):
    replace_in(copy_course(WORDS, tmp_path) / GRADER, "points=4", "points=0")
    run("fitgrade", "audit", "--seeds", 1, cwd=tmp_path)
    assert "Score: 6/6" in run("pytest", "graders", "--submission", "reference", cwd=tmp_path)


def test_unseeded_randomness_in_a_reference_is_named(tmp_path):
    files = {
        "graders/course.toml": 'title = "Made up"',
        "graders/test_a.py": "from fitgrade.course import Variable\nx = Variable('x', points=1)",
        "exercises/a.py": "x = ...",
        "reference/a.py": "import numpy as np\nx = np.random.random()",
    }
    output = run("fitgrade", "audit", "--seeds", 1, cwd=write(tmp_path, files), expect=1)
    assert "The reference for x uses unseeded randomness" in output
