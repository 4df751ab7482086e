"""Makes the students' copy of a solved notebook."""

import ast
import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from fitgrade.errors import CourseError, Unreadable
from fitgrade.submission.ipynb import (
    Json,
    is_ignored,
    kind_of,
    read_json,
    source_of,
    write_notebook,
)
from fitgrade.submission.markers import solution_blocks, starter_lines
from fitgrade.submission.statements import DEFINITIONS

YOUR_ANSWER = "*Your answer here.*"
YOUR_CODE = "# Your code here"

_MAGIC = re.compile(r"^([ \t]*(?:[\w, ]+= *)?)(?:%{1,2}[a-zA-Z]|!(?!=)).*", re.MULTILINE)
# Metadata can hold anything, such as a widget's state, so only what is known to be harmless stays.
_CELL_METADATA = ("deletable", "editable", "slideshow")
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def students_copy(name: str, data: bytes, answers: Collection[str] = ()) -> bytes:
    """The notebook without its solutions and outputs. `answers` are the variables to be set."""
    try:
        solved = read_json(data, name)["cells"]
    except Unreadable as error:
        raise CourseError(f"{error} Save it again from Jupyter.") from error
    sources = [
        without_solutions(kind_of(cell), source_of(cell), answers, f"{name}, cell {number}")
        for number, cell in enumerate(solved, 1)
    ]
    if sources == [source_of(cell) for cell in solved]:
        raise CourseError(
            f"{name} marks no solution, so students would get all of it. "
            "Put each between ### BEGIN SOLUTION and ### END SOLUTION."
        )
    cells = [_clean_cell(cell, source) for cell, source in zip(solved, sources, strict=True)]
    return write_notebook(cells, {"kernelspec": KERNEL, "language_info": {"name": "python"}})


def _clean_cell(cell: Json, source: str) -> Json:
    metadata = cell.get("metadata") or {}
    clean: Json = {
        "cell_type": kind_of(cell),
        "metadata": {key: metadata[key] for key in _CELL_METADATA if key in metadata},
        "source": source,
    }
    if is_ignored(cell):
        clean["metadata"]["tags"] = ["otter_ignore"]
    if kind_of(cell) == "code":
        return clean
    shown = {
        file: content
        for file, content in (cell.get("attachments") or {}).items()
        if re.search(rf"attachment:{re.escape(unquote(file))}(?![\w.-])", unquote(source))
    }
    return {**clean, "attachments": shown} if shown else clean


def without_solutions(kind: str, source: str, answers: Collection[str], where: str) -> str:
    lines = source.split("\n")
    blocks = solution_blocks(lines, where)
    if not blocks:
        return source
    starters = {block: starter_lines(lines[block.start : block.stop]) for block in blocks}
    if kind != "code":
        return _replaced(lines, {block: starters[block] or [YOUR_ANSWER] for block in blocks})
    tree = _parse(source, where, "Mend the cell, so that its solution can be taken out.")
    gaps = {block: starters[block] or _scaffolding(tree, lines, block, answers) for block in blocks}
    copy = _replaced(lines, gaps)
    if not any(starters.values()):  # an author's own gaps, as in `for ... in ...`, need not parse
        _parse(copy, f"{where} without its solution", "Put the markers around whole statements.")
    return copy


def _replaced(lines: list[str], replacements: dict[range, list[str]]) -> str:
    result = list(lines)
    for block, replacement in reversed(replacements.items()):
        result[block.start : block.stop] = replacement
    return "\n".join(result)


def _parse(source: str, where: str, remedy: str) -> ast.Module:
    try:
        return ast.parse(_MAGIC.sub(r"\1None", source))
    except SyntaxError as error:
        raise CourseError(f"{where}, line {error.lineno}: {error.msg}. {remedy}") from error


def _scaffolding(
    tree: ast.Module, lines: list[str], block: range, answers: Collection[str]
) -> list[str]:
    # The code decides the indentation, since a marker may stand at the margin.
    code = [index for index in block if lines[index].strip()[:1] not in ("", "#")]
    first = code[0] if code else block.start
    indent = lines[first].removesuffix(lines[first].lstrip())
    if indent and _is_in_definition(tree, block, first):
        return [f"{indent}raise NotImplementedError"]
    bound = sorted(each for each in _bindings(tree) if each[0] - 1 in block)
    names = dict.fromkeys(name for _, _, name in bound if name in answers)
    if names:
        return [f"{indent}{name} = ..." for name in names]
    # The body of a loop or a `with` cannot be a comment alone.
    return [indent + YOUR_CODE, f"{indent}pass"] if indent else [YOUR_CODE]


def _is_in_definition(tree: ast.Module, block: range, first: int) -> bool:
    return any(
        node.lineno <= block.start and first < (node.end_lineno or 0)
        for node in ast.walk(tree)
        if isinstance(node, DEFINITIONS)
    )


def _bindings(node: ast.AST) -> Iterator[tuple[int, int, str]]:
    """The line, column and name of everything that is given a name at the top level."""
    if isinstance(node, DEFINITIONS):
        yield node.lineno, node.col_offset, node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.lineno, node.col_offset, node.id
    elif not isinstance(node, ast.Lambda | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bindings(child)
