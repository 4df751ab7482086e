"""Turns a notebook or a .py file into cells of Python that parse, line numbers kept."""

import ast
import json
import re
import warnings
from dataclasses import dataclass, field

import nbformat

from fitgrade.errors import Unreadable
from fitgrade.files import text

MOST_CODE = 2_000_000
MOST_CELLS = 2_000
_CONFLICT = re.compile(r"^<{7} .*\n(?:(?!<{7} ).*\n)*?>{7} ", re.MULTILINE)
_STATEMENT_START = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_PYTHON_CELL_MAGIC = re.compile(r"\s*%%(time|timeit|capture|prun|python3?)\b.*")
_WRITE_FILE = re.compile(r"\s*%%(?:writefile|file) +(-a +)?(?:\./)?([\w-]+\.py) *\n")
_DEFINITION = re.compile(r"(?:def|class)\s+(\w+)")


@dataclass
class Broken:
    """A stretch of a cell that is not Python."""

    line: int
    error: str
    text: str
    defines: str | None


@dataclass
class Cell:
    file: str
    number: int | None  # counted from 1 over all cells; None for a .py file
    code: str
    tree: ast.Module
    broken: list[Broken] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.file if self.number is None else f"{self.file}, cell {self.number}"


def read_script(name: str, data: bytes) -> list[Cell]:
    return _cells(name, {None: _text(name, data)})


def read_notebook(name: str, data: bytes) -> tuple[list[Cell], dict[str, bytes]]:
    """Its code cells, and the .py files that its %%writefile cells would write."""
    source = _text(name, data)
    try:
        # Only each cell's type and source are read, so nothing else needs to be valid.
        notebook = nbformat.from_dict(json.loads(source, strict=False))
        sheets = notebook.get("worksheets") or [notebook]
        sources: dict[int | None, str] = {
            number: "".join(cell.get("source") or cell.get("input") or "")
            for number, cell in enumerate((c for sheet in sheets for c in sheet.cells), 1)
            if cell.get("cell_type", "code") == "code"
        }
    except json.JSONDecodeError as error:
        cause = "is cut off or damaged" if source.lstrip()[0] == "{" else "is not a notebook"
        raise Unreadable(f"{name} {cause} ({error.msg}, line {error.lineno}).") from error
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise Unreadable(f"{name} is JSON, but not a notebook.") from error
    if not any(code.strip() for code in sources.values()):
        raise Unreadable(f"{name} is empty: it has no code cells.")
    written: dict[str, bytes] = {}
    for code in sources.values():
        if match := _WRITE_FILE.match(code):
            before = written.get(match[2], b"") + b"\n" if match[1] else b""
            written[match[2]] = before + code[match.end() :].encode(errors="replace")
    return _cells(name, sources), written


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
    return [_tidy(name, number, source) for number, source in sources.items() if source.strip()]


def _tidy(file: str, number: int | None, source: str) -> Cell:
    source = re.sub(r"\r\n?", "\n", source.encode(errors="replace").decode())
    if match := _PYTHON_CELL_MAGIC.match(source):
        source = "\n" * match[0].count("\n") + source[match.end() :]
    if source.lstrip().startswith("%%"):
        source = source.lstrip().partition("\n")[0][1:]  # its body is not Python
    try:
        return Cell(file, number, source, _parse(source))
    except SyntaxError:
        pass
    # Keep each top-level statement that parses, and blank the others.
    lines, broken = source.split("\n"), []
    starts = [0] + [
        index
        for index, line in enumerate(lines)
        if index and _STATEMENT_START.match(line) and not lines[index - 1].startswith("@")
    ]
    starts.append(len(lines))
    position = 0
    while position < len(starts) - 1:
        start = starts[position]
        try:
            taken, python = _statement(lines, starts[position : position + 200])
        except SyntaxError as error:
            taken, python = 1, []
            stretch = lines[start : starts[position + 1]]
            offset = min(error.lineno or 1, len(stretch)) - 1
            named = _DEFINITION.match(stretch[0])
            problem = f"{type(error).__name__}: {error.msg}"
            broken.append(Broken(start + offset + 1, problem, stretch[offset], named and named[1]))
        position += taken
        length = starts[position] - start
        lines[start : start + length] = (python + [""] * length)[:length]
    source = "\n".join(lines)
    try:
        return Cell(file, number, source, _parse(source), broken)
    except SyntaxError as error:
        whole = Broken(error.lineno or 1, f"SyntaxError: {error.msg}", error.text or "", None)
        return Cell(file, number, "", _parse(""), [whole])


def _statement(lines: list[str], starts: list[int]) -> tuple[int, list[str]]:
    """The statement at starts[0] as Python, and how many of the starts it spans."""
    from IPython.core.inputtransformer2 import TransformerManager  # slow, and seldom needed

    first_error = None
    for taken, end in enumerate(starts[1:], 1):
        stretch = "\n".join(lines[starts[0] : end])
        try:
            _parse(stretch)
            return taken, stretch.split("\n")
        except SyntaxError as error:
            first_error = first_error or error
            # A string or bracket may run on over lines that only look like statements.
            unfinished = "never closed" in error.msg or "triple-quoted" in error.msg
        if taken == 1 or not unfinished:
            try:
                blank = len(stretch) - len(stretch.lstrip("\n"))
                python = "\n" * blank + TransformerManager().transform_cell(stretch)
                _parse(python)
                return taken, python.split("\n")
            except Exception:  # IPython has errors of its own for text that is not code
                if not unfinished:
                    break
    raise first_error or SyntaxError("invalid syntax")


def _parse(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (RecursionError, MemoryError, ValueError) as error:
        raise SyntaxError("too deeply nested to read") from error
