"""Puts a failure into words that a first-year student can act on."""

import os
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from fitgrade import wire
from fitgrade.course.compare import Mismatch, Unmet, distance, is_undefined, listed, numbers
from fitgrade.course.growing import size
from fitgrade.course.tables import describe, is_table
from fitgrade.judge.attempt import Failure, right_before_the_limit
from fitgrade.judge.diagnose import Diagnosis, is_crash, unset_attributes
from fitgrade.judge.pasting import paste
from fitgrade.results.record import Pairs, Plot, Row, Status, Verdict
from fitgrade.sandbox.process import Stopped
from fitgrade.sandbox.protocol import Error

BY_HAND = 24  # numbers
MOST_ITEMS, LONGEST_VALUE = 12, 300  # of a list that is shown whole, and characters
LONGEST_CALL = 1500  # characters
FARTHEST = 1e300  # in a plot; the difference of two heights must not overflow
Rows = list[Row]


def simplest(failures: list[Failure]) -> Failure:
    """The failure to show: misconduct or a stop if there is any, else the first small one."""

    def order(failure: Failure) -> tuple[bool, bool, bool, int]:
        outcome = failure.outcome
        shortcut = bool(outcome and outcome.shortcut)
        grave = not outcome or outcome.changed_input
        return (
            not shortcut,
            not grave,
            failure.check is not failures[0].check,
            max(case_size(failure), BY_HAND),
        )

    return min(failures, key=order)


def case_size(failure: Failure) -> int:
    return size(wire.decode(failure.case.arguments))


def summarise(failure: Failure, diagnosis: Diagnosis | None) -> str:
    match failure.problem:
        case Stopped() as stopped:
            return f"It {stopped}."
        case _ if diagnosis and unset_attributes(failure):
            return _sets_nothing(failure)
        case _ if diagnosis and diagnosis.mistake:
            return f"Mistake: {diagnosis.mistake}."
        case Error() as error:
            return error.summary
        case Unmet() as unmet:
            return unmet.note
        case Mismatch(actual=None) if failure.case.student.steps[0].arguments is not None:
            return "It gave None. Is a `return` missing?"
    return f"It breaks the rule: {failure.check.rule}"


def _sets_nothing(failure: Failure) -> str:
    """As in "fit sets no `w` and `b`.", after the last call before they were read."""
    names, caller = unset_attributes(failure), "It"
    for step in failure.case.student.steps:
        if step.name in names:
            break
        if step.arguments is not None:
            caller = step.name
    return f"{caller} sets no {' and '.join(f'`{name}`' for name in names)}."


def locate(error: Error) -> Rows:
    rows = [("where", f"{error.place}\n{error.source[:200]}")] if error.label else []
    if cause := error.cause:
        rows.append(("because", f"{cause.place} fails: {cause.summary}\n{cause.source[:200]}"))
    if error.version:
        rows.append(("note", f"This is {error.version[:60]}. Another version may differ."))
    return rows


@np.errstate(all="ignore")
def evidence(failure: Failure, others: list[Failure], diagnosis: Diagnosis | None) -> Rows:
    check, problem, outcome = failure.check, failure.problem, failure.outcome
    arguments = zip(check.parameters, wire.decode(failure.case.arguments), strict=False)
    given = [f"{name} = {show(value)}" for name, value in arguments if name != "_"]
    if failure.case.variation:
        given.insert(0, "the course's data, with other numbers in it")
    rows = [("input", "\n".join(given))] if given else []
    named = diagnosis is not None and diagnosis.mistake is not None  # the summary is then its name
    if outcome and outcome.shortcut:
        path = outcome.shortcut[:200].split(".")
        library, function = path[0], path[-1]
        private = function == "wrapper" or function.startswith("_")
        rows = [("called", library if private else f"{function}, from {library}")]
    elif isinstance(problem, Stopped) and problem.stuck:
        rows += locate(problem.stuck.error) + printed(problem.stuck.printed)
    elif isinstance(problem, Unmet):
        rows += [("rule", check.rule)] + ([("yours", problem.note)] if named else [])
    elif isinstance(problem, Mismatch):
        rows += [("rule", check.rule)] if named else []
        rows += _comparison(problem) + _undefined(problem, outcome.undefined if outcome else None)
    elif isinstance(problem, Error) and is_crash(failure):
        rows += locate(problem) + ([("raised", problem.summary)] if named else [])
        if problem.kind == "NotImplementedError":
            rows.append(("hint", "Once your answer is written, delete the `raise` line."))
    rows += printed(outcome.printed if outcome else "")
    is_large = case_size(failure) > BY_HAND
    if is_large and (count := right_before_the_limit(others)):
        rows.append(("note", f"It was right on the {count} cases before. Is it only too slow?"))
    elif is_large and not diagnosis:
        rows.append(("note", "The tiny cases did not show it. What is different about this one?"))
    if diagnosis and diagnosis.hint:
        rows.append(("hint", diagnosis.hint))
    elif isinstance(problem, Mismatch) and numbers(problem.actual) is not None:
        broken = dict.fromkeys(f.check.rule for f in others if f.check is not check and _shows(f))
        rows += [("breaks", rule) for rule in list(broken)[:2]]
    call = paste(failure.case.student.steps)
    return rows + ([("try it", call)] if 0 < len(call) <= LONGEST_CALL else [])


def printed(text: str) -> Rows:
    lines = text[:2000].strip().splitlines()[:8]
    return [("printed", "\n".join(lines))] if lines else []


