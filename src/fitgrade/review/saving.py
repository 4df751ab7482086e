"""Saves what a marker saw and meant: never over another's decision, nor unseen for many."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from flask import redirect, request, url_for
from msgspec.structs import replace
from werkzeug import Response

from fitgrade.results.decisions import THE_CLASS, Decision, short_id
from fitgrade.results.record import Result
from fitgrade.review.context import context
from fitgrade.review.snapshot import StudentEntry, read_snapshot


@dataclass
class Clash(Exception):
    """Somebody else decided first."""

    mine: Decision
    theirs: Decision | None  # None if they undid what this was to replace


@dataclass
class Unconfirmed(Exception):
    """The marker has not seen these very changes yet. The form is to come back with `token`."""

    decisions: Sequence[Decision]
    changes: list[tuple[StudentEntry, StudentEntry]]  # before and after
    token: str


def save(*decisions: Decision, is_for_many: bool = False) -> str:
    """All or none, each in place of the decision that the form showed. Returns their batch.

    A form for many shows none, so there each replaces what was in force as the request began.
    """
    store, marker, batch = context().store, context().marker, secrets.token_hex(8)
    with confirmed_transaction(decisions):
        for decision in decisions:
            mine = replace(decision, who=marker, batch=batch, set_aside=False)
            theirs = store.in_force(mine.student, mine.topic)
            if is_for_many:
                store.decide(mine, context().snapshot.in_force.get((mine.student, mine.topic)))
            elif mine.topic in request.form.getlist("set-aside"):
                store.undo(store.decide(replace(mine, set_aside=True), theirs), marker)
            elif (theirs.id if theirs else 0) == request.form.get(f"seen:{mine.topic}", 0, int):
                store.decide(mine, theirs)
            else:
                raise Clash(mine, theirs)
    return batch


@contextmanager
def confirmed_transaction(decisions: Sequence[Decision]) -> Iterator[None]:
    """One that reaches many students is tried, and rolled back unless its effect was confirmed."""
    store, snapshot = context().store, context().snapshot
    named = {decision.student for decision in decisions}
    with store.transaction():
        if len(named) < 2 and THE_CLASS not in named:
            yield
            return
        before = read_snapshot(store, snapshot)
        yield
        after = read_snapshot(store, before)
        # Those without a total are listed too, since it will reach them once they have one.
        if any(decision.kind == "late-rule" for decision in decisions):
            named |= {key for key, entry in after.entries.items() if entry.result.origin.late}
        changes = [
            (entry, after.entries[key])
            for key, entry in before.entries.items()
            if key in named or _figures(entry.result) != _figures(after.entries[key].result)
        ]
        token = short_id(repr([[_figures(entry.result) for entry in each] for each in changes]))
        if changes and request.form.get("confirmed") != token:
            raise Unconfirmed(decisions, changes, token)


def _figures(result: Result) -> tuple[object, ...]:
    scores = [(verdict.score, bool(verdict.override)) for verdict in result.exercises.values()]
    return result.student, result.score, bool(result.held), scores


def after_saving(batch: str, endpoint: str, **values: Any) -> Response:
    """On to a page that confirms the decisions, which are on disk by now, and offers an undo."""
    return redirect(url_for(endpoint, saved=batch, **values), 303)
