"""Which names lead to one object, so that a change through one of them shows in the others."""

import ast
from collections.abc import Iterable

from fitgrade.submission.effects import root
from fitgrade.submission.statements import DEFINITIONS

ADDING = {"append", "insert", "add", "setdefault"}


class Sharing:
    """As of the statements that it has been told of so far."""

    def __init__(self) -> None:
        self._same: dict[str, set[str]] = {}
        self._members: dict[str, set[str]] = {}  # of each container

    def same_as(self, names: Iterable[str]) -> set[str]:
        return set[str]().union(*(self._same.get(name, {name}) for name in names))

    def members_of(self, names: Iterable[str]) -> set[str]:
        """At any depth."""
        found: set[str] = set()
        new = self.same_as(names)
        while new:
            new = self.same_as(m for name in new for m in self._members.get(name, ())) - found
            found |= new
        return found

    def forget(self, name: str) -> None:
        self._same.pop(name, set()).discard(name)
        self._members.pop(name, None)

    def join(self, names: set[str]) -> set[str]:
        group = self.same_as(names)
        self._same |= dict.fromkeys(group, group)
        return group

    def put(self, container: str, member: str) -> None:
        self._members.setdefault(container, set()).add(member)


def aliased(node: ast.stmt, sharing: Sharing) -> set[str]:
    """The names whose object, or a part of it, the statement gives another name."""
    match node:
        case ast.Assign([ast.Name()], ast.Name(name)):
            return {name}
        case ast.Assign([ast.Name()], ast.Dict()):
            return set()  # its values become its members
        case ast.Assign([ast.Subscript() | ast.Attribute()]):
            return set()
        case ast.Assign(value=value) | ast.For(iter=value):
            names = _within(value)
            return names | sharing.members_of(names)
    return set()


def contained(node: ast.stmt) -> list[tuple[str, str]]:
    """Each container that the statement puts a named object into, and that name."""
    pairs: list[tuple[str | None, set[str]]] = []
    for part in _parts(node):
        match part:
            case ast.Assign([ast.Name(name)], ast.Dict() as value):
                pairs.append((name, _within(value)))
            case ast.Assign([ast.Subscript() | ast.Attribute() as target], value):
                pairs.append((root(target), _within(value)))
            case ast.Call(ast.Attribute(receiver, method), [*_, value]) if method in ADDING:
                pairs.append((root(receiver), _within(value)))
    return [(container, name) for container, names in pairs if container for name in names]


def changed_deeply(node: ast.stmt) -> set[str]:
    """`runs`, in `runs[0]["rate"] = 1`, `runs[0] += 1` and `runs[0].clear()`."""
    holders: list[ast.expr] = []
    for part in _parts(node):
        match part:
            case ast.Subscript(holder, ctx=ast.Store()) | ast.Attribute(holder, ctx=ast.Store()):
                holders.append(holder)
            case ast.Expr(ast.Call(ast.Attribute(holder))) | ast.AugAssign(holder):
                holders.append(holder)
    return {name for each in holders if not isinstance(each, ast.Name) and (name := root(each))}


def _parts(node: ast.stmt) -> Iterable[ast.AST]:
    return () if isinstance(node, DEFINITIONS) else ast.walk(node)


def _within(value: ast.expr) -> set[str]:
    match value:
        case ast.Tuple(parts) | ast.List(parts) | ast.Dict(values=parts):
            return {name for part in parts for name in _within(part)}
        case ast.Call(ast.Attribute(container, "values" | "items" | "get")):
            return _within(container)
    name = root(value)
    return {name} if name else set()
