"""Small edits of an expression.

The audit makes `slips` in a right answer, and the search makes them in a wrong one, with the
reverse of each and some more. A rank says how seldom such an edit is the repair.
"""

import ast
import builtins
import difflib
import re
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from fitgrade.repair.source import Edit, Source, Topic

Kinds = dict[str, str]  # what each name was seen to hold, as student/candidates.py words it
SIZED = "list", "empty", "vector", "matrix"

# What may stand in an operator's place. The first is the audit's.
OPERATORS = {
    "+": "- *", "-": "+ /", "*": "/ ** @ + -", "/": "* // -", "**": "*", "@": "*", "//": "/ %",
    "%": "// /", "^": "** &", "|": "&", "&": "|", "and": "or", "or": "and", "<": "<= > >= ==",
    "<=": "< >= > ==", ">": ">= < <= ==", ">=": "> <= < ==", "==": "!= <= >= < > in",
    "!=": "== < >", "in": "not_in ==", "not in": "in", "is": "is_not ==", "is not": "is !=",
}  # fmt: skip
_OPERATOR = re.compile(r"#.*|(is not|not in|[a-z]+|[-+*/@%^|&<>!=]+)")
ORDERED = ast.Sub | ast.Div | ast.FloorDiv | ast.Mod | ast.Pow | ast.MatMult
# Functions and attributes that are taken for one another.
FAMILIES = """mean sum median var std; max min; argmax argmin; sqrt square abs; zeros ones; sin cos
column_stack hstack vstack; floor ceil; inv pinv; dot multiply outer; any all; loc iloc; corr cov
head tail; keys values items; lower upper; append extend; pop remove; sort reverse; sorted reversed
list tuple set; int float; len sum; count index; size count sum; log exp; scatter plot
split strip"""
_FAMILIES = [family.split() for family in re.split("[;\n]", FAMILIES)]
ARGUMENTS = {
    "ddof=0 ddof=1": "var std cov", "axis=0 axis=1": "mean sum min max concatenate drop",
    "reverse=True": "sort sorted", "ascending=False": "sort_values", "dtype=float": "array full",
}  # fmt: skip


def slips(source: Source, node: Any) -> Iterator[Edit]:
    for edits in _operators(source, node)[:1]:
        yield from edits[:1]
    match node:
        case ast.BinOp(left, operator, right) if isinstance(operator, ORDERED):
            yield swap(source, left, right, 3)
        case ast.UnaryOp(operand=operand):
            yield _unwrap(source, node, operand, 2)
        case ast.Constant(value=bool(value)):
            yield source.replace(node, str(not value), Topic.CONSTANT, 2)
        case ast.Constant(value=int(number) | float(number)):
            for other in number + 1, number - 1:
                top = ast.USub() if other < 0 else None
                rank = 2 if number % 1 == 0 else 9
                yield source.replace(node, repr(other), Topic.CONSTANT, rank, top)
        case ast.Constant(value=str(words)):
            yield source.replace(node, '""' if words else '"x"', Topic.CONSTANT, 6)
        case ast.Tuple(elts=[first, second], ctx=ast.Load()):
            yield swap(source, first, second, 2)
        case ast.Call(func=function, args=arguments):
            if arguments and not isinstance(arguments[0], ast.Starred):
                yield _unwrap(source, node, arguments[0], 4)
            elif isinstance(function, ast.Attribute):
                yield _unwrap(source, node, function.value, 4)
            if len(arguments) > 1:
                yield swap(source, arguments[0], arguments[1], 3)


