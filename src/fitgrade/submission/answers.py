"""Where in a submission each answer is, and so where its run pauses to test it."""

import ast
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile
from pathlib import PurePosixPath

from fitgrade.submission.choose import Work
from fitgrade.submission.definitions import Binding, Kind, ParsedFile, Wanted, is_stub
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.placeholders import without_placeholders
from fitgrade.submission.places import Alignment
from fitgrade.submission.statements import DEFINITIONS, IMPORTS, Statement

MOST_PLACES = 8
EVERY_CELL = range(sys.maxsize)


@dataclass(frozen=True, order=True)
class Place:
    """After so many cells of these files. With no files, the .py files are imported."""

    files: tuple[str, ...] = ()
    cells: int = 0


@dataclass
class Answer:
    names: list[str]
    file: str
    is_started: bool
    places: list[Place]  # to be tried in turn; none if its file is as it was handed out
    statements: list[Statement] = field(default_factory=list)  # that make it, above its place
    line: int = 0
    rivals: list[Binding] = field(default_factory=list)  # its other, different definitions
    cells: range = EVERY_CELL  # fewer, if other questions are answered under the same name

    @property
    def label(self) -> str:
        return self.statements[-1].cell.label if self.statements else ""


class Answers:
    def __init__(self, work: Work, wanted: Wanted) -> None:
        self.work, self.wanted = work, wanted
        self.parsed = cache(self._parse)
        self._alignment = cache(self._align)

    def file_of(self, names: Sequence[str], among: Sequence[str] = ()) -> str:
        """The best file that answers them. Among .py files, the course's own comes first."""
        chosen = self.work.answers
        scripts = takewhile(lambda file: not self.parsed(file).is_notebook, chosen)
        expected = {self.wanted.file_by_name.get(name) for name in names}
        files = among or [file for file in scripts if PurePosixPath(file).name in expected] + chosen

        def merit(file: str) -> tuple[bool, bool, bool]:
            parsed = self.parsed(file)
            kinds = {binding.kind for name in names for binding in parsed.bindings.get(name, [])}
            return not parsed.started.isdisjoint(names), Kind.OTHER in kinds, bool(kinds)

        started = [file for file in files if merit(file)[0]]
        return started[0] if started else max(files, key=merit)

    def of_function(self, id: str) -> Answer:
        """Its place is never above its last definition, so that a draft earns nothing."""
        name, _, method = id.partition(".")
        file = self.file_of([name])
        parsed = self.parsed(file)
        bindings, own = parsed.bindings.get(name, []), parsed.definitions(name)
        others = [binding for binding in bindings if binding.kind is Kind.OTHER]
        last = (own or others or bindings)[-1:]
        statements = [binding.statement for binding in last]
        if method:  # as `Model.fit = fit`
            later = parsed.statements[parsed.statements.index(statements[0]) :] if last else []
            statements += [each for each in later if _attaches_to(name, each.node)]
        lowest = statements[-1].index + 1 if statements else len(parsed.cells)
        place = max(lowest, self._at_check(parsed, {id, name}))
        answer = Answer([name], file, bool(own or others), self._places(file, place), statements)
        if last:
            answer.line = last[0].node.lineno
        if last and method:
            _narrow_to_method(answer, last[0], method)
        if own:
            answer.rivals = self._rivals(name, own[-1])
        return answer

    def of_variables(self, id: str, *, only_at_the_end: bool, part_of: str = "") -> Answer:
        """At its check; or else at the cell that was handed out for it; or its last assignment."""
        names = self.wanted.variables[id]
        file = self.file_of(names)
        parsed = self.parsed(file)
        assigned = [each.index + 1 for each in parsed.statements if each.binds.intersection(names)]
        place = len(parsed.cells)
        if assigned and not only_at_the_end:
            place = self._at_check(parsed, {part_of} if part_of else {id, *names})
            if place < assigned[0]:
                notebook = self.wanted.file_by_name[names[0]]
                place = self._at_handed_out_cell(file, notebook, part_of or id, names[0])
            if place < assigned[0]:
                place = assigned[-1]
        return _answer(names, file, place, self._places(file, place), parsed.written(names))

    def of_combination(self, id: str, parts: Sequence[Answer]) -> Answer:
        """For a check that uses several answers."""
        files = list(dict.fromkeys(part.file for part in parts))
        notebooks = tuple(file for file in files if self.parsed(file).is_notebook)
        places = [Place(notebooks, sum(len(self.parsed(file).cells) for file in notebooks))]
        if len(files) == 1:
            below = [each.index + 1 for part in parts for each in part.statements]
            place = max([*below, self._at_check(self.parsed(files[0]), {id})])
            places = self._places(files[0], place)
        return Answer([name for part in parts for name in part.names], files[0], True, places)

    def of_tests(self, id: str, notebook: str, is_reused: bool) -> Answer:
        """It has no file if that notebook was not handed in. A reused name counts in one place."""
        names = self.wanted.outlines[notebook].tested.get(id, [])
        files = dict.fromkeys([*self.work.answers, *self.work.sources])
        versions = [file for file in files if self.notebook_of(file) == notebook]
        if not versions:
            return Answer(names, "", False, [])
        if not names:  # so nothing tells where it is answered
            versions.sort(key=lambda file: -len(self.parsed(file).started))
        versions.sort(key=lambda file: self.wanted.is_untouched(self.work.sources[file]))
        file = self.file_of(names, among=versions)
        parsed = self.parsed(file)
        end = len(parsed.cells)
        place = self._at_tests(file, notebook, id)
        counts, cells = [place] if is_reused else [place, end], EVERY_CELL
        if place:
            tested = self.wanted.outlines[notebook].tested
            others = [other for other in tested if set(names).intersection(tested[other])]
            theirs = [self._at_tests(file, notebook, other) for other in others]
            first = max((each for each in theirs if each < place), default=0)
            cells = range(first, place if max(theirs, default=0) > place else sys.maxsize)
        else:  # nothing of the handout is left below it
            assigned = [each.index + 1 for each in parsed.written(names)]
            place, counts = end, [*assigned[:MOST_PLACES], end] if is_reused else [end]
        places = [Place((file,), count) for count in dict.fromkeys(counts)]
        given = {without_placeholders(code) for code in self._handed_out_code(notebook)}
        written = [
            each
            for each in parsed.written(names)
            if each.index in cells and without_placeholders(each.cell.source) not in given
        ]
        return replace(_answer(names, file, place, places, written), cells=cells)

    def _handed_out_code(self, notebook: str) -> list[str]:
        return [source for kind, source in self.wanted.outlines[notebook].cells if kind == "code"]

    def stub_below(self, answer: Answer) -> Statement | None:
        """A placeholder that was left between the answer and its place."""
        if not answer.statements or not answer.places or not answer.places[0].files:
            return None
        setters = self.parsed(answer.file).setters(answer.names)
        above = [each for each in setters if each.index < answer.places[0].cells]
        if above and is_stub(above[-1].node) and answer.statements[-1] in above[:-1]:
            return above[-1]
        return None

    def _at_tests(self, file: str, notebook: str, id: str) -> int:
        at_check = self._at_check(self.parsed(file), {id})
        return at_check or self._at_handed_out_cell(file, notebook, id)

    def _places(self, file: str, place: int) -> list[Place]:
        parsed = self.parsed(file)
        setters = parsed.setters(self.wanted.names)
        has_only_stubs = setters and all(is_stub(each.node) and not each.broken for each in setters)
        if has_only_stubs or self.wanted.is_untouched(self.work.sources[file]):
            return []
        as_cells = [Place((file,), count) for count in dict.fromkeys([place, len(parsed.cells)])]
        if parsed.is_notebook:
            return as_cells
        # A file of nothing but imports and definitions does the same when it is run as a script.
        only_defines = all(_only_defines(each.node) for each in parsed.statements)
        return [Place()] if only_defines else [Place(), *as_cells]

    def _at_check(self, parsed: ParsedFile, names: set[str]) -> int:
        """How many cells run up to the last that checks it, or 0."""
        return max(parsed.checks.get(name, 0) for name in names)

    def _at_handed_out_cell(self, file: str, notebook: str, id: str, name: str = "") -> int:
        outline, parsed = self.wanted.outlines.get(notebook), self.parsed(file)
        if not outline or not parsed.is_notebook:
            return 0
        index = outline.checked_in.get(id, outline.answered_in.get(name))
        number = None if index is None else self._alignment(file, notebook).number_of(index)
        return sum((cell.number or 0) <= (number or 0) for cell in parsed.cells)

    def _rivals(self, name: str, chosen: Binding) -> list[Binding]:
        others = [
            binding
            for file in self.work.answers
            for binding in self.parsed(file).definitions(name)
            if binding is not chosen
        ]
        return [each for each in others if each.statement.text != chosen.statement.text]

    def notebook_of(self, file: str) -> str | None:
        """Which of the course's notebooks with fixed tests a file is."""
        tested = [name for name, outline in self.wanted.outlines.items() if outline.tested]
        if len(tested) == 1:
            return tested[0]
        if PurePosixPath(file).name in tested:
            return PurePosixPath(file).name

        def likeness(name: str) -> float:
            return len(self._alignment(file, name).pairs) / len(self.wanted.outlines[name].cells)

        best = max(tested, key=likeness, default=None)
        return best if best and (likeness(best) > 0.2 or self.work.live) else None

    def _parse(self, file: str) -> ParsedFile:
        cells = self.work.sources[file]
        if cells[0].number is not None and (notebook := self.notebook_of(file)):
            cells = self._alignment(file, notebook).restored(cells)
        return ParsedFile(cells, self.wanted)

    def _align(self, file: str, notebook: str) -> Alignment:
        is_notebook = self.work.sources[file][0].number is not None
        cells = all_cells(self.work.files[file]) if is_notebook else []
        return Alignment(self.wanted.outlines[notebook], cells)


def _answer(
    names: list[str], file: str, place: int, places: list[Place], written: list[Statement]
) -> Answer:
    statements = [each for each in written if each.index < place] or written
    assignments = [each for each in statements if each.binds.intersection(names)]
    line = (assignments or statements)[-1].line if statements else 0
    if assignments:  # a line that only shows the value is no part of the answer
        statements = [each for each in statements if each.index <= assignments[-1].index]
    is_started = bool(places) and (bool(written) or not names)
    return Answer(names, file, is_started, places, statements, line)


def _only_defines(node: ast.stmt) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, DEFINITIONS + IMPORTS)


def _attaches_to(name: str, node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Attribute(ast.Name(owner))]):
            return owner == name
    return False


def _narrow_to_method(answer: Answer, binding: Binding, method: str) -> None:
    node = binding.node
    if any(method in each.text for each in answer.statements[1:]):
        answer.is_started = True
    elif isinstance(node, ast.ClassDef):
        found = [each for each in node.body if getattr(each, "name", "") == method]
        is_inherited = not found and (bool(node.bases) or method in ast.unparse(node).split())
        answer.line = found[-1].lineno if found else answer.line
        answer.is_started &= is_inherited or (bool(found) and not is_stub(found[-1]))
