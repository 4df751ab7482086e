"""Times fitgrade beside nbgrader and Otter on one class of notebooks, two workers each.

    python benchmarks/peers.py DIR             # 60 students, with answers in eight styles
    python benchmarks/peers.py DIR one-line    # 300 students, with one-line NumPy answers

DIR keeps the peers' environments between runs. The peers get three fixed asserts an exercise.
Their set-up is not timed; ours is. They get the first 60 notebooks, and rates are compared.
Our run is short enough to fall within one slow or fast spell of a shared machine. So it is made
before and after each peer's, from nothing each time, and the mean of its times counts.
"""

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import nbformat
import notebooks
import numpy as np
from nbformat import v4

from fitgrade.course.folder import Course, bundled
from fitgrade.sandbox.launch import ONE_THREAD

WORKERS, PEERS_SAMPLE = 2, 60
COURSE = Course.read(bundled())
DATA = [
    "[0., 1, 2, 3], [0., 2, 0, 6]",
    "[1., 2, 4, 7], [5., 3, 2, -1]",
    "[-1., 0, 2, 3], [2., 1, 4, 9]",
]
CALLS = {
    **{name: f"{name}(x, y)" for name in ("MSE", "RMSE", "MAE", "RSS", "R_squared")},
    "myLinearRegression": "(m := myLinearRegression(), m.fit(x, y), m.score(x, y))[2]",
    "design_matrix": "design_matrix(x[:, None])",
    "normal_equation": "normal_equation(x[:, None], y)",
    "linear_predict": "linear_predict(x[:, None], y[:2])",
    "p1_equivalence": "np.ravel(normal_equation(x[:, None], y))[1]",
    "polynomial_fit": "polynomial_fit(x, y, 2)",
    "sinusoid_fit": "sinusoid_fit(x, y)",
    "lad_fit": "np.abs(np.polyval(np.ravel(lad_fit(x, y)), x) - y).mean()",
}


def asserts(exercise: str) -> list[str]:
    lines = []
    for data in DATA:
        call = f"(lambda x, y: np.ravel({CALLS[exercise]}))(*map(np.array, [{data}]))"
        expected = eval(call, {"np": np, **COURSE.reference}).tolist()
        lines.append(f"assert np.allclose({call}, {expected}, atol=1e-2)")
    return lines


def run(environment: Path, *command: object, cwd: Path, allowed: int = 0) -> bytes:
    variables = os.environ | ONE_THREAD | {"PATH": f"{environment / 'bin'}:{os.environ['PATH']}"}
    variables["FITGRADE_NO_CACHE"] = "1"  # so that no timing gains by the one before it
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True)
    if done.returncode not in (0, allowed):
        sys.exit(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
    return done.stdout


def environment(root: Path, package: str) -> Path:
    folder = root / f"peer-{package}"
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        libraries = "ipykernel", "matplotlib", "pandas", "scikit-learn", "seaborn"
        run(folder, "pip", "install", package, *libraries, cwd=root)
    return folder


def timed(jobs: list) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(lambda job: job(), jobs))
    return time.perf_counter() - start


def time_floor(notebooks: Path, data: Path) -> float:
    script = Path(__file__).with_name("floor.py").resolve()
    printed = run(Path(sys.prefix), "python", script, notebooks, data, WORKERS, cwd=data)
    return float(printed.split()[-1])


def time_fitgrade(work: Path, style: notebooks.Style) -> tuple[float, int]:
    command = "fitgrade", "grade", "class", "--out", "ours", "--jobs", WORKERS
    seconds = timed([lambda: run(Path(sys.prefix), *command, cwd=work)])
    results = json.loads((work / "ours/results.json").read_text())["submissions"]
    shutil.rmtree(work / "ours")
    for number, result in enumerate(results):
        wrong = notebooks.answers(number, style)[1]
        assert "files" in result["protections"]
        assert all(result["exercises"][name]["mistake"] for name in wrong), result["student"]
    return seconds, sum(result["score"] == 100 for result in results)


def time_nbgrader(work: Path, env: Path, students: int) -> tuple[float, int]:
    return autograde(work, env, students, {name: "\n".join(asserts(name)) for name in CALLS}, [])


