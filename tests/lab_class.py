"""The made-up students of examples/rentals, and their notebooks."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import nbformat

LAB = Path(__file__).parents[1] / "examples" / "rentals"


@dataclass(frozen=True)
class Student:
    name: str
    fails: list[str]
    cells: dict[str, str]
    after: dict[str, list[str]] = field(default_factory=dict)
    mistakes: dict[str, str] = field(default_factory=dict)


_CLASS = tomllib.loads(Path(__file__).with_name("lab_students.toml").read_text("utf-8"))
TIDY = _CLASS["tidy"]
STUDENTS = [Student(**entry) for entry in _CLASS["student"]]


def notebook_of(student):
    notebook = nbformat.read(LAB / "exercises" / "lab.ipynb", as_version=4)
    for exercise, source in (TIDY | student.cells).items():
        index = _answer_cell(notebook, exercise)
        notebook.cells[index].source = source
        notebook.cells[index + 1 : index + 1] = [
            nbformat.v4.new_code_cell(extra, id=f"{exercise}-{number}")
            for number, extra in enumerate(student.after.get(exercise, []))
        ]
    return nbformat.writes(notebook)


def _answer_cell(notebook, exercise):
    sources = [cell.source for cell in notebook.cells]
    if exercise == "interpretation":
        return sources.index("*Your answer here.*")
    return sources.index(f'check("{exercise}")') - 1
