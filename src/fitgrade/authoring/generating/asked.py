"""Finds the names that students are asked for, and the words in which they are asked."""

import ast
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from fitgrade.authoring.importing.from_plain import BY_MARKERS
from fitgrade.authoring.importing.original import Block, OriginalFile, Question
from fitgrade.submission.markers import STARTER
from fitgrade.submission.mend import mend
from fitgrade.submission.names import bound_by, changed_by, read_by

LONGEST_RULE = 400
GAP = re.compile(r"(?im)\.\.\.|NotImplemented|\bTODO\b|\byour (code|answer)|^\s*pass\b")
_ASSIGNMENT = re.compile(r"(?m)^(?:# )?(\w[\w, ]*?)(?::[^=\n]+)? *=(?!=)(.*(?:\n[ \t)\]].*)*)")
_EMPTY = re.compile(r"\s*((None|0|0\.0|-1|''|\"\"|\[\]|\{\}|np\.nan|_+|\?+)[, ]*)*(#.*)?")
_ASKING = re.compile(
    r"(?i)^\W*(question|exercise)|(^|[.,] )(write|compute|calculate|set|fill|implement|create) "
)
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


@dataclass(eq=False)
class Section:
    """A prompt and the code below it, or all that leads up to a question's tests."""

    original: OriginalFile
    blocks: list[Block] = field(default_factory=list)
    tested: list[Question] = field(default_factory=list)  # whose tests follow its answers

    @property
    def answers(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "code" and secret_code(block)]

    @property
    def is_marked(self) -> bool:
        return any(block.question and not block.tests for block in self.blocks)


@dataclass(eq=False)
class Asked:
    name: str
    section: Section
    block: Block
    node: ast.stmt  # the last statement of the solution that sets or changes it
    id: str = ""
    options: dict[str, Any] = field(default_factory=dict)  # for its line in graders/
    examples: list[tuple[Any, ...]] = field(default_factory=list)
    obstacle: str = ""  # why it cannot be compared fairly

    @property
    def is_compared(self) -> bool:
        return not self.obstacle

    @property
    def tested(self) -> Question | None:
        """The first question whose tests read it, or else the first below it."""
        questions = self.section.tested
        reading = [q for q in questions if any(self.name in _names_read(t.source) for t in q.tests)]
        return next(iter(reading + questions), None)

    @property
    def stub(self) -> str:
        """Of a function or a class, as students get it."""
        code = given_text(self.section.original.blocks, ("code",))
        found = re.search(rf"(?m)^(def|class) +{self.name}\b.*(\n([ \t)].*)?$)*", code)
        return found[0] if found and isinstance(self.node, _DEFINITIONS) else ""

    @property
    def function(self) -> ast.FunctionDef | ast.Lambda | None:
        node = self.node.value if isinstance(self.node, ast.Assign) else self.node
        return node if isinstance(node, ast.FunctionDef | ast.Lambda) else None


def given_text(blocks: list[Block], kinds: tuple[str, ...] = ("code", "markdown")) -> str:
    """What students read there."""
    return "\n\n".join(
        "\n".join(
            starter[1] + (starter[2] or "") if starter else text
            for text, is_secret in block.lines
            if (starter := STARTER.fullmatch(text)) or not is_secret
        )
        for block in blocks
        if block.kind in kinds
    )


def secret_code(block: Block) -> list[ast.stmt]:
    """Its top-level statements that are part of a solution, or hold one."""
    return [
        node
        for node in mend(block.source)[1].body
        if any(is_secret for _, is_secret in block.lines[node.lineno - 1 : node.end_lineno])
        and not isinstance(node, ast.Import | ast.ImportFrom)
    ]


