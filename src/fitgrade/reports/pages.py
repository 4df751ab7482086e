"""Self-contained HTML: a page for each student, and one for the instructor."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import jinja2

from fitgrade.files import file_name
from fitgrade.reports import terminal
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import is_right, printable
from fitgrade.results.decisions import is_unmarked
from fitgrade.results.record import Plot, Result, Verdict
from fitgrade.results.standing import outcome


@dataclass
class Group:
    """Students who are wrong in one way."""

    label: str
    example: Verdict
    exercises: dict[str, None] = field(default_factory=dict)
    students: dict[str, None] = field(default_factory=dict)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fitgrade.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        file_name=file_name,
        outcome=outcome,
        plots=plots,
        svg=svg,
        corrections=terminal.corrections,
        earned=terminal.earned,
        label=terminal.label,
        lost=terminal.lost,
        remark=terminal.remark,
        shows_failure=terminal.shows_failure,
    )
    return environment


def student_page(title: str, result: Result) -> str:
    return printable(_templates().get_template("student.html").render(title=title, result=result))


def class_page(title: str, results: Sequence[Result], notices: Sequence[str]) -> str:
    scored = sorted(100 * r.score / r.max_score for r in results if r.score is not None)
    graded = [result for result in results if result.status == "graded"]
    groups = wrong_alike(graded)
    template = _templates().get_template("class.html")
    page = template.render(
        title=title,
        results=results,
        names={result.student: result.name for result in results},
        notices=notices,
        attention=sorted((r for r in results if r.attention), key=lambda r: r.score is not None),
        scored=scored,
        bands=[sum(min(score // 10, 9) == band for score in scored) for band in range(10)],
        passes=_passes(graded),
        named=[group for group in groups if group.example.mistake],
        unnamed=[group for group in groups if not group.example.mistake],
    )
    return printable(page)


def _passes(results: Sequence[Result]) -> dict[str, list[bool]]:
    passes = defaultdict(list)
    for result in results:
        for name, verdict in result.exercises.items():
            if not is_unmarked(verdict):
                passes[name].append(is_right(verdict))
    return passes


def wrong_alike(results: Sequence[Result]) -> list[Group]:
    """The largest first. Each method of a class counts on its own."""
    groups: dict[tuple[str, str | None], Group] = {}
    for result in results:
        wrong = {n: v for n, v in result.exercises.items() if not is_right(v)}
        for name, verdict in wrong.items():
            for part, own in _parts(name, verdict).items():
                if own.mistake:
                    group = groups.setdefault((own.mistake, None), Group(own.mistake, own))
                elif own.behaviour:
                    group = groups.setdefault((part, own.behaviour), Group(part, own))
                else:
                    continue
                group.exercises[part] = group.students[result.student] = None
    return sorted(groups.values(), key=lambda group: -len(group.students))


def _parts(name: str, verdict: Verdict) -> dict[str, Verdict]:
    methods = {f"{name}.{method}": own for method, own in verdict.methods.items()}
    return methods or {name: verdict}


def plots(verdict: Verdict) -> dict[str, Plot]:
    """By method, or under an empty name for a function."""
    parts = verdict.methods or {"": verdict}
    return {method: own.plot for method, own in parts.items() if own.plot}
