"""What leaves the instructor's machine: the students' handout, and Gradescope's autograder."""

import importlib.metadata
import json
from importlib.resources import files as resources

import nbformat

from fitgrade import files
from fitgrade.authoring.stubs import handed_out, stub_problems
from fitgrade.cases.draw import draw
from fitgrade.course.folder import RECORDED, SETTINGS, Course, engine_files
from fitgrade.course.modules import is_secret
from fitgrade.errors import CourseError

ENGINE_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "fitgrade"
version = "{version}"
license = "MIT"
requires-python = "{python}"
dependencies = {dependencies}
scripts.fitgrade = "fitgrade.commands.cli:main"
entry-points.pytest11.fitgrade = "fitgrade.commands.pytest_plugin"
"""


def handout(course: Course, seed: int) -> files.Files:
    """Only what is known to be fit for students is copied."""
    course.require_reference()
    if problems := stub_problems(course):
        raise CourseError("\n".join(problems))
    graders = [path for path in [SETTINGS, *course.paths("graders/*.py")] if not is_secret(path)]
    contents = {path: course.files[path] for path in graders}
    for path, data in handed_out(course).items():
        contents[path] = _without_outputs(data) if path.endswith(".ipynb") else data
    first = next(iter(course.parts))
    readme = _template("README.md").decode().format(title=course.settings.title, first=first)
    return {
        **contents,
        **_engine(course),
        RECORDED: draw(course, seed, hidden=False).dump(),
        "README.md": readme.encode(),
        "pytest.ini": b"[pytest]\ntestpaths = graders\n",
        ".gitattributes": f"{RECORDED} binary\n".encode(),
        ".gitignore": b".venv/\n__pycache__/\n.pytest_cache/\n.ipynb_checkpoints/\n",
        ".github/workflows/grade.yml": _template("grade.yml"),
    }


def autograder(course: Course, seed: int) -> bytes:
    course.require_reference()
    contents = {
        **{f"course/{path}": data for path, data in course.grading_files.items()},
        **{name: _template(name) for name in ("setup.sh", "run_autograder")},
        **_engine(course),
        "cases.bin": draw(course, seed).dump(),
    }
    return files.zipped(contents.items())


def _engine(course: Course) -> files.Files:
    """The engine as an installable folder. It carries no course."""
    installed = importlib.metadata.distribution("fitgrade")
    project = ENGINE_PROJECT.format(
        version=installed.version,
        python=installed.metadata["Requires-Python"],
        dependencies=json.dumps([r for r in installed.requires or [] if "extra ==" not in r]),
    )
    return {
        **{f"engine/fitgrade/{path}": data for path, data in engine_files().items()},
        "engine/pyproject.toml": project.encode(),
        "requirements.txt": "\n".join(["./engine", *course.settings.requirements, ""]).encode(),
    }


def _without_outputs(data: bytes) -> bytes:
    """Outputs may be left from a solved run."""
    notebook = nbformat.reads(files.text(data), as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return str(nbformat.writes(notebook)).encode()


def _template(name: str) -> bytes:
    return (resources("fitgrade.authoring") / "templates" / name).read_bytes().replace(b"\r", b"")