def expression_edits(source: Source, node: Any, kinds: Kinds, words: list[str]) -> Iterator[Edit]:
    """`words` are the texts that may stand in a text's place, such as the columns of a table."""
    parent, text = source.parents[node], source.of(node)
    yield from slips(source, node)
    for edits in _operators(source, node):
        yield from edits
    parts = parts_of(node, kinds)
    for part in [] if isinstance(parent, ast.Expr) else parts:
        is_offset = isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant)
        yield _unwrap(source, node, part, 0.5 if is_offset and part is node.left else 2)
        for inner in parts_of(part, kinds):  # f(g(x)) to g(f(x)), or a - b * c to (a - b) * c
            moved = source.within(node, part, source.of(inner), inner)
            yield source.replace(
                node, source.within(part, inner, moved, node), Topic.STEPS, 2.7, part
            )
    for one, other in combinations(parts[:3], 2):
        if (
            not isinstance(getattr(node, "op", None), ast.Add | ast.Mult)
            or "list" in kinds.values()
        ):
            yield swap(source, one, other, 3.5)
    match node:
        case ast.Name():
            yield from _names(source, node, kinds)
        case ast.Attribute(value, attribute):
            others = {n.attr for n in source.nodes if _same_owner(n, value)} - {attribute}
            topic = Topic.FUNCTION if getattr(parent, "func", None) is node else Topic.NAME
            for name in _related(attribute) + sorted(others):
                yield source.replace(node, text.removesuffix(attribute) + name, topic, 2.8)
            for column in words[:20] if attribute in words else []:
                yield source.replace(node, text.removesuffix(attribute) + column, Topic.NAME, 2)
            if source.of(value) == "self":
                for name in (n for n in kinds if kinds[n] not in ("module", "function", "other")):
                    edit = source.replace(node, name, Topic.NAME, 2 if name == attribute else 5)
                    yield edit._replace(pattern="not of self" * (name == attribute))
        case ast.BinOp(ast.BinOp(right=middle), _, right):  # a / b * c, to a / c
            start, end = source.span(middle)[0], source.span(right)[0]
            yield Edit(start, end, "", Topic.ARITHMETIC, 4 + (end - start) / 20)
        case ast.BinOp(ast.Call(function, [left]), _, ast.Call(again, [right])):
            if source.of(function) == source.of(again):  # f(a) - f(b), to f(a - b)
                between = source.text[source.span(node.left)[1] : source.span(node.right)[0]]
                inside = source.operand(left, node) + between + source.operand(right, node)
                yield source.replace(node, f"{source.of(function)}({inside})", Topic.STEPS, 3)
        case ast.Call():
            yield from _calls(source, node)
        case ast.Constant(str(word)):
            likeliest = sorted((w for w in words if w != word), key=lambda w: -_likeness(w, word))
            for rank, other in enumerate(likeliest[:20]):
                yield source.replace(node, repr(other), Topic.NAME, 1.5 + rank / 10)
        case ast.Constant(float(share)) if 0 < share < 1:
            yield source.replace(node, f"{1 - share:g}", Topic.CONSTANT, 1.9 if share >= 0.1 else 9)
        case ast.List(elements) | ast.Tuple(elements):
            yield from _without_one(source, elements, Topic.EXTRA)
            if elements and isinstance(getattr(elements[-1], "value", None), str):
                end = source.span(elements[-1])[1]
                yield from (Edit(end, end, f", {word!r}", Topic.MISSING, 2) for word in words[:20])
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as test], [ast.List([]) | ast.Tuple([])]):
            sign = "==" if isinstance(test, ast.Eq) else "!="
            yield source.replace(node, f"len({source.of(left)}) {sign} 0", Topic.COMPARISON, 1)
    if is_value(node, parent) or isinstance(parent, ast.Expr):
        yield from _values(source, node, kinds)


def swap(source: Source, one: ast.AST, other: ast.AST, rank: float) -> Edit:
    (start, cut), (resume, end) = source.span(one), source.span(other)
    first = source.fitted(one, source.of(other), other)
    second = source.fitted(other, source.of(one), one)
    return Edit(start, end, first + source.text[cut:resume] + second, Topic.ORDER, rank)


