"""Time and memory of a term's runs on 300 and on 3,000 students of examples/words. Linux only."""

import json
import os
import sys
import tempfile
from pathlib import Path

from scale import MOST_MB, MOST_SLOWDOWN, measured

from fitgrade.files import zipped

COURSE = Path(__file__).resolve().parents[1] / "examples" / "words"
RIGHT = (COURSE / "reference" / "counting.py").read_text("utf-8")
WRONG = RIGHT.replace("(-counts[word], word)", "-counts[word]")


def notebook(student: int) -> bytes:
    """Distinct, and as large as one with a plot."""
    output = {"output_type": "stream", "name": "stdout", "text": os.urandom(30_000).hex()}
    source = RIGHT if student % 2 else WRONG
    cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": [output]}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}).encode()


def write_class(folder: Path, students: int) -> None:
    ids = range(1000, 1000 + students)
    members = ((f"student{id}_{id}_{id + 10**6}_hw.ipynb", notebook(id)) for id in ids)
    (folder / "canvas.zip").write_bytes(zipped(members))
    (folder / "late.zip").write_bytes(zipped([("student1000_1000_9000000_hw.ipynb", notebook(1))]))
    rows = ["Student,ID,Section,HW1 (55)", "Points Possible,,,10"]
    rows += [f"Student {id},{id},A," for id in ids]
    (folder / "export.csv").write_text("\n".join(rows), "utf-8")
    rows = ["student,exercise,points,reason", *(f"Student {id},words,1,Why" for id in ids[1::3])]
    (folder / "out").mkdir()
    (folder / "out" / "overrides.csv").write_text("\n".join(rows), "utf-8")


def measure(students: int) -> list[tuple[float, float]]:
    grade = ["grade", "--out", "out", "--course", str(COURSE), "--jobs", "2"]
    runs = {
        "first run": [*grade, "canvas.zip", "--gradebook", "export.csv"],
        "one late": [*grade, "canvas.zip", "late.zip"],
        "export": ["export", "out"],
    }
    figures = []
    with tempfile.TemporaryDirectory() as name:
        write_class(Path(name), students)
        for title, arguments in runs.items():
            seconds, peak = measured(arguments, name)
            print(f"{students:5} students, {title:9} {seconds:6.1f} s {peak:4.0f} MB", flush=True)
            figures.append((seconds / students, peak))
        assert len(Path(name, "out/gradebook.csv").read_text("utf-8").splitlines()) == students + 1
    return figures


few, many = measure(300), measure(3000)
slowdown = max(large / small for (small, _), (large, _) in zip(few, many, strict=True))
print(
    f"time per student at 3,000 is at most {slowdown:.2f}x that at 300 (target: {MOST_SLOWDOWN}x)"
)
sys.exit(slowdown > MOST_SLOWDOWN or max(peak for _, peak in many) > MOST_MB)
