"""Reads a solved copy of a notebook that Otter or OK has released, beside the blank copy."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from fitgrade.authoring.importing.from_otter import WRITTEN_SOLUTION, solution_lines
from fitgrade.authoring.importing.ok_tests import read_question
from fitgrade.authoring.importing.original import (
    Block,
    Lines,
    OriginalFile,
    Question,
    as_lines,
    as_points,
)
from fitgrade.authoring.importing.solved import secret_lines, starter, starters, whole_statements
from fitgrade.authoring.secrecy import UNREVIEWED
from fitgrade.errors import Refusal
from fitgrade.submission.ipynb import Json, kind_of, source_of
from fitgrade.submission.markers import starter_lines
from fitgrade.submission.released import (
    CALLS_OF_THE_TOOL,
    CHECK,
    FRAME,
    LAST_CELLS,
    PLACEHOLDER,
    POINTS,
)

_NUMBER = re.compile(r"(?im)\b(?:question|exercise|problem) +(\d[\w.]*)|^#+ +(\d[\w.]*)")


def checked_ids(cells: list[Json]) -> list[str]:
    return [id for c in cells if kind_of(c) == "code" for id in CHECK.findall(source_of(c))]


def read_released(
    name: str, solved: list[Json], blank: list[Json] | None, tests: dict[str, Any]
) -> OriginalFile:
    is_ok = any("ok.grade(" in source_of(cell) for cell in solved)
    original = OriginalFile(name, "OK" if is_ok else "Otter")
    blocks = _guessed(solved, name) if blank is None else _compared(solved, blank, name)
    original.blocks = list(blocks)
    _add_written_questions(original)
    _add_tests(original, tests)
    if blank is None:
        original.blocks.insert(0, Block("markdown", as_lines(UNREVIEWED)))
        original.notes.append(
            "It can grade, but what students were given is only guessed. To make a handout, "
            "import it with --student and the blank notebook."
        )
    elif not original.is_solved:
        raise Refusal(f"{name} is the same as the blank copy. Give a solved copy with --from.")
    return original


def _marked_lines(cell: Json, name: str) -> Lines | None:
    """The copy in Otter's autograder/ still has the master's markers."""
    if not re.search(r"(?m)# (BEGIN )?SOLUTION( NO PROMPT)?\s*$", source_of(cell)):
        return None
    return solution_lines(source_of(cell), name)


def _guessed(cells: list[Json], name: str) -> Iterator[Block]:
    """Without the blank copy, whatever a student could have written counts as an answer."""
    is_framed = False
    for index, cell in enumerate(cells):
        source, is_locked = source_of(cell), (cell.get("metadata") or {}).get("editable") is False
        if kind_of(cell) == "code":
            lines = [(t, not is_locked and not _is_set_up(t)) for t in source.split("\n")]
            yield Block.of(cell, _marked_lines(cell, name) or whole_statements(lines))
            continue
        edges = FRAME.findall(source)
        is_given = is_locked or edges or POINTS.search(source) or _points_follow(cells[index:])
        is_answer = (is_framed and not is_given) or bool(WRITTEN_SOLUTION.match(source))
        is_framed = edges[-1][0] == "BEGIN" if edges else is_framed
        yield Block.of(cell, as_lines(source, is_answer))


def _is_set_up(line: str) -> bool:
    is_import = re.match(r"import |from \S+ import [^(\\]*$|%|$", line)
    return bool(is_import or CALLS_OF_THE_TOOL.match(line))


def _points_follow(cells: list[Json]) -> bool:
    """Otter states a question's points below all of its prompt."""
    for source in map(source_of, cells):
        if FRAME.search(source) or POINTS.search(source):
            return not FRAME.search(source)
    return False


def _compared(solved: list[Json], blank: list[Json], name: str) -> Iterator[Block]:
    """The blank copy's text and checks, with the solved copy's code and written answers."""
    for given, own in paired_cells(blank, solved):
        before = source_of(given) if given else ""
        if own is None or own is given:
            assert given
            # Gaps that the solved copy has deleted must not run in it.
            is_gap = own is None and kind_of(given) == "code" and "..." in before
            yield Block.of(given, starters(before) if is_gap else as_lines(before))
        elif kind_of(own) == "code":
            lines = _marked_lines(own, name) or changed_lines(before, source_of(own))
            yield Block.of(given or {}, lines)
        elif given and (FRAME.search(before) or _is_reworded(given, own)):
            yield Block.of(given, as_lines(before))
        else:
            answer = as_lines(FRAME.sub("", source_of(own)), True)
            yield Block.of(own, starters(before) + answer if given else answer)


def _is_reworded(given: Json, own: Json) -> bool:
    return _likeness(given, own) > 0.5 and not PLACEHOLDER.search(source_of(given))


def paired_cells(
    blank: list[Json], solved: list[Json]
) -> Iterator[tuple[Json | None, Json | None]]:
    """Each blank cell with the solved one that has changed it; and those that were added."""
    matcher = SequenceMatcher(None, [*map(_key, blank)], [*map(_key, solved)], autojunk=False)
    for change, start, stop, first, last in matcher.get_opcodes():
        given, own = blank[start:stop], solved[first:last]
        if change == "equal":
            yield from zip(given, given, strict=True)
            continue
        own = [{**cell, "source": CHECK.sub("", source_of(cell))} for cell in own]
        own = [cell for cell in own if source_of(cell).strip()]
        while given or own:
            if given and (not own or _is_passed_over(given, own)):
                yield given.pop(0), None
            elif not given or _is_added(given, own):
                yield None, own.pop(0)
            else:
                yield given.pop(0), own.pop(0)


