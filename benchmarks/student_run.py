"""Times `pytest graders` on a full solution, beside pytest with one Hypothesis test."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT, REPEATS, MOST_TIMES, MOST_SECONDS = Path(__file__).parents[1], 5, 4, 15
ONE_TEST = """
from hypothesis import given, strategies as st

@given(st.integers())
def test_one(n):
    assert n + 0 == n
"""


def seconds(folder: Path, target: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "pytest", target], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for part in "exercises", "graders", "reference":
        shutil.copytree(ROOT / part, folder / part)
    for path in ROOT.glob("reference/*.py"):
        shutil.copy(path, folder / "exercises")
    (folder / "test_one.py").write_text(ONE_TEST)
    first = seconds(folder, "graders")
    pairs = [(seconds(folder, "test_one.py"), seconds(folder, "graders")) for _ in range(REPEATS)]
baseline, repeat = map(statistics.median, zip(*pairs, strict=True))
print(f"one Hypothesis test {baseline:5.2f} s")
print(f"first run           {first:5.2f} s  {first / baseline:.1f}x (target: {MOST_SECONDS} s)")
print(f"repeat run          {repeat:5.2f} s  {repeat / baseline:.1f}x (target: {MOST_TIMES}x)")
sys.exit(repeat > MOST_TIMES * baseline or first > MOST_SECONDS)
