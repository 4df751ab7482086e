"""Looks for the smallest change that passes the cases. Its budget is a count, so it repeats."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from fitgrade.repair.edits import SIZED, Kinds, expression_edits
from fitgrade.repair.source import Edit, Source, applied, trimmed
from fitgrade.repair.statements import statement_edits
from fitgrade.repair.steps import Step, step_edits, usual_steps

MOST_RUNS = 800  # of a candidate. Eight more cases cost about as much as another run.
MOST_STEPS = 300_000  # the student's lines, and the calls that these lead to
SINGLE_SHARE = 0.55  # of the budget, before second edits are tried
SAMPLE = 4  # cases that the student fails, and as many others, by which progress is told
MOST_BASES = 4  # first edits that are given a second
MOST_DROPPED = 0.4  # of the student's code
LAST_SECOND = 5  # the rank of the least likely edit that may be one of two
FEW_NODES = 4  # names and constants that the shortest answer may lose
MOST_PLACES = 8  # at which one slip is mended
MOST_NODES = 600  # that are edited in one statement
_WORDS = re.compile(r"[0-9.]*[0-9]|\w+|[-+*/@%<>=!]+").findall

Line = tuple[int, int]  # a statement, and a line within it


class Change(NamedTuple):
    """One edit of one of the statements, or the same edit at each place where it fits."""

    rank: float
    statement: int
    edits: tuple[Edit, ...]


class Result(NamedTuple):
    failed: list[int]
    steps: int = 0
    crash: Line | None = None  # of the first case that failed
    missing: str = ""  # the name or attribute whose lack was the crash
    is_stopped: bool = False  # whether it cost a process


@dataclass
class SearchHints:
    """What the student's code did on its smallest failing case, and what may be edited how."""

    first: Result
    lines: set[Line]
    kinds: Kinds
    words: list[str] = field(default_factory=list)
    right: str = ""  # the reference's code, if it is at hand
    borrowed: list[Step] = field(default_factory=list)  # from that
    spared: set[str] = field(default_factory=set)  # the methods that are other answers


Run = Callable[[list[str], list[int]], Result]
"""Runs these statements in the place of the student's, and then the cases with these numbers."""


