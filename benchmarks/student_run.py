"""Times what a student waits for: `pytest graders`, and `check` in a notebook."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from helpers import SOLUTION, copy_course, run
from kernels import Kernel, kernel_in

REPEATS, MOST_TIMES, MOST_SECONDS, MOST_SHARE = 5, 4, 15, 0.1
ONE_TEST = """
from hypothesis import given, strategies as st

@given(st.integers())
def test_one(n):
    assert n + 0 == n
"""


def pytest_seconds(folder: Path, target: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "pytest", target], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - start


def time_pytest(folder: Path) -> bool:
    """On a full solution, beside pytest with one Hypothesis test."""
    copy_course(ROOT, folder)
    for path in ROOT.glob("reference/*.py"):
        shutil.copy(path, folder / "exercises")
    (folder / "test_one.py").write_text(ONE_TEST)
    first = pytest_seconds(folder, "graders")
    pairs = [
        (pytest_seconds(folder, "test_one.py"), pytest_seconds(folder, "graders"))
        for _ in range(REPEATS)
    ]
    baseline, repeat = map(statistics.median, zip(*pairs, strict=True))
    print(f"one Hypothesis test {baseline:5.2f} s")
    print(f"first run           {first:5.2f} s  {first / baseline:.1f}x (target: {MOST_SECONDS} s)")
    print(f"repeat run          {repeat:5.2f} s  {repeat / baseline:.1f}x (target: {MOST_TIMES}x)")
    return repeat <= MOST_TIMES * baseline and first <= MOST_SECONDS


def check_seconds(kernel: Kernel) -> float:
    """The student has just edited the answer, so nothing of an earlier verdict can be reused."""
    kernel.run(f"def MSE(a, b):\n    return np.mean((a - b) ** 2)  # {time.time()}", "answer")
    start = time.perf_counter()
    shown = kernel.run('check("MSE")', "check")
    assert shown.startswith("MSE: passed"), shown
    return time.perf_counter() - start


def time_check(folder: Path) -> bool:
    """In a handout's lesson. A repeat is set beside the first, which starts a process."""
    run("fitgrade", "handout", folder, cwd=ROOT)
    cells = json.loads((folder / "exercises/lesson.ipynb").read_text("utf-8"))["cells"]
    with kernel_in(folder / "exercises") as kernel:
        kernel.run(next("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"))
        for cell in SOLUTION:
            kernel.run(cell)
        first = check_seconds(kernel)
        repeat = statistics.median(check_seconds(kernel) for _ in range(REPEATS))
    print(f"first check         {first:5.2f} s")
    print(f"repeat check        {repeat:5.2f} s  {repeat / first:.2f}x (target: {MOST_SHARE}x)")
    return repeat <= MOST_SHARE * first


with tempfile.TemporaryDirectory() as name:
    met = [time_pytest(Path(name, "course")), time_check(Path(name, "handout"))]
sys.exit(not all(met))
