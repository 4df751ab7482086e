"""The table that ends `init` and `audit`: a row for each question."""

from dataclasses import dataclass, field
from typing import Any

from fitgrade import wire
from fitgrade.authoring.survivors import MutantTrial
from fitgrade.cases.recorded import Case, Cases
from fitgrade.course.exercise import GIVEN, Exercise, Varied
from fitgrade.course.folder import Course
from fitgrade.course.functions import Function
from fitgrade.course.plots import drawings_in
from fitgrade.course.questions import Choice, Compared, Marked, Variable
from fitgrade.course.tables import as_pandas, is_table
from fitgrade.course.tested import Tested


@dataclass
class Row:
    question: str
    points: float
    compared: list[str] = field(default_factory=list)
    varies: str = ""
    mutants: str = ""
    advice: list[str] = field(default_factory=list)


def rows_of(course: Course, whole: Course, cases: Cases, trials: list[MutantTrial]) -> list[Row]:
    """`whole` is the course with all its checks, required or not."""
    rows = []
    for name, parts in course.parts.items():
        row = Row(name, course.points[name])
        exercises = parts + [each for each in whole.exercises.values() if each.part_of == name]
        kinds: dict[str, list[str]] = {}
        varying = []
        for exercise in (each for each in exercises if each.id in cases.exercises):
            own = [] if isinstance(exercise, Tested) else [c for _, c in cases.trials(exercise)]
            names = whole.variables.get(exercise.id, [exercise.name]) if exercise.part_of else []
            kinds.setdefault(_compared(exercise, own), []).extend(names)
            varying += [_varies(exercise, own, exercise.id in course.exercises)] if own else []
            if isinstance(exercise, Function) and len(own) < exercise.count / 4:
                row.advice.append(f"Add examples for {exercise.id}: it has few cases.")
        row.compared = [f"{', '.join(n)}: {kind}" if n else kind for kind, n in kinds.items()]
        if any(not isinstance(each, Marked) for each in parts):
            row.varies = "yes" if varying and all(varying) else "partly" if any(varying) else "no"
        _count_mutants(row, [trial for trial in trials if trial.question == name])
        rows.append(row)
    return rows


def _count_mutants(row: Row, trials: list[MutantTrial]) -> None:
    counted = [trial for trial in trials if not trial.is_equivalent]
    caught = sum(trial.is_caught for trial in counted)
    more = sum(trial.is_caught_if_required for trial in counted)
    row.mutants = f"{caught}/{len(counted)}" if counted else ""
    row.advice += [f"require_checks catches {more} more."] if more else []
    row.advice += ["`fitgrade audit` shows what slips by."] if caught + more < len(counted) else []


def _varies(exercise: Exercise, cases: list[Case], is_required: bool) -> bool:
    if not is_required and isinstance(exercise, Variable) and not isinstance(exercise, Function):
        return exercise.data != GIVEN  # as the import found it
    if any(isinstance(check.data, Varied) for check in exercise.checks):
        return any(case.variation for case in cases)
    return len({case.arguments for case in cases}) > 1


def _compared(exercise: Exercise, cases: list[Case]) -> str:
    if isinstance(exercise, Marked):
        return "by a person"
    hidden = sum(check.hidden for check in exercise.checks)
    if isinstance(exercise, Tested):
        count = sum(not test.is_preview for test in exercise.tests)
        return _counted(count, "test") + (f" ({hidden} hidden)" if hidden else "")
    words = _counted(len(exercise.checks), "written check")
    if isinstance(exercise, Choice):
        return "choice"
    if isinstance(exercise, Function) and exercise.is_implied:
        words = f"function, {_counted(len(cases), 'case')}"
    elif isinstance(exercise, Variable) and exercise.is_implied and cases:
        answers = cases[0].reference.answers_of(exercise)[:1]
        words = _kind(*(wire.decode(each) if isinstance(each, bytes) else None for each in answers))
    if isinstance(exercise, Compared):
        words += ", any column names" if exercise.any_column_names else ""
        words += {True: ", in order", False: ", in any order", None: ""}[exercise.ordered]
        if ignored := exercise.ignored:
            words += f", without {', '.join(map(str, ignored))}"
    return words + (", hidden" if hidden == len(exercise.checks) else "")


def _kind(value: Any = None) -> str:
    if drawings_in(value):
        return "plot"
    if isinstance(value, wire.Opaque):
        return "predictions"
    if is_table(as_pandas(value)):
        return "table"
    names = {str: "text", bool: "true or false", int: "number", float: "number"}
    return names.get(type(value), "values")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
