import pytest
from corpus import ROOT

from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.judge.submission import grade as grade_files
from fitgrade.sandbox.launch import fastest_launcher
from fitgrade.sandbox.limits import Containment, Limits


@pytest.fixture(scope="session")
def course():
    return Course.read(ROOT)


@pytest.fixture(scope="session")
def cases(course):
    return draw(course, 7)


@pytest.fixture(scope="session")
def launcher(course):
    with fastest_launcher(course.settings) as launcher:
        yield launcher


@pytest.fixture(scope="session")
def grade(course, cases, launcher):
    """Grades files given as text or bytes, sandboxed. Keywords change the limits."""

    def grade(files, **limits):
        files = {name: d.encode() if isinstance(d, str) else d for name, d in files.items()}
        containment = Containment(limits=Limits(**limits))
        return grade_files("s", files, course, cases, launcher, containment)

    return grade
