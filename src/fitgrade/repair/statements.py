"""Small edits of a statement: when it runs, and what it stores or returns."""

import ast
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from fitgrade.repair.edits import SIZED, Kinds, expression_edits, swap
from fitgrade.repair.source import Edit, Source, Topic

LONGEST = 3  # lines of a statement that may be moved or dropped


def statement_edits(source: Source, node: Any, kinds: Kinds) -> Iterator[Edit]:
    start, end = source.span(node)
    margin = _margin(source, node)
    if not margin.strip():  # it has its lines to itself
        yield from _moves(source, node)
    if isinstance(node, ast.Assign | ast.Return | ast.Expr):
        yield from _exchanges(source, node, kinds)
    match node:
        case ast.Assign([target], value):
            name, own = source.of(target), source.of(value)
            yield source.replace(node, f"{name} += {own}", Topic.STORED, 3)
            if isinstance(value, ast.Constant):  # the start of a search for the least or greatest
                for other in 'float("inf")', 'float("-inf")':
                    yield source.replace(value, other, Topic.CONSTANT, 3)
            if isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
                yield source.replace(node, own, Topic.STORED, 3)  # it works in place
            yield Edit(end, end, f"\n{margin}return {name}", Topic.RETURN, 7)
        case ast.AugAssign(target, operator, value):
            yield from expression_edits(source, node, {}, [])
            name, own = source.of(target), source.of(value)
            yield source.replace(node, f"{name} = {own}", Topic.STORED, 3)._replace(pattern="=")
            apart = ast.BinOp(target, operator, value)
            yield source.replace(node, f"{name} = {ast.unparse(apart)}", Topic.STORED, 3)
        case ast.Expr(ast.Call(ast.Name("print"), [*_, value])):
            yield source.replace(node, f"return {source.of(value)}", Topic.RETURN, 1)
        case ast.Expr(value) if not isinstance(value, ast.Constant):
            yield Edit(start, start, "return ", Topic.RETURN, 2)
            for name in _variables(source, node, kinds):
                yield Edit(start, start, f"{name} = ", Topic.STORED, 3)
        case ast.Return() | ast.Break() | ast.Continue() | ast.Pass():
            for other in "break", "continue":
                yield source.replace(node, other, Topic.WHEN, 4)
            if not isinstance(getattr(node, "value", None), ast.Call | ast.BinOp):
                for result in _results(source, node, kinds):
                    yield source.replace(node, f"return {result}", Topic.RETURN, 4.5)
        case ast.If(test):
            yield source.replace(test, "True", Topic.WHEN, 4)
            last = node.body[-1]
            if not isinstance(last, ast.Return):
                yield _after(source, last, _margin(source, last) + "break", Topic.WHEN, 5)
        case ast.For(iter=items) if not source.of(items).startswith("range"):
            for other in "range(len({}))", "range({})", "enumerate({})":
                yield source.replace(items, other.format(source.of(items)), Topic.COUNTING, 3)
        case ast.FunctionDef():
            yield from _function_edits(source, node, kinds)


def _exchanges(source: Source, node: Any, kinds: Kinds) -> Iterator[Edit]:
    """Of two names that hold the same kind of value, or of two texts."""
    leaves: list[tuple[str, ast.AST]] = []
    for each in source.walk(node):
        if isinstance(each, ast.Constant) and isinstance(each.value, str):
            leaves.append(("text", each))
        elif isinstance(each, ast.Name) and kinds.get(each.id) in (*SIZED, "number", "table"):
            leaves += [(kinds[each.id], each)] if isinstance(each.ctx, ast.Load) else []
    leaves.sort(key=lambda leaf: source.span(leaf[1]))
    for (kind, one), (other_kind, other) in combinations(leaves[:8], 2):
        if kind == other_kind:
            yield swap(source, one, other, 2.5 if kind == "text" else 4.5)


