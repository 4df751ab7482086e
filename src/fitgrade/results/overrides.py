"""The instructor's corrections: read from overrides.csv, and applied after every grading."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from msgspec.structs import replace

from fitgrade.errors import Refusal
from fitgrade.results.record import Override, Points, Result, points
from fitgrade.spreadsheet import Row, as_text, key, number, read_table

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
            f"the course has no exercise {name!r}.{_suggestion(name, [*maxima, 'total'])} "
            f"Remove the line, or use one of: {', '.join(maxima)}, total."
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


def _suggestion(name: str, names: Collection[str]) -> str:
    folded = {other.casefold(): other for other in names}
    close = get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]]}?" if close else ""


def apply(
    results: Sequence[Result], corrections: Sequence[Correction]
) -> tuple[list[Result], list[str]]:
    """The corrected results, and a line for each correction that was not applied."""
    wanted: dict[str, dict[str | None, list[Correction]]] = defaultdict(lambda: defaultdict(list))
    problems = []
    for correction in corrections:
        try:
            wanted[_owner(correction, results).student][correction.exercise].append(correction)
        except ValueError as error:
            problems.append((correction.line, str(error)))
    corrected = []
    for result in results:
        # The total comes last, since it wins over the sum of the exercises.
        graded = result.score
        for exercise, same in sorted(wanted[result.student].items(), key=lambda x: x[0] is None):
            if len({correction.points for correction in same}) > 1:
                clash = f"another line gives {result.student} other points for this. Remove one."
                problems += [(correction.line, clash) for correction in same]
            elif exercise is None:
                override = Override(same[0].reason, graded)
                result = replace(result, score=same[0].points, override=override)
            else:
                result = _with_points(result, exercise, same[0])
        corrected.append(result)
    return corrected, [
        f"Line {n} of the overrides was not applied: {why}" for n, why in sorted(problems)
    ]


def _owner(correction: Correction, results: Sequence[Result]) -> Result:
    name = correction.student
    found = [r for r in results if r.student == name] or [
        r
        for r in results
        if name.casefold() in (r.student.casefold(), as_text(r.student).casefold())
        or name in r.origin.ids
    ]
    if not found:
        hint = _suggestion(name, [result.student for result in results])
        raise ValueError(f"there is no submission by {name!r}.{hint}")
    result = found[0]
    if len(found) > 1 or (name in result.origin.ids and len(result.origin.ids) > 1):
        choices = " or ".join(result.student for result in found)
        raise ValueError(f"{name!r} is ambiguous. If you mean {choices}, write that.")
    if correction.exercise and (
        result.score is None or correction.exercise not in result.exercises
    ):
        raise ValueError(
            f"{result.student} has no score for {correction.exercise} ({result.status}). "
            "Give the whole score, with total as the exercise."
        )
    return result


def _with_points(result: Result, exercise: str, correction: Correction) -> Result:
    old = result.exercises[exercise]
    new = replace(old, score=correction.points, override=Override(correction.reason, old.score))
    exercises = result.exercises | {exercise: new}
    total = min(result.max_score, sum(verdict.score for verdict in exercises.values()))
    return replace(result, exercises=exercises, score=points(total))
