"""Steps that an answer may lack: the usual ones, and those of the reference.

A step only adds to what the student wrote, so it cannot go round their work.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from fitgrade.repair.edits import Kinds, callee, is_value, kind_of, parts_of
from fitgrade.repair.source import Edit, Source, Topic
from fitgrade.submission.names import read_by

HOLE = "_value_"
# The rank, the kind of value that the code must work with, and the steps.
USUAL = [
    (3.2, "vector", "_.mean(); _.sum(); abs(_); _ ** 2; _ ** 0.5; _ / len(N)"),
    (5, "vector", "_[::-1]; _[0]; 1 - _; -_; _ * len(N); _ - _.mean(); sum(_)"),
    (4, "matrix", "_.T; np.linalg.inv(_); _[1:]; _.ravel(); _.sum(axis=1)"),
    (7, "vector", "_[:, None]; _.astype(float); _.copy(); _ / 2; _ * 2; _[0, 1]"),
    (5, "list", "list(_); [_]; len(_); _[::-1]; sorted(_); sum(_)"),
    (7, "list", "_[0]; _[1:]; _[:-1]; abs(_); _ / len(N); _ ** 2; _ ** 0.5"),
    (4, "table", "_.dropna(); _.mean(); _ ** 2; _ ** 0.5; abs(_); -_"),
]
LONGEST = 60  # characters of a step from the reference


class Step(NamedTuple):
    rank: float
    text: str  # with HOLE where the value goes
    top: Any  # its outermost operation
    above: Any  # the operation that takes the value


def step_edits(source: Source, node: Any, kinds: Kinds, steps: list[Step]) -> Iterator[Edit]:
    """Each step added to a value, and each likely one in the place of its last."""
    parent, kind = source.parents[node], kind_of(node, kinds)
    is_count = kind == "int" and not isinstance(node, ast.BinOp)
    if is_count or kind in ("test", "module", "function") or not is_value(node, parent):
        return
    later: float = 0 if isinstance(parent, ast.stmt) else 2 if isinstance(node, ast.Name) else 1
    later -= 0.5 * isinstance(parent, ast.Return)
    inner = [part for part in parts_of(node, kinds) if re.search("[A-Za-z]", source.of(part))]

    def taken(step: Step, value: ast.AST, topic: Topic, rank: float) -> Edit:
        text = source.operand(value, step.above) if step.above else source.of(value)
        return source.replace(node, step.text.replace(HOLE, text), topic, rank, step.top)

    for step in [] if isinstance(node, ast.Constant) else steps:
        yield taken(step, node, Topic.MISSING, step.rank + later)
        if len(inner) == 1 and step.rank <= 4:
            edit = taken(step, inner[0], Topic.FUNCTION, step.rank + 2)
            yield edit._replace(pattern=callee(source, node) + step.text)


def usual_steps(kinds: Kinds, sized: str) -> Iterator[Step]:
    """`sized` names something whose length is the number of items."""
    for rank, kind, steps in USUAL:
        for step in steps.split("; ") if kind in kinds.values() else []:
            if ("np." in step and "np" not in kinds) or ("(N)" in step and not sized):
                continue
            text = step.replace("_", HOLE).replace("(N)", f"({sized})")
            top = ast.parse(text, mode="eval").body
            yield Step(rank, text, top, None if f"({HOLE})" in text else top)


@lru_cache(maxsize=256)
def steps_in(right: str) -> list[tuple[Step, set[str]]]:
    """Each operation in the right code less one operand, with the names that it then needs."""
    source, found = Source(right), []
    operations = ast.BinOp | ast.Call | ast.Subscript | ast.UnaryOp
    for node in (each for each in source.nodes if isinstance(each, operations)):
        parts = parts_of(node, {"np": "module"})
        items = [item for part in parts if isinstance(part, ast.List) for item in part.elts]
        for part in parts + items:
            text = source.within(node, part, HOLE, None)
            if len(text) <= LONGEST:
                top, parent = ast.parse(text, mode="eval").body, source.parents[part]
                is_listed = isinstance(parent, ast.Call | ast.List)
                used = read_by(top) - {HOLE, *vars(builtins)}
                found.append((Step(3.5, text, top, None if is_listed else parent), used))
    return found


def borrowed_steps(right: str, names: dict[str, str], known: set[str]) -> Iterator[Step]:
    """Those that need only known names. `names` are the student's for the right code's own."""
    for step, used in steps_in(right):
        if {names.get(name, name) for name in used} <= known:
            yield step._replace(text=renamed(step.text, names))


def renamed(code: str, names: dict[str, str]) -> str:
    return re.sub(r"""(?<![\w.'"])\w+""", lambda word: names.get(word[0], word[0]), code)
