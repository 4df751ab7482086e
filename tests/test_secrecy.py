"""Nothing secret goes out: in a handout, on Gradescope, or through a hidden test's files."""

import html
import json
import zipfile
from importlib.metadata import version

import pytest
from assignments import answer, as_notebook, cell
from assignments import tests as graded
from helpers import write

from fitgrade.authoring import package
from fitgrade.authoring.requirements import constraints
from fitgrade.authoring.secrecy import UNREVIEWED, leaks
from fitgrade.commands import platforms
from fitgrade.commands.importer import import_course
from fitgrade.course.folder import Course
from fitgrade.errors import CourseError
from fitgrade.sandbox.limits import Containment

SOLUTION = 'sizes = {"small": 1, "large": 3}\nsize = sizes["large"] if 1 < 2 else 0'
FILES = {
    "graders/course.toml": 'title = "Sizes"',
    "graders/test_a.py": "from fitgrade.course import Choice\n"
    "size = Choice('size', points=2, options=[1, 2, 3])",
    "reference/lab.ipynb": as_notebook([cell(f"### BEGIN SOLUTION\n{SOLUTION}\n### END SOLUTION")]),
}


def course_with(files=()):
    everything = FILES | dict(files)
    return Course({p: d if isinstance(d, bytes) else d.encode() for p, d in everything.items()})


@pytest.mark.parametrize(
    "content",
    [
        "notes\n### BEGIN SOLUTION\n3\n### END SOLUTION",
        SOLUTION.replace("\n", "\r\n    ").encode("utf-16"),
        "<pre><span>" + html.escape(SOLUTION).replace(" ", "</span> <span>") + "</span></pre>",
        as_notebook([cell(SOLUTION.splitlines(keepends=True))]),
    ],
    ids=["markers", "text", "page", "notebook"],
)
def test_a_handout_refuses_a_solution_under_any_name(content):
    with pytest.raises(CourseError, match="exercises/old/notes.bak h.*students would get it"):
        package.handout(course_with({"exercises/old/notes.bak": content}), 1)


def test_other_files_may_go_out_but_not_a_notebook_whose_answers_were_guessed():
    files = {"exercises/a.md": b"Your solution sets size.", "exercises/a.bin": b"\0# SOLUTION"}
    assert not list(leaks(course_with(), files))
    [line] = leaks(course_with(), {"exercises/lab.ipynb": UNREVIEWED.encode()})
    assert "--student" in line


def test_a_handout_asks_for_the_instructors_versions_unless_the_author_chose_some():
    lines = constraints(["pandas<9", "pyyaml", "not-installed"])
    held = dict(line.partition(";")[0].split("==") for line in lines)
    assert held.keys() == {"matplotlib", "numpy", "pyyaml", "scikit-learn", "scipy"}
    assert version("numpy").startswith(held["numpy"].removesuffix("*"))


@pytest.fixture
def gradescope(tmp_path, monkeypatch):
    """What students see of a submission's results, and all of them."""
    # The tests' Python may lie where the user `nobody` cannot read it.
    monkeypatch.setattr(platforms, "Containment", lambda *settings: Containment())

    def submit(course, code):
        if not (tmp_path / "source").exists():
            (tmp_path / "a.zip").write_bytes(package.autograder(course, 1))
            zipfile.ZipFile(tmp_path / "a.zip").extractall(tmp_path / "source")
        write(tmp_path / "submission", {"lab.ipynb": as_notebook([cell(code)])})
        platforms.gradescope(tmp_path)
        results = json.loads((tmp_path / "results/results.json").read_text())
        visible = [test for test in results["tests"] if "visibility" not in test]
        return (results["output"], visible), results

    return submit


def test_on_gradescope_a_right_choice_looks_like_a_wrong_one(gradescope):
    (seen, right), (also_seen, wrong), (malformed, _) = (
        gradescope(course_with(), f"size = {size}") for size in (3, 1, 7)
    )
    assert seen == also_seen != malformed
    assert (right["score"], wrong["score"]) == (2, 0)
    assert {t["visibility"] for t in right["tests"] if "score" in t} == {"after_published"}


def test_a_file_that_only_a_hidden_test_reads_is_used_and_never_shown(tmp_path, gradescope):
    test = (
        "assert total([1]) == 1\n### BEGIN HIDDEN TESTS\n"
        "assert total(map(int, open('held.txt').read().split())) == 7002\n### END HIDDEN TESTS"
    )
    cells = [answer("a", "def total(v):\n    return sum(v)"), graded("t", 1, test)]
    source = write(tmp_path / "ps", {"lab.ipynb": as_notebook(cells), "held.txt": "7001 1"})
    assert import_course(tmp_path / "course", source)
    course = Course.read(tmp_path / "course")
    assert not [path for path in package.handout(course, 1) if "held" in path]
    assert gradescope(course, "def total(v):\n    return sum(list(v))")[1]["score"] == 1
    _, results = gradescope(course, "def total(v):\n    raise ValueError(open('held.txt').read())")
    assert results["score"] == 0 and "7001" not in str(results)
