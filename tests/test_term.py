"""One results folder through a term of runs. All names and data are made up."""

import json
import os
import shutil

import pytest
from helpers import WORDS, copy_course, replace_in, run, write
from msgspec.structs import replace
from term import RIGHT, TIES, Term, command, snapshot

from fitgrade.errors import Refusal
from fitgrade.results.assignment import Assignment, difference

MONDAY = {"doejo_41_901_hw.py": TIES, "roeal_42_902_hw.py": TIES}


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    term = Term(tmp_path_factory.mktemp("monday"))
    term.grade(term.download("monday.zip", MONDAY), *term.gradebook())
    assert term.entered() == {41: 6, 42: 6}
    (term.folder / "monday.zip").unlink()  # the folder needs it no more
    return term


@pytest.fixture
def term(monday, tmp_path):
    term = Term(tmp_path)
    shutil.copytree(monday.out, term.out)
    return term


@pytest.mark.parametrize("settle, due", [("keep", 4), ("drop", 10)])
def test_an_override_is_held_when_the_work_changes(term, settle, due):
    term.override('"Doe, Jo",total,4,Copied', "Al Roe,commonest,4,Ties were not taught")
    output = term.grade(term.download("late.zip", {"doejo_LATE_41_950_hw.py": RIGHT}))
    assert term.entered() == {42: 10} and "Look at doejo_41: Held out" in output
    assert "Doe, Jo" in (term.out / "feedback/doejo_41.html").read_text("utf-8")
    term.grade()
    assert term.entered() == {42: 10}
    if settle == "keep":
        command("keep", term.out, "41")
    else:
        term.override("Al Roe,commonest,4,Ties were not taught")
    term.grade()
    assert term.entered() == {41: due, 42: 10} and not term.result("doejo_41")["attention"]


def test_an_override_is_held_when_its_maximum_changes(term):
    term.override("41,total,10,Full marks", "42,commonest,4,Ties were not taught")
    term.grade()
    replace_in(term.course / "graders/test_counting.py", "points=4", "points=14")
    assert "the maximum of the total went from 10 to 20" in term.grade()
    assert term.entered() == {}
    term.override("41,total,20,Full marks", "42,commonest,4,Ties were not taught")
    command("keep", term.out, "42")
    assert term.entered() == {41: 10, 42: 5}


@pytest.mark.slow
def test_another_assignment_is_refused_with_nothing_changed(term):
    before = snapshot(term.out)
    with pytest.raises(Refusal, match='holds "Counting words".*--course'):
        command("grade", "--out", term.out)
    with pytest.raises(Refusal, match=r'go to "HW1 \(55\)"'):
        term.grade(*term.gradebook()[:3], "HW2")
    replace_in(term.course / "graders/course.toml", "Counting words", "Counting words 2")
    with pytest.raises(Refusal, match="--same-assignment"):
        term.grade()
    assert snapshot(term.out) == before
    term.grade("--same-assignment")
    assert "2 unchanged" in term.grade()


@pytest.mark.parametrize(
    "change, is_same",
    [
        ({"title": "Lab 1: linear regresison"}, True),
        ({"points": dict.fromkeys("abcd", 7)}, True),
        ({"points": dict.fromkeys("abcde", 1)}, True),
        ({"points": dict.fromkeys("abc", 1)}, True),
        ({"points": dict.fromkeys("abcx", 1)}, True),
        ({"course_path": "moved", "graders": "mended"}, True),
        ({"title": "Lab 2: linear regression"}, False),
        ({"title": "Lab 1: logistic regression"}, False),
        ({"points": dict.fromkeys("abxy", 1)}, False),
        ({"points": dict.fromkeys("abcdefghij", 1)}, False),
        ({"points": dict.fromkeys("abcdef", 1)}, True),
        ({"points": dict.fromkeys("abcdef", 1), "course_path": "a copy"}, False),
        ({"course_path": "", "graders": "bundled"}, False),
    ],
)
def test_what_makes_an_assignment_the_same(change, is_same):
    points = dict.fromkeys("abcd", 1)
    old = Assignment(title="Lab 1: linear regression", points=points, seed=1, course_path="mine")
    assert (difference(old, replace(old, **change)) is None) == is_same


