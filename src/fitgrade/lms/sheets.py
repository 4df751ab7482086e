"""Which column is which, in a Canvas gradebook and in a Moodle grading worksheet."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from fitgrade.errors import Refusal
from fitgrade.spreadsheet import Row, Table, as_text, key, number, read_table

_EXPECTED = "Give Canvas's gradebook export, or the grading worksheet of a Moodle assignment."
_PARTICIPANT = re.compile(r"(\D+?)\s*(\d+)")
# Their importers want these spelt exactly.
_TITLES = (
    *("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID", "Section"),
    *("Identifier", "Grade", "Last modified (grade)", "Feedback comments"),
)
_CANVAS_IDENTITY = (
    *("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID"),
    *("Integration ID", "Root Account", "Section"),
)
_CANVAS_IGNORES = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)")


@dataclass(frozen=True)
class Person:
    line: int
    id: str  # Canvas's user id, or Moodle's participant number
    name: str
    logins: list[str]  # whatever else identifies them: SIS id, login, e-mail
    cells: Row  # under the sheet's header
    alias: str = ""  # Moodle's word for somebody anonymous
    groups: tuple[str, ...] = ()  # in a translated worksheet, each cell that may be the group
    closed: str = ""  # why their cell must stay as it is
    is_late: bool = False
    is_draft: bool = False


@dataclass(frozen=True)
class Sheet:
    """An export, cut down to the columns that the import needs."""

    lms: Literal["canvas", "moodle"]
    header: Row
    column: int  # of the grades
    maximum: float
    people: list[Person]
    saved: str  # when the export was made
    is_translated: bool = False

    @property
    def title(self) -> str:
        return self.header[self.column]


def read_sheet(path: Path, column: str | None) -> Sheet:
    table = read_table(
        path, lambda row, below: _is_canvas(row) or _is_moodle(row, below), _EXPECTED
    )
    if not table.rows:
        raise Refusal(f"{path} lists no students. {_EXPECTED}")
    spelling = {key(title): title for title in _TITLES}
    table.header[:] = [spelling.get(key(title), title) for title in table.header]
    saved = f"{datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M}"
    read = _canvas if _is_canvas(table.header) else _moodle
    try:
        return read(table, column, saved)
    except ValueError as error:
        raise Refusal(f"{path}: {error}") from None


def _is_canvas(row: Row) -> bool:
    titles = set(map(key, row))
    return "id" in titles and not titles.isdisjoint({"student", "lastname"})


def _is_moodle(row: Row, below: Row) -> bool:
    """A translated worksheet is known by its shape."""
    if {"identifier", "grade"} <= set(map(key, row)):
        return True
    titles = [cell for cell in row if cell.strip()]
    worded = len(titles) >= 5 and all(re.search(r"[^\W\d]", title) for title in titles)
    return worded and _is_participant(below) and not _is_participant(row)


def _is_participant(row: Row) -> bool:
    return bool(row and _PARTICIPANT.fullmatch(row[0].strip()))


def _canvas(table: Table, wanted: str | None, saved: str) -> Sheet:
    user, names = table.find("ID")[0], table.find("Student", "LastName", "FirstName")
    rows = table.rows.values()
    maxima = next(
        (r for r in rows if key(r[names[0]]) == "pointspossible" and not r[user].strip()), None
    )
    if maxima is None:
        raise ValueError("the Points Possible row is missing. Export the gradebook again.")
    assignments = [
        i
        for i, title in enumerate(table.header)
        if re.search(r"\(\d+\)$", title) or number(maxima[i]) is not None
    ]
    column = _choose(table, assignments, wanted)
    if ignored := _CANVAS_IGNORES.search(table.header[column]):
        raise ValueError(
            f'Canvas does not import "{table.header[column]}", since its title has the words '
            f'"{ignored[0]}". Rename the assignment in Canvas, and export the gradebook again.'
        )
    # In the importer's order, however a spreadsheet has moved them.
    kept = [*(i for title in _CANVAS_IDENTITY for i in table.find(title)), column]
    logins = table.find("ID", "SIS User ID", "SIS Login ID", "Email")
    for row in rows:  # pandas saves ids as 41.0, since the column has blanks
        row[user] = re.sub(r"^(\d+)[.,]0+$", r"\1", row[user])
    closed = {"EX": "excused", "N/A": "not assigned (N/A)"}
    people = [
        Person(
            line,
            row[user].strip(),
            ", ".join(row[i].strip() for i in names),
            [row[i].strip() for i in logins],
            [as_text(row[i].strip()) if i in names else row[i].strip() for i in kept],
            closed=closed.get(row[column].strip().upper(), ""),
        )
        for line, row in table.rows.items()
        if any(row[i].strip() for i in logins)
    ]
    maximum = _maximum(maxima[column], table.header[column])
    return Sheet("canvas", [table.header[i] for i in kept], len(kept) - 1, maximum, people, saved)


def _moodle(table: Table, wanted: str | None, saved: str) -> Sheet:
    width, rows = len(table.header), list(filter(_is_participant, table.rows.values()))
    is_english = all(
        [table.find("Identifier"), table.find("Grade"), table.find("Maximum Grade", "Scale")]
    )
    if is_english:
        column = _choose(table, table.find("Grade"), wanted)
        user, most = table.find("Identifier")[0], table.find("Maximum Grade", "Scale")[0]
        names, groups = table.find("Full name"), table.find("Group")
        logins = table.find("Email address", "ID number", "Username")
        dates = table.find("Last modified (grade)")
    else:  # Identifier, name, logins, status, group and marker if any, grade, maximum, ...
        column = _choose(table, [i for i in range(2, width - 1) if _is_grade(rows, i)], wanted)
        user, most, names = 0, column + 1, [1]
        groups, logins = list(range(max(2, column - 2), column)), list(range(2, column - 1))
        dates = [i for i in range(most + 1, width) if all(_is_date(row[i]) for row in rows)]
    kept = [user, column, *dates]
    locks, statuses, people = table.find("Grade can be changed"), table.find("Status"), []
    for line, row in table.rows.items():
        participant = _PARTICIPANT.fullmatch(row[user].strip())
        if not participant:
            continue
        status = " ".join(row[i] for i in statuses) if is_english else ""
        person = Person(
            line,
            participant[2],
            "".join(row[i].strip() for i in names) or row[user],
            [row[i].strip() for i in logins],
            [row[i].strip() for i in kept],
            alias=participant[1],
            groups=tuple(row[i].strip() for i in groups),
            closed="locked" if any(key(row[i]) == "no" for i in locks) else "",
            is_late=bool(re.search(r"\blate\b", status)),
            is_draft=bool(re.search(r"(?i)\bdraft\b", status)),
        )
        people.append(person)
    maxima = {_maximum(table.rows[p.line][most], table.header[column]) for p in people}
    if len(maxima) != 1:
        raise ValueError("its rows do not agree on one maximum grade. Download it again.")
    header = [table.header[i] for i in kept]
    return Sheet("moodle", header, 1, maxima.pop(), people, saved, is_translated=not is_english)


def _is_date(cell: str) -> bool:
    """As Moodle writes one: a dash for never, else with a year."""
    return bool(re.fullmatch(r"-|(?=.*\d{4})\w.{5,70}", cell.strip()))


def _is_grade(rows: list[Row], index: int) -> bool:
    """Numbers or blanks, with one and the same number beside them."""
    maxima = {number(row[index + 1]) for row in rows}
    numeric = all(number(row[index].strip() or "0") is not None for row in rows)
    return numeric and len(maxima) == 1 and None not in maxima


def _choose(table: Table, columns: list[int], wanted: str | None) -> int:
    """A Canvas column answers to "HW1 (55)", "HW1" and "55"."""
    if not columns:
        raise ValueError(f"it has no column of grades in points with a maximum. {_EXPECTED}")
    found = columns
    if wanted is not None:
        found = [i for i in columns if key(table.header[i]) == key(wanted)] or [
            i for i in columns if key(wanted) in re.split(r"\((\d+)\)$", key(table.header[i]))[:2]
        ]
    if len(found) != 1:
        cause = (
            "several columns could take the grades" if found else f"{wanted!r} is no grade column"
        )
        choices = ", ".join(f'"{table.header[i]}"' for i in found or columns)
        raise ValueError(f"{cause}. Add --column NAME, with one of: {choices}.")
    return found[0]


def _maximum(cell: str, title: str) -> float:
    maximum = number(cell)
    if re.fullmatch(r"[1-9][.,]\d{3}", cell.strip()):
        raise ValueError(f"the maximum {cell} may be in thousands or not. Give it two decimals.")
    if maximum is None or maximum <= 0:
        raise ValueError(
            f"{title} has the maximum {cell!r}. Set it to be graded in points, above 0."
        )
    return maximum
