"""Changes to totals: for one student, for everyone, and by the rule for late work."""

from typing import cast, get_args

from flask import Blueprint, request
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.results.decisions import THE_CLASS, Decision, Kind, Unit, short_id
from fitgrade.review.context import context, typed_points, typed_text
from fitgrade.review.saving import after_saving, save
from fitgrade.submission.landmarks import words_of

views = Blueprint("adjustments", __name__, url_prefix="/adjustments")


@views.post("/students/<id>")
def for_one(id: str) -> Response:
    entry = context().entry(id)
    adjustment = _typed("adjustment", entry.student.key, subject=typed_text("subject"))
    return after_saving(save(entry.about(adjustment)), "students.one", id=id)


@views.post("/everyone")
def for_everyone() -> Response:
    """A repeat reaches only newcomers: not those who have it, nor those who were spared it."""
    snapshot, words = context().snapshot, words_of(typed_text("comment"))
    earlier = [
        d for d in snapshot.decisions if d.kind == "adjustment" and words_of(d.reason) == words
    ]
    standing = {decision.batch for decision in earlier if not decision.undone}
    decided = {decision.student for decision in earlier if decision.batch in standing}
    due = [
        _typed("adjustment", key, entry.work, short_id(" ".join(words)))
        for key, entry in snapshot.entries.items()
        if key not in decided
    ]
    if not due:
        raise Refusal("Everyone has had an adjustment for that reason.")
    return after_saving(save(*due, is_for_many=True), "students.index")


@views.post("/late")
def late_rule() -> Response:
    if "end" in request.form:
        rule = Decision(student=THE_CLASS, kind="late-rule", work="")
    else:
        rule = _typed("late-rule", THE_CLASS)
    return after_saving(save(rule), "students.index")


@views.post("/students/<id>/exemption")
def exempt(id: str) -> Response:
    """It is about the student, and so holds for their later work too."""
    student, reason = context().entry(id).student.key, typed_text("comment")
    exemption = Decision(student=student, kind="late-exemption", work="", reason=reason)
    return after_saving(save(exemption), "students.one", id=id)


def _typed(kind: Kind, student: str, work: str = "", subject: str = "") -> Decision:
    unit, sign = request.form.get("unit"), {"off": -1, "on": 1}.get(request.form.get("way", ""))
    most = sum(context().snapshot.assignment.points.values()) if unit == "points" else 100
    amount, reason = typed_points("points", 0, most), typed_text("comment")
    if not amount or not sign or unit not in get_args(Unit) or not reason:
        raise Refusal("An adjustment needs an amount, and a reason for the student to read.")
    decision = Decision(student=student, kind=kind, work=work, subject=subject, reason=reason)
    decision.points, decision.unit = sign * amount, cast(Unit, unit)
    return decision
