"""Times an imported Otter assignment at 30 copies: beside Otter, and beside the floor.

    python benchmarks/heavy.py DIR             # a made-up one, with seaborn and decision trees
    python benchmarks/heavy.py DIR FOLDER      # your own, with its tests in the notebook

FOLDER holds released/ and solved/, each with the notebook and its data, and class/, with
students' notebooks. Otter grades six copies, without Docker, and rates are compared.
"""

import argparse
import json
import shutil
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import peers
from nbformat import v4

COPIES, OTTERS_SAMPLE = 30, 6
TIMES_OTTER, TIMES_FLOOR = 4, 1.3  # either will do
OURS = Path(sys.prefix)
SET_UP = """import otter
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.tree import DecisionTreeClassifier
grader = otter.Notebook("songs.ipynb")"""
# Each question's name, its answer, a wrong answer, its test, and the given cell that follows.
QUESTIONS = [
    ("songs", "pd.read_csv('songs.csv')", "", "songs.shape == (2000, 11)", "songs.describe()"),
    (
        "train",
        "train_test_split(songs, test_size=0.2, random_state=0)[0]",
        "",
        "len(train) == 1600",
        "for name in train.columns[:6]:\n    sns.histplot(train, x=name, hue='liked')\n"
        "    plt.show()\nX, y = train.drop(columns='liked'), train.liked",
    ),
    ("spread", "X.std()", "X.var()", "bool(2 < spread.iloc[2] < 4)", "spread.round(2)"),
    (
        "scores",
        "[cross_val_score(DecisionTreeClassifier(max_depth=d, random_state=0), X, y, cv=10).mean()"
        " for d in range(1, 13)]",
        "",
        "len(scores) == 12",
        "plt.plot(range(1, 13), scores)",
    ),
    ("best", "max(scores)", "min(scores)", "bool(best == max(scores))", "print(best)"),
]


def notebook(answers: dict[str, str]) -> nbformat.NotebookNode:
    cells, tests = [v4.new_code_cell(SET_UP)], {}
    for number, (name, _, _, test, given) in enumerate(QUESTIONS, 1):
        prompt = f"**Question {number}.** Compute `{name}`, with `random_state=0` where it counts."
        cells += [v4.new_markdown_cell(prompt)]
        cells += [v4.new_code_cell(f"{name} = {answers.get(name, '...')}")]
        cells += [v4.new_code_cell(f'grader.check("q{number}")'), v4.new_code_cell(given)]
        suite = {"type": "doctest", "cases": [{"code": f">>> {test}\nTrue"}]}
        tests[f"q{number}"] = {"name": f"q{number}", "points": 1, "suites": [suite]}
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    metadata = {"kernelspec": kernel, "otter": {"OK_FORMAT": True, "tests": tests}}
    return v4.new_notebook(cells=cells, metadata=metadata)


def write_made_up(folder: Path) -> Path:
    """One student in four has a wrong answer."""
    rng = np.random.default_rng(0)
    songs = pd.DataFrame({f"x{n}": rng.normal(0, n + 1, 2000).round(3) for n in range(10)})
    songs["liked"] = (songs.x0 + songs.x1 * songs.x2 / 6 + rng.normal(size=2000) > 0).astype(int)
    right = {name: answer for name, answer, *_ in QUESTIONS}
    wrong = [right | {name: slip} for name, _, slip, *_ in QUESTIONS if slip]
    for part, answers in ("released", {}), ("solved", right):
        (folder / part).mkdir(parents=True)
        songs.to_csv(folder / part / "songs.csv", index=False)
        nbformat.write(notebook(answers), folder / part / "songs.ipynb")
    (folder / "class").mkdir()
    for number, answers in enumerate([right] * 6 + wrong):
        nbformat.write(notebook(answers), folder / "class" / f"s{number}.ipynb")
    return folder


def time_otter(work: Path, environment: Path, released: Path) -> float:
    """For as many copies as we grade."""
    folder = work / "otter"
    shutil.copytree(released.parent, folder)
    data = [path.name for path in folder.iterdir() if path.name != released.name]
    (folder / "tests").mkdir()
    for name, test in json.loads(released.read_text())["metadata"]["otter"]["tests"].items():
        (folder / f"tests/{name}.py").write_text(f"OK_FORMAT = True\ntest = {test!r}\n")
    peers.run(environment, "otter", "generate", "-o", "autograder.zip", *data, cwd=folder)

    def grade(path: Path) -> None:
        (folder / path.stem).mkdir()
        named = shutil.copy(path, folder / path.stem / released.name)
        command = "otter", "run", named, "-a", "autograder.zip", "-o", path.stem
        peers.run(environment, *command, cwd=folder)

    paths = sorted(work.glob("class/*"))[:OTTERS_SAMPLE]
    return peers.timed([lambda p=p: grade(p) for p in paths]) * COPIES / OTTERS_SAMPLE


def time_ours(work: Path, *arguments: object) -> float:
    return peers.timed([lambda: peers.run(OURS, "fitgrade", *arguments, cwd=work, allowed=1)])


def time_grading(work: Path, out: str) -> float:
    options = "--out", out, "--course", "course", "--jobs", peers.WORKERS
    seconds = time_ours(work, "grade", "class", *options)
    results = json.loads((work / out / "results.json").read_text())["submissions"]
    assert [each["status"] for each in results] == ["graded"] * COPIES
    return seconds


def compare(root: Path, folder: Path | None) -> bool:
    work = Path(tempfile.mkdtemp(dir=root))
    folder = folder or write_made_up(work / "made-up")
    released, solved = (next((folder / part).glob("*.ipynb")) for part in ("released", "solved"))
    (work / "class").mkdir()
    students = cycle(sorted((folder / "class").rglob("*.ipynb")))
    for number in range(COPIES):
        shutil.copy(next(students), work / "class" / f"s{number:02}.ipynb")
    imported = time_ours(work, "init", "course", "--from", solved, "--student", released)
    audited = time_ours(work, "audit", "--course", "course")
    print(f"init {imported:.1f} s, audit {audited:.1f} s", flush=True)
    floor = peers.time_floor(work / "class", shutil.copytree(released.parent, work / "data"))
    otter = time_otter(work, peers.environment(root, "otter-grader"), released)
    print(f"floor {floor:.1f} s, Otter {otter:.1f} s", flush=True)
    tests = time_grading(work, "by-tests")
    settings = work / "course/graders/course.toml"
    before, after = settings.read_text().split("require_checks = false")
    settings.write_text(f"{before}require_checks = true{after}")
    checks = time_grading(work, "by-checks")
    for name, seconds in ("its tests", tests), ("our checks too", checks):
        print(
            f"{name}: {seconds:.1f} s, {otter / seconds:.1f}x Otter, {seconds / floor:.1f} floors"
        )
    shutil.rmtree(work)
    return (otter / tests >= TIMES_OTTER or tests / floor <= TIMES_FLOOR) and checks < otter


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("root", type=Path)
    parser.add_argument("folder", type=Path, nargs="?")
    options = parser.parse_args()
    options.root.mkdir(exist_ok=True)
    sys.exit(not compare(options.root.resolve(), options.folder and options.folder.resolve()))
