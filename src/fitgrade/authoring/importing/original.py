"""A solved notebook or script, as every reader gives it."""

import math
from dataclasses import dataclass, field
from typing import Any

from fitgrade.errors import Refusal
from fitgrade.submission.ipynb import Json, is_ignored, kind_of

Lines = list[tuple[str, bool]]
"""Each line, and whether it is part of a solution."""


@dataclass(eq=False)
class OriginalTest:
    """One test, as its author wrote it."""

    source: str
    points: float | None = None  # None: it earns the question's points together with the others
    hidden: bool = False
    is_preview: bool = False
    expected: str | None = None  # what it must show
    hint: str = ""
    inside: str = ""  # why it runs in the student's process, if it does
    failure: str = ""  # how the solution fails it, if it does


@dataclass(eq=False)
class Question:
    id: str
    points: float
    tests: list[OriginalTest] = field(default_factory=list)  # none, if a person marks it
    prompt: str = ""  # of a marked one, a few words that only its prompt has


@dataclass(eq=False)
class Block:
    """A cell of the solved notebook."""

    kind: str
    lines: Lines
    is_answer: bool = False
    is_locked: bool = False
    is_skipped: bool = False  # in grading, for its otter_ignore tag
    attachments: Any = None
    question: Question | None = None  # that is tested here, or whose answer starts here

    @classmethod
    def of(cls, cell: Json, lines: Lines) -> "Block":
        block = cls(kind_of(cell), lines, attachments=cell.get("attachments"))
        block.is_answer, block.is_skipped = block.has_secrets, is_ignored(cell)
        return block

    @property
    def source(self) -> str:
        return "\n".join(text for text, _ in self.lines)

    @property
    def has_secrets(self) -> bool:
        return any(is_secret for _, is_secret in self.lines)

    @property
    def tests(self) -> list[OriginalTest]:
        return self.question.tests if self.question else []


@dataclass(eq=False)
class OriginalFile:
    name: str
    tool: str
    blocks: list[Block] = field(default_factory=list)
    seed: int | None = None
    seed_variable: str = ""
    files: list[str] | None = None  # that go with it, if it lists them
    students_files: list[str] = field(default_factory=list)  # that they make, and so do not get
    hidden_files: list[str] = field(default_factory=list)  # for hidden tests alone
    requirements: list[str] = field(default_factory=list)
    requirement_files: list[str] = field(default_factory=list)  # pip's or conda's
    notes: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # what may make a score differ
    script: str | None = None  # the text of a .py file
    stubs: str | None = None  # and that of its blank copy

    @property
    def is_plain(self) -> bool:
        return self.tool not in ("nbgrader", "Otter", "OK")

    @property
    def questions(self) -> list[Question]:
        return [block.question for block in self.blocks if block.question]

    @property
    def tests(self) -> list[OriginalTest]:
        return [test for block in self.blocks for test in block.tests]

    @property
    def code(self) -> str:
        return "\n".join(block.source for block in self.blocks if block.kind == "code")

    @property
    def is_solved(self) -> bool:
        return any(block.has_secrets for block in self.blocks)

    @property
    def shares_names(self) -> bool:
        """Whether what a test sets stays in the notebook."""
        return self.tool == "nbgrader"


def as_lines(source: str, is_solution: bool = False) -> Lines:
    return [(text, is_solution) for text in source.split("\n")]


def between(lines: list[str], begin: str, end: str, where: str) -> Lines:
    """The lines less the markers, and whether each lies between a pair of them."""
    found, is_within = [], False
    for text in lines:
        if begin in text or end in text:
            if is_within == (begin in text):
                raise Refusal(f"{where}: {begin} and {end} do not pair up. Mend that cell.")
            is_within = not is_within
        else:
            found.append((text, is_within))
    if is_within:
        raise Refusal(f"{where}: {begin} has no {end}. Mend that cell.")
    return found


def as_points(value: Any, where: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise Refusal(f"{where}: the points are {value!r}. Give a number, 0 or more.")
    return number
