"""The judge of one submission. The first verdict that is asked for starts its run."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from fitgrade.cases.pauses import Pauses
from fitgrade.cases.recorded import Cases
from fitgrade.cases.recording import record
from fitgrade.cases.reference import Reference
from fitgrade.course.exercise import Arguments, Exercise
from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.judge import explain
from fitgrade.judge.attempt import Attempt, Failure
from fitgrade.judge.credit import Credits
from fitgrade.judge.repairs import Repairs
from fitgrade.judge.runs import Runs
from fitgrade.judge.sessions import Sessions
from fitgrade.judge.shrink import shrink
from fitgrade.judge.verdicts import Judged, Verdicts, of_class
from fitgrade.judge.written import left_for_a_person
from fitgrade.results.record import Verdict, points
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import Work


class Judge:
    def __init__(
        self,
        course: Course,
        cases: Cases,
        work: Work,
        launcher: Launcher,
        containment: Containment,
        *,
        only: Iterable[str] | None = None,
        shrinks: bool = False,
        repairs: bool = False,
        sessions: Sessions | None = None,
    ) -> None:
        """The run takes all the exercises, or `only` these. Any other is tried when asked for."""
        self.course, self.cases, self.work, self._shrinks = course, cases, work, shrinks
        self.sessions = sessions or Sessions(course, cases, work, launcher, containment)
        reused = [id for s in cases.settings.values() for id, names in s.reused.items() if names]
        self.runs = Runs(course, cases, Pauses(course, cases.wanted, work, reused), self.sessions)
        names = set(course.exercises if only is None else only)
        expected = [e for e in course.exercises.values() if names & {e.id, e.name, e.part_of}]
        self.credits = Credits(self.runs, expected)
        self.verdicts = Verdicts(self.runs, self.credits, self._smaller)
        self._repairs = None
        if repairs and course.settings.find_repairs:
            judge_of = partial(Judge, course, cases, launcher=launcher, containment=containment)
            self._repairs = Repairs(self.runs, self.credits, self.sessions, judge_of)

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *exception: object) -> None:
        self.sessions.close()

    def judge(self, name: str) -> Judged:
        """An exercise, or a class with all its methods."""
        parts = self.course.parts[name]
        if parts[0].id == name:
            return self.judge_part(parts[0])
        return of_class({part.id.partition(".")[2]: self.judge_part(part) for part in parts})

    def judge_part(self, exercise: Exercise) -> Judged:
        if isinstance(exercise, Marked):
            return left_for_a_person(self.course, exercise, self.work)
        if not exercise.checks:  # in a handout, since all of them are hidden
            blank = Verdict(status="unmarked", score=0, max_score=points(exercise.points))
            return Judged(
                explain.worded(blank, "unmarked", "This is checked after you hand it in.")
            )
        judged = self.verdicts.judged(exercise)
        is_wrong = judged.verdict.status in ("failed", "crashed", "timed-out")
        if self._repairs and is_wrong and not judged.obstacles:
            judged = self._repairs.with_line(exercise, judged)
        return (
            self._with_required_checks(exercise, judged) if isinstance(exercise, Tested) else judged
        )

    def _with_required_checks(self, question: Tested, result: Judged) -> Judged:
        """A failed check costs the tests that read its answer, or all of them if none does."""
        for exercise in self.course.exercises.values():
            if exercise.part_of != question.id or not exercise.checks or not result.verdict.score:
                continue
            checked, verdict = self.judge_part(exercise), result.verdict
            if checked.verdict.status != "passed":
                names = set(self.course.variables.get(exercise.id, [exercise.name]))
                lost = [test for test in question.tests if names.intersection(test.parameters)]
                score = min(verdict.score, question.earned({*(lost or question.tests)}))
                shown = checked.verdict if verdict.status == "passed" else verdict
                verdict = replace(shown, score=points(score), max_score=verdict.max_score)
            result = Judged.joined(verdict, [result, checked])
        return result

    def _smaller(self, exercise: Exercise, result: Attempt, failure: Failure) -> Failure:
        if not self._shrinks or not self.course.has_reference:
            return failure
        reference = Reference(self.course, self.cases.wanted, None)

        def try_case(arguments: Arguments) -> Failure | None:
            with self.course.disk.among_given():
                trial = failure.check, record(reference, exercise, failure.check, arguments)
            return self.runs.try_case(exercise, result, trial)

        if reference.is_apart:
            return failure
        return shrink(failure, try_case, lambda: self.sessions.budget.seconds)
