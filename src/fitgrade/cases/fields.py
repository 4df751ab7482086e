"""Finds the numbers in a CSV file and writes others in their place. No other byte changes."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# A cell's shape is the cell with 0 for each digit. A column has few, so each is parsed just once.
_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_CURRENCY = rb"(?:\$|\xe2\x82\xac|\xc2?[\xa3\xa5]|\x80)"  # in UTF-8 or Windows-1252
_SPACE = rb"(?: |'|\xc2?\xa0|\xe2\x80\xaf)"  # between thousands
_NUMBER = re.compile(
    rb'([ "]{0,40}[+-]?%s? ?-?)' % _CURRENCY
    + rb"([.,]?0(?:[0.,]|%s000){0,40}(?:[eE][+-]?0{1,3})?)" % _SPACE
    + rb'( ?(?:%%|%s)?[ "]{0,40})' % _CURRENCY
)
_DIGITS = re.compile(rb"(?:0*|0{1,3}(?:(,|%s)000)+)(?:\.(0*))?(?:([eE])[+-]?0+)?" % _SPACE)
_SPACE_BYTES = b" '\xc2\xa0\xe2\x80\xaf"
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Grid:
    """Where each field of the rows below the header lies."""

    data: bytes
    delimiter: bytes
    header: list[str]
    edges: Integers  # field i lies between edges[i] and edges[i + 1]
    first_fields: Integers  # of each row
    widths: Integers

    def spans(self, column: int) -> tuple[Integers, Integers]:
        """Each row's start and stop in this column. A row that is too short gives an empty one."""
        fields = self.first_fields + np.minimum(column, self.widths - 1)
        stops = self.edges[fields + 1]
        return np.where(column < self.widths, self.edges[fields] + 1, stops), stops

    def row_keys(self) -> NDArray[np.uint64]:
        """Equal for equal rows."""
        starts = self.edges[self.first_fields] + 1
        rows = _slices(self.data, starts, self.edges[self.first_fields + self.widths])
        return np.fromiter(map(zlib.crc32, rows), np.uint64)


@dataclass(frozen=True)
class Style:
    """How a number is written."""

    before: int  # bytes of quotes, spaces, currency and sign
    after: int
    is_negative: bool
    places: int
    separator: bytes  # between thousands, if any
    exponent: str  # "e", "E" or ""


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    values: Floats  # NaN where the cell is not a number
    places: NDArray[np.int8]  # each cell's decimals
    styles: list[Style | None]
    style_of_row: NDArray[np.int32]
    has_decimal_comma: bool
    has_leading_zeros: bool


def read_grid(data: bytes) -> Grid:
    delimiter = max((b"\t", b";", b"|", b","), key=lambda each: _evenness(data[:200_000], each))
    if not _evenness(data[:200_000], delimiter):
        delimiter = b","
    masked = np.frombuffer(_mask_quoted(data, delimiter) + b"\n", np.uint8)
    # CR and LF each end a row. The empty row between them is dropped with the other empty ones.
    stops = np.flatnonzero(np.isin(np.arange(256), list(delimiter + b"\r\n"))[masked])
    last_fields = np.flatnonzero(masked[stops] != delimiter[0])
    widths = np.diff(last_fields, prepend=-1)
    first_fields = last_fields - widths + 1
    edges = np.concatenate([[-1], stops])
    filled = edges[last_fields + 1] - edges[first_fields] > widths
    first_fields, widths = first_fields[filled], widths[filled]
    top = [
        list(_slices(data, edges[first : first + width] + 1, edges[first + 1 : first + width + 1]))
        for first, width in zip(first_fields[:50], widths[:50], strict=True)
    ]
    row = _header_row(top)
    header = [title.decode(errors="replace").strip('\ufeff" ') for title in top[row]] if top else []
    return Grid(data, delimiter, header, edges, first_fields[row + 1 :], widths[row + 1 :])


def _mask_quoted(data: bytes, delimiter: bytes) -> bytes:
    """The same length, with no delimiter or line break left inside quotes."""
    if b'"' not in data:
        return data
    edge = re.escape(delimiter) + rb"\r\n"
    quoted = re.compile(rb'(?<![^%s\xbf]) ?"(?:[^"]++|"")*+"' % edge)  # \xbf ends a BOM
    blank = bytes.maketrans(delimiter + b"\r\n", b"___")
    masked = bytearray(data)
    for match in quoted.finditer(data):
        masked[match.start() : match.end()] = match[0].translate(blank)
    return bytes(masked)


def _evenness(start: bytes, delimiter: bytes) -> int:
    """How many of the first lines agree on the number of delimiters, if that is not none."""
    lines = [line for line in _mask_quoted(start, delimiter).splitlines() if line.strip()]
    counts = Counter(line.count(delimiter) for line in lines[:50])
    return max((n for count, n in counts.items() if count and 3 * n > counts.total()), default=0)


def _header_row(top: list[list[bytes]]) -> int:
    """Titles and notes above the header fill fewer of the columns."""
    filled = [sum(1 for cell in row if cell.strip(b' "')) for row in top]
    fit = (row for row, count in enumerate(filled) if 2 * count >= max(filled) and top[row][1:])
    return next(fit, 0)


def _slices(data: bytes, starts: Integers, stops: Integers) -> Iterator[bytes]:
    return (data[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True))


