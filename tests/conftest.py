import os

import pytest
from corpus import ROOT
from warm import launcher_for, shared_launchers, stop_syncing

from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.judge.submission import grade as grade_files
from fitgrade.sandbox.launch import ONE_THREAD, core_count
from fitgrade.sandbox.limits import Containment, Limits

# These start first, so that no core is left to finish one of them alone.
LONGEST = "check_install", "test_gradescope", "test_lab", "test_audits", "test_verdicts"


def pytest_configure():
    os.environ.update(ONE_THREAD)  # as the command does, which is too late in a fork
    os.environ["FITGRADE_NO_CACHE"] = "1"  # so that no test rests on another, or fills your home
    os.environ.pop("TOX_ENV_DIR", None)  # or all the runs of pytest in tests share one cache
    stop_syncing()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a time limit or a server."""
    return min(core_count() + 1, 6)


def pytest_collection_modifyitems(items):
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.stem not in LONGEST, item.path not in slow))


@pytest.fixture(scope="session", autouse=True)
def _launchers():
    with shared_launchers():
        yield


@pytest.fixture(scope="session")
def course():
    return Course.read(ROOT)


@pytest.fixture(scope="session")
def cases(course):
    return draw(course, 7)


@pytest.fixture(scope="session")
def launcher(course):
    return launcher_for(course.settings)


@pytest.fixture(scope="session")
def grade(course, cases, launcher):
    """Grades files given as text or bytes, sandboxed. Keywords change the limits."""

    def grade(files, **limits):
        files = {name: d.encode() if isinstance(d, str) else d for name, d in files.items()}
        containment = Containment(limits=Limits(**limits))
        return grade_files("s", files, course, cases, launcher, containment)

    return grade
