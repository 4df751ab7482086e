"""What users stored opens in every later release. Never regenerate tests/stored: add to it."""

import os
import re
import shutil
import zlib

import pytest
from corpus import ROOT
from helpers import WORDS, WORDS_ANSWER, results, run, scores, write
from msgspec import msgpack
from term import RIGHT, Term, command, interrupted, snapshot
from written_class import encoded, png, write_course

from fitgrade.cases.draw import cases_for
from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course, files_of
from fitgrade.errors import Refusal
from fitgrade.judge.submission import grade
from fitgrade.results.decisions import Decision
from fitgrade.results.store import Store
from fitgrade.sandbox.limits import Containment

STORED = ROOT / "tests" / "stored"


def test_a_results_folder_of_format_1(tmp_path):
    out = shutil.copytree(STORED / "results-1", tmp_path / "out")
    write(tmp_path, {"late/new.py": WORDS_ANSWER})
    run("fitgrade", "grade", "late", "--out", out, "--course", WORDS, cwd=tmp_path)
    assert scores(out) == {"new": 10, "old": 8}
    before = results(STORED / "results-1")["old"]["exercises"]
    for name, verdict in results(out)["old"]["exercises"].items():
        assert verdict.items() >= before[name].items()


@pytest.fixture
def term(tmp_path):
    """A Canvas class as 0.1.0 left it, with the course last edited before that."""
    term = Term(tmp_path)
    shutil.copytree(STORED / "canvas-1/out", term.out)
    for path in term.course.rglob("*"):
        os.utime(path, (1e9, 1e9))
    return term


OLD = {"doejo_41": 8, "poeed_43": 5, "roeal_42": 10}


@pytest.mark.slow
def test_format_1_opens_whole_wherever_the_migration_is_killed(term):
    for step in range(0, 10**6, 3):
        shutil.rmtree(term.out)
        shutil.copytree(STORED / "canvas-1/out", term.out)
        has_finished = interrupted(lambda: command("export", term.out), kill_at=step)
        command("export", term.out)
        assert (term.scores(), term.entered()) == (OLD, {41: 8, 42: 10, 43: 5})
        if has_finished:
            break
    assert step > 30
    for name, old in results(STORED / "canvas-1/out").items():
        new = term.result(name)
        assert all(new[field] == old[field] for field in ("notes", "origin", "override", "status"))


def test_its_download_is_recognised_so_that_overrides_stay(term):
    term.grade(STORED / "canvas-1/download.zip", *term.gradebook({41: "8.00", 42: "9"}))
    assert (term.scores(), term.entered()) == (OLD, {41: 8, 43: 5})
    assert not term.result("doejo_41")["attention"]


def test_files_without_an_lms_are_recognised_too(term):
    shutil.rmtree(term.out)
    shutil.copytree(STORED / "plain-1/out", term.out)
    term.grade(STORED / "plain-1/class.zip")
    assert term.scores() == {"Zoë": 3} and not term.result("Zoë")["attention"]


def test_its_overrides_are_not_about_newer_work(term):
    term.grade(term.download("late.zip", {"poeed_LATE_43_950_hw.py": RIGHT}))
    assert term.entered() == {41: 8, 42: 10} and term.result("poeed_43")["held"]


@pytest.mark.slow
@pytest.mark.parametrize("graded_since", [False, True])
def test_scores_that_cannot_be_regraded_are_held_once_the_graders_change(term, graded_since):
    if graded_since:
        term.grade()
    with (term.course / "graders/mistakes.py").open("a") as file:
        file.write("# mended")
    assert "Give the download again" in term.grade()
    assert (term.scores(), term.entered()) == (OLD, {43: 5})
    command("keep", term.out, "all")
    assert term.entered() == {41: 8, 42: 10, 43: 5}


@pytest.mark.slow
def test_format_1_is_not_touched_for_another_assignment(term):
    before = snapshot(term.out)
    with pytest.raises(Refusal, match="another assignment"):
        command("grade", "--out", term.out)
    with pytest.raises(Refusal, match="another assignment"):
        term.grade(*term.gradebook()[:3], "HW2")
    assert snapshot(term.out) == before


