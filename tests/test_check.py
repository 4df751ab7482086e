"""`check` and `once_solved` in a real kernel, in a handout of the course on words."""

import contextlib
import json
import os
import shutil
import sys
import time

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
    assert "the cell that starts `def words(text): raise" in kernel.run(CHECK)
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
    assert "SyntaxError" in kernel.run("def words(text):\n    return helper(text", "answer")
    assert "words: crashed, 0/3. SyntaxError" in kernel.run(CHECK)


def save(folder, **cells):
    data = json.loads(notebook(*cells.values()))
    for cell, id in zip(data["cells"], cells, strict=True):
        cell["id"] = id
    time.sleep(0.02)  # a file's clock is coarse
    write(folder, {"hw.ipynb": json.dumps(data)})


def test_a_deleted_cell_is_missed_until_the_delete_is_undone(kernel, exercises):
    cells = {"import": IMPORT, "helper": HELPER, "answer": ANSWER, "check": CHECK}
    save(exercises, **cells)
    shown = kernel.run(CHECK, "check", deleted=["helper"])
    assert "words: crashed, 0/3" in shown and "helper lives on in this kernel" in shown
    save(exercises, **cells)
    assert kernel.run(CHECK, "check") == PASSED
    kernel.run("something = 'else'", "helper")
    assert "words: crashed, 0/3" in kernel.run(CHECK, "check")


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_cell_that_is_added_after_run_all_stands_where_it_is_needed(kernel, exercises, is_saved):
    if is_saved:
        save(exercises, **{"import": IMPORT, "helper": HELPER, "answer": ANSWER, "check": CHECK})
    kernel.run(CHECK, "check")
    kernel.run("better = helper", "new")
    kernel.run("def words(text, split=better): return split(text)", "answer")
    assert kernel.run(CHECK, "check") == PASSED
    kernel.run(HELPER, "helper")
    assert kernel.run(CHECK, "check") == PASSED
    assert "order of your" in kernel.run("check()", "last")


def test_a_late_cell_that_is_run_first_keeps_its_place(exercises):
    cells = {"import": IMPORT, "a": "helper = str.split", "b": HELPER, "c": ANSWER, "d": CHECK}
    save(exercises, **cells)
    with kernel_in(exercises) as kernel:
        for id in "import", "c", "b", "a":
            kernel.run(cells[id], id)
        assert kernel.run(CHECK, "d") == PASSED
        assert "order" not in kernel.run("check()", "last")
        kernel.run(f"{ANSWER}  # not saved yet", "c")
        assert "hw.ipynb is not what you ran here" in kernel.run("check()", "last")


def test_a_slow_cell_is_run_once_for_many_checks_and_shows_that_it_runs(kernel):
    slow = "import os, sys, time\nif 'fitgrade.student.run' in sys.modules: time.sleep(1.2)"
    kernel.run(f"{slow}\nrun = os.urandom(4).hex()", "slow")
    kernel.run("def word_counts(text): raise ValueError(run)", "counts")
    first = kernel.run('check("word_counts")', "check")
    assert kernel.has_waited
    kernel.run("def commonest(counts, k): raise ValueError(run)", "commonest")
    second = kernel.run('check("commonest")', "check 2")
    assert first.partition("ValueError: ")[2][:8] == second.partition("ValueError: ")[2][:8] != ""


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
    assert kernel.finish(request).strip() == "The check was interrupted."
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