def _unwrap(source: Source, node: ast.AST, part: ast.AST, rank: float) -> Edit:
    """The more that it drops, the later it comes."""
    dropped = len(source.of(node)) - len(source.of(part))
    edit = source.replace(node, source.of(part), Topic.EXTRA, rank + dropped / 20, part)
    return edit._replace(pattern=callee(source, node))


def callee(source: Source, node: ast.AST) -> str:
    return source.of(node.func).split(".")[-1] if isinstance(node, ast.Call) else source.of(node)


def _operators(source: Source, node: Any) -> list[list[Edit]]:
    """For each of its operators, the edits that put another in its place."""
    if not isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.AugAssign):
        return []
    is_test = isinstance(node, ast.BoolOp | ast.Compare)
    topic, sides, found = Topic.COMPARISON if is_test else Topic.ARITHMETIC, parts_of(node, {}), []
    for left, right in zip(sides, sides[1:], strict=False):
        between = _OPERATOR.finditer(source.text, source.span(left)[1], source.span(right)[0])
        match = next(match for match in between if match[1])
        old = match[1][:-1] if isinstance(node, ast.AugAssign) else match[1]
        others = enumerate(other.replace("_", " ") for other in OPERATORS.get(old, "").split())
        start = match.start()
        found.append([Edit(start, start + len(old), new, topic, 1 + n) for n, new in others])
    return found


def parts_of(node: Any, kinds: Kinds) -> list[Any]:
    """The values that it works on, from left to right."""
    match node:
        case ast.Call(ast.Attribute(owner), arguments) if not _is_module(owner, kinds):
            return [owner, *arguments]
        case ast.Call(_, parts) | ast.BoolOp(_, parts) | ast.List(parts) | ast.Tuple(parts):
            return parts
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right) | ast.IfExp(_, left, right):
            return [left, right]
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.UnaryOp(_, part) | ast.Subscript(part) | ast.Attribute(part):
            return [] if _is_module(part, kinds) else [part]
    return []


def _is_module(node: ast.AST, kinds: Kinds) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and kinds.get(node.id) == "module"


def _same_owner(node: ast.AST, owner: ast.AST) -> bool:
    name = getattr(getattr(node, "value", None), "id", None)
    return isinstance(node, ast.Attribute) and name == getattr(owner, "id", "") != "np"


def _related(name: str) -> list[str]:
    return [other for family in _FAMILIES if name in family for other in family if other != name]


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one.lower(), other.lower()).ratio()


def _names(source: Source, node: ast.Name, kinds: Kinds) -> Iterator[Edit]:
    name, kind = node.id, kinds.get(node.id)
    for other in _related(name) if hasattr(builtins, name) else []:
        yield source.replace(node, other, Topic.FUNCTION, 3)
    if "self" in kinds and name != "self" and kind in (None, "int", "number", "function"):
        other = "self" if kind == "function" else f"self.{name}"
        edit = source.replace(node, other, Topic.STORED, 3)
        yield from [edit, edit._replace(pattern=f"{kind} of self")]
    is_called = getattr(source.parents[node], "func", None) is node
    if name == "math":  # it takes one number at a time
        yield source.replace(node, "np", Topic.FUNCTION, 2)
    if kind == "function" and not is_called:
        owners = [n for n in source.nodes if isinstance(n, ast.FunctionDef)][-1:]
        given = ", ".join(each.arg for owner in owners for each in owner.args.args)
        yield source.replace(node, f"{name}({given})", Topic.FUNCTION, 3)
    if kind is None and not (is_called and hasattr(builtins, name)):
        if name in vars(np):
            yield source.replace(node, f"np.{name}", Topic.FUNCTION, 4)
        for other in sorted(kinds, key=lambda other: -_likeness(other, name))[:8]:
            yield source.replace(node, other, Topic.NAME, 4 - 3 * _likeness(other, name))
    elif kind not in (None, "module", "other"):
        for other in (other for other in kinds if other != name and kinds[other] != "module"):
            if kinds[other] == kind or "function" not in (kind, kinds[other]):
                is_likely = isinstance(node.ctx, ast.Load) and kind != "function"
                rank = (2 if kinds[other] == kind else 6) + 2.5 * (not is_likely)
                yield source.replace(node, other, Topic.NAME, rank)