def test_a_results_folder_of_format_2(term):
    shutil.rmtree(term.out)
    shutil.copytree(STORED / "results-2", term.out)
    term.grade()
    assert (term.scores(), term.entered()) == (OLD | {"poeed_43": 10}, {41: 8, 42: 10})


def test_decisions_made_in_the_review_app_of_format_2(tmp_path):
    out = shutil.copytree(STORED / "reviewed-2", tmp_path / "out")
    command("export", out)
    given = {name: score for name, score in scores(out).items() if score is not None}
    assert given == {"student_1": 17.5, "student_2": 13.5, "student_6": 11}
    assert results(out)["student_1"]["comment"] == "Well written"


@pytest.mark.slow
def test_a_handout_of_format_1(tmp_path):
    handout = shutil.copytree(STORED / "handout-1", tmp_path / "handout")
    (handout / "graders/test_counting.py.txt").rename(handout / "graders/test_counting.py")
    write(handout, {"exercises/counting.py": WORDS_ANSWER.replace("word], word)", "word], 0)")})
    output = run("pytest", "graders", cwd=handout, expect=1)
    assert "ignores-ties" in output and "Score: 6/10" in output


def test_cases_of_format_2_with_their_variations(launcher):
    files = files_of(STORED / "handout-2")
    course = Course({path.removesuffix(".txt"): data for path, data in files.items()})
    cases = cases_for(course, 0)
    assert (cases.format, len(cases.variations)) == (2, 3)

    def verdict(value):
        work = {"pets.py": f"import numpy as np\ntotal = {value}".encode()}
        return grade("s", work, course, cases, launcher, Containment()).exercises["total"]

    assert verdict("sum(np.loadtxt('pets.csv', skiprows=1))").score == 2
    assert verdict("38.9").mistake == "hard-coded"


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    with pytest.raises(Refusal, match="Upgrade"):
        Cases.load(zlib.compress(msgpack.encode({"format": 4})), "cases.bin")
    write(tmp_path, {"class/a.py": WORDS_ANSWER, "out/results.json": '{"format": 4}'})
    assert "Upgrade" in run("fitgrade", "grade", "class", "--out", "out", cwd=tmp_path, expect=2)
    assert (tmp_path / "out/results.json").read_text() == '{"format": 4}'


@pytest.mark.parametrize("step", [5, 30, 90, None])
def test_written_answers_of_format_2_keep_their_marks(tmp_path, step):
    """Among them are lone deductions, a forgiven one, and marks that outlasted a resubmission."""
    out = shutil.copytree(STORED / "written-2", tmp_path / "out")
    if step:
        assert not interrupted(lambda: command("export", out), kill_at=step)
    command("export", out)
    assert list(scores(out).values()) == [10, 7, 11, 10, 9, 8]
    assert not any(result["attention"] for result in results(out).values())


def test_format_2_has_its_pictures_and_its_late_penalties_stay_decided(tmp_path):
    out = shutil.copytree(STORED / "written-2", tmp_path / "out")
    command("export", out)
    for is_regraded in False, True:
        if is_regraded:
            command("grade", "--out", out, "--course", write_course(tmp_path / "course"))
        page = (out / "feedback/student_3.html").read_text("utf-8")
        assert re.findall(r'<img src="[^,]*,([^"]*)', page) == [encoded(png(13)), encoded(png(23))]
    assert not any(result["attention"] for result in results(out).values())
    with Store(out) as store:
        store.decide(Decision(student="", kind="late-rule", work="", points=-3), None)
    command("export", out)
    assert list(scores(out).values()) == [10, 7, 11, 10, 9, 8]


def test_a_results_folder_of_format_3(tmp_path):
    """It has a late rule, exemptions, a rubric that counts down, and a mark that was set aside."""
    out = shutil.copytree(STORED / "results-3", tmp_path / "out")
    command("export", out)
    assert list(scores(out).values()) == [10, 7, 11, 10, 7, 10]
    assert encoded(png(21)) in (out / "feedback/student_1.html").read_text("utf-8")
