"""Decides how each answer can be compared fairly, from what several runs of the solution give."""

import ast
import math
import re
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.authoring.generating.asked import (
    Asked,
    given_text,
    mentions,
    names_set,
    rule_of,
    secret_code,
)
from fitgrade.authoring.generating.observing import Observer
from fitgrade.authoring.generating.probe import Value
from fitgrade.cases.recorded import Cases
from fitgrade.course.compare import Mismatch
from fitgrade.course.exercise import GIVEN
from fitgrade.course.folder import Course
from fitgrade.course.growing import shortened, size
from fitgrade.course.matching import matches
from fitgrade.course.tables import as_pandas, is_table, unsteady_columns
from fitgrade.submission.mend import mend

MOST_EXAMPLES = 5
EASILY_COPIED, LARGEST = 50, 20_000  # numbers or letters, in an answer and in an example
RANDOM = "it is random, and students are not told the seed"
UNCALLED = "nothing calls it, and it has no type hints"
UNSET = "the solution does not set it"
_SEVERAL = re.compile(
    r"(?i)tuple|pair|>>>|return .*,|(return|give|output)s?\b[^.]* and "
    r"|returns\W*\n(\s*\w+ *[:-].*\n){2}"
)
_ORDER = re.compile(r"(?i)\b(sort\w*|ascending|descending|in order|ordered|ranked)\b")


def decide(asked: Asked, observer: Observer) -> None:
    asked.obstacle = _function(asked, observer) if asked.function else _variable(asked, observer)
    tests = asked.tested.tests if asked.tested else []
    covering = [test.hidden for test in tests if mentions(test.source, asked.name)]
    if covering and all(covering):
        asked.options["hidden"] = True
    asked.options["rule"] = rule_of(asked)


def _function(asked: Asked, observer: Observer) -> str:
    """Like the next one, it returns why the answer cannot be compared, if so."""
    calls = [call for call in observer.of(asked).calls if call.result]
    calls = [call for call in calls if not call.is_hidden] or calls
    results = {call.arguments: call.result for call in calls if call.result}
    if not results:
        return observer.of(asked).obstacle or UNCALLED
    if all(result.obstacle for result in results.values()):
        return next(iter(results.values())).obstacle.replace("its value", "its result")
    for other in observer.of(asked, "with other seeds").calls:
        if other.arguments in results and _differ(other.result, results[other.arguments]):
            return RANDOM
    kept = [arguments for arguments, result in results.items() if not result.obstacle]
    examples = [each for each in map(shortened, map(wire.decode, kept)) if size(each) < LARGEST]
    if not examples:
        return "its arguments are too large"
    asked.examples = examples[:: math.ceil(len(examples) / MOST_EXAMPLES)]
    assert asked.function
    given = asked.function.args
    names = [each.arg for each in given.posonlyargs + given.args]
    names += ["*", *(each.arg for each in given.kwonlyargs)] if given.kwonlyargs else []
    asked.options["takes"] = ", ".join(names)
    _free_what_is_untold(asked, observer, result := wire.decode(results[kept[0]].data))
    words = f"{asked.stub}\n{given_text(asked.section.blocks, ('markdown',))}"
    told = given_text(observer.original.blocks)
    is_used_so = re.search(rf", *\w+ *= *{asked.name}\(|{asked.name}\(.*\) *(\[|==)", told)
    if isinstance(result, tuple) and not (asked.tested or is_used_so or _SEVERAL.search(words)):
        return f"it returns {len(result)} values, and the task does not say which"
    return ""


