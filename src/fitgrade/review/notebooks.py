"""A student's cells as the app shows them, with the outputs of our run and those they saved."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from fitgrade.errors import Unreadable
from fitgrade.files import Files
from fitgrade.reports import markup
from fitgrade.results.record import Verdict
from fitgrade.results.store import Store
from fitgrade.submission.ipynb import Json, joined, read_json, source_of
from fitgrade.submission.pictures import IllustratedNotebook, picture_in

LONGEST_OUTPUT = 20_000  # characters of plain text
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class RenderedCell:
    html: Markup
    outputs: list[Markup] = field(default_factory=list)  # of our run
    saved: list[Markup] = field(default_factory=list)  # the student's own, if ours fall short


def answer_cells(store: Store, student: str, work: str, verdict: Verdict) -> list[RenderedCell]:
    assert verdict.written
    cells, code_cells = verdict.written.cells, verdict.written.code_cells
    rendered = [RenderedCell(html) for html in markup.cells(cells, store.picture)]
    executed = _cells_in(store.executed(student, work).encode()) if code_cells else []
    handed_in: list[Json] = []
    for cell, each in zip(cells, rendered, strict=True):
        ours = _outputs_at(executed, cell.number)
        if cell.kind == "code" and (_has_failed(ours) or not _has_picture(ours)):
            handed_in = handed_in or _cells_in(store.file(work, verdict.file or ""))
        _add_outputs(each, ours, _outputs_at(handed_in, cell.number))
    return rendered


def whole_notebook(path: str, files: Files, executed: str) -> list[RenderedCell]:
    """A damaged notebook has no cells. `executed` may be our run of another one."""
    try:
        notebook = IllustratedNotebook(path, files)
    except Unreadable:
        return []
    run = _cells_in(executed.encode())
    if list(map(source_of, run)) != list(map(source_of, notebook.cells)):
        run = []
    cells = [notebook.cell(number) for number in range(len(notebook.cells))]
    rendered = [RenderedCell(html) for html in markup.cells(cells, notebook.pictures.__getitem__)]
    for number, each in enumerate(rendered):
        _add_outputs(each, _outputs_at(run, number), _outputs_at(notebook.cells, number))
    return rendered


def _cells_in(notebook: bytes) -> list[Json]:
    try:
        return list(read_json(notebook, "")["cells"])
    except Unreadable:
        return []


def _outputs_at(cells: Sequence[Json], number: int) -> list[Json]:
    outputs = cells[number].get("outputs") if number < len(cells) else None
    return [each for each in outputs if isinstance(each, dict)] if isinstance(outputs, list) else []


def _has_failed(outputs: Sequence[Json]) -> bool:
    return not outputs or any(output.get("output_type") == "error" for output in outputs)


def _has_picture(outputs: Sequence[Json]) -> bool:
    return any(picture_in(output.get("data")) for output in outputs)


def _add_outputs(cell: RenderedCell, ours: Sequence[Json], saved: Sequence[Json]) -> None:
    cell.outputs = list(map(output_html, ours))
    if _has_failed(ours) or (_has_picture(saved) and not _has_picture(ours)):
        cell.saved = list(map(output_html, saved))


def output_html(output: Json) -> Markup:
    if output.get("output_type") == "error":
        return _plain(f"{output.get('ename')}: {output.get('evalue')}", "failed")
    bundle = output.get("data")
    if not isinstance(bundle, dict):
        return _plain(joined(output.get("text", "")))
    if url := picture_in(bundle):  # as a picture, SVG can neither run nor fetch
        return Markup('<img src="{}" alt="The student\'s plot">').format(url)
    if html := markup.clean(joined(bundle.get("text/html", ""))).strip():
        return html
    for kind in "text/markdown", "text/latex":
        if kind in bundle:
            return markup.markdown(joined(bundle[kind]))
    return _plain(joined(bundle.get("text/plain", "")))


def _plain(printed: str, style: str = "printed") -> Markup:
    if len(printed) > LONGEST_OUTPUT:
        printed = f"{printed[:LONGEST_OUTPUT]}\n… and {len(printed) - LONGEST_OUTPUT:,} characters"
    return Markup('<pre class="{}">{}</pre>').format(style, COLOUR_CODE.sub("", printed))
