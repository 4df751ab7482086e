"""A notebook or a .py file, with the statements that write each of its names."""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator

from fitgrade.submission.definitions import Kind, bindings_of
from fitgrade.submission.effects import DYNAMIC, FIGURE, SEED, Effects, is_changing
from fitgrade.submission.sharing import Sharing, aliased, changed_deeply, contained
from fitgrade.submission.statements import DEFINITIONS, IMPORTS, Statement, magic_of
from fitgrade.submission.streams import streams_in


class Program:
    def __init__(self, statements: list[Statement], own_modules: Collection[str] = ()) -> None:
        self.statements, self.own_modules = statements, own_modules
        self.bindings = bindings_of(statements)
        self.writers: dict[str, list[Statement]] = defaultdict(list)
        # The names that each statement changes in place, or may leave as they were.
        self.updates: dict[Statement, set[str]] = {}
        self._changers = {name for s in statements for name in s.effects.changers}
        self._streams = streams_in(statements)
        self._find_writers()
        self._settled = {name for name, some in self.writers.items() if _are_one_import(some)}
        self.dynamic = [statement for statement in statements if _is_dynamic(statement)]
        self.opaque = [s for s in statements if _is_dynamic(s) or self._is_setting(s)]

    @property
    def is_notebook(self) -> bool:
        return any(statement.cell.number is not None for statement in self.statements)

    def writes(self, statement: Statement) -> set[str]:
        return statement.effects.binds | self.updates[statement]

    def writers_around(self, name: str, position: int) -> tuple[list[Statement], list[Statement]]:
        """Those before the position, and those from there on."""
        writers = self.writers.get(name, [])
        split = bisect_left(writers, position, key=lambda statement: statement.position)
        return writers[:split], writers[split:]

    def is_code(self, name: str) -> bool:
        """Whether it only ever holds plain functions, classes and what is imported."""
        nodes = [binding.node for binding in self.bindings.get(name, [])]
        are_code = all(isinstance(node, DEFINITIONS + IMPORTS) for node in nodes)
        return bool(nodes) and are_code and not any(map(_keeps_objects, nodes))

    def is_constant(self, name: str) -> bool:
        """Whether it is only ever given numbers or text, which nothing can change in place."""
        nodes = [each.node for each in self.writers.get(name, [])]
        return all(isinstance(n, ast.Assign) and isinstance(n.value, ast.Constant) for n in nodes)

    def is_own(self, name: str) -> bool:
        return any(binding.kind is Kind.OWN for binding in self.bindings.get(name, []))

    def is_class(self, name: str) -> bool:
        return any(isinstance(each.node, ast.ClassDef) for each in self.bindings.get(name, []))

    def is_settled(self, name: str) -> bool:
        """Whether all that writes it is the same import, again and again."""
        return name in self._settled

    def kind(self, name: str, statement: Statement) -> Kind:
        kinds = [b.kind for b in self.bindings.get(name, []) if b.statement is statement]
        return kinds[-1] if kinds else Kind.DATA

    def _find_writers(self) -> None:
        sharing = Sharing()
        for statement in self.statements:
            node, effects, figure = statement.node, statement.effects, figure_of(statement)
            changed = {figure if name == FIGURE else name for name in self._changed(statement)}
            updates = sharing.same_as(changed)
            if changed:
                updates |= sharing.members_of(changed & changed_deeply(node))
            is_block = hasattr(node, "body") and not isinstance(node, DEFINITIONS)
            if is_block:
                updates |= effects.binds
            sources = {figure} & changed or aliased(node, sharing)
            for name in effects.binds - updates:
                sharing.forget(name)
            if sources := {source for source in sources if not self.is_code(source)}:
                group = sharing.join(sources | effects.binds)
                if is_block and changed & effects.binds:
                    updates |= group  # a loop that changes what it goes over
            for container, member in contained(node):
                if not self.is_code(member):
                    sharing.put(container, member)
            self.updates[statement] = updates
            for name in effects.binds | updates:
                self.writers[name].append(statement)

    def _changed(self, statement: Statement) -> set[str]:
        effects = statement.effects
        called = list(self._run_by_calling(effects.called))
        by_own_code = {name for each in called for name in each.later_writes}
        read = effects.reads.union(*(each.later_reads for each in called))
        by_others = effects.changes | (read & self._streams)
        if SEED in read and SEED in self.writers:  # without a seed, any draw is as good as another
            by_others.add(SEED)
        for call in effects.calls:
            if call.function in self._changers and not call.receiver:
                by_own_code |= call.arguments
            elif call.function in self._changers:
                by_others.add(call.receiver or "")
            elif call.discarded and is_changing(call) and not self.is_own(call.function):
                callee = call.receiver or call.function
                is_value = callee in self.bindings and not self.is_code(callee)
                by_others |= {callee} if is_value else call.arguments
        changed = {name for name in by_own_code | by_others if not self.is_code(name)}
        return effects.stores_into | changed | set(filter(self.is_class, by_own_code))

    def _run_by_calling(self, names: set[str]) -> Iterator[Effects]:
        seen, waiting = set(names), list(names)
        while waiting:
            for binding in self.bindings.get(waiting.pop(), []):
                effects = binding.statement.effects
                yield effects
                waiting += effects.later_calls - seen
                seen |= effects.later_calls

    def _is_setting(self, statement: Statement) -> bool:
        """Whether it calls a library only for the effect, which its text does not show."""
        effects = statement.effects
        if "get_ipython" in effects.reads | effects.later_reads:
            return True
        settings = [
            call.receiver or call.function
            for call in effects.calls
            if call.discarded and is_changing(call) and not call.arguments
        ]
        return any(isinstance(b.node, IMPORTS) for n in settings for b in self.bindings.get(n, []))


def _keeps_objects(node: ast.stmt) -> bool:
    """A decorator may keep anything, and a default such as `{}` lasts from call to call."""
    given = node.args if isinstance(node, ast.FunctionDef) else None
    defaults = [*given.defaults, *given.kw_defaults] if given else []
    has_container = any(isinstance(each, ast.Dict | ast.List | ast.Set) for each in defaults)
    return has_container or bool(getattr(node, "decorator_list", None))


def _are_one_import(statements: list[Statement]) -> bool:
    are_imports = all(isinstance(each.node, IMPORTS) for each in statements)
    return are_imports and len({ast.dump(each.node) for each in statements}) == 1


def _is_dynamic(statement: Statement) -> bool:
    effects = statement.effects
    is_magic = magic_of(statement.node)[0] in ("run", "pylab", "store")
    return (
        is_magic
        or "*" in effects.binds
        or not DYNAMIC.isdisjoint(effects.reads | effects.later_reads)
    )


def figure_of(statement: Statement) -> str:
    """Jupyter closes its figures after each cell, so each cell draws on its own."""
    return f"{FIGURE} {statement.cell.label}"


def is_state(name: str) -> bool:
    return name.startswith("<")
