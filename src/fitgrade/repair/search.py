"""Looks for the smallest change that passes the cases. Its budget is a count, so it repeats."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fitgrade.repair.edits import SIZED, Kinds, expression_edits, step_edits
from fitgrade.repair.source import Edit, Source, applied, trimmed
from fitgrade.repair.statements import statement_edits
from fitgrade.repair.steps import Step, usual_steps

MOST_RUNS = 900  # of one candidate on one case
MOST_STEPS = 400_000  # lines of the student's, and calls of any Python function
SINGLE_SHARE = 0.6  # of the budget, before second edits are tried
SAMPLE = 8  # cases by which a candidate's progress is told
MOST_BASES = 4  # first edits that are given a second
MOST_DROPPED = 0.4  # of a statement at the top level


class Change(NamedTuple):
    """One edit of one of the statements, or the same edit at each place where it fits."""

    rank: float
    statement: int
    edits: tuple[Edit, ...]


class Result(NamedTuple):
    passed: bool
    steps: int
    crash: tuple[int, int] | None = None  # the statement, and the line within it


@dataclass
class Observed:
    """What the student's code did on its smallest failing case."""

    lines: set[tuple[int, int]] = field(default_factory=set)  # as in a Result
    kinds: Kinds = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    crash: tuple[int, int] | None = None
    borrowed: list[Step] = field(default_factory=list)  # from the reference, if it is at hand
    spared: set[str] = field(default_factory=set)  # the functions that are other answers


Run = Callable[[list[str], int], Result]
"""Runs these statements in the place of the student's, and then the case with this number."""


class Search:
    def __init__(self, sources: list[Source], seen: Observed, run: Run, cases: dict[int, bool]):
        """`cases` says which ones the student passes. The smallest that they fail is first."""
        self._sources, self._seen, self._run, self._passed = sources, seen, run, cases
        self._order = list(cases)  # a case that rules out a candidate moves forward
        failed = [case for case in cases if not cases[case]][: SAMPLE // 2]
        self._sample = failed + [case for case in cases if case not in failed][: SAMPLE // 2]
        self._tried = {tuple(source.text for source in sources)}
        self.runs = self.steps = 0

    def repairs(self) -> Iterator[list[Change]]:
        """Each candidate that passes all the cases, the likeliest first."""
        changes = self._changes()
        waiting = iter(sorted(changes, key=lambda change: self._rank(change, self._seen.crash)))
        bases: list[tuple[int, float, Change, int, Result]] = []
        for change in waiting:
            if (failure := self._try([change], self._sample[0])) is None:
                yield [change]
            elif progress := self._progress(change, *failure):
                bases.append((-progress, change.rank, change, *failure))
            if bases and self._spent() > SINGLE_SHARE or self._spent() > 1:
                break
        later = [(self._rank(change, None), [change], self._sample[0]) for change in waiting]
        for place, (*_, base, case, result) in enumerate(sorted(bases)[:MOST_BASES]):
            for change in (each for each in changes if not self._overlap(base, each)):
                later.append(
                    (self._rank(change, result.crash, False) + place, [base, change], case)
                )
        for _, candidate, case in sorted(later):
            if self._spent() > 1:
                return
            if self._try(candidate, case) is None:
                yield candidate

    def texts(self, candidate: list[Change]) -> list[str]:
        texts = [source.text for source in self._sources]
        for index in {change.statement for change in candidate}:
            edits = [edit for c in candidate if c.statement == index for edit in c.edits]
            edits = [trimmed(texts[index], edit) for edit in edits] if candidate[1:] else edits
            texts[index] = applied(texts[index], edits)
        return texts

    def _spent(self) -> float:
        return max(self.runs / MOST_RUNS, self.steps / MOST_STEPS)

    def _try(self, candidate: list[Change], first: int) -> tuple[int, Result] | None:
        """The first case that it fails, and how."""
        texts = self.texts(candidate)
        if tuple(texts) in self._tried:
            return first, Result(False, 0, self._seen.crash)
        self._tried.add(tuple(texts))
        for count, case in enumerate([first, *(case for case in self._order if case != first)]):
            if not (result := self._result(texts, case)).passed:
                if count:
                    self._order.remove(case)
                    self._order.insert(0, case)
                return case, result
            if count == 2 * SAMPLE:
                break
        return None

    def _result(self, texts: list[str], case: int) -> Result:
        result = self._run(texts, case)
        self.runs, self.steps = self.runs + 1, self.steps + result.steps
        return result

    def _progress(self, change: Change, case: int, result: Result) -> int:
        """An edit may be half of a repair if it mends the first case, or gets past a crash."""
        if case == self._sample[0]:
            crash = self._seen.crash
            return int(crash in self._lines(change) and (not result.crash or result.crash > crash))
        if self._passed[case]:
            return 0
        texts = self.texts([change])
        return 2 + sum(
            self._result(texts, each).passed for each in self._sample[1:] if each != case
        )

    def _lines(self, change: Change) -> list[tuple[int, int]]:
        source = self._sources[change.statement]
        return [(change.statement, source.line_at(edit.start)) for edit in change.edits]

    def _rank(self, change: Change, crash: tuple[int, int] | None, first: bool = True) -> float:
        lines = self._lines(change)
        return change.rank - (crash in lines) + 5 * (first and self._seen.lines.isdisjoint(lines))

    def _overlap(self, one: Change, other: Change) -> bool:
        if one.statement != other.statement:
            return False
        text = self._sources[one.statement].text
        pairs = ((trimmed(text, a), trimmed(text, b)) for a in one.edits for b in other.edits)
        return any(a.start < b.end and b.start < a.end or a[:2] == b[:2] for a, b in pairs)

    def _changes(self) -> list[Change]:
        changes = []
        for index, source in enumerate(self._sources):
            alike: dict[tuple[str, str], dict[int, Edit]] = defaultdict(dict)
            for edit in _edits(source, self._seen):
                old = source.text[edit.start : edit.end]
                if len(old) - len(edit.text) <= max(30, MOST_DROPPED * len(source.text)):
                    changes.append(Change(edit.rank, index, (edit,)))
                    alike[old, edit.text][edit.start] = edit
            for (old, _), same in alike.items():
                if old and 1 < len(same) <= 4:
                    rank = max(edit.rank for edit in same.values()) + 1.5
                    changes.append(Change(rank, index, tuple(same.values())))
        return changes


def _edits(source: Source, seen: Observed) -> Iterator[Edit]:
    kinds = seen.kinds
    sized = next((name for name in kinds if kinds[name] in SIZED and name in source.text), "")
    steps = list({s.text: s for s in [*usual_steps(kinds, sized), *seen.borrowed]}.values())
    others = [n for n in source.nodes if isinstance(n, ast.FunctionDef) and n.name in seen.spared]
    spared = {node for other in others for node in ast.walk(other)}
    for node in (node for node in source.nodes if node not in spared):
        if isinstance(node, ast.expr):
            yield from expression_edits(source, node, kinds, seen.words)
            yield from step_edits(source, node, kinds, steps)
        elif isinstance(node, ast.stmt):
            yield from statement_edits(source, node, seen.kinds)
