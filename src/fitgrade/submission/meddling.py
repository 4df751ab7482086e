"""Finds the statements that may change a slice's objects in ways that their text does not show.

A student's own function, class or module can reach an object under any name. So a call of one
that changes anything at all is suspect, if there is any path from it to the slice's objects.
"""

import ast
from collections.abc import Callable, Iterable

from fitgrade.submission.definitions import Kind
from fitgrade.submission.program import Program, is_state
from fitgrade.submission.statements import IMPORTS, Statement


def within_reach(program: Program, names: set[str], answers: set[str]) -> set[str]:
    """Every name by which some object of the slice, whose `names` these are, may be reached.

    The `answers` are left out: what their own calls change shows as they are graded.
    """
    imported = _from_own_modules(program) - answers
    objects = {name for name in names - answers if _may_hold_state(program, name)}
    if not imported.isdisjoint(names):
        objects |= imported
    return _spread(program, objects, answers, _uses) if objects else set()


def meddlers(program: Program, reach: set[str], answers: set[str]) -> list[Statement]:
    reaching = [each for each in program.statements if not reach.isdisjoint(each.effects.reads)]
    if not reaching:
        return []
    changers = [each for each in program.statements if each.effects.changes_later]
    imported = _from_own_modules(program)
    changing = imported.union(*(each.effects.binds for each in changers))
    changing = _spread(program, changing - answers, answers, _holds_code(program, imported))
    # What the student's own function returns may be one of the slice's objects.
    fetches = [each for each in reaching if any(map(program.is_own, each.effects.called & reach))]
    # So may all that their own modules hold.
    fetches += [each for each in reaching if not imported.isdisjoint(each.effects.reads)]
    fetched = (imported & reach).union(*(each.effects.binds for each in fetches))
    return [
        statement
        for statement in reaching
        if statement.effects.changes_unnamed
        or not changing.isdisjoint(statement.effects.called | _passed(statement))
        or not fetched.isdisjoint(statement.effects.changes)
    ]


def changers_of_parts(
    program: Program, statements: Iterable[Statement], answers: set[str]
) -> list[Statement]:
    """What is made from an object may share a part with it, as a view or a shallow copy does."""
    bound = {name for statement in statements for name in statement.effects.binds} - answers
    objects = {name for name in bound if not (program.is_code(name) or program.is_constant(name))}
    if not objects:
        return []
    made = _spread(program, objects, answers, _uses)
    return [each for each in program.statements if not made.isdisjoint(each.effects.changes)]


def uses_own_modules(program: Program, statements: Iterable[Statement]) -> bool:
    return any(_imports_own_module(program, statement) for statement in statements)


def _passed(statement: Statement) -> set[str]:
    """A function that is handed to `map` or to a thread is called all the same."""
    return {name for call in statement.effects.calls for name in call.arguments}


def _may_hold_state(program: Program, name: str) -> bool:
    is_written = name in program.writers and not is_state(name)
    return is_written and (program.is_class(name) or not program.is_code(name))


def _from_own_modules(program: Program) -> set[str]:
    return {
        name
        for statement in program.statements
        if isinstance(statement.node, IMPORTS) and _imports_own_module(program, statement)
        for name in statement.effects.binds
    }


def _imports_own_module(program: Program, statement: Statement) -> bool:
    return any(m.rpartition(".")[2] in program.own_modules for m in statement.effects.imports)


Link = Callable[[Statement, set[str]], bool]


def _spread(program: Program, start: set[str], answers: set[str], is_linked: Link) -> set[str]:
    """The names, and all that are bound by a statement that is linked to them."""
    found, count = set(start), -1
    while len(found) > count:
        count = len(found)
        for statement in program.statements:
            if is_linked(statement, found):
                found |= statement.effects.binds - answers
    return found


def _uses(statement: Statement, names: set[str]) -> bool:
    effects = statement.effects
    return any(
        not names.isdisjoint(each)
        for each in (effects.reads, effects.later_reads, effects.later_writes)
    )


def _holds_code(program: Program, imported: set[str]) -> Link:
    """Whether what it binds can run the named code: as a caller, an instance or a closure."""

    def holds_code(statement: Statement, names: set[str]) -> bool:
        effects = statement.effects
        if not names.isdisjoint(effects.later_calls):
            return True
        used = names & effects.reads
        is_code = any(program.kind(name, statement) is Kind.OWN for name in effects.binds)
        is_given_code = any(map(program.is_own, used & _passed(statement)))
        is_instance = any(map(program.is_class, used)) or is_given_code or bool(used & imported)
        return bool(used) and (is_code or (is_instance and isinstance(statement.node, ast.Assign)))

    return holds_code
