"""A verdict's message, which is laid out for a terminal, as rows that a narrow page can reflow."""

import re
from dataclasses import dataclass

ROW = re.compile(r"  (try it|at \[[^]]*\]|\S+) +(.*)")
INDENT = " " * 12
PROSE = "hint", "rule", "note", "breaks", "differs", "parts", "shape"
CODE = "try it", "where", "because", "printed"  # their lines are kept whole
FILLED_TO = 76


@dataclass
class Row:
    label: str  # empty for a sentence that stands alone, such as the summary
    text: str

    @property
    def is_code(self) -> bool:
        return self.label in CODE

    @property
    def is_prose(self) -> bool:
        return not self.label or self.label in PROSE


def rows(message: str) -> list[Row]:
    found: list[Row] = []
    above = ""
    for line in message.split("\n"):
        labelled = ROW.fullmatch(line)
        if found and line.startswith(INDENT):
            joint = " " if _was_wrapped(found[-1], above, line) else "\n"
            found[-1].text += joint + line.removeprefix(INDENT)
        elif labelled:
            found.append(Row(labelled[1], labelled[2]))
        elif line:
            found.append(Row("", line))
        above = line
    return found


def _was_wrapped(row: Row, above: str, line: str) -> bool:
    """Whether the line was broken off only because its first word did not fit."""
    if row.is_prose:
        return True
    word = line.removeprefix(INDENT).partition(" ")[0]
    width = len(above) - len(INDENT)
    return row.label != "input" and not row.is_code and width <= FILLED_TO <= width + len(word)
