"""Students' Markdown, HTML and code as HTML that can neither run nor fetch anything."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import latex2mathml.converter
import nh3
import pygments
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from pygments.token import STANDARD_TYPES

LONGEST_FORMULA = 5_000
LONGEST_HIGHLIGHTED = 50_000
PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml)[;,]")

# No links: an address stays text, which a marker can read without being led anywhere.
TAGS = """b blockquote br caption code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img li ol p pre
    s small span strong sub sup table tbody td tfoot th thead tr u ul"""
MATH_TAGS = """math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot
    mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form linethickness mathvariant
    movablelimits notation stretchy"""


def _only_embedded(tag: str, attribute: str, value: str) -> str | None:
    return None if attribute == "src" and not PICTURE.match(value) else value


_CLEANER = nh3.Cleaner(
    tags={*TAGS.split(), *MATH_TAGS.split()},
    attributes={
        **{tag: set(MATH_ATTRIBUTES.split()) for tag in MATH_TAGS.split()},
        "mspace": {"width", "linebreak"},
        "img": {"src", "alt"},
        "ol": {"start"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
    },
    allowed_classes={"span": set(filter(None, STANDARD_TYPES.values()))},
    attribute_filter=_only_embedded,
    url_schemes={"data"},
)


def clean(html: str) -> Markup:
    return Markup(_CLEANER.clean(html.encode(errors="replace").decode()))


def python(code: str) -> Markup:
    if len(code) > LONGEST_HIGHLIGHTED:
        return escape(code)
    return Markup(pygments.highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)))


def _mathematics(latex: str, options: Mapping[str, Any] | None = None) -> str:
    """What cannot be typeset is shown as it was typed."""
    display = "block" if not options or options["display_mode"] else "inline"
    # The converter knows `align*`, but not its other spellings.
    known = re.sub(r"\\(begin|end)\{(align|aligned|eqnarray\*?)\}", r"\\\1{align*}", latex)
    known = re.sub(r"\\(begin|end)\{equation\*?\}", "", known)
    try:
        if len(latex) <= LONGEST_FORMULA and not re.search(r"\\(def|(re)?new[a-z]+)\b", latex):
            return latex2mathml.converter.convert(known, display=display)
    except Exception:  # its errors have no common class
        pass
    return f"<code>{escape(latex)}</code>"


def _fence(code: str, language: str, attributes: str) -> str:
    return str(python(code)) if language in ("python", "py", "ipython3") else ""


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": True, "highlight": _fence})
    .enable(["table", "strikethrough"])
    .disable(["link", "autolink", "reference"])
    .use(
        dollarmath_plugin,
        renderer=_mathematics,
        allow_labels=False,
        allow_digits=False,  # $150 and $200 are money
        double_inline=True,
    )
    .use(amsmath_plugin, renderer=_mathematics)
)


@lru_cache(maxsize=32)  # the prompt and the model answer are on every page
def markdown(text: str) -> Markup:
    return clean(_MARKDOWN.render(text))
