"""The review app's forms, sent as a browser sends them. All names and data are made up."""

import csv
import dataclasses
import io
import shutil
import socket
import subprocess
import sys
import urllib.parse
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup
from corpus import ROOT
from helpers import results, run, scores, wait_until, write
from marked_class import RUBRIC, create, hand_in, id_of, result_of, running
from msgspec.structs import replace
from term import RIGHT, Term, command, entered

from fitgrade.lms.gradebook import sheet_in
from fitgrade.results.record import Result, RubricItem, Verdict
from fitgrade.results.store import Store
from fitgrade.results.upkeep.opening import grading_lock
from fitgrade.review.publisher import Publisher
from fitgrade.review.webapp import create_app

PDF = Result(
    student="",
    status="unreadable",
    score=None,
    max_score=20,
    notes=["A PDF."],
    attention=["A PDF."],
)
CLASS = {
    1: result_of(),
    2: result_of("Too dear.", behaviour="half"),
    3: result_of("Cheap.", behaviour="half"),
    4: result_of("*Your answer here.*", untouched=True),
    5: result_of("*Your answer here.*", untouched=True),
    6: PDF,
}


class Marker:
    def __init__(self, app, name):
        self.client = app.test_client()
        self.client.set_cookie("fitgrade-marker", name)

    def open(self, path):
        response = self.client.get(
            f"/secret/{path.removeprefix('/secret/')}", follow_redirects=True
        )
        assert response.status_code == 200, response.text
        return BeautifulSoup(response.text, "html.parser")

    def press(self, page, label, status=200, **typed):
        """Sends the form of the first button with that label."""
        button = next(b for b in page.select("button") if b.text.startswith(label))
        form, fields = button.find_parent("form"), {}
        for field in form.select("input[name], textarea, select"):
            if field.get("type") != "checkbox" or field.has_attr("checked"):
                option = field.select_one("[selected]") or field.option
                option = option and option.get("value", option.text)
                value = option or field.get("value", field.text)
                fields.setdefault(field["name"], []).append(value)
        if button.has_attr("name"):
            fields[button["name"]] = button.get("value", "")
        self.action = form.get("action") or self.action
        response = self.client.post(self.action, data=fields | typed, follow_redirects=True)
        assert response.status_code == status, response.text
        return BeautifulSoup(response.text, "html.parser")

    def confirm(self, page, label, **typed):
        """For a change to many students."""
        return self.press(self.press(page, label, 409, **typed), "Confirm")

    def edit_rubric(self, rows, status=200, **typed):
        """`rows` has new points and words by an item's number. The last row is a new item's."""
        page = self.open("questions/why/")
        ids = [field["value"] for field in page.select("[name=row]")]
        for number, row in rows.items():
            id = ids[number - 1]
            typed |= {f"points:{id}": row[0], f"comment:{id}": row[1]} if row else {"remove": id}
        reply = self.press(page, "Save the rubric", status, **typed)
        return self.press(reply, "Confirm") if status == 409 else reply

    def answer(self, user):
        return self.open(f"questions/why/answers/{id_of(user)}")

    def student(self, user):
        return self.open(f"students/{id_of(user)}")

    def mark(self, user, *numbers, **typed):
        page = self.answer(user)
        items = [page.select(".choice input")[number - 1]["value"] for number in numbers]
        return self.press(page, "Save", item=items, **typed)

    def download(self, name):
        return self.client.get(f"/secret/download/{name}").data

    def grades(self, column="score"):
        rows = csv.DictReader(self.download("grades.csv").decode("utf-8-sig").splitlines())
        return {int(row["student"][8:]): float(row[column]) for row in rows if row[column]}


@pytest.fixture
def folder(tmp_path):
    return create(tmp_path, CLASS, late=[2, 3])


@pytest.fixture
def app(folder):
    return create_app(folder, "secret", Publisher(folder))


@pytest.fixture
def ann(app):
    return Marker(app, "Ann")