def _key(cell: Json) -> tuple[str, str]:
    return kind_of(cell), re.sub(r"(?m)\s+$", "", source_of(cell)).strip()


def _likeness(one: Json, other: Json) -> float:
    words, others = (re.findall(r"\w+", source_of(cell)) for cell in (one, other))
    if kind_of(one) != kind_of(other) or not words:
        return 0
    return SequenceMatcher(None, words, others).quick_ratio()


def _is_passed_over(given: list[Json], own: list[Json]) -> bool:
    """Whether the solved copy has nothing in place of the next cell of the blank one."""
    least = max(_likeness(given[0], own[0]), 0.5)
    if any(_likeness(later, own[0]) > least for later in given[1:]):
        return True
    return not any(kind_of(cell) == kind_of(given[0]) for cell in own)


def _is_added(given: list[Json], own: list[Json]) -> bool:
    """Whether the blank copy has nothing in place of the next cell of the solved one."""
    is_check = CHECK.fullmatch(source_of(given[0]).strip())
    return bool(is_check) or _is_passed_over(own, given) or kind_of(given[0]) != kind_of(own[0])


def changed_lines(blank: str, solved: str) -> Lines:
    """The solved cell, with markers such that its students' copy is the blank one."""
    given, own = ([text.rstrip() for text in source.splitlines()] for source in (blank, solved))
    secret, _ = secret_lines([(text, text not in given) for text in own])
    keys = [None if number in secret else text for number, text in enumerate(own, 1)]
    lines: Lines = []
    matcher = SequenceMatcher[str | None](None, given, keys, autojunk=False)
    for change, start, stop, first, last in matcher.get_opcodes():
        replaced = [] if change == "equal" else given[start:stop]
        lines += [starter(text) for text in replaced if not CHECK.match(text)]
        lines += [(text, change != "equal") for text in own[first:last]]
        lines += [(text, False) for text in replaced if CHECK.match(text)]
    return whole_statements(lines)


def _add_written_questions(original: OriginalFile) -> None:
    """Each lies in a frame of HTML comments. Other added text is no part of the assignment."""
    kept: list[Block] = []
    framed: list[Block] = []
    for block in original.blocks:
        edges = [] if block.kind == "code" else [edge for edge, _ in FRAME.findall(block.source)]
        if framed and "END" in edges:
            kept, framed = kept + _as_marked(framed, original), []
        if framed or edges[-1:] == ["BEGIN"]:
            framed.append(block)
            continue
        if block.kind != "code" and block.is_answer:
            block.lines = as_lines("\n".join(starter_lines(block.source.split("\n"))))
            block.is_answer = False
        kept.append(block)
    kept += _as_marked(framed, original) if framed else []
    for block in kept:
        if block.kind != "code" and not block.is_answer:
            source = FRAME.sub("", block.source).strip()
            block.lines = as_lines("" if LAST_CELLS.match(source) else source)
    original.blocks = kept


def _as_marked(blocks: list[Block], original: OriginalFile) -> list[Block]:
    """The blocks of one frame as a question, unless it has tests."""
    text = "\n".join(block.source for block in blocks)
    if CHECK.search(text):
        return blocks
    comments = "".join(inner for _, inner in FRAME.findall(text))  # Otter 3 kept the settings there
    config = dict(re.findall(r"(?m)^(name|points): *([\w.]+)", comments))
    number = _NUMBER.search(FRAME.sub("", blocks[0].source))
    id = config.get("name") or (f"q{number[1] or number[2]}".rstrip(".") if number else "")
    stated = config.get("points") or next(iter(POINTS.findall(text)), None)
    blocks = [block for block in blocks if not PLACEHOLDER.fullmatch(block.source.strip())]
    if not any(block.is_answer for block in blocks):
        blocks.append(Block("markdown", as_lines("There is no model answer.", True), True))
    first = next(block for block in blocks if block.is_answer)
    first.question = Question(id, as_points(stated or 1, id))
    if not stated:
        original.notes.append("Marked questions that state no points have 1 each. See graders/.")
    return blocks


def _add_tests(original: OriginalFile, tests: dict[str, Any]) -> None:
    """Each question is tested below its last check or, if it has none, at the end."""
    places = {
        id: index
        for index, block in enumerate(original.blocks)
        for id in (CHECK.findall(block.source) if block.kind == "code" else [])
    }
    for id in places.keys() - tests.keys():
        original.losses.append(f"{id} is checked in the notebook, but its tests were not found.")
    taken = {id.replace(".", "_") for id in tests}
    for number, question in enumerate(original.questions, 1):  # their names are only guessed
        if not question.id or question.id.replace(".", "_") in taken:
            question.id = f"written_{number}"
        taken.add(question.id.replace(".", "_"))
    end = len(original.blocks) - 1
    order = sorted(tests, key=lambda id: places.get(id, end))
    for shift, id in enumerate(order, 1):
        question = read_question(id, tests[id], original)
        if not question.tests:
            original.notes.append(f"{id} has only hidden tests, which this copy lacks.")
        block = Block("code", [], question=question if question.tests else None)
        original.blocks.insert(places.get(id, end) + shift, block)
    original.blocks = [block for block in original.blocks if block.question or _has_own_text(block)]


def _has_own_text(block: Block) -> bool:
    return any(text.strip() and not CALLS_OF_THE_TOOL.match(text) for text, _ in block.lines)
