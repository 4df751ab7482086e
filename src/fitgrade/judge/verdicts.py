"""Decides each exercise's verdict, carrying errors forward as a person would."""

from collections.abc import Callable
from functools import cache, cached_property, partial

from msgspec.structs import replace

from fitgrade.cases.draw import record
from fitgrade.cases.recorded import Cases
from fitgrade.course.exercise import Arguments
from fitgrade.course.folder import Course
from fitgrade.errors import CourseError
from fitgrade.judge import explain
from fitgrade.judge.attempt import Attempt, Failure, Trial, attempt
from fitgrade.judge.diagnose import behaviour, diagnose, is_crash, observed
from fitgrade.judge.shrink import shrink
from fitgrade.notebook.choose import Work, choose
from fitgrade.results.record import Status, Verdict, points
from fitgrade.run.launch import Launcher
from fitgrade.run.limits import Containment
from fitgrade.run.process import TimedOut
from fitgrade.run.protocol import Answer, Ask, Error
from fitgrade.run.session import Session


class Judge:
    """Verdicts on one submission, each worked out when it is first asked for."""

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
        self.course, self.cases, self._shrinks = course, cases, shrinks and course.has_reference
        ids = [id for id, exercise in course.exercises.items() if exercise.name in cases.homes]
        counts = cases.argument_counts()
        self._open = lambda work: Session(
            work, cases.homes, ids, counts, course.settings.preload, launcher, containment
        )
        self.session = self._open(work)
        self.lacking: set[str] = set()  # packages without which some answer could not be judged
        self.contested: set[str] = set()  # failed exercises that are defined in another way too
        self.turned_back: set[str] = set()  # those that pass only as they were written
        self._fatal: set[str] = set()
        self.alone = cache(self._alone)
        self._helped = cache(self._with_stand_ins)
        self._part = cache(self._part_verdict)

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *exception: object) -> None:
        self.session.close()
        if "_reference" in vars(self):
            self._reference.close()
        del self.alone, self._helped, self._part  # their cycles would keep the files in memory

    def verdict(self, name: str) -> Verdict:
        """A class reports its first failing part, and the points of all its parts."""
        parts = {part.id: self._part(part.id) for part in self.course.parts[name]}
        if name in parts:
            return parts[name]
        failing = [id for id, part in parts.items() if part.status != "passed"]
        id = (failing or [id for id in parts if parts[id].causes] or list(parts))[0]
        shown, method = parts[id], id.partition(".")[2]
        statuses = {id.partition(".")[2]: part.status for id, part in parts.items()}
        overview = ", ".join(f"{method} {status}" for method, status in statuses.items())
        if shown.message and len(set(statuses.values())) + bool(shown.causes) > 1:
            shown = replace(
                shown,
                summary=f"{method}: {shown.summary}",
                message=explain.lay_out(f"{method}: {shown.message}", [("parts", overview)]),
            )
        return replace(
            shown,
            score=points(sum(part.score for part in parts.values())),
            max_score=points(self.course.points[name]),
            code="\n".join(part.code for part in parts.values() if part.code),
            parts=statuses,
        )

    @cached_property
    def _reference(self) -> Session:
        # In a process of its own, under the same limits: the student chooses its arguments.
        return self._open(choose(self.course.files_in("reference"), self.cases.homes))

    def _attempt(self, id: str, stand_ins: set[str], trials: list[Trial] | None = None) -> Attempt:
        exercise = self.course.exercises[id]
        if trials is None:
            recorded = self.cases.exercises.get(id)
            if not recorded or len(recorded.checks) != len(exercise.checks):
                raise CourseError(f"{exercise.grader} differs from the recorded cases. Restore it.")
            pairs = zip(exercise.checks, recorded.checks, strict=True)
            trials = [(check, case) for check, cases in pairs for case in cases]
        broken = self._fatal - {id, *exercise.combines}
        run = partial(attempt, self.session, exercise, trials, stand_ins, broken, self._lend)
        result = run(as_written=False)
        if result.passed or not (changes := self._later_changes(id, result)):
            return result
        again = run(as_written=True)
        if not again.passed and (again.crashed or not result.crashed):
            result.remarks = changes
            return result
        for change in changes:
            self.session.note(f"{change} It is checked as it was written.")
        self.turned_back |= {id} if again.passed else set()
        return again

    def _later_changes(self, id: str, result: Attempt) -> list[str]:
        """What other code has done that may have broken a right answer."""
        changes = []
        for called in sorted(({id} | result.uses) - result.stand_ins):
            definition = self.session.definition(called)
            if names := ", ".join(definition.rebound)[:200]:
                changes.append(
                    f"{definition.label[:200]}: {called.partition('.')[0]} uses {names}, "
                    "which has another value elsewhere."
                )
        kinds = {f.problem.kind for f in result.failures if isinstance(f.problem, Error)}
        if any(kind.endswith(("Warning", "FloatingPointError")) for kind in kinds):
            changes.append(f"{id} meets a warning that is set to be an error.")
        return changes

    def _lend(self, ask: Ask) -> Answer:
        return self._reference.ask(ask)

    def _alone(self, id: str) -> Attempt:
        if not self.course.exercises[id].combines and not self.session.definition(id).started:
            return Attempt(started=False)
        result = self._attempt(id, set())
        if result.stopped and not isinstance(result.stopped, TimedOut):
            result = self._attempt(id, set())  # the system may have killed it, through no fault
        if result.stopped:
            self._fatal.add(id)
        return result

    def _causes(self, id: str, uses: set[str]) -> set[str]:
        """The failed exercises among those that it called, unless they call it in turn."""
        others = sorted(uses - set(self.course.exercises[id].combines))
        return {u for u in others if not self.alone(u).passed and not _calls(u, id, self.alone)}

    def _with_stand_ins(self, id: str) -> Attempt:
        result = self.alone(id)
        while not result.passed and self.course.has_reference:
            if not (more := self._causes(id, result.uses) - result.stand_ins):
                break
            uses, result = result.uses, self._attempt(id, result.stand_ins | more)
            result.uses |= uses
        return result

    def _part_verdict(self, id: str) -> Verdict:
        exercise = self.course.exercises[id]
        verdict = Verdict(status="passed", score=0, max_score=points(exercise.points))

        def say(status: Status, summary: str, rows: explain.Rows | None = None) -> Verdict:
            message = explain.lay_out(summary, rows or [])
            return replace(verdict, status=status, summary=summary, message=message)

        def roots(ids: set[str]) -> list[str]:
            failed = [each for each in sorted(ids) if self._part(each).status != "passed"]
            return [each for each in failed if self._part(each).status != "blocked"] or failed

        if not exercise.combines:
            definition = self.session.definition(id)
            verdict.code = definition.code[:10_000]
            verdict.file, verdict.line = definition.label[:200] or None, definition.line or None
            if not definition.started and (error := definition.error):
                self._place(verdict, id, error)
                return say("crashed", error.summary, explain.locate(error))
            if not definition.started:
                return say("not-started", "Not started.")
        elif causes := roots(set(exercise.combines)):
            verdict.causes = causes
            return say("blocked", f"Waits for {' and '.join(causes)}.")

        result = self._helped(id)
        if any(_calls(other, id, self._helped) for other in sorted(result.stand_ins)):
            result = self.alone(id)  # a circle that showed only once the reference stood in
        verdict.causes = roots(result.stand_ins)
        if result.passed:
            verdict.score = verdict.max_score
            fixed = f"{' and '.join(verdict.causes)} {'are' if verdict.causes[1:] else 'is'} fixed"
            return say("passed", f"Right, once {fixed}.") if verdict.causes else verdict
        if not self.course.has_reference and (causes := roots(self._causes(id, result.uses))):
            verdict.causes = causes
            return say("blocked", f"Waits for {' and '.join(causes)}, which it calls.")

        failure = self._to_show(id, result)
        signatures = self.cases.exercises[id].signatures
        diagnosis = diagnose(result.failures, signatures, exercise.symptoms, verdict.code)
        if isinstance(failure.problem, Error):
            self._place(verdict, id, failure.problem)
            diagnosis = observed(verdict.mistake) if verdict.mistake else diagnosis
        if diagnosis:
            verdict.mistake, verdict.hint = diagnosis.mistake, diagnosis.hint
            verdict.score = points(diagnosis.share * exercise.points)
        if not verdict.mistake and not result.stopped:
            verdict.behaviour = behaviour(result.failures)
        verdict.plot = explain.plot(failure)
        rows = explain.evidence(failure, result.failures, diagnosis)
        if not exercise.combines and (rivals := "; ".join(definition.rivals)[:200]):
            self.contested.add(id)
            graded = f"{definition.label[:200]}, line {definition.line}"
            rows.append(("note", f"It is defined in {rivals} too. {graded} is graded."))
        rows += [("note", remark) for remark in result.remarks]
        if verdict.causes:
            rows.append(("note", f"Checked with a right {' and '.join(verdict.causes)}."))
        if circle := [u for u in sorted(self._helped(id).uses) if _calls(u, id, self._helped)]:
            rows.append(("note", f"{id} and {' and '.join(circle)} call each other."))
        return say(_status(failure), explain.summarise(failure, diagnosis), rows)

    def _place(self, verdict: Verdict, id: str, error: Error) -> None:
        if error.label:
            verdict.file, verdict.line = error.label[:200], error.line
        if error.missing and f"{error.missing}.*" in self.course.exercises[id].forbid:
            verdict.mistake = "library-shortcut"
        elif error.missing:
            self.lacking.add(error.missing[:100])

    def _to_show(self, id: str, result: Attempt) -> Failure:
        failure = explain.simplest(result.failures)

        def try_case(arguments: Arguments) -> Failure | None:
            case = record(self.course, self.course.exercises[id], failure.check, arguments)
            failures = self._attempt(id, result.stand_ins, [(failure.check, case)]).failures
            return failures[0] if failures else None

        return shrink(failure, try_case, lambda: self.session.clock) if self._shrinks else failure


def _calls(caller: str, callee: str, attempts: Callable[[str], Attempt]) -> bool:
    reached, waiting = set[str](), [caller]
    while waiting:
        new = attempts(waiting.pop()).uses - reached
        reached |= new
        waiting += sorted(new)
    return callee in reached


def _status(failure: Failure) -> Status:
    if not failure.outcome:
        return "timed-out" if isinstance(failure.problem, TimedOut) else "crashed"
    misconduct = failure.outcome.shortcut or failure.outcome.changed_input
    return "crashed" if is_crash(failure) and not misconduct else "failed"
