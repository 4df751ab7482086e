"""One request: who is marking, the class as it is now, and what they typed."""

import secrets
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from flask import abort, g, render_template, request, url_for
from markupsafe import Markup

from fitgrade.errors import Refusal
from fitgrade.reports.attention import Notices
from fitgrade.reports.pages import Links, fragment, prose
from fitgrade.reports.terminal import one_line, printable
from fitgrade.results.decisions import Decision
from fitgrade.results.record import Points, Result, points
from fitgrade.results.store import Store
from fitgrade.results.upkeep.overrides import read_in_overrides
from fitgrade.results.upkeep.uploads import fill_gradebook
from fitgrade.review.notices import for_the_app
from fitgrade.review.open_answers import OpenAnswers
from fitgrade.review.publisher import Publisher
from fitgrade.review.snapshot import Question, Snapshot, StudentEntry, read_snapshot
from fitgrade.spreadsheet import number

LONGEST_TEXT = 10_000


@dataclass
class Shared:
    """What all requests have in common."""

    folder: Path
    publisher: Publisher
    open_answers: OpenAnswers = field(default_factory=OpenAnswers)
    snapshot: Snapshot | None = None
    overrides_read: bytes = b""

    def current(self, store: Store) -> Snapshot:
        """It follows the database, whichever process writes to it."""
        self._follow_overrides(store)
        if not self.snapshot or self.snapshot.revision != store.revision():
            with store.transaction():  # so that all is of one moment, and threads take turns
                self.snapshot = read_snapshot(store, self.snapshot)
        return self.snapshot

    def _follow_overrides(self, store: Store) -> None:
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
        self.publisher.is_due = True


class Context(Links):
    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.store = Store(shared.folder)
        self.given_name = one_line(request.cookies.get("fitgrade-marker", ""))
        # Markers who give no name are still told apart, by their browsers.
        self.browser = one_line(request.cookies.get("fitgrade-browser", "")) or secrets.token_hex(3)
        self.marker = self.given_name or f"Marker {self.browser}"
        self.hides_names = request.cookies.get("fitgrade-names") == "hidden"

    @cached_property
    def snapshot(self) -> Snapshot:
        return self.shared.current(self.store)

    def entry(self, id: str) -> StudentEntry:
        """A form about a student is taken only while the work that it showed still counts."""
        entry = self.snapshot.by_id.get(id) or abort(404, "That student is not in these results.")
        if request.method == "POST" and request.form.get("work") != entry.work:
            raise Refusal("Other work by this student has come in meanwhile. Look at that first.")
        return entry

    def question(self, name: str) -> Question:
        return self.snapshot.questions.get(name) or abort(404, f"No person marks {name}.")

    @cached_property
    def notices(self) -> Notices:
        """Those of the last writing of the reports, with the gradebook's as they are now."""
        notices = self.store.setting("notices", Notices) or Notices()
        entries = self.snapshot.entries
        if self.snapshot.book:
            students = [entry.student for entry in entries.values()]
            results = [entry.result for entry in entries.values()]
            fill_gradebook(self.store, self.snapshot.book, students, results, notices)
        if self.hides_names:
            hidden = len(notices.general + notices.gradebook)
            line = f"Notices that may hold names, and are not shown: {hidden}."
            notices.general, notices.gradebook = [line] if hidden else [], []
            notices.left_out = dict.fromkeys(notices.left_out, "The gradebook is left as it was.")
            notices.absent = ["A student"] * len(notices.absent)
        return notices

    def result_with(self, entry: StudentEntry, decision: Decision) -> Result:
        """As it would be if that decision about the student were saved."""
        return self.snapshot.entry_with(self.store, entry.student, decision).result

    # How students are named, and notices worded

    def name(self, result: Result) -> str:
        if self.hides_names:
            return f"Student {self.snapshot.by_name[result.student].id[:6]}"
        return result.student

    def real_name(self, result: Result) -> str:
        return "" if self.hides_names else result.name

    def student(self, result: Result, part: str = "") -> str:
        return url_for("students.one", id=self.snapshot.by_name[result.student].id) + fragment(part)

    def notice(self, line: str) -> Markup:
        return prose(for_the_app(line))


def context() -> Context:
    return cast(Context, g.context)


def page(template: str, **values: Any) -> str:
    return printable(render_template(template, **values))


def own_page(address: str) -> str:
    """That page if it is one of the app's, and else the overview."""
    home, path = url_for("home.index"), address.removeprefix(request.host_url[:-1])
    return path if path.startswith(home) and path.isprintable() else home


def typed_text(name: str) -> str:
    text = request.form.get(name, "").replace("\r\n", "\n").strip()
    if len(text) > LONGEST_TEXT:
        raise Refusal(f"That text is longer than {LONGEST_TEXT:,} characters. Shorten it.")
    return text


def is_edited(*names: str) -> bool:
    """Whether any of these fields differs from what the page first showed in it."""
    return any(typed_text(name) != typed_text(f"shown:{name}") for name in names)


def typed_points(name: str, least: float, most: float) -> Points | None:
    """None if the field is empty."""
    text = typed_text(name).replace("\N{MINUS SIGN}", "-")
    if not text:
        return None
    value = number(text)
    if value is None or not least <= value <= most:
        raise Refusal(f"The points are {text!r}. Give a number from {least:g} to {most:g}.")
    return points(value)
