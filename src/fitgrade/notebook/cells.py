"""Reads a notebook or a .py file as cells of Python."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import nbformat

from fitgrade.errors import Unreadable
from fitgrade.files import text
from fitgrade.notebook.mend import Broken, mend

MOST_CODE = 2_000_000
MOST_CELLS = 2_000
_DEFINITION = re.compile(r"^(def|class) ", re.MULTILINE)
_REMEDIES = {
    False: "Whatever is Python around it still counts.",
    True: "Pasted characters and tabs are read as plain ones.",
}
_CONFLICT = re.compile(r"^<{7} .*\n(?:(?!<{7} ).*\n)*?>{7} ", re.MULTILINE)
_WRITE_FILE = re.compile(r"\s*%%(?:writefile|file) +(-a +)?(?:\./)?([\w-]+\.py) *\n")


@dataclass
class Cell:
    file: str
    number: int | None  # counted from 1 over all cells; None for a .py file
    code: str
    tree: ast.Module
    broken: list[Broken]
    stray: bool = False  # whether it is not marked as code

    @property
    def label(self) -> str:
        return self.file if self.number is None else f"{self.file}, cell {self.number}"

    @property
    def notes(self) -> Iterator[str]:
        if self.stray:
            yield f"{self.label} is not a code cell, but it holds the only answer, so it counts."
        for retyped, remedy in _REMEDIES.items():
            if first := next((each for each in self.broken if each.retyped == retyped), None):
                yield f"{self.label}, line {first.line}: {first.error.rstrip('.?')}. {remedy}"


def read_script(name: str, data: bytes) -> list[Cell]:
    return _cells(name, {None: _text(name, data)})


def read_notebook(name: str, data: bytes) -> tuple[list[Cell], dict[str, bytes]]:
    """Its cells that may be code, and the .py files that its %%writefile cells would write."""
    source = _text(name, data)
    try:
        # Only each cell's type and source are read, so nothing else needs to be valid.
        notebook = nbformat.from_dict(json.loads(source, strict=False))
        sheets = notebook.get("worksheets") or [notebook]
        sources: dict[int | None, str] = {}
        prose = set()
        for number, cell in enumerate((c for sheet in sheets for c in sheet.cells), 1):
            code = "".join(cell.get("source") or cell.get("input") or "")
            if cell.get("cell_type", "code") == "code":
                sources[number] = code
            elif _DEFINITION.search(code):
                sources[number] = code
                prose.add(number)
    except json.JSONDecodeError as error:
        cause = "is cut off or damaged" if source.lstrip()[0] == "{" else "is not a notebook"
        raise Unreadable(f"{name} {cause} ({error.msg}, line {error.lineno}).") from error
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise Unreadable(f"{name} is JSON, but not a notebook.") from error
    written: dict[str, bytes] = {}
    for key, code in sources.items():
        if key not in prose and (match := _WRITE_FILE.match(code)):
            sources[key] = "pass"  # its work is done here
            before = written.get(match[2], b"") + b"\n" if match[1] else b""
            written[match[2]] = before + code[match.end() :].encode(errors="replace")
    return [replace(cell, stray=cell.number in prose) for cell in _cells(name, sources)], written


def _text(name: str, data: bytes) -> str:
    if data.startswith(b"%PDF"):
        raise Unreadable(f"{name} is a PDF, not a notebook or a .py file.")
    source = text(data)
    if not source.strip():
        raise Unreadable(f"{name} is empty.")
    if "\0" in source:
        raise Unreadable(f"{name} is a binary file, not a notebook or a .py file.")
    if _CONFLICT.search(source):
        raise Unreadable(f"{name} has merge-conflict markers (<<<<<<<).")
    return source


def _cells(name: str, sources: dict[int | None, str]) -> list[Cell]:
    if len(sources) > MOST_CELLS or sum(map(len, sources.values())) > MOST_CODE:
        raise Unreadable(
            f"{name} has more than {MOST_CELLS:,} code cells or {MOST_CODE:,} characters of code."
        )
    if any(_CONFLICT.search(source) for source in sources.values()):
        raise Unreadable(f"{name} has merge-conflict markers (<<<<<<<).")
    return [Cell(name, number, *mend(code)) for number, code in sources.items() if code.strip()]
