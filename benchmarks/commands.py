"""Times each way in on one submission, which is the course's own solved notebook.

    python benchmarks/commands.py [COURSE]    # by default the sample lab

The floor is one run of that notebook's cells in a new Python, with its imports. Gradescope's
command is timed only under root, as it runs there, and needs a Python that `nobody` may read.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import peers

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from kernels import kernel_in

Timings = Iterator[tuple[str, float]]
BARE_RUN = "import floor, pathlib, sys; floor.prepare(); floor.run_cells(pathlib.Path(sys.argv[1]))"


def seconds(*command: object, cwd: Path) -> float:
    return peers.timed([lambda: peers.run(Path(sys.prefix), *command, cwd=cwd)])


def time_instructor(course: Path, notebook: Path, work: Path) -> Timings:
    yield "handout", seconds("fitgrade", "handout", work / "handout", cwd=course)
    for name in "grade", "grade again":
        yield name, seconds("fitgrade", "grade", notebook, "--out", work / "out", cwd=course)
    yield "export", seconds("fitgrade", "export", "out", cwd=work)
    start = time.perf_counter()
    command = [Path(sys.prefix, "bin/fitgrade"), "review", "out", "--port", "0"]
    with subprocess.Popen(command, cwd=work, stdout=subprocess.PIPE) as app:
        assert any(b"http" in line for line in app.stdout)
        app.terminate()
    yield "review, until its link", time.perf_counter() - start


def time_student(notebook: Path, handout: Path) -> Timings:
    def git(*words: str) -> None:
        who = "-c", "user.name=made-up", "-c", "user.email=made-up@example.com"
        subprocess.run(["git", *who, *words], cwd=handout, check=True, capture_output=True)

    git("init")
    git("add", ".")
    git("commit", "-m", "The handout")
    shutil.copy(notebook, handout / "exercises")
    git("commit", "-am", "The answers")
    yield "pull-request", seconds("fitgrade", "pull-request", "--base", "HEAD~", cwd=handout)
    yield "pytest graders", seconds("pytest", "graders", cwd=handout)
    with kernel_in(handout / "exercises") as kernel:
        for number, cell in enumerate(json.loads(notebook.read_text("utf-8"))["cells"]):
            lines = "".join(cell["source"]).split("\n")
            if cell["cell_type"] == "code":
                code = "\n".join(line for line in lines if "check(" not in line)
                kernel.run(code, cell.get("id", str(number)))
        for name in "first check()", "check() again":
            start = time.perf_counter()
            shown = kernel.run("import fitgrade\nfitgrade.check()", "last")
            yield name, time.perf_counter() - start
            assert "passed" in shown and "failed" not in shown, shown


def time_gradescope(course: Path, notebook: Path, work: Path) -> Timings:
    seconds("fitgrade", "gradescope", work / "autograder.zip", cwd=course)
    with zipfile.ZipFile(work / "autograder.zip") as archive:
        archive.extractall(work / "source")
    (work / "submission").mkdir()
    shutil.copy(notebook, work / "submission")
    yield "gradescope-run", seconds("fitgrade", "gradescope-run", work, cwd=work)
    result = json.loads((work / "results/results.json").read_text())
    assert result["extra_data"]["status"] == "graded", result["output"]


def main(course: Path, work: Path) -> None:
    notebook = next(course.glob("reference/*.ipynb"))
    data = shutil.copytree(course / "exercises", work / "data")
    shutil.copy(Path(__file__).with_name("floor.py"), data)
    floor = seconds("python", "-c", BARE_RUN, notebook, cwd=data)
    timings = [("floor", floor), *time_instructor(course, notebook, work)]
    timings += time_student(notebook, work / "handout")
    timings += time_gradescope(course, notebook, work) if os.geteuid() == 0 else []
    for name, taken in timings:
        print(f"{name:<24}{taken:6.2f} s {taken / floor:5.1f} floors")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(
            Path(sys.argv[1] if sys.argv[1:] else ROOT / "examples/rentals").resolve(), Path(folder)
        )
