"""Writes a check against the solution for each function and variable that the tests use."""

import ast
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.authoring.importing.origins import Needs
from fitgrade.cases.remote import Observed, Remote

MOST_EXAMPLES = 6
LONGEST_EXAMPLE = 4000  # characters
_PUBLIC = '''"""Checks against the solution, on cases that students cannot guess.

Each has 0 points, and so changes no score. To turn one on, give it points.
"""

from fitgrade.course import Called, Exercise, Variable

'''
_HIDDEN = '''"""The checks of test_properties.py. Some examples are from hidden tests."""

import numpy as np
from numpy import inf, nan

import test_properties
from fitgrade.course import agrees, resembling
'''
_CHECK = '''

@test_properties.{name}_property.check(resembling(
{examples}))
def {name}_agrees(student, reference, *arguments):
    """{name} gives what the solution gives."""
    agrees(student.{name}, reference.{name}, arguments)
'''


def properties(
    seen: Iterable[tuple[Needs, Observed]], ids: set[str]
) -> tuple[dict[str, bytes], list[str]]:
    """The two files, and the names that have no ready check."""
    examples: dict[str, list[str]] = {}
    variables: dict[str, None] = {}
    others: dict[str, None] = {}
    for needs, observed in seen:
        for name in sorted(needs.answers.keys() & observed.given.keys()):
            value, node = observed.given[name], needs.answers[name]
            if isinstance(node, ast.FunctionDef) and node.name == name:
                examples.setdefault(name, []).extend(_examples(value, node, observed))
            elif _is_plain(value):
                variables[name] = None
            else:
                others[name] = None
    ready = {name: list(dict.fromkeys(some)) for name, some in examples.items() if some}
    declared, checks = [], []
    for name in ready | variables:
        # An exercise that is called has its function's name, unless a question has taken that.
        function = "Called" if name in ids else "Exercise"
        kind = function if name in ready else "Variable"
        id = f"{name}_property" if name in ids else name
        more = "" if id == name else f', names="{name}"'
        more += "" if name in ready else ", hidden=True"
        declared.append(f'{name}_property = {kind}("{id}", points=0{more})\n')
    for name, some in ready.items():
        listed = "".join(f"    {example},\n" for example in some[:MOST_EXAMPLES])
        checks.append(_CHECK.format(name=name, examples=listed))
    files = {"graders/test_properties.py": (_PUBLIC + "".join(declared)).encode()}
    files |= (
        {"graders/hidden_properties.py": (_HIDDEN + "".join(checks)).encode()} if checks else {}
    )
    lacking = sorted((examples.keys() | others.keys()) - ready.keys() - variables.keys())
    return files if declared else {}, lacking


def _examples(function: Any, node: ast.FunctionDef, observed: Observed) -> Iterable[str]:
    for called, arguments, value in observed.calls:
        if called is function and value is not None and _is_plain(value):
            given, keywords = wire.decode(arguments)
            names = [parameter.arg for parameter in node.args.args[len(given) :]]
            named = takewhile(keywords.__contains__, names)
            text = _literal((*given, *(keywords[name] for name in named)))
            if text and "<?>" not in text and len(text) <= LONGEST_EXAMPLE:
                yield text


def _is_plain(value: Any) -> bool:
    if type(value) is Remote or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        return False
    if isinstance(value, list | tuple | set | frozenset | dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    objects: list[object] = []
    return bool(wire.encode(value, objects)) and not objects


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"np.array({value.tolist()})" if value.size < LONGEST_EXAMPLE else "<?>"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    return repr(value) if isinstance(value, int | float | str | bytes | None) else "<?>"