def _undefined(mismatch: Mismatch, source: Error | None) -> Rows:
    values = numbers(mismatch.actual)
    if not source or values is None or np.isfinite(values).all():
        return []
    return [("made by", f"{source.text[:100]}, in {source.place}\n{source.source[:200]}")]


def _shows(failure: Failure) -> bool:
    """Whether it shows a law to be broken. A crash, a NaN or another shape shows nothing."""
    problem = failure.problem
    if not isinstance(problem, Mismatch):
        return False
    pair = [problem.actual, problem.expected]
    is_other_shape = numbers(problem.expected) is not None and numbers(pair) is None
    return not is_other_shape and not is_undefined(pair)


def _comparison(mismatch: Mismatch) -> Rows:
    label = f"{mismatch.what} = " if mismatch.what else ""
    wanted = f"{mismatch.what} {mismatch.relation}".lstrip() if mismatch.relation else label
    right, own = show_both(mismatch.expected, mismatch.actual, mismatch.allowed)
    rows = [("expected", wanted + right), ("yours", label + own)]
    if mismatch.note:
        return [*rows, ("differs" if is_table(mismatch.expected) else "note", mismatch.note)]
    if isinstance(mismatch.actual, wire.Opaque):
        return [*rows, ("note", "That is not plain data, so it cannot be passed to the check.")]
    actual, expected = numbers(mismatch.actual), numbers(mismatch.expected)
    if actual is not None and expected is not None:
        if actual.shape != expected.shape or not distance(actual, expected):
            wanted, yours = _shape(mismatch.expected), _shape(mismatch.actual)
            rows += [("shape", f"expected {wanted}, yours is {yours}")] if wanted != yours else []
        elif distance(actual, expected) < 20 * mismatch.allowed:
            rows.append(("note", "Close, but not close enough. Is something rounded or cut short?"))
        elif actual.size > 8:
            at = np.unravel_index(np.argmax(np.abs(actual - expected)), actual.shape)
            rows.append(
                (f"at {list(map(int, at))}", f"{show(actual[at])}, not {show(expected[at])}")
            )
    return rows


def _shape(value: Any) -> str:
    if isinstance(value, list | tuple):
        inner = f", each {_shape(value[0])}" if value and not np.isscalar(value[0]) else ""
        return f"a {type(value).__name__} of length {len(value)}{inner}"
    return str(np.shape(value) or "a single number")


def worded(verdict: Verdict, status: Status, summary: str, evidence: Sequence[Row] = ()) -> Verdict:
    rows = [("", summary), *evidence]
    return replace(verdict, status=status, summary=summary, rows=rows, message=lay_out(rows))


def lay_out(rows: Rows) -> str:
    """In columns, for a terminal."""
    lines = []
    for label, text in rows:
        wrapped = text if label in ("try it", "input") or "\n" in text else textwrap.fill(text, 76)
        lines.append(f"  {label:<9} " + wrapped.replace("\n", "\n" + " " * 12) if label else text)
    return "\n".join(lines)


def show(value: Any) -> str:
    return _cut(_text(value), 0, LONGEST_VALUE * (2 if is_table(value) else 1))


def show_both(expected: Any, actual: Any, allowed: float = 0) -> tuple[str, str]:
    """Long values are cut around their first difference."""
    if is_table(expected) or is_table(actual):
        return show(expected), show(actual)
    right, own, first = listed(expected), listed(actual), 0
    if isinstance(right, list) and isinstance(own, list):
        alike = (a == b or distance(a, b) <= allowed for a, b in zip(right, own, strict=False))
        first = next((n for n, same in enumerate(alike) if not same), min(len(right), len(own)))
    one, other = _text(expected, max(0, first - 3)), _text(actual, max(0, first - 3))
    if max(len(one), len(other)) <= LONGEST_VALUE:
        return one, other
    start = max(0, len(os.path.commonprefix([one, other])) - 30)
    return _cut(one, start, 70), _cut(other, start, 70)


def _text(value: Any, start: int = 0) -> str:
    """Of a long list, only some items from `start` on."""
    if is_table(value):
        return describe(value)
    if isinstance(value, np.random.Generator):
        return "a NumPy Generator"
    if not (isinstance(value, list | tuple) and any(map(is_table, value))):
        value = listed(value)
    if isinstance(value, list | tuple):
        if len(value) <= MOST_ITEMS:
            return f"[{', '.join(map(_text, value))}]"
        skipped = [f"... from [{start}]"] if start else []
        items = [*skipped, *map(_text, value[start : start + 6]), f"... {len(value)} in all"]
        return f"[{', '.join(items)}]"
    if isinstance(value, float):
        return "0" if abs(value) < 1e-13 else f"{value:.7g}"
    return repr(value)


def _cut(text: str, start: int, length: int) -> str:
    end = start + length
    return "..." * (start > 0) + text[start:end] + "..." * (end < len(text))


def plot(failure: Failure) -> Plot | None:
    if not isinstance(failure.problem, Mismatch) or not failure.problem.plot:
        return None
    x, y, yours, right = failure.problem.plot()
    grid = np.linspace(np.min(x), np.max(x), 60)

    with np.errstate(all="ignore"):
        return Plot(_pairs(x, y), _pairs(grid, yours(grid)), _pairs(grid, right(grid)))


def _pairs(xs: np.ndarray, ys: np.ndarray) -> Pairs:
    """Points that JSON can hold: an infinite height is the farthest one, and NaN is left out."""
    both = np.column_stack([xs, np.clip(ys, -FARTHEST, FARTHEST)])[:200]
    return [(round(x, 5), round(y, 5)) for x, y in both.tolist() if not np.isnan(y)]
