"""Self-contained HTML: a page for each student, and one for the instructor."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import jinja2

from fitgrade.files import file_name
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import corrections, lost, printable
from fitgrade.results.record import Result, Verdict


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
    environment.filters.update(file_name=file_name, lost=lost, svg=svg, corrections=corrections)
    return environment


def student_page(title: str, result: Result) -> str:
    return printable(_templates().get_template("student.html").render(title=title, result=result))


def class_page(title: str, results: Sequence[Result], notices: Sequence[str]) -> str:
    scored = [100 * r.score / r.max_score for r in results if r.score is not None]
    bands = [sum(min(score // 10, 9) == band for score in scored) for band in range(10)]
    passes: dict[str, list[bool]] = defaultdict(list)
    named: dict[str, Group] = {}
    unnamed: dict[str, Group] = {}
    for result in (r for r in results if r.status == "graded"):
        for name, verdict in result.exercises.items():
            passes[name].append(verdict.status == "passed")
            if verdict.mistake:
                group = named.setdefault(verdict.mistake, Group(verdict.mistake, verdict))
            elif verdict.behaviour:
                group = unnamed.setdefault(name + verdict.behaviour, Group(name, verdict))
            else:
                continue
            group.exercises[name] = group.students[result.student] = None

    def ranked(groups: dict[str, Group]) -> list[Group]:
        return sorted(groups.values(), key=lambda group: -len(group.students))

    page = (
        _templates()
        .get_template("class.html")
        .render(
            title=title,
            results=results,
            notices=notices,
            attention=sorted(
                (r for r in results if r.attention), key=lambda r: r.score is not None
            ),
            scored=sorted(scored),
            bands=bands,
            passes=passes,
            named=ranked(named),
            unnamed=ranked(unnamed),
        )
    )
    return printable(page)
