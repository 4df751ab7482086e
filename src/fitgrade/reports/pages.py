"""Self-contained HTML: a page for each student, and one for the instructor.

The review app builds on the same templates, filters and overview.
"""

import base64
import hashlib
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape
from msgspec.structs import replace

from fitgrade.files import file_name
from fitgrade.reports import terminal
from fitgrade.reports.attention import Notices, concerns
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import is_right, printable
from fitgrade.results.groups import Group, wrong_alike, wrong_answers
from fitgrade.results.record import Result, outcome, rounded
from fitgrade.submission.pictures import ShownCell

TEMPLATES = Path(__file__).with_name("templates")
LoadPicture = Callable[[str], str]  # from a digest to a data URL


class Overview:
    """A class in figures."""

    def __init__(self, results: Sequence[Result], notices: Notices) -> None:
        self.results, self.notices = results, notices
        self.concerns = concerns(results, notices)
        # A concern has its students' own lines of the gradebook.
        told = {notices.left_out.get(r.student) for each in self.concerns for r in each.results}
        self.gradebook = [line for line in notices.gradebook if line not in told]
        shares = [100 * r.score / (r.max_score or 1) for r in results if r.score is not None]
        self.percentages = shares
        self.median = statistics.median(shares or [0])
        self.bands = [sum(min(each // 10, 9) == band for each in shares) for band in range(10)]
        self.passes = _passes([result for result in results if result.status == "graded"])


class Links:
    """How a page names a student, and where the name leads. The app has its own."""

    def name(self, result: Result) -> str:
        return result.student

    def real_name(self, result: Result) -> str:
        return result.name

    def student(self, result: Result, part: str = "") -> str:
        return f"feedback/{quote(file_name(result.student))}.html{fragment(part)}"

    def notice(self, line: str) -> Markup:
        return prose(line)


def environment(*folders: Path) -> jinja2.Environment:
    """With the templates in `folders` beside the shared ones."""
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters: dict[str, Callable[..., Any]] = {
        "adjustments": terminal.adjustments,
        "cells": _cells,
        "corrections": terminal.corrections,
        "earned": terminal.earned,
        "fragment": fragment,
        "is_right": is_right,
        "label": terminal.label,
        "lost": terminal.lost,
        "outcome": outcome,
        "mistakes": _mistakes,
        "prose": prose,
        "rounded": rounded,
        "shows_failure": terminal.shows_failure,
        "svg": svg,
        "unadjusted": terminal.unadjusted,
        "why_ungraded": terminal.why_ungraded,
    }
    made.filters.update(filters)
    return made


@cache
def _templates() -> jinja2.Environment:
    return environment()


def _cells(cells: Sequence[ShownCell], load: LoadPicture) -> list[Markup]:
    from fitgrade.reports import markup  # slow to import, and only for written answers

    return markup.cells(cells, load)


def _mistakes(result: Result) -> str:
    """Also those that a person has given credit for."""
    return " ".join(f"{part} {v.mistake or ''}" for part, _, v in wrong_answers(result))


def no_picture(digest: str) -> str:
    return ""


def student_page(title: str, result: Result, load: LoadPicture = no_picture) -> str:
    template = _templates().get_template("student.html")
    return printable(template.render(title=title, result=result, load=load))


def class_page(title: str, results: Sequence[Result], notices: Notices) -> str:
    script = (TEMPLATES / "table.js").read_text("utf-8")
    groups = wrong_alike(map(_still_wrong, results))
    unnamed = [group for group in groups if not group.example.mistake]
    template = _templates().get_template("class.html")
    page = template.render(
        title=title,
        links=Links(),
        overview=Overview(results, notices),
        mistakes=_by_mistake(groups),
        alike=[group for group in unnamed if len(group.members) > 1],
        alone=[group for group in unnamed if len(group.members) == 1],
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return printable(page)


def _passes(results: Sequence[Result]) -> dict[str, list[bool]]:
    passes = defaultdict(list)
    for result in results:
        for name, verdict in result.exercises.items():
            if verdict.status != "unmarked":  # what a person marks is not passed or failed
                passes[name].append(is_right(verdict))
    return passes


def _still_wrong(result: Result) -> Result:
    wrong = {name: v for name, v in result.exercises.items() if not is_right(v)}
    return replace(result, exercises=wrong)


def _by_mistake(groups: Sequence[Group]) -> list[tuple[int, list[Group]]]:
    """How many students made each named mistake, and its groups. The commonest is first."""
    named = defaultdict(list)
    for group in groups:
        if group.example.mistake:
            named[group.label].append(group)
    counted = [
        (len({member.result.student for group in same for member in group.members}), same)
        for same in named.values()
    ]
    return sorted(counted, key=lambda pair: -pair[0])


def fragment(part: str) -> str:
    """What ends a link to that exercise on a student's page."""
    return f"#exercise-{quote(part.partition('.')[0])}" if part else ""


def prose(text: str) -> Markup:
    """Plain text, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
