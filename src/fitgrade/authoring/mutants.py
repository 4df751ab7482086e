"""Small changes to the reference, each of which the graders should catch."""

import ast
import json
from collections.abc import Iterator
from dataclasses import dataclass

from fitgrade.files import Files
from fitgrade.repair.edits import slips
from fitgrade.repair.source import Edit, Source, Topic, applied
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.markers import solution_blocks
from fitgrade.submission.reading import read_code

# Any value of these is as right as another.
FREE_KEYWORDS = {"random_state", "seed", "figsize"}


@dataclass(frozen=True)
class Mutant:
    path: str
    place: str
    cell: int  # counted from 1; 0 in a .py file
    function: str
    was: str
    now: str
    source: bytes


def mutants(path: str, source: bytes, handed_out: Files) -> Iterator[Mutant]:
    """Of all but the code that students are given too."""
    copy_path = path.replace("reference/", "exercises/", 1)
    theirs = read_code(copy_path, handed_out[copy_path]) if handed_out.get(copy_path) else []
    given = {ast.dump(node) for cell in theirs for node in cell.tree.body}
    cells = read_code(path, source) if source.strip() else []
    given_lines = {line.strip() for cell in theirs for line in cell.lines}
    whole = all_cells(source) if path.endswith(".ipynb") else []
    for cell in cells:
        blocks = solution_blocks(cell.source.split("\n"), cell.label) if whole else []
        for name, line, was, now, code in _in_code(cell.code, given):
            is_marked = any(line - 1 in block for block in blocks)
            if not is_marked and cell.lines[line - 1].strip() in given_lines:
                continue
            if cell.number is not None:
                changed = [{"cell_type": kind, "source": text} for kind, text in whole]
                changed[cell.number - 1]["source"] = code
                code = json.dumps({"cells": changed})
            place = f"{cell.label}, line {line}"
            yield Mutant(path, place, cell.number or 0, name, was, now, code.encode())


def _in_code(code: str, given: set[str]) -> Iterator[tuple[str, int, str, str, str]]:
    source = Source(code)
    original = ast.unparse(source.tree).splitlines()
    seen = {"\n".join(original)}
    for top in (node for node in source.tree.body if ast.dump(node) not in given):
        nodes = list(source.walk(top))
        seeds = [node for node in nodes if getattr(node, "arg", "") in FREE_KEYWORDS]
        free = {part for seed in seeds for part in ast.walk(seed)}
        for node in (node for node in nodes if node not in free):
            for edit in (edit for edit in slips(source, node) if _matters(top, node, edit)):
                try:
                    mutated = ast.unparse(Source(applied(code, [edit])).tree)
                except SyntaxError:
                    continue
                if mutated not in seen:
                    seen.add(mutated)
                    pairs = zip(original, mutated.splitlines(), strict=False)
                    was, now = next((a.strip(), b.strip()) for a, b in pairs if a != b)
                    yield _subject(top), source.line_at(edit.start), was, now, mutated


def _matters(top: ast.stmt, node: ast.AST, edit: Edit) -> bool:
    """A call that stands alone mostly draws or prints. Only the order of its data matters."""
    if not isinstance(top, ast.Expr):
        return True
    if ast.unparse(top).startswith(("print(", "display(")):
        return False
    is_swap = node is top.value and isinstance(node, ast.Call) and edit.topic is Topic.ORDER
    return is_swap and not any(
        isinstance(each, ast.Constant) for each in ast.iter_child_nodes(node)
    )


def _subject(top: ast.stmt) -> str:
    """The function that it defines, or else the first name that it sets or uses."""
    names = [part for part in ast.walk(top) if isinstance(part, ast.Name)]
    names.sort(key=lambda part: (part.lineno, part.col_offset))
    return getattr(top, "name", "") or (names[0].id if names else "")
