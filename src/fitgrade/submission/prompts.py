"""Finds the answer to a question that a person marks, from the notebook's text alone.

The answer is what the student wrote between the prompt and the next line that was handed out.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from fitgrade.errors import CourseError, Unreadable
from fitgrade.submission.ipynb import Json, all_cells, kind_of, read_json, source_of
from fitgrade.submission.landmarks import Handout, Traced, lines_of, read_handout, trace, words_of
from fitgrade.submission.markers import MARKER, STARTER
from fitgrade.submission.pictures import ShownCell, as_markdown, attachments_of

MOST_LINES = 100_000
MOST_CHARACTERS = 20_000_000
# Every pasted picture may be called image.png. This tells a line that shows another picture
# from the handout's line with the same text.
OWN_ATTACHMENT = "own\0attachment:"

Cells = list[tuple[str, str]]


@dataclass(frozen=True)
class Prompt:
    cells: list[ShownCell]
    model_cells: list[ShownCell]
    handout: Handout = field(repr=False)
    span: range  # the handout's lines from the prompt's first to the end of the answer's place
    wants_code: bool
    pictures: frozenset[str] = field(repr=False)  # those attached to the handout

    @property
    def text(self) -> str:
        return as_markdown(self.cells)


@dataclass(frozen=True)
class Found:
    cells: list[ShownCell]  # of each, the part that the student wrote; of code, all
    untouched: bool
    prompt_cell: int


@dataclass(frozen=True)
class _Stretch:
    """A landmark in the student's notebook, and the lines from there to the next one."""

    start: int  # the landmark's position in the handout; -1 at the top of the notebook
    lines: list[Traced]
    is_in_order: bool  # whether the next landmark that the student still has is also their next
    placeholders: list[int]  # those of the handout, up to that landmark


def read_question(solved: bytes, handed_out: bytes, words: str) -> Prompt:
    """The question whose prompt contains `words`, whatever their case and punctuation."""
    handout = read_handout(lines_of(all_cells(handed_out)), lines_of(all_cells(solved)))
    passage = _passage_with(handout, words)
    place = _answer_place(handout, passage, words)
    asked = [line for line in handout.lines[passage.start : place.start] if line.kind != "code"]
    parts = [
        ShownCell("markdown", "\n".join(line.text for line in lines).strip(), cell)
        for cell, lines in groupby(asked, lambda line: line.cell)
    ]
    wants_code = any(handout.lines[position].kind == "code" for position in place)
    span = range(passage.start, place.stop)
    given = read_json(handed_out, "")["cells"]
    pictures = frozenset(url for cell in given for url in attachments_of(cell).values())
    prompt = Prompt(
        [part for part in parts if part.source], [], handout, span, wants_code, pictures
    )
    solved_cells = _with_own_attachments(prompt, read_json(solved, ""))
    model = _find(prompt, [(kind, _without_markers(source)) for kind, source in solved_cells])
    return replace(prompt, model_cells=model.cells if model else [])


def find_answer(prompt: Prompt, notebook: bytes) -> Found | None:
    """None where it cannot be told what the student's answer is, or whether there is one."""
    try:
        cells = _with_own_attachments(prompt, read_json(notebook, ""))
    except Unreadable:
        return None
    sources = [source for _, source in cells]
    if sum(source.count("\n") + 1 for source in sources) > MOST_LINES:
        return None
    if sum(map(len, sources)) > MOST_CHARACTERS:
        return None
    return _find(prompt, cells)


def _with_own_attachments(prompt: Prompt, notebook: Json) -> Cells:
    cells = []
    for cell in notebook["cells"]:
        source = source_of(cell)
        for name, url in attachments_of(cell).items():
            if url not in prompt.pictures:
                source = source.replace(f"attachment:{name}", OWN_ATTACHMENT + name)
        cells.append((kind_of(cell), source))
    return cells


def _without_markers(source: str) -> str:
    lines = source.split("\n")
    return "\n".join(t for t in lines if not MARKER.fullmatch(t) and not STARTER.fullmatch(t))


def _passage_with(handout: Handout, words: str) -> range:
    """A passage is a Markdown cell, or its part between placeholders if it asks several things."""
    wanted = " ".join(words_of(words))
    fits = []
    for (_, is_placeholder), group in groupby(
        range(len(handout.lines)), lambda at: (handout.lines[at].cell, at in handout.placeholders)
    ):
        positions = list(group)
        said = " ".join(word for at in positions for word in words_of(handout.lines[at].text))
        is_prompt = handout.lines[positions[0]].kind != "code" and not is_placeholder
        if wanted and is_prompt and f" {wanted} " in f" {said} ":
            fits.append(range(positions[0], positions[-1] + 1))
    if not fits:
        raise CourseError(
            f"No Markdown cell of the students' notebook says {words!r}. "
            "Copy a few whole words from the question's prompt."
        )
    if len(fits) > 1:
        numbers = ", ".join(str(handout.lines[each.start].cell + 1) for each in fits)
        raise CourseError(
            f"The words {words!r} are in cells {numbers} of the students' notebook. "
            "Choose words that only the question's prompt has."
        )
    return fits[0]


def _answer_place(handout: Handout, passage: range, words: str) -> range:
    """The first placeholders after the prompt, with the rest of a code cell that they are in."""
    lines = handout.lines
    start = min((at for at in handout.placeholders if at >= passage.stop), default=None)
    if start is None or _starts_section(handout, range(passage.stop, start)):
        raise CourseError(
            f"The question that says {words!r} (cell {lines[passage.start].cell + 1}) has no place "
            "for an answer. Put a model answer under it, between ### BEGIN SOLUTION and "
            "### END SOLUTION."
        )
    last = start
    for at in range(start + 1, len(lines)):
        in_same_code = lines[at].kind == "code" and lines[at].cell == lines[last].cell
        if at in handout.placeholders or in_same_code:
            last = at
        elif lines[at].key:
            break
    return range(start, last + 1)


