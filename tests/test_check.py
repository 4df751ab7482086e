"""`check` and `once_solved` in a real kernel, in a handout of the course on words."""

import contextlib
import os
import shutil
import sys

import psutil
import pytest
from helpers import WORDS, WORDS_ANSWER, notebook, run, wait_until, write
from kernels import kernel_in
from test_student_run import WITHOUT_POSIX

pytestmark = pytest.mark.slow

IMPORT = "from fitgrade import check, once_solved"
HELPER = WORDS_ANSWER.partition("def word_counts")[0].replace("def words", "def helper")
ANSWER = "def words(text):\n    return helper(text)"
CHECK = 'check("words")'
PASSED = "words: passed, 3/3."


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    run("fitgrade", "handout", folder, "--course", WORDS)
    return folder


@pytest.fixture
def exercises(handout, tmp_path):
    return shutil.copytree(handout, tmp_path / "handout") / "exercises"


@pytest.fixture
def kernel(exercises):
    """The student has a right answer, with its helper in another cell."""
    with kernel_in(exercises) as kernel:
        for id, source in ("import", IMPORT), ("helper", HELPER), ("answer", ANSWER):
            kernel.run(source, id)
        yield kernel


def test_verdicts_are_rich_with_plain_text_beside_them(kernel):
    assert kernel.run(CHECK) == kernel.run("check(words)") == PASSED
    assert f"<b>{PASSED}</b>" in kernel.outputs[0]["text/html"]
    everything = kernel.run("check()")
    assert "Score: 3/10" in everything and "<table>" in kernel.outputs[0]["text/html"]
    assert "commonest since the kernel started. If you have written an answer, run" in everything
    assert "There is no exercise Words" in kernel.run('check("Words")')
    assert "in quotes" in kernel.run("check(3)")
    kernel.run("def words(text): raise ValueError('<script>')", "answer")
    assert "your cell, line 1" in kernel.run(CHECK)
    assert "<script>" not in kernel.outputs[0]["text/html"]


def test_a_py_file_counts_first_as_in_the_grade(kernel, exercises):
    write(exercises, {"counting.py": "def words(text): return ['from the file']"})
    shown = kernel.run(CHECK)
    assert "words: failed, 0/3" in shown and "counting.py is the one that is graded" in shown
    assert kernel.run("with once_solved(): print(words('a'))").strip() == "['from the file']"
    assert kernel.run("words('a')") == "['a']"
    kernel.run("def commonest(counts, k): raise NotImplementedError")
    assert "waiting for commonest" in kernel.run("with once_solved(): commonest('a', 1)")


def test_a_cell_that_has_just_failed_to_parse_does_not_pass(kernel):
    assert "SyntaxError" in kernel.run("def words(text):\n    return helper(text")
    assert "words: crashed, 0/3. SyntaxError" in kernel.run(CHECK)


def test_a_helper_that_was_deleted_or_rewritten_is_missed(kernel):
    shown = kernel.run(CHECK, "check", deleted=["helper"])
    assert "words: crashed, 0/3" in shown and "helper lives on in this kernel" in shown
    kernel.run(HELPER, "again")
    assert kernel.run(CHECK) == PASSED
    kernel.run("del helper")
    assert "needs helper, which is gone from this kernel" in kernel.run(CHECK)
    kernel.run("something = 'else'", "again")
    assert "words: crashed, 0/3" in kernel.run(CHECK)


def test_the_saved_notebook_is_held_against_the_kernel(kernel, exercises):
    write(exercises, {"hw.ipynb": notebook(IMPORT, HELPER, ANSWER)})
    assert kernel.run(CHECK) == PASSED
    write(exercises, {"hw.ipynb": notebook(IMPORT, ANSWER)})
    assert "as it was last saved, words earns 0/3. NameError" in kernel.run(CHECK)
    kernel.run(f"{ANSWER}  # not saved yet", "answer")
    assert kernel.run(CHECK) == PASSED
    assert "hw.ipynb lacks your latest words" in kernel.run("check()")


def test_a_name_that_is_reused_further_down_counts_as_in_the_grade(kernel):
    kernel.run("def helper(text): return 'something else'", "below")
    assert kernel.run(CHECK, "check").startswith(PASSED)
    # Where the editor names no cells, this may as well be the same cell, rewritten.
    assert "words: failed" in kernel.run(CHECK)


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for a forked process")
def test_an_interrupt_gives_one_line_and_ends_the_answers_process(kernel):
    def busy():
        family = psutil.Process(kernel.manager.provisioner.pid).children(recursive=True)
        with contextlib.suppress(psutil.NoSuchProcess):
            alive = [p for p in family if p not in ready and p.status() != "zombie"]
            return [p for p in alive if p.cpu_times().user > 0.5]

    assert kernel.run(CHECK) == PASSED
    ready = psutil.Process(kernel.manager.provisioner.pid).children()
    kernel.run("def words(text):\n    while True: pass", "answer")
    request = kernel.start(CHECK)
    wait_until(busy)
    kernel.manager.interrupt_kernel()
    assert kernel.finish(request) == "The check was interrupted.\n"
    kernel.run(ANSWER, "answer")
    assert kernel.run(CHECK) == PASSED
    wait_until(lambda: busy() == [])


def test_without_fork_as_on_macos_and_windows(exercises, tmp_path):
    write(tmp_path, {"site/sitecustomize.py": WITHOUT_POSIX})
    with kernel_in(exercises, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}) as kernel:
        kernel.run(f"{IMPORT}\n{HELPER}\n{ANSWER}")
        assert kernel.run(CHECK) == kernel.run(CHECK) == PASSED


def test_outside_a_notebook_it_prints_the_verdict_on_the_files(exercises):
    write(exercises, {"counting.py": WORDS_ANSWER})
    assert "Score: 10/10" in run(sys.executable, "-c", f"{IMPORT}; check()", cwd=exercises)
