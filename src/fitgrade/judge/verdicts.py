"""Scores and words what an exercise is due."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from fitgrade.course.exercise import Exercise
from fitgrade.course.tested import Tested
from fitgrade.judge import explain
from fitgrade.judge.attempt import Attempt, Failure, without_words
from fitgrade.judge.credit import Credit, Credits
from fitgrade.judge.diagnose import Diagnosis, behaviour, diagnose, is_crash, observed
from fitgrade.judge.explain import worded
from fitgrade.judge.fixed_tests import failed_test
from fitgrade.judge.obstacles import imports_forbidden, lacking_file, obstacle
from fitgrade.judge.runs import Runs
from fitgrade.results.record import Status, Verdict, points
from fitgrade.sandbox.process import TimedOut
from fitgrade.sandbox.protocol import Error
from fitgrade.submission.answers import Answer
from fitgrade.submission.excerpts import near_misses, statements_behind

Shrinker = Callable[[Exercise, Attempt, Failure], Failure]


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    notes: list[str] = field(default_factory=list)  # for the student and the instructor
    attention: list[str] = field(default_factory=list)  # why the instructor should look
    obstacles: list[str] = field(default_factory=list)  # why there can be no score yet
    missing_packages: list[str] = field(default_factory=list)

    @staticmethod
    def joined(verdict: Verdict, parts: Sequence["Judged"]) -> "Judged":
        return Judged(
            verdict,
            [note for each in parts for note in each.notes],
            [line for each in parts for line in each.attention],
            [line for each in parts for line in each.obstacles],
            [package for each in parts for package in each.missing_packages],
        )


class Verdicts:
    def __init__(self, runs: Runs, credits: Credits, shrink: Shrinker) -> None:
        self._runs, self._credits, self._shrink = runs, credits, shrink
        self._course, self._cases, self._answers = runs.course, runs.cases, runs.pauses.answers

    def judged(self, exercise: Exercise) -> Judged:
        credit, answer = self._credits.credit(exercise), self._runs.pauses.answer(exercise)
        verdict = Verdict(status="passed", score=0, max_score=points(exercise.points))
        result = credit.attempt
        if result is None:
            return Judged(_blocked(verdict, credit, "."))
        if not result.passes(exercise) and self._is_blank(exercise, answer, result):
            return self._not_started(exercise, answer, verdict)
        verdict.code, verdict.file = self._runs.code(exercise), answer.label[:200] or None
        verdict.line, verdict.causes = answer.line or None, credit.fixed
        verdict.score = points(result.earned(exercise))
        if result.passes(exercise):
            judged = self._passed(exercise, answer, verdict, credit)
        else:
            judged = self._failed(exercise, answer, verdict, credit)
        if result.ran_on_no_variation:
            judged.obstacles.append(
                f"{exercise.id} could not be judged: it runs on the course's data, but crashes "
                "on every variation of it."
            )
        judged.notes.extend(self._notes(exercise, answer, result))
        errors = [] if result.is_secret else result.cell_errors + _public_errors(result)
        judged.missing_packages.extend(error.missing for error in errors if error.missing)
        return judged

    def _is_blank(self, exercise: Exercise, answer: Answer, result: Attempt) -> bool:
        """Code that its text does not show, as in a string for `exec`, is an answer too."""
        if answer.is_started or result.earned(exercise):
            return False
        has_stub = bool(answer.file and self._answers.parsed(answer.file).setters(answer.names))
        return has_stub or result.crashed or isinstance(exercise, Tested)

    def _not_started(self, exercise: Exercise, answer: Answer, verdict: Verdict) -> Judged:
        if isinstance(exercise, Tested) and not answer.file:
            absent = f"{exercise.notebook.name} is not among the files that were handed in."
            return Judged(worded(verdict, "not-started", absent), attention=[absent])
        notes = [note for name in answer.names for note in near_misses(self._answers, name)]
        doubt = f"{exercise.name} may be answered under another name or in another place."
        return Judged(
            worded(verdict, "not-started", "Not started."), notes, [doubt] if notes else []
        )

    def _passed(
        self, exercise: Exercise, answer: Answer, verdict: Verdict, credit: Credit
    ) -> Judged:
        attention = [
            f"{exercise.id} gives {other} an extra argument, which a right one ignores."
            for other in credit.given_more
        ]
        assert credit.attempt
        errors = [each for each in credit.attempt.cell_errors if not each.cost_nothing]
        drafts = [
            f"The last {answer.names[0]}, in {last.place}, does not run, so an earlier one counts."
            for last in answer.statements[-1:]
            if answer.rivals and not credit.attempt.is_secret
            if last.broken or any(last.is_cut_short_by(e.label, e.line) for e in errors)
        ]
        if credit.fixed:
            verb = "are" if credit.fixed[1:] else "is"
            verdict = worded(verdict, "passed", f"Right, once {_and(credit.fixed)} {verb} fixed.")
        if self._cases.exercises[exercise.id].has_hidden:
            verdict.is_provisional = True
            so_far = verdict.summary or "So far. More is checked after you hand it in."
            verdict = worded(verdict, "passed", so_far)
        return Judged(verdict, list(drafts), attention + drafts)

    def _failed(
        self, exercise: Exercise, answer: Answer, verdict: Verdict, credit: Credit
    ) -> Judged:
        result = credit.attempt
        assert result
        if credit.waits_for:
            verdict = _blocked(replace(verdict, score=0), credit, ", which it uses.")
        elif isinstance(exercise, Tested):
            verdict = failed_test(self._course, verdict, result)
        else:
            verdict = self._failed_case(exercise, answer, verdict, credit)
        if found := obstacle(exercise, credit, self._has_failed):
            return Judged(verdict, obstacles=[found])
        attention = []
        if answer.rivals or self._answers.stub_below(answer):
            attention.append(f"Fails, but is defined in another way too: {exercise.name}.")
        if (error := lacking_file(result)) and not result.is_secret:
            where = f" ({error.place})" if error.place else ""
            attention.append(f"{exercise.id} may need a file that was not handed in{where}.")
        return Judged(verdict, attention=attention)

    def _failed_case(
        self, exercise: Exercise, answer: Answer, verdict: Verdict, credit: Credit
    ) -> Verdict:
        result = credit.attempt
        assert result
        failures = [_told(failure, result) for failure in result.failures]
        diagnosis = self._diagnosis(exercise, result, failures)
        if diagnosis:
            verdict.score = max(verdict.score, points(diagnosis.share * exercise.points))
            verdict.mistake, verdict.hint = diagnosis.mistake, diagnosis.hint
        if not verdict.mistake and not result.stopped:
            verdict.behaviour = behaviour(failures)
        visible = [each for each in failures if not each.check.hidden and not result.is_secret]
        if not visible:
            rows = [("hint", verdict.hint)] if verdict.hint else []
            name = f" Mistake: {verdict.mistake}." if verdict.mistake else ""
            return worded(verdict, "failed", f"It fails a hidden check.{name}", rows)
        first = visible[0].problem
        if isinstance(first, Error) and first.name in answer.names and not first.cause:
            # It is written, but the cell that defines it fails.
            return worded(_placed(verdict, first), "crashed", first.summary, explain.locate(first))
        failure = self._shrink(exercise, result, explain.simplest(visible))
        if isinstance(failure.problem, Error):
            verdict = _placed(verdict, failure.problem)
        elif result.stopped and result.stopped.stuck:
            verdict = _placed(verdict, result.stopped.stuck.error)
        verdict.plot = explain.plot(failure)
        rows = explain.evidence(failure, visible, diagnosis)
        rows += [("note", remark[:400]) for remark in _remarks(exercise, answer, credit)]
        return worded(verdict, _status(failure), explain.summarise(failure, diagnosis), rows)

    def _diagnosis(
        self, exercise: Exercise, result: Attempt, failures: list[Failure]
    ) -> Diagnosis | None:
        if any(imports_forbidden(exercise, error) for error in result.errors):
            return observed("library-shortcut")
        return diagnose(self._course, self._cases, exercise, failures, self._runs.code(exercise))

    def _has_failed(self, function: str) -> bool:
        """Whether a function of the student's is an answer that fails its own checks."""
        exercises = [each for each in self._course.exercises.values() if each.checks]
        tested = [each for each in exercises if isinstance(each, Tested)]
        owners = [each for each in exercises if each.id == function]
        owners += [each for each in tested if function in self._runs.pauses.answer(each).names]
        return any(not self._credits.passes_alone(each.id) for each in owners)

    def _notes(self, exercise: Exercise, answer: Answer, result: Attempt) -> Iterator[str]:
        """Only what bears on the answer."""
        if any(test.is_inside for test in result.tests):
            # Students read this too, so only the import and the docs say why it matters.
            yield f"A test of {exercise.id} ran in the student's own process."
        for file in {rival.statement.cell.file for rival in answer.rivals} - {answer.file}:
            both = f"{exercise.name} is started in both {answer.file} and {file}."
            yield f"{both} {answer.file} is the one that is graded."
        if result.is_secret:
            return
        for warning in (each for each in result.warnings if not each.version):
            yield (
                f"{_quoted(warning)} relies on something deprecated. Replace it, or it may crash "
                f"when it is graded with newer libraries. {warning.summary}"
            )
        if result.passes(exercise):
            return
        if stub := self._answers.stub_below(answer):
            yield (
                f"The placeholder for {exercise.name} in {stub.place} replaces the answer above "
                "it. Delete the placeholder."
            )
        behind, first_places = statements_behind(self._answers, answer), dict[str, Error]()
        for error in result.cell_errors:
            if any(statement.is_cut_short_by(error.label, error.line) for statement in behind):
                root = error.cause or error
                first_places.setdefault(root.summary.rstrip("."), root)
        yield from (
            f"{_quoted(error)} fails: {summary}." for summary, error in first_places.items()
        )


