"""Run by tox: fitgrade as users install it, in clean environments that uv makes."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))
from corpus import ROOT
from helpers import (
    BIN,
    SCRIPT,
    SOLUTION,
    SYSTEM_TESTS,
    WORDS,
    WORDS_ANSWER,
    notebook,
    results,
    run,
    write,
)
from kernels import kernel_in

pytestmark = pytest.mark.slow

RENTALS = ROOT / "examples/rentals"
# Only Run All can see this answer, so grading it starts a kernel.
BY_EXEC = "exec('def RSS(a, b): return ((a - b) ** 2).sum()')"


def environment(folder, pythons, *requirements):
    """The folder of its programs. It has the first of these Pythons that this machine has."""
    uv = shutil.which("uv", path=BIN) or "uv"
    for python in pythons:
        command = uv, "venv", "--no-project", "--no-python-downloads", "--python", python, folder
        if subprocess.run(command, capture_output=True).returncode == 0:
            run(uv, "pip", "install", "--quiet", "--python", folder, *requirements)
            return folder / "bin"
        assert not SYSTEM_TESTS, f"Python {python} is missing"
    pytest.skip(f"needs Python {pythons[-1]}")


def packages(programs):
    listed = run("uv", "pip", "list", "--quiet", "--format=json", "--python", programs / "python")
    return {each["name"].lower(): each["version"] for each in json.loads(listed)}


def code_of(data):
    cells = json.loads(data)["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def use_the_bundled_course(programs, folder):
    (reference,) = programs.parent.glob("lib/*/site-packages/fitgrade/bundled/reference/metrics.py")
    cells = [cell for cell in SOLUTION if "def RSS" not in cell]
    work = {
        "class/a.ipynb": notebook("%matplotlib inline", *cells, BY_EXEC),
        "class/b.py": f"def MAE(a, b): return open({str(reference)!r})",
    }
    write(folder, work)
    assert "handout" in run(programs / "fitgrade", "--help")
    assert "--no-sandbox" in run(programs / "fitgrade", "grade", "--help")
    run(programs / "fitgrade", "grade", "class", "--out", "out", cwd=folder)
    found = results(folder / "out")
    assert found["a"]["score"] == 100 and "the sandbox denied it" in found["b"]["notes"][0]
    run(programs / "python", "-c", "import fitgrade.review.server")


def test_the_lowest_versions_on_the_oldest_python(tmp_path):
    """conda-forge's 3.11.0, which .ci/run provides, also lacks os.O_PATH."""
    lowest = "--resolution=lowest-direct", "-r", ROOT / "pyproject.toml", ROOT
    programs = environment(tmp_path / "venv", ["3.11.0", "3.11"], *lowest)
    assert packages(programs)["numpy"] == "2.0.0"
    use_the_bundled_course(programs, tmp_path)
    shutil.copytree(WORDS, tmp_path / "words")
    write(tmp_path, {"words/exercises/counting.py": WORDS_ANSWER})
    output = run(programs / "pytest", "graders", "--seed", 2, cwd=tmp_path / "words")
    assert "Score: 10/10" in output


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git clone")
def test_from_a_git_url_on_the_newest_python(tmp_path):
    programs = environment(tmp_path / "venv", ["3.15"], f"git+{ROOT.as_uri()}")
    use_the_bundled_course(programs, tmp_path)
    run(programs / "fitgrade", "handout", "handout", cwd=tmp_path)
    assert not list(tmp_path.glob("handout/**/reference"))
    write(tmp_path, {"handout/exercises/metrics.py": SCRIPT})
    assert "Score: 100/100" in run(programs / "pytest", "graders", cwd=tmp_path / "handout")


def test_a_handout_is_light_and_installs_from_any_folder(tmp_path):
    handout = tmp_path / "home work"
    run("fitgrade", "handout", handout, "--course", WORDS)
    requirements = "-r", handout / "requirements.txt"
    programs = environment(tmp_path / "venv", [sys.executable], "pip", *requirements)
    # uv has fetched what the engine needs. pip, which students use, must find the engine itself.
    run("uv", "pip", "uninstall", "--python", programs / "python", "fitgrade")
    run(programs / "pip", "install", "--quiet", "--no-index", *requirements, cwd=ROOT.anchor)
    assert not {"pandas", "scipy", "matplotlib", "flask", "filelock"} & packages(programs).keys()
    assert len(packages(programs)) <= 50
    write(handout, {"exercises/counting.py": WORDS_ANSWER})
    assert "Score: 10/10" in run(programs / "pytest", "graders", cwd=handout)
    assert "--base" in run(programs / "fitgrade", "pull-request", "--help")
    assert "from its source" in run(programs / "fitgrade", "review", ".", cwd=handout, expect=2)
    run(programs / "python", "-c", "import fitgrade.commands.platforms")
    run("uv", "pip", "install", "--python", programs / "python", "ipykernel")
    with kernel_in(tmp_path, programs / "python") as kernel:
        shown = kernel.run("from fitgrade import check; check()")
        assert "Put the handout's zip beside this notebook" in shown


def test_with_colabs_versions_the_first_cell_sets_up_and_upgrades_nothing(tmp_path):
    pinned = "-r", Path(__file__).with_name("colab.txt")
    programs, content = environment(tmp_path / "venv", ["3.13"], *pinned), tmp_path / "content"
    before = packages(programs)
    content.mkdir()
    run("fitgrade", "handout", tmp_path / "lab.zip", "--course", RENTALS)
    with zipfile.ZipFile(tmp_path / "lab.zip") as archive:
        first = code_of(archive.read("exercises/lab.ipynb"))[0]
    solved = (RENTALS / "reference/lab.ipynb").read_text("utf-8")
    with kernel_in(content, programs / "python") as kernel:
        assert "Upload the handout's zip" in kernel.run(first)
        shutil.copy(tmp_path / "lab.zip", content)
        assert "Ready" in kernel.run(first)
        assert "run its cell" in kernel.run('check("homes")')
        for cell in code_of(solved)[1:]:
            if not cell.startswith("check("):
                assert "Error" not in kernel.run(cell)
        shown = kernel.run("check()")
        assert "?/2" in shown and "Score: 43/" in shown, shown
    after = packages(programs)
    assert before.items() <= after.items() and "hypothesis" in after.keys() - before.keys()
