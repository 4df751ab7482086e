"""Reads a solved notebook or .py file that has no tests: by its markers, or beside its blank."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from fitgrade.authoring.importing.from_released import changed_lines, paired_cells
from fitgrade.authoring.importing.original import Block, Lines, OriginalFile, Question, as_lines
from fitgrade.authoring.importing.solved import starters, whole_statements
from fitgrade.course.preload import modules_imported_by
from fitgrade.errors import CourseError, Refusal
from fitgrade.files import text
from fitgrade.submission.ipynb import Json, kind_of, source_of
from fitgrade.submission.markers import MARKER, solution_blocks

BY_MARKERS, BY_BLANK = "its solution markers", "its blank copy"
_PLACEHOLDER = re.compile(r"(?i)your (answer|response|text)|answer here|\bTODO\b|^\W*\.\.\.\W*$")
_FUNCTION = re.compile(r"(?m)^def (\w+)")
_ASKS = re.compile(r"(?i)\?|\b(explain|describe|discuss|interpret|justify|comment on|say why)\b")


def read_plain(name: str, solved: list[Json], blank: list[Json] | None) -> OriginalFile:
    original = OriginalFile(name, BY_MARKERS if blank is None else BY_BLANK)
    if blank is None:
        for number, cell in enumerate(solved, 1):
            original.blocks.append(Block.of(cell, _marked(cell, f"{name}, cell {number}")))
    else:
        unmarked = [{**cell, "source": _without_markers(source_of(cell))} for cell in solved]
        original.blocks = list(_compared(unmarked, blank))
    written = [block for block in original.blocks if block.kind != "code" and block.is_answer]
    for number, block in enumerate(written, 1):
        block.question = Question(f"written_{number}", 1)
    original.blocks = [part for block in original.blocks for part in _prompt_apart(block)]
    return original


def read_script(path: Path, stubs: Path | None) -> OriginalFile:
    source = text(path.read_bytes())
    try:
        ast.parse(source)
    except SyntaxError as error:
        raise Refusal(f"{path}, line {error.lineno}: {error.msg}. Mend it.") from error
    blank = text(stubs.read_bytes()) if stubs else None
    cells = [{"source": blank}] if blank is not None else None
    original = read_plain((stubs or path).name, [{"source": source}], cells)
    original.blocks, original.script, original.stubs = original.blocks[-1:], source, blank
    return original


def solved_modules(
    original: OriginalFile, root: Path, blank_root: Path | None
) -> list[OriginalFile]:
    """The files that it imports, and in which students write what it does not ask for itself."""
    defined, found = set(_FUNCTION.findall(original.code)), [original]
    for importer in found:
        for name in (f"{module}.py" for module in modules_imported_by(importer.code)):
            if (root / name).is_file() and all(name != each.name for each in found):
                stubs = blank_root and blank_root / name
                found.append(read_script(root / name, stubs if stubs and stubs.is_file() else None))
    solved = [module for module in found[1:] if module.is_solved]
    return [module for module in solved if defined.isdisjoint(_FUNCTION.findall(module.code))]


def _marked(cell: Json, where: str) -> Lines:
    texts = source_of(cell).split("\n")
    try:
        secret = {index for block in solution_blocks(texts, where) for index in block}
    except CourseError as error:
        raise Refusal(f"{error} Or give the students' copy with --student.") from error
    lines = [(line, n in secret) for n, line in enumerate(texts) if not MARKER.fullmatch(line)]
    return whole_statements(lines) if kind_of(cell) == "code" else lines


def _without_markers(source: str) -> str:
    return "\n".join(line for line in source.split("\n") if not MARKER.fullmatch(line))


def _compared(solved: list[Json], blank: list[Json]) -> Iterator[Block]:
    """Students get the blank copy, and nothing that only the solved one has."""
    kept, prompt = {"".join(source_of(cell).split()) for cell in solved}, ""
    for given, own in paired_cells(blank, solved):
        before = source_of(given) if given else ""
        if own and kind_of(own) == "code":
            yield Block.of(own, changed_lines(before, source_of(own)))
        elif own and (lines := _written(before, source_of(own), prompt)):
            prompt = ""
            yield Block.of({**own, "attachments": (given or own).get("attachments")}, lines)
        elif given and kind_of(given) == "code":
            is_kept = "".join(before.split()) in kept or not before.strip()
            yield Block.of(given, as_lines(before) if is_kept else starters(before))
        elif given and before.strip():
            prompt = before
            yield Block.of(given, as_lines(before))


def _written(blank: str, solved: str, prompt: str) -> Lines | None:
    """The cell with its prose answer, unless it was only reworded or is a remark."""
    given, own = blank.strip().splitlines(), solved.strip().splitlines()
    gaps = [line for line in given if line not in own]
    added = [line for line in own if line not in given or not line.strip()]
    is_filled_in = gaps and all(_PLACEHOLDER.search(line) or len(line) < 20 for line in gaps)
    is_added = not gaps and _ASKS.search(blank or prompt)
    if not "".join(added).strip() or not (is_filled_in or is_added):
        return None
    return [(line, False) for line in given if line in own] + as_lines("\n".join(added), True)


def _prompt_apart(block: Block) -> list[Block]:
    """A prompt that shares a cell with its answer gets a cell of its own."""
    start = next((n for n, (_, is_secret) in enumerate(block.lines) if is_secret), 0)
    if not block.question or not "".join(line for line, _ in block.lines[:start]).strip():
        return [block]
    prompt = Block(block.kind, block.lines[:start], attachments=block.attachments)
    block.lines = block.lines[start:]
    return [prompt, block]
