"""The sandbox tests itself. Each case breaks it in every process, by a sitecustomize.py."""

import pytest
from helpers import WORDS, WORDS_ANSWER, copy_course, results, run, write

pytestmark = pytest.mark.slow

NO_O_PATH = "import os; del os.O_PATH"
IDLE_LANDLOCK = "import landlock; landlock.Ruleset.apply = lambda self: None"
IDLE_SECCOMP = "import pyseccomp; pyseccomp.SyscallFilter.load = lambda self: None"
# As on a mount where Landlock does not recognise the folders that it was told to allow.
UNRULY_MOUNT = """
import landlock, os
allow = landlock.Ruleset.allow
def allow_elsewhere(self, *paths, rules):
    allow(self, *[p for p in paths if "site-packages" not in p], rules=rules)
landlock.Ruleset.allow = allow_elsewhere
"""


def grade(folder, fault, *options, expect):
    write(folder, {"site/sitecustomize.py": fault, "class/a.py": WORDS_ANSWER})
    command = "fitgrade", "grade", "class", "--out", "out", "--course", WORDS, *options
    return run(*command, cwd=folder, env={"PYTHONPATH": str(folder / "site")}, expect=expect)


@pytest.mark.parametrize("processes", [1, 2])
def test_everything_holds_on_a_python_without_o_path(tmp_path, processes):
    grade(tmp_path, NO_O_PATH, f"--limit=processes={processes}", expect=0)
    held = set(results(tmp_path / "out")["a"]["protections"])
    assert {"files", "file-metadata", "network", "signals", "processes"} <= held


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (IDLE_LANDLOCK, "could still read the grader's own files"),
        (IDLE_SECCOMP, "failed their test: file-metadata, network, signals, processes"),
        (UNRULY_MOUNT, "denies even the allowed use of"),
    ],
    ids=["landlock", "seccomp", "mount"],
)
def test_grade_names_what_did_not_hold(tmp_path, fault, cause):
    assert cause in grade(tmp_path, fault, expect=2)


def test_a_students_check_works_where_landlock_denies_allowed_reads(tmp_path):
    answer = "import sortedcontainers\n" + WORDS_ANSWER + "\nSORTED = sortedcontainers.SortedList"
    answer = answer.replace("sorted(", "sorted(SORTED()) + sorted(")
    files = {"site/sitecustomize.py": UNRULY_MOUNT, "exercises/counting.py": answer}
    write(copy_course(WORDS, tmp_path), files)
    output = run("pytest", "graders", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
    assert "Score: 10/10" in output