def autograde(
    work: Path, env: Path, students: int, tests: dict[str, str], data: list[Path]
) -> tuple[float, int]:
    def with_tests(number):
        notebook = nbformat.read(work / f"class/s{number:04}.ipynb", as_version=4)
        for name, code in tests.items():
            marks = {"grade": True, "grade_id": name, "locked": True, "solution": False}
            marks |= {"points": 1, "schema_version": 3, "task": False}
            notebook.cells.append(v4.new_code_cell(code, metadata={"nbgrader": marks}))
        return notebook

    def write(notebook, path):
        path.parent.mkdir(parents=True)
        nbformat.write(notebook, path)

    # It has no parallel mode, so each worker gets a course of its own with half the class.
    courses = [work / f"nbgrader{worker}" for worker in range(WORKERS)]
    for worker, course in enumerate(courses):
        write(with_tests(0), course / "source/hw/hw.ipynb")
        for path in data:
            shutil.copy(path, course / "source/hw")
        run(env, "nbgrader", "generate_assignment", "hw", cwd=course)
        for n in range(worker, students, WORKERS):
            write(with_tests(n), course / f"submitted/s{n:02}/hw/hw.ipynb")
    seconds = timed([lambda c=c: run(env, "nbgrader", "autograde", "hw", cwd=c) for c in courses])
    rows = []
    for course in courses:
        run(env, "nbgrader", "export", cwd=course)
        rows += csv.DictReader((course / "grades.csv").read_text().splitlines())
    return seconds, sum(row["score"] == row["max_score"] for row in rows)


def time_otter(work: Path, env: Path, students: int) -> tuple[float, int]:
    folder = work / "otter"
    (folder / "tests").mkdir(parents=True)
    for name in CALLS:
        cases = [{"code": f">>> {line}\n"} for line in asserts(name)]
        test = {"name": name, "points": 1, "suites": [{"type": "doctest", "cases": cases}]}
        (folder / f"tests/{name}.py").write_text(f"OK_FORMAT = True\ntest = {test!r}\n")
    run(env, "otter", "generate", "-o", "autograder.zip", cwd=folder)

    def grade(path: Path) -> None:
        (folder / path.stem).mkdir()
        run(env, "otter", "run", path, "-a", "autograder.zip", "-o", path.stem, cwd=folder)

    paths = sorted(work.glob("class/*"))[:students]
    seconds = timed([lambda path=path: grade(path) for path in paths])
    results = [json.loads(path.read_text())["tests"] for path in folder.glob("s*/results.json")]
    return seconds, sum(all(t.get("score") == t.get("max_score") for t in r) for r in results)


@dataclass(frozen=True)
class Scenario:
    style: notebooks.Style
    students: int
    peers: dict[str, Callable[[Path, Path, int], tuple[float, int]]]
    target: float  # our rate, as a multiple of the faster peer's


SCENARIOS = {
    "varied": Scenario(
        notebooks.VARIED, 60, {"nbgrader": time_nbgrader, "otter-grader": time_otter}, target=8
    ),
    "one-line": Scenario(notebooks.ONE_LINE, 300, {"nbgrader": time_nbgrader}, target=20),
}


def report(name: str, students: int, seconds: float, full: int) -> float:
    """Print one grader's row, and return its notebooks a second."""
    rate = students / seconds
    print(
        f"{name:<13}{students:4} notebooks {seconds:6.1f} s {rate:6.2f} a second   "
        f"{full} with full marks ({(students + 1) // 2} are right)",
        flush=True,
    )
    return rate


def compare(root: Path, scenario: Scenario, students: int) -> float:
    """Our rate, as a multiple of the faster peer's."""
    work = Path(tempfile.mkdtemp(dir=root))
    notebooks.write_class(work / "class", students, scenario.style)
    sample = min(students, PEERS_SAMPLE)
    rates, ours = [], [report("fitgrade", students, *time_fitgrade(work, scenario.style))]
    for name, time_peer in scenario.peers.items():
        rates.append(report(name, sample, *time_peer(work, environment(root, name), sample)))
        ours.append(report("fitgrade", students, *time_fitgrade(work, scenario.style)))
    floor = time_floor(work / "class", work)
    floors = students / statistics.harmonic_mean(ours) / floor
    print(f"floor {floor:.1f} s; we take {floors:.1f} floors")
    shutil.rmtree(work)
    return statistics.harmonic_mean(ours) / max(rates)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("scenario", nargs="?", choices=SCENARIOS, default="varied")
    parser.add_argument("--students", type=int, help="a smaller class, to try the script")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    scenario = SCENARIOS[options.scenario]
    ratio = compare(options.folder.resolve(), scenario, options.students or scenario.students)
    print(f"{ratio:.1f}x the faster peer (target: {scenario.target}x)")
    sys.exit(ratio < scenario.target)
