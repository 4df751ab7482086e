"""The round trip from a made-up download, with names and output meant to be taken for markup."""

import csv
import io
import os
import shutil
import subprocess
import zipfile
from urllib.parse import unquote

import nbformat
import pytest
from bs4 import BeautifulSoup
from corpus import ROOT
from helpers import SCRIPT, SOLUTION, SYSTEM_TESTS, WRONG_MSE, notebook, results, run, write
from msgspec import json
from msgspec.structs import replace

from fitgrade.files import zipped
from fitgrade.lms.feedback import feedback_zip
from fitgrade.reports.attention import Notices
from fitgrade.reports.pages import class_page, student_page
from fitgrade.results.record import Origin, Result

MARKUP = "</pre><script>document.title='run'</script><img src=x>\x1b[2J[bold]```"
NOISY = f"def MAE(a, b):\n    print({MARKUP!r})\n    raise ValueError({MARKUP!r})"
MEDIAN = "def MAE(a, b): return np.median(abs(a - b))"
NO_INTERCEPT = SCRIPT.replace("y.mean() - self.w * x.mean()", "0")
GRADEBOOK = """\
Student;ID;SIS Login ID;Section;HW1 (55)
    Points Possible;;;;10,00
Doe, Jo;41;jd;A;
Doe, Jo;42;jd2;A;
Roe, Al;43;ar;A;
Poe, Ed;44;ep;A;7,00
Away, Di;45;da;A;EX
"""


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trip")
    download = {
        "doejo_41_901_hw.ipynb": notebook(*SOLUTION, WRONG_MSE, MEDIAN, "# only in 41"),
        "doejo_LATE_42_902_hw.ipynb": notebook(NO_INTERCEPT, WRONG_MSE, NOISY),
        "roeal_43_903_hw.py": SCRIPT.replace(
            "np.abs(estimated_y - correct_y).mean()", "np.median(abs(correct_y - estimated_y))"
        ),
        "poeed_44_904_hw.ipynb": "%PDF-1.7",
    }
    (folder / "canvas.zip").write_bytes(zipped((n, d.encode()) for n, d in download.items()))
    write(folder, {"export.csv": "\ufeff" + GRADEBOOK, "more/=1+<b>[red]#.py": SCRIPT})
    command = "grade", "canvas.zip", "more", "--out", "out", "--gradebook", "export.csv"
    return folder / "out", run("fitgrade", *command, cwd=folder)


def rows(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def rendered(page, tmp_path):
    """The page as headless Chromium holds it, after any script has run."""
    if not shutil.which("chromium") and not SYSTEM_TESTS:
        pytest.skip("needs chromium")
    flags = "--headless --disable-gpu --disable-background-networking --disable-component-update"
    flags += " --disable-sync --no-first-run" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, check=True).stdout
    soup = BeautifulSoup(dom, "html.parser")
    assert not soup.select(".card script, img, link, b")
    assert soup.title.text.startswith("Linear regression")
    return soup


@pytest.mark.slow
def test_the_gradebook_is_filled_by_id(graded):
    cells = {row[1]: float(row[-1]) for row in rows(graded[0] / "gradebook.csv")[1:]}
    assert cells == {"41": 9, "42": 7.2, "43": 9.6}


def test_names_stay_text_in_the_csv_and_the_terminal(graded):
    table = rows(graded[0] / "grades.csv")
    assert table[1][0] == "'=1+<b>[red]#" and table[3][table[0].index("late")] == "late"
    assert "=1+<b>[red]#" in graded[1] and "\x1b" not in graded[1]


@pytest.mark.slow
def test_a_students_page(graded, tmp_path):
    page = rendered(graded[0] / "feedback/doejo_42.html", tmp_path)
    for expected in "72/100", "late", "no-intercept", "np.sum((a - b) ** 2)", "<script>":
        assert expected in page.text
    assert len(page.select("svg polyline")) == 2
    assert "doejo_41" not in page.text and "only in 41" not in page.text
    assert "np.mean((estimated_y - correct_y) ** 2)" in (ROOT / "reference/metrics.py").read_text()
    assert "np.mean((estimated_y - correct_y) ** 2)" not in page.text


def test_the_instructors_page(graded, tmp_path):
    page = rendered(graded[0] / "index.html", tmp_path)

    def section(id):
        cards = page.select(f"#{id} .card")
        return [(card.h3.text, [a.text for a in card.select("a")]) for card in cards]

    # No score comes first. The others have a right MSE above their wrong one.
    attention = page.select_one("#attention")
    assert [a.text for a in attention.select("a")] == ["poeed_44", "doejo_41", "doejo_42"]
    assert attention.text.count("Poe, Ed") == 1 and "Ask for the file again" in attention.text
    assert "Gradebook: Left as they were, with no submission: Away, Di" in attention.text
    assert section("mistakes") == [
        ("sum-not-mean", ["doejo_41", "doejo_42"]),
        ("no-intercept", ["doejo_42"]),
    ]
    assert "np.sum((a - b) ** 2)" in page.select_one("#mistakes pre").text
    assert section("alike") == [("MAE", ["doejo_41", "roeal_43"])]
    for link in page.select("a[href^=feedback]"):
        path, _, anchor = unquote(link["href"]).partition("#")
        target = (graded[0] / path).read_text("utf-8")
        assert not anchor or f'id="{anchor}"' in target


def test_students_are_told_what_to_do_and_not_what_the_instructor_should():
    cause = "It imports a package that is missing. Install it, or override the total."
    fault = Result(
        student="s",
        status="grader-fault",
        score=None,
        max_score=1,
        notes=[cause],
        attention=[cause],
    )
    fault.origin = Origin(feedback_path="s.py")
    with zipfile.ZipFile(io.BytesIO(feedback_zip("Lab", [fault]))) as archive:
        for text in archive.read("s.py").decode(), student_page("Lab", fault):
            assert "override" not in text and "You need not do anything" in text


@pytest.mark.slow
def test_the_instructors_page_with_a_thousand_students(graded, tmp_path):
    five = [json.decode(json.encode(r), type=Result) for r in results(graded[0]).values()]
    thousand = [replace(five[n % 5], student=f"s{n}") for n in range(1000)]
    write(tmp_path, {"index.html": class_page("Linear regression", thousand, Notices())})
    assert "800 of 1000" in rendered(tmp_path / "index.html", tmp_path).text
    assert (tmp_path / "index.html").stat().st_size < 1_000_000


def test_canvas_gets_feedback_that_opens_under_the_students_file_name(graded):
    with zipfile.ZipFile(graded[0] / "feedback.zip") as archive:
        feedback = nbformat.read(io.BytesIO(archive.read("doejo_LATE_42_902_hw.ipynb")), 4)
        script = archive.read("roeal_43_903_hw.py").decode()
        assert len(archive.namelist()) == 4
    nbformat.validate(feedback)
    assert feedback.cells[1].source.startswith("````text\nScore: 72/100")
    assert script.startswith("# Score: 96/100") and all(
        line[0] == "#" for line in script.splitlines()
    )
