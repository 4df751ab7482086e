"""What people's decisions make of a result.

In order: a group's credit, an exercise's own points or mark, the total, and adjustments, among
them the rule for late work.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from fitgrade.results.attempts import Student
from fitgrade.results.classwide import Classwide
from fitgrade.results.decisions import Decision, amount_of, answer_in, is_unmarked, scored_part
from fitgrade.results.groups import Membership, label_of
from fitgrade.results.record import Adjustment, Override, Points, Result, Verdict, points

KEEP_OR_DROP = "Keep or drop it in `fitgrade review`, or with `fitgrade keep` and overrides.csv."
CHANGE_OR_KEEP = "Change it, or keep it in `fitgrade review` or with `fitgrade keep`."


def corrected(graded: Result, student: Student, classwide: Classwide) -> Result:
    """Points that were given for other work hold the score back."""
    work, decisions = student.counted.work, student.decisions.values()
    current = [decision for decision in decisions if decision.is_about(work, graded)]
    result = replace(graded, attention=list(graded.attention), exercises=dict(graded.exercises))
    result.attention += [line for decision in current for line in doubts(graded, decision)]
    if graded.status == "graded":
        _score_exercises(result, student, current, classwide)
    _add_comments(result, [decision for decision in current if decision.kind == "comment"])
    given = [decision for decision in current if decision.points is not None]
    outdated = [decision for decision in decisions if holds_back(decision, work, graded)]
    rescaled = [decision for decision in current if new_maximum(graded, decision)]
    total = next((d for d in given if d.kind == "points" and not d.exercise), None)
    if total:  # it wins over the exercises, so what is open in them no longer matters
        result.score, result.override = total.points, Override(total.reason, graded.score)
        outdated = [decision for decision in outdated if not decision.exercise]
        rescaled = [decision for decision in rescaled if not decision.exercise]
    adjustments = [decision for decision in given if decision.kind == "adjustment"]
    if classwide.late_rule and result.origin.late and "late-exemption" not in student.decisions:
        adjustments.append(classwide.late_rule)
    _adjust(result, adjustments)
    if outdated:
        old = "; ".join(map(_in_short, outdated))
        hold(result, f"the work has changed since it was overridden ({old})", KEEP_OR_DROP)
    elif rescaled:
        changes = "; ".join(new_maximum(graded, decision) for decision in rescaled)
        hold(result, f"since a person gave the points, {changes}", CHANGE_OR_KEEP)
    return result


def hold(result: Result, cause: str, remedy: str) -> None:
    result.held = cause
    result.attention.append(f"Held out of the gradebook: {cause}. {remedy}")


def new_maximum(graded: Result, decision: Decision) -> str:
    """How it has changed since these points were given, if it has: 10 of 10 is not 10 of 14."""
    part = scored_part(graded, decision.exercise)
    gives_points = decision.kind == "points" and (decision.points is not None or decision.is_mark)
    if not gives_points or not part or decision.out_of in (None, part.max_score):
        return ""
    subject = decision.exercise or "the total"
    return f"the maximum of {subject} went from {decision.out_of} to {part.max_score}"


def holds_back(decision: Decision, work: str, graded: Result) -> bool:
    """A mark does not: a changed answer simply goes back to be marked."""
    gives_points = decision.kind in ("points", "adjustment") and decision.points is not None
    return gives_points and not decision.is_mark and not decision.is_about(work, graded)


def doubts(graded: Result, decision: Decision) -> list[str]:
    """Why a person should look again at a decision that is about this very work."""
    if decision.kind != "points" or (decision.points is None and not decision.is_mark):
        return []
    subject, part = decision.exercise or "the total", scored_part(graded, decision.exercise)
    if not part or (decision.exercise and graded.status != "graded"):
        return [
            f"The override of {subject} is not applied, since it has no score ({graded.status}). "
            "Give the whole score, with total as the exercise."
        ]
    if decision.is_mark:
        is_same = decision.answer == answer_in(graded, decision.exercise)
        doubt = f"A regrade found other text for the mark of {subject}."
        return [] if is_same else [f"{doubt} {CHANGE_OR_KEEP}"]
    if part.score not in (None, decision.was) and (part.score or 0) > (decision.points or 0):
        doubt = f"The graders now give {part.score} for {subject}, more than its override."
        return [f"{doubt} {CHANGE_OR_KEEP}"]
    return []


def _in_short(decision: Decision) -> str:
    if decision.kind == "adjustment":
        return amount_of(decision)
    return f"{decision.exercise or 'total'} {decision.points}"


def _score_exercises(
    result: Result, student: Student, decisions: Sequence[Decision], classwide: Classwide
) -> None:
    own = {decision.exercise: decision for decision in decisions if decision.kind == "points"}
    before = dict(result.exercises)
    for name, verdict in before.items():
        decision = own.get(name)
        if decision and decision.is_mark:
            decision = classwide.as_points(decision, verdict)
        if decision and decision.points is not None:
            was = None if verdict.status == "unmarked" else verdict.score
            override = Override(decision.reason, was)
            result.exercises[name] = replace(verdict, score=decision.points, override=override)
        else:
            result.exercises[name] = _with_credit(name, verdict, student, classwide)
    if result.exercises != before:
        result.score = _total(result)
        _notify_dependent_exercises(result)


def _with_credit(part: str, verdict: Verdict, student: Student, classwide: Classwide) -> Verdict:
    """A group's credit never lowers what the graders gave."""
    if verdict.methods:
        methods = {
            method: _with_credit(f"{part}.{method}", own, student, classwide)
            for method, own in verdict.methods.items()
        }
        return _with_methods(verdict, methods)
    label = label_of(verdict)
    answer = Membership(student.key, student.counted.work, part, label or "")
    credit = classwide.credit(answer) if label else None
    if not credit:
        return verdict
    share = (credit.points or 0) / (credit.out_of or 1)
    score = points(share * verdict.max_score)
    if score <= verdict.score:
        return replace(verdict, comment=credit.reason)
    return replace(verdict, score=score, override=Override(credit.reason, verdict.score))


