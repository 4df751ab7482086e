"""Where a student stands: the result of the attempt that counts, with people's decisions."""

from msgspec.structs import replace

from fitgrade.lms.gradebook import Gradebook
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Attempt, Student
from fitgrade.results.classwide import Classwide
from fitgrade.results.corrections import corrected, doubts, hold, holds_back, new_maximum
from fitgrade.results.decisions import Decision, is_unmarked, short_id, topic
from fitgrade.results.record import Result, Verdict, outcome, points, points_so_far
from fitgrade.results.store import Graded

INHERITED = (
    "Graded by an earlier version of fitgrade, which kept no files. "
    "Give the download again to regrade it."
)
KEEP = "To accept it, run `fitgrade keep`."
CHOOSE = "`fitgrade choose` changes which counts."
CHOOSE_OR_KEEP = (
    "Else count the earlier attempt with `fitgrade choose`, or this one with `fitgrade keep`."
)
BLANK_REMEDY = (
    f"If the download is another assignment's, run `fitgrade drop --download`. {CHOOSE_OR_KEEP}"
)


def reported(
    graded: Graded | None,
    assignment: Assignment,
    student: Student,
    classwide: Classwide,
    book: Gradebook | None,
) -> Result:
    """A student as every report shows them. `graded` is the result of the attempt that counts."""
    attempt = student.counted
    graded = graded or _not_yet_graded(assignment)
    handed_in = as_handed_in(graded.result, student, attempt)
    if book:
        handed_in = book.informed(handed_in)
    result = corrected(handed_in, student, classwide)
    result.attention = _with_answers_to_look_for(result)
    if attempt.is_inherited:
        result.attention.append(INHERITED)
    is_settled = result.score is None or result.override or result.held
    if not is_settled and not _is_up_to_date(graded, assignment, student):
        remedy = KEEP if attempt.is_inherited else "Run `grade`."
        hold(result, "its score is from other graders than the rest", remedy)
    elif not is_settled and _is_blank_over_earlier_work(graded.result, student):
        hold(result, "it starts no exercise, and has replaced earlier work", BLANK_REMEDY)
    elif result.status == "unreadable" and not result.override and _replaces_work(student):
        result.attention.append(f"It has replaced earlier work. {CHOOSE}")
    if _has_lapsed_choice(student):
        result.attention.append(f"Newer work has replaced the attempt that was chosen. {CHOOSE}")
    result.attention = [line for line in result.attention if not _is_seen(line, student)]
    return result


def _replaces_work(student: Student) -> bool:
    """Whether the newest attempt counts in place of other work, and nobody has chosen that."""
    choice, newest = student.decisions.get("attempt"), student.newest
    if choice and choice.work == newest.work:
        return False
    return any(old.work != newest.work and not old.unreadable for old in student.attempts)


def _is_blank_over_earlier_work(graded: Result, student: Student) -> bool:
    """It is far likelier a wrong file, or a wrong download, than work that deserves 0."""
    statuses = {verdict.status for verdict in graded.exercises.values()}
    is_blank = graded.score == 0 and statuses <= {"not-started", "blocked"}
    total = student.decisions.get(topic("points"))
    has_total = total and total.points is not None and total.work == student.counted.work
    return is_blank and not has_total and _replaces_work(student)


def as_handed_in(result: Result, student: Student, attempt: Attempt) -> Result:
    return replace(
        result,
        student=student.name,
        origin=attempt.origin,
        notes=[*result.notes, *attempt.notes],
        attention=[*result.attention, *attempt.attention],
        exercises={name: _final(verdict) for name, verdict in result.exercises.items()},
    )


def _final(verdict: Verdict) -> Verdict:
    """While a student works, an exercise "waits". Once it is handed in, the points are lost."""
    methods = {method: _final(own) for method, own in verdict.methods.items()}
    rewordings = [(verdict.methods[m].summary, own.summary) for m, own in methods.items()]
    if not methods and verdict.status == "blocked" and verdict.causes and verdict.summary:
        verb = "are" if len(verdict.causes) > 1 else "is"
        lost = (
            f"No points, because it needs {' and '.join(verdict.causes)}, which {verb} not right."
        )
        rewordings = [(verdict.summary, lost)]
    summary, message = verdict.summary, verdict.message
    for old, new in rewordings:
        summary, message = summary.replace(old, new), message.replace(old, new)
    return replace(verdict, summary=summary, message=message, methods=methods)


def unsettled(graded: Graded, assignment: Assignment, student: Student) -> list[Decision]:
    """The decisions that are held or in doubt, as they would be if somebody kept them now."""
    work, result = student.counted.work, graded.result
    found = [
        decision.renewed(work, result)
        for decision in student.decisions.values()
        if holds_back(decision, work, result)
        or (decision.is_about(work, result) and doubts(result, decision))
        or (decision.is_about(work, result) and new_maximum(result, decision))
    ]
    if student.counted.is_inherited and not _is_up_to_date(graded, assignment, student):
        graders = assignment.graders
        found.append(Decision(student=student.key, kind="old-score", work=work, graders=graders))
    if _is_blank_over_earlier_work(result, student):
        newest = student.newest.id
        found.append(Decision(student=student.key, kind="attempt", work=work, attempt=newest))
    return found


def _is_up_to_date(graded: Graded, assignment: Assignment, student: Student) -> bool:
    """An inherited result cannot be graded again, so for it the same graders are enough."""
    if graded.terms == assignment.terms:
        return True
    kept = student.decisions.get("old-score")
    is_kept = kept and (kept.work, kept.graders) == (student.counted.work, assignment.graders)
    return student.counted.is_inherited and (graded.terms == assignment.graders or bool(is_kept))


def by_the_graders(graded: Result) -> str:
    """What tells attempts apart, even where a person has still to mark some of each."""
    if outcome(graded) != "unmarked":
        return outcome(graded)
    return f"{points_so_far(graded)} before marking"


def _has_lapsed_choice(student: Student) -> bool:
    """Whether an earlier attempt was chosen over work that is no longer the newest."""
    choice = student.decisions.get("attempt")
    if not choice:
        return False
    chosen = next((a.work for a in student.attempts if a.id == choice.attempt), choice.work)
    return chosen not in (choice.work, student.counted.work)


def _not_yet_graded(assignment: Assignment) -> Graded:
    cause = "The run that was to grade this has not finished."
    result = Result(
        student="",
        status="grader-fault",
        score=None,
        max_score=points(sum(assignment.points.values())),
        notes=[cause],
        attention=[cause],
    )
    return Graded(result, assignment.terms)


def _with_answers_to_look_for(result: Result) -> list[str]:
    """An answer that was not found needs attention once, and only until it is marked."""
    lines = result.attention
    for name, verdict in result.exercises.items():
        if verdict.written and not verdict.written.found:
            opening = f"The answer to {name} was not found."
            lines = [line for line in lines if not line.startswith(opening)]
            if is_unmarked(verdict):
                lines.append(f"{opening} Look for it in the whole submission.")
    return lines


def _is_seen(line: str, student: Student) -> bool:
    """Whether somebody has settled that line of `attention`, for this work."""
    seen = student.decisions.get(topic("seen", subject=short_id(line)))
    return seen is not None and seen.work == student.counted.work
