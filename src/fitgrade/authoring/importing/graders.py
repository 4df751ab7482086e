"""Writes a notebook's questions and tests as graders."""

import ast
import keyword
import re
import textwrap
from collections.abc import Collection

from fitgrade.authoring.importing.original import OriginalFile, OriginalTest, Question
from fitgrade.authoring.importing.origins import Needs
from fitgrade.results.record import points
from fitgrade.submission.mend import mend
from fitgrade.submission.statements import IMPORTS

_TAKEN = "notebook", "shows", "Marked", "Notebook", "Source", "Tested"
_NOSE = {"ok_": "assert_true", "eq_": "assert_equal"}


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII)
    is_fit = name.isidentifier() and not keyword.iskeyword(name) and name not in _TAKEN
    return name if is_fit else f"q_{name}"


class Graders:
    def __init__(
        self,
        original: OriginalFile,
        stem: str,
        needs: dict[OriginalTest, Needs],
        inside: Collection[OriginalTest],
        prompts: dict[Question, str],
    ) -> None:
        self._original, self._stem, self._needs = original, stem, needs
        self._inside, self._prompts = inside, prompts
        self._names: dict[Question, str] = {}
        for question in original.questions:
            name = f"{identifier(question.id)}_"
            # A test must find a built-in or a student's function under its name, not an exercise.
            while name + "tests" in self._names.values():
                name += "_"
            self._names[question] = name + "tests"

    def files(self) -> dict[str, bytes]:
        public, hidden = self._public(), self._hidden()
        files = {f"graders/test_{self._stem}.py": public, f"graders/hidden_{self._stem}.py": hidden}
        return {path: text.encode(errors="replace") for path, text in files.items() if text}

    def _public(self) -> str:
        original = self._original
        declared = [f"notebook = Notebook({original.name!r})", ""]
        for question in original.questions:
            start = f"{question.id!r}, points={points(question.points)}"
            marked = f"Marked({start}, prompt={self._prompts.get(question)!r})"
            made = f"Tested({start}, notebook=notebook)" if question.tests else marked
            declared.append(f"{self._names[question]} = {made}")
        body = "\n\n\n".join(["\n".join(declared), *self._tests(hidden=False)])
        return _module(f"The questions and public tests that came from {original.tool}.", [], body)

    def _hidden(self) -> str:
        original, parts = self._original, self._tests(hidden=True)
        names = [self._names[q] for q in original.questions if any(t.hidden for t in q.tests)]
        if original.seed is not None:
            seeds = [f"notebook.seed = {original.seed}"]
            if original.seed_variable:
                seeds.append(f"notebook.seed_variable = {original.seed_variable!r}")
            names, parts = ["notebook", *names], ["\n".join(seeds), *parts]
        if not parts:
            return ""
        listed = "".join(f"    {name},\n" for name in names)
        imports = [f"from test_{self._stem} import (\n{listed})"]
        return _module("What students do not get.", imports, "\n\n\n".join(parts))

    def _tests(self, hidden: bool) -> list[str]:
        return [
            self._test(question, test, number)
            for question in self._original.questions
            for number, test in enumerate(question.tests, 1)
            if test.hidden == hidden
        ]

    def _test(self, question: Question, test: OriginalTest, number: int) -> str:
        needs, is_inside = self._needs[test], test in self._inside
        kinds = [each.hidden for each in question.tests]
        options = {
            "points": None if test.points is None else round(test.points, 9),
            "order": None if kinds == sorted(kinds) else number,
            "shares": None if is_inside else needs.shared or None,
            "preview": test.is_preview or None,
            "inside": is_inside or None,
            "hint": test.hint or None,
        }
        given = ", ".join(f"{key}={value!r}" for key, value in options.items() if value is not None)
        parameters = [*needs.taken, *(["*", *needs.inherited] if needs.inherited else [])]
        name = self._names[question]
        head = (
            f"def {name.removesuffix('s')}_{number}({'' if is_inside else ', '.join(parameters)}):"
        )
        prelude = [_statement(node) for node in needs.prelude]
        if is_inside:
            body = self._as_source(test, [*prelude, _text(test, needs.body)])
        else:
            code = "\n\n".join(filter(None, ["\n".join(prelude), self._as_code(test, needs)]))
            body = textwrap.indent(code, "    ")
        return f"@{name}.test({given})\n{head}\n{body}"

    def _as_source(self, test: OriginalTest, parts: list[str]) -> str:
        code = "\n".join(parts)
        if test.is_preview or (test.expected is None and not self._gives_points(test)):
            code += "\npass"  # so that its last value does not count as a score
        is_plain = "'''" not in code and "\\\n" not in code and "\r" not in code
        arguments = [f"r'''\n{code}\n'''" if is_plain else repr(code)]
        arguments += [] if test.expected is None else [f"shows={test.expected!r}"]
        arguments += ["shared=True"] if self._original.shares_names else []
        return f"    return Source({', '.join(arguments)})"

    def _gives_points(self, test: OriginalTest) -> bool:
        """In nbgrader, a number that a test cell shows is its score."""
        is_silenced = test.source.rstrip().endswith(";")
        return self._original.shares_names and not test.is_preview and not is_silenced

    def _as_code(self, test: OriginalTest, needs: Needs) -> str:
        text = _text(test, needs.body)
        body = ast.parse(text).body
        last = body[-1] if body else None
        if not isinstance(last, ast.Expr):
            ending = f"shows(None, {test.expected!r})" if test.expected else "" if body else "pass"
            return f"{text}\n{ending}".strip("\n")
        value = ast.unparse(last.value)
        if test.expected is not None:
            ending = f"shows({value}, {test.expected!r})"
        elif self._gives_points(test) and not re.match(r"[\w.]*(print|assert)|['\"]", value):
            ending = f"return {value}"
        else:
            return text
        lines = text.split("\n")[: last.lineno]
        lines[-1] = lines[-1].encode()[: last.col_offset].decode() + ending
        return "\n".join(lines)


def _module(summary: str, imports: list[str], body: str) -> str:
    used = [name for name in sorted(_TAKEN[1:]) if f"{name}(" in body]
    imports = [f"from fitgrade.course import {', '.join(used)}", *imports] if used else imports
    return f'"""{summary}"""\n\n' + "\n".join(imports) + f"\n\n{body}\n"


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
