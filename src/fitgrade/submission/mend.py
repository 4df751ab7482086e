"""Reads what is Python in a cell, on the lines where it stands, and blanks the rest.

This is for finding names and places. What runs is the cell as it was written.
"""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from itertools import islice

from fitgrade.submission.cells import Broken

# These keep the work in proportion to the cell, whatever is in it.
MOST_BROKEN, MOST_MAGICS, LONGEST_RUN_ON = 500, 50, 50_000
_STATEMENT_START = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_MAGIC = re.compile(r"(^|=)\s*[%!?]|\?\s*$")
_DEFINITION = re.compile(r"\s*(?:def|class)\s+(\w+)")
_ASSIGNMENT = re.compile(r"(\w+)\s*=(?!=)")
# A line that goes on with the formula above it, though nothing joins the two.
_CONTINUATION = re.compile(r"\s*(\*\*?|//?|[-+])\s*[\w(]")
_TIMED_LINE = re.compile(r"(?m)^([ \t]*(?:[\w, ]+= *)?)%time +")
_PYTHON_CELL_MAGIC = re.compile(r"\s*%%(time|timeit|capture|prun|python3?)\b.*")


def mend(source: str) -> tuple[str, ast.Module, list[Broken]]:
    source = _unwrapped(re.sub(r"\r\n?", "\n", source.encode(errors="replace").decode()))
    if isinstance(tree := _parse(source.split("\n")), ast.Module):
        return source, tree, []
    lines = textwrap.dedent(source).split("\n")  # as IPython does
    broken: list[Broken] = []
    start = 0
    while start < len(lines) and len(broken) < MOST_BROKEN:
        start = _mend_statement(lines, start, broken)
    if isinstance(tree := _parse(lines[:start]), ast.Module):
        return "\n".join(lines[:start]), tree, broken
    return "", ast.Module([], []), [_broken(lines, 0, tree)]


def _unwrapped(source: str) -> str:
    source = _TIMED_LINE.sub(r"\1", source)
    if match := _PYTHON_CELL_MAGIC.match(source):
        return "\n" * match[0].count("\n") + source[match.end() :]
    if source.lstrip().startswith("%%"):
        return source.lstrip().partition("\n")[0][1:]  # its body is not Python
    if source.lstrip().startswith(">>> "):
        return re.sub(r"(?m)^(>>>|\.\.\.) ?", "", source)
    return source


def _mend_statement(lines: list[str], start: int, broken: list[Broken]) -> int:
    """Blanks the statement at `start` unless it parses, and returns where the next one starts."""
    if not lines[start].strip() or lines[start].lstrip().startswith("#"):
        return start + 1
    if end := _end_as_it_stands(lines, start):
        return end
    end = next(_possible_ends(lines, start))
    error = _parse(lines[start:end])
    assert isinstance(error, SyntaxError)
    broken.append(_broken(lines, start, error))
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


def _starts_statement(lines: list[str], index: int) -> bool:
    line, above = lines[index], lines[index - 1]
    if not _STATEMENT_START.match(line) or above.startswith("@"):
        return False
    if above.strip() and _CONTINUATION.match(line):
        return isinstance(_parse([f"x {line}"]), SyntaxError)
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


def _broken(lines: list[str], start: int, error: SyntaxError) -> Broken:
    line = min(start + (error.lineno or 1), len(lines))
    # The parser's own line numbers count from the statement, not from the file.
    cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
    found = Broken(start + 1, line, f"{type(error).__name__}: {cause}", lines[line - 1])
    if named := _DEFINITION.match(lines[start]) or _ASSIGNMENT.match(lines[start]):
        found.defines, found.is_assignment = named[1], named.re is _ASSIGNMENT
    return found


def _parse(lines: list[str]) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("\n".join(lines))
    except SyntaxError as error:
        return error
    except (RecursionError, MemoryError, ValueError):
        return SyntaxError("too deeply nested to read")
