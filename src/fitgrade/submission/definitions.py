"""What each statement of a file makes of a name: an answer, a stub, an import or data."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from fitgrade.submission.statements import DEFINITIONS, Statement, inner_statements


class Wanted(Struct, dict=True):
    """What a course asks students to define."""

    homes: dict[str, str]  # each name, and the file where it belongs
    methods: dict[str, list[str]] = {}  # of each class
    argument_counts: dict[str, int] = {}  # with which the checks call each function
    variables: dict[str, list[str]] = {}  # the names of each exercise that is not called
    given: list[str] = []  # the course's data and helpers, which no student's file replaces

    @cached_property
    def variable_names(self) -> set[str]:
        return {name for names in self.variables.values() for name in names}


class Kind(Enum):
    STUB = auto()  # a function that is not written yet, or `name = ...`
    OWN = auto()  # a function or class of the student's making
    FOREIGN = auto()  # an import, or another name for something that may be one
    DATA = auto()


@dataclass(frozen=True)
class Binding:
    statement: Statement
    node: ast.stmt  # the statement, or the part of it that binds the name
    kind: Kind


def bindings_of(statements: Sequence[Statement]) -> dict[str, list[Binding]]:
    """Each name's definitions, imports and assignments, in order."""
    nodes = [(s, node) for s in statements for node in (s.node, *inner_statements(s.node))]
    own = {node.name: node for _, node in nodes if isinstance(node, DEFINITIONS)}
    found = defaultdict(list)
    for statement, node in nodes:
        if statement.broken and statement.broken.defines:
            kind = Kind.DATA if statement.broken.is_assignment else Kind.OWN
            found[statement.broken.defines].append(Binding(statement, node, kind))
        for name, kind in _bound(node, own):
            found[name].append(Binding(statement, node, kind))
            if kind is Kind.DATA:  # after `f = f(x)`, `float(f)` wraps no function
                own.pop(name, None)
            elif isinstance(node, DEFINITIONS):
                own.setdefault(name, node)
    return dict(found)


def _bound(node: ast.stmt, own: Mapping[str, ast.stmt]) -> Iterator[tuple[str, Kind]]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, Kind.STUB if is_stub(node) else Kind.OWN
        case ast.Import([alias]) | ast.ImportFrom(_, [alias]):
            yield alias.asname or alias.name.partition(".")[0], Kind.FOREIGN
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for part in ast.walk(target):
                    if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                        yield part.id, _assigned(part.id, value, own)


def _assigned(name: str, value: ast.expr, own: Mapping[str, ast.stmt]) -> Kind:
    match value:
        case ast.Constant(constant) if constant is ... or constant is None:
            return Kind.STUB
        case ast.Lambda():
            return Kind.OWN
        case ast.Name(other) if other in own:
            return Kind.OWN
        case ast.Name() | ast.Attribute():
            return Kind.FOREIGN
        case ast.Call(ast.Name(maker)) if maker != name and _makes_functions(own.get(maker)):
            return Kind.OWN
        case ast.Call(wrapper, [ast.Lambda() | ast.Name() as wrapped, *others]):
            is_function = isinstance(wrapped, ast.Lambda) or wrapped.id in own
            if is_function and (not others or "partial" in ast.unparse(wrapper)):
                return Kind.OWN
    return Kind.DATA


def _makes_functions(node: ast.stmt | None) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(getattr(member, "name", "") == "__call__" for member in node.body)
    parts = list(ast.walk(node)) if node else []
    inner = {part.name for part in parts[1:] if isinstance(part, ast.FunctionDef)}
    results = [part.value for part in parts if isinstance(part, ast.Return)]
    returned = [each for result in results for each in getattr(result, "elts", [result])]
    return any(isinstance(r, ast.Lambda) or getattr(r, "id", None) in inner for r in returned)


def is_stub(node: ast.stmt) -> bool:
    """Whether it does nothing but raise NotImplementedError. A class: each public method."""
    match node:
        case ast.FunctionDef(body=[*before, ast.Return(ast.Name())]) if any(map(_is_gap, before)):
            return all(map(is_stub, before))
        case ast.FunctionDef(body=body):
            return all(map(is_stub, body))
        case ast.ClassDef(body=body, bases=[] | [ast.Name("object")]):
            return all(is_stub(m) for m in body if not getattr(m, "name", "").startswith("__"))
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))):
            return name == "NotImplementedError"
        case ast.Return(None):
            return True
        case ast.Return(ast.Constant(value)):
            return value is None or value is ...
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return _is_gap(node)


def _is_gap(node: ast.stmt) -> bool:
    """As in `result = ...`."""
    value = node.value if isinstance(node, ast.Assign) else None
    return isinstance(value, ast.Constant) and value.value is ...


def fits(binding: Binding, count: int | None) -> bool:
    """Whether it takes the exercise's arguments. If not, it may be a namesake for another job."""
    node = binding.node
    function = node.value if isinstance(node, ast.Assign) else node
    if count is None or not isinstance(function, ast.FunctionDef | ast.Lambda):
        return True
    given = function.args
    most = len(given.posonlyargs) + len(given.args)
    is_open = given.vararg is not None or given.kwarg is not None
    return most - len(given.defaults) <= count and (
        count <= most + len(given.kwonlyargs) or is_open
    )


def last_definition(bindings: Sequence[Binding], count: int | None) -> Binding | None:
    """The last of the student's own making, preferring those that take the arguments."""
    own = [binding for binding in bindings if binding.kind is Kind.OWN]
    fitting = [binding for binding in own if fits(binding, count)]
    candidates = fitting or own
    return candidates[-1] if candidates else None


def started(bindings: Mapping[str, Sequence[Binding]], wanted: Wanted) -> set[str]:
    """The wanted names that these bindings surely answer."""
    variables = wanted.variable_names
    return {
        name
        for name in wanted.homes
        for binding in bindings.get(name, [])
        if binding.kind is Kind.OWN or (name in variables and binding.kind is not Kind.STUB)
    }