def test_a_fixed_grader_regrades_those_who_are_not_in_the_download(term):
    replace_in(term.course / "graders/mistakes.py", 'asked for?"', 'asked for?", share=0.5')
    output = term.grade(term.download("late.zip", {"poeed_43_950_hw.py": TIES}))
    assert term.entered() == {41: 8, 42: 8, 43: 8} and "Changed: roeal_42: 6 -> 8" in output


def test_an_upgraded_library_regrades_everyone(term):
    # Stands for a NumPy whose arithmetic differs: the reference's answers change with it.
    replace_in(term.course / "reference/counting.py", "import re", "import re\nimport made_up")
    replace_in(term.course / "reference/counting.py", "word], word)", "word], made_up.tie(word))")
    grade = "fitgrade", "grade", "--out", term.out, "--course", term.course
    for version, tie, due in ("1.0", "word", 6), ("2.0", "0", 10):
        metadata = f"Name: made-up\nVersion: {version}\n"
        library = {"made_up.py": f"tie = lambda word: {tie}", "made_up.egg-info/PKG-INFO": metadata}
        site = write(term.folder / version, library)
        output = run(*grade, env={"PYTHONPATH": str(site)})
        assert term.entered() == {41: due, 42: due}
    assert "Changed: doejo_41: 6 -> 10" in output and "made-up 1.0 -> 2.0" in output
    versions = json.loads((term.out / "results.json").read_text("utf-8"))["versions"]
    assert versions["made-up"] == "2.0" and {"python", "numpy"} < set(versions)


def test_a_renamed_student_and_downloads_in_any_order(term):
    term.override("doejo_41,commonest,1,Nearly")
    newest = {"smithjo_41_960_hw.py": TIES + "\n# again", "roeal_42_961_hw.py": RIGHT}
    middle = {"doejo_41_950_hw.py": "def words(text): pass", "roeal_42_951_hw.py": TIES + "\n"}
    term.grade(term.download("new.zip", newest), term.download("middle.zip", middle))
    assert term.scores() == {"roeal_42": 10, "smithjo_41": 7}
    assert "has newer work" in term.grade(term.download("old.zip", MONDAY, day=9))
    assert term.entered() == {41: 7, 42: 10}
    assert sorted(os.listdir(term.out / "feedback")) == ["roeal_42.html", "smithjo_41.html"]


def test_without_ids_for_attempts_the_files_dates_decide(tmp_path):
    term, path = Term(tmp_path), "Jo Doe_73_assignsubmission_file/hw.py"
    term.grade(term.download("new.zip", {path: RIGHT}, day=5))
    term.grade(term.download("old.zip", {path: TIES}, day=1))
    term.grade(write(tmp_path / "unzipped today", {path: TIES}))
    assert term.scores() == {"Jo Doe_73": 10}
    term.grade(term.download("went back.zip", {path: TIES}, day=6))
    assert term.scores() == {"Jo Doe_73": 6}


def test_a_folder_that_is_edited_counts_as_it_is_now(tmp_path):
    term = Term(tmp_path)
    for code, due in (RIGHT, 10), (TIES, 6), (RIGHT, 10):
        os.utime(write(tmp_path / "class", {"a.py": code}) / "a.py", (1e9, 1e9))
        term.grade(tmp_path / "class")
        assert term.scores() == {"a": due}


def test_a_grade_typed_into_the_lms_is_kept(term):
    late = term.download("late.zip", {"doejo_41_950_hw.py": RIGHT, "roeal_42_951_hw.py": RIGHT})
    output = term.grade(late, *term.gradebook({41: "6.00", 42: "7.5"})[:2])
    assert term.entered() == {41: 10} and "it has 7.5, which fitgrade did not export" in output
    assert "complete/incomplete" in output.splitlines()[-2]
    command("export", term.out, "--overwrite", "Al Roe")
    assert term.entered() == {41: 10, 42: 10}
    command("export", term.out, *term.gradebook({41: "10", 42: "8"}))
    assert term.entered() == {41: 10}


def test_a_typed_grade_that_is_no_number_can_be_overwritten_too(term):
    assert "--overwrite" in command("export", term.out, *term.gradebook({41: "EX", 42: "B+"}))
    command("export", term.out, "--overwrite", "all")
    assert term.entered() == {42: 6}
    assert "replace the gradebook's text" in command("attempts", term.out, "42")