def mentions(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def sections_of(original: OriginalFile) -> list[Section]:
    """Less those that a person marks."""
    sections = [Section(original)]
    for block in original.blocks:
        last = sections[-1]
        is_prompt = block.kind != "code" and not block.is_answer
        if is_prompt and (last.is_marked or (original.is_plain and last.answers)):
            sections.append(Section(original))
        sections[-1].blocks.append(block)
        if block.question and block.tests:
            answered = [section for section in sections if section.answers] or sections
            answered[-1].tested.append(block.question)
            sections.append(Section(original))
    return [s for s in sections if s.tested or (original.is_plain and not s.is_marked)]


def asked_in(section: Section) -> list[Asked]:
    """Only names that students are told of: the solution's own helpers are no question."""
    written = {
        name: Asked(name, section, block, node)
        for block in section.answers
        for node in secret_code(block)
        for name in names_set(node)
    }
    asked = [each for each in written.values() if _is_told(each)]
    if asked or section.original.tool != BY_MARKERS:
        return asked
    # Markers alone, and no name in the text: the handout will show what is wanted.
    defined = [each for each in written.values() if isinstance(each.node, _DEFINITIONS)]
    assigned = [each for each in written.values() if isinstance(each.node, ast.Assign)]
    last = max(assigned, key=lambda e: (section.blocks.index(e.block), e.node.lineno), default=None)
    return defined + [each for each in assigned if last and each.node is last.node]


def names_set(node: ast.stmt) -> list[str]:
    """Those that it assigns or may change, in order, but for the variables of its loops."""
    loops = [part.target for part in ast.walk(node) if isinstance(part, ast.For)]
    words = dict.fromkeys(re.findall(r"\w+", ast.unparse(node)))
    names = (bound_by(node) | changed_by(node)) - bound_by(*loops)
    return [word for word in words if word in names]


def _is_told(asked: Asked) -> bool:
    name, section = asked.name, asked.section
    code = given_text(section.blocks, ("code",))
    prose = given_text(section.blocks, ("markdown",))
    tests = [test.source for question in section.tested for test in question.tests]
    values = [match[2] for match in _ASSIGNMENT.finditer(code) if mentions(match[1], name)]
    if any(GAP.search(value) or _EMPTY.fullmatch(value.partition("\n")[0]) for value in values):
        return True
    if any(name in _names_read(test) for test in tests):
        return True
    if stub := asked.stub:  # unless a function that is given whole was only edited
        was_whole = re.search(r"(?m)^\s+return +(?!None|0\b)\S", stub) and not GAP.search(stub)
        return not (was_whole and any(STARTER.fullmatch(text) for text, _ in asked.block.lines))
    if re.search(rf"`{name}[`(]", prose) or ("_" in name and mentions(prose, name)):
        return True
    if values:  # students get it whole. To change it is a task, but to type another is not.
        return not isinstance(asked.node, ast.Assign) or name not in bound_by(asked.node)
    blocks = section.original.blocks
    start = blocks.index(section.blocks[0])
    is_new = not mentions("\n".join(b.source for b in blocks[:start] if b.kind == "code"), name)
    later = (given_text([block], ("code",)) for block in blocks[blocks.index(asked.block) :])
    return is_new and name in _names_read("\n".join(mend(each)[0] for each in later))


def _names_read(code: str) -> set[str]:
    """Less those that the code itself sets, which may be its own."""
    tree = mend(code)[1]
    return read_by(tree) - bound_by(tree)


def rule_of(asked: Asked) -> str:
    """The docstring that students get, or the passage of the prompt that names the answer."""
    code = given_text([asked.block], ("code",))
    node = asked.function
    docstring = (ast.get_docstring(node) or "") if isinstance(node, ast.FunctionDef) else ""
    summary = re.split(r"\n\s*\n|^\s*Args:", docstring)[0]
    passages = _passages(given_text(asked.section.blocks, ("markdown",)))
    comments = [" ".join(each.split("#")) for each in re.findall(r"(?m)(?:^#.*\w.*\n)+", code)]
    choices = [
        *([summary] if all(line in asked.stub for line in summary.split("\n")) else []),
        *(each for each in passages if re.search(rf"`{asked.name}[`(]", each)),
        *(each for each in passages + comments if asked.name[1:] and mentions(each, asked.name)),
        *(each for each in reversed(passages) if _ASKING.search(each)),
        *reversed(passages),
        *comments[-1:],
        f"Complete `{asked.name}`.",
    ]
    return textwrap.shorten(next(filter(str.strip, choices)), LONGEST_RULE, placeholder=" …")


def _passages(markdown: str) -> list[str]:
    """Paragraphs and items of lists, as plain text. Headings and hints ask for nothing."""
    text = re.sub(r"(?s)<!--.*?-->|</?\w[^<>]*>|\*\*", "", markdown)
    text = re.sub(r"!?\[([^\]]*)\]\([^)]*\)", r"\1", re.sub(r"(?m)^(#+ |---).*", "", text))
    parts = map(str.strip, re.split(r"\n\s*(?:\d+\.|[-*]) |\n\s*\n", f"\n{text}"))
    return [part for part in parts if " " in part and not re.match(r">|\W?Hint", part)]
