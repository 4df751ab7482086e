"""Moves the cells of a data file's tables between rows, and writes the file in its own format."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

Plan = Callable[[pd.DataFrame], np.ndarray]
"""For each cell of a table, the number of the row from which it takes its value."""

MOST_ROWS = 100_000  # of a CSV file; those below them stay, which bounds time and memory
COMPRESSIONS: dict[str, tuple[Callable[[bytes], bytes], Callable[[bytes], bytes]]] = {
    ".gz": (gzip.decompress, partial(gzip.compress, compresslevel=1, mtime=0)),
    ".bz2": (bz2.decompress, bz2.compress),
    ".xz": (lzma.decompress, partial(lzma.compress, preset=0)),
}


def rearranged(name: str, data: bytes, plan: Plan) -> bytes:
    """A file of another kind comes back as it is."""
    path = PurePosixPath(name.lower())
    if path.suffix in COMPRESSIONS:
        unpack, pack = COMPRESSIONS[path.suffix]
        old = unpack(data)
        new = rearranged(path.stem, old, plan)
        return data if new == old else pack(new)
    return FORMATS[path.suffix](data, plan) if path.suffix in FORMATS else data


def _changed_rows(names: list[Any], rows: list[Any], plan: Plan) -> dict[int, list[Any]]:
    """The new cells of each row that takes any from another."""
    if len(rows) < 2 or not names:
        return {}
    table = pd.DataFrame(rows, columns=names, dtype=object)
    sources = plan(table)
    changed = np.flatnonzero((sources != np.arange(len(rows))[:, None]).any(axis=1))
    cells = np.take_along_axis(table.to_numpy(), sources[changed], axis=0)
    return dict(zip(changed.tolist(), cells.tolist(), strict=True))


def _table_in(rows: list[Any], is_filled: Callable[[Any], Any]) -> list[int]:
    """The header's number, then the rows'. Titles and notes fill fewer of the columns."""
    widths = Counter(len(row) for row in rows if any(map(is_filled, row)))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    least = min(width, 2)
    return [
        number
        for number, row in enumerate(rows)
        if len(row) == width and sum(1 for cell in row if is_filled(cell)) >= least
    ]


def _csv(data: bytes, plan: Plan) -> bytes:
    """Latin-1 maps each byte to itself, so the file keeps its encoding."""
    lines = io.StringIO(data.decode("latin-1"), newline="").readlines()

    def evenness(delimiter: str) -> int:
        widths = Counter(map(len, islice(csv.reader(lines, delimiter=delimiter), 50)))
        return max(
            (n for width, n in widths.items() if width > 1 and 3 * n > widths.total()), default=0
        )

    delimiter = max("\t;,|", key=evenness)
    delimiter = delimiter if evenness(delimiter) else " " if evenness(" ") > 1 else ","
    reader, rows, ends = csv.reader(lines, delimiter=delimiter), [], [0]
    for row in islice(reader, MOST_ROWS):
        rows.append(row)
        ends.append(reader.line_num)
    header, *body = _table_in(rows, bool) or [0]
    changed = _changed_rows(rows[header], [rows[n] for n in body], plan) if body else {}
    for index, cells in changed.items():
        start, stop = ends[body[index] : body[index] + 2]
        last, text = lines[stop - 1], io.StringIO()
        csv.writer(text, delimiter=delimiter).writerow(cells)
        line = text.getvalue().removesuffix("\r\n") + last[len(last.rstrip("\r\n")) :]
        lines[start:stop] = [line] + [""] * (stop - start - 1)
    return "".join(lines).encode("latin-1")


def _json(data: bytes, plan: Plan) -> bytes:
    try:
        document = json.loads(data)
    except json.JSONDecodeError:  # one record on each line
        records = [json.loads(line) for line in data.splitlines() if line.strip()]
        lines = (json.dumps(record) + "\n" for record in records)
        return "".join(lines).encode() if _change_json(records, plan) else data
    return json.dumps(document).encode() if _change_json(document, plan) else data


def _change_json(value: Any, plan: Plan) -> bool:
    """Changes each table within it: rows or columns, as lists or objects, that have one shape."""
    if not isinstance(value, list | dict):
        return False
    parts = list(value.values()) if isinstance(value, dict) else value
    keys = [_keys(part) for part in parts]
    if isinstance(value, list) and all(isinstance(part, dict) for part in parts):
        inner = [key for key in keys[0] if all(key in part for part in parts)] if parts else []
    elif parts and keys[0] and all(each == keys[0] for each in keys):
        inner = keys[0]
    else:
        return sum(_change_json(part, plan) for part in parts) > 0
    if isinstance(value, list) or len(parts) > len(inner):
        changed = _changed_rows(inner, [[part[key] for key in inner] for part in parts], plan)
        for row, cells in changed.items():
            for key, cell in zip(inner, cells, strict=True):
                parts[row][key] = cell
    else:
        changed = _changed_rows(list(value), [[part[key] for part in parts] for key in inner], plan)
        for row, cells in changed.items():
            for part, cell in zip(parts, cells, strict=True):
                part[inner[row]] = cell
    return bool(changed)


def _keys(part: Any) -> list[Any]:
    if isinstance(part, list):
        return list(range(len(part)))
    return list(part) if isinstance(part, dict) else []


def _excel(data: bytes, plan: Plan) -> bytes:
    import openpyxl

    book, is_changed = openpyxl.load_workbook(io.BytesIO(data), data_only=True), False
    for sheet in book.worksheets:
        rows = list(sheet.iter_rows())
        numbers = _table_in(rows, lambda cell: cell.value is not None)
        header, *body = [[cell.value for cell in rows[number]] for number in numbers] or [[]]
        for index, values in _changed_rows(header, body, plan).items():
            for cell, value in zip(rows[numbers[index + 1]], values, strict=True):
                if cell.value != value:
                    cell.value, is_changed = value, True
    file = io.BytesIO()
    book.save(file)
    return file.getvalue() if is_changed else data


def _with_pandas(kind: str, data: bytes, plan: Plan) -> bytes:
    table = getattr(pd, f"read_{kind}")(io.BytesIO(data))
    for index, sources in enumerate(plan(table).T):
        table.isetitem(index, table.iloc[sources, index].array)
    file = io.BytesIO()
    getattr(table, f"to_{kind}")(file)
    return file.getvalue()


def _zip(data: bytes, plan: Plan) -> bytes:
    file, is_changed = io.BytesIO(), False
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for member in old.infolist():
            content = old.read(member)
            changed = rearranged(member.filename, content, plan)
            is_changed |= changed != content
            new.writestr(member, changed)
    return file.getvalue() if is_changed else data


FORMATS: dict[str, Callable[[bytes, Plan], bytes]] = {
    ".csv": _csv,
    ".tsv": _csv,
    ".json": _json,
    ".jsonl": _json,
    ".xlsx": _excel,
    ".parquet": partial(_with_pandas, "parquet"),
    ".feather": partial(_with_pandas, "feather"),
    ".zip": _zip,
}
