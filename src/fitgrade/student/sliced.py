"""The reading in which each answer runs with only the statements that it depends on."""

import builtins
import sys
from functools import partial
from typing import Any

from fitgrade import wire
from fitgrade.sandbox.protocol import Aim, Channel, Definition, Setup
from fitgrade.student import remarks
from fitgrade.student.failures import Failures
from fitgrade.student.imports import OwnModules
from fitgrade.student.namespaces import Namespace, Namespaces, Replacements
from fitgrade.student.watch import Watcher
from fitgrade.submission.answers import Answer, Answers
from fitgrade.submission.slices import Slice
from fitgrade.submission.statements import Statement


class Sliced:
    def __init__(
        self, channel: Channel, setup: Setup, failures: Failures, watcher: Watcher
    ) -> None:
        self._answers = Answers(setup.sources, setup.answers, setup.wanted, setup.has_drafts)
        self._wanted, self._failures, self._watcher = setup.wanted, failures, watcher
        self._namespaces = Namespaces(channel, setup, failures)
        self.in_use: list[Statement] = []  # all that the answer which is aimed at may run
        self._parts_in_use: set[Slice] = set()
        self._loaded: dict[tuple[str, bool], tuple[Slice, Namespace, Any]] = {}
        self._loading: set[str] = set()
        self._imported: dict[tuple[str, str], tuple[Slice, Namespace]] = {}
        self._aimed: dict[str, Any] = {}  # what the names of the checks stand for
        self._modules = OwnModules(self._answers, self._from_module, self._set_in_module)
        sys.meta_path.insert(0, self._modules)
        vars(builtins)["display"] = print

    def aim(self, aim: Aim) -> Definition:
        self._aimed, self.in_use, self._parts_in_use = {}, [], set()
        for part, _ in self._imported.values():
            self._use(part)
        if aim.exercise in self._wanted.variables:
            return self._aim_at_variables(aim)
        name, _, method = aim.exercise.partition(".")
        if name not in self._wanted.homes:  # a check that combines others
            return Definition(started=True)
        answer = self._answers.answer(name)
        if answer is None:
            return remarks.on_absent(self._answers, [name])
        part, space, value = self._load(name, answer, at_end=aim.place > 0)
        if value is not None:
            self._aimed[name] = value
        definition = remarks.on_function(self._answers, name, method, part, space, value)
        if self._modules.imported - set(self._answers.chosen):
            definition.involved.append(definition.label)  # only Run All imports a file whole
        return definition

    def value(self, name: str) -> Any:
        if name in self._aimed:
            return self._aimed[name]
        if name in self._wanted.homes and name not in self._wanted.variable_names:
            return self._answer(name)
        raise NameError(f"name {name!r} is not defined", name=name)

    def _answer(self, name: str) -> Any:
        answer = self._answers.answer(name)
        value = self._load(name, answer)[2] if answer and name not in self._loading else None
        return self._watcher.stub(name) if value is None else value

    def _borrow(self, name: str) -> Any:
        """Answers may call each other in a circle, so one that is being loaded is found late."""
        if name in self._loading and name not in self._wanted.methods:
            return lambda *arguments, **keywords: self._answer(name)(*arguments, **keywords)
        return self._answer(name)

    def _load(
        self, name: str, answer: Answer, at_end: bool = False
    ) -> tuple[Slice, Namespace, Any]:
        if (name, at_end) not in self._loaded:
            self._loading.add(name)
            part = self._answers.slice(name, answer, at_end)
            space = self._namespaces.run(part, self._borrow)
            self._loading.remove(name)
            value = space.values.get(answer.binding.statement, {}).get(name)
            if callable(value):
                for method in answer.loose_methods.keys() & space.names.keys():
                    setattr(value, method, space.names[method])
                value = space.names[name] = self._watcher.watched(name, value)
            self._loaded[name, at_end] = part, space, value if callable(value) else None
        self._use(self._loaded[name, at_end][0])
        return self._loaded[name, at_end]

    def _use(self, part: Slice) -> None:
        if part not in self._parts_in_use:
            self._parts_in_use.add(part)
            self.in_use += part.statements
            for (name, _), (other, _, _) in self._loaded.items():
                if name in part.borrowed.values():
                    self._use(other)

    def _from_module(self, file: str | None, name: str) -> Any:
        if file is None:
            return self._borrow(name)
        program = self._answers.program(file)
        if name in self._loading and not program.is_own(name):
            return self._borrow(name)
        if (file, name) not in self._imported:
            part = self._answers.imported(program, [name])
            if name in part.borrowed:
                return self._borrow(part.borrowed[name])
            self._imported[file, name] = part, self._namespaces.run(part, self._borrow)
            self._use(part)
        _, space = self._imported[file, name]
        if name not in space.names:
            kind = NameError if name in space.program.writers else AttributeError
            raise kind(f"{file} does not define {name!r}", name=name)
        return space.names[name]

    def _set_in_module(self, file: str, name: str, value: Any) -> None:
        """The module's functions may have been run in several namespaces."""
        program = self._answers.program(file)
        spaces = [space for _, space in self._imported.values()]
        spaces += [space for _, space, _ in self._loaded.values()]
        for space in spaces:
            if space.program is program:
                space.names[name] = value

    def _aim_at_variables(self, aim: Aim) -> Definition:
        names = self._wanted.variables[aim.exercise]
        places = self._answers.places(names)
        if not places:
            return remarks.on_absent(self._answers, names)
        program, position = places[::-1][aim.place]
        part = self._answers.slice_at(program, position, [*names, *aim.reads])
        is_helped = aim.values or aim.stand_ins
        replacements = _replacements(part, aim.values) if is_helped else None
        space = self._namespaces.run(part, self._borrow, replacements)
        self._aimed = dict(space.names)
        self._use(part)
        own = self._answers.slice_at(program, position, names)
        definition = remarks.on_variables(self._answers, names, position, own, space)
        definition.places = len(places)
        read = {name for statement in own.statements for name in statement.effects.reads}
        read |= own.settled.keys()
        definition.uses = sorted((read & self._wanted.variable_names) | {*own.borrowed.values()})
        return definition


def _replacements(part: Slice, values: dict[str, bytes]) -> Replacements:
    """A right value takes the student's place once each cell that sets the name is done with it."""
    found: dict[Statement | None, dict[str, Any]] = {}
    for name, value in values.items():
        writers = [each for each in part.statements if name in part.program.writes(each)]
        setting = {writer.cell.label for writer in writers if name in writer.effects.binds}
        last = {writer.cell.label: writer for writer in writers if writer.cell.label in setting}
        for statement in None, *last.values():
            found.setdefault(statement, {})[name] = partial(wire.decode, value)
    return found
