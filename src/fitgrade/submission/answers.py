"""Where in a submission each answer is. This is decided nowhere else."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, takewhile
from pathlib import PurePosixPath

from fitgrade.submission.cells import Cell
from fitgrade.submission.definitions import Binding, Kind, Wanted, fits, is_stub, last_definition
from fitgrade.submission.program import Program
from fitgrade.submission.slices import Slice, slice_of
from fitgrade.submission.statements import Statement, statements_of

MOST_PLACES = 8


@dataclass(frozen=True)
class Answer:
    """The definition of a function or class that counts."""

    program: Program
    binding: Binding
    additions: list[Statement] = field(default_factory=list)  # as `Model.fit = fit`
    loose_methods: dict[str, Binding] = field(default_factory=dict)  # left outside their class


class Answers:
    def __init__(
        self, sources: dict[str, list[Cell]], chosen: list[str], wanted: Wanted, has_drafts: bool
    ) -> None:
        self.sources, self.chosen, self.wanted = sources, chosen, wanted
        self._has_drafts = has_drafts  # if so, a name means only what it was given last
        self._notebooks = [file for file in chosen if sources[file][0].number is not None]
        self._modules = {PurePosixPath(file).stem for file in sources if file.endswith(".py")}
        self._functions = wanted.homes.keys() - wanted.variable_names
        self._programs: dict[str, Program] = {}
        self._answers: dict[str, Answer | None] = {}

    def program(self, file: str) -> Program:
        """The chosen notebooks are read as one, with the best last."""
        files = self._notebooks[::-1] if file in self._notebooks else [file]
        if files[0] not in self._programs:
            cells = [cell for each in files for cell in self.sources[each]]
            self._programs[files[0]] = Program(statements_of(cells, self._included), self._modules)
        return self._programs[files[0]]

    def programs(self, name: str) -> list[Program]:
        """Where to look for a name. Among .py files, its own home comes first."""
        scripts = takewhile(lambda file: file not in self._notebooks, self.chosen)
        files = [file for file in scripts if PurePosixPath(file).name == self.wanted.homes[name]]
        files += self.chosen
        return list(dict.fromkeys(map(self.program, files)))

    def answer(self, name: str) -> Answer | None:
        if name not in self._answers:
            self._answers[name] = self._find(name)
        return self._answers[name]

    def rivals(self, name: str) -> list[Binding]:
        """The student's other definitions of the name, unless they are the same."""
        answer = self.answer(name)
        own = [
            b for p in self.programs(name) for b in p.bindings.get(name, []) if b.kind is Kind.OWN
        ]
        if not answer or len(own) < 2:
            return []
        chosen = answer.binding
        others = [binding for binding in own if binding is not chosen]
        return [
            b for b in others if b.statement.broken or ast.dump(b.node) != ast.dump(chosen.node)
        ]

    def slice(self, name: str, answer: Answer, at_end: bool = False) -> Slice:
        """With the helpers that it has where it stands, or else with those at the file's end."""
        loose = [binding.statement for binding in answer.loose_methods.values()]
        statements = [answer.binding.statement, *answer.additions, *loose]
        position = max(statement.position for statement in statements) + 1
        if at_end or self._has_drafts:
            position = len(answer.program.statements)
        borrower = partial(self._borrower, answer.program, name)
        is_imported = not (answer.program.is_notebook or answer.binding.statement.is_guarded)
        return slice_of(
            answer.program,
            position,
            borrower,
            self._functions,
            statements=statements,
            is_imported=is_imported,
        )

    def slice_at(self, program: Program, position: int, names: Sequence[str]) -> Slice:
        """For variables."""
        borrower = partial(self._borrower, program, "")
        return slice_of(program, position, borrower, self._functions, names=names)

    def imported(self, program: Program, names: Sequence[str]) -> Slice:
        """For what is imported from one of the student's files."""
        borrower, end = partial(self._borrower, program, ""), len(program.statements)
        return slice_of(program, end, borrower, self._functions, names=names, is_imported=True)

    def places(self, names: Sequence[str]) -> list[tuple[Program, int]]:
        """Each position at which these variables may hold the answer, in order."""
        for program in self.programs(names[0]):
            bindings = [binding for name in names for binding in program.bindings.get(name, [])]
            stubs = {binding.statement for binding in bindings if binding.kind is Kind.STUB}
            stubs -= {binding.statement for binding in bindings if binding.kind is not Kind.STUB}
            writers = {s for name in names for s in program.writers.get(name, [])} - stubs
            if any(not statement.effects.binds.isdisjoint(names) for statement in writers):
                ends = list(_ends(sorted(writers, key=lambda each: each.position), names))
                if len(ends) > MOST_PLACES:
                    del ends[MOST_PLACES // 2 : -MOST_PLACES // 2]
                return [(program, end) for end in (ends[-1:] if self._has_drafts else ends)]
        return []

    def _find(self, name: str) -> Answer | None:
        count, programs = self.wanted.argument_counts.get(name), self.programs(name)
        for program in programs:
            if binding := last_definition(program.bindings.get(name, []), count):
                return self._with_methods(name, program, binding)
        for program in programs:  # nothing of their own making, but perhaps a library's
            last = program.bindings.get(name, [])[-1:]
            if last and last[0].kind is not Kind.STUB and not self._imports_answer(name, last[0]):
                return Answer(program, last[0])
            if last and name in self.wanted.methods:
                answer = self._with_methods(name, program, last[0])
                if answer.additions or answer.loose_methods:
                    return answer
        return None

    def _with_methods(self, name: str, program: Program, binding: Binding) -> Answer:
        additions = []
        for statement in program.writers_around(name, binding.statement.position + 1)[1]:
            if name in statement.effects.binds or name not in self.wanted.methods:
                break
            additions.append(statement)
        loose = {}
        for method in self.wanted.methods.get(name, []):
            outside = last_definition(program.bindings.get(method, []), None)
            if outside and _takes_self(outside.node) and not written_method(binding.node, method):
                loose[method] = outside
        return Answer(program, binding, additions, loose)

    def _borrower(
        self, program: Program, own: str, name: str, writer: Statement | None
    ) -> str | None:
        """An exercise's name stands for its answer, unless a helper or a value has taken it."""
        if name == own or name in self.wanted.variable_names:
            return None
        if name not in self.wanted.homes:
            return self._known_as(program, own, name, writer)
        answer = self.answer(name)
        if writer is None:
            return name if answer is None else None
        defining = [answer.binding.statement, *answer.additions] if answer else []
        # Under %run, a file's statements are the notebook's too, and share their nodes.
        if any(writer.node is each.node for each in defining):
            return name
        kind = program.kind(name, writer)
        if kind is Kind.OWN and answer:
            binding = [each for each in program.bindings[name] if each.statement is writer][-1]
            is_draft = answer.program is program and fits(
                binding, self.wanted.argument_counts.get(name)
            )
            return name if is_draft else None
        return None if kind is Kind.DATA else name

    def _known_as(
        self, program: Program, own: str, name: str, writer: Statement | None
    ) -> str | None:
        """After `MSE = my_error`, a call of my_error is a call of that answer."""
        if writer is None or program.kind(name, writer) is not Kind.OWN:
            return None
        for exercise in sorted(self._functions):
            match program.bindings.get(exercise, [])[-1:]:
                case [Binding(node=ast.Assign(value=ast.Name(other))) as last] if other == name:
                    answer = self.answer(exercise)
                    if exercise != own and answer and answer.binding is last:
                        return exercise
        return None

    def _imports_answer(self, name: str, binding: Binding) -> bool:
        """Whether it only fetches the name from another of the student's files."""
        match binding.node:
            case ast.ImportFrom(module, [ast.alias(imported)]) if imported == name:
                stem = (module or "").rpartition(".")[2]
                files = [*self.sources, *self.wanted.homes.values()]
                return any(PurePosixPath(file).stem == stem for file in files)
        return False

    def _included(self, argument: str) -> list[Cell]:
        words = [word for word in argument.split() if not word.startswith("-")]
        path = " ".join(words).strip("'\"").replace("\\", "/").removeprefix("./")
        for ending in path, f"{path}.py", f"{path}.ipynb", PurePosixPath(path).name:
            for file, cells in self.sources.items():
                if f"/{file}".endswith(f"/{ending}"):
                    return cells
        return []


def written_method(node: ast.stmt, method: str) -> ast.FunctionDef | None:
    """The class's own definition of the method, unless that is a stub."""
    members = node.body if isinstance(node, ast.ClassDef) else []
    found = [m for m in members if isinstance(m, ast.FunctionDef) and m.name == method]
    return found[-1] if found and not is_stub(found[-1]) else None


def _takes_self(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return False
    return [parameter.arg for parameter in node.args.args[:1]] == ["self"]


def _ends(writers: list[Statement], names: Sequence[str]) -> Iterator[int]:
    """After the last writer in each cell. In a .py file: before the name is given away."""
    for writer, following in pairwise(writers):
        effects = following.effects
        afresh = not effects.binds.isdisjoint(names) and effects.reads.isdisjoint(names)
        if writer.cell is not following.cell or (writer.cell.number is None and afresh):
            yield writer.position + 1
    yield writers[-1].position + 1
