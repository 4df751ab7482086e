"""The code that is shown with an answer, and notes on it. No verdict rests on these."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from fitgrade.submission.answers import Answer, Answers
from fitgrade.submission.definitions import ParsedFile
from fitgrade.submission.statements import DEFINITIONS, IMPORTS, Statement

LONGEST_CODE = 10_000


def mentioned(parsed: ParsedFile, statements: list[Statement], ends: set[str]) -> list[Statement]:
    """They, and the statements that set each name that they mention, but for the `ends`."""
    order = {statement: position for position, statement in enumerate(parsed.statements)}
    found, waiting = set(statements), list(statements)
    while waiting:
        reader = waiting.pop()
        for name in reader.reads - ends:
            every = [binding.statement for binding in parsed.bindings.get(name, [])]
            above = [each for each in every if order[each] < order[reader]]
            for setter in above[-1:] or every[:1]:
                if setter not in found:
                    found.add(setter)
                    waiting.append(setter)
    return sorted(found, key=order.__getitem__)


def code_of(answers: Answers, answer: Answer) -> str:
    """With its helpers, also those in the student's other files, but not with other answers."""
    if not answer.statements:
        return ""
    others = answers.wanted.names - set(answer.names)
    statements = mentioned(answers.parsed(answer.file), answer.statements, others)
    code = _joined(statements)
    imports = " ".join(line for line in code.split("\n") if "import " in line)
    for file in answers.work.sources:
        if file != answer.file and PurePosixPath(file).stem in re.findall(r"\w+", imports):
            parsed, words = answers.parsed(file), set(re.findall(r"\w+", code)) - others
            helpers = [each for each in parsed.setters(words) if not isinstance(each.node, IMPORTS)]
            if helpers:
                code = f"# In {file}:\n{_joined(mentioned(parsed, helpers, others))}\n\n{code}"
    return code if len(code) <= LONGEST_CODE else "# …\n" + code[-LONGEST_CODE:]


def statements_behind(answers: Answers, answer: Answer) -> list[Statement]:
    """Its own, and those that set what they mention, directly or by way of others."""
    if not answer.statements:
        return []
    return mentioned(answers.parsed(answer.file), answer.statements, set())


def attributes_in(answer: Answer, use: type[ast.expr_context]) -> set[str]:
    """Those that a method reads, or sets."""
    nodes = [node for each in answer.statements for node in ast.walk(each.node)]
    methods = [n for n in nodes if isinstance(n, ast.FunctionDef) and n.lineno == answer.line]
    parts = [part for method in methods for part in ast.walk(method)]
    return {p.attr for p in parts if isinstance(p, ast.Attribute) and isinstance(p.ctx, use)}


def _joined(statements: list[Statement]) -> str:
    blocks = dict.fromkeys(statement.text for statement in statements)
    spaced = (f"\n{block}\n" if "\n" in block else block for block in blocks)
    return "\n".join(spaced).replace("\n\n\n", "\n\n").strip()


def near_misses(answers: Answers, name: str) -> Iterator[str]:
    """Why a name that is not started may have been answered all the same."""

    def plain(word: str) -> str:
        return word.lower().replace("_", "")

    nested = re.compile(rf"(?m)^[ \t]+(def|class) +{re.escape(name)}\b")
    for parsed in map(answers.parsed, answers.work.answers):
        for other in parsed.bindings.keys() - answers.wanted.names:
            is_answer = name in answers.wanted.variable_names or parsed.definitions(other)
            if plain(other) == plain(name) and is_answer:
                yield f"{other} is defined, but the exercise is named {name}."
        for statement in parsed.statements:
            if isinstance(statement.node, DEFINITIONS) and nested.search(statement.text):
                within = f"{name} is indented within {statement.node.name}"
                yield f"{statement.place}: {within}, so nothing can call it."
