"""Finding the students in a download. All names and data are made up."""

import os
import zipfile

import pytest

from fitgrade.errors import Refusal, Unreadable
from fitgrade.lms.downloads import Known
from fitgrade.lms.roster import find_students
from fitgrade.results.record import Origin

COURSE = ("metrics.py", "robust.py", "lesson.ipynb")


def make(path, files):
    """A zip or a folder. Given a list, each file holds its own path."""
    files = files if isinstance(files, dict) else {name: name for name in files}
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    for name, content in files.items():
        (path / name if name.endswith("/") else (path / name).parent).mkdir(0o777, True, True)
        if not name.endswith("/"):
            (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture(params=["download", "download.zip"])
def find(request, tmp_path):
    def find(files):
        hand_ins, lines = find_students([make(tmp_path / request.param, files)], COURSE)
        assert [h.student for h in hand_ins] == sorted({h.student for h in hand_ins})
        return {hand_in.student: hand_in for hand_in in hand_ins}, lines

    return find


def listed(found):
    return {student: list(hand_in.read()[0]) for student, hand_in in found.items()}


def test_canvas(find):
    found, [line] = find(
        [
            "doejo_41_907_hw-1.v2.ipynb",
            "doejo_41_1000_metrics-2.py",
            "doejo_41_908_metrics.py",
            "doejo_41_909_._metrics.py",
            "doejo_LATE_42_910_robust-0b9c6f0e-1111-4222-8333-444455556666.py",
            "nun\u0303ezana_43_911_1_hw.ipynb",
            "nun\u0303ezana_43_912_2_hw.ipynb",
            "roeal_44_link.html",
            "team_7_45_913_hw.ipynb",
            "team_8_46_914_hw.ipynb",
            "team_8_46_915_metrics.py",
            "__MACOSX/._doejo_41_907_hw.ipynb",
            "stray.ipynb",
        ]
    )
    assert listed(found) == {
        "doejo_41": ["hw.v2.ipynb", "metrics (2).py", "metrics.py"],
        "doejo_42": ["robust.py"],
        "nuñezana_43": ["1_hw.ipynb", "2_hw.ipynb"],
        "roeal_44": ["link.html"],
        "team_7": ["hw.ipynb"],
        "team_8": ["hw.ipynb", "metrics.py"],
    }
    assert found["doejo_41"].read()[0]["metrics.py"] == b"doejo_41_1000_metrics-2.py"
    assert found["doejo_41"].origin == Origin(
        lms="canvas", name="doejo", ids=("41",), feedback_path="doejo_41_907_hw-1.v2.ipynb"
    )
    assert found["doejo_42"].origin.late
    ids = [hand_in.origin.ids for hand_in in found.values()]
    assert ids == [("41",), ("42",), ("43",), ("44",), ("7", "45"), ("46",)]
    assert found["roeal_44"].origin.feedback_path is None and "link" in found["roeal_44"].notes[0]
    assert "stray.ipynb could not be placed" in line


def test_anonymous_canvas_has_no_user_id(find):
    found, _ = find(["anon_12345_907_hw.ipynb", "LATE_anon_aB3xZ_908_hw.ipynb"])
    assert listed(found) == {"anon_12345": ["hw.ipynb"], "anon_aB3xZ": ["hw.ipynb"]}
    assert [(h.origin.ids, h.origin.late) for h in found.values()] == [((), False), ((), True)]


def test_canvas_group_members_share_an_attachment(find):
    assert list(find(["doejo_41_907_a.py", "roeal_42_907_a.py"])[0]) == ["doejo_41", "roeal_42"]


@pytest.mark.parametrize(
    "stems",
    [
        ["hw_1_2_alice", "hw_1_2_bob"],
        ["hw_1_1001_alice", "hw_1_1002_bob", "hw_2_1003_carol"],
        ["alice_1_2_hw", "bob_1_3_hw"],
        ["hw_2026_03_alice", "hw_2026_04_bob"],
        ["alice", "bob", "carol_2026_10_hw"],
    ],
)
def test_names_that_only_look_like_canvas(find, stems):
    found, _ = find([f"{stem}.ipynb" for stem in stems])
    assert listed(found) == {stem: [f"{stem}.ipynb"] for stem in stems}
    assert all(hand_in.origin == Origin() for hand_in in found.values())


@pytest.mark.parametrize("others", [[], ["lab_2_4_carol.py"]])
def test_numbered_files_of_two_kinds_are_two_people(find, others):
    found, _ = find(["hw_1_2_alice.ipynb", "hw_1_3_bob.py", *others])
    assert listed(found)["hw_1_2_alice"] == ["hw_1_2_alice.ipynb"]
    assert listed(found)["hw_1_3_bob"] == ["hw_1_3_bob.py"]


def test_one_late_student_with_a_notebook_and_a_helper(find):
    found, _ = find(["doejo_41_907_hw.ipynb", "doejo_41_908_helper.py"])
    assert listed(found) == {"doejo_41": ["helper.py", "hw.ipynb"]}


def test_the_gradebook_settles_what_names_leave_open(tmp_path):
    path = make(tmp_path / "late.zip", ["doejo_4_7_2026_a.ipynb", "doejo_4_8_2027_b.ipynb"])
    [hand_in], _ = find_students([path], COURSE, known=Known({"4": {"doejo"}}))
    assert (hand_in.key, list(hand_in.read()[0])) == ("canvas:4", ["2026_a.ipynb", "2027_b.ipynb"])


@pytest.mark.parametrize("more", [[], ["team_1_41_909_helper.py"]])
def test_groups_whose_names_reduce_alike(find, more):
    found, _ = find(["team_1_41_907_hw.ipynb", "team_1_45_908_hw.py", "b_2_50_910_hw.py", *more])
    assert {student: hand_in.key for student, hand_in in found.items()} == {
        "b_2": "canvas:50",
        "team_1_41": "canvas:41",
        "team_1_45": "canvas:45",
    }
    assert listed(found)["team_1_45"] == ["hw.py"]


def test_a_moodle_group_with_a_participants_number(find):
    found, _ = find([f"{name}_5_assignsubmission_file/hw.py" for name in ("Team A", "Jo Doe")])
    assert len({hand_in.key for hand_in in found.values()}) == 2


@pytest.mark.parametrize(
    "code_page, people, file",
    [
        ("cp932", ["山田 太郎", "十川 花子"], "課題表.py"),  # 十 and 表 end in a backslash's byte
        ("cp932", ["Jo", "Al"], "表.py"),
        ("cp950", ["許功蓋", "陳大文"], "功.py"),
        ("gbk", ["王伟", "李娜"], "作業乗.py"),
        ("cp850", ["Jörg Müller", "Jürg Müller"], "Übung.py"),
    ],
)
def test_a_windows_code_page_loses_no_file(tmp_path, code_page, people, file):
    names = [f"{who}_{n}_assignsubmission_file/{file}" for n, who in enumerate(people, 1)]
    raw = {chr(65 + n) * len(name.encode(code_page)): name for n, name in enumerate(names)}
    path = make(tmp_path / "all.zip", raw)
    for stand_in, name in raw.items():
        path.write_bytes(path.read_bytes().replace(stand_in.encode(), name.encode(code_page)))
    hand_ins = sorted(find_students([path], COURSE)[0], key=lambda hand_in: hand_in.key)
    work = [hand_in.read()[0] for hand_in in hand_ins]
    assert [list(files.values()) for files in work] == [[name.encode()] for name in names]
    assert all(name.endswith(".py") for files in work for name in files)
    if code_page == "cp932":
        assert ([h.origin.name for h in hand_ins], list(work[0])) == (people, [file])


def test_an_old_results_folder_is_no_student(find):
    old = ["old/state/run.json", "old/overrides.csv", "old/results.json", "old/feedback.zip"]
    found, lines = find(["s01.py", *old])
    assert (list(found), lines) == (["s01"], [])


def test_a_file_name_cannot_claim_to_be_a_classmate(find):
    found, _ = find(["doejo_41_907_x_73_assignsubmission_file_a.py", "roeal_42_908_a.py"])
    assert list(found) == ["doejo_41", "roeal_42"]


@pytest.mark.parametrize("joint, folder", [("/", ""), ("_/", "_"), ("_", "_")])
def test_moodle(find, joint, folder):
    people = ["Jo Doe_73", "Jo Doe_74", "Zoë Ng_75", ". Sukarno_76", "Default group"]
    files = [f"{person}_assignsubmission_file{joint}hw_1.ipynb" for person in people]
    found, lines = find([*files, f"Jo Doe_73_assignsubmission_onlinetext{joint}onlinetext.html"])
    expected = {person: ["hw_1.ipynb"] for person in people}
    assert listed(found) == expected | {"Jo Doe_73": ["hw_1.ipynb", "onlinetext.html"]}
    assert found["Jo Doe_74"].read()[0] == {"hw_1.ipynb": files[1].encode()}
    feedback = f"Jo Doe_73_assignsubmission_file{folder}/feedback.html"
    assert found["Jo Doe_73"].origin == Origin(
        lms="moodle", name="Jo Doe", ids=("73",), feedback_path=feedback
    )
    assert found["Default group"].origin == Origin(lms="moodle", name="Default group")
    assert not lines


def test_one_moodle_folder_is_no_wrapper(find):
    found, _ = find(["Jo Doe_73_assignsubmission_file/exercises/metrics.py"])
    assert listed(found) == {"Jo Doe_73": ["exercises/metrics.py"]}


def test_blackboard(find):
    first, last = "attempt_2026-03-01-09-00-00", "attempt_2026-03-02-23-59-07"
    mangled = f"HW_1_j_doe_{last}_my20work.py"
    found, lines = find(
        {
            f"HW_1_j_doe_{first}_old.py": "",
            f"HW_1_j_doe_{last}.txt": "Naam: Jo Doe (j_doe)\r\n\r\nBestanden:\r\n"
            f"\tOorspronkelijke bestandsnaam: my work.py\r\n\tBestandsnaam: {mangled}\r\n",
            mangled: "",
            f"HW_1_aroe_{first}_hw.ipynb": "",
            f"HW_1_aroe_{last}_hw.pdf": "",
            f"HW_1_bo_{last}.txt": "",
        }
    )
    assert listed(found) == {"aroe": ["hw.ipynb"], "bo": [], "j_doe": ["my work.py"]}
    assert found["j_doe"].origin == Origin(
        lms="blackboard", name="Jo Doe", ids=("j_doe",), submitted_at="2026-03-02 23:59:07"
    )
    assert "2026-03-01 09:00:00 is graded" in found["aroe"].notes[0]
    assert not lines


@pytest.mark.parametrize("joint", ["/", " - "])
def test_brightspace(find, joint):
    found, [line] = find(
        [
            f"12-567 - Jo - Doe - Mar 1, 2026 1205 PM{joint}old.py",
            f"12-567 - Jo - Doe - Mar 1, 2026 120 PM{joint}new.py",
            f"13-567 - Al Roe - Feb 28, 2026 1159 PM{joint}hw.ipynb",
            f"13-567 - Al Roe - Mar 1, 2026 1201 AM{joint}hw.pdf",
            "index.html",
        ]
    )
    assert listed(found) == {"Al Roe_13": ["hw.ipynb"], "Jo - Doe_12": ["new.py"]}
    assert found["Jo - Doe_12"].origin.submitted_at == "2026-03-01 13:20:00"
    assert "index.html" in line


@pytest.mark.parametrize("above", ["", "submitted/", "course/submitted/"])
def test_nbgrader(find, above):
    stamp = "2026-03-01 23:59:07.000000 UTC"
    files = {"jo/ps1/hw.ipynb": "", "jo/ps1/timestamp.txt": stamp, "al/ps1/timestamp.txt": "?"}
    found, _ = find({above + name: content for name, content in files.items()})
    assert {s: h.origin.submitted_at for s, h in found.items()} == {"al": None, "jo": stamp}
    assert "ps1/hw.ipynb" in found["jo"].read()[0] and "no date" in found["al"].notes[0]


def test_a_plain_class(find, tmp_path):
    own_zip = make(tmp_path / "own.zip", ["hw.py"]).read_bytes()
    names = ["s01.py", "s01.ipynb", "s02.pdf", "s03", "s04/", "jo.doe", "jo.roe", "s05/.git/HEAD"]
    names += ["s05/exercises/metrics.py", "README.md", "grades.csv", "notes.txt", ".DS_Store"]
    extra = {"s06.zip": own_zip, "s07.zip": "broken", "s08.ipynb.txt": '{"cells": []}'}
    found, lines = find(dict.fromkeys(names, "") | extra)
    with pytest.raises(Unreadable, match="s07.zip.*damaged"):
        found.pop("s07").read()
    assert listed(found) == {
        "jo.doe": ["jo.doe"],
        "jo.roe": ["jo.roe"],
        "s01": ["s01.ipynb", "s01.py"],
        "s02": ["s02.pdf"],
        "s03": ["s03"],
        "s04": [],
        "s05": ["exercises/metrics.py"],
        "s06": ["hw.py"],
        "s08": ["s08.ipynb.txt"],
    }
    assert [line.split()[1] for line in lines] == ["README.md", "grades.csv", "notes.txt"]


@pytest.mark.parametrize(
    "files", [["exercises/metrics.py"], ["metrics.py", "robust.py", "x.py"], ["lesson.ipynb"]]
)
def test_a_path_that_is_one_student(find, files):
    found, lines = find(files)
    assert (listed(found), lines) == ({"download": files}, [])


def test_a_class_beside_the_course_files_is_pointed_out(find):
    found, [line] = find(["exercises/metrics.py", "s01.py", "s02/hw.ipynb"])
    assert list(found) == ["download"] and "s01.py" in line and "s02" in line


def test_wrappers(tmp_path):
    paths = [
        make(tmp_path / "class.zip", ["class/s01.py", "class/s02.py"]),
        make(tmp_path / "jo.zip", ["repo-main/exercises/metrics.py"]),
        make(tmp_path / "one", ["al/hw.py", "al/helpers.py"]),
        make(tmp_path / "unzipped", ["all/doejo_41_907_a.py", "all/roeal_42_908_a.py"]),
        make(tmp_path / "loose", ["bo.ipynb"]) / "bo.ipynb",
    ]
    students = [hand_in.student for hand_in in find_students(paths, COURSE)[0]]
    assert students == ["al", "bo", "doejo_41", "jo", "roeal_42", "s01", "s02"]


def test_a_download_among_students_is_not_graded_as_one(tmp_path):
    make(tmp_path / "submissions.zip", ["doejo_41_907_a.py", "roeal_42_908_a.py"])
    [hand_in], _ = find_students([tmp_path], COURSE)
    with pytest.raises(Unreadable, match="Give it as a PATH"):
        hand_in.read()


def test_namesakes_under_two_paths(tmp_path):
    a, b = (make(tmp_path / day / "hw", {"s01.py": day}) for day in ("mon", "tue"))
    for paths in [a, b], [b, a, b]:
        found = {h.student: h.read()[0]["s01.py"] for h in find_students(paths, COURSE)[0]}
        assert found == {"s01 (mon/hw)": b"mon", "s01 (tue/hw)": b"tue"}


def test_the_output_folder_is_no_student(tmp_path):
    make(tmp_path, ["s01.py", "out/results.json"])
    hand_ins, lines = find_students([tmp_path], COURSE, [tmp_path / "out"])
    assert ([hand_in.student for hand_in in hand_ins], lines) == (["s01"], [])


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_to_a_classmate_is_not_followed(tmp_path):
    (make(tmp_path, ["s01/hw.py"]) / "s02").symlink_to(tmp_path / "s01")
    files, [note] = find_students([tmp_path], COURSE)[0][1].read()
    assert not files and "link" in note


def test_bad_downloads_are_refused(tmp_path):
    make(tmp_path / "unsafe.zip", ["s01.py", "../s02.py"])
    make(tmp_path, {"cut.zip": "PK"})
    for name, cause in ("unsafe.zip", "outside"), ("cut.zip", "damaged"), ("gone", "Check the"):
        with pytest.raises(Refusal, match=cause):
            find_students([tmp_path / name], COURSE)


def test_a_download_is_opened_once(tmp_path, monkeypatch):
    path = make(tmp_path / "all.zip", [f"s{n}_{n}_{n + 5000}_hw.py" for n in range(1, 1001)])
    hand_ins, _ = find_students([path], COURSE)
    monkeypatch.delattr(zipfile, "ZipFile")
    assert len({hand_in.read()[0]["hw.py"] for hand_in in hand_ins}) == 1000


@pytest.mark.parametrize(
    ("uploaded", "course", "expected"),
    [
        (["part-1.ipynb", "part-2.ipynb"], (), ["part-1.ipynb", "part-2.ipynb"]),
        (["part-2.ipynb"], ("part-1.ipynb", "part-2.ipynb"), ["part-2.ipynb"]),
        (["part-1-3.ipynb", "part-2-1.ipynb"], (), ["part-1.ipynb", "part-2.ipynb"]),
        (["hw-1.py", "data-1.csv"], (), ["data-1.csv", "hw.py"]),
    ],
)
def test_canvas_keeps_a_number_that_is_part_of_the_name(tmp_path, uploaded, course, expected):
    names = [f"doejo_4101_{9001 + n}_{name}" for n, name in enumerate(uploaded)]
    download = make(tmp_path / "d", dict.fromkeys([*names, "roeal_4102_9100_a.py"], "data-1.csv"))
    assert list(find_students([download], course)[0][0].read()[0]) == expected


def test_only_this_assignment_is_taken_from_nbgraders_term(tmp_path):
    term = {
        "jo/ps1/timestamp.txt": "2026-03-01 10:00:00 UTC",
        "jo/ps1/a.ipynb": "",
        "jo/ps2/timestamp.txt": "2026-03-08 10:00:00 UTC",
        "jo/ps2/a.ipynb": "",
        "al/ps2/b.ipynb": "",
    }
    paths = [make(tmp_path / "submitted", term)]
    [jo], [line] = find_students(paths, ["a.ipynb"], title="PS1")
    assert list(jo.read()[0]) == ["ps1/a.ipynb", "ps1/timestamp.txt"]
    assert jo.origin.submitted_at.startswith("2026-03-01") and "not ps2" in line
    for found, _ in (
        find_students(paths, ["b.ipynb"], title="Week 2"),
        find_students(paths, ["a.ipynb"], assignment="ps2", title="ps1"),
    ):
        assert [h.student for h in found] == ["al", "jo"]
        assert "ps2/a.ipynb" in found[1].read()[0]
    for named in "", "ps3":
        with pytest.raises(Refusal, match="ps1, ps2. Name one with --assignment"):
            find_students(paths, ["a.ipynb"], assignment=named)


@pytest.mark.parametrize(
    "date", ["10 November, 2026 1305", "10 Nov 2026 1:05 pm", "Nov 10, 2026 13.05"]
)
def test_brightspace_dates_in_either_order(find, date):
    found, _ = find(
        [f"13-62 - Kim Loe - {when}/metrics.py" for when in (date, "9 November, 2026 0900")]
    )
    assert {s: h.origin.submitted_at for s, h in found.items()} == {
        "Kim Loe_13": "2026-11-10 13:05:00"
    }


def test_names_that_only_look_like_an_lmss_make_no_students(find):
    with pytest.raises(Refusal, match="looks like a name from Brightspace"):
        find([f"13-62 - Kim Loe - {day} août 2026 1305/metrics.py" for day in (10, 11)])
