"""`fitgrade audit --against`: who fails each question in earlier work, and how."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course
from fitgrade.course.tested import Tested
from fitgrade.errors import Unreadable
from fitgrade.files import Files
from fitgrade.judge.explain import lay_out
from fitgrade.judge.judge import Judge
from fitgrade.reports.terminal import some
from fitgrade.results.record import Verdict
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import choose

MOST_GROUPS, MOST_LINES, WIDTH = 4, 10, 110
_FOR_STUDENTS = "try it", "rule"
ONLY_CHECK, ONLY_TESTS = "pass the tests, but fail our check", "fail the tests, but pass our checks"


@dataclass
class Outcome:
    """Of one submission: for each question that it fails, in what way, and the verdict."""

    student: str
    failures: dict[str, tuple[str, Verdict]] = field(default_factory=dict)
    obstacle: str = ""


def outcome_of(
    course_files: Files,
    dump: bytes,
    launcher: Launcher,
    containment: Containment,
    student: str,
    files: Files,
) -> Outcome:
    """Each check is judged apart from the tests, whether the course requires it or not."""
    course, cases = Course(course_files, with_all_checks=True), Cases.load(dump, "the cases")
    for exercise in course.exercises.values():
        if not isinstance(exercise, Tested):  # the author may read why a hidden check fails
            exercise.checks = [replace(check, hidden=False) for check in exercise.checks]
    outcome = Outcome(student)
    try:
        work = choose(files, cases.wanted)
    except Unreadable as error:
        return Outcome(student, obstacle=str(error))
    with Judge(course, cases, work, launcher, containment) as judge:
        for name, (first, *_) in course.parts.items():
            if not first.checks:
                continue
            judged = (
                judge.verdicts.judged(first) if isinstance(first, Tested) else judge.judge(name)
            )
            outcome.obstacle = outcome.obstacle or next(iter(judged.obstacles), "")
            parts = [each for each in course.exercises.values() if each.part_of == name]
            verdicts = (judge.judge_part(part).verdict for part in parts)
            ours = next((verdict for verdict in verdicts if verdict.status != "passed"), None)
            if judged.verdict.status != "passed":
                way = ONLY_TESTS if parts and not ours else "fail"
                outcome.failures[name] = way, judged.verdict
            elif ours:
                outcome.failures[name] = ONLY_CHECK, ours
    return outcome


def report(course: Course, outcomes: list[Outcome]) -> Iterator[str]:
    for name in (name for name, parts in course.parts.items() if parts[0].checks):
        groups: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        unstarted = 0
        for outcome in (each for each in outcomes if name in each.failures):
            way, verdict = outcome.failures[name]
            if verdict.status in ("not-started", "blocked") and way != ONLY_CHECK:
                unstarted += 1
            else:
                groups[way, verdict.behaviour or verdict.summary].append(outcome)
        failed = sum(map(len, groups.values()))
        count = f"{failed} of {len(outcomes) - unstarted} fail" if failed else "none fails"
        yield f"{name}: {count}" + (f" ({unstarted} did not get this far)" if unstarted else "")
        ranked = sorted(groups, key=lambda key: (key[0] != ONLY_CHECK, -len(groups[key])))
        for way, alike in ranked[:MOST_GROUPS]:
            group = groups[way, alike]
            yield f"  {len(group)} {way}: {some([each.student for each in group], 6)}"
            yield textwrap.indent(_example(group[0].failures[name][1]), "    ")
        if rest := [each.student for key in ranked[MOST_GROUPS:] for each in groups[key]]:
            yield f"  {len(rest)} fail in other ways: {some(rest, 6)}"
    yield from (f"Look at {each.student}: {each.obstacle}" for each in outcomes if each.obstacle)


def _example(verdict: Verdict) -> str:
    code = [line for line in verdict.code.splitlines() if line.strip()][-3:]
    lines = lay_out([row for row in verdict.rows if row[0] not in _FOR_STUDENTS]).splitlines()
    shown = [*lines[:MOST_LINES], *(f"| {line.strip()}" for line in code)]
    return "\n".join(line[:WIDTH] for line in shown)
