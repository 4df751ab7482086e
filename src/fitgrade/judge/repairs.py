"""Finds the smallest change that makes a wrong answer right, and confirms it by the real checks."""

import ast
import contextlib
import dataclasses
import re
import traceback
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from fitgrade.cases.pauses import Pauses
from fitgrade.course.exercise import Exercise
from fitgrade.course.questions import Choice
from fitgrade.course.tested import Tested
from fitgrade.judge.attempt import Attempt
from fitgrade.judge.candidates import Candidates
from fitgrade.judge.credit import Credits
from fitgrade.judge.explain import worded
from fitgrade.judge.runs import Runs
from fitgrade.judge.sessions import Sessions
from fitgrade.judge.verdicts import Judged
from fitgrade.repair.lines import line_edits, look_at
from fitgrade.repair.search import Search, SearchHints
from fitgrade.repair.source import Source
from fitgrade.repair.steps import borrowed_steps, renamed
from fitgrade.results.record import LineEdit, Verdict
from fitgrade.sandbox.process import Stopped
from fitgrade.submission.choose import Work
from fitgrade.submission.excerpts import mentioned, statements_behind
from fitgrade.submission.reading import read_cell
from fitgrade.submission.statements import IMPORTS, Statement

MOST_CONFIRMED = 2  # candidates that are given a whole run
MOST_BORROWED = 30  # steps from one statement of the reference
LONGEST_CODE = 20_000  # characters
PATIENCE = 3  # seconds. A `check` does not run slower cells again, only to find a line.
_RIGHT_CODE = WeakKeyDictionary[Exercise, tuple[list[str], list[str]]]()  # read once for a class


class Repairs:
    def __init__(
        self, runs: Runs, credits: Credits, sessions: Sessions, judge_of: Callable[..., Any]
    ) -> None:
        """`judge_of` makes a judge of other work, like the one that these belong to."""
        self._runs, self._credits, self._judge_of = runs, credits, judge_of
        self._answers, self._graded = runs.pauses.answers, sessions

    def with_line(self, exercise: Exercise, judged: Judged) -> Judged:
        """Whatever goes wrong in the search, the verdict stands. A fault of ours is reported."""
        try:
            repair = self.find(exercise)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1].name
            fault = f"The search for a line in {exercise.id} failed: {type(error).__name__}"
            attention = [*judged.attention, f"{fault} in {place}. The score is not affected."]
            return dataclasses.replace(judged, attention=attention)
        return dataclasses.replace(judged, verdict=_with_repair(judged.verdict, repair))

    def find(self, exercise: Exercise) -> list[LineEdit]:
        result = self._credits.credit(exercise).attempt
        if not result or not self._is_worth_it(exercise, result):
            return []
        with (
            contextlib.closing(self._graded.apart(self._answers.work)) as sessions,
            contextlib.suppress(Stopped, RecursionError),  # the student's cells, or their depth
            self._runs.course.disk.among_given(),
        ):
            candidates = Candidates(self._runs, sessions, exercise, result)
            found = islice(self._search(exercise, result, candidates), MOST_CONFIRMED)
            return next((each for each in found if self._confirms(exercise, result, each)), [])
        return []

    def _is_worth_it(self, exercise: Exercise, result: Attempt) -> bool:
        statements = self._runs.pauses.answer(exercise).statements
        # Of an answer that is only typed in, a line would tell that the right one is near.
        nodes = [node for each in statements for node in ast.walk(each.node)]
        is_computed = any(isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load) for n in nodes)
        is_slow = self._answers.work.live and self._graded.budget.seconds > PATIENCE
        is_barred = isinstance(exercise, Choice) or result.is_secret or result.takes_shortcut
        is_broken = any(each.broken for each in statements)
        has_lead = bool(_cases(self._runs, exercise, result)[0])
        return is_computed and has_lead and not (is_slow or is_barred or is_broken)

    def _search(
        self, exercise: Exercise, result: Attempt, candidates: Candidates
    ) -> Iterator[list[LineEdit]]:
        failed, passed = _cases(self._runs, exercise, result)
        first, seen = candidates.observe(failed[0])
        statements, answer = candidates.statements, self._runs.pauses.answer(exercise)
        code = "\n".join(each.text for each in statements)
        if not first.failed or len(code) > LONGEST_CODE:
            return
        try:
            sources = [Source(each.text) for each in statements]
        except SyntaxError:  # as for a cell that is indented as a whole
            return
        # A function may take what its own text names. A variable may take any above it.
        parsed = self._answers.parsed(answer.file)
        named = {"np", *re.findall(r"\w+", code), *([] if candidates.defines else parsed.bindings)}
        kinds = {name: kind for name, kind in seen.kinds.items() if name in named}
        columns = [column for name in kinds for column in seen.columns.get(name, [])]
        lines = {line for place in seen.lines if (line := candidates.line_of(*place))}
        hints = SearchHints(first, lines, kinds, list(dict.fromkeys(columns)))
        self._borrow(hints, exercise, statements)
        methods = self._runs.cases.wanted.methods.get(exercise.name, [])
        hints.spared = set(methods) - {exercise.id.partition(".")[2]}
        for changes in Search(sources, hints, candidates.run, failed, passed).repairs():
            yield [
                line
                for index, each in enumerate(statements)
                if (edits := [e for c in changes if c.statement == index for e in c.edits])
                for line in line_edits(sources[index], edits, each.cell.label, each.line)
            ]

    def _borrow(self, hints: SearchHints, exercise: Exercise, statements: list[Statement]) -> None:
        if not self._runs.course.has_reference:
            return
        if exercise not in _RIGHT_CODE:
            _RIGHT_CODE[exercise] = _right_code(self._graded.solutions, exercise)
        texts, parameters = _RIGHT_CODE[exercise]
        own = _parameters(_function(exercise, statements))
        names = dict(zip(parameters, own, strict=False))
        hints.right = renamed("\n".join(texts), names)
        for text in texts:
            hints.borrowed += islice(borrowed_steps(text, names, set(hints.kinds)), MOST_BORROWED)

    def _confirms(self, exercise: Exercise, result: Attempt, repair: list[LineEdit]) -> bool:
        """The edited work is judged as any other, and must lose nothing that it had."""
        work = _edited(self._answers.work, repair)
        if not work:
            return False
        sessions, others = self._graded.apart(work), self._dependents(exercise, repair)
        sessions.budget.timed_out.discard(exercise.id)
        ids = [each.id for each in [exercise, *others]]
        with self._judge_of(work, only=ids, sessions=sessions) as judge:
            credit = judge.credits.credit(exercise)
            is_right = credit.attempt and credit.attempt.passes(exercise)
            if not is_right or not result.stand_ins.issuperset(credit.fixed):
                return False
            if credit.attempt.ran_on_no_variation:
                return False
            failed = (each for each in others if not judge.credits.passes_alone(each.id))
            is_harmless = not any(self._must_pass(each, exercise) for each in failed)
            return is_harmless and judge.judge_part(exercise).verdict.status == "passed"

    def _must_pass(self, other: Exercise, exercise: Exercise) -> bool:
        """If it did before; or if it only tests the same answer, since fixed tests are few."""
        names, own = (set(self._runs.pauses.answer(each).names) for each in (other, exercise))
        return (isinstance(exercise, Tested) and names <= own) or self._credits.passes_alone(
            other.id
        )

    def _dependents(self, exercise: Exercise, repair: list[LineEdit]) -> list[Exercise]:
        """The other answers that mention, however indirectly, what an edited statement sets."""
        edited = {
            name
            for file in self._answers.work.sources
            for each in self._answers.parsed(file).statements
            if any(e.file == each.cell.label and e.line in each.lines for e in repair)
            for name in each.sets
        }
        found = []
        for other in self._runs.course.exercises.values():
            if other.checks and other.id not in {exercise.id, *self._graded.budget.timed_out}:
                answer = self._runs.pauses.answer(other)
                behind = statements_behind(self._answers, answer)
                words = {*answer.names, *re.findall(r"\w+", " ".join(s.text for s in behind))}
                found += [other] if answer.is_started and words & edited else []
        return found


