"""The pytest plugin, in a small course and in projects that are not courses."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest
from helpers import BIN, WORDS, WORDS_ANSWER, copy_course, run, write

OWN_OPTIONS = """
def pytest_addoption(parser):
    parser.addoption("--seed")
    parser.addoption("--submission")
"""
DEPRECATED = """
import warnings
def old_way(): warnings.warn("old_way will be removed", DeprecationWarning, stacklevel=2)
"""


@pytest.fixture
def here(tmp_path):
    return write(copy_course(WORDS, tmp_path / "course"), {"exercises/counting.py": WORDS_ANSWER})


def test_another_project_keeps_its_own_options(tmp_path):
    test = "def test_it(request): assert request.config.getoption('--seed') == 'mine'"
    write(tmp_path, {"conftest.py": OWN_OPTIONS, "test_it.py": test})
    assert "1 passed" in run("pytest", "--seed", "mine", cwd=tmp_path, fresh=True)


@pytest.mark.slow
def test_a_course_has_its_options_from_any_folder(here):
    write(here.parent, {"s/a.py": "def words(text): return []", "s/conftest.py": "1 / 0"})
    options = "--seed", 3, "--submission", "s"
    cache = f"--override-ini=cache_dir={here.parent / 'cache'}"
    output = run("pytest", "course/graders", *options, cache, cwd=here.parent, expect=1)
    assert "Score: 0/10" in output
    assert list(here.parent.glob("cache/**/cases-3.bin"))
    assert "Score: 10/10" in run("pytest", "--ignore=s", cwd=here.parent)


@pytest.mark.slow
def test_a_rename_within_hypothesis_breaks_nothing(here):
    copy = shutil.copytree(Path(hypothesis.__file__).parent, here / "site/hypothesis")
    (copy / "internal/constants_ast.py").rename(copy / "internal/renamed.py")
    for path in copy.rglob("*.py"):
        source = path.read_bytes().replace(b"constants_ast", b"renamed")
        path.write_bytes(source.replace(b"_get_local_constants", b"_renamed"))
    output = run("pytest", "graders", cwd=here, env={"PYTHONPATH": str(here / "site")})
    assert "Score: 10/10" in output


def test_a_seed_gives_the_same_cases_whatever_modules_are_loaded(tmp_path):
    write(tmp_path, {"noisy.py": f"NUMBERS = {list(range(1000, 1300))}"})
    draw = (
        "from hypothesis import strategies as st; from fitgrade.course import Data\n"
        "from fitgrade.cases.sampling import draw_arguments, search_arguments\n"
        "data = Data(st.tuples(st.integers()), count=300)\n"
        "search_arguments(data, print)\n"
        "print(draw_arguments(data, 1, '', ''))"
    )
    drawn = {run(sys.executable, "-c", s + draw, cwd=tmp_path) for s in ("", "import noisy\n")}
    assert len(drawn) == 1


@pytest.mark.slow
def test_a_failure_stays_readable_on_a_cp1252_console(here):
    write(here, {"exercises/counting.py": "def words(text):\n    raise ValueError('ŷ − é')"})
    environment = {"PYTHONIOENCODING": "cp1252"}
    command = BIN / "pytest", "graders"
    done = subprocess.run(command, cwd=here, env=os.environ | environment, capture_output=True)
    assert "ValueError: \\u0177 \\u2212 é\n  input" in done.stdout.decode("cp1252").replace(
        "\r", ""
    )


@pytest.mark.slow
def test_what_is_deprecated_passes_with_a_warning(here):
    answer = "from old import old_way\ndef words(text):\n    old_way()\n    return right(text)\n"
    answer += WORDS_ANSWER.replace("def words", "def right")
    write(here, {"site/old.py": DEPRECATED, "exercises/counting.py": answer})
    output = run("pytest", "graders", cwd=here, env={"PYTHONPATH": str(here / "site")})
    assert output.count("counting.py, line 3 relies on something deprecated") == 1
    assert "old_way will be removed" in output and "Score: 10/10" in output
