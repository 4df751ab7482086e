"""What a course asks for, and what each statement of a file makes of a name."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from fitgrade.submission.cells import Cell
from fitgrade.submission.names import bound_by
from fitgrade.submission.places import Outline, checks_in, only_checks
from fitgrade.submission.statements import DEFINITIONS, Statement, inner_statements, statements_of


class Wanted(Struct, dict=True):
    """What a course asks students to define."""

    file_by_name: dict[str, str]  # each name that a check uses, and the file where it belongs
    methods: dict[str, list[str]] = {}  # of each class
    variables: dict[str, list[str]] = {}  # the names of each exercise that is not called
    given: list[str] = []  # the course's data and helpers, which no student's file replaces
    outlines: dict[str, Outline] = {}  # each notebook as it was handed out, by its name
    blanks: list[str] = []  # the definitions and cells in which students were left a gap

    @cached_property
    def variable_names(self) -> set[str]:
        return {name for names in self.variables.values() for name in names}

    @cached_property
    def functions(self) -> set[str]:
        return self.file_by_name.keys() - self.variable_names

    @cached_property
    def names(self) -> set[str]:
        """With those that only fixed tests use."""
        tested = [names for each in self.outlines.values() for names in each.tested.values()]
        return set(self.file_by_name).union(*tested)

    @cached_property
    def files(self) -> set[str]:
        return {*self.file_by_name.values(), *self.outlines}

    def is_untouched(self, cells: Sequence[Cell]) -> bool:
        """Whether a notebook has no code but what was handed out."""
        own = {cell.source.strip() for cell in cells if not only_checks(cell.source)}
        return any(
            own <= {source.strip() for _, source in outline.cells}
            for outline in self.outlines.values()
        )


class Kind(Enum):
    STUB = auto()  # a function that is not written yet, or `name = ...`
    OWN = auto()  # a function or class of the student's making
    OTHER = auto()  # a value, or an import


@dataclass(frozen=True)
class Binding:
    statement: Statement
    node: ast.stmt  # the statement, or the part of it that binds the name
    kind: Kind


class ParsedFile:
    def __init__(self, cells: Sequence[Cell], wanted: Wanted) -> None:
        self._wanted = wanted
        self.cells = [part for cell in cells for part in cell.parts]
        self.statements = statements_of(self.cells)
        self.is_notebook = cells[0].number is not None
        self.is_untouched = wanted.is_untouched(cells)
        self.bindings = _bindings(self.statements)

    @cached_property
    def started(self) -> set[str]:
        """The wanted names for which the student has written something."""
        functions = self._wanted.functions
        return {name for name in functions if self.definitions(name)} | {
            name for name in self._wanted.names - functions if self.written([name])
        }

    @cached_property
    def checks(self) -> dict[str, int]:
        """For each name that is checked, how many cells run up to its last check."""
        return {name: n for n, cell in enumerate(self.cells, 1) for name in checks_in(cell.source)}

    def definitions(self, name: str) -> list[Binding]:
        """Of a function or class, by the student."""
        own = [binding for binding in self.bindings.get(name, []) if binding.kind is Kind.OWN]
        return [binding for binding in own if not self.is_handed_out(binding.statement)]

    def setters(self, names: Collection[str]) -> list[Statement]:
        """The statements that assign one of the names, or seem to change its value."""
        return [each for each in self.statements if not each.sets.isdisjoint(names)]

    def written(self, names: Collection[str]) -> list[Statement]:
        """Those of them that are neither a stub nor as they were handed out."""
        own = [each for each in self.setters(names) if each.broken or not is_stub(each.node)]
        return [each for each in own if not self.is_handed_out(each)]

    def is_handed_out(self, statement: Statement) -> bool:
        if self.is_untouched or not self._wanted.blanks:
            return self.is_untouched
        if isinstance(statement.node, DEFINITIONS):
            return statement.normal_text in self._wanted.blanks
        return statement.cell.source.strip() in self._wanted.blanks


def _bindings(statements: Sequence[Statement]) -> dict[str, list[Binding]]:
    """Each name's definitions, imports and assignments, in order."""
    found: dict[str, list[Binding]] = defaultdict(list)
    for statement in statements:
        if statement.broken and statement.broken.defines:
            kind = Kind.OTHER if statement.broken.is_assignment else Kind.OWN
            found[statement.broken.defines].append(Binding(statement, statement.node, kind))
        for node in statement.node, *inner_statements(statement.node):
            for name, kind in _bound(node, found):
                found[name].append(Binding(statement, node, kind))
    return dict(found)


def _bound(node: ast.stmt, above: dict[str, list[Binding]]) -> Iterator[tuple[str, Kind]]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, Kind.STUB if is_stub(node) else Kind.OWN
        case ast.Assign([ast.Name(name)], ast.Lambda()):
            yield name, Kind.OWN
        case ast.Assign([ast.Name(name)], ast.Name(other)) if other in above:
            yield name, above[other][-1].kind
        case ast.Assign() | ast.AnnAssign(value=ast.expr()) | ast.Import() | ast.ImportFrom():
            for name in bound_by(node):
                yield name, Kind.STUB if is_stub(node) else Kind.OTHER


def is_stub(node: ast.stmt) -> bool:
    """Whether it only holds a place. A class: each public method."""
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
        case ast.Return(ast.Constant(value)) | ast.Assign([ast.Name()], ast.Constant(value)):
            return value is None or value is ...
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return _is_gap(node)


def _is_gap(node: ast.stmt) -> bool:
    """As in `result = ...`."""
    value = node.value if isinstance(node, ast.Assign) else None
    return isinstance(value, ast.Constant) and value.value is ...
