"""Source text with its syntax tree, and edits that keep the rest of the text as it was typed."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

# From loosest to tightest. Any other expression never needs brackets.
_BINDING: list[Any] = [
    ast.Lambda | ast.IfExp | ast.NamedExpr | ast.Tuple | ast.GeneratorExp,
    *(ast.Or, ast.And, ast.Not, ast.Compare, ast.BitOr, ast.BitXor, ast.BitAnd),
    ast.LShift | ast.RShift,
    ast.Add | ast.Sub,
    ast.Mult | ast.Div | ast.FloorDiv | ast.Mod | ast.MatMult,
    ast.USub | ast.UAdd | ast.Invert,
    ast.Pow,
    object,
]
_TOKEN = re.compile(r"""[\w.]+|"[^"]*"|'[^']*'|\s+|[-+*/<>=!]+|.""")


class Topic(StrEnum):
    """Each completes "Think about ...", and gives no repair away."""

    COMPARISON = "the condition"
    ARITHMETIC = "the arithmetic"
    NAME = "which value belongs here"
    CONSTANT = "the constant"
    COUNTING = "where the counting starts and ends"
    FUNCTION = "which function is needed"
    ARGUMENTS = "what the call is given"
    EXTRA = "whether each step is needed"
    MISSING = "whether a step is missing"
    STEPS = "the order of the steps"
    ORDER = "what comes first and what second"
    KIND = "the type and shape of the value"
    WHEN = "when this line runs"
    RETURN = "what is returned, in every case"
    STORED = "what is stored, and where"
    EMPTY = "an empty input"


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    topic: Topic
    rank: float  # the lower, the sooner it is tried
    pattern: str = ""  # the same for edits that mend the same slip in other text


class Source:
    def __init__(self, text: str) -> None:
        with warnings.catch_warnings(action="ignore"):
            self.text, self.tree = text, ast.parse(text)
        self.lines = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.parents: dict[ast.AST, Any] = {}
        self.nodes: list[Any] = list(self.walk(self.tree))
        self.span = cache(self._span)

    def walk(self, parent: ast.AST) -> Iterator[ast.AST]:
        """What may be edited: not annotations, docstrings or messages."""
        is_docstring = isinstance(parent, ast.Expr) and isinstance(parent.value, ast.Constant)
        only_declares = isinstance(parent, ast.AnnAssign) and not parent.value
        if (
            is_docstring
            or only_declares
            or isinstance(parent, ast.Raise | ast.Assert | ast.JoinedStr)
        ):
            return
        annotations = getattr(parent, "annotation", None), getattr(parent, "returns", None)
        for child in ast.iter_child_nodes(parent):
            self.parents[child] = parent
            if child not in annotations:
                yield from [child] if hasattr(child, "lineno") else []
                yield from self.walk(child)

    def _span(self, node: Any) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:  # a column counts bytes
            return self.starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def of(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def operand(self, node: ast.AST, of: Any = None) -> str:
        """Its text, in brackets unless it binds tighter than the operator `of`, or than any."""
        is_loose = binding(node) <= min(binding(of), len(_BINDING) - 2)
        return f"({self.of(node)})" if is_loose else self.of(node)

    def fitted(self, place: Any, text: str, top: Any) -> str:
        """Text for the place of a node, in brackets if its operator `top` needs them there."""
        parent, (start, end) = self.parents[place], self.span(place)
        is_operand = isinstance(parent, ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare)
        is_receiver = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is place
        limit = len(_BINDING) - 2 if is_receiver else binding(parent) if is_operand else -1
        if getattr(parent, "left", None) is place and not isinstance(top, ast.Pow):
            limit -= 1
        is_enclosed = self.text[start - 1 : start] + self.text[end : end + 1] == "()"
        return f"({text})" if binding(top) <= limit and not is_enclosed else text

    def within(self, outer: ast.AST, inner: ast.AST, text: str, top: Any) -> str:
        """The text of `outer`, with other text in the place of `inner`."""
        (start, end), (cut, resume) = self.span(outer), self.span(inner)
        return self.text[start:cut] + self.fitted(inner, text, top) + self.text[resume:end]

    def replace(self, node: Any, text: str, topic: Topic, rank: float, top: Any = None) -> Edit:
        return Edit(*self.span(node), self.fitted(node, text, top) if top else text, topic, rank)


def binding(node: Any) -> int:
    operator: type = type(getattr(node, "op", node))
    return _binding_of(operator)


@cache
def _binding_of(operator: type) -> int:
    return next(index for index, kind in enumerate(_BINDING) if issubclass(operator, kind))


def applied(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


@lru_cache(maxsize=64)
def trimmed(text: str, edit: Edit) -> Edit:
    """The same edit, less the tokens at each end that it leaves as they are."""
    old, new = _TOKEN.findall(text[edit.start : edit.end]), _TOKEN.findall(edit.text)
    start, end = edit.start, edit.end
    while old and new and old[0] == new[0]:
        start += len(old.pop(0))
        new.pop(0)
    while old and new and old[-1] == new[-1]:
        end -= len(old.pop())
        new.pop()
    return edit._replace(start=start, end=end, text="".join(new))
