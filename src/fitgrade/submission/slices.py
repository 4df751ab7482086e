"""An answer's slice: its definition, and the statements that it depends on."""

import ast
import builtins
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fitgrade.submission.definitions import Kind, fits
from fitgrade.submission.effects import ENVIRONMENT, SEED
from fitgrade.submission.meddling import changers_of_parts, meddlers, uses_own_modules, within_reach
from fitgrade.submission.paths import ANY_FILE
from fitgrade.submission.program import Program, is_state
from fitgrade.submission.statements import Statement

Borrower = Callable[[str, Statement | None], str | None]
"""Given a name and the statement that writes it, the other exercise that it stands for."""


@dataclass(eq=False)
class Slice:
    program: Program
    statements: list[Statement] = field(default_factory=list)  # in the order in which they run
    borrowed: dict[str, str] = field(default_factory=dict)  # names for other exercises' answers
    unresolved: set[str] = field(default_factory=set)
    # The names that its functions read when they are called, and the writer that they get.
    settled: dict[str, Statement | None] = field(default_factory=dict)
    # Later statements that may change its names or objects in ways that their text does not show.
    suspects: list[Statement] = field(default_factory=list)
    reach: set[str] = field(default_factory=set)  # all the names that may lead to its objects

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.program, self.statements)

    @cached_property
    def changed_later(self) -> dict[str, Statement]:
        """What its functions use that has another value by the end of the file, and where."""
        changes = {}
        for name, writer in self.settled.items():
            later = self.program.writers_around(name, writer.position + 1 if writer else 0)[1]
            if others := self._outside(name, later):
                changes[name] = others[-1]
        if self.suspects and self.settled and not changes:
            changes["something"] = self.suspects[-1]
        return changes

    @cached_property
    def other_writers(self) -> list[Statement]:
        """The statements outside it that write, or may write, a name that it uses."""
        program = self.program
        found = list(self.suspects)
        for name in sorted(self.names - self.borrowed.keys()):
            found += [] if is_state(name) else self._outside(name, program.writers.get(name, []))
        for name in sorted(self.borrowed):
            found += program.writers.get(name, [])[1:]
        return found

    @cached_property
    def involved(self) -> list[Statement]:
        """All the other statements that could make it behave in another way under Run All."""
        program, own = self.program, set(self.statements)
        readers = [s for s in program.statements if not self.reach.isdisjoint(s.effects.reads)]
        return self.other_writers + [s for s in program.opaque + readers if s not in own]

    def _outside(self, name: str, writers: Iterable[Statement]) -> list[Statement]:
        if name not in vars(builtins) and self.program.is_settled(name):
            return []
        own = set(self.statements)
        return [statement for statement in writers if statement not in own]


def names_in(program: Program, statements: Iterable[Statement]) -> set[str]:
    names: set[str] = set()
    for statement in statements:
        names |= statement.effects.reads | statement.effects.later_reads | program.writes(statement)
    return names


def slice_of(
    program: Program,
    position: int,
    borrower: Borrower,
    answers: set[str],
    *,
    statements: Sequence[Statement] = (),
    names: Iterable[str] = (),
    is_imported: bool = False,
) -> Slice:
    """What is needed to run these definitions, and to use these names, at the position."""
    search = _Search(program, borrower, position, is_imported)
    for statement in statements:
        search.use(statement, position)
    for name in names:
        search.need(name, position, None)
    return search.finish(answers, is_definition=bool(statements))


