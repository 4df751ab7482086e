"""One request: who is marking, the class as it is now, and what they save."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from flask import abort, g, redirect, render_template, request, url_for
from msgspec.structs import replace
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.reports.pages import Links, fragment
from fitgrade.reports.terminal import one_line, printable
from fitgrade.results.decisions import Decision, account
from fitgrade.results.record import Points, Result, points
from fitgrade.results.store import Store
from fitgrade.results.upkeep.inputs import read_in_overrides
from fitgrade.review.open_answers import OpenAnswers
from fitgrade.review.publisher import Publisher
from fitgrade.review.snapshot import Snapshot, SnapshotCache, StudentEntry
from fitgrade.spreadsheet import number

LONGEST_TEXT = 10_000


class Clash(Exception):
    """Somebody else decided first. `theirs` is None if they undid what this was to replace."""

    def __init__(self, mine: Decision, theirs: Decision | None) -> None:
        self.mine, self.theirs = mine, theirs


@dataclass
class Shared:
    """What all requests have in common."""

    folder: Path
    publisher: Publisher
    snapshots: SnapshotCache = field(default_factory=SnapshotCache)
    open_answers: OpenAnswers = field(default_factory=OpenAnswers)
    overrides_read: bytes = b""

    def follow_overrides(self, store: Store) -> None:
        """A row must be on record before a later decision is, for the later one to count."""
        path = self.folder / "overrides.csv"
        content = path.read_bytes() if path.exists() else b""
        if content == self.overrides_read:
            return
        try:
            read_in_overrides(store)
        except Refusal as error:
            self.publisher.problem = str(error)
        self.overrides_read = content
        self.publisher.soon()


class Context(Links):
    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.store = Store(shared.folder)
        self.given_name = one_line(request.cookies.get("fitgrade-marker", ""))
        self.marker = self.given_name or account()
        self.hides_names = request.cookies.get("fitgrade-names") == "hidden"

    @cached_property
    def snapshot(self) -> Snapshot:
        self.shared.follow_overrides(self.store)
        return self.shared.snapshots.current(self.store)

    def entry(self, id: str) -> StudentEntry:
        return self.snapshot.by_id.get(id) or abort(404, "That student is not in these results.")

    # How students are named

    def name(self, result: Result) -> str:
        if self.hides_names:
            return f"Student {self.snapshot.by_name[result.student].id[:6]}"
        return result.student

    def real_name(self, result: Result) -> str:
        return "" if self.hides_names else result.name

    def student(self, result: Result, part: str = "") -> str:
        return url_for("students.one", id=self.snapshot.by_name[result.student].id) + fragment(part)

    # Saving

    def about(self, entry: StudentEntry, decision: Decision) -> Decision:
        """The decision, tied to the student's work. That must be the work that the form showed."""
        if request.form.get("work") != entry.work:
            raise Refusal("Other work by this student has come in meanwhile. Look at that first.")
        return decision.renewed(entry.work, entry.graded.result if entry.graded else None)

    def save(self, decision: Decision) -> list[int]:
        """In place of the decision that the form showed, and of no other."""
        with self.store.transaction():
            theirs = self.store.in_force(decision.student, decision.topic)
            if (theirs.id if theirs else 0) != request.form.get("seen", 0, type=int):
                raise Clash(decision, theirs)
            return self.save_all([(decision, theirs)])

    def save_all(self, decisions: Sequence[tuple[Decision, Decision | None]]) -> list[int]:
        """Each with the one that it replaces. All are saved, or none."""
        batch = secrets.token_hex(8)
        with self.store.transaction():
            return [
                self.store.decide(replace(new, who=self.marker, batch=batch), old)
                for new, old in decisions
            ]


def context() -> Context:
    return cast(Context, g.context)


def page(template: str, **values: Any) -> str:
    return printable(render_template(template, **values))


def after_saving(saved: Sequence[int], endpoint: str, **values: Any) -> Response:
    """On to a page that confirms the decisions, which are on disk by now, and offers an undo."""
    context().shared.publisher.soon()
    if saved:
        values |= {"saved": saved[0], "count": len(saved)}
    return redirect(url_for(endpoint, **values), 303)


def own_page(address: str) -> str:
    """That page if it is one of the app's, and else the overview."""
    home, path = url_for("home.index"), address.removeprefix(request.host_url[:-1])
    return path if path.startswith(home) and path.isprintable() else home


def typed_text(name: str) -> str:
    text = request.form.get(name, "").replace("\r\n", "\n").strip()
    if len(text) > LONGEST_TEXT:
        raise Refusal(f"That text is longer than {LONGEST_TEXT:,} characters. Shorten it.")
    return text


def typed_points(name: str, least: float, most: float) -> Points | None:
    """None if the field is empty."""
    text = typed_text(name).replace("\N{MINUS SIGN}", "-")
    if not text:
        return None
    value = number(text)
    if value is None or not least <= value <= most:
        raise Refusal(f"The points are {text!r}. Give a number from {least:g} to {most:g}.")
    return points(value)
