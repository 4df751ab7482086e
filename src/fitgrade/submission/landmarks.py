"""Tells which lines of a student's notebook were handed out, and which the student wrote.

It goes by lines, not cells, so splitting, merging and retyping cells changes nothing. A landmark
is a line that the handout has just once, and that is not a placeholder.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fitgrade.submission.released import as_our_handout

_PLACEHOLDER = re.compile(r"your(answer|code)here\.?|raisenotimplementederror(\(\))?|(\w+=)?\.\.\.")
_BESIDE = re.compile(r"[*_]{0,2}Your answer here\.?[*_]{0,2} ?", re.IGNORECASE)
_LONGEST_LINE = 5_000  # characters compared; a pasted image can be one line of megabytes


@dataclass(frozen=True)
class Line:
    cell: int
    kind: str
    text: str

    @property
    def key(self) -> str:
        """Equal for lines that differ only in spacing, letter case and emphasis."""
        return re.sub(r"[\s*_#>]+", "", self.text[:_LONGEST_LINE]).casefold()


@dataclass(frozen=True)
class Handout:
    """A position is an index into `lines`."""

    lines: tuple[Line, ...]
    placeholders: frozenset[int]
    landmarks: frozenset[int]


@dataclass(frozen=True)
class Traced:
    """A student's line. A landmark that the student added to has both `position` and `own`."""

    line: Line
    position: int | None = None  # of the landmark that it is
    own: str = ""  # what the student wrote
    is_edited: bool = False
    is_placeholder: bool = False


def lines_of(cells: Sequence[tuple[str, str]]) -> list[Line]:
    return [
        Line(index, kind, text)
        for index, (kind, source) in enumerate(cells)
        for text in as_our_handout(kind, source).split("\n")
    ]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def read_handout(lines: Sequence[Line], solved: Sequence[Line]) -> Handout:
    in_solved = {line.key for line in solved}
    counts = Counter(line.key for line in lines)
    placeholders = {
        position
        for position, line in enumerate(lines)
        if line.key and (line.key not in in_solved or _PLACEHOLDER.fullmatch(line.key))
    }
    unique = {
        position
        for position, line in enumerate(lines)
        if counts[line.key] == 1 and words_of(line.text)
    }
    return Handout(tuple(lines), frozenset(placeholders), frozenset(unique - placeholders))


def trace(handout: Handout, lines: Sequence[Line], repeatable: range) -> list[Traced]:
    """A copy of a landmark is the student's own line, unless its position is `repeatable`."""
    by_key = {handout.lines[position].key: position for position in handout.landmarks}
    keys = [line.key for line in lines]
    exact = {index: by_key[key] for index, key in enumerate(keys) if key in by_key}
    exact = _without_copies(_without_borrowed_code(handout, lines, exact), repeatable)
    phrases = _phrases(handout, handout.landmarks - set(exact.values()))
    placeholders = {handout.lines[position].key for position in handout.placeholders}
    given = {line.key for line in handout.lines} - by_key.keys()
    traced = []
    for index, (line, key) in enumerate(zip(lines, keys, strict=True)):
        if index in exact:
            traced.append(Traced(line, exact[index]))
        elif key in placeholders:
            traced.append(Traced(line, is_placeholder=True))
        elif not key or key in given:
            traced.append(Traced(line))
        else:
            own = Traced(line, own=_BESIDE.sub("", line.text))
            traced.append(_as_edited(handout, line, phrases) or own)
    return traced


def _without_borrowed_code(
    handout: Handout, lines: Sequence[Line], found: dict[int, int]
) -> dict[int, int]:
    """Anyone may type `plt.show()`. Code is a landmark only with half of its cell around it."""
    sizes = Counter(handout.lines[position].cell for position in handout.landmarks)
    together = Counter((lines[i].cell, handout.lines[p].cell) for i, p in found.items())
    kept = {}
    for index, position in found.items():
        given = handout.lines[position]
        if given.kind != "code" or 2 * together[lines[index].cell, given.cell] >= sizes[given.cell]:
            kept[index] = position
    return kept


def _without_copies(found: dict[int, int], repeatable: range) -> dict[int, int]:
    """Of the lines that equal one landmark, keep the one that best fits between its neighbours."""
    order = [-1, *found.values(), max(found.values(), default=0) + 1]
    candidates = defaultdict(list)
    for rank, (index, position) in enumerate(found.items(), 1):
        before, after = order[rank - 1], order[rank + 1]
        disorder = (before > position) + (after < position)
        candidates[position].append(
            (disorder, abs(position - before) + abs(after - position), index)
        )
    best = {min(each)[-1] for each in candidates.values()}
    return {i: position for i, position in found.items() if i in best or position in repeatable}


def _triples(text: str) -> list[tuple[str, ...]]:
    words = words_of(text[:_LONGEST_LINE])
    return list(zip(words, words[1:], words[2:], strict=False))


def _phrases(handout: Handout, missing: frozenset[int]) -> dict[tuple[str, ...], int]:
    return {
        triple: position
        for position in sorted(missing)
        if handout.lines[position].kind != "code"
        for triple in _triples(handout.lines[position].text)
    }


def _as_edited(handout: Handout, line: Line, phrases: dict[tuple[str, ...], int]) -> Traced | None:
    """The line as a reworded, lengthened or broken-up landmark, if it is one."""
    triples = _triples(line.text) if phrases else []
    votes = Counter(phrases[triple] for triple in triples if triple in phrases)
    if not votes:
        return None
    position, shared = votes.most_common(1)[0]
    original = handout.lines[position].text.strip()
    if 2 * votes.total() < len(triples) and 2 * shared < len(_triples(original)):
        return None
    known = {word for each in votes for word in words_of(handout.lines[each].text)}
    added = [word for word in words_of(line.text[:_LONGEST_LINE]) if word not in known]
    if len(votes) == 1 and line.text.strip().startswith(original):
        own = line.text.strip().removeprefix(original).strip()
    else:
        own = line.text if len(added) > 3 else ""
    return Traced(line, position, _BESIDE.sub("", own), is_edited=True)
