"""Reads the cells of an .ipynb file, however little of it is valid, and writes one."""

import json
import re
from typing import Any

from fitgrade.errors import Unreadable
from fitgrade.files import text

Json = dict[str, Any]
_CONFLICT = re.compile(r"^<{7} .*\n(?:(?!<{7} ).*\n)*?>{7} ", re.MULTILINE)


def all_cells(data: bytes, name: str = "The notebook") -> list[tuple[str, str]]:
    """Each cell's kind (code, markdown or raw) and source. Raises Unreadable."""
    return [(kind_of(cell), source_of(cell)) for cell in read_json(data, name)["cells"]]


def read_json(data: bytes, name: str) -> Json:
    """The notebook with its cells under "cells", as in version 4, and each source as one string."""
    source = readable_text(name, data).strip()
    try:
        notebook = json.loads(source, strict=False)
        sheets = notebook.get("worksheets") or [notebook]
        cells = [
            {**cell, "source": "".join(cell.get("source") or cell.get("input") or "")}
            for sheet in sheets
            for cell in sheet["cells"]
        ]
    except json.JSONDecodeError as error:
        cause = "is cut off or damaged" if source[0] == "{" else "is not a notebook"
        raise Unreadable(f"{name} {cause}.") from error
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise Unreadable(f"{name} is JSON, but not a notebook.") from error
    return {**notebook, "cells": cells}


def readable_text(name: str, data: bytes) -> str:
    """Of a notebook or a .py file. Raises Unreadable."""
    if data.startswith(b"%PDF"):
        raise Unreadable(f"{name} is a PDF, not a notebook or a .py file.")
    source = text(data)
    if not source.strip():
        raise Unreadable(f"{name} is empty.")
    if "\0" in source:
        raise Unreadable(f"{name} is a binary file, not a notebook or a .py file.")
    refuse_conflict(name, source)
    return source


def refuse_conflict(name: str, source: str) -> None:
    if "<<<<<<< " in source and _CONFLICT.search(source):  # the pattern is slow on pictures
        raise Unreadable(f"{name} has merge-conflict markers (<<<<<<<).")


def write_notebook(cells: list[Json], metadata: Json | None = None) -> bytes:
    """As Jupyter saves it. A cell without an id gets one from its place."""
    import nbformat  # slow to import, and students' processes do without it

    whole = []
    for number, cell in enumerate(cells, 1):
        not_run: Json = {"execution_count": None, "outputs": []} if kind_of(cell) == "code" else {}
        whole.append({"id": f"cell-{number}", "metadata": {}, **not_run, **cell})
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata or {}, "cells": whole}
    return f"{nbformat.v4.writes(nbformat.from_dict(notebook))}\n".encode(errors="replace")


def kind_of(cell: Json) -> str:
    kind = cell.get("cell_type", "code")
    return str(kind) if kind in ("code", "raw") else "markdown"


def source_of(cell: Json) -> str:
    return str(cell["source"]).replace("\r\n", "\n").replace("\r", "\n")


def is_ignored(cell: Json) -> bool:
    """Otter's students are told that a cell with this tag is not graded."""
    match cell:
        case {"metadata": {"tags": [*tags]}}:
            return "otter_ignore" in tags
    return False


def joined(lines: object) -> str:
    """Text, which a notebook may hold as a list of lines."""
    return "".join(map(str, lines)) if isinstance(lines, list) else str(lines)
