"""Writes a notebook's questions and tests as graders."""

import ast
import keyword
import re
import textwrap

from fitgrade.authoring.importing.original import OriginalFile, OriginalTest, Question
from fitgrade.authoring.importing.origins import Needs, needs_of
from fitgrade.results.record import points
from fitgrade.submission.mend import mend
from fitgrade.submission.statements import IMPORTS

# What a written grader may take from fitgrade.course.
_API = "GIVEN", "Called", "Function", "Marked", "Notebook", "Source", "Tested", "Variable", "shows"
_NOSE = {"ok_": "assert_true", "eq_": "assert_equal"}


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII)
    is_fit = name.isidentifier() and not keyword.iskeyword(name) and name not in ("notebook", *_API)
    return name if is_fit else f"q_{name}"


def module(summary: str, imports: list[str], body: str) -> bytes:
    if used := [name for name in _API if re.search(rf"\b{name}\(|={name}\b", body)]:
        imports = [f"from fitgrade.course import {', '.join(used)}", *imports]
    return "\n".join([f'"""{summary}"""', "", *imports, "", body, ""]).encode(errors="replace")


def declared(question: Question) -> str:
    start = f"{question.id!r}, points={points(question.points)}"
    if question.tests:
        return f"Tested({start}, notebook=notebook)"
    return f"Marked({start}, prompt={question.prompt!r})"


def graders_of_tests(original: OriginalFile, stem: str) -> dict[str, bytes]:
    needs, questions = needs_of(original), dict[str, Question]()
    for question in original.questions:
        # A test must find a built-in or a student's function under its name, not an exercise.
        name = f"{identifier(question.id)}_"
        while f"{name}tests" in questions:
            name += "_"
        questions[f"{name}tests"] = question
    lines = [f"{name} = {declared(question)}" for name, question in questions.items()]
    public = ["\n".join([f"notebook = Notebook({original.name!r})", "", *lines])]
    hidden, imported = [], []
    if original.seed is not None:
        imported.append("notebook")
        hidden.append(f"notebook.seed = {original.seed}")
        if original.seed_variable:
            hidden[0] += f"\nnotebook.seed_variable = {original.seed_variable!r}"
    for name, question in questions.items():
        imported += [name] if any(test.hidden for test in question.tests) else []
        for test in question.tests:
            function = _function(name, question, test, needs[test], original.shares_names)
            (hidden if test.hidden else public).append(function)
    summary = f"The questions and public tests that came from {original.tool}."
    files = {f"graders/test_{stem}.py": module(summary, [], "\n\n\n".join(public))}
    if hidden:
        imports = [f"from test_{stem} import (", *(f"    {name}," for name in imported), ")"]
        body = "\n\n\n".join(hidden)
        files[f"graders/hidden_{stem}.py"] = module("What students do not get.", imports, body)
    return files


def _function(
    name: str, question: Question, test: OriginalTest, needs: Needs, shares_names: bool
) -> str:
    number, kinds = question.tests.index(test) + 1, [each.hidden for each in question.tests]
    options = {
        "points": None if test.points is None else round(test.points, 9),
        "order": None if kinds == sorted(kinds) else number,
        "shares": None if test.inside else needs.shared or None,
        "preview": test.is_preview or None,
        "inside": bool(test.inside) or None,
        "hint": test.hint or None,
    }
    given = ", ".join(f"{key}={value!r}" for key, value in options.items() if value is not None)
    # In nbgrader, a number that a test cell shows is its score.
    gives_points = shares_names and not test.is_preview and not test.source.rstrip().endswith(";")
    prelude, text = [_statement(node) for node in needs.prelude], _text(test, needs.body)
    if test.inside:
        parameters = []
        body = _as_source(test, "\n".join([*prelude, text]), gives_points, shares_names)
    else:
        parameters = [*needs.taken, *(["*", *needs.inherited] if needs.inherited else [])]
        parts = "\n".join(prelude), _as_code(test, text, gives_points)
        body = textwrap.indent("\n\n".join(filter(None, parts)), "    ")
    head = f"def {name.removesuffix('s')}_{number}({', '.join(parameters)}):"
    return f"@{name}.test({given})\n{head}\n{body}"


def _as_source(test: OriginalTest, code: str, gives_points: bool, shares_names: bool) -> str:
    if test.expected is None and not gives_points:
        code += "\npass"  # so that its last value does not count as a score
    is_plain = "'''" not in code and "\\\n" not in code and "\r" not in code
    arguments = [f"r'''\n{code}\n'''" if is_plain else repr(code)]
    arguments += [] if test.expected is None else [f"shows={test.expected!r}"]
    arguments += ["shared=True"] if shares_names else []
    return f"    return Source({', '.join(arguments)})"


def _as_code(test: OriginalTest, text: str, gives_points: bool) -> str:
    body = ast.parse(text).body
    last = body[-1] if body else None
    if not isinstance(last, ast.Expr):
        ending = f"shows(None, {test.expected!r})" if test.expected else "" if body else "pass"
        return f"{text}\n{ending}".strip("\n")
    value = ast.unparse(last.value)
    if test.expected is not None:
        ending = f"shows({value}, {test.expected!r})"
    elif gives_points and not re.match(r"[\w.]*(print|assert)|['\"]", value):
        ending = f"return {value}"
    else:
        return text
    lines = text.split("\n")[: last.lineno]
    lines[-1] = lines[-1].encode()[: last.col_offset].decode() + ending
    return "\n".join(lines)


def _text(test: OriginalTest, body: list[ast.stmt]) -> str:
    """As it was written, with its comments, if it can be indented as it stands."""
    code, tree, _ = mend(test.source)
    parts = list(ast.walk(tree))
    strings = [part for part in parts if isinstance(part, ast.Constant | ast.JoinedStr)]
    has_long_string = any(part.lineno != part.end_lineno for part in strings)
    has_odd_import = re.search(r"nose|__future__|import\s*\*|get_ipython|\t", code)
    if has_long_string or has_odd_import or code != test.source:
        return "\n".join(map(_statement, body))
    return code.strip("\n").rstrip()


def _statement(node: ast.stmt) -> str:
    """nose no longer runs, and its asserts were unittest's under other names."""
    if not isinstance(node, IMPORTS) or getattr(node, "module", "") != "nose.tools":
        return ast.unparse(ast.fix_missing_locations(node))
    alias = node.names[0]
    first, *rest = _NOSE.get(alias.name, alias.name).replace("_equals", "_equal").split("_")
    method = first + "".join(word.title() for word in rest)
    return f"import unittest\n{alias.asname or alias.name} = unittest.TestCase().{method}"