def of_class(methods: dict[str, Judged]) -> Judged:
    """Each method keeps its own verdict. The class leads with the first that fails."""
    verdicts = {method: each.verdict for method, each in methods.items()}
    told = {m: v for m, v in verdicts.items() if v.status != "passed"}
    told = told or {method: verdict for method, verdict in verdicts.items() if verdict.message}
    order = sorted(told, key=lambda method: told[method].status == "not-started")
    lead = verdicts[order[0]] if order else next(iter(verdicts.values()))
    if len({verdict.message for verdict in verdicts.values()}) > 1:
        rows = [row for m in order for row in [("", f"{m}: {told[m].summary}"), *told[m].rows[1:]]]
        rows.append(("parts", ", ".join(f"{m} {each.status}" for m, each in verdicts.items())))
        summary = " ".join(f"{method}: {told[method].summary}" for method in order)
        lead = replace(lead, summary=summary, rows=rows, message=explain.lay_out(rows))
    if lead.status == "not-started" and any(v.status == "passed" for v in verdicts.values()):
        lead = replace(lead, status="failed")
    verdict = replace(
        lead,
        score=points(sum(each.score for each in verdicts.values())),
        max_score=points(sum(each.max_score for each in verdicts.values())),
        is_provisional=lead.status == "passed" and any(v.is_provisional for v in verdicts.values()),
        parts={method: each.status for method, each in verdicts.items()},
        methods=verdicts,
    )
    return Judged.joined(verdict, list(methods.values()))