@pytest.mark.parametrize("is_one_group", [True, False])
def test_a_canvas_group_under_two_members_ids_gets_no_grade_by_chance(tmp_path, is_one_group):
    term, old, new = Term(tmp_path), {"owls_41_901_hw.py": TIES}, {"owls_42_950_hw.py": RIGHT}
    downloads = term.download("old.zip", old), term.download("new.zip", new)
    output = term.grade(*downloads, *term.gradebook())
    assert term.entered() == {} and "owls_41 and owls_42 may be one group" in output
    if is_one_group:
        command("drop", term.out, "owls_41")
        assert term.entered() == {42: 10}
    else:
        term.grade(term.download("both.zip", old | new))
        assert term.entered() == {41: 6, 42: 10}


def test_a_wrong_file_puts_no_zero_over_earlier_work(term):
    wrong = {"doejo_41_950_trees.py": "x = 1", "roeal_42_951_trees.py": "x = 2"}
    output = term.grade(term.download("hw2.zip", wrong | {"poeed_43_952_trees.py": "x = 3"}))
    assert term.entered() == {43: 0} and "Changed: doejo_41: 6 -> 0 (held)" in output
    command("choose", term.out, "41", 1)
    command("keep", term.out, "42")
    assert term.entered() == {41: 6, 42: 0, 43: 0}


def test_unreadable_work_points_to_the_attempt_that_it_replaced(term):
    output = term.grade(term.download("late.zip", {"doejo_41_950_hw.pdf": "%PDF-1.4"}))
    assert term.entered() == {42: 6} and "replaced earlier work. `fitgrade choose`" in output


def test_moodle_is_said_to_need_a_new_worksheet_for_a_second_upload(tmp_path):
    term, sheet = Term(tmp_path), tmp_path / "worksheet.csv"
    header = "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)"
    sheet.write_text(f"{header}\nParticipant 73,Jo Doe,,10,-", "utf-8")
    download = term.download("all.zip", {"Jo Doe_73_assignsubmission_file/hw.py": RIGHT})
    assert "even from your last upload" in term.grade(download, "--gradebook", sheet)


def test_an_earlier_attempt_is_seen_and_chosen(term):
    term.grade(term.download("late.zip", {"doejo_LATE_41_950_hw.py": RIGHT}))
    listed = command("attempts", term.out, "41", "--save", term.folder / "seen").splitlines()
    assert "gave 6" in listed[1] and "gave 10, late" in listed[2] and "COUNTS" in listed[2]
    assert (term.folder / "seen/1/hw.py").read_text("utf-8") == TIES
    command("choose", term.out, "41", 1)
    term.grade(term.folder / "late.zip")
    assert term.entered()[41] == 6
    term.grade(term.download("later.zip", {"doejo_LATE_41_960_hw.py": RIGHT + "\n"}))
    assert term.entered()[41] == 10 and "was chosen" in term.result("doejo_41")["attention"][0]


def test_dropping_a_download_and_a_student(term):
    term.override("41,total,9,Agreed")
    wrong = {"doejo_41_950_hw2.py": "x = 1", "poeed_43_951_hw2.py": "x = 1"}
    term.grade(term.download("hw2.zip", wrong))
    command("drop", term.out, "roeal_42", "--download", "hw2.zip")
    term.grade(term.download("monday.zip", MONDAY))
    assert term.entered() == {41: 9} and os.listdir(term.out / "feedback") == ["doejo_41.html"]
    with pytest.raises(Refusal, match="Several downloads"):
        command("drop", term.out, "--download", "monday.zip")
    command("choose", term.out, "42")
    assert term.entered() == {41: 9, 42: 6}


def test_the_reports_come_from_the_folder_alone(term):
    before = snapshot(term.out)
    shutil.rmtree(term.course)
    shutil.rmtree(term.out / "feedback")
    for name in "gradebook.csv", "grades.csv", "index.html", "results.json", "feedback.zip":
        (term.out / name).unlink()
    command("export", term.out)
    after = snapshot(term.out)
    assert all(after[path] == data for path, data in before.items() if path.suffix != ".db")


def test_a_damaged_or_missing_database_is_named(term):
    (term.out / "state/class.db").write_text("not a database, but long enough to be read as one")
    with pytest.raises(Refusal, match="damaged"):
        term.grade()
    (term.out / "state/class.db").unlink()
    with pytest.raises(Refusal, match="class.db is missing"):
        term.grade(copy_course(WORDS, term.folder / "any"))
