"""A verdict's message, which is laid out for a terminal, as rows that a narrow page can reflow."""

import re
from dataclasses import dataclass

ROW = re.compile(r"  (try it|at \[[^]]*\]|\S+) +(.*)")
INDENT = " " * 12
PROSE = "hint", "rule", "note", "breaks", "differs", "parts", "shape"


@dataclass
class Row:
    label: str  # empty for a sentence that stands alone, such as the summary
    text: str

    @property
    def is_prose(self) -> bool:
        return not self.label or self.label in PROSE


def rows(message: str) -> list[Row]:
    found: list[Row] = []
    for line in message.split("\n"):
        labelled = ROW.fullmatch(line)
        if found and line.startswith(INDENT):
            joint = " " if found[-1].is_prose else "\n"
            found[-1].text += joint + line.removeprefix(INDENT)
        elif labelled:
            found.append(Row(labelled[1], labelled[2]))
        elif line:
            found.append(Row("", line))
    return found