def _and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _quoted(error: Error) -> str:
    return f"`{error.source}` ({error.place})" if error.source else error.place


def _public_errors(result: Attempt) -> list[Error]:
    problems = [each.problem for each in result.failures if not each.check.hidden]
    problems += [each.problem for test, each in result.tests.items() if not test.hidden]
    return [problem for problem in problems if isinstance(problem, Error)]


def _told(failure: Failure, result: Attempt) -> Failure:
    if isinstance(failure.problem, Error) and (failure.check.hidden or result.is_secret):
        problem = without_words(failure.problem)
        return Failure(failure.index, failure.check, failure.case, failure.outcome, problem)
    return failure


def _blocked(verdict: Verdict, credit: Credit, ending: str) -> Verdict:
    summary = f"Waits for {_and(credit.waits_for)}{ending}"
    return worded(replace(verdict, causes=credit.waits_for), "blocked", summary)


def _remarks(exercise: Exercise, answer: Answer, credit: Credit) -> Iterator[str]:
    assert credit.attempt
    if answer.rivals:
        rivals = "; ".join(f"{r.statement.cell.label}, line {r.node.lineno}" for r in answer.rivals)
        yield f"It is defined in {rivals[:200]} too. {answer.label}, line {answer.line} is graded."
    if any(check.points is not None for check in exercise.checks):
        met = [c for c in exercise.checks if c not in credit.attempt.failed_checks and not c.hidden]
        yield from (f"This part is right: {check.rule}" for check in met)
    if credit.fixed:
        yield f"Checked with a right {_and(credit.fixed)}."
    for other in credit.given_more:
        yield f"A right {other} does not have all your arguments. Fix yours first."
    if credit.set_less:
        methods = _and([id.partition(".")[2] for id in credit.set_less])
        yield f"It may need more than a right {methods} sets. Fix your {methods} first."
    if credit.circle:
        yield f"{exercise.id} and {_and(credit.circle)} call each other."
    for other in credit.shortcuts:
        yield f"It calls {other}, which uses what is off limits, and so lends no credit."


def _placed(verdict: Verdict, error: Error) -> Verdict:
    return replace(verdict, file=error.label[:200], line=error.line) if error.label else verdict


def _status(failure: Failure) -> Status:
    if not failure.outcome:
        return "timed-out" if isinstance(failure.problem, TimedOut) else "crashed"
    misconduct = failure.outcome.shortcut or failure.outcome.changed_input
    return "crashed" if is_crash(failure) and not misconduct else "failed"
