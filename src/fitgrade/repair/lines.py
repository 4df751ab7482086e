"""A repair as lines of text: for the record, and for the student."""

import re
from collections.abc import Iterator, Sequence

from fitgrade.repair.source import Edit, Source, applied, trimmed
from fitgrade.results.record import LineEdit

WIDTH = 70  # of a line as it is shown


def line_edits(source: Source, edits: Sequence[Edit], file: str, first: int) -> Iterator[LineEdit]:
    """Of a statement that starts on line `first` of its file or cell."""
    groups: list[list[Edit]] = []  # of edits that share a line
    for edit in sorted(trimmed(source.text, edit) for edit in edits):
        if not groups or source.line_at(edit.start) > source.line_at(groups[-1][-1].end):
            groups.append([])
        groups[-1].append(edit)
    for group in groups:
        start, end = group[0].start, group[-1].end
        top, bottom = source.line_at(start) - 1, source.line_at(end)
        below = len(source.lines) - bottom
        lines = applied(source.text, group).split("\n")
        after = [line for line in lines[top : len(lines) - below] if line.strip()]
        for number, before in enumerate(source.lines[top:bottom], top):
            count = len(after) if number == bottom - 1 else bool(before.strip())
            new, after = "\n".join(after[:count]), after[count:]
            if new.rstrip() != before.rstrip():
                columns = _marked(
                    before, start - source.starts[number], end - source.starts[number]
                )
                yield LineEdit(file, first + number, before, new, columns, group[0].topic.value)


def _marked(line: str, start: int, end: int) -> tuple[int, int]:
    """Where something is only added, the token beside it; at the edge of a line, all of it."""
    left, right = len(line) - len(line.lstrip()), len(line.rstrip())
    start, end = max(start, left), min(end, right)
    if line[start:end].strip() and start < end:
        return start, end
    neighbour = re.search(r"""([\w.]+|"[^"]*"|'[^']*'|\S)\s*$""", line[:start])
    return neighbour.span(1) if neighbour and start < right else (left, right)


def look_at(repair: Sequence[LineEdit], home: str) -> str:
    """Where to look, and never what to write. Any file or cell but `home` is named."""
    shown = []
    for edit in repair[:4]:
        (start, end), line = edit.columns, edit.before.replace("\t", " ").rstrip()
        cut = max(len(line) - len(line.lstrip()), min(start - 20, len(line) - WIDTH))
        lead = f"line {edit.line}: " + "..." * bool(line[:cut].strip())
        shown += [f"in {edit.file},"] * (edit.file != home)
        shown.append(lead + line[cut : cut + WIDTH] + "..." * (len(line) > cut + WIDTH))
        shown.append(" " * (len(lead) + start - cut) + "^" * (min(end, cut + WIDTH) - start))
        home = edit.file
    enough = "Changes here are enough." if repair[1:] else "A change here is enough."
    topics = ", and about ".join(dict.fromkeys(edit.topic for edit in repair))
    return "\n".join([*shown, f"{enough} Think about {topics}."])
