"""Writes the solved notebook, with our markers, and finds the prompts of its marked questions."""

import ast
import json
import re
from itertools import groupby

from fitgrade.authoring.importing.outside import Block, Lines, Original, Question, as_lines
from fitgrade.errors import CourseError
from fitgrade.submission.ipynb import Json
from fitgrade.submission.landmarks import words_of
from fitgrade.submission.markers import solution_blocks
from fitgrade.submission.mend import mend
from fitgrade.submission.prompts import read_question
from fitgrade.submission.solutions import students_copy

_OTTER = re.compile(r"\s*(import otter\s*$|grader\s*=\s*otter\.|grader\.\w+\(.*\)\s*$)")


def solved_notebook(original: Original) -> bytes:
    blocks = [Block("code", as_lines("import fitgrade")), *original.blocks]
    cells = [_cell(block, number) for number, block in enumerate(blocks, 1)]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}}
    written = json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 5}, indent=1)
    return f"{written}\n".encode()


def find_prompts(original: Original) -> dict[Question, str]:
    """A few words of each one's prompt. A question that has none of its own is given one."""
    marked = [block for block in original.blocks if block.question and not block.question.trials]
    prompts = {}
    for block in marked:
        question, at = block.question, original.blocks.index(block)
        assert question
        if not any(is_secret for _, is_secret in block.lines):
            block.lines.append(("pass" if block.kind == "code" else "No model answer.", True))
        words = _words_for(original, at)
        if words is None:
            words = f"This is question {question.id}."
            original.blocks.insert(at, Block("markdown", as_lines(f"{words} Answer it below.")))
            words += " Answer it"
        prompts[question] = words
    return prompts


def _words_for(original: Original, at: int) -> str | None:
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


def _cell(block: Block, number: int) -> Json:
    lines = block.lines
    if block.kind == "code":
        lines = _whole_statements([pair for pair in lines if not _OTTER.match(pair[0])])
    texts = []
    if block.question and block.question.trials:
        texts.append(f"fitgrade.check({json.dumps(block.question.id)})")
    for is_secret, group in groupby(lines, lambda pair: pair[1]):
        some = [_no_marker(text) for text, _ in group]
        indent = re.sub(r"\S.*", "", next(filter(str.strip, some), ""))
        indent = indent if block.kind == "code" else ""
        markers = [f"{indent}### {edge} SOLUTION" for edge in ("BEGIN", "END")]
        texts += [markers[0], *some, markers[1]] if is_secret else some
    cell: Json = {
        "cell_type": block.kind,
        "id": f"cell-{number}",
        "metadata": {"editable": False} if block.is_locked else {},
        "source": "\n".join(texts).splitlines(keepends=True),
    }
    if block.kind == "code":
        return cell | {"execution_count": None, "outputs": []}
    return cell | ({"attachments": block.attachments} if block.attachments else {})


def _whole_statements(lines: Lines) -> Lines:
    """A solution that is part of a statement takes all of it, or the students' copy is broken."""
    tree = mend("\n".join(text for text, _ in lines))[1]
    spans = [
        range(min(n.lineno for n in [node, *getattr(node, "decorator_list", [])]), end + 1)
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and (end := node.end_lineno or 0)
    ]
    secret: set[int] = set()
    for number, (text, is_secret) in enumerate(lines, 1):
        around = [span for span in spans if number in span and text.strip()[:1] not in ("", "#")]
        if is_secret:
            secret.update(sorted(around, key=len)[0] if around else [number])
    return [(text, number in secret) for number, (text, _) in enumerate(lines, 1)]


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
