"""Editing a question's rubric."""

import secrets

from flask import Blueprint, request
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.results.decisions import THE_CLASS, Decision
from fitgrade.review.context import context, is_edited, typed_points, typed_text
from fitgrade.review.saving import after_saving, save

views = Blueprint("rubric", __name__, url_prefix="/questions")


@views.post("/<name>/rubric")
def edit(name: str) -> Response:
    """Every row that was edited, and no other, so that a stale page undoes nothing."""
    most, edits = context().question(name).example.max_score, []
    for row in request.form.getlist("row"):
        item = Decision(student=THE_CLASS, kind="item", work="", exercise=name)
        item.subject, item.reason = row or secrets.token_hex(6), typed_text(f"comment:{row}")
        if row in request.form.getlist("remove"):
            edits.append(item)
        elif is_edited(f"points:{row}", f"comment:{row}"):
            item.points = typed_points(f"points:{row}", -most, most)
            if item.points is None or not item.reason:
                raise Refusal("A rubric item needs both its points and its comment.")
            edits.append(item)
    if is_edited("direction"):
        direction = Decision(student=THE_CLASS, kind="direction", work="", exercise=name)
        direction.counts_down = typed_text("direction") == "down"
        edits.append(direction)
    if not edits:
        raise Refusal("Nothing in the rubric was changed.")
    if id := request.form.get("answer"):
        return after_saving(save(*edits), "marking.answer", name=name, id=id)
    return after_saving(save(*edits), "marking.question", name=name)
