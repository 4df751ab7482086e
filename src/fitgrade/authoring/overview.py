"""The table that ends `init` and `audit`: a row for each question."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fitgrade import wire
from fitgrade.authoring.audited import Audited
from fitgrade.authoring.mutants import Mutant
from fitgrade.cases.recorded import Case
from fitgrade.course.exercise import GIVEN, Exercise, Varied
from fitgrade.course.functions import Function
from fitgrade.course.plots import drawings_in
from fitgrade.course.questions import Choice, Compared, Marked, Variable
from fitgrade.course.tables import as_pandas, is_table
from fitgrade.course.tested import Tested
from fitgrade.reports.terminal import printable

WIDTH = 120  # where no terminal has one


def overview(audited: Audited, mutants: list[Mutant], advice: Mapping[str, list[str]]) -> str:
    """`advice` is by question. One that the course lacks gets a row for that alone."""
    headings = "Question", "Points", "Compared", "Varies", "Mutants", "What to do"
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        column.overflow = "fold"
    for name in dict.fromkeys([*audited.course.parts, *advice]):
        outcomes = Counter[str](mutant.outcome for mutant in mutants if mutant.question == name)
        row = _row(audited, name, outcomes, list(advice.get(name, [])))
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if Console().is_terminal else WIDTH)
    with console.capture() as captured:
        console.print(table)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _row(audited: Audited, name: str, outcomes: Counter[str], advice: list[str]) -> list[str]:
    course, whole, cases = audited.course, audited.whole, audited.cases
    parts = course.parts.get(name, [])
    exercises = parts + [each for each in whole.exercises.values() if each.part_of == name]
    kinds: dict[str, list[str]] = {}
    varying = []
    for exercise in exercises:
        own = [] if isinstance(exercise, Tested) else [case for _, case in cases.trials(exercise)]
        names = whole.variables.get(exercise.id, [exercise.name]) if exercise.part_of else []
        kinds.setdefault(_compared(exercise, own), []).extend(names)
        varying += [_varies(exercise, own, exercise.id in course.exercises)] if own else []
        if isinstance(exercise, Function) and len(own) < exercise.count / 4:
            advice.append(f"Add examples for {exercise.id}: it has few cases.")
    if more := outcomes["caught if required"]:
        advice.append(f"require_checks catches {more} more.")
    if outcomes["survives"]:
        advice.append("`fitgrade audit` shows what slips by.")
    compared = [f"{', '.join(names)}: {kind}" if names else kind for kind, names in kinds.items()]
    varies = "yes" if varying and all(varying) else "partly" if any(varying) else "no"
    counted = outcomes.total() - outcomes["equivalent"]
    return [
        name,
        f"{course.points.get(name, 0):g}",
        "; ".join(compared),
        "" if all(isinstance(each, Marked) for each in parts) else varies,
        f"{outcomes['caught']}/{counted}" if counted else "",
        " ".join(dict.fromkeys(advice)),
    ]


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
