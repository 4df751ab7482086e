"""The LMS's own gradebook, filled in. A grade that may be somebody else's is not entered."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from fitgrade.lms.sheets import Person, Sheet, read_sheet
from fitgrade.results.record import Origin, Result
from fitgrade.spreadsheet import number, to_csv


class _NoRow(Exception):
    """Why a result has no row of its own."""


class Gradebook:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._index: dict[tuple[str, str], list[Person]] = defaultdict(list)
        for person in sheet.people:
            self._index["id", person.id].append(person)
            self._index["group", _group_key(person.group)].append(person)
            for login in {login.casefold() for login in person.logins}:
                self._index["login", login].append(person)

    @classmethod
    def read(cls, path: Path, column: str | None) -> "Gradebook":
        return cls(read_sheet(path, column))

    def filled(self, results: Sequence[Result]) -> tuple[bytes, list[str]]:
        """The file to import, and lines for the instructor."""
        claims, lines, absent = defaultdict(list), [], []
        for result in results:
            try:
                for person in self._rows_of(result):
                    claims[person.line].append(result)
            except _NoRow as cause:
                lines.append(f"{result.student} is not entered in the gradebook: {cause}.")
        rows = {line: list(row) for line, row in self.sheet.table.rows.items()}
        for person in self.sheet.people:
            if person.line in claims:
                lines += self._enter(person, claims[person.line], rows[person.line])
            else:
                absent.append(person.name)
        if absent:
            more = f" and {len(absent) - 20} more" if absent[20:] else ""
            lines.append(f"Left as they were, with no submission: {'; '.join(absent[:20])}{more}.")
        return to_csv([self.sheet.table.header, *rows.values()]).encode(), lines

    def _enter(self, person: Person, results: list[Result], row: list[str]) -> list[str]:
        result, column, maximum = results[0], self.sheet.column, self.sheet.maximum
        who = f"{person.name} ({person.id})"
        if len(results) > 1:
            rivals = " and ".join(result.student for result in results)
            return [f"{who} is left as it was: {rivals} match that one row. Enter it by hand."]
        if person.closed or result.score is None:
            cause = person.closed or f"{result.student} has no score ({result.status})"
            return [f"{who} is left as it was: {cause}."]
        share = result.score / result.max_score if result.max_score else 0
        old, new = row[column].strip(), min(round(share * maximum, 2), maximum)
        row[column] = f"{new:.2f}" if new == round(new, 2) else str(new)
        lines = (
            [f"{who} had {old}, and now has {row[column]}."] if old and number(old) != new else []
        )
        if result.origin.lms == "canvas" and not _is_canvas_name(result.origin, person):
            lines.append(
                f"{result.student} is entered for {who} by id, though the name differs. "
                "If it is a group, enter the other members by hand."
            )
        return lines

    def _rows_of(self, result: Result) -> list[Person]:
        origin, lms = result.origin, self.sheet.lms
        if origin.lms is None:
            found = self._index["login", result.student.casefold()]
            return _only(found, "no row has that SIS id, login, ID or e-mail address")
        if origin.lms != lms:
            raise _NoRow(f"the work is from {origin.lms.title()}, the gradebook from {lms.title()}")
        if not origin.ids:
            raise _NoRow("the download gives no id, as for anonymous work or a default group")
        found = [person for user in origin.ids for person in self._index["id", user]]
        if lms == "moodle":
            return self._moodle_rows(origin, found)
        if len(origin.ids) > 1:
            named = [person for person in found if _is_canvas_name(origin, person)]
            if not named and any(person.id == origin.ids[0] for person in found):
                raise _NoRow(f"its id may be {' or '.join(origin.ids)}. Enter it by hand")
            found = named or found
        return _only(found, f"no row has the ID {' or '.join(origin.ids)}")

    def _moodle_rows(self, origin: Origin, numbered: list[Person]) -> list[Person]:
        """A folder's number is a participant's or a group's, and only its name tells which."""
        confirmed = [person for person in numbered if _is_moodle_name(origin, person)]
        members = self._index["group", _group_key(origin.name)] if _group_key(origin.name) else []
        if not members:
            return _only(confirmed, f"no row has both the number {origin.ids[0]} and that name")
        if len({p.group for p in members}) > 1 or any(p not in members for p in confirmed):
            raise _NoRow("its name fits more than one group or participant. Enter it by hand")
        return members


def _only(found: list[Person], if_none: str) -> list[Person]:
    if len(found) != 1:
        lines = " and ".join(str(person.line) for person in found)
        raise _NoRow(f"it fits the rows on lines {lines}. Enter it by hand" if found else if_none)
    return found


def _words(name: str) -> list[str]:
    """Without accents, apostrophes and letter case, which file names do not always keep."""
    plain = re.sub(r"['’`\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return re.findall(r"(?:[^\W_]|\?)+", plain)


def _is_canvas_name(origin: Origin, person: Person) -> bool:
    return "".join(_words(origin.name)) == "".join(_words(person.name))


def _is_moodle_name(origin: Origin, person: Person) -> bool:
    folder, row = _words(origin.name), _words(person.name)
    # Excel writes ? for each letter that its encoding lacks.
    fits = all(any(re.fullmatch(w.replace("?", "."), other) for other in folder) for w in row)
    return (bool(row) and fits) or "".join(folder) == "".join(_words(person.alias))


def _group_key(name: str) -> str:
    """As Moodle writes it in a file name. Team 1-1 is still not Team 11."""
    return " ".join(re.sub(r"""[&<>"`|':\\/]""", "", name).replace("_", " ").split())