def read_column(grid: Grid, index: int) -> Column | None:
    """None for a column of text. Gaps, in any spelling, and a few stray words are allowed."""
    starts, stops = grid.spans(index)
    shapes: dict[bytes, int] = {}
    cells = _slices(grid.data, starts, stops)
    style_of_row = np.fromiter(
        (shapes.setdefault(cell.translate(_SHAPE), len(shapes)) for cell in cells), np.int32
    )
    matches = [_NUMBER.fullmatch(shape) for shape in shapes]
    comma = _has_decimal_comma([match[2] for match in matches if match], grid.delimiter)
    styles = [_style(match, comma) if match else None for match in matches]
    is_number = np.array([style is not None for style in styles], bool)[style_of_row]
    has_digits = np.array([b"0" in shape for shape in shapes], bool)[style_of_row]
    words = styles.count(None)
    if 2 * is_number.sum() <= has_digits.sum() or words > 8 + is_number.sum() // 100:
        return None
    starts, stops = _digit_spans(grid, index, styles, style_of_row)
    marks = (_SWAP_MARKS, b"." + _SPACE_BYTES) if comma else (None, b"," + _SPACE_BYTES)
    digits = _slices(grid.data, starts[is_number], stops[is_number])
    values = np.full(len(starts), np.nan)
    values[is_number] = np.fromiter((float(each.translate(*marks)) for each in digits), float)
    values[np.isinf(values)] = np.nan
    is_negative = np.array([bool(style and style.is_negative) for style in styles])[style_of_row]
    places = np.array([style.places if style else 0 for style in styles], np.int8)[style_of_row]
    first_digits = np.frombuffer(grid.data, np.uint8)[starts[is_number]]
    zeros = bool(np.any((first_digits == ord("0")) & (values[is_number] >= 1)))
    signed = np.where(is_negative, -values, values)
    return Column(index, grid.header[index], signed, places, styles, style_of_row, comma, zeros)


def _has_decimal_comma(shapes: list[bytes], delimiter: bytes) -> bool:
    if any(re.search(rb",(?!000(?!0))|\.0*,", shape) for shape in shapes):
        return True
    # 1,234 can be read either way. Files with decimal commas are separated by semicolons.
    has_comma = any(b"," in shape for shape in shapes)
    return delimiter == b";" and has_comma and not any(b"." in shape for shape in shapes)


def _style(number: re.Match[bytes], has_decimal_comma: bool) -> Style | None:
    before, digits, after = number.groups()
    parts = _DIGITS.fullmatch(digits.translate(_SWAP_MARKS) if has_decimal_comma else digits)
    if parts is None:
        return None
    separator, decimals, exponent = parts.groups(b"")
    if has_decimal_comma:
        separator = separator.translate(_SWAP_MARKS)
    is_negative = b"-" in before
    return Style(len(before), len(after), is_negative, len(decimals), separator, exponent.decode())


def _digit_spans(
    grid: Grid, index: int, styles: list[Style | None], style_of_row: NDArray[np.int32]
) -> tuple[Integers, Integers]:
    starts, stops = grid.spans(index)
    margins = np.array([(style.before, style.after) if style else (0, 0) for style in styles])
    return starts + margins[style_of_row, 0], stops - margins[style_of_row, 1]


def rewrite(grid: Grid, changes: list[tuple[Column, Floats]]) -> bytes:
    """The file with these columns' new values, which must have the signs of the old."""
    pieces = []
    done = 0
    for first in range(0, len(grid.widths), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        edits = [_edits(grid, column, new, rows) for column, new in changes]
        starts, stops, numbers = (np.concatenate(each) for each in zip(*edits, strict=True))
        order = np.argsort(starts, kind="stable")
        resumes = np.concatenate([[done], stops[order]])
        between = _slices(grid.data, resumes[:-1], starts[order])
        pieces.append(b"".join(map(bytes.__add__, between, numbers[order])))
        done = resumes[-1]
    return b"".join([*pieces, grid.data[done:]])


def _edits(
    grid: Grid, column: Column, new: Floats, rows: slice
) -> tuple[Integers, Integers, NDArray[np.object_]]:
    """Where the digits that change in these rows start and stop, and what replaces them."""
    changed = rows.start + np.flatnonzero(np.isfinite(new[rows]) & (new[rows] != 0))
    part = replace(grid, first_fields=grid.first_fields[changed], widths=grid.widths[changed])
    style_of_row = column.style_of_row[changed]
    starts, stops = _digit_spans(part, column.index, column.styles, style_of_row)
    numbers = np.empty(len(changed), object)
    for index in np.unique(style_of_row):
        alike = style_of_row == index
        if style := column.styles[index]:
            numbers[alike] = _written(np.abs(new[changed[alike]]), style, column.has_decimal_comma)
    return starts, stops, numbers


def _written(values: Floats, style: Style, has_decimal_comma: bool) -> list[bytes]:
    if style.exponent:
        form = f"{{:.{max(style.places, 2)}{style.exponent}}}"
    else:
        form = f"{{:_.{style.places}f}}"
    lines = "\n".join(map(form.format, values.tolist())).encode()
    if has_decimal_comma:
        lines = lines.replace(b".", b",")
    return lines.replace(b"_", style.separator).split(b"\n")