@pytest.fixture
def bo(app):
    return Marker(app, "Bo")


def override(folder, *rows):
    text = "\n".join(["student,exercise,points,reason", *rows])
    (folder / "overrides.csv").write_text(text, "utf-8")


def test_an_empty_zip_is_not_to_be_uploaded(tmp_path):
    output = command("export", create(tmp_path, {1: result_of()}))
    assert "nothing to upload yet" in output and "Upload to" not in output


def test_unreadable_work_does_not_read_as_pending(ann):
    assert ann.student(6).select_one("#score").text.strip() == "could not be graded"


def test_attempts_that_need_marking_show_the_graders_points(ann, folder):
    hand_in(folder, {1: result_of()}, "second")
    assert "By the graders: 15 before marking" in ann.student(1).text
    assert "gave 15 before marking" in command("attempts", folder, "1")


def test_marks_reach_every_report_without_the_model_answer(ann, folder):
    following = ann.mark(1, 1, points="0,5", comment="=Nearly <b>there</b>")
    assert "1 of 5 marked" in following.text and "3.5/5" in following.select_one(".toast").text
    assert following.select_one("#answer .rich").text.strip() in ("Too dear.", "Cheap.")
    assert ann.grades() == {1: 18.5} and entered(folder, "Lab (55)") == {1: 18.5}
    with zipfile.ZipFile(io.BytesIO(ann.download("feedback.zip"))) as archive:
        assert archive.namelist() == ["student_1_900_lab.html", "student_6_900_lab.html"]
        page = archive.read("student_1_900_lab.html").decode()
    assert RUBRIC[0].comment in page and "Nearly &lt;b&gt;" in page
    assert RUBRIC[1].comment not in page and "SECRET" not in page
    assert ann.answer(2).select_one(".chip").text == "=Nearly <b>there</b>"
    assert "Ann marked why: +3 Compares" in command("attempts", folder, "1")


@pytest.mark.parametrize(
    "items, points, due", [((1, 2), "1", 5), ((), "-1", 0), ((2,), "-1", 1), ((2,), "-4", 0)]
)
def test_how_a_mark_adds_up(ann, items, points, due):
    ann.mark(1, *items, points=points)
    assert ann.grades("why") == {1: due}


@pytest.mark.parametrize("points", ["", "6", "nan", "two", "1e99"])
def test_a_bad_mark_is_refused_with_its_comment_shown(ann, points):
    page = ann.press(ann.answer(1), "Save", 400, points=points, comment="A long thought")
    assert "A long thought" in page.text and ann.grades("why") == {}


def test_changing_an_item_changes_it_for_all_who_have_it(ann):
    ann.mark(1, 1)
    ann.mark(2, 1, 2)
    ann.mark(3, 2)
    ann.edit_rubric({1: ("1", "Other words")}, 409)
    assert ann.grades("why") == {1: 1, 2: 3, 3: 2} and "Other words" in ann.student(2).text
    ann.edit_rubric({1: None}, 409)
    assert ann.grades("why") == {2: 2, 3: 2}
    ann.confirm(ann.open("history/"), "Undo")
    ann.edit_rubric({3: ("-0.5", "No units")})
    ann.mark(3, 2, 3)
    assert ann.grades("why") == {1: 1, 2: 3, 3: 1.5}


def test_a_stale_rubric_saves_only_the_rows_that_were_edited(ann, bo):
    page = ann.open("questions/why/")
    first, second, _ = [field["name"] for field in page.select("#rubric .points")]
    bo.edit_rubric({1: ("4", "Bo's words")})
    ann.press(page, "Save the rubric", 409, **{first: "2"})
    saved = ann.press(page, "Save the rubric", **{second: "1.5"})
    assert [field["value"] for field in saved.select("#rubric .points")] == ["4", "1.5", ""]
    assert "add up to 5.5, more than the maximum of 5" in ann.answer(1).select_one("#mark").text


