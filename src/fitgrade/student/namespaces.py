"""Runs slices, statement by statement, each in a namespace that nothing else has disturbed."""

import __future__

import ast
import builtins
import contextlib
import copy
import importlib
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from fitgrade.sandbox.protocol import At, Channel, Error, OutOfMemory, Setup
from fitgrade.student.calls import seed
from fitgrade.student.failures import Failures
from fitgrade.submission.definitions import Wanted, is_stub
from fitgrade.submission.program import Program
from fitgrade.submission.slices import Slice, names_in
from fitgrade.submission.statements import DEFINITIONS, IMPORTS, Statement, inner_statements

# A deleted import lives on in the student's kernel, so they cannot see that it is gone.
USUAL_IMPORTS = {"np": "numpy", "pd": "pandas", "math": "math", "plt": "matplotlib.pyplot"}
NOTICE = "__notice_caught__"

Replacements = Mapping[Statement | None, Mapping[str, Callable[[], Any]]]
"""Values that names are given after a statement, or at the start."""


@dataclass
class Namespace:
    program: Program
    module: ModuleType
    errors: dict[Statement, Error | None] = field(default_factory=dict)  # of all that have run
    values: dict[Statement, dict[str, Any]] = field(default_factory=dict)  # that they defined

    @property
    def names(self) -> dict[str, Any]:
        return vars(self.module)

    def admits(self, part: Slice) -> bool:
        """Whether running the rest of the slice here is the same as running it alone."""
        program, wanted = self.program, set(part.statements)
        if program is not part.program:
            return False
        others = [statement for statement in self.errors if statement not in wanted]
        rest = [statement for statement in part.statements if statement not in self.errors]
        if any(not part.names.isdisjoint(self._rewrites(other)) for other in others):
            return False
        in_use = names_in(program, self.errors)
        return not any(self._clashes(statement, in_use) for statement in rest)

    def _rewrites(self, statement: Statement) -> set[str]:
        writes = self.program.writes(statement)
        return {name for name in writes if not self.program.is_settled(name)}

    def _clashes(self, statement: Statement, in_use: set[str]) -> bool:
        if not in_use.isdisjoint(self._rewrites(statement)):
            return True
        later = (
            self.program.writers_around(n, statement.position)[1] for n in statement.effects.reads
        )
        return any(writer in self.errors for writers in later for writer in writers)


class Namespaces:
    def __init__(self, channel: Channel, setup: Setup, failures: Failures) -> None:
        self._channel, self._setup, self._failures = channel, setup, failures
        self._shared: list[Namespace] = []  # so that slow work which answers share is done once
        self._place = ""  # of the statement that is running
        self._last_cell = ""
        vars(builtins)[NOTICE] = failures.notice_caught

    def run(
        self, part: Slice, borrow: Callable[[str], Any], replacements: Replacements | None = None
    ) -> Namespace:
        """With `replacements`, even none, the namespace is shared with no other slice."""
        borrowed = {name: borrow(other) for name, other in part.borrowed.items()}
        shares = replacements is None
        space = next((each for each in self._shared if shares and each.admits(part)), None)
        if space is None:
            space = self._new(part.program)
            if shares:
                self._shared.append(space)
        with self._loading(space):
            space.names.update(borrowed)
            for name in supplied_imports(part):
                with contextlib.suppress(ImportError):
                    space.names[name] = importlib.import_module(USUAL_IMPORTS[name])
            _replace(space, replacements, None)
            for statement in part.statements:
                if statement not in space.errors:
                    space.errors[statement] = None
                    space.errors[statement] = self._run_statement(statement, space)
                    _replace(space, replacements, statement)
        return space

    def _new(self, program: Program) -> Namespace:
        seed(self._setup.luck)
        file = program.statements[-1].cell.file if program.statements else ""
        if program.is_notebook:
            return Namespace(program, ModuleType("__main__"))
        module = ModuleType(f"fitgrade_slice_{len(sys.modules)}")
        vars(module).update(__file__=f"{self._setup.scratch}/{file}", __package__="exercises")
        return Namespace(program, module)

    @contextlib.contextmanager
    def _loading(self, space: Namespace) -> Iterator[None]:
        """A slice may be loaded in the middle of a graded call, which it is no part of."""
        trace = sys.gettrace()
        sys.settrace(None)
        sys.modules[space.module.__name__] = space.module  # dataclasses and pickle look there
        outer, self._last_cell = self._place, ""
        try:
            yield
        finally:
            self._announce(outer)
            sys.settrace(trace)

    def _announce(self, place: str) -> None:
        """So that the judge knows what to leave out, should the process hang or die."""
        if place != self._place:
            self._place = place
            self._channel.send(At(place))

    def _run_statement(self, statement: Statement, space: Namespace) -> Error | None:
        error = self._known_error(statement) or self._execute(statement.node, statement, space)
        for rest in _leftovers(statement.node, space.names, bool(error), self._setup.wanted):
            self._execute(rest, statement, space)
        binds = statement.effects.binds
        if error:
            self._failures.lost |= dict.fromkeys(binds - space.names.keys(), error)
        if not binds.isdisjoint(self._setup.wanted.homes):
            space.values[statement] = {n: space.names[n] for n in binds & space.names.keys()}
        return error

    def _known_error(self, statement: Statement) -> Error | None:
        label, line = statement.cell.label, statement.line
        if broken := statement.broken:
            kind, _, text = broken.error.partition(": ")
            return Error(kind, text, label, line, broken.text.strip()[:200])
        source = statement.cell.lines[line - 1].strip()[:200]
        if how := self._setup.skip.get(statement.place):
            return Error("Stopped", f"it {how}", label, line, source, denial=f"it {how}")
        if isinstance(statement.node, ast.Assign) and "get_ipython().getoutput(" in source:
            denial = "the sandbox denied it a shell line"  # as in `files = !ls`
            return Error("PermissionError", denial, label, line, source, denial=denial)
        return None

    def _execute(self, node: ast.stmt, statement: Statement, space: Namespace) -> Error | None:
        cell = statement.cell
        if cell.label != self._last_cell:
            self._last_cell = cell.label
            linecache.cache[cell.label] = 0, None, [f"{line}\n" for line in cell.lines], cell.label
            close_figures()
        place = statement.place if node is statement.node else f"{cell.label}, line {node.lineno}"
        if place in self._setup.skip:
            return None
        self._announce(place)
        try:
            flags = __future__.annotations.compiler_flag  # an annotation must not lose a function
            self._failures.caught = None
            may_catch = "except" in cell.code or "suppress" in cell.code
            module = _noticing_denials(node) if may_catch else ast.Module([node], [])
            exec(compile(module, cell.label, "exec", flags), space.names)
        except MemoryError as error:
            self._channel.send(OutOfMemory())
            return self._failures.describe(error)
        except BaseException as error:
            found = self._failures.describe(error)
            found.label, found.line = found.label or cell.label, found.line or statement.line
            return found
        if isinstance(node, DEFINITIONS):
            _import_early(statement.effects.imports)
        show_as_jupyter_does()
        return self._failures.caught


