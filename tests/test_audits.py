"""The courses that come with fitgrade pass its audit."""

import pytest
from corpus import ROOT
from helpers import run
from lab_class import LAB

pytestmark = pytest.mark.slow


def test_the_bundled_course():
    assert "The course is sound." in run("fitgrade", "audit", cwd=ROOT, fresh=True)


def test_the_lab():
    assert "The course is sound." in run("fitgrade", "audit", "--course", LAB, "--seeds", 2)
