"""The data lab under each command, as its users run them."""

import csv
import shutil
import zlib

import pytest
from helpers import results, run, write
from lab_class import LAB, Student, notebook_of
from test_class_run import dask  # noqa: F401
from test_pull_request import check, commit

pytestmark = pytest.mark.slow

RIGHT = notebook_of(Student("right", [], {}))
PASTED = notebook_of(Student("pasted", [], {"r": "r = 0.8557", "slope_means": "slope_means = 1"}))


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab") / "handout"
    run("fitgrade", "handout", folder, "--course", LAB)
    return folder


def test_the_handout_gives_nothing_away(handout):
    everything = b"".join(path.read_bytes() for path in handout.rglob("*") if path.is_file())
    everything += zlib.decompress((handout / "graders/cases.bin").read_bytes())
    for secret in b"slope_means = 3", b"ordinary miss", b"an ordinary one", b"np.setdiff1d":
        assert secret not in everything
    assert (handout / "exercises/rentals.csv").exists()


def test_a_student_checks_it_but_cannot_try_out_the_choices(handout, tmp_path):
    write(tmp_path, {"lab.ipynb": PASTED})
    output = run("pytest", "graders", "--submission", tmp_path / "lab.ipynb", cwd=handout, expect=1)
    assert "Mistake: hard-coded" in output and "Right, once r is fixed" in output
    assert "Score: 40/43, and 7 more points are judged later" in output


def test_a_pull_request_passes_without_the_marked_question(handout, tmp_path):
    repository = shutil.copytree(handout, tmp_path / "pull")
    run("git", "init", "-qb", "main", cwd=repository)
    commit(repository, {})
    run("git", "switch", "-qc", "answers", cwd=repository)
    commit(repository, {"exercises/lab.ipynb": RIGHT, "exercises/rentals.csv": "area\n1\n"})
    log, summary = check(repository, expect=0)
    assert "45/50" in summary and "::error" not in log
    assert "<failure" not in (tmp_path / "junit.xml").read_text()


def test_on_a_cluster_and_then_marked_by_an_override(tmp_path, dask):  # noqa: F811
    dask.worker()
    write(tmp_path, {"class/right.ipynb": RIGHT, "class/pasted.ipynb": PASTED})
    command = "fitgrade", "grade", "class", "--out", "out", "--course", LAB
    run(*command, "--scheduler", dask.address, cwd=tmp_path)
    with (tmp_path / "out/overrides.csv").open("a") as overrides:
        overrides.write("pasted,interpretation,4,Nearly\n")
    run(*command, cwd=tmp_path)
    rows = csv.DictReader((tmp_path / "out/grades.csv").read_text("utf-8-sig").splitlines())
    assert {row["student"]: row["score"] for row in rows} == {"pasted": "44", "right": ""}
    assert results(tmp_path / "out")["right"]["exercises"]["model"]["score"] == 5
    assert "ordinary" not in (tmp_path / "out/feedback/pasted.html").read_text("utf-8")


def test_a_change_of_points_is_listed_before_the_marking_is_done(tmp_path):
    command = "fitgrade", "grade", "class", "--out", "out", "--course", LAB
    write(tmp_path, {"class/jo.ipynb": PASTED, "class/al.ipynb": RIGHT})
    assert "Changed" not in run(*command, cwd=tmp_path)
    write(tmp_path, {"class/jo.ipynb": RIGHT})
    changes = [line for line in run(*command, cwd=tmp_path).splitlines() if "Changed" in line]
    assert changes == ["Changed: jo: unmarked (40 so far) -> unmarked (45 so far)"]