def test_a_rubric_counts_one_way_and_marks_keep_theirs(ann):
    ann.edit_rubric({3: ("-1", "No units")})
    ann.mark(1, 3)
    ann.mark(2, 1, 3)
    assert ann.grades("why") == {1: 0, 2: 2} and "counts up from 0" in ann.answer(1).text
    ann.edit_rubric({}, direction="down")
    ann.mark(3, 3)
    assert ann.grades("why") == {1: 0, 2: 2, 3: 4} and "counts down from 5" in ann.answer(1).text
    ann.press(ann.answer(2), "Save", comment="Saved again, as it was shown")
    ann.edit_rubric({3: ("0", "Forgiven")}, 409)
    assert ann.grades("why") == {1: 0, 2: 3, 3: 5}


@pytest.mark.parametrize(
    "given, added, direction",
    [
        ([-1, -2], "4", "down"),
        ([1, -2], "1", "down"),
        ([-3, -3, 5], "-1", "up"),
        ([], "-1", "down"),
        ([], "1", "up"),
    ],
)
def test_which_way_a_rubric_counts_at_first(ann, folder, given, added, direction):
    rubric = [RubricItem(points, f"Item {n}") for n, points in enumerate(given)]
    hand_in(folder, {user: result_of(rubric=rubric) for user in range(1, 6)})
    ann.edit_rubric({0: (added, "First")})
    ann.edit_rubric({0: (-int(added), "Second")})
    assert f"counts {direction}" in ann.answer(1).select_one("#direction").text


def test_untouched_prompts_are_marked_together_but_not_over_a_mark(ann, bo):
    page = ann.open("questions/why/")
    bo.mark(4, points="1")
    ann.press(page, "Mark them together")
    assert ann.grades("why") == {4: 1, 5: 0}


def test_marks_survive_a_regrade_and_a_changed_answer_goes_back(ann, folder):
    for user in 1, 2, 3:
        ann.mark(user, 1)
    reworded = [RubricItem(2, "New words"), RubricItem(1, RUBRIC[1].comment)]
    hand_in(folder, {1: result_of(rubric=reworded)})
    hand_in(folder, {2: result_of("Too dear."), 3: result_of("On second thoughts")}, "second")
    assert ann.grades("why") == {1: 3, 2: 3} and ann.grades()[2] == 18
    assert not results(folder)["student_3"]["held"]
    assert "has changed since" in ann.answer(3).text and not ann.answer(3).select("input:checked")
    assert RUBRIC[0].comment in ann.answer(1).select(".choice")[2].text


def test_a_save_about_work_that_has_been_replaced_is_refused(ann, folder):
    page = ann.answer(1)
    hand_in(folder, {1: result_of("Another answer")}, "second")
    assert "Other work" in ann.press(page, "Save", 400, points="5").text
    assert ann.grades() == {}


def test_two_markers_get_different_answers_and_a_clash_is_shown(ann, bo):
    assert ann.open("questions/why/next").select("#answer h2 a") != bo.open(
        "questions/why/next"
    ).select("#answer h2 a")
    page = ann.answer(1)
    assert "Ann has this answer open" in bo.answer(1).text
    bo.mark(1, 2)
    clash = ann.press(page, "Save", 409, points="4", comment="Mine")
    assert "Bo marked why: +2" in clash.text and ann.grades("why") == {1: 2}
    ann.press(clash, "Save mine")
    assert ann.grades("why") == {1: 4}
    history = bo.open("history/")
    assert "In place of: Bo marked" in " ".join(history.text.split())
    assert "undone by Bo" in bo.press(history, "Undo").text and ann.grades("why") == {1: 2}
    assert "meanwhile" in ann.press(history, "Undo", 400).text


