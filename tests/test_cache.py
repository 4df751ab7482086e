"""What is kept of the solution's runs between commands."""

import sys

import pytest

from fitgrade.cases import cache
from fitgrade.cases.draw import draw
from fitgrade.cases.reference import Reference
from fitgrade.course.folder import Course
from fitgrade.errors import CourseError

FILES = {
    "graders/course.toml": b'title = "Made up"',
    "graders/test_a.py": b"from fitgrade.course import *\ntotal = Variable('total', points=1)",
    "reference/a.py": b"import numpy as np\ntotal = np.loadtxt('d.csv', skiprows=1).sum()",
    "exercises/d.csv": "\n".join(["n", *(str(n * n % 41 + n / 64) for n in range(40))]).encode(),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("FITGRADE_NO_CACHE")
    monkeypatch.setattr(cache, "FOLDER", str(tmp_path / "cache"))
    return tmp_path / "cache"


def kept(value, files=FILES, seed=0):
    return cache.Cache(Course(files), seed).get("key", int, lambda: value)


@pytest.mark.slow
def test_the_solution_runs_only_on_data_that_it_has_not_met(launcher, monkeypatch):
    first, runs, start = draw(Course(FILES), 1, launcher=launcher), [], Reference.new_session

    def counted(self, place, variation):
        runs.append(variation)
        return start(self, place, variation)

    monkeypatch.setattr(Reference, "new_session", counted)
    assert draw(Course(FILES), 1, launcher=launcher) == first and not runs
    other = draw(Course(FILES), 2, hidden=False, launcher=launcher)
    assert runs and 0 not in runs and other.variations != first.variations
    monkeypatch.setenv("FITGRADE_NO_CACHE", "1")
    assert draw(Course(FILES), 2, hidden=False, launcher=launcher) == other and 0 in runs


def test_an_entry_goes_with_anything_that_it_rests_on(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert (kept(1), kept(2)) == (1, 1)
    assert all(kept(3, FILES | {name: data + b"\n"}) == 3 for name, data in FILES.items())
    assert kept(4, seed=1) == 4
    (tmp_path / "library-2.0.dist-info").mkdir()
    assert kept(5) == 5
    monkeypatch.setattr(cache, "engine_files", lambda: {"a.py": b""})
    assert kept(6) == 6


def test_earlier_days_go_and_the_rest_is_private(folder):
    (folder / "2001-01-01").mkdir(parents=True)
    kept(1)
    (today,) = folder.iterdir()
    assert today.name != "2001-01-01" and (today / ".gitignore").read_text() == "*\n"
    assert today.stat().st_mode & 0o077 == 0 or sys.platform == "win32"


def test_a_damaged_entry_or_a_folder_that_cannot_be_made_costs_only_time(folder, monkeypatch):
    kept(1)
    (entry,) = folder.glob("*/[!.]*")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert (kept(2), kept(3)) == (2, 2)
    monkeypatch.setattr(cache, "FOLDER", str(entry))
    assert (kept(4), kept(5)) == (4, 5)


def test_a_solution_that_fails_is_not_remembered(folder, launcher):
    with pytest.raises(CourseError, match="ZeroDivisionError"):
        draw(Course(FILES | {"reference/a.py": b"total = 1 / 0"}), 1, launcher=launcher)
    assert not folder.exists()