def _variable(asked: Asked, observer: Observer) -> str:
    seen = observer.of(asked).value or Value(obstacle=UNSET)
    if isinstance(asked.node, ast.ClassDef):
        return "it is a class"
    if seen.obstacle:
        return seen.obstacle
    value, options = wire.decode(seen.data), asked.options
    reseeded = observer.of(asked, "with other seeds").value
    if _differ(reseeded, seen):
        unsteady = unsteady_columns(value, _decoded(observer.of(asked, "again").value))
        if not unsteady or _differ(reseeded, seen, unsteady):
            return RANDOM
        options["ignore_columns"] = unsteady
    _free_what_is_untold(asked, observer, value)
    options |= {"inputs": seen.inputs} if seen.inputs else {}
    return ""


def _free_what_is_untold(asked: Asked, observer: Observer, value: Any) -> None:
    """The order, and the names of columns, count only if students are told of them."""
    table, code = as_pandas(value), ast.unparse(asked.node)
    is_order_told = _ORDER.search(rule_of(asked))
    if isinstance(value, list | np.ndarray) and not is_order_told:
        asked.options |= {"ordered": False} if re.search(r"\b(unique|set)\(", code) else {}
    if not is_table(table):
        return
    code = "\n".join(block.source for block in asked.section.answers)
    if is_order_told and re.search(r"\.(sort|nlargest|nsmallest)", code):
        asked.options["ordered"] = True
    typed = {
        part.arg if isinstance(part, ast.keyword) else part.value
        for block in observer.original.blocks
        for node in (secret_code(block) if block.kind == "code" else [])
        for part in ast.walk(node)
        if isinstance(part, ast.keyword | ast.Constant)
    }
    headers = [data[:5000].partition(b"\n")[0] for data in observer.files.values()]
    tests = [test.source for test in observer.original.tests]
    known = "\n".join([*tests, *(each.decode(errors="replace") for each in headers)])
    told = given_text(observer.original.blocks)
    labels = [each for each in getattr(table, "columns", ()) if isinstance(each, str)]
    for label in (label for label in labels if label in typed):
        is_quoted = re.search(rf"[`'\"*]{re.escape(label)}[`'\"*]", told)
        if not is_quoted and not mentions(known, label):
            asked.options["any_column_names"] = True


def decide_on_data(asked: list[Asked], course: Course, cases: Cases) -> None:
    """An answer that varied data does not move, or must not, is hidden if it could be copied."""
    values = {
        each: [
            _last_value(case.student.answers_of(course.exercises[each.id]))
            for _, case in cases.trials(course.exercises[each.id])
        ]
        for each in asked
        if not each.function
    }
    picks = [each for each, seen in values.items() if all(map(_is_short, seen))]
    for each, seen in values.items():
        if len(seen) == 1 or _follows(each, picks):
            each.options["data"] = GIVEN
            if size(seen[0]) <= EASILY_COPIED and "inputs" not in each.options:
                each.options["hidden"] = True


def _follows(asked: Asked, picks: list[Asked]) -> bool:
    """A student may read a short answer off a table and type it, and so fix all that uses it."""
    fixed: set[str] = set()
    for block in (block for block in asked.section.original.blocks if block.kind == "code"):
        for node in mend(block.source)[1].body:
            names = set(names_set(node))
            is_used = any(getattr(part, "id", None) in fixed for part in ast.walk(node))
            fixed |= names if is_used else names & {p.name for p in picks if p.block is block}
        if block is asked.section.answers[-1]:
            break
    return asked.name in fixed


def _last_value(answers: list[Any]) -> Any:
    return wire.decode(answers[-1]) if isinstance(answers[-1], bytes) else None


def _is_short(value: Any) -> bool:
    is_number = isinstance(value, int | float)
    return isinstance(value, str) or (is_number and float(f"{value:.2g}") == value)


def _decoded(seen: Value | None) -> Any:
    return wire.decode(seen.data) if seen and seen.data else None


def _differ(one: Value | None, other: Value, ignored: list[Any] | None = None) -> bool:
    if one is None or one == other or one.obstacle or other.obstacle:
        return one != other
    try:
        matches(_decoded(one), _decoded(other), ignore_columns=ignored or [])
    except Mismatch:
        return True
    return False
