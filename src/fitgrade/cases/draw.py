"""Draws a course's cases, and records the reference on them."""

import contextlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from fitgrade import files, wire
from fitgrade.cases.proxies import CheckSide
from fitgrade.cases.recorded import FORMAT, Case, Cases, Recording, Trial
from fitgrade.cases.recording import (
    allows_objects,
    allows_rounding,
    record,
    require_replayable,
    signature,
    without_answers,
)
from fitgrade.cases.reference import Reference
from fitgrade.cases.sampling import authors_variations, draw_arguments, spread
from fitgrade.cases.settings import settings_of
from fitgrade.cases.sources import Interrupted
from fitgrade.cases.variations import VariedCheck, add_variations
from fitgrade.cases.wanted import wanted_by
from fitgrade.course.exercise import Arguments, Check, Data, Exercise, Varied
from fitgrade.course.folder import RECORDED, Course
from fitgrade.course.functions import Grown
from fitgrade.course.modules import MISTAKES
from fitgrade.course.tested import Tested
from fitgrade.errors import CourseError
from fitgrade.sandbox.launch import Launcher

Drawn = list[tuple[Arguments, int]]
"""Each case's arguments, and the number of its variation of the data files."""


def cases_for(
    course: Course, seed: int, kept: Path | None = None, launcher: Launcher | None = None
) -> Cases:
    """A handout's cases; else those `kept` for this course and seed; else new ones."""
    if not course.has_reference:
        if RECORDED not in course.files:
            raise CourseError(f"This course has neither reference/ nor {RECORDED}. Restore one.")
        return Cases.load(course.files[RECORDED], RECORDED)
    if kept and kept.exists():
        cases = Cases.load(kept.read_bytes(), str(kept))
        if (cases.fingerprint, cases.seed) == (course.fingerprint, seed):
            return cases
    cases = draw(course, seed, launcher=launcher)
    if kept:
        files.write(kept, cases.dump(), durable=True)
    return cases


def draw(
    course: Course,
    seed: int,
    *,
    mistakes: bool = True,
    hidden: bool = True,
    variations: int = 2,
    launcher: Launcher | None = None,
    reference_seed: int = 0,
    problems: dict[str, str] | None = None,
) -> Cases:
    """Without `hidden`, they are fit for a handout. `reference_seed` is for the solutions.

    An answer gets so many automatic `variations`: one, and a spare for code that crashes on that.
    An exercise that cannot be recorded is an error, unless there are `problems` to add it to.
    """
    wanted = wanted_by(course)
    for mistake in course.mistakes:
        if unknown := {id for id, _ in mistake.variants} - course.declared:
            raise CourseError(
                f"{MISTAKES}: {mistake.id} is a mistake of {min(unknown)}, which no grader "
                "declares. Correct the name, or drop an exercise by giving it 0 points."
            )
    with (
        Reference(course, wanted, launcher, reference_seed) as reference,
        course.disk.among_given(),
    ):
        recorder = _Recorder(reference, seed, hidden)
        recorder.record(variations)
        if recorder.problems and problems is None:
            raise CourseError("\n\n".join(dict.fromkeys(recorder.problems.values())))
        if problems is not None:
            problems |= recorder.problems
        recordings = {id: recorder.recording(each) for id, each in course.exercises.items()}
        # The judge can run a mistake itself only with a reference that needs no process.
        if mistakes and (not hidden or reference.is_apart or reference.variations):
            for each in reference.exercises:
                recordings[each.id].signatures = [
                    signature(reference, each, recorder.trials[each.id], *variant)
                    for variant in course.variants_of(each.id)
                ]
        every = [case for each in recordings.values() for some in each.checks for case in some]
        kept = sorted({case.variation for case in every} - {0})
        values = [recorder.values(number) for number in [0, *kept]]
        settings = settings_of(reference, with_answers=hidden)
    for case in every:  # more variations were drawn than are kept
        case.variation = case.variation and kept.index(case.variation) + 1
    return Cases(
        format=FORMAT,
        seed=seed,
        fingerprint=course.fingerprint,
        file_by_name=wanted.file_by_name,
        exercises=recordings,
        variables=wanted.variables,
        given=wanted.given,
        variations=[reference.variations[number - 1] for number in kept],
        values=values,
        settings=settings,
        blanks=wanted.blanks,
        unmoved=recorder.unmoved(),
    )