def _with_repair(verdict: Verdict, repair: list[LineEdit]) -> Verdict:
    """The line comes after the evidence, and before any advice."""
    if not repair:
        return verdict
    rows = verdict.rows[1:]
    advice = (n for n, (label, _) in enumerate(rows) if label in ("hint", "breaks", "try it"))
    rows.insert(next(advice, len(rows)), ("look at", look_at(repair, verdict.file or "")))
    return worded(replace(verdict, repair=repair), verdict.status, verdict.summary, rows)


def _cases(runs: Runs, exercise: Exercise, result: Attempt) -> tuple[list[int], list[int]]:
    """The public ones on the given data that it fails, and passes, with the smallest first."""
    if isinstance(exercise, Tested):
        public = {n: test for n, test in enumerate(exercise.tests) if not test.hidden}
        failed = {n for n, test in public.items() if test in result.failed_checks}
        failed |= {
            n for n, t in public.items() if getattr(result.tests.get(t), "number", None) is not None
        }
        order = list(public)
    else:
        trials = runs.cases.trials(exercise)
        failed = {failure.index for failure in result.failures}
        order = [
            n for n, (check, case) in enumerate(trials) if not check.hidden and not case.variation
        ]
        order.sort(key=lambda n: (trials[n][0] is not trials[0][0], len(trials[n][1].arguments)))
    return [n for n in order if n in failed], [n for n in order if n not in failed]


def _right_code(solutions: Pauses, exercise: Exercise) -> tuple[list[str], list[str]]:
    """The reference's statements, and the parameters of its function."""
    answer, wanted = solutions.answer(exercise), solutions.answers.wanted
    parsed = solutions.answers.parsed(answer.file)
    right = mentioned(parsed, answer.statements, wanted.names - wanted.functions)
    function = _function(exercise, right)
    nodes = [function] if function and "." in exercise.id else [each.node for each in right]
    return [_body(node) for node in nodes if not isinstance(node, IMPORTS)], _parameters(function)


def _body(node: ast.stmt) -> str:
    if not isinstance(node, ast.FunctionDef):
        return ast.unparse(node)
    return "\n".join(map(ast.unparse, node.body[1:] if ast.get_docstring(node) else node.body))


def _function(exercise: Exercise, statements: list[Statement]) -> ast.FunctionDef | None:
    name = exercise.id.rpartition(".")[2]
    nodes = [node for each in statements for node in ast.walk(each.node)]
    found = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == name]
    return found[-1] if found else None


def _parameters(function: ast.FunctionDef | None) -> list[str]:
    return [each.arg for each in function.args.args] if function else []


def _edited(work: Work, repair: list[LineEdit]) -> Work | None:
    """None if a line is not as the student typed it, which is so of one with a magic."""
    sources = {file: list(cells) for file, cells in work.sources.items()}
    waiting = list(repair)
    for cells in sources.values():
        for index, cell in enumerate(cells):
            lines = cell.source.split("\n")
            own = [
                e for e in repair if e.file == cell.label and lines[e.line - 1 :][:1] == [e.before]
            ]
            for edit in own:
                lines[edit.line - 1] = edit.after
                waiting.remove(edit)
            cells[index] = read_cell(cell.file, cell.number, "\n".join(lines)) if own else cell
    return None if waiting or not repair else dataclasses.replace(work, sources=sources)
