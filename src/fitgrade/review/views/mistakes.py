"""Marking a mistake once, for everybody who has made it."""

from flask import Blueprint, abort
from werkzeug import Response

from fitgrade.results.decisions import THE_CLASS, Decision
from fitgrade.results.groups import Group, Membership
from fitgrade.review.context import context, page, typed_points, typed_text
from fitgrade.review.saving import after_saving, save
from fitgrade.review.snippet import as_mistake

views = Blueprint("mistakes", __name__, url_prefix="/mistakes")


@views.get("/")
def index() -> str:
    groups = [(group, _credit(group)) for group in context().snapshot.groups]
    shared = [(g, credit) for g, credit in groups if len(g.members) > 1 or g.example.mistake]
    alone = [(g, credit) for g, credit in groups if len(g.members) == 1 and not g.example.mistake]
    return page("groups.html", shared=shared, alone=alone)


@views.get("/<part>/<label>")
def one(part: str, label: str) -> str:
    group, snapshot = _group(part, label), context().snapshot
    credit, snippet = _credit(group), None
    if not group.example.mistake:
        share = (credit.points or 0) / (credit.out_of or 1) if credit else 0
        hint = credit.reason if credit else ""
        snippet = as_mistake(group, hint, share, snapshot.assignment.variables)
    place = snapshot.groups.index(group)
    return page(
        "group.html",
        group=group,
        credit=credit,
        snippet=snippet,
        following=snapshot.groups[place + 1] if place + 1 < len(snapshot.groups) else None,
    )


@views.post("/<part>/<label>")
def give(part: str, label: str) -> Response:
    most = _group(part, label).example.max_score
    credit = Decision(
        student=THE_CLASS,
        kind="group",
        work="",
        exercise=part,
        subject=label,
        points=typed_points("points", 0, most),
        out_of=most,
        reason=typed_text("comment"),
    )
    return after_saving(save(credit), ".one", part=part, label=label)


def _group(part: str, label: str) -> Group:
    for group in context().snapshot.groups:
        if (group.part, group.label) == (part, label):
            return group
    abort(404, "Nobody is in that group now. A regrade may have changed the groups.")


def _credit(group: Group) -> Decision | None:
    """It may be from before a regrade, and so be known only through a member."""
    snapshot = context().snapshot
    entries = (snapshot.by_name[member.result.student] for member in group.members)
    answers = (Membership(e.student.key, e.work, group.part, group.label) for e in entries)
    return next(filter(None, map(snapshot.classwide.credit, answers)), None)