def _starts_section(handout: Handout, between: range) -> bool:
    """Whether a heading in these lines ends the section that was open before them."""
    levels = {
        at: len(heading[1])
        for at, line in enumerate(handout.lines[: between.stop])
        if line.kind == "markdown" and (heading := re.match(r"(#+) ", line.text))
    }
    earlier = [level for at, level in levels.items() if at < between.start]
    return bool(earlier) and any(levels[at] <= earlier[-1] for at in between if at in levels)


def _find(prompt: Prompt, cells: Cells) -> Found | None:
    stretches = _stretches(prompt.handout, trace(prompt.handout, lines_of(cells), prompt.span))
    ours = [stretch for stretch in stretches if _is_ours(prompt, stretch)]
    others = [stretch for stretch in stretches if not _is_ours(prompt, stretch)]
    if not ours or any(_is_ambiguous(prompt, stretch) for stretch in ours):
        return None
    if _may_hold_earlier_answer(prompt, stretches):
        return None
    lines = [line for stretch in ours for line in stretch.lines]
    is_answered = any(_may_be_work(prompt, line) and not _is_touch_up(line) for line in lines)
    if not is_answered and any(_has_stray_work(prompt, stretch) for stretch in others):
        return None
    if any(line.own and not _is_touch_up(line) for line in lines):
        return Found(_own_cells(lines, cells), untouched=False, prompt_cell=lines[0].line.cell)
    if any(line.is_edited for line in lines) or not any(line.is_placeholder for line in lines):
        return None
    return Found([], untouched=True, prompt_cell=lines[0].line.cell)


def _stretches(handout: Handout, traced: list[Traced]) -> list[_Stretch]:
    starts = [-1]
    groups: list[list[Traced]] = [[]]
    for line in traced:
        if line.position is not None and line.position != starts[-1]:
            starts.append(line.position)
            groups.append([])
        groups[-1].append(line)
    end = len(handout.lines)
    present = sorted(set(starts))
    covers = dict(zip(present, map(range, present, [*present[1:], end]), strict=True))
    placeholders = {
        start: [at for at in covered if at in handout.placeholders]
        for start, covered in covers.items()
    }
    return [
        _Stretch(start, lines, covers[start].stop == after, placeholders[start])
        for start, lines, after in zip(starts, groups, [*starts[1:], end], strict=True)
    ]


def _is_ours(prompt: Prompt, stretch: _Stretch) -> bool:
    return stretch.start in prompt.span or any(at in prompt.span for at in stretch.placeholders)


def _is_ambiguous(prompt: Prompt, stretch: _Stretch) -> bool:
    """A deleted prompt can leave two answers side by side, or one with nothing to place it by."""
    if any(at not in prompt.span for at in stretch.placeholders):
        return True
    return stretch.start not in prompt.span and not stretch.is_in_order


def _may_hold_earlier_answer(prompt: Prompt, stretches: list[_Stretch]) -> bool:
    """Whether this prompt stands where the answer to another one should be."""
    first = next(index for index, each in enumerate(stretches) if _is_ours(prompt, each))
    if first == 0:
        return False
    before = stretches[first - 1]
    is_empty = not any(line.own or line.is_placeholder for line in before.lines)
    return bool(before.placeholders) and is_empty


def _is_touch_up(line: Traced) -> bool:
    return line.is_edited and len(words_of(line.own)) < 3


def _may_be_work(prompt: Prompt, line: Traced) -> bool:
    if not line.own.strip():
        return False
    if prompt.wants_code or line.line.kind != "code":
        return True
    # In a code cell, prose is a few words in a row, whether in a comment, in a string or bare.
    return re.search(r"\w[,.:]? (\w+[,.:;]? ){3}\w", line.own[:1000]) is not None


def _has_stray_work(prompt: Prompt, stretch: _Stretch) -> bool:
    """Whether it has writing that the answer to its own question, in one cell, does not explain."""
    work = {
        line.line.cell: line.line.kind == "code"
        for line in stretch.lines
        if _may_be_work(prompt, line)
    }
    expected = {prompt.handout.lines[at].kind == "code" for at in stretch.placeholders}
    if not prompt.wants_code:
        expected.discard(True)  # a comment on other code may be this answer
    return len(work) > len(expected) or not expected.issuperset(work.values())


def _own_cells(lines: list[Traced], cells: Cells) -> list[ShownCell]:
    own = []
    for cell, group in groupby(lines, lambda line: line.line.cell):
        in_cell = list(group)
        kind, source = cells[cell]
        if any(line.own for line in in_cell):
            part = source if kind == "code" else _prose(in_cell)
            own.append(ShownCell(kind, part.replace(OWN_ATTACHMENT, "attachment:"), cell))
    return own


def _prose(lines: list[Traced]) -> str:
    """The student's own lines, with the blank lines, rules and fences among them."""
    kept = []
    for is_landmark, group in groupby(lines, lambda line: line.position is not None):
        run = [line for line in group if not line.is_placeholder]
        if is_landmark:
            kept += [line.own for line in run if line.own]
        elif any(line.own for line in run):
            kept += [line.own or line.line.text for line in run]
    return "\n".join(kept).strip("\n")
