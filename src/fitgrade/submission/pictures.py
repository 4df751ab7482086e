"""A notebook's cells with the pictures that they show: attached, inline, or in a file beside it."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Iterable
from urllib.parse import unquote

from msgspec import Struct

from fitgrade.files import Files
from fitgrade.submission.ipynb import Json, joined, kind_of, read_json, source_of

KINDS = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".bmp": "image/bmp",
    ".svg": "image/svg+xml",
}
_INLINE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")  # as Colab pastes a picture


class ShownCell(Struct):
    """A cell, or the part of it that belongs to one question."""

    kind: str  # markdown, code or raw
    source: str
    number: int  # in its notebook, counted from 0
    pictures: dict[str, str] = {}  # the digest of each, by `attachment:NAME` or relative path


class IllustratedNotebook:
    def __init__(self, path: str, files: Files) -> None:
        """Raises Unreadable."""
        self.cells = read_json(files[path], path)["cells"]
        self.pictures: dict[str, str] = {}  # data URLs by digest, of the cells asked for so far
        folder = posixpath.dirname(f"/{path}")
        self._files = {
            posixpath.relpath(f"/{name}", folder): (kind, data)
            for name, data in files.items()
            if (kind := KINDS.get(posixpath.splitext(name)[1].lower()))
        }

    def cell(self, number: int, part: str | None = None) -> ShownCell:
        """An attachment is its cell's alone: every pasted picture may be called image.png."""
        cell = self.cells[number]
        shown = ShownCell(kind_of(cell), source_of(cell) if part is None else part, number)
        if shown.kind != "markdown":
            return shown

        def attach(inline: re.Match[str]) -> str:
            digest = self._keep(inline[0])
            shown.pictures[f"attachment:{digest[:12]}"] = digest
            return f"attachment:{digest[:12]}"

        shown.source = _INLINE.sub(attach, shown.source)
        said = unquote(shown.source)  # some editors quote a name's spaces and brackets
        for name, url in attachments_of(cell).items():
            if (address := f"attachment:{unquote(name)}") in said:
                shown.pictures[address] = self._keep(url)
        for path, (kind, data) in self._files.items():
            if re.search(rf"(?<![\w:-]){re.escape(posixpath.basename(path))}", said):
                shown.pictures[path] = self._keep(_data_url(kind, data))
        return shown

    def _keep(self, url: str) -> str:
        digest = hashlib.sha256(url.encode()).hexdigest()
        self.pictures[digest] = url
        return digest


def attachments_of(cell: Json) -> dict[str, str]:
    """The data URL of each picture, by name."""
    attached = cell.get("attachments")
    bundles = attached.items() if isinstance(attached, dict) else []
    return {name: url for name, bundle in bundles if (url := picture_in(bundle))}


def picture_in(bundle: object) -> str | None:
    """The data URL of an attachment or output, if it is a picture."""
    for kind in KINDS.values():
        if isinstance(bundle, dict) and kind in bundle:
            content = joined(bundle[kind])
            if "<" in content:  # SVG is text in an output, and may be base64 in an attachment
                return _data_url(kind, content.encode(errors="replace"))
            return f"data:{kind};base64,{re.sub(r'[^A-Za-z0-9+/=]', '', content)}"
    return None


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def as_markdown(cells: Iterable[ShownCell]) -> str:
    return "\n\n".join(
        fenced(c.source.strip("\n"), "python") if c.kind == "code" else c.source for c in cells
    )


def fenced(text: str, language: str) -> str:
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text}\n{fence}"
