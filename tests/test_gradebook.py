"""Filling in an LMS's gradebook. All names and data are made up."""

import csv
import io
import re

import openpyxl
import pytest

from fitgrade.errors import Refusal
from fitgrade.lms.gradebook import Gradebook
from fitgrade.lms.sheets import read_sheet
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
    def fill(sheet, *results, column=None, may_replace=True):
        path = tmp_path / "export.csv"
        path.write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        book = Gradebook(read_sheet(path, column))
        downloads = {result.student: {1} for result in results}
        filled = book.filled(results, lambda result, grade: may_replace, downloads)
        return filled.as_csv(), "\n".join(filled.lines)

    return fill


def grades(sheet):
    """By Canvas's user id, or by Moodle's participant number."""
    header, *rows = csv.reader(io.StringIO(sheet))
    if header[0] == "Student":
        return {int(row[1]): float(row[-1]) for row in rows}
    return {int(re.sub(r"\D", "", row[0])): float(row[1]) for row in rows}


JO = result("doejo_41", 85, "canvas", "41")


@pytest.mark.parametrize("column", ["HW1 (55)", "hw1", "55"])
def test_canvas_gets_only_the_matched_cell(fill, column):
    others = [
        result("doejo_42", None, "canvas", "42"),
        result("núñezana_43", 50, "canvas", "43"),
        result("roeal_7", 50, "canvas", "7"),
        result("doejo_99", 50, "canvas", "99"),
    ]
    sheet, lines = fill(CANVAS, JO, *others, column=column)
    header = "Student,ID,SIS User ID,SIS Login ID,Section,HW1 (55)"
    assert sheet == f'{header}\n"Doe, Jo",41,S001,jdoe,A,8.50\n'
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
        (CANVAS.replace("HW1", "HW1 Final Grade"), "55", "Rename the assignment"),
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
        (b"PK\x03\x04", None, "neither CSV nor .xlsx"),
    ],
)
def test_refusals(fill, sheet, column, message):
    with pytest.raises(Refusal, match=message):
        fill(sheet, column=column)


@pytest.mark.parametrize(
    "results, expected, said",
    [
        ([result("S001", 0), result("42", 100)], {41: 0, 42: 5}, "had 4.50"),
        ([result("Doe, Jo", 50)], {}, "not entered"),
        ([JO, result("jdoe", 50)], {}, "doejo_41 and jdoe match that one row"),
        ([result("Jo Doe_41", 50, "moodle", "41")], {}, "from Moodle"),
        ([result("anon_41", 50, "canvas")], {}, "no id"),
        ([result("doejo_41", 50, "canvas", "41", "42")], {}, "lines 4 and 5"),
        ([result("doejo_41", 50, "canvas", "41", "7")], {41: 2.5}, "had 4.50"),
        ([result("team_7", 50, "canvas", "7", "41")], {}, "may be 7 or 41"),
        ([result("team_8", 50, "canvas", "8", "41")], {41: 2.5}, "other members"),
    ],
)
def test_canvas_matching(fill, results, expected, said):
    sheet, lines = fill(CANVAS, *results, column="Quiz")
    assert grades(sheet) == expected
    assert said in lines


@pytest.mark.parametrize(
    "student, lms, expected",
    [
        ("Jo Doe_73", "moodle", {73: 10}),
        ("Zoe ONeil_74", "moodle", {74: 10}),
        ("Participant_5", "moodle", {5: 10}),
        ("Team A_5", "moodle", {73: 10, 74: 10}),
        ("Team B_73", "moodle", {5: 10}),  # the other member is locked
        ("Team C_5", "moodle", {}),
        ("Jo Doe_99", "moodle", {}),
        ("jodoe_73", "canvas", {}),
        ("Al@example.org", None, {5: 10}),
        ("73", None, {}),
    ],
)
def test_moodle_matching(fill, student, lms, expected):
    sheet, _ = fill(MOODLE, result(student, 50, lms, *student.split("_")[1:]))
    assert grades(sheet) == expected


