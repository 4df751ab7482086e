"""A student's cells as the app shows them, with the outputs of our run and those they saved."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from fitgrade.errors import Unreadable
from fitgrade.files import Files
from fitgrade.reports import markup
from fitgrade.reports.pages import LoadPicture
from fitgrade.results.store import Store
from fitgrade.submission.ipynb import Json, joined, read_json, source_of
from fitgrade.submission.pictures import IllustratedNotebook, ShownCell, picture_in

LONGEST_OUTPUT = 20_000  # characters of plain text
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class RenderedCell:
    html: Markup
    outputs: list[Markup]  # of our run
    saved: list[Markup]  # the student's own, if ours fall short


def answer_cells(store: Store, student: str, work: str, question: str) -> list[RenderedCell]:
    """The student's answer to that question, in this work of theirs."""
    graded = store.graded(student, work)
    verdict = graded.result.exercises.get(question) if graded else None
    if not verdict or not verdict.written:
        return []
    cells, run, handed_in = verdict.written.cells, [], []
    if verdict.written.code_cells:
        run = _cells_in(store.executed(student, work).encode())
    if any(cell.kind == "code" for cell in cells):
        handed_in = _cells_in(store.file(work, verdict.file or ""))
    return _rendered(cells, store.picture, run, handed_in)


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
    return _rendered(cells, notebook.pictures.__getitem__, run, notebook.cells)


def _rendered(
    cells: list[ShownCell], load: LoadPicture, run: list[Json], handed_in: list[Json]
) -> list[RenderedCell]:
    rendered = []
    for cell, html in zip(cells, markup.cells(cells, load), strict=True):
        ours, saved = _outputs_at(run, cell.number), _outputs_at(handed_in, cell.number)
        has_failed = not ours or any(output.get("output_type") == "error" for output in ours)
        lacks_picture = _has_picture(saved) and not _has_picture(ours)
        saved = saved if has_failed or lacks_picture else []
        rendered.append(RenderedCell(html, [*map(output_html, ours)], [*map(output_html, saved)]))
    return rendered


def _cells_in(notebook: bytes) -> list[Json]:
    try:
        return list(read_json(notebook, "")["cells"])
    except Unreadable:
        return []


def _outputs_at(cells: Sequence[Json], number: int) -> list[Json]:
    outputs = cells[number].get("outputs") if number < len(cells) else None
    return [each for each in outputs if isinstance(each, dict)] if isinstance(outputs, list) else []


def _has_picture(outputs: Sequence[Json]) -> bool:
    return any(picture_in(output.get("data")) for output in outputs)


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
