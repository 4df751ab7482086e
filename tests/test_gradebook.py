"""Filling in an LMS's gradebook. All names and data are made up."""

import csv
import io
import re

import pytest

from fitgrade.errors import Refusal
from fitgrade.lms.gradebook import Gradebook
from fitgrade.results.record import Origin, Result
from fitgrade.spreadsheet import as_text, number, to_csv

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,HW1 (55),Quiz (56),Final Score
,,,,,Manual Posting,,
    Points Possible,,,,,10.00,5.00,(read only)
"Doe, Jo",41,S001,jdoe,A,,4.50,90.00
"Doe, Jo",42,S002,jdoe2,A,3.00,,30.00
"Núñez, Ana",43,S003,ana,A,EX,1.00,20.00
"Roe, Al",7,S004,aroe,B,N/A,2.00,40.00
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Online text,Last modified (grade),Feedback comments
Participant 73,Jo Doe,jo@example.org,Submitted,Team A,,20.00,Yes,-,=2*3,-,- good
Participant 74,Zoë O'Neil,zoe@example.org,Submitted,Team A,1.50,20.00,Yes,-,,-,
Participant 5,Al Roe,al@example.org,Submitted,Team B,,20.00,Yes,-,,-,
Participant 76,@Bo,bo@example.org,Submitted,Team B,,20.00,No,-,,-,
"""
GERMAN = """\
ID,Vollständiger Name,ID-Nummer,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,\
Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar
Teilnehmer/in73,Jo Doe,1001,Abgegeben,,"24,00",Ja,-,-,
Teilnehmer/in74,Al Roe,1002,Abgegeben,"13,50","24,00",Ja,-,-,
"""


def result(student, score, lms=None, *ids):
    origin = Origin(lms=lms, name=student.partition("_")[0], ids=ids)
    status = "unreadable" if score is None else "graded"
    return Result(student=student, status=status, score=score, max_score=100, origin=origin)


@pytest.fixture
def fill(tmp_path):
    def fill(sheet, *results, column=None):
        path = tmp_path / "export.csv"
        path.write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        data, lines = Gradebook.read(path, column).filled(results)
        return data.decode(), "\n".join(lines)

    return fill


def grades(sheet, title):
    return [row[title] for row in csv.DictReader(io.StringIO(sheet))]


JO = result("doejo_41", 85, "canvas", "41")


@pytest.mark.parametrize("column", ["HW1 (55)", "hw1", "55"])
def test_canvas_changes_only_the_matched_cell(fill, column):
    others = [
        result("doejo_42", None, "canvas", "42"),
        result("núñezana_43", 50, "canvas", "43"),
        result("roeal_7", 50, "canvas", "7"),
        result("doejo_99", 50, "canvas", "99"),
    ]
    sheet, lines = fill(CANVAS, JO, *others, column=column)
    assert sheet == CANVAS.replace("jdoe,A,,", "jdoe,A,8.50,")
    assert all(why in lines for why in ("unreadable", "excused", "N/A", "no row has the ID 99"))


def excel(sheet, delimiter=";"):
    buffer = io.StringIO()
    for row in csv.reader(io.StringIO(sheet)):
        cells = [re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row]
        csv.writer(buffer, delimiter=delimiter).writerow(cells)
    return buffer.getvalue()


SAVED = {
    "BOM": lambda sheet: sheet.encode("utf-8-sig"),
    "semicolons": lambda sheet: excel(sheet).encode("cp1252"),
    "Unicode text": lambda sheet: excel(sheet, "\t").encode("utf-16"),
    "sep line": lambda sheet: "sep=;\r\n" + excel(sheet),
    "title and empty rows": lambda sheet: f"Autumn, week 3\n\n{sheet},,,\n\n",
    "pandas": lambda sheet: sheet.replace(",41,", ",41.0,"),
    "old Mac": lambda sheet: sheet.replace("\n", "\r"),
    "header": lambda sheet: sheet.replace("Student,ID", " student ,id").replace("Iden", "IDEN"),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_same_file(fill, form):
    zoe = result("Zoë ONeil_74", 33, "moodle", "74")
    assert fill(SAVED[form](CANVAS), JO, column="HW1") == fill(CANVAS, JO, column="HW1")
    assert fill(SAVED[form](MOODLE), zoe) == fill(MOODLE, zoe)


@pytest.mark.parametrize(
    "sheet, column, message",
    [
        (CANVAS, None, r'--column NAME, with one of: "HW1 \(55\)", "Quiz \(56\)"'),
        (CANVAS, "Final Score", "'Final Score' is no grade column"),
        (CANVAS.replace("Quiz", "HW1"), "HW1", "several columns"),
        (CANVAS.replace("10.00", "0.00"), "HW1", "above 0"),
        (CANVAS.replace("10.00", '"1,000"'), "HW1", "thousands"),
        (CANVAS.replace("Points Possible", ""), "HW1", "Points Possible row is missing"),
        (CANVAS.replace('"Roe, Al"', "Roe, Al"), "HW1", "line 7 has more cells"),
        (CANVAS.replace('"Roe, Al"', '"Roe, Al'), "HW1", "line 7.*quotation marks"),
        (MOODLE.replace("Maximum Grade", "Scale").replace("20.00", "Good"), None, "in points"),
        (MOODLE.replace("20.00", "10.00", 1), None, "one maximum"),
        ("name,score\njo,3\n", None, "no header line"),
        (GERMAN.partition("\n")[2], None, "no header line"),
        ("", None, "lists no students"),
        (b"PK\x03\x04", None, "Save it as CSV"),
    ],
)
def test_refusals(fill, sheet, column, message):
    with pytest.raises(Refusal, match=message):
        fill(sheet, column=column)


@pytest.mark.parametrize(
    "results, expected, said",
    [
        ([result("S001", 0), result("42", 100)], ["0.00", "5.00"], "had 4.50"),
        ([result("Doe, Jo", 50)], ["4.50", ""], "not entered"),
        ([JO, result("jdoe", 50)], ["4.50", ""], "doejo_41 and jdoe match that one row"),
        ([result("Jo Doe_41", 50, "moodle", "41")], ["4.50", ""], "from Moodle"),
        ([result("anon_41", 50, "canvas")], ["4.50", ""], "no id"),
        ([result("doejo_41", 50, "canvas", "41", "42")], ["4.50", ""], "lines 4 and 5"),
        ([result("doejo_41", 50, "canvas", "41", "7")], ["2.50", ""], "had 4.50"),
        ([result("team_7", 50, "canvas", "7", "41")], ["4.50", ""], "may be 7 or 41"),
        ([result("team_8", 50, "canvas", "8", "41")], ["2.50", ""], "other members"),
    ],
)
def test_canvas_matching(fill, results, expected, said):
    sheet, lines = fill(CANVAS, *results, column="Quiz")
    assert grades(sheet, "Quiz (56)")[2:] == [*expected, "1.00", "2.00"]
    assert said in lines


@pytest.mark.parametrize(
    "student, lms, expected",
    [
        ("Jo Doe_73", "moodle", ["10.00", "1.50", "", ""]),
        ("Zoe ONeil_74", "moodle", ["", "10.00", "", ""]),
        ("Participant_5", "moodle", ["", "1.50", "10.00", ""]),
        ("Team A_5", "moodle", ["10.00", "10.00", "", ""]),
        ("Team B_73", "moodle", ["", "1.50", "10.00", ""]),  # the other member is locked
        ("Team C_5", "moodle", ["", "1.50", "", ""]),
        ("Jo Doe_99", "moodle", ["", "1.50", "", ""]),
        ("jodoe_73", "canvas", ["", "1.50", "", ""]),
        ("Al@example.org", None, ["", "1.50", "10.00", ""]),
        ("73", None, ["", "1.50", "", ""]),
    ],
)
def test_moodle_matching(fill, student, lms, expected):
    sheet, _ = fill(MOODLE, result(student, 50, lms, *student.split("_")[1:]))
    assert grades(sheet, "Grade") == expected


def test_a_name_that_excel_could_not_encode(fill):
    sheet, _ = fill(
        MOODLE.replace("Jo Doe", "?ukasz ?"), result("Łukasz 李_73", 50, "moodle", "73")
    )
    assert grades(sheet, "Grade")[0] == "10.00"


@pytest.mark.parametrize("column", [None, "Bewertung"])
def test_translated_moodle(fill, column):
    sheet, _ = fill(GERMAN, result("Jo Doe_73", 50, "moodle", "73"), column=column)
    assert grades(sheet, "Bewertung") == ["12.00", "13.50"]
    assert grades(fill(GERMAN, result("1002", 25))[0], "Bewertung") == ["", "6.00"]


def test_only_students_text_is_guarded(fill):
    assert fill(MOODLE)[0] == MOODLE.replace("=2*3", '"\'=2*3"').replace("@Bo", '"\'@Bo"')
    assert '"\'=Roe, Al",7' in fill(CANVAS.replace("Roe", "=Roe"), column="HW1")[0]


def test_cells():
    assert [as_text(cell) for cell in ("a=1", "＝1", " +1", "\tx")] == [
        "a=1",
        "'＝1",
        "' +1",
        "'\tx",
    ]
    assert to_csv([["a;=b", 'c"', None, 2.5]]) == '"a;=b","c""",,2.5\n'
    assert {number(cell) for cell in ("1,000.50", "1.000,50", "1 000,5", " 1000.5")} == {1000.5}
    assert {number(cell) for cell in ("", "nan", "inf", "1_0", "1,2,3", "50%")} == {None}
