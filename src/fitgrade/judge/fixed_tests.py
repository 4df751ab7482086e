"""Words the failure of a fixed test."""

import re

from msgspec.structs import replace

from fitgrade import wire
from fitgrade.cases.fixed_tests import TestOutcome
from fitgrade.course.folder import Course
from fitgrade.course.tested import FixedTest
from fitgrade.judge import explain
from fitgrade.judge.attempt import Attempt
from fitgrade.results.record import Status, Verdict
from fitgrade.sandbox.process import TimedOut
from fitgrade.sandbox.protocol import Error

_SAYS_NOTHING = re.compile(r"(?s)It shows (.*\n)?(np\.)?False_?, not True\.")


def failed_test(course: Course, verdict: Verdict, result: Attempt) -> Verdict:
    failed = {test: each for test, each in result.tests.items() if each.problem}
    if not failed:
        share = "part of the points" if verdict.score else "no points"
        texts = [each.printed for test, each in result.tests.items() if not test.hidden]
        rows = [] if result.is_secret else explain.printed("".join(texts))
        return explain.worded(verdict, "failed", f"Its test gives it {share}.", rows)
    test = next((test for test in failed if not test.hidden), None)
    if test is None:
        is_late = any(isinstance(each.problem, TimedOut) for each in failed.values())
        return explain.worded(
            verdict, "timed-out" if is_late else "failed", "It fails a hidden test."
        )
    outcome, problem = failed[test], failed[test].problem
    rows = [("test", line)] if (line := _line(course, test, outcome)) else []
    rows += [] if result.is_secret else _sides(outcome) + explain.printed(outcome.printed)
    rows += [("hint", test.hint)] if test.hint else []
    verdict = replace(verdict, hint=test.hint)
    if not isinstance(problem, Error):
        status: Status = "timed-out" if isinstance(problem, TimedOut) else "crashed"
        return explain.worded(verdict, status, f"It {problem}.", rows)
    if problem.kind == "AssertionError" and not problem.label:
        said = "" if _SAYS_NOTHING.match(problem.text) else problem.text.strip()[:500]
        summary, _, more = (said or "A test fails.").partition("\n")
        return explain.worded(verdict, "failed", summary, ([("says", more)] if more else []) + rows)
    status = "crashed" if outcome.is_students_error else "failed"
    return explain.worded(verdict, status, problem.summary, explain.locate(problem) + rows)


def _sides(outcome: TestOutcome) -> explain.Rows:
    if len(outcome.sides) != 2:
        return []
    shown = explain.show_both(*(wire.decode(value) for _, value in outcome.sides))
    return [
        (label, value if text == value else f"{text[:100]} is {value}")
        for label, (text, _), value in zip(["left", "right"], outcome.sides, shown, strict=True)
    ]


def _line(course: Course, test: FixedTest, outcome: TestOutcome) -> str:
    if test.is_inside:
        return str(test.function().code).strip()[:600]
    lines = course.files[test.function.__code__.co_filename].splitlines()
    return lines[outcome.line - 1].decode(errors="replace").strip()[:300] if outcome.line else ""
