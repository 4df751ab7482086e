"""A student's notebook as the app shows it: its cells, their outputs and pasted pictures."""

import base64
import json
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec
from markupsafe import Markup

from fitgrade.files import Files, text
from fitgrade.review import markup

LONGEST_OUTPUT = 20_000  # characters of plain text
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
Bundle = dict[str, Any]  # one output or picture, by media type


@dataclass
class Cell:
    cell_type: str = "raw"
    source: str | list[str] = ""
    outputs: list[dict[str, Any]] = field(default_factory=list)
    attachments: dict[str, Bundle] | None = None

    @property
    def text(self) -> str:
        return _joined(self.source)

    @property
    def shown_outputs(self) -> list[Markup]:
        return [_output(output) for output in self.outputs]


@dataclass
class _Notebook:
    cells: list[Cell]


def cells_of(notebook: str) -> list[Cell]:
    """A damaged notebook has none."""
    try:
        # Unlike msgspec, json takes the NaN that an output may hold.
        return msgspec.convert(json.loads(notebook), _Notebook).cells
    except (ValueError, msgspec.ValidationError, RecursionError):
        return []


def with_pictures(source: str, files: Files) -> str:
    """Markdown with its pasted pictures, which only the notebook as it was handed in holds."""
    notebooks = [text(data) for path, data in files.items() if path.lower().endswith(".ipynb")]
    for cell in (cell for notebook in notebooks for cell in cells_of(notebook)):
        if cell.attachments and (own := _common_part(cell.text, source)):
            source = source.replace(own, _embedded(own, cell.attachments), 1)
    return source


def _common_part(cell: str, answer: str) -> str:
    """Pictures in two cells may have one name. An answer may also be only the end of a cell."""
    for shorter, longer in (cell.strip(), answer), (answer.strip(), cell):
        if shorter in longer:
            return shorter
    return ""


def _embedded(source: str, attachments: dict[str, Bundle]) -> str:
    def address(match: re.Match[str]) -> str:
        return _picture(attachments.get(match[1].replace("%20", " "), {})) or match[0]

    return re.sub(r"""attachment:([^)"'>\n]+)""", address, source)


def _picture(bundle: Bundle) -> str | None:
    for kind in "image/png", "image/jpeg", "image/gif", "image/webp":
        if kind in bundle:
            return f"data:{kind};base64,{''.join(_joined(bundle[kind]).split())}"
    return None


def _output(output: dict[str, Any]) -> Markup:
    if output.get("output_type") == "error":
        return _plain(f"{output.get('ename')}: {output.get('evalue')}", "failed")
    bundle = output.get("data")
    if not isinstance(bundle, dict):
        return _plain(_joined(output.get("text", "")))
    address = _picture(bundle)
    if not address and "image/svg+xml" in bundle:  # as a picture, SVG can neither run nor fetch
        drawing = _joined(bundle["image/svg+xml"]).encode(errors="replace")
        address = f"data:image/svg+xml;base64,{base64.b64encode(drawing).decode()}"
    if address:
        return Markup('<img src="{}" alt="The student\'s plot">').format(address)
    if html := markup.clean(_joined(bundle.get("text/html", ""))).strip():
        return html
    for kind in "text/markdown", "text/latex":
        if kind in bundle:
            return markup.markdown(_joined(bundle[kind]))
    return _plain(_joined(bundle.get("text/plain", "")))


def _plain(printed: str, style: str = "printed") -> Markup:
    if len(printed) > LONGEST_OUTPUT:
        printed = f"{printed[:LONGEST_OUTPUT]}\n… and {len(printed) - LONGEST_OUTPUT:,} characters"
    return Markup('<pre class="{}">{}</pre>').format(style, COLOUR_CODE.sub("", printed))


def _joined(lines: object) -> str:
    return "".join(map(str, lines)) if isinstance(lines, list) else str(lines)
