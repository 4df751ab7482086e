import json
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from helpers import SCRIPT, SOLUTION, SYSTEM_TESTS, WRONG_MSE, notebook, run, write
from lab_class import LAB, Student, notebook_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not SYSTEM_TESTS or os.geteuid() != 0, reason="setup.sh needs root, and may use apt"
    ),
]


@pytest.fixture(scope="module")
def root():
    """Gradescope's layout after setup.sh, on a system with neither Landlock nor seccomp."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        run("fitgrade", "gradescope", root / "autograder.zip", cwd=root)
        with zipfile.ZipFile(root / "autograder.zip") as archive:
            assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
            archive.extractall(root / "source")
        shutil.copy(root / "source/run_autograder", root)
        run("bash", "source/setup.sh", cwd=root, env={"AUTOGRADER": name})
        run(root / "venv/bin/pip", "uninstall", "-qy", "landlock", "pyseccomp")
        yield root


def submit(root, files):
    shutil.rmtree(root / "submission", ignore_errors=True)
    write(root / "submission", files)
    run("bash", "run_autograder", cwd=root, env={"AUTOGRADER": str(root)})
    return json.loads((root / "results/results.json").read_text())


def test_a_notebook_is_graded(root):
    result = submit(root, {"a.ipynb": notebook("import pandas, sklearn.svm", *SOLUTION, WRONG_MSE)})
    assert (result["score"], len(result["tests"]), result["output"]) == (94, 13, "")
    assert "sum-not-mean" in result["tests"][0]["output"]
    protections = result["extra_data"]["protections"]
    assert "user" in protections and "files" not in protections
    assert not list(root.glob("venv/lib/*/site-packages/fitgrade/bundled"))


def test_the_reference_and_the_results_are_out_of_reach(root):
    paths = "source/course/reference/metrics.py", "source/cases.bin", "autograder.zip"
    cells = [f"open('{root}/{path}')" for path in paths]
    cells += [f"open('{root}/results/results.json', 'w')", "import os; os.kill(os.getppid(), 0)"]
    tries = [
        f"import os\ntried{n} = {cell.removeprefix('import os; ')}" for n, cell in enumerate(cells)
    ]
    needs_all = "def MAE(a, b): return tried0, tried1, tried2, tried3, tried4"
    result = submit(root, {"a.ipynb": notebook(*tries, needs_all, *SOLUTION[:2])})
    assert (result["score"], result["output"].count("PermissionError")) == (6, 5)


def test_the_results_are_valid_whatever_is_handed_in(root):
    assert submit(root, {"a.py": SCRIPT + "def RSS(a, b): return np.ones(10**8)"})["score"] == 96
    assert "NOT GRADED (unreadable)" in submit(root, {"a.ipynb": "{"})["output"]
    cases = root / "source/cases.bin"
    cases.rename(root / "away")
    try:
        assert submit(root, {"a.py": SCRIPT})["extra_data"]["status"] == "grader-fault"
    finally:
        (root / "away").rename(cases)


def test_the_data_lab(root):
    """Last in this file, since it puts another course into the same image."""
    run("fitgrade", "gradescope", root / "lab.zip", "--course", LAB)
    shutil.rmtree(root / "source/course")
    with zipfile.ZipFile(root / "lab.zip") as archive:
        archive.extractall(root / "source")
    result = submit(root, {"lab.ipynb": notebook_of(Student("s", [], {"r": "r = 0.8557"}))})
    notes, *scored = [test for test in result["tests"] if test.get("visibility")]
    assert (result["score"], len(scored)) == (42, 13)
    assert notes["output"] == "This score leaves out what a person marks: interpretation."