def _calls(source: Source, node: ast.Call) -> Iterator[Edit]:
    function, end = source.of(node.func), source.span(node)[1] - 1
    given: list[Any] = sorted([*node.args, *node.keywords], key=source.span)
    inside = ", ".join(map(source.of, given))
    yield from _without_one(source, given, Topic.ARGUMENTS)
    for options, functions in ARGUMENTS.items():
        for option in options.split() if function.split(".")[-1] in functions.split() else []:
            yield Edit(end, end, ", " * bool(given) + option, Topic.ARGUMENTS, 3)
    if len(node.args) == len(given) == 1:
        yield source.replace(node, f"{function}[{inside}]", Topic.KIND, 6)
        if function == "range":
            yield source.replace(node, f"range(1, {inside})", Topic.COUNTING, 4)
    elif len(node.args) == len(given):
        other = f"{function}(({inside}))" if given else function
        yield source.replace(node, other, Topic.ARGUMENTS, 5)


def _without_one(source: Source, items: list[Any], topic: Topic) -> Iterator[Edit]:
    spans = list(map(source.span, items))
    for index, (start, end) in enumerate(spans):
        if index:
            yield Edit(spans[index - 1][1], end, "", topic, 3)
        else:
            yield Edit(start, spans[1][0] if spans[1:] else end, "", topic, 5)


def _values(source: Source, node: Any, kinds: Kinds) -> Iterator[Edit]:
    """Other values in its place."""
    parent, text, kind = source.parents[node], source.of(node), kind_of(node, kinds)
    if kind in ("module", "function"):
        return
    sized = [name for name in kinds if kinds[name] in SIZED and name in source.text][:2]
    is_whole = isinstance(parent, ast.stmt)
    if isinstance(node, ast.Attribute):
        yield source.replace(node, f"{text}()", Topic.FUNCTION, 3)
    if kind == "int":
        numbers = [name for name in kinds if kinds[name] == "int"] if text.isdigit() else []
        others = [f"len({name})" for name in sized] + numbers + ["0", "-1"][: 1 + text.isdigit()]
        for other in others:
            yield source.replace(node, other, Topic.NAME, 5 - is_whole)
        for step in [] if text.isdigit() else [" + 1", " - 1"]:
            yield source.replace(node, text + step, Topic.COUNTING, 3.5 - is_whole, ast.Add())
        if isinstance(node, ast.Name):
            yield source.replace(node, f"[{text}]", Topic.KIND, 5 - is_whole)
    if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice | ast.Tuple):
        index = source.of(node.slice)
        yield source.replace(node, index, Topic.NAME, 5, node.slice)
        if isinstance(node.value, ast.Attribute) or kind_of(node.value, kinds) is None:
            yield source.replace(node, f"{source.of(node.value)}({index})", Topic.FUNCTION, 3)


def is_value(node: ast.AST, parent: ast.AST) -> bool:
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    is_used = getattr(parent, "func", None) is not node and not isinstance(parent, ast.Expr)
    return is_read and is_used and not isinstance(node, ast.Slice | ast.Starred)


def kind_of(node: ast.AST, kinds: Kinds) -> str | None:
    match node:
        case ast.Name(name):
            return kinds.get(name)
        case ast.Constant(int()) | ast.Call(
            ast.Name("len") | ast.Attribute(attr="index" | "count")
        ):
            return "int"
        case ast.Attribute(attr="size") | ast.Subscript(ast.Attribute(attr="shape")):
            return "int"
        case ast.BinOp(left, _, right) if kind_of(left, kinds) == kind_of(right, kinds) == "int":
            return "int"
        case ast.Compare() | ast.BoolOp():
            return "test"
    return "module" if isinstance(node, ast.Attribute) and _is_module(node, kinds) else None
