"""Time and memory of `fitgrade grade` on 100 and on 1,000 notebooks. Linux only."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import notebooks
import psutil

MOST_MB, MOST_SLOWDOWN = 500, 1.25


def own_memory(grader: psutil.Process) -> float:
    """The command, its workers and the warm process, in MB. Shared pages count once."""
    with contextlib.suppress(psutil.Error):
        return sum(each.memory_full_info().pss for each in [grader, *grader.children()]) / 2**20
    return 0


def measured(arguments: list[str], folder: str) -> tuple[float, float]:
    """The seconds that a fitgrade command takes, and its peak memory."""
    command = [Path(sys.executable).with_name("fitgrade"), *arguments]
    start, peak = time.perf_counter(), 0.0
    grader = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while grader.poll() is None:
        peak = max(peak, own_memory(grader))
        time.sleep(0.1)
    assert grader.returncode == 0
    return time.perf_counter() - start, peak


def measure(students: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        notebooks.write_class(Path(name) / "class", students)
        seconds, peak = measured(["grade", "class", "--out", "out", "--jobs", "2"], name)
        assert len(list(Path(name).glob("out/feedback/*.html"))) == students
    print(
        f"{students:5} notebooks {seconds:6.1f} s {seconds / students:5.2f} s each {peak:4.0f} MB"
    )
    return seconds / students, peak


if __name__ == "__main__":
    (few, _), (many, peak) = measure(100), measure(1000)
    print(f"time per notebook at 1,000 is {many / few:.2f}x that at 100 (target: {MOST_SLOWDOWN}x)")
    sys.exit(many > MOST_SLOWDOWN * few or peak > MOST_MB)
