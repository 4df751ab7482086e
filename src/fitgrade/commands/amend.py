"""`fitgrade export`, `keep`, `choose` and `drop`. They need neither the course nor a download."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fitgrade.commands.history import download_lines
from fitgrade.commands.summary import print_report
from fitgrade.errors import Refusal
from fitgrade.results.attempts import Download, Student
from fitgrade.results.decisions import Decision
from fitgrade.results.store import Store
from fitgrade.results.upkeep import opening, publish, uploads
from fitgrade.results.upkeep.intake import place_of
from fitgrade.results.upkeep.lookup import StudentLookup
from fitgrade.results.upkeep.overrides import read_in_overrides
from fitgrade.results.upkeep.standing import unsettled
from fitgrade.spreadsheet import key


@contextmanager
def _amending(folder: Path, *remarks: str) -> Iterator[Store]:
    """The changes are made together or not at all, and the reports follow."""
    with opening.open_results(folder) as store:
        read_in_overrides(store)
        with store.transaction():
            yield store
        print_report(publish.publish(store))
        for remark in remarks:
            print(remark)


def export(
    folder: Path,
    gradebook: Path | None,
    column: str | None,
    overwrite: Sequence[str],
    same_assignment: bool,
) -> None:
    with opening.look_into(folder) as earlier:
        sheet = opening.new_sheet(gradebook, column, earlier)
        if not same_assignment:
            opening.require_same_assignment(earlier, earlier.assignment(), sheet)
    with _amending(folder) as store:
        if sheet:
            store.put("gradebook", sheet)
        uploads.allow_overwriting(store, overwrite)


def keep(folder: Path, names: Sequence[str], exercise: str | None) -> None:
    with _amending(folder) as store:
        lookup = StudentLookup(store)
        students = lookup.students if "all" in names else lookup.find_each(names)
        kept = [(student, decision) for student in students for decision in _held(store, student)]
        if exercise:
            kept = [(s, d) for s, d in kept if key(d.exercise or "total") == key(exercise)]
        if not kept:
            raise Refusal("Nothing is held there, so there is nothing to keep.")
        for student, decision in kept:
            store.decide(decision, student.decisions.get(decision.topic))


def _held(store: Store, student: Student) -> list[Decision]:
    """The decisions that would let the student's score go out as it was."""
    graded = store.graded(student.key, student.counted.work)
    return unsettled(graded, store.assignment(), student) if graded else []


def choose(folder: Path, name: str, number: int | None) -> None:
    with _amending(folder) as store:
        student = StudentLookup(store).find(name)
        attempts = student.distinct_attempts()
        if number and number > len(attempts):
            raise Refusal(f"{student.name}'s last attempt is number {len(attempts)}.")
        for decision in store.decisions():
            if (decision.student, decision.kind) == (student.key, "drop"):
                store.undo(decision.id)
        chosen = attempts[number - 1] if number else student.newest
        decision = Decision(
            student=student.key, kind="attempt", work=student.newest.work, attempt=chosen.id
        )
        store.decide(decision, student.decisions.get("attempt"))


def drop(folder: Path, names: Sequence[str], downloads: Sequence[str]) -> None:
    if not names and not downloads:
        raise Refusal("Name a student to drop, or a --download.")
    remark = "Dropping does not clear a grade that is already in the LMS."
    with _amending(folder, remark) as store:
        for student in StudentLookup(store).find_each(names):
            decision = Decision(student=student.key, kind="drop", work=student.newest.work)
            store.decide(decision, student.decisions.get("drop"))
        for download in [_download(store, name) for name in downloads]:
            store.drop_download(download.id)
            store.put("not placed", [])


def _download(store: Store, name: str) -> Download:
    downloads = store.downloads()
    found = (
        [each for each in downloads if str(each.id) == name]
        or [each for each in downloads if each.path == place_of(Path(name))]
        or [each for each in downloads if Path(each.path).name == Path(name).name]
    )
    if len(found) != 1:
        cause = "Several downloads were" if found else "No download was"
        listed = download_lines(store, found or downloads)
        raise Refusal("\n".join([f"{cause} given as {name}. Give the number of one:", *listed]))
    return found[0]
