"""Keeps what is Python in a cell, on the lines where it stands, and blanks the rest."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from fitgrade.submission.cells import Broken

# These keep the work in proportion to the cell, whatever is in it.
MOST_REPAIRS, MOST_MAGICS, LONGEST_RUN_ON = 500, 50, 50_000
_STATEMENT_START = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_BLOCK = re.compile(r"@|(def|class|if|for|while|with|try)\b.*[:(,]")
_MAGIC = re.compile(r"(^|=)\s*[%!?]|\?\s*$")
_DEFINITION = re.compile(r"\s*(def|class)\s+(\w+)")
_ASSIGNMENT = re.compile(r"(\w+)\s*=(?!=)")
# A line that goes on with the formula above it, though nothing joins the two.
_CONTINUATION = re.compile(r"\s*(\*\*?|//?|[-+])\s*[\w(]")
_TIMED_LINE = re.compile(r"(?m)^([ \t]*(?:[\w, ]+= *)?)%time +")
_PYTHON_CELL_MAGIC = re.compile(r"\s*%%(time|timeit|capture|prun|python3?)\b.*")
# Colab's .py export comments such a cell out.
_COLAB_CELL = re.compile(r"(?m)^(# Commented out IPython .*\n# %%(?:time|capture).*\n)((?:#.*\n)+)")
# What pasting from a web page, a PDF or a word processor leaves in code.
_INVISIBLE = str.maketrans("\u00a0\u2002\u2003\u2009\u202f\u3000", " " * 6, "\u200b\u2060\ufeff")
_DASHES = str.maketrans("\u2212\u2013", "--")
_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")


def mend(source: str) -> tuple[str, ast.Module, list[Broken]]:
    source = _unwrapped(re.sub(r"\r\n?", "\n", source.encode(errors="replace").decode()))
    if isinstance(tree := _parse(source.split("\n")), ast.Module):
        return source, tree, []
    lines = source.translate(_INVISIBLE).split("\n")
    broken = _invisible_characters(source)
    start = 0
    while start < len(lines) and len(broken) < MOST_REPAIRS:
        start = _mend_statement(lines, start, broken)
    if isinstance(tree := _parse(lines[:start]), ast.Module):
        return "\n".join(lines[:start]), tree, broken
    return "", ast.Module([], []), [_broken(lines, 0, tree, None)]


def _invisible_characters(source: str) -> list[Broken]:
    found: list[Broken] = []
    for number, line in enumerate(source.split("\n"), 1):
        code = re.split("[#'\"]", line)[0]
        if code != code.translate(_INVISIBLE) and len(found) < MOST_REPAIRS // 2:
            found.append(Broken(number, "An invisible character", "", retyped=True))
    return found


def _unwrapped(source: str) -> str:
    source = _TIMED_LINE.sub(r"\1", source)
    source = _COLAB_CELL.sub(lambda match: match[1] + re.sub(r"(?m)^# ?", "", match[2]), source)
    if match := _PYTHON_CELL_MAGIC.match(source):
        return "\n" * match[0].count("\n") + source[match.end() :]
    if source.lstrip().startswith("%%"):
        return source.lstrip().partition("\n")[0][1:]  # its body is not Python
    if source.lstrip().startswith(">>> "):
        return re.sub(r"(?m)^(>>>|\.\.\.) ?", "", source)
    return source


def _mend_statement(lines: list[str], start: int, broken: list[Broken]) -> int:
    """Makes the top-level statement at `start` parse, and returns where the next one starts."""
    if not lines[start].strip() or lines[start].lstrip().startswith("#"):
        return start + 1
    if lines[start][0] in " \t":
        _dedent(lines, start)
    if end := _end_as_it_stands(lines, start):
        return end
    end = next(_possible_ends(lines, start))
    error = _parse(lines[start:end])
    assert isinstance(error, SyntaxError)
    if plain := _retyped(lines[start:end]):
        broken.append(replace(_broken(lines, start, error, None), retyped=True))
        lines[start:end] = plain
        return end
    at = min(start + (error.lineno or 1), end) - 1
    definition = _DEFINITION.match(lines[start])
    if definition and definition[1] == "class":
        if _mend_methods(lines, start, end, definition[2], broken):
            return end
    elif isinstance(error, IndentationError) and _starts_another_statement(lines, start, at):
        return at
    if at == start and not _BLOCK.match(lines[start]):
        end = start + 1  # prose, which may have code indented below it
    found = _broken(lines, start, error, definition[2] if definition else None)
    if assignment := _ASSIGNMENT.match(lines[start]):
        found = replace(found, defines=assignment[1], is_assignment=True)
    broken.append(found)
    lines[start:end] = [""] * (end - start)
    return end


def _end_as_it_stands(lines: list[str], start: int) -> int | None:
    """Where the statement ends, if it is Python or becomes so once its magics are translated."""
    for tried, end in enumerate(islice(_possible_ends(lines, start), 8)):
        error = _parse(lines[start:end])
        if isinstance(error, ast.Module):
            return end
        # A string or bracket may run on over lines that only look like statements.
        unfinished = "never closed" in error.msg or "triple-quoted" in error.msg
        if (not tried or not unfinished) and (python := _without_magics(lines[start:end])):
            lines[start:end] = python
            return end
        if not unfinished:
            break
    return None


def _retyped(lines: list[str]) -> list[str] | None:
    for lookalikes in _DASHES, _DASHES | _QUOTES:  # curly quotes may be right, inside a string
        plain = [line.translate(lookalikes).expandtabs(4) for line in lines]
        if plain != lines and isinstance(_parse(plain), ast.Module):
            return plain
    return None


def _starts_another_statement(lines: list[str], start: int, at: int) -> bool:
    """Whether the wrongly indented line has only a stray space, and belongs to nothing above."""
    if at == start or _CONTINUATION.match(lines[at]) or re.match(r"\s*return\b", lines[at]):
        return False
    before = next(line for line in reversed(lines[start:at]) if line.strip())
    if _BLOCK.match(lines[start]):
        has_returned = before.split()[0] == "return"
        if not has_returned or _indent(lines[at]) > _indent(before):
            return False
    return isinstance(_parse(lines[start:at]), ast.Module)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _starts_statement(lines: list[str], index: int) -> bool:
    line, above = lines[index], lines[index - 1]
    if not _STATEMENT_START.match(line) or above.startswith("@"):
        return False
    if above.strip() and _CONTINUATION.match(line):
        return isinstance(_parse([f"x {line}"]), SyntaxError)
    return True


def _mend_methods(lines: list[str], start: int, end: int, name: str, broken: list[Broken]) -> bool:
    """One unfinished method must not lose the others."""
    heads = {i: match for i in range(start + 1, end) if (match := _DEFINITION.match(lines[i]))}
    indent = min((match.start(1) for match in heads.values()), default=0)
    starts = [i for i, match in heads.items() if match.start(1) == indent]
    mended, found = lines[start:end], []
    for first, last in zip(starts, [*starts[1:], end], strict=False):
        while lines[last - 1].lstrip().startswith("@"):
            last -= 1
        if isinstance(error := _parse(["class C:", *lines[first:last]]), SyntaxError):
            found.append(_broken(lines, first - 1, error, f"{name}.{heads[first][2]}"))
            stub = f"{heads[first][0]}(*_): raise NotImplementedError"
            mended[first - start : last - start] = [stub] + [""] * (last - first - 1)
    if isinstance(_parse(mended), SyntaxError):
        return False
    lines[start:end] = mended
    broken += found
    return True


def _possible_ends(lines: list[str], start: int) -> Iterator[int]:
    """The next start of a statement, then those not far off that follow a closing mark."""
    previous, length = start, 0
    for index in range(start + 1, len(lines) + 1):
        if index == len(lines) or _starts_statement(lines, index):
            stretch = "".join(lines[previous:index])
            closes = sum(map(stretch.count, ")]}")) > sum(map(stretch.count, "([{"))
            if previous == start or closes or '"""' in stretch or "'''" in stretch:
                yield index
            previous, length = index, length + len(stretch)
            if length > LONGEST_RUN_ON:
                return


