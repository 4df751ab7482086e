"""CSV tables and workbooks, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from fitgrade.errors import Refusal
from fitgrade.files import text

MOST_BYTES = 50_000_000

Row = list[str]


@dataclass(frozen=True)
class Table:
    header: Row
    rows: dict[int, Row]  # by line number; none is empty, and each is as long as the header

    def find(self, *titles: str) -> list[int]:
        return [index for index, title in enumerate(self.header) if key(title) in map(key, titles)]


def key(title: str) -> str:
    """Equal for titles that differ only in letter case, width, spaces and underscores."""
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", title)).casefold()


def read_table(
    path: Path, is_header: Callable[[Row, Row], bool], expected: str, *, typed: bool = False
) -> Table:
    """`is_header` sees a row and the next. In a `typed` table, the last cell needs no quotes."""
    content = _content(path)
    if not content.strip():
        return Table([], {})
    # The delimiter is the one under which there is a header. That passes over titles and "sep=".
    for delimiter in ",;\t":
        top = [row for _, row in islice(_rows(path, content, delimiter, typed, strict=False), 30)]
        for skipped, (header, below) in enumerate(pairwise([*top, []])):
            if is_header(header, below):
                while not header[-1].strip():
                    header.pop()
                rows = islice(
                    _rows(path, content, delimiter, typed, strict=True), skipped + 1, None
                )
                glue = f"{delimiter} " if typed else None
                fitted = {n: _fit(row, len(header), glue, f"{path}, line {n}") for n, row in rows}
                return Table([title.strip() for title in header], fitted)
    raise Refusal(f"{path} has no header line that fitgrade knows. {expected}")


def _content(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if len(data) > MOST_BYTES:
        raise Refusal(
            f"{path} is over the limit of {MOST_BYTES // 10**6} MB. Is it the right file?"
        )
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return text(data)
    import pandas  # slow to import, and seldom needed

    try:
        sheet = pandas.read_excel(
            io.BytesIO(data), engine="openpyxl", header=None, dtype=str, keep_default_na=False
        )
    except Exception as error:  # each layer of the format has errors of its own
        raise Refusal(f"{path} is neither CSV nor .xlsx. Save it as one of those.") from error
    return str(sheet.to_csv(header=False, index=False))


def _rows(
    path: Path, content: str, delimiter: str, typed: bool, strict: bool
) -> Iterator[tuple[int, Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_BYTES))  # online text can be long
    source = io.StringIO(content, newline="")
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=typed, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(f"{path}, line {line}: {error}. Check its quotation marks.") from error


def _fit(row: Row, width: int, glue: str | None, where: str) -> Row:
    extra = [cell for cell in row[width:] if cell.strip()]
    if extra and not glue:
        raise Refusal(
            f"{where} has more cells than the header. Put quotes around cells with commas."
        )
    row = (row + [""] * width)[:width]
    return [*row[:-1], (glue or "").join([row[-1], *extra])]


def number(cell: str) -> float | None:
    """8.5, 8,5, 1,000.50 or 1.000,50: the last mark is the decimal one."""
    cell = re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", unicodedata.normalize("NFKC", cell).strip())
    if re.fullmatch(r"[+-]?\d{1,3}((,\d{3})+\.|(\.\d{3})+,)\d+", cell):
        cell = re.sub(r"[.,](?=.*[.,])", "", cell)
    is_number = re.fullmatch(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?", cell)
    return float(cell.replace(",", ".")) if is_number else None


def as_text(cell: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{cell}" if re.match(r"[\t\r\n]|\s*[=+\-@＝＋－＠]", cell) else cell


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    """Comma-separated; None is an empty cell. Pass other people's text through `as_text` first."""
    return "".join(",".join(map(_quoted, row)) + "\n" for row in rows)


def _quoted(value: object) -> str:
    # The csv module leaves semicolons bare, and a spreadsheet may start a cell at one.
    cell = "" if value is None else str(value)
    return '"' + cell.replace('"', '""') + '"' if re.search(r"""^'|[,;"\t\r\n]""", cell) else cell
