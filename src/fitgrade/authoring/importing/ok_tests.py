"""Reads the tests that come with a released Otter or OK notebook. Their files are never run."""

import ast
import doctest
import textwrap
from pathlib import Path
from typing import Any

from fitgrade.authoring.importing.from_otter import called, share_out
from fitgrade.authoring.importing.original import OriginalFile, OriginalTest, Question, as_points
from fitgrade.errors import Refusal
from fitgrade.files import text
from fitgrade.submission.ipynb import Json

_RAISES = """try:
{code}
except Exception as error:
    assert f"{{type(error).__name__}}: {{error}}".rstrip(": ") == {message!r}
else:
    raise AssertionError({complaint!r})"""


def tests_with(path: Path, notebook: Json) -> dict[str, Any]:
    """Each question's tests, by its name: OK's dictionary, or the text of a test file."""
    files = sorted(path.parent.glob("tests/[!_.]*.py"))
    in_metadata = ((notebook.get("metadata") or {}).get("otter") or {}).get("tests") or {}
    return {file.stem: text(file.read_bytes()) for file in files} | in_metadata


def read_question(id: str, written: Any, original: OriginalFile) -> Question:
    where = f"{original.name}, the tests of {id}"
    try:
        spec = _read_file(written) if isinstance(written, str) else written
        suites = [suite for suite in spec["suites"] if suite.get("scored", True)]
        cases = [(suite, case) for suite in suites for case in suite["cases"]]
        if any(c.get("locked") or s.get("type", "doctest") != "doctest" for s, c in cases):
            raise Refusal(f"{where} are locked, or are no doctests. Give the unlocked ones.")
        tests = [_test(suite, case, original.tool, where) for suite, case in cases]
    except KeyError as error:
        raise Refusal(f"{where} are not in OK's format: they lack {error}. Mend them.") from error
    except (SyntaxError, ValueError, TypeError, AttributeError) as error:
        raise Refusal(f"{where} cannot be read: {error}. Mend them.") from error
    stated = spec.get("points")
    question = Question(id, share_out(stated, tests, where) if tests else 0, tests)
    if isinstance(stated, int | float) and question.points < stated - 1e-6:
        original.losses.append(
            f"{id} has {stated:g} points, but its tests here have {question.points:g}. The others "
            "are hidden. Import the master notebook, or the one in autograder/, to get them."
        )
    if original.tool == "OK" and suites[1:]:
        original.losses.append(f"{id} has several suites, and now earns points only if all pass.")
    for test in tests if original.tool == "OK" or spec.get("all_or_nothing") else []:
        test.points = None
    return question


def _read_file(source: str) -> Json:
    """`test = {…}`, or test functions, which are given the same shape."""
    values: Json = {}
    cases = []
    for node in ast.parse(source).body:
        match node:
            case ast.Assign([ast.Name("test" | "points" | "all_or_nothing" as name)], value):
                values[name] = ast.literal_eval(value)
            case ast.FunctionDef(decorator_list=[ast.Call(ast.Name("test_case"), _, keywords)]):
                case = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                cases.append({"hidden": False, **case, "function": ast.unparse(node)})
    return {**values, "suites": [{"cases": cases}]} if cases else dict(values["test"])


def _test(suite: Json, case: Json, tool: str, where: str) -> OriginalTest:
    if "function" in case:
        test = OriginalTest(called(case["function"], where))
    else:
        parts = suite.get("setup"), case["code"], suite.get("teardown")
        test = _from_doctest("\n\n".join(textwrap.dedent(part or "") for part in parts))
    test.hidden = bool(case.get("hidden", tool == "Otter"))
    test.hint = str(case.get("failure_message") or "")
    test.points = None if case.get("points") is None else as_points(case["points"], where)
    return test


def _from_doctest(code: str) -> OriginalTest:
    """One piece of code, and all that it must show. Values before the last are printed."""
    examples = doctest.DocTestParser().get_examples(code)
    examples = [example for example in examples if not example.options.get(doctest.SKIP)]
    sources, expected = [], ""
    for example in examples:
        source, body = example.source.rstrip(), ast.parse(example.source).body
        if example.exc_msg:
            message = example.exc_msg.strip()
            inner, complaint = textwrap.indent(source, "    "), f"It must raise {message}"
            sources.append(_RAISES.format(code=inner, message=message, complaint=complaint))
            continue
        if example.want and example is not examples[-1] and isinstance(body[-1], ast.Expr):
            value = ast.unparse(body[-1].value)
            source = f"if (shown := {value}) is not None:\n    print(repr(shown))"
        sources.append(source)
        expected += example.want.replace("<BLANKLINE>", "")
    return OriginalTest("\n".join(sources), expected=expected.rstrip("\n"))
