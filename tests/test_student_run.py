"""`pytest graders`, as a student runs it. CI runs this file on macOS and Windows too."""

import shutil
import sys
from xml.etree import ElementTree

import pytest
from corpus import ROOT
from helpers import SCRIPT, SOLUTION, WRONG_MSE, copy_course, notebook, replace_in, run, write

pytestmark = pytest.mark.slow

# Takes away, in every process, what Windows lacks.
WITHOUT_POSIX = """
import os, psutil, signal, sys  # psutil's Linux half needs resource
for module, names in [
    (os, "fork forkpty setsid killpg getpgid register_at_fork"),
    (signal, "SIGALRM alarm setitimer"),
]:
    for name in names.split():
        vars(module).pop(name, None)
sys.modules.update(resource=None, landlock=None, pyseccomp=None)
"""


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = copy_course(ROOT, tmp_path_factory.mktemp("course"))
    return folder, run("pytest", "graders", cwd=folder, expect=1, fresh=True)


@pytest.fixture
def here(drawn, tmp_path):
    return shutil.copytree(drawn[0], tmp_path / "course")


def solve(folder):
    for path in (folder / "reference").glob("*.py"):
        shutil.copy(path, folder / "exercises")


def test_untouched_stubs_give_one_calm_screen(drawn):
    lines = drawn[1].splitlines()
    assert len(lines) < 40 and "FAIL" not in drawn[1] and "Error" not in drawn[1]
    assert lines[-2:] == [
        "Next: write MSE (exercises/metrics.py), then run: pytest graders -k MSE",
        "Score: 0/100",
    ]


def test_from_a_mistake_to_full_marks_with_pytests_own_options(here):
    solve(here)
    replace_in(here / "exercises/metrics.py", "np.mean((estimated_y", "np.sum((estimated_y")
    output = run("pytest", "graders", "--junitxml=j.xml", cwd=here, expect=1)
    assert (
        """MSE: failed, 0/6. Mistake: sum-not-mean.
  input     estimated_y = [1, 1, 10]
            correct_y = [0, 3, 6]
  rule      MSE is the mean of the squared residuals.
  expected  7
  yours     21
"""
        in output
    )
    assert "try it    MSE(np.array([1, 1, 10]), np.array([0, 3, 6]))" in output
    assert "1 failed, 12 passed" in output and output.endswith("Score: 94/100\n")
    suite = ElementTree.parse(here / "j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("13", "1")

    assert "Score: 0/6 on the exercises that were run" in run(
        "pytest", "graders", "-x", cwd=here, expect=1
    )
    assert "1 passed, 12 deselected" in run("pytest", "graders", "-k", "MAE", cwd=here)
    solve(here)
    assert "1 passed" in run("pytest", "graders", "--lf", cwd=here)
    assert run("pytest", "graders", cwd=here).endswith("All passed.\nScore: 100/100\n")


def test_an_exception_shows_the_students_line(here):
    write(
        here, {"exercises/metrics.py": "def MSE(a, b):\n    print('a is', a)\n    return a.men()\n"}
    )
    output = run("pytest", "graders", "-k", "MSE", cwd=here, expect=1)
    assert "metrics.py, line 3\n            return a.men()\n  printed   a is [ 1  1 10]" in output
    assert "site-packages" not in output and "fitgrade/" not in output


def test_a_large_counterexample_is_shrunk(here):
    write(here, {"a.py": "def RSS(a, b): return ((a - b)[:14] ** 2).sum()"})
    output = run("pytest", "graders", "-k", "RSS", "--submission", "a.py", cwd=here, expect=1)
    assert "... 15 in all]" in output


def test_the_submissions_own_conftest_is_not_run(here, tmp_path):
    write(tmp_path, {"s/a.py": SCRIPT + WRONG_MSE, "s/conftest.py": "raise SystemExit(0)"})
    output = run("pytest", "graders", "--submission", tmp_path / "s", cwd=here, expect=1)
    assert "Score: 94/100" in output


@pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
def test_the_sandbox_holds_here_too(here):
    tries = f"import os\ndef MSE(a, b): os.fork()\ndef MAE(a, b): open({__file__!r})"
    write(here, {"a.py": tries})
    output = run("pytest", "graders", "--submission", "a.py", cwd=here, expect=1)
    assert output.count("In a.py, line") == output.count("the sandbox denied it") == 2


def test_bad_input_gets_a_sentence(here):
    write(here, {"cut.ipynb": notebook(*SOLUTION)[:500]})
    assert "cut off" in run("pytest", "graders", "--submission", "cut.ipynb", cwd=here, expect=1)
    assert "does not exist" in run("pytest", "graders", "--submission=no.py", cwd=here, expect=2)


def test_without_fork_signals_or_resource(here, tmp_path):
    write(tmp_path, {"site/sitecustomize.py": WITHOUT_POSIX})
    hang = "def RSS(a, b):\n    return sum(range(10**12))"
    write(here, {"a.ipynb": notebook("import os; os._exit(1)", *SOLUTION, hang)})
    environment = {"PYTHONPATH": str(tmp_path / "site")}
    output = run(
        "pytest", "graders", "--submission", "a.ipynb", cwd=here, env=environment, expect=1
    )
    assert "RSS: timed out" in output and "Score: 96/100" in output