def _function_edits(source: Source, node: ast.FunctionDef, kinds: Kinds) -> Iterator[Edit]:
    body = [each for each in node.body if any(source.walk(each))] or node.body
    parameters, first, last = node.args.args, body[0], body[-1]
    margin, results = _margin(source, first), _results(source, node, kinds)
    if parameters and parameters[0].arg != "self" and node not in source.tree.body:
        start = source.span(parameters[0])[0]
        yield Edit(start, start, "self, ", Topic.ARGUMENTS, 3)
    if len(parameters) > 1:
        yield swap(source, parameters[-2], parameters[-1], 4)
    if not any(isinstance(statement, ast.Return) for statement in node.body):
        for later, result in enumerate(results):
            yield _after(source, last, f"{margin}return {result}", Topic.RETURN, 2 + later / 20)
    start = source.span(first)[0]
    for name in (each.arg for each in parameters if kinds.get(each.arg) == "empty"):
        for later, result in enumerate(["0", "[]", name, "True", "None"]):
            guard = f"if len({name}) == 0:\n{margin * 2}return {result}\n{margin}"
            yield Edit(start, start, guard, Topic.EMPTY, 3 + later / 20)


def _moves(source: Source, node: Any) -> Iterator[Edit]:
    parent, margin = source.parents[node], _margin(source, node)
    block = next(body for _, body in ast.iter_fields(parent) if type(body) is list and node in body)
    index, is_short = block.index(node), node.end_lineno - node.lineno < LONGEST
    above = block[index - 1] if index else None
    is_a_loop = isinstance(node if block[1:] else parent, ast.For | ast.While)
    if is_short and not is_a_loop and not isinstance(node, ast.FunctionDef | ast.Return):
        rank = 4 if isinstance(node, ast.Assign) else 1.9
        yield source.replace(node, "" if block[1:] else "pass", Topic.EXTRA, rank)
    if is_short and above and above.end_lineno - above.lineno < LONGEST:
        yield swap(source, above, node, 5)._replace(topic=Topic.STEPS)
    if isinstance(above, ast.For | ast.While | ast.If):
        yield _indented(source, node.lineno, node, _margin(source, above.body[0]))
    if isinstance(parent, ast.For | ast.While | ast.If) and node is block[-1]:
        outer = _margin(source, parent)
        if index:
            yield _indented(source, node.lineno, node, outer)
        rest = getattr(node, "orelse", None)
        if rest and not isinstance(parent, ast.If):  # its `else` is meant for after the loop
            while source.of(rest[0]).startswith("elif") and rest[0].orelse:
                rest = rest[0].orelse
            yield _indented(source, rest[0].lineno - 1, node, outer)
    if isinstance(parent, ast.For | ast.While) and isinstance(node, ast.Assign) and not index:
        start, end = source.span(parent)[0], source.span(node)[1]
        head = source.text[start : source.span(node)[0]].removesuffix("\n" + margin)
        yield Edit(start, end, f"{source.of(node)}\n{_margin(source, parent)}{head}", Topic.WHEN, 3)


def _indented(source: Source, line: int, node: Any, margin: str) -> Edit:
    start, end, old = source.starts[line - 1], source.span(node)[1], _margin(source, node)
    lines = [margin + each.removeprefix(old) for each in source.text[start:end].split("\n")]
    return Edit(start, end, "\n".join(lines), Topic.WHEN, 2)


def _after(source: Source, node: Any, line: str, topic: Topic, rank: float) -> Edit:
    end = source.starts[node.end_lineno] - 1
    return Edit(end, end, f"\n{line}", topic, rank)


def _margin(source: Source, node: Any) -> str:
    return source.text[source.starts[node.lineno - 1] : source.span(node)[0]]


def _variables(source: Source, node: ast.AST, kinds: Kinds) -> list[str]:
    names = dict.fromkeys(each.id for each in source.walk(node) if isinstance(each, ast.Name))
    return [name for name in names if kinds.get(name, "module") not in ("module", "function")]


def _results(source: Source, node: ast.AST, kinds: Kinds) -> list[str]:
    while not isinstance(node, ast.FunctionDef | ast.Module):
        node = source.parents[node]
    names = _variables(source, node, kinds)[::-1][:6]
    lengths = [f"len({name})" for name in names if kinds[name] in SIZED]
    return [*lengths, *names, "0", "True", "False", "[]"]