def _noticing_denials(node: ast.stmt) -> ast.Module:
    """With a call wherever an error is caught, which changes nothing that it computes."""
    node = copy.deepcopy(node)
    for block in [part for part in ast.walk(node) if isinstance(part, ast.With)]:
        if any("suppress" in ast.unparse(item) for item in block.items):
            passed_on = ast.Try(block.body, [ast.ExceptHandler(None, None, [ast.Raise()])], [], [])
            block.body = [ast.fix_missing_locations(ast.copy_location(passed_on, block))]
    for handler in [part for part in ast.walk(node) if isinstance(part, ast.ExceptHandler)]:
        call = ast.Expr(ast.Call(ast.Name(NOTICE, ast.Load()), [], []))
        handler.body.insert(0, ast.fix_missing_locations(ast.copy_location(call, handler)))
    return ast.Module([node], [])


def supplied_imports(part: Slice) -> list[str]:
    return sorted(part.unresolved & USUAL_IMPORTS.keys()) if part.program.is_notebook else []


def show_as_jupyter_does() -> None:
    """There `plt.show()` ends the figure, and whatever is drawn next goes on a new one."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        vars(pyplot)["show"] = close_figures


def close_figures(*arguments: Any, **keywords: Any) -> None:
    """As Jupyter does after each cell."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        with contextlib.suppress(Exception):
            pyplot.close("all")


def _replace(space: Namespace, replacements: Replacements | None, after: Statement | None) -> None:
    for name, make in (replacements or {}).get(after, {}).items():
        space.names[name] = make()


def _import_early(modules: set[str]) -> None:
    """So that an import within a function is not timed as part of its first call."""
    for module in sorted(modules):
        with contextlib.suppress(Exception):
            importlib.import_module(module)


def _leftovers(
    node: ast.stmt, names: dict[str, Any], failed: bool, wanted: Wanted
) -> Iterator[ast.stmt]:
    """Once a statement has run: the definitions in it that an unrelated error has lost."""
    if isinstance(node, ast.ClassDef) and failed:
        yield _going_on_past_failures(node)
    elif isinstance(node, ast.FunctionDef) and failed and node.name in wanted.argument_counts:
        yield _without_unused_defaults(node, wanted.argument_counts[node.name])
    elif failed or isinstance(node, ast.Try | ast.With):
        for inner in inner_statements(node):
            if any(name not in names for name in _defined_by(inner)):
                yield inner


def _defined_by(node: ast.stmt) -> list[str]:
    """The names of an import, a definition or a constant."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Constant() | ast.Lambda()):
            return [name]
        case _ if isinstance(node, IMPORTS):
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        case _ if isinstance(node, DEFINITIONS) and not is_stub(node):
            return [node.name]
    return []


def _going_on_past_failures(node: ast.ClassDef) -> ast.stmt:
    """A line between two methods may fail, and the methods be right."""
    carry_on = [ast.ExceptHandler(None, None, [ast.Pass()])]
    node = copy.copy(node)
    node.body = [
        member if isinstance(member, DEFINITIONS) else ast.Try([member], carry_on, [], [])
        for member in node.body
    ]
    return ast.fix_missing_locations(node)


def _without_unused_defaults(node: ast.FunctionDef, count: int) -> ast.stmt:
    """The checks give the first `count` arguments, so their defaults cannot matter."""
    node = copy.copy(node)
    node.args = given = copy.copy(node.args)
    needed = max(0, len(given.posonlyargs) + len(given.args) - count)
    given.defaults = given.defaults[-needed:] if needed else []
    return node
