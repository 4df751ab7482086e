"""The instructor's corrections. All names and data are made up."""

import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

from fitgrade.errors import Refusal
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Age, Attempt
from fitgrade.results.decisions import Decision
from fitgrade.results.record import Origin, Override, Plot, Result, RubricItem, Verdict, Written
from fitgrade.results.store import Conflict
from fitgrade.results.upkeep.opening import grading_lock, open_or_create
from fitgrade.results.upkeep.overrides import TEMPLATE, Correction, read_overrides
from fitgrade.results.upkeep.publish import publish

MAXIMA = {"MSE": 10, "R_squared": 20}


def graded(student, *ids):
    exercises = {
        "MSE": Verdict(status="failed", score=0, max_score=10),
        "R_squared": Verdict(status="passed", score=20, max_score=20),
    }
    fields = {"exercises": exercises, "origin": Origin(ids=ids)}
    return Result(student=student, status="graded", score=20, max_score=30, **fields)


CLASS = [
    graded("doejo_41", "41"),
    graded("Al"),
    graded("al"),
    graded("team_7", "7", "45"),
    Result(student="pdf", status="unreadable", score=None, max_score=30, notes=["A PDF."]),
]


@pytest.fixture
def read(tmp_path):
    def read(rows, header=TEMPLATE, encoding="utf-8"):
        (tmp_path / "overrides.csv").write_bytes((header + rows).encode(encoding))
        return read_overrides(tmp_path / "overrides.csv", MAXIMA)

    return read


def test_no_overrides(read, tmp_path):
    assert read_overrides(tmp_path / "missing.csv", MAXIMA) == []
    assert read("") == read("", header="") == read("\n,,,\n# agreed on Monday, in class\n") == []


@pytest.mark.parametrize(
    "header, row, encoding",
    [
        (TEMPLATE, 'Zoë,MSE,7.5,"late, excused"', "utf-8-sig"),
        (TEMPLATE, 'Zoë , mse, "7,5", late, excused', "utf-8"),
        ("Student;Exercise;Points;Reason\r\n", "Zoë;MSE;7,5;late, excused\r\n", "cp1252"),
        ("reason\tpoints\tTA\tstudent\texercise\n", "late, excused\t7.5\tBo\tZoë\tMSE", "utf-16"),
    ],
)
def test_forms(read, header, row, encoding):
    assert read(row, header, encoding) == [Correction("Zoë", "MSE", 7.5, "late, excused", 2)]


@pytest.mark.parametrize(
    "rows, message",
    [
        ("\nal,R_sqared,5,x", "line 3.*Did you mean R_squared"),
        ("al,dropped,5,x", "line 2.*no exercise 'dropped'"),
        ("al,,5,x", "no exercise ''"),
        (",MSE,5,x", "student is missing"),
        *[(f"al,MSE,{bad},x", "from 0 to 10") for bad in ("11", "-1", "+2", "nan", "", "50%")],
        ("al,total,31,x", "from 0 to 30"),
        ("al,MSE,7,5,why", "Write 7.5"),
        ("al,MSE,5,x\nal,mse,6,y", "lines 2 and 3"),
        ('al,MSE,5,"x\nbo,MSE,5,y', "line 2.*quotation"),
    ],
)
def test_refusals(read, rows, message):
    with pytest.raises(Refusal, match=message):
        read(rows)


def test_rows_without_a_header_are_refused(read):
    with pytest.raises(Refusal, match="Start it with student,exercise,points,reason"):
        read("al,MSE,5,x", header="")


@pytest.fixture
def store(tmp_path):
    assignment = Assignment(title="Made up", points=MAXIMA, seed=1)
    with grading_lock(tmp_path), open_or_create(tmp_path) as store:
        store.put("assignment", assignment)
        for result in CLASS:
            hand_in(store, result)
        yield store


def hand_in(store, result, work="first"):
    name, number = result.student, store.next_download()
    key = f"canvas:{result.origin.ids[-1]}" if result.origin.ids else f"name:{name}"
    age = Age("", number, True, 0, number)
    attempt = Attempt(student=key, work=work, name=name, label=name, origin=result.origin, age=age)
    store.add_download("made up", [attempt])
    store.save(key, work, result, "")


def with_verdicts(result, **verdicts):
    return replace(result, exercises=result.exercises | verdicts)


def apply(store, rows):
    (store.folder / "overrides.csv").write_text(TEMPLATE + rows, "utf-8")
    report = publish(store)
    return {result.student: result for result in report.results}, report.notices


@pytest.mark.parametrize("student", ["doejo_41", "DoeJo_41", "41"])
def test_an_exercise(store, student):
    results, lines = apply(store, f"{student},MSE,7.5,typo\n" * 2)
    jo = results.pop("doejo_41")
    assert (jo.score, jo.override, jo.exercises["MSE"].score) == (27.5, None, 7.5)
    assert jo.exercises["MSE"].override == Override("typo", 0)
    assert (results, lines) == ({result.student: result for result in CLASS[1:]}, [])


def test_totals(store):
    results, lines = apply(store, "al,Total,12,late\nal,MSE,10,typo\npdf,total,25,by hand")
    assert (results["al"].score, results["al"].override) == (12, Override("late", 20))
    assert (results["pdf"].score, results["pdf"].override) == (25, Override("by hand", None))
    assert not lines


@pytest.mark.parametrize(
    "rows, said",
    [
        ("doejo_14,MSE,5,x", "Did you mean doejo_41?"),
        ("AL,MSE,5,x", "Al or al"),
        ("7,MSE,5,x", "If you mean team_7"),
        ("41,MSE,5,x\ndoejo_41,MSE,6,y", "another line"),
    ],
)
def test_rows_that_cannot_apply(store, rows, said):
    results, lines = apply(store, rows)
    assert results == {result.student: result for result in CLASS}
    assert lines[0].startswith("Line 2") and said in lines[0]


