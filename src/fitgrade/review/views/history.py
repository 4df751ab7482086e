"""Every decision: who made it, when, what it replaced, and the way to undo it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from flask import Blueprint, redirect, request
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.results.decisions import Decision
from fitgrade.review.context import context, own_page, page
from fitgrade.review.saving import confirmed_transaction

PAGE = 100
views = Blueprint("history", __name__, url_prefix="/history")


@dataclass
class Batch:
    """The decisions of one save: the same for many students, or a few for one or for the class."""

    decisions: list[Decision]
    replaced: Decision | None
    in_force: list[Decision]

    @property
    def first(self) -> Decision:
        return self.decisions[0]

    @property
    def is_for_many(self) -> bool:
        return self.first.student != self.decisions[-1].student


def batches(decisions: Iterable[Decision]) -> list[Batch]:
    """The newest first."""
    snapshot = context().snapshot
    by_id = {decision.id: decision for decision in snapshot.decisions}
    found = []
    for _, run in groupby(decisions, lambda decision: decision.batch or decision.id):
        same = list(run)
        in_force = [d for d in same if snapshot.in_force.get((d.student, d.topic)) == d]
        replaced = by_id.get(same[0].replaces or 0) if len(same) == 1 else None
        found.append(Batch(same, replaced, in_force))
    return found[::-1]


def just_saved() -> Batch | None:
    id = request.args.get("saved")
    saved = [decision for decision in context().snapshot.decisions if decision.batch == id]
    return next((batch for batch in batches(saved) if batch.in_force), None)


@views.get("/")
def index() -> str:
    start = max(0, request.args.get("start", 0, type=int))
    everything = batches(context().snapshot.decisions)
    older = start + PAGE if len(everything) > start + PAGE else None
    return page("history.html", batches=everything[start : start + PAGE], older=older)


@views.post("/undo")
def undo() -> Response:
    store, ids = context().store, set(request.form.getlist("decision", type=int))
    decisions = [decision for decision in context().snapshot.decisions if decision.id in ids]
    if any(decision.row_name for decision in decisions):
        raise Refusal("That is a line of overrides.csv. Delete it there, or set other points here.")
    with confirmed_transaction(decisions):
        for decision in decisions:
            current = store.in_force(decision.student, decision.topic)
            if not current or current.id != decision.id:
                raise Refusal("That decision has been replaced or undone meanwhile. Look again.")
            store.undo(decision.id, context().marker)
    return redirect(own_page(request.form.get("back", "")), 303)
