"""What the instructor gives beside the work: the gradebook, with its names, and overrides.csv."""

from collections.abc import Sequence

from fitgrade.lms.gradebook import Gradebook
from fitgrade.lms.sheets import Sheet
from fitgrade.results import overrides
from fitgrade.results.attempts import Student
from fitgrade.results.lookup import StudentLookup
from fitgrade.results.store import Store


def sheet_in(store: Store) -> Sheet | None:
    return store.setting("gradebook", Sheet)


def gradebook_in(store: Store) -> Gradebook | None:
    sheet = sheet_in(store)
    return Gradebook(sheet) if sheet else None


def real_names(store: Store, students: Sequence[Student]) -> dict[str, list[str]]:
    """The gradebook's names and logins of each student. A group has none of its own."""
    book, names = gradebook_in(store), {}
    for student in students:
        people = book.people(student.name, student.counted.origin) if book else []
        if len(people) == 1:
            names[student.key] = [people[0].name, *people[0].logins]
    return names


def lookup_in(store: Store) -> StudentLookup:
    students = store.students()
    return StudentLookup(students, real_names(store, students))


def read_in_overrides(store: Store) -> list[str]:
    """Returns a line for each row that is not applied."""
    rows = overrides.read_overrides(store.folder / "overrides.csv", store.assignment().points)
    return overrides.record_overrides(store, rows, real_names(store, store.students()))
