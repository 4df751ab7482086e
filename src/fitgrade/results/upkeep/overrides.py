"""The instructor's corrections: read from overrides.csv, and recorded as decisions."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from fitgrade.errors import Refusal
from fitgrade.results.attempts import Student
from fitgrade.results.decisions import Decision, describe
from fitgrade.results.record import Points, points
from fitgrade.results.store import Published, Store
from fitgrade.results.upkeep.lookup import StudentLookup, suggestion
from fitgrade.spreadsheet import Row, key, number, read_table

COLUMNS = ("student", "exercise", "points", "reason")
TEMPLATE = ",".join(COLUMNS) + "\n"


@dataclass(frozen=True)
class Correction:
    student: str
    exercise: str | None  # None for the total
    points: Points
    reason: str
    line: int


def read_overrides(path: Path, maxima: Mapping[str, float]) -> list[Correction]:
    """`maxima` has the points of each exercise."""
    if not path.exists():
        return []
    table = read_table(path, _is_header, f"Start it with {TEMPLATE.strip()}.", typed=True)
    if repeated := [title for title in COLUMNS if len(table.find(title)) > 1]:
        raise Refusal(f"{path} has two columns named {repeated[0]}. Remove one.")
    found: dict[tuple[str, str | None], Correction] = {}
    for line, row in table.rows.items():
        cells = {key(title): cell.strip() for title, cell in zip(table.header, row, strict=True)}
        if row[0].startswith("#") and number(cells["points"]) is None:
            continue
        try:
            new = _correction(cells, line, maxima)
        except ValueError as error:
            raise Refusal(f"{path}, line {line}: {error}") from None
        old = found.setdefault((new.student, new.exercise), new)
        if old.points != new.points:
            raise Refusal(
                f"{path}, lines {old.line} and {line}: {new.student} gets both {old.points} and "
                f"{new.points} for {new.exercise or 'total'}. Remove one of them."
            )
    return list(found.values())


def _is_header(row: Row, below: Row) -> bool:
    return set(COLUMNS) <= set(map(key, row))


def _correction(cells: Mapping[str, str], line: int, maxima: Mapping[str, float]) -> Correction:
    student, name, given, reason = (cells[title] for title in COLUMNS)
    if not student:
        raise ValueError("the student is missing. Give their name as in grades.csv.")
    known = [name] if name in maxima else [e for e in maxima if key(e) == key(name)]
    if len(known) != 1 and key(name) != "total":
        raise ValueError(
            f"the course has no exercise {name!r}.{suggestion(name, [*maxima, 'total'])} "
            f"Remove the line, or use one of: {', '.join(maxima)}, total. "
            "A name with a comma in it needs quotation marks."
        )
    exercise = known[0] if known else None
    most = points(maxima[exercise] if exercise else sum(maxima.values()))
    value = number(given)
    if value is None or not 0 <= value <= most or given.startswith("+"):
        raise ValueError(
            f"the points are {given!r}. Give the new score, a number from 0 to {most}."
        )
    if given.isdigit() and (decimals := re.match(r"\d+(?=,|$)", reason)):
        raise ValueError(
            f"{given},{decimals[0]} may be one number. Write {given}.{decimals[0]}, "
            "or start the reason with a word."
        )
    return Correction(unicodedata.normalize("NFC", student), exercise, points(value), reason, line)


def read_in_overrides(store: Store) -> list[str]:
    """Makes the decisions agree with the file. Returns a line for each row that is not applied."""
    corrections = read_overrides(store.folder / "overrides.csv", store.assignment().points)
    with store.transaction():
        lookup, shown = StudentLookup(store), store.published()
        from_file = [d for d in store.decisions() if d.row_name and not d.undone]
        rows, problems = _by_owner(corrections, from_file, lookup)
        latest = {(d.student, d.exercise): d for d in from_file}
        for decision in from_file:
            if (decision.student, decision.exercise) not in rows:
                store.undo(decision.id)
        by_key = {student.key: student for student in lookup.students}
        for (owner, exercise), same in rows.items():
            if len({row.points for row in same}) > 1:
                clash = "another line gives that student other points for this. Remove one."
                problems += [(row.line, clash) for row in same]
            elif owner in by_key:
                earlier = latest.get((owner, exercise))
                if later := _overruling(by_key[owner], same[0], earlier):
                    why = f"{later.who} has since {describe(later)}. Delete or change the line."
                    problems += [(row.line, why) for row in same]
                else:
                    _record(store, by_key[owner], same[0], earlier, shown.get(owner))
            else:
                problems += [(row.line, f"{row.student}'s download is dropped.") for row in same]
    return [f"Line {n} of the overrides was not applied: {why}" for n, why in sorted(problems)]


def _by_owner(
    corrections: Sequence[Correction], recorded: Sequence[Decision], lookup: StudentLookup
) -> tuple[dict[tuple[str, str | None], list[Correction]], list[tuple[int, str]]]:
    # A row stays with the student whom it first named, whoever is renamed or arrives later.
    owners = {(d.row_name, d.exercise): d.student for d in recorded}
    rows, problems = defaultdict(list), []
    for row in corrections:
        try:
            owner = owners.get((row.student, row.exercise)) or lookup.find(row.student).key
            rows[owner, row.exercise].append(row)
        except Refusal as error:
            problems.append((row.line, str(error)))
    return rows, problems


def _overruling(student: Student, row: Correction, earlier: Decision | None) -> Decision | None:
    """What was decided in the app after the row got its points. The later of the two counts."""
    if not earlier or earlier.points != row.points:
        return None
    current = student.decisions[earlier.topic]
    return None if current.row_name else current


def _record(
    store: Store,
    student: Student,
    row: Correction,
    earlier: Decision | None,
    shown: Published | None,
) -> None:
    if earlier and earlier.points == row.points:
        # Other words for the same points are no decision about newer work.
        decision = replace(earlier, reason=row.reason, row_name=row.student)
        if decision == earlier:
            return
    else:
        work = _work_seen(student, row.student, shown)
        graded = store.graded(student.key, work)
        decision = Decision(
            student=student.key,
            kind="points",
            work=work,
            exercise=row.exercise,
            points=row.points,
            reason=row.reason,
            row_name=row.student,
        ).renewed(work, graded.result if graded else None)
    store.decide(decision, student.decisions.get(decision.topic))


def _work_seen(student: Student, name: str, shown: Published | None) -> str:
    """A new row is about what the reports showed, not about work that has come in since."""
    if all(attempt.is_inherited for attempt in student.attempts):
        # Format 1 listed a renamed student twice, each time with other work.
        for attempt in student.attempts:
            if attempt.name == name:
                return attempt.work
    return shown.work if shown else student.counted.work
