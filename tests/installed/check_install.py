"""Run by `tox -e install`, in a clean environment that holds only the built wheel."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))
from corpus import ROOT
from helpers import SCRIPT, results, run, write

PIP = sys.executable, "-m", "pip", "install", "--quiet"


def use_the_bundled_course(folder):
    where = run(sys.executable, "-c", "import fitgrade; print(fitgrade.__file__)", cwd=folder)
    assert "site-packages" in where
    reference = Path(where.strip()).with_name("bundled") / "reference/metrics.py"
    assert reference.is_file()
    peek = f"def MAE(a, b): return open({str(reference)!r})"
    write(folder, {"class/a.py": SCRIPT, "class/b.py": peek})
    run("fitgrade", "grade", "class", "--out", "out", cwd=folder)
    found = results(folder / "out")
    assert found["a"]["score"] == 100 and "the sandbox denied it" in found["b"]["notes"][0]
    run("fitgrade", "handout", "handout", cwd=folder)
    assert not list(folder.glob("handout/**/reference"))


def test_from_the_wheel(tmp_path):
    use_the_bundled_course(tmp_path)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git clone")
def test_from_a_git_url_and_then_as_a_student(tmp_path):
    run(*PIP, "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    use_the_bundled_course(tmp_path)

    handout = tmp_path / "handout"
    run(sys.executable, "-m", "pip", "uninstall", "--yes", "fitgrade")
    run(*PIP, "-r", "requirements.txt", cwd=handout)
    assert "Score: 0/100" in run("pytest", "graders", cwd=handout, expect=1)
    write(handout, {"exercises/metrics.py": SCRIPT})
    assert "Score: 100/100" in run("pytest", "graders", cwd=handout)
    assert "carries no course" in run("fitgrade", "init", "course", cwd=tmp_path, expect=2)
