"""The instructor's corrections. All names and data are made up."""

import copy

import pytest

from fitgrade.errors import Refusal
from fitgrade.results.overrides import TEMPLATE, Correction, apply, read_overrides
from fitgrade.results.record import Origin, Override, Result, Verdict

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
    Result(student="pdf", status="unreadable", score=None, max_score=30),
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


@pytest.mark.parametrize("student", ["doejo_41", "DoeJo_41", "41"])
def test_an_exercise(read, student):
    before = copy.deepcopy(CLASS)
    (jo, *others), lines = apply(CLASS, read(f"{student},MSE,7.5,typo\n" * 2))
    assert (jo.score, jo.override, jo.exercises["MSE"].score) == (27.5, None, 7.5)
    assert jo.exercises["MSE"].override == Override("typo", 0)
    assert (others, lines, before) == (before[1:], [], CLASS)


def test_totals(read):
    results, lines = apply(CLASS, read("al,Total,12,late\nal,MSE,10,typo\npdf,total,25,by hand"))
    assert [result.score for result in results] == [20, 20, 12, 20, 25]
    assert results[2].override == Override("late", 20)
    assert results[4].override == Override("by hand", None)
    assert not lines


@pytest.mark.parametrize(
    "rows, said",
    [
        ("doejo_14,MSE,5,x", "Did you mean doejo_41?"),
        ("AL,MSE,5,x", "Al or al"),
        ("7,MSE,5,x", "If you mean team_7"),
        ("pdf,MSE,5,x", "with total as the exercise"),
        ("41,MSE,5,x\ndoejo_41,MSE,6,y", "another line"),
    ],
)
def test_rows_that_cannot_apply(read, rows, said):
    results, lines = apply(CLASS, read(rows))
    assert results == CLASS
    assert lines[0].startswith("Line 2") and said in lines[0]
