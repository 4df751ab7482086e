"""Writes the solved notebook, with our markers, and finds the prompts of its marked questions."""

import ast
import json
import re
from itertools import groupby

from fitgrade.authoring.importing.original import Block, Lines, OriginalFile, as_lines
from fitgrade.errors import CourseError, Refusal
from fitgrade.submission.cells import first_line
from fitgrade.submission.ipynb import Json, write_notebook
from fitgrade.submission.landmarks import words_of
from fitgrade.submission.markers import STARTER, solution_blocks
from fitgrade.submission.mend import mend
from fitgrade.submission.prompts import read_question
from fitgrade.submission.released import CALLS_OF_THE_TOOL
from fitgrade.submission.solutions import KERNEL, students_copy

_LEFT_OVER = re.compile(
    r"(?i:^[\s#=]*(begin|end)[\s_]+(hidden[\s_]+)?"
    r"(tests?|question|solutions?|prompt|mark scheme|assignment|ignore)[\s#=]*$)"
    r"|(?i:^\s*##\s*(hidden\s*)?test\s*##)|\b(BEGIN|END)[\s_]+(HIDDEN|SOLU|TEST)"
    r"|#\s*(HIDDEN( TESTS?)?|SOLUTION( NO PROMPT)?|ASSIGNMENT CONFIG)[\s#]*$"
)


def require_no_marker(lines: Lines, where: str) -> None:
    """One that was not understood may stand above a solution or a hidden test."""
    for text, is_secret in lines:
        if not is_secret and _LEFT_OVER.search(text):
            raise Refusal(
                f"{where}: {text.strip()[:60]!r} looks like a marker, but is not one in that "
                "place, so students would get what it guards. Mend it, or reword it."
            )


def starter(text: str) -> tuple[str, bool]:
    """A line that students get in place of a solution."""
    code = text.lstrip()
    return f"{text.removesuffix(code)}### STUDENTS GET: {code}".rstrip(), True


def starters(source: str) -> Lines:
    return [starter(text) for text in source.split("\n")]


def solved_file(original: OriginalFile) -> bytes:
    return solved_notebook(original) if original.script is None else original.script.encode()


def solved_notebook(original: OriginalFile) -> bytes:
    blocks = [Block("code", as_lines("import fitgrade")), *original.blocks]
    return write_notebook([_cell(block) for block in blocks], {"kernelspec": KERNEL})


def find_prompts(original: OriginalFile) -> None:
    """A marked question that has no prompt of its own is given one."""
    for block in [block for block in original.blocks if not block.tests]:
        if question := block.question:
            if not block.has_secrets:
                block.lines.append(("pass" if block.kind == "code" else "No model answer.", True))
            at = original.blocks.index(block)
            words = _words_for(original, at)
            question.prompt = words or f"This is question {question.id}. Answer it"
            if not words:
                original.blocks.insert(at, Block("markdown", as_lines(f"{question.prompt} below.")))


def _words_for(original: OriginalFile, at: int) -> str | None:
    above = original.blocks[:at]
    while above and above[-1].kind == "code" and not above[-1].is_answer:
        above.pop()
    if not above or above[-1].kind != "markdown" or above[-1].is_answer:
        return None
    solved, words = solved_notebook(original), words_of(above[-1].source)
    everything = f" {' '.join(words_of(' '.join(block.source for block in original.blocks)))} "
    phrases = (" ".join(words[start : start + 8]) for start in range(len(words)))
    phrase = next((each for each in phrases if everything.count(f" {each} ") == 1), "")
    try:
        read_question(solved, students_copy(original.name, solved), phrase)
    except CourseError:
        return None
    return phrase


def _cell(block: Block) -> Json:
    lines = block.lines
    if block.kind == "code":
        lines = [pair for pair in lines if not CALLS_OF_THE_TOOL.match(pair[0])]
    texts = []
    if block.question and block.tests:
        texts.append(f"fitgrade.check({json.dumps(block.question.id)})")
    texts += with_markers(lines, block.kind == "code")
    cell: Json = {
        "cell_type": block.kind,
        "metadata": {"editable": False} if block.is_locked else {},
        "source": "\n".join(texts).splitlines(keepends=True),
    }
    if block.is_skipped:
        cell["metadata"]["tags"] = ["otter_ignore"]
    if block.attachments and block.kind != "code":
        cell["attachments"] = block.attachments
    return cell


def with_markers(lines: Lines, is_code: bool) -> list[str]:
    texts = []
    for is_secret, group in groupby(lines, lambda pair: pair[1]):
        some = [text if STARTER.fullmatch(text) else _no_marker(text) for text, _ in group]
        indent = re.sub(r"\S.*", "", next(filter(str.strip, some), "")) if is_code else ""
        markers = [f"{indent}### {edge} SOLUTION" for edge in ("BEGIN", "END")]
        texts += [markers[0], *some, markers[1]] if is_secret else some
    return texts


def whole_statements(lines: Lines) -> Lines:
    """The code, with each solution ready for its markers: whole statements, starter lines first."""
    code = [(text, is_secret) for text, is_secret in lines if not STARTER.fullmatch(text)]
    secret, indents = secret_lines(code)
    result: Lines = []
    solution: Lines = []
    pending: Lines = []
    number, first_indent = 0, None
    for text, is_secret in [*lines, ("", False)]:
        if STARTER.fullmatch(text):
            pending.append((text, True))
            continue
        number += 1
        if number not in secret:
            result += [*_unless_plain(pending, solution), *solution, (text, False)]
            solution, pending, first_indent = [], [], None
            continue
        indent = indents.get(number)
        if indent is not None and first_indent is not None and indent < first_indent:
            # It leaves the function or the loop, whose body needs a placeholder of its own.
            inner = [pair for pair in pending if pair[0][:first_indent].isspace()]
            result += [*_unless_plain(inner, solution), *solution, ("", False)]
            solution, pending, first_indent = [], pending[len(inner) :], None
        first_indent = indent if first_indent is None else first_indent
        solution.append((text, True))
        if not is_secret and len(code) < len(lines):
            pending.append(starter(text))
    return result[:-1]


def _unless_plain(pending: Lines, solution: Lines) -> Lines:
    """Bare dots say less than the placeholder that a handout has by default."""
    is_plain = solution and all(text.endswith("GET: ...") for text, _ in pending)
    return [] if is_plain else pending


def secret_lines(code: Lines) -> tuple[set[int], dict[int, int]]:
    """Their numbers, with the rest of each statement; and the indent where a statement starts."""
    tree = mend("\n".join(text for text, _ in code))[1]
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    spans = [range(first_line(node), (node.end_lineno or 0) + 1) for node in statements]
    secret: set[int] = set()
    for number, (text, is_secret) in enumerate(code, 1):
        around = [span for span in spans if number in span and text.strip()[:1] not in ("", "#")]
        if is_secret:
            secret.update(sorted(around, key=len)[0] if around else [number])
    return secret, {node.lineno: node.col_offset for node in reversed(statements)}


def _no_marker(text: str) -> str:
    """A line that only looks like a marker, as the heading "Solution" does, is told apart."""
    quiet = text.replace("SOLUTION", "Solution")
    for spelling in text, quiet, re.sub(r"(#+\s*|^(?!.*#))", r"\1Note on this: ", quiet, count=1):
        try:
            solution_blocks([spelling], "")
        except CourseError:
            continue
        return spelling
    return text
