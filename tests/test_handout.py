import ast
import shutil
import zipfile
import zlib

import nbclient
import nbformat
import pytest
from corpus import ROOT
from helpers import SOLUTION, WORDS, WORDS_ANSWER, WRONG_MSE, copy_course, notebook, run, write
from kernels import kernel_in
from nbformat import v4

from fitgrade.authoring.package import first_cell
from fitgrade.course.folder import Course


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    run("fitgrade", "handout", folder, cwd=ROOT)
    return folder


@pytest.mark.slow
def test_it_holds_no_solution(handout):
    files = {path: path.read_bytes() for path in handout.rglob("*") if path.is_file()}
    assert not [p for p in files if p.suffix == ".pyc" or {"reference", "bundled"} & set(p.parts)]
    with zipfile.ZipFile(next(handout.glob("engine/*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "bundled" in name or "pycache" in name]
        everything = b"".join([*files.values(), *map(wheel.read, wheel.namelist())])
    everything += zlib.decompress(files[handout / "graders/cases.bin"])
    for path in [*ROOT.glob("reference/*.py"), ROOT / "graders/mistakes.py"]:
        source = path.read_text("utf-8")
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Return | ast.Lambda):
                line = ast.get_source_segment(source, node)
                assert len(line) < 25 or line.encode() not in everything, line


@pytest.mark.slow
def test_it_checks_work_with_its_own_engine(handout, tmp_path):
    write(tmp_path, {"a.ipynb": notebook(SOLUTION[0], WRONG_MSE, *SOLUTION[2:])})
    (wheel,) = (handout / "engine").glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path / "engine", "zip")
    environment = {"PYTHONPATH": str(tmp_path / "engine"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = "pytest", "-p", "no:cacheprovider", "graders", "--submission", tmp_path / "a.ipynb"
    output = run(*command, cwd=handout, env=environment, expect=1)
    assert "Mistake: sum-not-mean" in output and "Waits for MSE, which it uses." in output


@pytest.mark.slow
def test_check_judges_the_live_definition(handout):
    steps = [
        ("import numpy as np\nfrom fitgrade import check", "MSE", "MSE: not started"),
        (WRONG_MSE, "MSE", "sum-not-mean"),
        (SOLUTION[2], "RMSE", "RMSE: blocked"),
        ("TWO = 2\ndef MSE(a, b): return np.mean((a - b) ** TWO)", "RMSE", "RMSE: passed"),
        (
            "def MAE(a, b):\n    return a.men()",
            "MAE",
            "`, line 2\\n            return a.men()",
        ),
        ("def RSS(a, b):\n    import os; os._exit(1)", "RSS", "ended the Python process"),
        ("def lad_fit(x, y): return np.polyfit(x, y, 1)", "lad_fit", "image/svg+xml"),
        ("", "mse", "There is no exercise mse"),
    ]
    cells = [v4.new_code_cell(f"{code}\ncheck({name!r})") for code, name, _ in steps]
    where = {"metadata": {"path": handout / "exercises"}}
    nbclient.NotebookClient(v4.new_notebook(cells=cells), resources=where).execute()
    for cell, (_, _, expected) in zip(cells, steps, strict=True):
        assert expected in str(cell.outputs)


@pytest.mark.parametrize("name", ["counting.py", "counting.py.bak", "old/solved.ipynb"])
def test_an_answer_left_in_exercises_stops_it(tmp_path, name):
    content = notebook(WORDS_ANSWER) if name.endswith(".ipynb") else WORDS_ANSWER
    write(copy_course(WORDS, tmp_path), {f"exercises/{name}": content})
    assert f"{name} holds an answer" in run("fitgrade", "handout", "h", cwd=tmp_path, expect=2)
    assert not (tmp_path / "h").exists()


def test_strays_and_outputs_stay_behind(tmp_path):
    cell = v4.new_code_cell("1", outputs=[v4.new_output("stream", text="from a solved run")])
    strays = {
        "graders/mistakes.py~": "x",
        "exercises/a.ipynb": nbformat.writes(v4.new_notebook(cells=[cell])),
    }
    write(copy_course(WORDS, tmp_path), strays)
    run("fitgrade", "handout", "h", cwd=tmp_path)
    assert {p.name for p in tmp_path.glob("h/graders/*")} == {
        "cases.bin",
        "course.toml",
        "test_counting.py",
    }
    assert "solved run" not in (tmp_path / "h/exercises/a.ipynb").read_text()
    assert "not empty" in run("fitgrade", "handout", "h", cwd=tmp_path, expect=2)


@pytest.mark.parametrize("course", [ROOT, ROOT / "examples/rentals"], ids=["lesson", "lab"])
def test_our_notebooks_begin_with_the_set_up(course):
    for path in [*course.glob("exercises/*.ipynb"), *course.glob("reference/*.ipynb")]:
        first = next(c for c in nbformat.read(path, 4).cells if c.cell_type == "code")
        assert first.source.startswith(first_cell(Course.read(course).settings.title))


@pytest.mark.slow
def test_a_zip_sets_up_any_notebook_beside_it(tmp_path):
    course = copy_course(WORDS, tmp_path / "course")
    stub = v4.new_notebook(cells=[v4.new_code_cell("1")])
    write(course, {"exercises/hw.ipynb": nbformat.writes(stub), "exercises/data/poem.txt": "Tyger"})
    write(course, {"graders/course.toml": """title = 'Zo\u00eb\u2019s "words"'"""})
    write(course, {"exercises/mine.txt": "the course's"})
    archive = tmp_path / "student" / "hw1 (1).zip"
    run("fitgrade", "handout", archive, cwd=course)
    assert "exists" in run("fitgrade", "handout", archive, cwd=course, expect=2)
    with zipfile.ZipFile(archive) as opened:
        cells = nbformat.reads(opened.read("exercises/hw.ipynb").decode(), 4).cells
        assert "pandas" not in opened.read("requirements.txt").decode()
    write(archive.parent, {"cut.zip": "PK", "mine.txt": "edited", "unrelated.py": WORDS_ANSWER})
    with kernel_in(archive.parent) as kernel:
        for _ in range(2):
            assert "Ready" in kernel.run(cells[0].source)
            assert "words: not started" in kernel.run('check("words")')
        assert "fitgrade-handout-" in kernel.run("import fitgrade; fitgrade.__file__")
        assert kernel.run("import psutil; len(psutil.Process().children())") == "1"
        assert "Score: 10/10" in kernel.run(f"{WORDS_ANSWER}\ncheck()")
    assert (archive.parent / "data/poem.txt").read_text() == "Tyger"
    assert (archive.parent / "mine.txt").read_text() == "edited"


def test_a_library_that_the_course_only_imports_is_required_too(tmp_path):
    write(copy_course(WORDS, tmp_path), {"graders/extra.py": "from scipy import constants"})
    run("fitgrade", "handout", "h", cwd=tmp_path)
    lines = (tmp_path / "h/requirements.txt").read_text().splitlines()
    assert [line.partition(">=")[0] for line in lines[3:]] == ["hypothesis", "scipy"]


def test_a_damaged_notebook_is_named(tmp_path):
    write(copy_course(WORDS, tmp_path), {"exercises/a.ipynb": ""})
    assert "a.ipynb is empty" in run("fitgrade", "handout", "h.zip", cwd=tmp_path, expect=2)
