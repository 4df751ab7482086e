"""Mathematics in Markdown: where it is, by JupyterLab's rules, and what it is in MathML."""

import re
from collections.abc import Iterator

import latex2mathml.converter
from markupsafe import escape

LONGEST = 5_000
_CLOSERS = {"$": "$", "$$": "$$", r"\\(": r"\\)", r"\\[": r"\\]"}
_TOKEN = re.compile(
    r"""(?P<code>^\ *(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^\ *(?P=fence)[`~]*\ *$|\Z)
        | (?<!`)(?P<ticks>`++)[^\n]+?(?<!`)(?P=ticks)(?!`))
    | (?P<paragraph>\n[ \t]*(?=\n))
    | \\\\[()\[\]] | \\[{}$] | \$\$? | [{}] | \\(?:begin|end)\{[a-zA-Z]*\*?\}""",
    re.MULTILINE | re.VERBOSE,
)


def formulas_in(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and MathML of each.

    Digits and spaces beside a `$` make no difference. Code and a paragraph's end do.
    """
    position, depth, closer = 0, 0, ""
    opener: re.Match[str] | None = None
    while token := _TOKEN.search(text, position):
        word, position = token[0], token.end()
        if token["paragraph"] or token["fence"]:
            opener = None
        elif not opener:
            closer = r"\end" + word[6:] if word.startswith(r"\begin") else _CLOSERS.get(word, "")
            opener, depth = token if closer else None, 0
        elif word in ("{", "}"):
            depth = max(0, depth + (1 if word == "{" else -1))
        elif word.startswith(closer) and not depth:
            position = token.start() + len(closer)  # in $a$$b$, the next one starts here
            inside = text[opener.end() : token.start()]
            latex = inside if opener[0] in _CLOSERS else opener[0] + inside + closer
            typed, is_inline = text[opener.start() : position], opener[0] in ("$", r"\\(")
            yield opener.start(), position, _as_mathml(latex, is_inline, typed)
            opener = None


def _as_mathml(latex: str, is_inline: bool, typed: str) -> str:
    """What cannot be typeset whole, such as all that follows a %, is shown as it was `typed`."""
    # The converter knows `align*`, but not its other spellings.
    latex = re.sub(r"\\(begin|end)\{(align|aligned|eqnarray\*?)\}", r"\\\1{align*}", latex)
    latex = re.sub(r"\\(begin|end)\{equation\*?\}", "", latex)
    try:
        if len(latex) <= LONGEST and not re.search(r"\\(def|(re)?new[a-z]+)\b|(?<!\\)%", latex):
            display = "inline" if is_inline else "block"
            return latex2mathml.converter.convert(latex, display=display)
    except Exception:  # its errors have no common class
        pass
    return f"<code>{escape(typed)}</code>"