class _Search:
    def __init__(
        self, program: Program, borrower: Borrower, position: int, is_imported: bool
    ) -> None:
        self._is_imported = is_imported
        self.program, self.borrower, self.position = program, borrower, position
        self.slice = Slice(program)
        self._before: dict[Statement, list[Statement]] = {}  # what must run before each
        self._waiting: list[Statement] = []
        self._used: set[tuple[Statement, int]] = set()

    def need(self, name: str, position: int, reader: Statement | None) -> Statement | None:
        """Takes in the statement that gives the name its value at the position."""
        writer = self._writer(name, position, reader)
        if exercise := self.borrower(name, writer):
            self.slice.borrowed[name] = exercise
            return None
        if writer:
            self.use(writer, position)
        elif name not in vars(builtins) and not is_state(name):
            self.slice.unresolved.add(name)
        if name in self.slice.unresolved:
            before, after = self.program.writers_around("*", position)
            for star in before or after:
                self._take(star)
        return writer

    def use(self, statement: Statement, position: int) -> None:
        """Takes in a statement, with what its functions read if they are called at the position."""
        self._take(statement)
        if (statement, position) in self._used:
            return
        self._used.add((statement, position))
        effects = statement.effects
        reseeded = {SEED} if position == self.position else set()  # before the graded calls
        for name in sorted(effects.later_reads - reseeded):
            writer = self.need(name, position, statement)
            if position == self.position and name not in self.slice.borrowed:
                self.slice.settled[name] = writer
        for source in self._code_within(statement):
            self.use(source, position)

    def finish(self, answers: set[str], is_definition: bool) -> Slice:
        """Where a statement above cannot be seen through, it is taken in."""
        suspects: list[Statement] = []
        while self._waiting:
            while self._waiting:
                statement = self._waiting.pop()
                self._before[statement] = self._dependencies(statement)
            names = names_in(self.program, self._before)
            self.slice.reach = within_reach(self.program, names, answers)
            suspects = self.program.dynamic + meddlers(self.program, self.slice.reach, answers)
            # Nearly all of a data lab is made from one table, so its variables are spared this.
            parts = changers_of_parts(self.program, self._before, answers) if is_definition else []
            for suspect in suspects + parts:
                if suspect.position < self.position and not self._skips(suspect):
                    self._take(suspect)
            if uses_own_modules(self.program, self._before):  # which may read these
                for state in ENVIRONMENT, ANY_FILE:
                    self.need(state, self.position, None)
        self.slice.suspects = [suspect for suspect in suspects if suspect not in self._before]
        done: dict[Statement, None] = {}
        for statement in sorted(self._before, key=lambda each: each.position):
            self._emit(statement, done, set())
        self.slice.statements = list(done)
        return self.slice

    def _skips(self, statement: Statement) -> bool:
        return self._is_imported and statement.is_guarded

    def _take(self, statement: Statement) -> None:
        if statement not in self._before:
            self._before[statement] = []
            self._waiting.append(statement)

    def _code_within(self, statement: Statement) -> list[Statement]:
        """The functions and classes that its value may hold on to, as an instance does."""
        names = (name for name in sorted(statement.effects.reads) if name in self.program.bindings)
        writers = [(name, self._writer(name, statement.position, statement)) for name in names]
        return [
            writer
            for name, writer in writers
            if writer and writer.effects.later_reads and not self.borrower(name, writer)
        ]

    def _dependencies(self, statement: Statement) -> list[Statement]:
        effects, position, found = statement.effects, statement.position, []
        optional = self.program.updates[statement] - (effects.reads - effects.binds)
        optional |= effects.reads & effects.binds
        for name in sorted(effects.reads - optional):
            found.append(self.need(name, position, statement))
        for name in sorted(optional):
            if self.program.writers_around(name, position)[0]:
                found.append(self.need(name, position, statement))
        return [writer for writer in found if writer and writer is not statement]

    def _writer(self, name: str, position: int, reader: Statement | None) -> Statement | None:
        """The last before the position or, if there is none, the first after it."""
        before, after = self.program.writers_around(name, position)
        if reader and (unfit := self._unfit(name, reader)):
            before = [statement for statement in before if statement not in unfit]
            after = [statement for statement in after if statement not in unfit]
        if self._is_imported:
            before, after = self._on_import(name, before, after)
        if before:
            return before[-1]
        if not after or is_state(name) or name in vars(builtins):
            return None
        return after[0]

    def _on_import(
        self, name: str, before: list[Statement], after: list[Statement]
    ) -> tuple[list[Statement], list[Statement]]:
        """What stands under a main guard counts only for a name that would otherwise be unset."""
        outside = {each for each in before + after if not each.is_guarded}
        is_set = any(self.program.kind(name, each) is not Kind.STUB for each in outside)
        if not is_set and name not in vars(builtins):
            return before, after
        return [s for s in before if s in outside], [s for s in after if s in outside]

    def _unfit(self, name: str, reader: Statement) -> set[Statement]:
        """If the reader calls the name: the writers that leave it nothing that it could call."""
        program, effects = self.program, reader.effects
        bindings = program.bindings.get(name, [])
        functions = [binding for binding in bindings if binding.kind is Kind.OWN]
        is_module = any(isinstance(binding.node, ast.Import) for binding in bindings)
        counts = [count for called, count in effects.arities if called == name]
        is_called = bool(counts) and (bool(functions) or name in vars(builtins))
        if not is_called and not (is_module and name in effects.later_calls | effects.called):
            return set()
        # `sum = 0` and `f = f(x)` take a function's name for a value.
        setters = [each for each in program.writers.get(name, []) if name in each.effects.binds]
        unfit = {each for each in setters if program.kind(name, each) is Kind.DATA}
        namesakes = {f.statement for f in functions if not all(fits(f, n) for n in counts)}
        return unfit | namesakes if len(namesakes) < len(functions) else unfit

    def _emit(
        self, statement: Statement, done: dict[Statement, None], begun: set[Statement]
    ) -> None:
        """A statement keeps its place, unless an earlier one needs it."""
        if statement not in done and statement not in begun:
            begun.add(statement)
            for other in self._before[statement]:
                self._emit(other, done, begun)
            done[statement] = None
