"""Made-up submissions, and the commands as users run them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from corpus import ROOT
from warm import run_forked

from fitgrade.sandbox.launch import CAN_FORK

BIN = Path(sys.executable).parent
WORDS = ROOT / "examples" / "words"
WORDS_ANSWER = (WORDS / "reference" / "counting.py").read_text()
SOLUTION = [
    cell["source"] if isinstance(cell["source"], str) else "".join(cell["source"])
    for cell in json.loads((ROOT / "examples/class/s01.ipynb").read_text())["cells"]
    if cell["cell_type"] == "code"
]
SCRIPT = "\n\n".join(SOLUTION) + "\n\n"
WRONG_MSE = "def MSE(a, b):\n    return np.sum((a - b) ** 2)\n"
# .ci/run sets this. It installs the programs that these tests need, and may change the machine.
SYSTEM_TESTS = bool(os.environ.get("FITGRADE_SYSTEM_TESTS"))


def notebook(*cells, **top):
    cells = [
        {"cell_type": "code", "source": c, "metadata": {}, "outputs": [], "execution_count": None}
        for c in cells
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4} | top)


def not_passed(result):
    return {name: v.status for name, v in result.exercises.items() if v.status != "passed"}


def run(*command, cwd=None, env=None, expect=0, fresh=False):
    """In a test, `fitgrade` and `pytest` are forked, unless `fresh` or `env` needs a new Python."""
    is_ours = command[0] in ("fitgrade", "pytest") and "PYTEST_CURRENT_TEST" in os.environ
    may_fork = is_ours and CAN_FORK and not fresh and not env
    program = shutil.which(str(command[0]), path=BIN) or command[0]
    command = [program, *map(str, command[1:])]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    env = inherited | {"PYTHONUTF8": "1"} | (env or {})
    if may_fork:
        done = run_forked(command, cwd, env)
    else:
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    output = done.stdout + done.stderr
    assert done.returncode == expect, output
    assert "Traceback" not in output, output
    return output


def results(folder):
    found = json.loads((folder / "results.json").read_text("utf-8"))["submissions"]
    return {result["student"]: result for result in found}


def scores(folder):
    return {student: result["score"] for student, result in results(folder).items()}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def copy_course(source, target):
    for name in "exercises", "graders", "reference":
        shutil.copytree(source / name, target / name)
    return target


def replace_in(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
