"""Times fitgrade beside nbgrader on 60 notebooks of examples/rentals, two workers each.

    python benchmarks/data_lab.py DIR    # DIR keeps nbgrader's environment between runs

nbgrader runs one fixed test an exercise on the given data. fitgrade checks the given data and
a variation of it.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
import peers

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from lab_class import LAB, STUDENTS, notebook_of

CLASS_SIZE, TARGET = 60, 4
TESTS = {
    "homes": "assert homes.shape[0] == 283",
    "rent_by_district": "assert abs(rent_by_district['Centre'] - 1128) < 1",
    "r": "assert abs(r - 0.855674) < 1e-4",
    "slope": "assert abs(slope - 10.58638) < 1e-3",
    "intercept": "assert abs(intercept - 227.6539) < 1e-2",
    "residuals": "assert len(residuals) == 283 and abs(np.mean(residuals)) < 1e-6",
    "residual_plot": "assert residual_plot.get_xlabel() and residual_plot.get_ylabel()",
    "slope_means": "assert slope_means == 3",
    "split": "assert len(train) + len(test) == 283 and abs(len(test) - 56.6) < 1.5",
    "model": "assert hasattr(model, 'predict')",
    "test_rmse": "assert 90 < test_rmse < 190",
    "gradient_descent": "assert gradient_descent(abs, np.ones(1), step_size=0.5, steps=1) == 0.5",
    "k_fold": "assert len(k_fold(10, 3, np.random.default_rng(0))) == 3",
}


def write_class(folder: Path) -> list[set[str]]:
    """Returns what each student fails. Those who wait or install something are left out."""
    slow = "sleep", "pip ", "while True"
    students = [s for s in STUDENTS if not any(word in notebook_of(s) for word in slow)]
    students = [students[n * len(students) // CLASS_SIZE] for n in range(CLASS_SIZE)]
    folder.mkdir()
    for number, student in enumerate(students):
        notebook = nbformat.reads(notebook_of(student), as_version=4)
        # nbgrader's environment has no fitgrade.
        notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith("check(")]
        for cell in notebook.cells:
            if cell.cell_type == "code" and "fitgrade" in cell.source:
                cell.source = "\n".join(
                    x for x in cell.source.splitlines() if x.startswith(("import", "from s"))
                )
        nbformat.write(notebook, folder / f"s{number:04}.ipynb")
    return [set(student.fails) for student in students]


def time_fitgrade(work: Path, fails: list[set[str]]) -> float:
    command = (
        "fitgrade",
        "grade",
        "class",
        "--out",
        "ours",
        "--course",
        LAB,
        "--jobs",
        peers.WORKERS,
    )
    seconds = peers.timed([lambda: peers.run(Path(sys.prefix), *command, cwd=work)])
    results = json.loads((work / "ours/results.json").read_text())["submissions"]
    for result, due in zip(results, fails, strict=True):
        verdicts = result["exercises"].items()
        failed = {name for name, each in verdicts if each["status"] not in ("passed", "unmarked")}
        assert "files" in result["protections"] and failed == due, result["student"]
    return seconds


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    root.mkdir(exist_ok=True)
    work = Path(tempfile.mkdtemp(dir=root))
    fails = write_class(work / "class")
    environment, data = peers.environment(root, "nbgrader"), [LAB / "exercises/rentals.csv"]
    theirs, _ = peers.autograde(work, environment, CLASS_SIZE, TESTS, data)
    ours = time_fitgrade(work, fails)
    floor = peers.time_floor(work / "class", Path(shutil.copy(data[0], work)).parent)
    shutil.rmtree(work)
    print(f"nbgrader {theirs:.1f} s, fitgrade {ours:.1f} s, floor {floor:.1f} s")
    print(f"{theirs / ours:.1f}x nbgrader (target: {TARGET}x)")
    sys.exit(theirs / ours < TARGET)