def test_an_exercise_of_work_that_has_no_score(store):
    pdf = apply(store, "pdf,MSE,5,x")[0]["pdf"]
    assert pdf.score is None and "with total as the exercise" in pdf.attention[0]


def test_an_exercises_override_is_tied_to_that_answer_alone(store):
    apply(store, "al,MSE,5,close")
    other = Verdict(status="passed", score=20, max_score=20, code="rewritten")
    hand_in(store, with_verdicts(CLASS[2], R_squared=other), "second")
    al = apply(store, "al,MSE,5,close")[0]["al"]
    assert (al.score, al.held) == (25, "")

    own = Verdict(status="failed", score=0, max_score=10, code="rewritten")
    hand_in(store, with_verdicts(CLASS[2], MSE=own), "third")
    for reason in "close", "other words":
        al = apply(store, f"al,MSE,5,{reason}")[0]["al"]
        assert al.score == 20 and "MSE 5" in al.held
    al = apply(store, "al,MSE,6,looked again")[0]["al"]
    assert (al.score, al.held) == (26, "")


def test_a_new_row_is_about_the_work_that_the_reports_showed(store):
    publish(store)
    hand_in(store, CLASS[2], "second")  # by a run that was then killed
    assert apply(store, "al,total,5,x")[0]["al"].held


def test_an_override_that_the_graders_have_overtaken_is_flagged(store):
    apply(store, "al,MSE,5,x")
    right = with_verdicts(CLASS[2], MSE=Verdict(status="passed", score=10, max_score=10))
    store.save("name:al", "first", replace(right, score=30), "")
    al = apply(store, "al,MSE,5,x")[0]["al"]
    assert al.score == 25 and "now give 10 for MSE" in al.attention[0]


def test_an_override_whose_maximum_has_changed_is_flagged(store):
    apply(store, "al,total,30,x")
    store.save("name:al", "first", replace(CLASS[2], max_score=40), "")
    assert "from 30 to 40" in apply(store, "al,total,30,x")[0]["al"].attention[0]


def test_pages_agree_with_an_override_and_hide_no_notice(store):
    failed = Verdict(status="failed", score=0, max_score=10, message="Wrong", mistake="no-mean")
    blocked = Verdict(status="blocked", score=0, max_score=20, causes=["MSE"], summary="Waits.")
    result = with_verdicts(CLASS[2], MSE=failed, R_squared=blocked)
    hand_in(store, replace(result, score=0, attention=["Two files answer."]), "second")
    apply(store, "al,MSE,10,fine")
    page = (store.folder / "feedback/al.html").read_text("utf-8")
    assert "overridden</span>" in page and "failed<" not in page and "Wrong" not in page
    assert "No points, because it needs MSE" in page and "Waits" not in page
    assert "override of MSE does not change the points here" in page
    overview = (store.folder / "index.html").read_text("utf-8")
    assert (
        "no-mean" not in BeautifulSoup(overview, "html.parser").text
        and "R_squared waited on MSE" in overview
    )
    assert "Two files answer." in apply(store, "al,total,30,fine")[0]["al"].attention


def test_a_question_that_a_person_marks(store):
    rubric = [RubricItem(5, "SECRET item")]
    written = Written(prompt="Why?", model_answer="SECRET", rubric=rubric, found=False)
    essay = Verdict(status="unmarked", score=0, max_score=10, written=written)
    result = replace(with_verdicts(CLASS[2], MSE=essay), score=None, executed='{"cells": "BIG"}')
    hand_in(store, result, "second")
    al = apply(store, "al,R_squared,15,x")[0]["al"]
    assert al.score is None and "not found" in al.attention[0]
    assert "\nal,graded,,30,,15," in (store.folder / "grades.csv").read_text("utf-8")
    al = apply(store, "al,R_squared,15,x\nal,MSE,4,Half the story")[0]["al"]
    assert (al.score, al.attention) == (19, [])
    page = (store.folder / "feedback/al.html").read_text("utf-8")
    assert "Half the story" in page and "SECRET" not in page and "unmarked<" not in page
    assert "BIG" not in (store.folder / "results.json").read_text("utf-8")
    assert store.executed("name:al", "second") == result.executed


def test_each_method_of_a_class_is_counted_and_drawn(store):
    plot = Plot([(0, 0), (1, 1)], [(0, 1), (1, 0)], [(0, 0), (1, 1)])
    wrong = Verdict(status="failed", score=0, max_score=5, plot=plot)
    methods = {"fit": replace(wrong, mistake="one"), "predict": replace(wrong, mistake="two")}
    hand_in(store, with_verdicts(CLASS[2], MSE=replace(methods["fit"], methods=methods)), "second")
    publish(store)
    overview = (store.folder / "index.html").read_text("utf-8")
    assert "In MSE.fit." in overview and "In MSE.predict." in overview
    assert (store.folder / "feedback/al.html").read_text("utf-8").count('role="img"') == 2


def test_decisions_conflict_replace_and_are_undone(store):
    def in_force():
        return next(s for s in store.students() if s.name == "al").decisions.get("points")

    first = Decision(student="name:al", kind="points", work="first", points=1, who="one")
    store.decide(first, None)
    with pytest.raises(Conflict):
        store.decide(replace(first, points=2, who="two"), None)
    seen = in_force()
    second = store.decide(replace(first, points=2, who="two"), seen)
    assert (in_force().replaces, apply(store, "")[0]["al"].score) == (seen.id, 2)
    store.undo(second, "three")
    assert in_force() == seen and store.decisions()[-1].undone.startswith("three, ")