@pytest.mark.slow
def test_seven_markers_at_once_mark_each_answer_once(tmp_path):
    folder = create(tmp_path, {user: result_of() for user in range(1, 71)})
    app = create_app(folder, "secret", Publisher(folder))

    def mark_five(name):
        marker = Marker(app, name)
        page = marker.open("questions/why/next")
        for _ in range(5):
            page = marker.press(page, "Save", points="3")

    with ThreadPoolExecutor(7) as pool:
        list(pool.map(mark_five, "ABCDEFG"))
    assert len(Marker(app, "A").grades()) == 35


def test_a_groups_credit_reaches_late_work_and_outlasts_a_regrade(ann, folder):
    page = ann.open("mistakes/MSE/half")
    assert "a = [1, 1, 10" in page.text and "len(a) / 2" in page.text
    ann.confirm(page, "Give", points="6", comment="Halved")
    ann.press(ann.student(3).select_one("#exercise-MSE"), "Save", points="1")
    hand_in(folder, {7: result_of(behaviour="half"), 8: result_of(behaviour="other")})
    due = {1: 10, 2: 6, 3: 1, 4: 10, 5: 10, 7: 6, 8: 0}
    assert ann.grades("MSE") == due and "Halved" in ann.student(7).text
    # Other cases give each group another label.
    hand_in(folder, {user: result_of(behaviour="new") for user in (2, 3, 7, 9)})
    hand_in(folder, {8: result_of(behaviour="other too")})
    assert ann.grades("MSE") == due | {9: 6}
    ann.confirm(ann.open("mistakes/MSE/new"), "Give", points="")
    assert ann.grades("MSE") == due | {2: 0, 7: 0, 9: 0}


def test_a_methods_credit_adds_to_its_class_and_never_lowers(ann, folder):
    result = result_of(behaviour="half")
    fit = replace(result.exercises["MSE"], max_score=6, score=2)
    methods = {
        "fit": fit,
        "predict": replace(fit, status="passed", max_score=4, score=4, behaviour=None),
    }
    result.exercises["MSE"] = replace(fit, max_score=10, score=6, methods=methods)
    hand_in(folder, {7: result})
    for given, due in ("5", 9), ("1", 6):
        ann.confirm(ann.open("mistakes/MSE.fit/half"), "Give", points=given, comment="See me")
        assert ann.grades("MSE")[7] == due and "See me" in ann.student(7).text


def test_totals_adjustments_and_comments(ann, bo, folder):
    ann.mark(1, points="1")
    stale = bo.student(1)
    ann.press(ann.student(1), "Adjust", points="10", unit="% of the score", comment="Late")
    bo.press(stale, "Adjust", 409, points="2", comment="Late")
    ann.press(ann.student(1), "Adjust", points="10", unit="% of the maximum", comment="Format")
    ann.press(ann.student(1), "Save", comment="Well written")
    assert ann.grades() == {1: 12.4}
    page = (folder / "feedback/student_1.html").read_text("utf-8")
    assert "adjusted by -1.6: Late" in page and "Well written" in page
    ann.press(ann.student(1), "Adjust", way="on", points="15", comment="Bonus")
    ann.press(ann.student(6), "Save", points="11", reason="On paper")
    assert ann.grades() == {1: 20, 6: 11}


def test_the_late_rule_applies_once_and_to_later_work_unless_exempt(ann, folder):
    ann.confirm(ann.open("students/"), "Set the rule", points="1", comment="A day late")
    ann.press(ann.student(3), "Exempt")
    ann.confirm(ann.open("students/"), "Change the rule", comment="A day late.")
    hand_in(folder, {3: result_of(), 7: result_of()}, "second", late=[3, 7])
    for user in 1, 2, 3, 7:
        ann.mark(user, points="5")
    assert ann.grades() == {1: 20, 2: 9, 3: 20, 7: 19}
    assert "-1: A day late." in (folder / "feedback/student_7.html").read_text("utf-8")
    ann.confirm(ann.open("students/"), "End the rule")
    assert ann.grades() == {1: 20, 2: 10, 3: 20, 7: 20}


