"""Students' Markdown, HTML and code as HTML that can neither run nor fetch anything."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import quote, unquote

import nh3
import pygments
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from pygments.token import STANDARD_TYPES

from fitgrade.files import MB
from fitgrade.reports.formulas import formulas_in
from fitgrade.submission.pictures import ShownCell

LONGEST_HIGHLIGHTED = 50_000
MOST_PICTURE_BYTES = 100 * MB  # in one notebook or answer, where a picture may stand many times
# Private-use characters, each of which stands for a formula while the Markdown is parsed.
FIRST_STAND_IN, STAND_INS = 0xF0000, "\U000f0000-\U0010ffff"
FindPicture = Callable[[str], str | None]  # gives the data URL for an address, if there is one

# No links: an address stays text, which a marker can read without being led anywhere.
TAGS = """b blockquote br caption code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd li
    mark ol p pre s small span strike strong sub sup table tbody td tfoot th thead tr tt u ul"""
MATH_TAGS = """math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot
    mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form linethickness mathvariant
    movablelimits notation stretchy"""
REMOVED_TAGS = "a big center details figcaption figure font script style summary"
_TAG_NAMES = "|".join(f"{TAGS} {MATH_TAGS} {REMOVED_TAGS}".split())
# As in `error<limit and size>100`, or in `a<b and c>d`, where no attribute has a value.
_NOT_A_TAG = re.compile(
    rf"<(?!!--|/?(?:{_TAG_NAMES})(?:\s*/?>|\s+(?:[\w-]+\s+)?[\w:-]+\s*=))", re.IGNORECASE
)


def clean(html: str, picture: FindPicture = lambda address: None) -> Markup:
    def only_embedded(tag: str, attribute: str, value: str) -> str | None:
        return value if attribute != "src" or value.startswith("data:image/") else picture(value)

    cleaned = nh3.clean(
        html.encode(errors="replace").decode(),
        tags={*TAGS.split(), *MATH_TAGS.split()},
        attributes={
            **{tag: set(MATH_ATTRIBUTES.split()) for tag in MATH_TAGS.split()},
            "mspace": {"width", "linebreak"},
            "img": {"src", "alt", "width"},
            "ol": {"start"},
            "td": {"colspan", "rowspan"},
            "th": {"colspan", "rowspan"},
        },
        allowed_classes={"span": set(filter(None, STANDARD_TYPES.values()))},
        attribute_filter=only_embedded,
        url_schemes={"data", "attachment", "http", "https"},
    )
    return Markup(cleaned)


def python(code: str) -> Markup:
    if len(code) > LONGEST_HIGHLIGHTED:
        return escape(code)
    return Markup(pygments.highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)))


def _fence(code: str, language: str, attributes: str) -> str:
    return str(python(code)) if language in ("python", "py", "ipython3") else ""


_MARKDOWN = MarkdownIt("commonmark", {"html": True, "highlight": _fence})
_MARKDOWN.enable(["table", "strikethrough"]).disable(["link", "autolink"])
for _rule in "html_inline", "html_block":
    _MARKDOWN.add_render_rule(
        _rule, lambda self, tokens, at, *rest: _NOT_A_TAG.sub("&lt;", tokens[at].content)
    )


def markdown(text: str, picture: FindPicture = lambda address: None) -> Markup:
    """As in JupyterLab, the formulas are taken out before the Markdown is parsed."""
    text = re.sub(f"[{STAND_INS}]", "\N{REPLACEMENT CHARACTER}", text)
    pieces, position = [], 0
    as_typed, typeset = {}, {}
    codes = range(FIRST_STAND_IN, 0x110000)
    for code, (start, end, mathml) in zip(codes, formulas_in(text), strict=False):
        pieces += [text[position:start], chr(code)]
        as_typed[code], typeset[code], position = str(escape(text[start:end])), mathml, end
    html = _MARKDOWN.render("".join(pieces) + text[position:])
    # The odd parts are indented code and tags, in which nothing is typeset.
    parts = [
        part.translate(as_typed) if index % 2 else part.replace(r"\$", "$").translate(typeset)
        for index, part in enumerate(re.split(r"(<pre><code>[^<]*|<[^<>]*>)", html))
    ]
    return clean("".join(parts), picture)


def cells(shown: Iterable[ShownCell], load: Callable[[str], str]) -> list[Markup]:
    """Each on its own, as in a notebook. `load` gives the data URL of a picture's digest."""
    room = MOST_PICTURE_BYTES

    def one(cell: ShownCell) -> Markup:
        if cell.kind != "markdown":
            source = python(cell.source) if cell.kind == "code" else cell.source
            return Markup('<pre class="code">{}</pre>').format(source)
        missing = []

        def picture(address: str) -> str | None:
            nonlocal room
            digest = _digest_of(unquote(address), cell.pictures)
            url = load(digest) if digest and room > 0 else ""
            room -= len(url)
            if not url:
                missing.append(unquote(address)[:200])
            return url or None

        source = cell.source
        # Markdown allows no space in an address, but editors paste it.
        for address in cell.pictures:
            source = source.replace(f"]({address})", f"]({quote(address, ':/')})")
        html = markdown(source, picture)
        note = Markup('<p class="notice">This picture is not among the files: {}</p>')
        return html + Markup().join(map(note.format, missing))

    return [one(cell) for cell in shown]


def _digest_of(address: str, pictures: Mapping[str, str]) -> str | None:
    """An LMS that takes loose files loses their folders, so a name that is unique will do."""
    name = posixpath.basename(address)
    namesakes = [digest for path, digest in pictures.items() if posixpath.basename(path) == name]
    return namesakes[0] if len(namesakes) == 1 else pictures.get(posixpath.normpath(address))
