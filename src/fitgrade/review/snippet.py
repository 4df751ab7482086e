"""Writes a group's wrong answer as a `Mistake`, for the author to paste into the course."""

import ast
import json
import re
from collections.abc import Collection

from fitgrade.results.groups import Group

READS_DATA = re.compile(r"\b(read_\w+|loadtxt|genfromtxt|load)\(")


def as_mistake(group: Group, hint: str, share: float, exercises: Collection[str]) -> str | None:
    """None if the student's code is not plain Python. Their comments are left out."""
    try:
        statements = ast.parse(group.example.code).body
    except (SyntaxError, ValueError, RecursionError):
        return None
    if not statements:
        return None
    name = group.exercise
    maker = f"wrong_{name}_{group.label[:4]}"
    outside = [s for s in statements if _must_stay_outside(s)]
    inside = [s for s in statements if s not in outside]
    if any(_defines_a_callable(statement, name) for statement in statements):
        parameters, variant = "", f"{maker}()"
    else:
        parameters, variant = "reference", maker
        inside = [_from_reference(statement, set(exercises) - {name}) for statement in inside]
    [function] = ast.parse(f"def {maker}({parameters}): return {name}").body
    assert isinstance(function, ast.FunctionDef)
    function.body[:0] = inside
    id = f"{group.part.replace('_', '-').replace('.', '-').lower()}-{group.label[:4]}"
    words = json.dumps(hint or "Say what went wrong, or ask about it.", ensure_ascii=False)
    mistake = (
        f'{maker}_mistake = Mistake(\n    "{id}",\n    {words},\n    share={round(share, 4):g},\n'
        f').of("{group.part}", {variant})'
    )
    head = "\n".join([*map(ast.unparse, outside), "from fitgrade.course import Mistake"])
    return "\n\n\n".join([head, ast.unparse(function), mistake]) + "\n"


def _must_stay_outside(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*"


def _defines_a_callable(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return statement.name == name
    is_lambda = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Lambda)
    return is_lambda and _target(statement) == name


def _from_reference(statement: ast.stmt, others: Collection[str]) -> ast.stmt:
    """The data and the other answers must be the reference's, which vary from case to case."""
    target = _target(statement)
    if target and (target in others or READS_DATA.search(ast.unparse(statement))):
        return ast.parse(f"{target} = reference.{target}").body[0]
    return statement


def _target(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None
