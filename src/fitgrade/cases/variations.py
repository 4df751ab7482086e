"""Draws variations of the data files until the solution's answers move, and keeps few of them."""

import contextlib
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from fitgrade.cases.recorded import Case
from fitgrade.cases.recording import passes, record
from fitgrade.cases.reference import Reference
from fitgrade.cases.sources import Replayed
from fitgrade.course.exercise import Check, Exercise, Varied
from fitgrade.errors import CourseError
from fitgrade.files import Files

FURTHER_DRAWS = 3  # beyond the count that is asked for, while an answer has not moved


@dataclass(eq=False)
class VariedCheck:
    """A check on varied data, with its cases. The first is on the data as it is given."""

    exercise: Exercise
    check: Check
    cases: list[Case]

    @property
    def is_compared(self) -> bool:
        """With the solution's own answer, and not only with other answers."""
        return bool(self.cases[0].reference.answers_of(self.exercise))

    def is_moved_by(self, case: Case) -> bool:
        """Whether the answer that is right on the given data is no longer right."""
        given = self.cases[0].student
        if self.is_compared:
            return not passes(self.check, case, Replayed(given, given.answers))
        return case.student.answers_of(self.exercise) != given.answers_of(self.exercise)


def add_variations(
    reference: Reference, data: Varied, questions: list[VariedCheck], seed: int
) -> None:
    """Each question gets one variation that moves its answer, and spare ones that do too."""
    from fitgrade.cases.varied import sources  # only a course with data pays for pandas

    given = reference.course.given
    names = [data.file.removeprefix("exercises/")] if data.file else list(given)
    tables = {name: given[name] for name in names}
    order_dependent = cache(
        lambda: _order_dependent(reference, {q: q.cases[0] for q in questions}, tables)
    )
    found: list[dict[VariedCheck, Case]] = []
    for draw in range(data.count + FURTHER_DRAWS):
        lacking = [q for q in questions if not any(q in moved for moved in found)]
        if draw >= data.count and not lacking:
            break
        # Categories are varied only for an answer that needs it, since code relies on them more.
        keeps_categories = draw == 0 or (not lacking and all(q in found[0] for q in questions))
        rng = np.random.default_rng([seed % 2**64, draw])
        files = _rearranged(tables, partial(sources, rng=rng, keeps_categories=keeps_categories))
        moved = _moved_by(reference, files, questions) if files else {}
        # Equal measurements make ties, which two right answers may break in two ways.
        if tied := _order_dependent(reference, moved, tables | files):
            tied -= order_dependent()
        found.append({question: case for question, case in moved.items() if question not in tied})
    found.sort(key=len, reverse=True)
    for question in questions:
        cases = [moved[question] for moved in found if question in moved][: data.count]
        for case in cases[1:]:
            case.is_spare = True
        question.cases += cases[: question.check.cases]


def _rearranged(tables: Files, plan: Any) -> dict[str, bytes]:
    """The files that change. One that cannot be read as a table does not."""
    from fitgrade.cases.table_files import rearranged

    changed = {}
    for name, data in tables.items():
        with contextlib.suppress(Exception):  # each format's library has errors of its own
            changed[name] = rearranged(name, data, plan)
    return {name: data for name, data in changed.items() if data != tables[name]}


def _moved_by(
    reference: Reference, files: dict[str, bytes], questions: list[VariedCheck]
) -> dict[VariedCheck, Case]:
    reference.variations.append(files)
    number, moved = len(reference.variations), {}
    for exercise in reference.course.exercises.values():
        reference.plain_values(exercise, number)  # while its run is at that place
        for question in (each for each in questions if each.exercise is exercise):
            with contextlib.suppress(CourseError):  # the solution itself does not run on it
                case = record(reference, exercise, question.check, (), number)
                if question.is_moved_by(case):
                    moved[question] = case
    reference.close_runs(number)
    return moved


def _order_dependent(
    reference: Reference, cases: dict[VariedCheck, Case], tables: Files
) -> set[VariedCheck]:
    """The questions whose answer is another when the rows of these tables are reversed."""
    from fitgrade.cases.varied import reversed_rows

    compared = {question: case for question, case in cases.items() if question.is_compared}
    if not compared:
        return set()
    reference.variations.append({**tables, **_rearranged(tables, reversed_rows)})
    dependent = set(compared)
    for question, case in compared.items():
        with contextlib.suppress(CourseError):
            source = reference.source(question.exercise, len(reference.variations), "student")
            if passes(question.check, case, source):
                dependent.remove(question)
    reference.close_runs(len(reference.variations))
    return dependent
