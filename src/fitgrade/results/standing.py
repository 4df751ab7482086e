"""Where a student stands: the result of the attempt that counts, with people's decisions."""

from msgspec.structs import replace

from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Attempt, Student
from fitgrade.results.decisions import corrected, is_unmarked
from fitgrade.results.record import Result, points
from fitgrade.results.store import Graded, Store

INHERITED = (
    "Graded by an earlier version of fitgrade, which kept no files. "
    "Give the download again to regrade it."
)


def standing(store: Store, assignment: Assignment, student: Student) -> Result:
    attempt = student.counted
    graded = store.graded(student.key, attempt.work) or _not_yet_graded(assignment)
    result = as_handed_in(graded.result, student, attempt)
    result = corrected(result, attempt.work, student.decisions.values())
    result.attention += _questions_to_look_for(result)
    if attempt.is_inherited:
        result.attention.append(INHERITED)
    is_settled = result.score is None or result.override or result.held
    if not is_settled and not is_up_to_date(graded, assignment, student):
        result.held = "its score is from other graders than the rest"
        remedy = "To accept it, run `fitgrade keep`" if attempt.is_inherited else "Run `grade`"
        result.attention.append(f"Held out of the gradebook: {result.held}. {remedy}.")
    if _has_lapsed_choice(student):
        result.attention.append(
            "Newer work has replaced the attempt that was chosen. `fitgrade choose` settles it."
        )
    return result


def as_handed_in(result: Result, student: Student, attempt: Attempt) -> Result:
    return replace(
        result,
        student=student.name,
        origin=attempt.origin,
        notes=[*result.notes, *attempt.notes],
        attention=[*result.attention, *attempt.attention],
    )


def is_up_to_date(graded: Graded, assignment: Assignment, student: Student) -> bool:
    """An inherited result cannot be graded again, so for it the same graders are enough."""
    if graded.terms == assignment.terms:
        return True
    kept = student.decisions.get("old-score")
    is_kept = kept and (kept.work, kept.graders) == (student.counted.work, assignment.graders)
    return student.counted.is_inherited and (graded.terms == assignment.graders or bool(is_kept))


def outcome(result: Result) -> str:
    """The score, or a word on why there is none."""
    if result.score is not None:
        return str(result.score)
    return "unmarked" if result.status == "graded" else result.status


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


def _questions_to_look_for(result: Result) -> list[str]:
    return [
        f"The answer to {name} was not found. Look for it in the whole notebook."
        for name, verdict in result.exercises.items()
        if is_unmarked(verdict) and verdict.written and not verdict.written.found
    ]
