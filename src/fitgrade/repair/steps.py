"""Steps that an answer may lack: the usual ones, and those of the reference.

A step only adds to what the student wrote, so it cannot go round their work.
"""

import ast
import builtins
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

HOLE = "_value_"
# The rank, the kind of value that the code must work with, and the steps.
USUAL = [
    (3.2, "vector", "_.mean(); _.sum(); abs(_); _ ** 2; _ ** 0.5; _ / len(N)"),
    (5, "vector", "_[::-1]; _[0]; 1 - _; -_; _ * len(N); _ - _.mean(); sum(_)"),
    (4, "matrix", "_.T; np.linalg.inv(_); _[1:]; _.ravel(); _.sum(axis=1)"),
    (7, "vector", "_[:, None]; _.astype(float); _.copy(); _ / 2; _ * 2; _[0, 1]"),
    (5, "list", "list(_); [_]; len(_); _[:]; _[::-1]; sorted(_); tuple(_); sum(_)"),
    (7, "list", "_[0]; _[1:]; _[:-1]; abs(_); _ / len(N); _ ** 2; _ ** 0.5; (_,)"),
    (4, "table", "_.dropna(); _.mean(); _ ** 2; _ ** 0.5; abs(_); -_"),
]
LONGEST = 60  # characters of a step from the reference


class Step(NamedTuple):
    rank: float
    text: str  # with HOLE where the value goes
    top: Any  # its outermost operation
    above: Any  # the operation that takes the value


def usual_steps(kinds: dict[str, str], sized: str) -> Iterator[Step]:
    """`sized` names something whose length is the number of items."""
    for rank, kind, steps in USUAL:
        for step in steps.split("; ") if kind in kinds.values() else []:
            if "np." in step and "np" not in kinds:
                continue
            text = step.replace("_", HOLE).replace("(N)", f"({sized})")
            top = ast.parse(text, mode="eval").body
            yield Step(rank, text, top, None if f"({HOLE})" in text else top)


def borrowed_steps(right: str, names: dict[str, str], known: set[str]) -> list[Step]:
    """Each expression in `right`, less one operand. `names` are the student's for its own."""
    return [step for step, used in _steps_in(right, tuple(names.items())) if used <= known]


@lru_cache(maxsize=256)  # most students keep the names that they were given
def _steps_in(right: str, names: tuple[tuple[str, str], ...]) -> list[tuple[Step, set[str]]]:
    nodes, found = list(ast.walk(ast.parse(right))), []
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = dict(names).get(node.id, node.id)
    operations = ast.BinOp | ast.Call | ast.Subscript | ast.UnaryOp
    for text, above in (
        step for n in nodes if isinstance(n, operations) for step in _with_holes(n)
    ):
        if len(text) <= LONGEST:
            top = ast.parse(text, mode="eval").body
            used = {each.id for each in ast.walk(top) if isinstance(each, ast.Name)}
            found.append((Step(3.5, text, top, above), used - {HOLE, *vars(builtins)}))
    return found


def _with_holes(node: Any) -> Iterator[tuple[str, Any]]:
    holders = [node, *(each for each in getattr(node, "args", []) if isinstance(each, ast.List))]
    if isinstance(function := getattr(node, "func", None), ast.Attribute):
        holders += [] if ast.unparse(function).startswith("np.") else [function]
    for holder in holders:
        for field in "left", "right", "operand", "value", "args", "elts":
            whole = getattr(holder, field, [])
            for index in range(len(whole)) if isinstance(whole, list) else [0]:
                hole: Any = ast.Name(HOLE)
                is_list = isinstance(whole, list)
                setattr(
                    holder, field, [*whole[:index], hole, *whole[index + 1 :]] if is_list else hole
                )
                yield ast.unparse(node), None if is_list else holder
                setattr(holder, field, whole)
