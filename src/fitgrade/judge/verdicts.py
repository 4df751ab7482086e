"""Scores and words what an exercise is due."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from fitgrade.cases.recorded import Cases, Recording
from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.judge import explain
from fitgrade.judge.attempt import Attempt, Failure
from fitgrade.judge.credit import Credit
from fitgrade.judge.diagnose import Diagnosis, behaviour, diagnose, is_crash, observed
from fitgrade.judge.obstacles import doubts, imports_forbidden, obstacle
from fitgrade.results.record import Status, Verdict, points
from fitgrade.sandbox.process import TimedOut
from fitgrade.sandbox.protocol import Error

Shrinker = Callable[[Attempt, Failure], Failure]


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    notes: list[str] = field(default_factory=list)  # for the student and the instructor
    attention: list[str] = field(default_factory=list)  # why the instructor should look
    obstacles: list[str] = field(default_factory=list)  # why there can be no score yet
    missing_packages: list[str] = field(default_factory=list)


def judged(
    course: Course, cases: Cases, exercise: Exercise, credit: Credit, shrink: Shrinker
) -> Judged:
    result, recording = credit.attempt, cases.exercises[exercise.id]
    blank = Verdict(status="passed", score=0, max_score=points(exercise.points))
    if result is None:
        return Judged(_blocked(blank, credit, "."))
    definition = result.definition
    blank.code, blank.file = definition.code[:20_000], definition.label[:200] or None
    blank.line = definition.line or None
    notes = [*definition.notes, *result.notes, *_root_causes(result)]
    missing = definition.missing_packages + [e.missing for e in result.errors if e.missing]
    attention = definition.flags + result.flags if result.earned(exercise) else []
    for other in credit.given_more:
        attention.append(
            f"{exercise.id} gives {other} an extra argument, which a right one ignores."
        )
    if result.passed:
        return Judged(_passed(blank, credit, recording), notes, attention, [], missing)
    if not definition.started and not definition.error:
        verdict = _worded(blank, "not-started", "Not started.")
        attention = [f"{exercise.name} may be answered under another name or in another place."]
        attention = attention if definition.notes else []
    elif not definition.started:
        verdict = _undefined(blank, exercise, result)
    elif credit.waits_for:
        verdict = _blocked(blank, credit, ", which it uses.")
    else:
        verdict = _failed(
            blank, exercise, _diagnosis(course, cases, exercise, result), credit, shrink
        )
    if found := obstacle(exercise, result):
        return Judged(verdict, notes, attention, [found], missing)
    if credit.set_less:
        attention.append(
            f"{exercise.id} crashes once another method is replaced by a right one. It may be "
            "right, and rely on something that only the student's own sets."
        )
    return Judged(verdict, notes, attention + doubts(exercise, result), [], missing)


def of_class(methods: dict[str, Judged]) -> Judged:
    """Each method keeps its own verdict. The class leads with the first that fails."""
    verdicts = {method: each.verdict for method, each in methods.items()}
    told = {m: v for m, v in verdicts.items() if v.status != "passed"}
    told = told or {method: verdict for method, verdict in verdicts.items() if verdict.message}
    order = sorted(told, key=lambda method: told[method].status == "not-started")
    lead = verdicts[order[0]] if order else next(iter(verdicts.values()))
    if len({verdict.message for verdict in verdicts.values()}) > 1:
        overview = ", ".join(f"{method} {v.status}" for method, v in verdicts.items())
        messages = "\n".join(f"{method}: {told[method].message}" for method in order)
        summary = " ".join(f"{method}: {told[method].summary}" for method in order)
        lead = replace(
            lead, summary=summary, message=explain.lay_out(messages, [("parts", overview)])
        )
    if lead.status == "not-started" and any(v.status == "passed" for v in verdicts.values()):
        lead = replace(lead, status="failed")
    verdict = replace(
        lead,
        score=points(sum(each.score for each in verdicts.values())),
        max_score=points(sum(each.max_score for each in verdicts.values())),
        parts={method: each.status for method, each in verdicts.items()},
        methods=verdicts,
    )
    parts = list(methods.values())
    return Judged(
        verdict,
        [note for each in parts for note in each.notes],
        [line for each in parts for line in each.attention],
        [line for each in parts for line in each.obstacles],
        [package for each in parts for package in each.missing_packages],
    )


def _worded(
    verdict: Verdict, status: Status, summary: str, rows: explain.Rows | None = None
) -> Verdict:
    message = explain.lay_out(summary, rows or [])
    return replace(verdict, status=status, summary=summary, message=message)


def _passed(verdict: Verdict, credit: Credit, recording: Recording) -> Verdict:
    verdict = replace(verdict, score=verdict.max_score, causes=credit.fixed)
    if credit.fixed:
        verb = "are" if credit.fixed[1:] else "is"
        return _worded(verdict, "passed", f"Right, once {' and '.join(credit.fixed)} {verb} fixed.")
    if recording.has_hidden:
        return _worded(verdict, "passed", "So far. More is checked after you hand it in.")
    return verdict


def _blocked(verdict: Verdict, credit: Credit, ending: str) -> Verdict:
    summary = f"Waits for {' and '.join(credit.waits_for)}{ending}"
    return _worded(replace(verdict, causes=credit.waits_for), "blocked", summary)


def _undefined(verdict: Verdict, exercise: Exercise, result: Attempt) -> Verdict:
    """It is written, but the statement that defines it fails."""
    error = result.errors[0]
    verdict = _placed(verdict, error)
    if imports_forbidden(exercise, error):
        verdict.mistake, verdict.hint = "library-shortcut", observed("library-shortcut").hint
    return _worded(verdict, "crashed", error.summary, explain.locate(error))


def _failed(
    verdict: Verdict,
    exercise: Exercise,
    diagnosis: Diagnosis | None,
    credit: Credit,
    shrink: Shrinker,
) -> Verdict:
    result = credit.attempt
    assert result
    score = max(result.earned(exercise), diagnosis.share * exercise.points if diagnosis else 0)
    verdict = replace(verdict, score=points(score), causes=credit.fixed)
    if diagnosis:
        verdict.mistake, verdict.hint = diagnosis.mistake, diagnosis.hint
    if not verdict.mistake and not result.stopped:
        verdict.behaviour = behaviour(result.failures)
    visible = [failure for failure in result.failures if not failure.check.hidden]
    if not visible:
        rows = [("hint", verdict.hint)] if verdict.hint else []
        name = f" Mistake: {verdict.mistake}." if verdict.mistake else ""
        return _worded(verdict, "failed", f"It fails a hidden check.{name}", rows)
    failure = shrink(result, explain.simplest(visible))
    if isinstance(failure.problem, Error):
        verdict = _placed(verdict, failure.problem)
    elif result.stopped and result.stopped.stuck:
        verdict = _placed(verdict, result.stopped.stuck.error)
    verdict.plot = explain.plot(failure)
    rows = explain.evidence(failure, visible, diagnosis) + _remarks(exercise, credit)
    return _worded(verdict, _status(failure), explain.summarise(failure, diagnosis), rows)


def _diagnosis(
    course: Course, cases: Cases, exercise: Exercise, result: Attempt
) -> Diagnosis | None:
    if any(imports_forbidden(exercise, error) for error in result.errors):
        return observed("library-shortcut")
    return diagnose(course, cases, exercise, result.failures, result.definition.code)


def _remarks(exercise: Exercise, credit: Credit) -> explain.Rows:
    assert credit.attempt
    definition, id = credit.attempt.definition, exercise.id
    remarks = list(definition.changes)
    if definition.rivals:
        rivals, graded = "; ".join(definition.rivals)[:200], definition.label[:200]
        remarks.append(
            f"It is defined in {rivals} too. {graded}, line {definition.line} is graded."
        )
    if any(check.points is not None for check in exercise.checks):
        failed = {failure.check for failure in credit.attempt.failures}
        met = [c.rule for c in exercise.checks if c not in failed and not c.hidden]
        remarks += [f"This part is right: {rule}" for rule in met]
    if credit.fixed:
        remarks.append(f"Checked with a right {' and '.join(credit.fixed)}.")
    for other in credit.given_more:
        remarks.append(f"A right {other} does not have all your arguments. Fix yours first.")
    if credit.set_less:
        methods = " and ".join(id.partition(".")[2] for id in credit.set_less)
        remarks.append(f"It may need more than a right {methods} sets. Fix your {methods} first.")
    if credit.circle:
        remarks.append(f"{id} and {' and '.join(credit.circle)} call each other.")
    for other in credit.shortcuts:
        remarks.append(f"It calls {other}, which uses what is off limits, and so lends no credit.")
    return [("note", remark[:400]) for remark in remarks]


def _root_causes(result: Attempt) -> list[str]:
    """Each statement that the answer needs and that failed, less those that only follow on."""
    places: dict[str, str] = {}
    for error in (each.cause or each for each in result.troubles):
        places.setdefault(error.summary.rstrip("."), error.place)
    return [f"{place}: {summary}." for summary, place in places.items()]


def _placed(verdict: Verdict, error: Error) -> Verdict:
    return replace(verdict, file=error.label[:200], line=error.line) if error.label else verdict


def _status(failure: Failure) -> Status:
    if not failure.outcome:
        return "timed-out" if isinstance(failure.problem, TimedOut) else "crashed"
    misconduct = failure.outcome.shortcut or failure.outcome.changed_input
    return "crashed" if is_crash(failure) and not misconduct else "failed"