def test_the_late_rule_reaches_work_that_only_the_gradebook_calls_late(ann, folder):
    with Store(folder) as store:
        sheet = sheet_in(store)
        sheet.people[0] = dataclasses.replace(sheet.people[0], is_late=True)
        store.put("gradebook", sheet)
    ann.mark(1, points="5")
    ann.confirm(ann.open("students/"), "Set the rule", points="1", comment="Late")
    assert ann.grades() == {1: 19}


def test_an_adjustment_for_everyone_reaches_only_newcomers_when_repeated(ann, folder):
    for user in 1, 2:
        ann.mark(user, points="5")
    ann.confirm(ann.open("students/"), "Adjust", points="1", comment="No name")
    ann.press(ann.student(1).select_one("#history"), "Undo")
    assert "For 6 students, and in force for 5" in ann.open("history/").text
    ann.press(ann.open("students/"), "Adjust", 400, points="1", comment="no name.")
    hand_in(folder, {7: result_of()})
    ann.mark(7, points="5")
    ann.press(ann.open("students/"), "Adjust", points="1", comment="No name.")
    assert ann.grades() == {1: 20, 2: 9, 7: 19}


def test_a_change_to_many_is_saved_only_with_the_figures_that_were_shown(ann, bo):
    preview = ann.press(ann.open("mistakes/MSE/half"), "Give", 409, points="6")
    assert ann.grades("MSE")[2] == 0
    bo.mark(2, points="1")
    again = ann.press(preview, "Confirm", 409)
    assert [cell.text for cell in again.select("td")[:3]] == ["student_2", "6/20", "12/20"]
    ann.press(again, "Confirm")
    assert ann.grades() == {2: 12}


def test_a_groups_credit_names_the_exercises_that_it_leaves_at_0(ann, folder):
    result = result_of(behaviour="half")
    result.exercises["MAE"] = Verdict(status="blocked", score=0, max_score=5, causes=["MSE"])
    hand_in(folder, {2: result})
    preview = ann.press(ann.open("mistakes/MSE/half"), "Give", 409, points="10")
    ann.press(preview, "Confirm")
    for page in preview, ann.open(""):
        assert "MAE waited on MSE, which is overridden, and still has 0/5" in page.text


@pytest.mark.parametrize("button, due", [("Keep it", 17), ("Drop it", 15)])
def test_an_override_on_changed_work_is_settled(ann, folder, button, due):
    override(folder, "1,total,17,Agreed")
    ann.mark(1, points="0")
    hand_in(folder, {1: result_of()}, "second")
    notice = ann.open("").select_one("#attention").text
    assert "grade not entered" in notice and "“Keep it”" in notice and "fitgrade" not in notice
    assert f"{button} → {due}/20" in ann.student(1).text
    assert not ann.press(ann.student(1), button).select("#attention")
    assert ann.grades() == {1: due} and entered(folder, "Lab (55)") == {1: due}


def test_blank_work_over_earlier_work_is_kept(ann, folder):
    blank = result_of()
    del blank.exercises["why"]
    for verdict in blank.exercises.values():
        verdict.status, verdict.score = "not-started", 0
    hand_in(folder, {1: replace(blank, score=0)}, "second")
    ann.download("gradebook.csv")
    assert entered(folder, "Lab (55)") == {}
    ann.press(ann.student(1), "Keep it")
    ann.download("gradebook.csv")
    assert entered(folder, "Lab (55)") == {1: 0}


def test_a_notice_is_settled_and_an_earlier_attempt_is_chosen(ann, folder):
    hand_in(folder, {2: replace(result_of(), attention=["Two files answer."])}, "second")
    assert not ann.press(ann.student(2), "It is fine").select("#attention")
    assert "Two files" not in ann.open("").text and ann.grades("MSE")[2] == 10
    ann.press(ann.student(2), "Count this one")
    assert ann.grades("MSE")[2] == 0


