"""What a student sees of their own check, in a console or under a notebook's cell."""

import html
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from fitgrade.reports.terminal import details, earned, label, one_line, overview, remark
from fitgrade.results.record import Verdict, points

# Only borders are coloured, so that the text suits a light theme and a dark one.
GREEN, RED, AMBER, GREY = "#2e9e4f", "#d64541", "#d99a00", "#999999"
COLOURS = {"passed": GREEN, "failed": RED, "crashed": RED, "timed-out": RED}


@dataclass(frozen=True)
class Screen:
    text: str
    html: str


def legible(text: str) -> str:
    """Escapes only what the console cannot show. pytest would escape the line breaks too."""
    encoding = getattr(sys.__stdout__, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def score_line(verdicts: Collection[Verdict], is_whole: bool = True) -> str:
    later = [each for each in verdicts if each.status == "unmarked" or each.is_provisional]
    known = [each for each in verdicts if each not in later]
    score, most = sum(each.score for each in known), sum(each.max_score for each in known)
    line = f"Score: {points(score)}/{points(most)}"
    if not is_whole:
        line += " on the exercises that were run"
    if rest := points(sum(each.max_score for each in later)):
        line += f", and {rest} more {'point is' if rest == 1 else 'points are'} judged later"
    return line


def of_one(name: str, verdict: Verdict, notes: Sequence[str]) -> Screen:
    text = details(name, verdict).replace(". Not started.", ".", 1)
    heading, _, evidence = text.partition("\n")
    body = f"<b>{html.escape(heading)}</b>"
    if evidence:
        style = "margin:.4em 0 0;white-space:pre-wrap"
        body += f'<pre style="{style}">{html.escape(evidence)}</pre>'
    return _with_notes(text, _box(body, COLOURS.get(verdict.status, GREY)), notes)


def of_all(verdicts: Mapping[str, Verdict], notes: Sequence[str]) -> Screen:
    total = score_line(verdicts.values())
    rows = "".join(_row(name, verdict) for name, verdict in verdicts.items())
    table = f"<table>{rows}</table><p><b>{total}</b></p>"
    return _with_notes("\n".join([*overview(verdicts), total]), table, notes)


def _row(name: str, verdict: Verdict) -> str:
    edge = f"border-left:4px solid {COLOURS.get(verdict.status, GREY)}"
    cells = [f'<th style="text-align:left;{edge}">{html.escape(name)}</th>']
    for text in label(verdict), earned(verdict), one_line(remark(verdict)):
        cells.append(f'<td style="text-align:left">{html.escape(text)}</td>')
    return f"<tr>{''.join(cells)}</tr>"


def _with_notes(text: str, markup: str, notes: Sequence[str]) -> Screen:
    lines = [f"Note: {one_line(note)}" for note in dict.fromkeys(notes)]
    markup += "".join(_box(html.escape(line), AMBER) for line in lines)
    # These classes keep MathJax from reading a student's dollar signs as mathematics.
    markup = f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
    return Screen("\n".join([text, *lines]), markup)


def _box(body: str, colour: str) -> str:
    style = f"border-left:4px solid {colour};padding:.3em .8em;margin:.3em 0"
    return f'<div style="{style}">{body}</div>'
