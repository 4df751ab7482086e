"""What leaves the instructor's machine: the students' handout, and Gradescope's autograder."""

import io
import json
import re
import zipfile
from importlib.resources import files as resources
from pathlib import Path

from fitgrade import files
from fitgrade.authoring.requirements import LIBRARIES, constraints, imported_packages
from fitgrade.authoring.secrecy import leaks
from fitgrade.authoring.stubs import handed_out, stub_problems
from fitgrade.authoring.wheel import CHECKING, declared, engine_wheel, package_of
from fitgrade.cases.draw import draw
from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import RECORDED, SETTINGS, Course
from fitgrade.course.modules import is_secret
from fitgrade.errors import CourseError, Refusal
from fitgrade.submission.ipynb import kind_of, read_json, write_notebook

SET_UP = re.compile(r'(?m)^set_up\(".*"\)$')


def write_handout(target: Path, course: Course, seed: int) -> list[str]:
    """One file if the name ends in .zip, and otherwise a folder. Returns remarks on it."""
    is_zip = target.suffix.lower() == ".zip"
    if is_zip and target.exists():
        raise Refusal(f"{target} exists. Name a new file, so that nothing is overwritten.")
    contents = handout(course, seed)
    if is_zip:
        files.write(target, _zipped_handout(course, contents))
    else:
        files.write_new_folder(target, contents)
    cases = Cases.load(contents[RECORDED], RECORDED)
    return [f"Not sound yet: {problem}" for problem in cases.unmoved_problems()]


def handout(course: Course, seed: int) -> files.Files:
    contents = _students_course(course)
    if problems := stub_problems(course) + list(leaks(course, contents)):
        raise CourseError("\n".join(problems))
    first = next(iter(course.parts))
    readme = _template("README.md").decode().format(title=course.settings.title, first=first)
    return {
        **contents,
        **_engine(course, _packages_used(course)),
        RECORDED: draw(course, seed, hidden=False).dump(),
        "README.md": readme.encode(),
        "pytest.ini": b"[pytest]\ntestpaths = graders\n",
        ".gitattributes": f"{RECORDED} binary\n*.whl binary\n".encode(),
        ".gitignore": b".venv/\n__pycache__/\n.pytest_cache/\n.ipynb_checkpoints/\n",
        ".github/workflows/grade.yml": _template("grade.yml"),
    }


def _students_course(course: Course) -> dict[str, bytes]:
    """Only what is known to be fit for students is copied."""
    course.require_reference()
    graders = [path for path in [SETTINGS, *course.paths("graders/*.py")] if not is_secret(path)]
    return {path: course.files[path] for path in graders} | dict(handed_out(course))


def autograder(course: Course, seed: int) -> bytes:
    course.require_reference()
    contents = {
        **{f"course/{path}": data for path, data in course.grading_files.items()},
        **{name: _template(name) for name in ("setup.sh", "run_autograder")},
        # Students' work may use whatever it could under `fitgrade grade`.
        **_engine(course, [*LIBRARIES, "nbformat", *_packages_used(course)]),
        "cases.bin": draw(course, seed).dump(),
    }
    if any(check.hidden for exercise in course.exercises.values() for check in exercise.checks):
        public = _students_course(course) | {RECORDED: draw(course, seed, hidden=False).dump()}
        contents |= {f"public/{path}": data for path, data in public.items()}
    return files.zipped(contents.items())


def first_cell(title: str) -> str:
    """The code with which a notebook sets itself up from a handout's zip."""
    return _template("first_cell.txt").decode().replace("set_up(TITLE)\n", _set_up_call(title))


def _set_up_call(title: str) -> str:
    return f"set_up({json.dumps(title, ensure_ascii=False)})"


def _zipped_handout(course: Course, plain: files.Files) -> bytes:
    title = course.settings.title
    contents = {
        path: _with_set_up(data, title) if path.endswith(".ipynb") else data
        for path, data in plain.items()
    }
    contents["engine/__main__.py"] = _template("unpack.py")
    buffer = io.BytesIO(files.zipped(contents.items()))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.comment = title.encode()  # how a first cell knows its zip, under any name
    return buffer.getvalue()


def _with_set_up(data: bytes, title: str) -> bytes:
    notebook = read_json(data, "")
    cells = notebook["cells"]
    for cell in cells:
        if kind_of(cell) == "code" and "def set_up(course)" in cell["source"]:
            # The course may have been given another title since the cell was written.
            cell["source"] = SET_UP.sub(lambda call: _set_up_call(title), cell["source"])
            break
    else:
        source = f"{first_cell(title)}\n\nfrom fitgrade import check"
        cells.insert(0, {"id": "fitgrade-set-up", "cell_type": "code", "source": source})
    return write_notebook(cells, notebook.get("metadata"))


def _engine(course: Course, packages: list[str]) -> files.Files:
    """pip looks for --find-links beside the requirements, so they install from any folder.

    A hosted Jupyter passes over the options, and so keeps the versions that it has.
    """
    version, wheel = engine_wheel()
    own = course.settings.requirements
    unnamed = [name for name in dict.fromkeys(packages) if name not in map(package_of, own)]
    ours = declared(unnamed)
    others = [name for name in unnamed if name not in map(package_of, ours)]
    options = ["--find-links engine", "--constraint engine/versions.txt"]
    lines = [*options, f"fitgrade=={version}", *own, *ours, *others, ""]
    return {
        f"engine/fitgrade-{version}-py3-none-any.whl": wheel,
        "engine/versions.txt": "\n".join([*constraints([*own, *others]), ""]).encode(),
        "requirements.txt": "\n".join(lines).encode(),
    }


def _packages_used(course: Course) -> list[str]:
    code = [data for path, data in course.files.items() if path.endswith((".py", ".ipynb"))]
    own = {package_of(Path(path).stem) for path in course.files if path.endswith(".py")}
    used = imported_packages("\n".join(map(files.text, code)))
    return [name for name in used if name not in own and name not in CHECKING.split()]


def _template(name: str) -> bytes:
    return (resources("fitgrade.authoring") / "templates" / name).read_bytes().replace(b"\r", b"")