def test_a_button_replaces_only_the_typed_grade_that_it_showed(tmp_path):
    folder = create(tmp_path, {1: result_of()}, typed={1: 7})
    ann = Marker(create_app(folder, "secret", Publisher(folder)), "Ann")
    ann.mark(1, points="5")
    page = ann.student(1)
    export = folder / "export.csv"
    export.write_text(export.read_text("utf-8").replace(",7", ",8"), "utf-8")
    command("export", folder, "--gradebook", export)
    assert "changed meanwhile" in ann.press(page, "Replace it", 400).text
    ann.press(ann.student(1), "Replace it")
    ann.download("gradebook.csv")
    assert entered(folder, "Lab (55)") == {1: 20}


def test_a_student_who_is_dropped_meanwhile_leaves_the_app(ann, folder):
    assert "0 of 5 marked" in ann.answer(1).text
    command("drop", folder, "2")
    assert "0 of 4 marked" in ann.answer(1).text


def test_the_later_of_a_row_and_a_decision_counts(ann, folder):
    def set_in_the_app():
        ann.press(ann.student(2).select_one("#exercise-MSE"), "Save", points="7")

    override(folder, "2,MSE,4,From the file")
    set_in_the_app()
    override(folder, "2,MSE,4,Other words")
    assert "Ann has since set MSE to 7" in command("export", folder)
    assert ann.grades("MSE")[2] == 7
    ann.press(ann.student(2), "Undo")
    assert ann.grades("MSE")[2] == 4
    set_in_the_app()
    override(folder, "2,MSE,5,Other points")
    assert ann.grades("MSE")[2] == 5
    override(folder)
    assert ann.grades("MSE")[2] == 7


def test_a_slip_in_the_overrides_is_shown_and_stops_no_marking(ann, folder):
    override(folder, "2,MSE,lots,x")
    assert "line 2" in ann.mark(1, 1).select_one("[role=alert]").text
    assert ann.client.get("/secret/download/gradebook.csv").status_code == 400
    override(folder)
    assert ann.grades() == {1: 18}


def test_hidden_names_are_on_no_page(ann):
    ann.mark(2, 1)
    ann.download("grades.csv")
    ann.press(ann.open(""), "Hide names")
    own = f"students/{id_of(2)}"
    for path in "", "questions/why/", "questions/why/next", "mistakes/MSE/half", "history/", own:
        assert "student_" not in str(ann.open(path))
    assert "Away" not in str(ann.open("students/"))
    saved_as = ann.client.get(f"/secret/{own}/files/0").headers["Content-Disposition"]
    assert f"Student {id_of(2)[:6]} file 1.ipynb" in saved_as


def test_markers_without_a_name_are_told_apart(app):
    one, other = Marker(app, ""), Marker(app, "")
    names = [each.open("questions/why/next").select_one("#answer h2 a") for each in (one, other)]
    one.mark(1, 1)
    one.mark(2, 1)
    other.mark(3, 1)
    who = [name.text for name in one.open("history/").select("#history strong")]
    assert names[0] != names[1] and who[0] != who[1] == who[2]


def test_a_student_reads_rounded_points(ann, folder):
    ann.mark(1, points="1.2345")
    ann.press(ann.student(1), "Adjust", points="3.3", unit="% of the score", comment="Format")
    assert ann.grades() == {1: 15.6988}
    page = (folder / "feedback/student_1.html").read_text("utf-8")
    assert "15.7/20" in page and "1.23/5" in page and "adjusted by -0.54:" in page


@pytest.mark.parametrize(
    "path, headers",
    [
        ("/", {}),
        ("/secreT/", {}),
        ("/assets/review.js", {}),
        ("/secret/", {"Host": "grades.example"}),
        ("/secret/", {"Host": "localhost.example"}),
    ],
)
def test_nobody_is_let_in_without_the_link(ann, path, headers):
    response = ann.client.get(path, headers=headers)
    assert response.status_code == 403 and "secret" not in response.text


