"""Draws variations of the data files until the solution's answers move, and keeps few of them."""

import contextlib
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from fitgrade.cases.recorded import Case
from fitgrade.cases.recording import passes, record
from fitgrade.cases.reference import Reference
from fitgrade.cases.sources import Interrupted, Replayed
from fitgrade.course.exercise import Check, Exercise, Varied
from fitgrade.errors import CourseError
from fitgrade.files import Files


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

    @property
    def only_reads(self) -> bool:
        """Reading variables disturbs nothing, so one run can then answer for both sides."""
        steps = self.cases[0].student.steps + self.cases[0].reference.steps
        return all(step.target is None and step.arguments is None for step in steps)

    def is_moved_by(self, case: Case) -> bool:
        """Whether the answer that is right on the given data is no longer right."""
        given = self.cases[0].student
        if self.is_compared:
            return not passes(self.check, case, Replayed(given, given.answers))
        return case.student.answers_of(self.exercise) != given.answers_of(self.exercise)


def add_variations(
    reference: Reference, data: Varied, questions: list[VariedCheck], seed: int, count: int
) -> None:
    """Each question gets `count` variations that move its answer. All but the first are spare."""
    from fitgrade.cases.varied import sources  # only a course with data pays for pandas

    given = reference.course.given
    names = [data.file.removeprefix("exercises/")] if data.file else list(given)
    tables = {name: given[name] for name in names}
    variations = _Variations(reference, tables)
    found: list[dict[VariedCheck, Case]] = []
    for draw in range(2 * count + 2):  # not each draw moves each answer
        wanting = [q for q in questions if sum(q in moved for moved in found) < count]
        if not wanting:
            break
        # Categories are varied only for an answer that needs it, since code relies on them more.
        keeps_categories = draw == 0 or len(found[0]) == len(questions)
        rng = np.random.default_rng([seed % 2**64, draw])
        plan = partial(sources, rng=rng, keeps_categories=keeps_categories, half=draw % 2)
        found.append(variations.cases_that_move(_rearranged(tables, plan), wanting))
    found.sort(key=len, reverse=True)
    for question in questions:
        cases = [moved[question] for moved in found if question in moved][:count]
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


class _Variations:
    """Runs the solution on variations of some tables, each no further than it must."""

    def __init__(self, reference: Reference, tables: Files) -> None:
        self._reference, self._tables = reference, tables
        self._reversed = cache(self._add_reversed)
        self._ignores_order = cache(
            lambda question: self._passes_reversed(question, question.cases[0])
        )

    def cases_that_move(
        self, files: Files, questions: list[VariedCheck]
    ) -> dict[VariedCheck, Case]:
        if not files:
            return {}
        reference, moved = self._reference, dict[VariedCheck, Case]()
        number = reference.add_variation(files)
        last = reference.exercises.index(questions[-1].exercise)
        for index, exercise in enumerate(reference.exercises):
            if index > last and not moved:
                break
            reference.plain_values(exercise, number)  # while its run is at that place
            for question in (each for each in questions if each.exercise is exercise):
                check, in_one_run = question.check, question.only_reads
                with contextlib.suppress(CourseError):  # the solution itself does not run on it
                    case = record(reference, exercise, check, (), number, in_one_run)
                    if question.is_moved_by(case) and not self._is_tied(question, case):
                        moved[question] = case
        reference.close_runs()
        return moved

    def _is_tied(self, question: VariedCheck, case: Case) -> bool:
        """Equal measurements make ties, which two right answers may break in two ways.

        A tie shows as an answer that rests on the order of the rows, as it does not on given data.
        """
        if not question.is_compared or not self._ignores_order(question):
            return False
        return not self._passes_reversed(question, case)

    def _passes_reversed(self, question: VariedCheck, case: Case) -> bool:
        reference, exercise = self._reference, question.exercise
        number = self._reversed(case.variation)

        def run() -> bool:
            return passes(question.check, case, reference.source(exercise, number, "student"))

        key = "reversed", exercise.id, exercise.checks.index(question.check)
        try:
            return reference.kept(key, number, bool, run)
        except (CourseError, Interrupted):
            return False

    def _add_reversed(self, variation: int) -> int:
        from fitgrade.cases.varied import reversed_rows

        tables = {**self._tables, **self._reference.changed_files(variation)}
        return self._reference.add_variation(tables | _rearranged(tables, reversed_rows))
