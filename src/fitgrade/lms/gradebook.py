"""The LMS's own gradebook, filled in. A grade that may be somebody else's is not entered."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from fitgrade.lms.sheets import Person, Sheet
from fitgrade.reports.terminal import some
from fitgrade.results.assignment import is_same_title
from fitgrade.results.record import Origin, Result, outcome
from fitgrade.results.store import Store
from fitgrade.spreadsheet import Row, number, to_csv

NO_GRADE = "", "-"
MayReplace = Callable[[Result, float | None], bool]
"""Whether this result may take the place of a grade that the LMS has already."""


@dataclass
class Filled:
    """The rows to import. Any other row stays out, since importing it could undo a grade."""

    header: Row
    rows: list[Row] = field(default_factory=list)
    entered: list[Result] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # for the instructor
    left_out: dict[str, str] = field(default_factory=dict)  # of those lines, each student's own
    absent: list[str] = field(default_factory=list)  # those who handed in nothing

    def leave_out(self, results: Sequence[Result], line: str) -> None:
        self.lines.append(line)
        self.left_out.update({result.student: line for result in results})

    def as_csv(self) -> str:
        return to_csv([self.header, *self.rows])


class _NoRow(Exception):
    """Why a result has no row of its own."""


class Gradebook:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._index: dict[tuple[str, str], list[Person]] = defaultdict(list)
        for person in sheet.people:
            self._index["id", person.id].append(person)
            for group in set(map(_group_key, person.groups)):
                self._index["group", group].append(person)
            for login in {login.casefold() for login in person.logins}:
                self._index["login", login].append(person)

    def people(self, student: str, origin: Origin) -> list[Person]:
        """The rows that are certainly this student's, or this group's."""
        try:
            return self._rows_of(student, origin)
        except _NoRow:
            return []

    def informed(self, result: Result) -> Result:
        """With what the gradebook adds to the download."""
        people = self.people(result.student, result.origin)
        result = replace(result, name=people[0].name if len(people) == 1 else "")
        if any(person.is_late for person in people):
            result.origin = replace(result.origin, late=True)
            result.attention = [*result.attention, "Moodle says that it was handed in late."]
        if any(person.is_draft for person in people):
            draft = "Moodle says that it is a draft, which was never submitted."
            result.attention = [*result.attention, draft]
        return result

    def filled(
        self, results: Sequence[Result], may_replace: MayReplace, downloads: Mapping[str, set[int]]
    ) -> Filled:
        """`downloads` has the numbers of those that held work by each student."""
        filled, claims = Filled(self.sheet.header), defaultdict(list)
        for result in results:
            try:
                for person in self._rows_of(result.student, result.origin):
                    claims[person.line].append(result)
            except _NoRow as cause:
                line = f"{result.student} is not entered in the gradebook: {cause}."
                filled.leave_out([result], line)
        unmarked, doubles = [], self._doubled_groups(results, downloads)
        for person in self.sheet.people:
            own = claims[person.line]
            if not own:
                filled.absent.append(person.name)
            elif len(own) == 1 and outcome(own[0]) == "unmarked":
                unmarked.append(person.name)
            elif obstacle := doubles.get(own[0].student) or self._obstacle(
                person, own, may_replace
            ):
                line = f"{person.name} ({person.id}) is left as it was: {obstacle}."
                filled.leave_out(own, line)
            else:
                self._enter(person, own[0], filled)
        if unmarked:
            filled.lines.append(f"Left as they were, with questions to mark: {some(unmarked, 3)}.")
        if absent := filled.absent:
            filled.lines.append(f"Left as they were, with no submission: {some(absent, 20)}.")
        return filled

    def grade_of(self, person: Person) -> str:
        return re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", person.cells[self.sheet.column].strip())

    def _doubled_groups(
        self, results: Sequence[Result], downloads: Mapping[str, set[int]]
    ) -> dict[str, str]:
        """Why a Canvas group that may be in the folder twice is not entered.

        Canvas names a group's files after one member, and not always after the same one. It would
        give the whole group either grade. Only namesakes in one download are surely two groups.
        """
        namesakes = defaultdict(list)
        for result in results:
            origin = result.origin
            people = self.people(result.student, origin) if origin.lms == "canvas" else []
            if people and not _is_canvas_name(origin, people[0]):
                namesakes[origin.name, origin.ids[:-1]].append(result.student)
        causes = {}
        for students in namesakes.values():
            for one, other in itertools.combinations(students, 2):
                if downloads[one].isdisjoint(downloads[other]):
                    causes[one] = causes[other] = (
                        f"{one} and {other} may be one group. If so, `fitgrade drop` the one with "
                        "the older work. If not, grade a download that holds both"
                    )
        return causes

    def _obstacle(self, person: Person, results: list[Result], may_replace: MayReplace) -> str:
        result, old = results[0], self.grade_of(person)
        if len(results) > 1:
            rivals = " and ".join(result.student for result in results)
            return f"{rivals} match that one row. Drop one of them, or enter it by hand"
        if person.closed or result.held:
            return person.closed or result.held
        if result.score is None:
            return f"{result.student} has no score ({result.status})"
        new = scaled(share_of(result), self.sheet.maximum)
        if old not in NO_GRADE and number(old) != new and not may_replace(result, number(old)):
            return (
                f"it has {old}, which fitgrade did not export. To put {new:g} in its place, "
                f'add --overwrite "{result.student}"'
            )
        return ""

    def _enter(self, person: Person, result: Result, filled: Filled) -> None:
        who, row, old = f"{person.name} ({person.id})", list(person.cells), self.grade_of(person)
        new = scaled(share_of(result), self.sheet.maximum)
        row[self.sheet.column] = f"{new:.2f}" if new == round(new, 2) else str(new)
        filled.rows.append(row)
        filled.entered.append(result)
        if old and number(old) != new:
            filled.lines.append(f"{who} had {old}, and now has {row[self.sheet.column]}.")
        if result.origin.lms == "canvas" and not _is_canvas_name(result.origin, person):
            filled.lines.append(
                f"{result.student} is entered for {who} by id, though the name differs. If it is "
                "a group, Canvas grades the other members too, unless they are graded individually."
            )

    def _rows_of(self, student: str, origin: Origin) -> list[Person]:
        lms = self.sheet.lms
        if origin.lms is None:
            found = self._index["login", student.casefold()]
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
        # In a translated worksheet, what seems to be a group may be a marker of the same name.
        is_theirs = any(_words(person.name) == _words(origin.name) for person in confirmed)
        if not members or (self.sheet.is_translated and is_theirs):
            return _only(confirmed, f"no row has both the number {origin.ids[0]} and that name")
        key = _group_key(origin.name)
        groups = {group for p in members for group in p.groups if _group_key(group) == key}
        if len(groups) > 1 or any(person not in members for person in confirmed):
            raise _NoRow("its name fits more than one group or participant. Enter it by hand")
        return members


def sheet_in(store: Store) -> Sheet | None:
    return store.setting("gradebook", Sheet)


def gradebook_in(store: Store) -> Gradebook | None:
    sheet = sheet_in(store)
    return Gradebook(sheet) if sheet else None


def share_of(result: Result) -> float:
    return (result.score or 0) / result.max_score if result.max_score else 0


def scaled(share: float, maximum: float) -> float:
    return min(round(share * maximum, 2), maximum)


def other_column(old: Sheet, new: Sheet) -> str | None:
    """Why `new` seems to take the grades of another assignment than `old` did."""
    if old.lms != new.lms:
        return f"its gradebook is from {old.lms.title()}, and this one from {new.lms.title()}"
    if new.lms == "moodle":  # which numbers participants anew for each assignment
        is_same = not {p.id for p in old.people}.isdisjoint(p.id for p in new.people)
        return None if is_same else "this worksheet has none of its participants"
    ids = column_id(old), column_id(new)
    is_same = ids[0] == ids[1] if all(ids) else is_same_title(old.title, new.title)
    return None if is_same else f'its grades go to "{old.title}", and not to "{new.title}"'


def column_id(sheet: Sheet) -> str | None:
    """Canvas's id of the assignment, which outlasts a change of title."""
    match = re.search(r"\((\d+)\)$", sheet.title)
    return match[1] if match else None


def canvas_names(people: Iterable[Person]) -> Mapping[str, set[str]]:
    """By id, as Canvas writes them in file names."""
    return {p.id: {re.sub(r"\W", "", p.name.lower()), "".join(_words(p.name))} for p in people}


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