@pytest.mark.parametrize(
    "origin, status", [("http://localhost:9", 403), ("null", 403), ("http://localhost", 303)]
)
def test_a_form_from_another_site_is_refused(ann, origin, status):
    path, form = f"/secret/questions/why/answers/{id_of(1)}", {"work": "first", "points": "5"}
    assert ann.client.post(path, data=form, headers={"Origin": origin}).status_code == status
    assert bool(ann.grades()) == (status == 303)


def test_a_folder_of_format_1_opens(tmp_path):
    out = shutil.copytree(ROOT / "tests/stored/canvas-1/out", tmp_path / "out")
    with running(out) as (_, link):
        assert "3 of 3 submissions" in urllib.request.urlopen(link).read().decode()
    ann = Marker(create_app(out, "secret", Publisher(out)), "Ann")
    assert "keep no file" in ann.open(f"students/{id_of(41)}/work").text
    assert "from overrides.csv" in ann.open("history/").text and ann.open("mistakes/").select("td")
    ann.press(ann.student(42), "Adjust", points="1", comment="Late")
    ann.download("gradebook.csv")
    assert entered(out) == {41: 8, 42: 9, 43: 5}


@pytest.mark.slow
def test_the_reports_follow_and_a_confirmed_save_survives_a_kill(folder):
    def mark(link, user):
        form = urllib.parse.urlencode({"work": "first", "points": "5"}).encode()
        urllib.request.urlopen(f"{link}questions/why/answers/{id_of(user)}", form).close()

    with running(folder) as (process, link):
        mark(link, 1)
        wait_until(lambda: scores(folder)["student_1"] == 20)
        mark(link, 2)
        process.kill()
    with Store(folder) as store:
        assert len(store.decisions()) == 2
    with running(folder) as (process, new_link):
        assert scores(folder)["student_2"] == 10 and new_link[-20:] != link[-20:]
        mark(new_link, 3)
    assert scores(folder)["student_3"] == 10 and process.returncode == 0


def test_a_class_is_graded_while_the_app_is_open(tmp_path):
    term = Term(tmp_path)
    wrong = RIGHT.replace("[:k]", "[: k + 1]")
    term.grade(write(tmp_path / "class", {"student_1.py": wrong}))
    ann = Marker(create_app(term.out, "secret", Publisher(term.out)), "Ann")
    group = ann.open("mistakes/").select_one(".roll a")["href"]
    with grading_lock(term.out):
        ann.confirm(ann.open(group), "Give", points="1", comment="One too many")
    late = write(tmp_path / "late", {"student_2.py": wrong.replace("k + 1", "1 + k")})
    term.grade(late, "--seed", 12345)
    assert ann.grades() == {1: 7, 2: 7} and "given 1/4" in ann.open("mistakes/").text


def test_a_wrong_folder_or_a_busy_port_is_named(folder):
    assert "not a results folder" in run("fitgrade", "review", folder / "none", expect=2)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert "another --port" in run("fitgrade", "review", folder, "--port", port, expect=2)


def test_other_commands_need_none_of_the_apps_packages():
    code = "import sys, fitgrade.commands.cli, fitgrade.commands.amend; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"flask", "waitress", "nh3", "latex2mathml"} & set(loaded)


def test_one_decision_reaches_all_who_need_the_same_repair(tmp_path):
    term = Term(tmp_path)
    wrong = {f"student_{n}.py": RIGHT.replace("[:k]", f"[: k + {n}]") for n in (1, 2)}
    term.grade(write(tmp_path / "class", wrong))
    ann = Marker(create_app(term.out, "secret", Publisher(term.out)), "Ann")
    [link] = ann.open("mistakes/").select(".roll a")
    page = ann.open(link["href"])
    assert "[: k]" in page.select_one(".repair .passed").text
    ann.confirm(page, "Give", points="1", comment="Too many")
    assert ann.grades() == {1: 7, 2: 7}
    assert not any("[: k]" in path.read_text("utf-8") for path in term.out.glob("feedback/*.html"))
