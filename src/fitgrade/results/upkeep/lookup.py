"""Finds the student whom the instructor means, by any name or id that is theirs alone."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import cached_property

from fitgrade.errors import Refusal
from fitgrade.lms.gradebook import gradebook_in
from fitgrade.results.attempts import Student
from fitgrade.results.store import Store
from fitgrade.spreadsheet import as_text


class StudentLookup:
    def __init__(self, store: Store) -> None:
        self.students, self._book = store.students(), gradebook_in(store)
        self._exact = {student.name: student for student in self.students}

    @cached_property
    def _loose(self) -> dict[str, dict[str, Student]]:
        """By each way to write a name, the students whom it may mean."""
        found: dict[str, dict[str, Student]] = defaultdict(dict)
        for student in self.students:
            names = {student.name}
            people = self._book.people(student.name, student.counted.origin) if self._book else []
            if len(people) == 1:  # a group has no name or login of its own in the gradebook
                names |= {people[0].name, *people[0].logins}
            for attempt in student.attempts:
                names |= {attempt.name, attempt.origin.name, *attempt.origin.ids}
            for name in filter(None, names):
                for spelling in name, as_text(name), _first_name_first(name):
                    found[_folded(spelling)][student.key] = student
        return found

    def find_each(self, names: Sequence[str]) -> list[Student]:
        return list({student.key: student for student in map(self.find, names)}.values())

    def find(self, name: str) -> Student:
        name = unicodedata.normalize("NFC", name)
        if name in self._exact:
            return self._exact[name]
        found = list(self._loose.get(_folded(name), {}).values())
        if not found:
            raise Refusal(f"there is no submission by {name!r}.{suggestion(name, self._exact)}")
        ids = found[0].newest.origin.ids
        if len(found) > 1 or (name in ids and len(ids) > 1 and name != found[0].user):
            choices = " or ".join(student.name for student in found)
            raise Refusal(f"{name!r} is ambiguous. If you mean {choices}, write that.")
        return found[0]


def suggestion(name: str, names: Collection[str]) -> str:
    folded = {other.casefold(): other for other in names}
    close = get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]]}?" if close else ""


def _first_name_first(name: str) -> str:
    last, _, first = name.partition(",")
    return f"{first} {last}"


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