def test_a_name_that_excel_could_not_encode(fill):
    sheet, _ = fill(
        MOODLE.replace("Jo Doe", "?ukasz ?"), result("Łukasz 李_73", 50, "moodle", "73")
    )
    assert grades(sheet) == {73: 10}


@pytest.mark.parametrize("column", [None, "Bewertung"])
def test_translated_moodle(fill, column):
    sheet, _ = fill(GERMAN, result("Jo Doe_73", 50, "moodle", "73"), column=column)
    assert sheet.splitlines() == [
        "ID,Bewertung,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)",
        "Teilnehmer/in73,12.00,-,-",
    ]
    assert grades(fill(GERMAN, result("1002", 25))[0]) == {74: 6}


def test_moodle_gets_only_what_its_import_needs(fill):
    sheet, _ = fill(MOODLE, result("Jo Doe_73", 50, "moodle", "73"))
    assert sheet == "Identifier,Grade,Last modified (grade)\nParticipant 73,10.00,-\n"


def test_a_marker_between_group_and_grade(fill):
    sheet = GERMAN.replace("Status,", "Status,Gruppe,Bewerter,")
    sheet = sheet.replace("Abgegeben,", "Abgegeben,Team A,Jo Doe,")
    assert grades(fill(sheet, result("Team A_5", 50, "moodle", "5"))[0]) == {73: 12, 74: 12}
    assert grades(fill(sheet, result("Jo Doe_73", 50, "moodle", "73"))[0]) == {73: 12}


@pytest.mark.parametrize(
    "status, late, said",
    [
        ("Submitted for grading - 2 days 3 hours late", True, "late"),
        ("Draft (not submitted)", False, "draft"),
        ("Submitted for grading - Extension granted until: 2 March 2026", False, ""),
    ],
)
def test_moodles_late_and_draft_rows(tmp_path, status, late, said):
    (tmp_path / "export.csv").write_text(MOODLE.replace("Submitted", status), "utf-8")
    book = Gradebook(read_sheet(tmp_path / "export.csv", None))
    jo = book.informed(result("Jo Doe_73", 50, "moodle", "73"))
    assert (jo.name, jo.origin.late, len(jo.attention)) == ("Jo Doe", late, bool(said))
    assert said in "".join(jo.attention)


def test_a_grade_that_is_not_ours_stays_unless_it_is_the_same(fill):
    sheet, lines = fill(CANVAS, JO, column="Quiz", may_replace=False)
    assert grades(sheet) == {} and '--overwrite "doejo_41"' in lines
    same = result("doejo_41", 90, "canvas", "41")
    assert grades(fill(CANVAS, same, column="Quiz", may_replace=False)[0]) == {41: 4.5}


def test_columns_go_back_in_the_importers_order(fill):
    moved = to_csv(row[::-1] for row in csv.reader(io.StringIO(CANVAS)))
    assert fill(moved, JO, column="HW1") == fill(CANVAS, JO, column="HW1")


def test_a_name_stays_text(fill):
    assert '"\'=Doe, Jo",41' in fill(CANVAS.replace("Doe", "=Doe"), JO, column="HW1")[0]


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


@pytest.mark.parametrize("export", [CANVAS, MOODLE.replace("=2*3", "")])
def test_a_workbook_is_read_as_its_csv_is(tmp_path, export):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(export)):
        book.active.append([float(cell) if number(cell) else cell or None for cell in row])
    book.save(tmp_path / "export.xlsx")
    (tmp_path / "export.csv").write_text(export, "utf-8")
    column = "HW1" if export is CANVAS else None
    saved, plain = (read_sheet(tmp_path / f"export.{kind}", column) for kind in ("xlsx", "csv"))
    assert saved.maximum == plain.maximum
    assert [(p.id, p.name, p.logins, p.closed) for p in saved.people] == [
        (p.id, p.name, p.logins, p.closed) for p in plain.people
    ]