class Search:
    def __init__(
        self,
        sources: list[Source],
        hints: SearchHints,
        run: Run,
        failed: list[int],
        passed: list[int],
    ) -> None:
        """The cases that the student fails and passes come smallest first."""
        self._sources, self._hints, self._run, self._passed = sources, hints, run, set(passed)
        self._first, self._cases = failed[0], failed + passed
        own = Counter(_WORDS(" ".join(source.text for source in sources)))
        self._right = Counter(_WORDS(hints.right))
        self._lacking, self._surplus = set(self._right - own), set(own - self._right)
        self._sample = failed[:SAMPLE] + passed[:SAMPLE]  # and each case that has since told more
        self._tried = {tuple(source.text for source in sources)}
        self._runs, self._steps = 0, 0

    def repairs(self) -> Iterator[list[Change]]:
        """Each candidate that passes all the cases, the likeliest first."""
        return filter(self._keeps_the_work, self._passing())

    def _passing(self) -> Iterator[list[Change]]:
        changes, first = sorted(self._changes()), self._hints.first
        singles = sorted(changes, key=lambda each: self._rank(each, first) - self._nearness(each))
        bases: list[tuple[int, float, Change, Result]] = []
        while singles and self._spent() < (SINGLE_SHARE if bases else 1):
            change = singles.pop(0)
            if not (result := self._try([change], self._first)).failed:
                yield [change]
            elif progress := self._progress(change, result):
                bases.append((-progress, self._rank(change, first), change, result))
        waiting = [(self._rank(change, first), [change], self._first) for change in singles]
        waiting += [
            (self._rank(change, result) + place, [base, change], result.failed[0])
            for place, (_, _, base, result) in enumerate(sorted(bases)[:MOST_BASES])
            for change in changes
            if max(base.rank, change.rank) <= LAST_SECOND
        ]
        for _, candidate, case in sorted(waiting):
            if self._spent() >= 1:
                return
            if not self._overlap(*candidate) and not self._try(candidate, case).failed:
                yield candidate

    def _try(self, candidate: list[Change], first: int) -> Result:
        """On one case, then on the sample, and only then on all."""
        texts = self._texts(candidate)
        if tuple(texts) in self._tried:
            return self._hints.first
        self._tried.add(tuple(texts))
        for cases in filter(None, self._stages(first)):
            result = self._run(texts, cases)
            self._runs += 1 + len(cases) // 8 + MOST_RUNS // 2 * result.is_stopped
            self._steps += result.steps
            if result.failed:
                self._sample += [case for case in result.failed[:1] if case not in self._sample]
                break
        return result

    def _stages(self, first: int) -> Iterator[list[int]]:
        yield [first]
        yield [case for case in self._sample if case != first]
        yield [case for case in self._cases if case not in self._sample]

    def _keeps_the_work(self, candidate: list[Change]) -> bool:
        before = sum(_in_use(source.tree) for source in self._sources)
        after = sum(_in_use(Source(text).tree) for text in self._texts(candidate))
        return before - after <= max(FEW_NODES, MOST_DROPPED * before)

    def _texts(self, candidate: list[Change]) -> list[str]:
        texts = [source.text for source in self._sources]
        for index in {change.statement for change in candidate}:
            edits = [edit for c in candidate if c.statement == index for edit in c.edits]
            edits = [trimmed(texts[index], edit) for edit in edits] if candidate[1:] else edits
            texts[index] = applied(texts[index], edits)
        return texts

    def _spent(self) -> float:
        return max(self._runs / MOST_RUNS, self._steps / MOST_STEPS)

    def _progress(self, change: Change, result: Result) -> int:
        """An edit may be half of a repair if it mends the first case, or gets past a crash."""
        before = self._hints.first
        if self._first not in result.failed:
            return 0 if self._passed.intersection(result.failed) else 100 - len(result.failed)
        if before.missing:
            is_named = any(before.missing in self._old(change, edit) for edit in change.edits)
            is_named |= any(f".{before.missing}" in edit.text for edit in change.edits)
            return int(is_named and result.missing != before.missing and result.crash != (-1, 0))
        is_past = not result.crash or (before.crash is not None and result.crash > before.crash)
        return int(is_past and before.crash in self._lines(change))

    def _old(self, change: Change, edit: Edit) -> str:
        return self._sources[change.statement].text[edit.start : edit.end]

    def _lines(self, change: Change) -> list[Line]:
        source = self._sources[change.statement]
        return [(change.statement, source.line_at(edit.start)) for edit in change.edits]

    def _rank(self, change: Change, result: Result) -> float:
        """Sooner on the line that crashes, and later on one that the first case does not reach."""
        lines = self._lines(change)
        is_idle = result is self._hints.first and self._hints.lines.isdisjoint(lines)
        return change.rank - (result.crash in lines) + 5 * is_idle

    def _overlap(self, one: Change, other: Change | None = None) -> bool:
        if other is None or one.statement != other.statement:
            return False
        text = self._sources[one.statement].text
        near = [
            (a, b) for a in one.edits for b in other.edits if a.start <= b.end and b.start <= a.end
        ]
        pairs = ((trimmed(text, a), trimmed(text, b)) for a, b in near)
        return any(a.start < b.end and b.start < a.end or a[:2] == b[:2] for a, b in pairs)

    def _changes(self) -> Iterator[Change]:
        for index, source in enumerate(self._sources):
            alike: dict[str, dict[int, Edit]] = defaultdict(dict)
            for edit in self._edits(source):
                old = source.text[edit.start : edit.end]
                if len(old) - len(edit.text) <= max(30, MOST_DROPPED * len(source.text)):
                    yield Change(edit.rank, index, (edit,))
                    alike[edit.pattern or (old and f"{old} {edit.text}")][edit.start] = edit
            for pattern, same in alike.items():
                edits = sorted(same.values())
                if (
                    pattern
                    and 1 < len(edits) <= MOST_PLACES
                    and all(a.end <= b.start for a, b in pairwise(edits))
                ):
                    yield Change(max(edit.rank for edit in edits) + 1, index, tuple(edits))

    def _nearness(self, change: Change) -> float:
        """How much sooner an edit is tried for making the code read more like the reference."""
        if not self._right:
            return 0
        edit = change.edits[0]
        before, after = set(_WORDS(self._old(change, edit))), set(_WORDS(edit.text))
        added, dropped = after - before, before - after
        adds_lacking = bool(added) and added <= self._lacking
        drops_surplus = not self._surplus.isdisjoint(dropped)
        adds_foreign = not added <= self._right.keys()
        return 1.5 * adds_lacking + 0.5 * drops_surplus - 0.5 * adds_foreign

    def _edits(self, source: Source) -> Iterator[Edit]:
        hints, kinds = self._hints, self._hints.kinds
        sized = next((name for name in kinds if kinds[name] in SIZED and name in source.text), "")
        every = sorted([*usual_steps(kinds, sized), *hints.borrowed], key=lambda step: -step.rank)
        steps = list({step.text: step for step in every}.values())
        functions = [node for node in source.nodes if isinstance(node, ast.FunctionDef)]
        spared = {node for f in functions if f.name in hints.spared for node in ast.walk(f)}
        for node in [node for node in source.nodes if node not in spared][:MOST_NODES]:
            if isinstance(node, ast.expr):
                yield from expression_edits(source, node, kinds, hints.words)
                yield from step_edits(source, node, kinds, steps)
            elif isinstance(node, ast.stmt):
                yield from statement_edits(source, node, kinds)


def _in_use(tree: ast.Module) -> int:
    """How many names and constants can be reached, and go into a value that is read."""
    idle: set[ast.AST] = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        ends = [n for n, each in enumerate(function.body) if isinstance(each, ast.Return)]
        idle.update(*map(ast.walk, function.body[ends[0] + 1 :] if ends else []))
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
        for node in ast.walk(function):
            match node:
                case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)) if (
                    name not in read
                ):
                    idle.update(ast.walk(node))
    return sum(isinstance(n, ast.Name | ast.Constant) and n not in idle for n in ast.walk(tree))
