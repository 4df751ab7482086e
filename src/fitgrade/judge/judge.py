"""The judge of one submission: each exercise is judged when it is first asked for."""

from functools import partial

from fitgrade.cases.recorded import Cases
from fitgrade.cases.recording import record
from fitgrade.cases.reference import Reference
from fitgrade.course.exercise import Arguments, Exercise
from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.judge.attempt import Attempt, Failure
from fitgrade.judge.credit import Credits
from fitgrade.judge.examiner import Examiner
from fitgrade.judge.processes import Processes
from fitgrade.judge.readings import Help, Readings
from fitgrade.judge.shrink import shrink
from fitgrade.judge.verdicts import Judged, judged, of_class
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
        shrinks: bool = False,
    ) -> None:
        self.course, self.cases, self.work, self._shrinks = course, cases, work, shrinks
        self.processes = Processes(course, cases, work, launcher, containment)
        self._readings = Readings(course, cases, self.processes, work.live)
        self.credits = Credits(self._readings)
        self.examiner = Examiner(course, cases, work, self.processes.stage)

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *exception: object) -> None:
        self.processes.close()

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
            summary = "This is checked after you hand it in."
            most = points(exercise.points)
            verdict = Verdict(
                status="unmarked", score=0, max_score=most, summary=summary, message=summary
            )
            return Judged(verdict)
        if isinstance(exercise, Tested):
            return self._with_required_checks(exercise, self.examiner.judged(exercise))
        credit = self.credits.credit(exercise.id)
        return judged(self.course, self.cases, exercise, credit, partial(self._smaller, exercise))

    def _with_required_checks(self, question: Tested, tested: Judged) -> Judged:
        """A failed check costs the tests that read its answer, or all of them if none does."""
        result = tested
        for exercise in self.course.exercises.values():
            if exercise.part_of != question.id or not exercise.checks or not result.verdict.score:
                continue
            checked = self.judge_part(exercise)
            if checked.verdict.status == "passed":
                continue
            names = set(self.course.variables.get(exercise.id, [exercise.name]))
            lost = [test for test in question.tests if names.intersection(test.parameters)]
            score = min(result.verdict.score, question.earned({*(lost or question.tests)}))
            result = checked if result.verdict.status == "passed" else result
            result.verdict.score, result.verdict.max_score = points(score), points(question.points)
        return result

    def _smaller(self, exercise: Exercise, result: Attempt, failure: Failure) -> Failure:
        if not self._shrinks or not self.course.has_reference:
            return failure
        reference = Reference(self.course, self.cases.wanted, None)

        def try_case(arguments: Arguments) -> Failure | None:
            with self.course.disk.among_given():
                trial = failure.check, record(reference, exercise, failure.check, arguments)
            help = Help(result.stand_ins)
            failures = self._readings.attempt(exercise, [trial], help, result.place).failures
            return failures[0] if failures else None

        if reference.is_apart:
            return failure
        return shrink(failure, try_case, lambda: self.processes.seconds)