def _with_methods(verdict: Verdict, methods: dict[str, Verdict]) -> Verdict:
    if methods == verdict.methods:
        return verdict
    comments = [own.comment for own in methods.values() if own.comment]
    verdict = replace(verdict, methods=methods, comment="\n".join(comments))
    reasons = [own.override.reason for own in methods.values() if own.override]
    if not reasons:
        return verdict
    override = Override("\n".join(filter(None, reasons)), verdict.score)
    score = points(sum(own.score for own in methods.values()))
    return replace(verdict, score=score, override=override)


def _add_comments(result: Result, comments: Sequence[Decision]) -> None:
    for comment in comments:
        if not comment.exercise:
            result.comment = comment.reason
        elif comment.exercise in result.exercises:
            verdict = result.exercises[comment.exercise]
            text = "\n".join(filter(None, [verdict.comment, comment.reason]))
            result.exercises[comment.exercise] = replace(verdict, comment=text)


def _adjust(result: Result, adjustments: Sequence[Decision]) -> None:
    """Each is reckoned on the score before any, and the sum stays between 0 and the maximum."""
    if result.score is None or not adjustments:
        return
    worth = {
        "points": 1,
        "% of the maximum": result.max_score / 100,
        "% of the score": result.score / 100,
    }
    changes = [Adjustment(points((d.points or 0) * worth[d.unit]), d.reason) for d in adjustments]
    unbounded = points(result.score + sum(change.points for change in changes))
    result.score = min(result.max_score, max(0, unbounded))
    if result.score != unbounded:
        rule = f"A total stays between 0 and {result.max_score}."
        changes.append(Adjustment(points(result.score - unbounded), rule))
    result.adjustments = changes


def _total(result: Result) -> Points | None:
    verdicts = result.exercises.values()
    if any(map(is_unmarked, verdicts)):
        return None
    return points(min(result.max_score, sum(verdict.score for verdict in verdicts)))


def _notify_dependent_exercises(result: Result) -> None:
    overridden = {name for name, verdict in result.exercises.items() if verdict.override}
    for name, verdict in result.exercises.items():
        causes = sorted({cause.partition(".")[0] for cause in verdict.causes} & overridden)
        if not causes or name in overridden:
            continue
        names = " and ".join(causes)
        remark = f"The instructor's override of {names} does not change the points here."
        result.exercises[name] = replace(
            verdict,
            summary=f"{verdict.summary} {remark}".strip(),
            message=f"{verdict.message}\n{remark}".strip(),
        )
        if verdict.status == "blocked":
            result.attention.append(
                f"{name} waited on {names}, which is overridden, and still has "
                f"{verdict.score}/{verdict.max_score}. Override it too if it is due."
            )