class _Recorder:
    def __init__(self, reference: Reference, seed: int, hidden: bool) -> None:
        self.reference, self.course = reference, reference.course
        self.seed, self.hidden = seed, hidden
        self.trials: dict[str, list[Trial]] = {}
        self._drawn: dict[Data | Varied, tuple[Drawn, Drawn]] = {}
        self.problems: dict[str, str] = {}
        self._recorded: dict[Check, list[Case]] = {}
        self._questions: dict[Varied, list[VariedCheck]] = defaultdict(list)

    def record(self, variations: int) -> None:
        """Variations come last, since which ones are kept depends on all the answers."""
        has_data = any(not name.endswith(".py") for name in self.course.given)
        for exercise in self.reference.exercises:
            try:
                self.reference.plain_values(exercise, 0)
                self._recorded |= {c: self._cases(exercise, c) for c in self._checks(exercise)}
            except CourseError as error:
                self.problems[exercise.id] = str(error)
            for check in self._checks(exercise):
                cases = self._recorded[check]
                if isinstance(check.data, Varied) and check.data.count and has_data:
                    self._questions[check.data].append(VariedCheck(exercise, check, cases))
        for data, questions in self._questions.items():
            if data.is_automatic:
                count = min(data.count, variations)
                add_variations(self.reference, data, questions, self.seed, count)

    def unmoved(self) -> list[str]:
        questions = [question for some in self._questions.values() for question in some]
        asked = {q.exercise.id for q in questions if not self._withholds(q.exercise)}
        moved = {q.exercise.id for q in questions if any(map(q.is_moved_by, q.cases[1:]))}
        return [id for id in self.course.exercises if id in asked - moved]

    def recording(self, exercise: Exercise) -> Recording:
        checks = self._checks(exercise)
        cases = [self._recorded[check] for check in checks]
        for check, some in zip(checks, cases, strict=True):
            samples = some[:2] + some[-1:]
            for case in samples:
                require_replayable(exercise, check, case)
            has_slack = all(allows_rounding(check, case) for case in samples)
            for case in some:
                case.allows_rounding, case.allows_objects = has_slack, allows_objects(check, case)
        self.trials[exercise.id] = [
            (check, case) for check, some in zip(checks, cases, strict=True) for case in some
        ]
        if self._withholds(exercise):
            cases = [
                [c if c.reference.steps else without_answers(c) for c in some] for some in cases
            ]
        return Recording(cases, [], self._withholds(exercise))

    def values(self, variation: int) -> dict[str, bytes]:
        """The reference's variables that are plain data, to stand in for a student's wrong ones."""
        found: dict[str, bytes] = {}
        for exercise in self.reference.exercises:
            if not self._withholds(exercise):
                found |= self.reference.plain_values(exercise, variation)
        return found

    def _checks(self, exercise: Exercise) -> list[Check]:
        if isinstance(exercise, Tested) or exercise.id in self.problems:
            return []
        return [check for check in exercise.checks if self.hidden or not check.hidden]

    def _withholds(self, exercise: Exercise) -> bool:
        return not self.hidden and any(check.hidden for check in exercise.checks)

    def _cases(self, exercise: Exercise, check: Check) -> list[Case]:
        if check.data not in self._drawn:
            self._drawn[check.data] = self._draw(exercise, check)
        first, drawn = self._drawn[check.data]
        chosen = first + spread(drawn, check.cases)
        return [record(self.reference, exercise, check, *each) for each in chosen]

    def _draw(self, exercise: Exercise, check: Check) -> tuple[Drawn, Drawn]:
        """The cases that every check on this data has, and those of which it may take some."""
        data, where = check.data, f'{exercise.grader}: the data of "{check.rule}"'
        if isinstance(data, Grown):
            return [], self._grown(exercise, data)
        if isinstance(data, Data):
            drawn = draw_arguments(data, self.seed, exercise.grader, where)
            return [(each, 0) for each in data.ladder], [(each, 0) for each in drawn]
        new = authors_variations(self.course, data, self.seed, exercise.grader, where)
        return [((), 0)], [((), self.reference.add_variation(files)) for files in new]

    def _grown(self, exercise: Exercise, data: Grown) -> Drawn:
        """Each case once, and only if the reference handles it."""
        kept: Drawn = []
        for arguments in {wire.encode(each): each for each in data.cases(self.seed)}.values():
            reference = CheckSide(self.reference.source(exercise, 0, "reference")).proxy
            with contextlib.suppress(Interrupted), np.errstate(all="ignore"):
                kept += [(arguments, 0)] if data.keeps(reference, arguments) else []
        if not kept:
            raise CourseError(
                f"{exercise.grader}: {exercise.id} has no example on which the solution gives one "
                f"steady result. Add one in a hidden file, as in {exercise.id}.example(…)."
            )
        return kept