def _dedent(lines: list[str], start: int) -> None:
    indent = lines[start][: -len(lines[start].lstrip(" \t"))]
    for index in range(start, len(lines)):
        if _STATEMENT_START.match(lines[index]):
            break
        lines[index] = lines[index].removeprefix(indent)


def _without_magics(lines: list[str]) -> list[str] | None:
    source = "\n".join(lines)
    if not 0 < sum(bool(_MAGIC.search(line)) for line in lines) <= MOST_MAGICS:
        return None
    from IPython.core.inputtransformer2 import TransformerManager  # slow, and seldom needed

    try:
        python = TransformerManager().transform_cell(source).split("\n")
    except Exception:  # IPython has errors of its own for text that is not code
        return None
    python = (python + [""] * len(lines))[: len(lines)]
    return python if isinstance(_parse(python), ast.Module) else None


def _broken(lines: list[str], start: int, error: SyntaxError, defines: str | None) -> Broken:
    line = min(start + (error.lineno or 1), len(lines))
    # The parser's own line numbers count from the statement, not from the file.
    cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
    return Broken(line, f"{type(error).__name__}: {cause}", lines[line - 1], defines)


def _parse(lines: list[str]) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("\n".join(lines))
    except SyntaxError as error:
        return error
    except (RecursionError, MemoryError, ValueError):
        return SyntaxError("too deeply nested to read")
