"""Reads a notebook or a .py file as cells of Python."""

import ast
import re
import textwrap

from fitgrade.errors import Unreadable
from fitgrade.submission import ipynb
from fitgrade.submission.cells import Cell, first_line
from fitgrade.submission.mend import mend

MOST_CODE = 2_000_000
MOST_CELLS = 2_000
_WRITE_FILE = re.compile(r"\s*%%(?:writefile|file) +(-a +)?(?:\./)?([\w-]+\.py) *\n")
_MARIMO = re.compile(r"^app\s*=\s*marimo\.App\(", re.MULTILINE)


def read_code(name: str, data: bytes) -> list[Cell]:
    is_notebook = name.lower().endswith(".ipynb")
    return read_notebook(name, data)[0] if is_notebook else read_script(name, data)


def read_script(name: str, data: bytes) -> list[Cell]:
    source = re.sub(r"\r\n?", "\n", ipynb.readable_text(name, data))
    _limit(name, [source])
    cell = read_cell(name, None, source)
    if _MARIMO.search(source):
        cell = read_cell(name, None, _without_marimo(cell))
    return [cell]


def read_notebook(name: str, data: bytes) -> tuple[list[Cell], dict[str, bytes]]:
    """Its code cells, and the .py files that its %%writefile cells would write."""
    sources = {
        number: ipynb.source_of(cell).encode(errors="replace").decode()
        for number, cell in enumerate(ipynb.read_json(data, name)["cells"], 1)
        if ipynb.kind_of(cell) == "code" and cell["source"].strip() and not ipynb.is_ignored(cell)
    }
    _limit(name, list(sources.values()))
    written: dict[str, bytes] = {}
    for source in sources.values():
        if match := _WRITE_FILE.match(source):
            before = written.get(match[2], b"") + b"\n" if match[1] else b""
            written[match[2]] = before + source[match.end() :].encode()
    return [read_cell(name, number, source) for number, source in sources.items()], written


def read_cell(name: str, number: int | None, source: str) -> Cell:
    code, tree, broken = mend(source)
    cell = Cell(name, number, source, code, broken)
    cell.tree = tree
    return cell


def _limit(name: str, sources: list[str]) -> None:
    if len(sources) > MOST_CELLS or sum(map(len, sources)) > MOST_CODE:
        raise Unreadable(
            f"{name} has more than {MOST_CELLS:,} code cells or {MOST_CODE:,} characters of code."
        )
    for source in sources:
        ipynb.refuse_conflict(name, source)


def _without_marimo(cell: Cell) -> str:
    """A marimo notebook wraps each cell in a function. This is their code, on the same lines."""
    lines = [""] * len(cell.lines)
    for node in cell.tree.body:
        marks = [ast.unparse(each) for each in getattr(node, "decorator_list", [])]
        is_cell = isinstance(node, ast.With) or any(mark.startswith("app.cell") for mark in marks)
        body: list[ast.stmt] = getattr(node, "body", []) if is_cell else []
        kept = [inner for inner in body if not isinstance(inner, ast.Return)]
        if kept:
            span = slice(first_line(kept[0]) - 1, kept[-1].end_lineno)
            lines[span] = textwrap.dedent("\n".join(cell.lines[span])).split("\n")
        elif isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name != "_":
            first = node.decorator_list[1].lineno if marks[1:] else node.lineno
            lines[first - 1 : node.end_lineno] = cell.lines[first - 1 : node.end_lineno]
    return "\n".join(lines)
