"""Writes a group's wrong answer as a `Mistake`, for the author to paste into the course."""

import ast
import json
import re
from collections.abc import Mapping

from fitgrade.results.groups import Group
from fitgrade.submission.names import bound_by, changed_by, read_by

READS_DATA = re.compile(r"\b(read_\w+|loadtxt|genfromtxt|load|open)\(")


def as_mistake(
    group: Group, hint: str, share: float, variables: Mapping[str, list[str]]
) -> str | None:
    """None for code that a mistake cannot run. The student's comments are left out."""
    try:
        statements = ast.parse(group.example.code).body
    except (SyntaxError, ValueError, RecursionError):
        return None
    # A function cannot hold `import *`.
    outside = [s for s in statements if isinstance(s, ast.ImportFrom) and s.names[0].name == "*"]
    inside = [s for s in statements if s not in outside]
    maker = f"wrong_{group.exercise}_{group.label[:4]}"
    if own := variables.get(group.exercise):
        others = {name for names in variables.values() for name in names} - set(own)
        inside = _from_reference(inside, others, set(own))
        signature, returned, variant = f"{maker}(reference)", ", ".join(own), maker
    else:
        signature, returned, variant = f"{maker}()", group.exercise, f"{maker}()"
    if not inside or any(map(_reads_data, inside)):
        return None
    [function] = ast.parse(f"def {signature}: return {returned}").body
    assert isinstance(function, ast.FunctionDef)
    function.body[:0] = inside
    id = f"{group.part.replace('_', '-').replace('.', '-').lower()}-{group.label[:4]}"
    words = json.dumps(hint or "Say what went wrong, or ask about it.", ensure_ascii=False)
    mistake = (
        f'{maker}_mistake = Mistake(\n    "{id}",\n    {words},\n    share={share:.6g},\n'
        f').of("{group.part}", {variant})'
    )
    head = "\n".join([*map(ast.unparse, outside), "from fitgrade.course import Mistake"])
    return "\n\n\n".join([head, ast.unparse(function), mistake]) + "\n"


def _reads_data(statement: ast.stmt) -> bool:
    return bool(READS_DATA.search(ast.unparse(statement)))


def _from_reference(statements: list[ast.stmt], others: set[str], own: set[str]) -> list[ast.stmt]:
    """The data and the other answers must be the reference's, which vary from case to case."""
    data = {name for s in statements if _reads_data(s) for name in _made_by(s)}
    given = others | (data - own)
    kept = [s for s in statements if not _made_by(s) or not _made_by(s) <= given]
    used = sorted(read_by(*kept) & given)
    return [ast.parse(f"{name} = reference.{name}").body[0] for name in used] + kept


def _made_by(statement: ast.stmt) -> set[str]:
    """The variables that it sets or changes."""
    is_simple = isinstance(statement, ast.Assign | ast.Expr)
    return bound_by(statement) | changed_by(statement) if is_simple else set()
