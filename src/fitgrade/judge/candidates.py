"""Tries edits of one wrong answer on its public cases, in a run that makes no verdict."""

import ast
import copy
import dataclasses
import re

from msgspec.structs import replace

from fitgrade import wire
from fitgrade.cases.fixed_tests import key_of
from fitgrade.cases.recorded import Transcript
from fitgrade.course.exercise import Exercise
from fitgrade.course.tested import Tested
from fitgrade.judge.attempt import Attempt, check_cases
from fitgrade.judge.runs import Runs, Task
from fitgrade.judge.sessions import Sessions
from fitgrade.repair.search import MOST_STEPS, Line, Result
from fitgrade.sandbox import protocol as p
from fitgrade.sandbox.process import Stopped
from fitgrade.sandbox.session import BatchOptions
from fitgrade.submission.answers import Answer, Answers, Place
from fitgrade.submission.excerpts import mentioned
from fitgrade.submission.statements import DEFINITIONS, IMPORTS, Statement

LEAST_STEPS, FIRST_STEPS = 3000, 2_000_000  # allowed to a case; the first may import a library
SECONDS = 0.5  # for a call that hangs in a library, where no steps are counted
MOST_CELLS = 4  # that are run again for each candidate
_SHOWS = re.compile(r"(print|display|[\w.]*check)\(|[^(]*$")


class Candidates:
    """`statements` are run for each one. Any request may raise Stopped."""

    def __init__(self, runs: Runs, sessions: Sessions, exercise: Exercise, result: Attempt) -> None:
        self._runs, self._answers = runs, runs.pauses.answers
        self._exercise, self._answer = copy.copy(exercise), runs.pauses.answer(exercise)
        self._exercise.forbid = ()  # that watch needs the trace too, and confirming will keep it
        self.defines = all(_defines(each, runs) for each in self._answer.statements)
        self.statements, place = self._answer.statements, result.place
        if not self.defines:
            self.statements = _cell_of(self._answers, self._answer)
            place = Place((self._answer.file,), self.statements[0].index)
        or_later = self.defines and not isinstance(exercise, Tested)
        task = Task(exercise, 0, result.stand_ins, "public")
        self._session = runs.paused(sessions, task, place, or_later)
        self._cells = runs.cells(task, Place(place.files, self.statements[-1].index + 1))
        self._tests = sessions.fixed_tests(self._session)
        self._trials = [] if isinstance(exercise, Tested) else list(runs.cases.trials(exercise))
        for failure in result.failures:  # a candidate mostly leads a check where the student did
            steps, answers = failure.case.student.steps, failure.case.student.answers
            if b"" in answers:
                taken = Transcript(steps, [each or wire.NOTHING for each in answers])
                self._trials[failure.index] = failure.check, replace(failure.case, student=taken)
        self._most_steps, self._seconds = FIRST_STEPS, self._session.limits.call_seconds

    def observe(self, case: int) -> tuple[Result, p.Tried]:
        """Runs the student's own code, and adds the definitions that it uses to `statements`."""
        self.run([each.text for each in self.statements], [case])
        self._most_steps = MOST_STEPS // 2 if self.defines else FIRST_STEPS
        first = self.run([each.text for each in self.statements], [case], observes=True)
        report = self._try([], 0)
        self._add_helpers(report.lines)
        is_endless = report.steps >= self._most_steps
        self._most_steps = LEAST_STEPS + (0 if is_endless else 5 * report.steps)
        self._seconds = SECONDS
        return first, report

    def run(self, texts: list[str], cases: list[int], observes: bool = False) -> Result:
        room = len(cases) ** 2 if cases[1:] else 1  # the last cases are the largest
        problems: dict[int, object]
        try:
            report = self._try(texts, min(room * self._most_steps, 5 * FIRST_STEPS), observes)
            problems = {cases[0]: report.error} if report.error else self._problems(cases)
        except Stopped as stopped:
            self._session.close()
            report, problems = p.Tried(), {cases[0]: stopped}
        problem = next(iter(problems.values()), None)
        if any(isinstance(each, Stopped) for each in problems.values()):
            return Result(list(problems), is_stopped=True)
        if isinstance(problem, p.Error):
            crash = self.line_of(problem.label, problem.line) if problem.label else None
            crash = (-1, 0) if "SyntaxError" in (problem.kind, *problem.bases) else crash
            return Result(list(problems), report.steps, crash, problem.name)
        return Result(list(problems), report.steps)

    def line_of(self, label: str, line: int) -> Line | None:
        for index, each in enumerate(self.statements):
            if line in each.lines and self._label(each) == label:
                return index, line - each.line + 1
        return None

    def _try(self, texts: list[str], most_steps: int, observes: bool = False) -> p.Tried:
        statements = list(map(self._to_run, self.statements, texts))
        deadline = self._session.deadline(self._seconds, "one edit")
        request = p.Try(statements, most_steps, self.defines, observes)
        report: p.Tried = self._session.exchange(request, p.Tried, deadline)
        return report

    def _to_run(self, statement: Statement, text: str) -> p.CellToRun:
        if self.defines:
            return p.CellToRun(self._label(statement), text, statement.line)
        cell, end = self._cells[statement.index], statement.node.end_lineno
        is_first = statement is next(s for s in self.statements if s.index == statement.index)
        values = tuple(v for v in cell.values if v.line == end and v.name not in self._answer.names)
        seed = cell.seed if is_first else None
        return replace(cell, source=text, line=statement.line, seed=seed, values=values)

    def _problems(self, cases: list[int]) -> dict[int, object]:
        if isinstance(self._exercise, Tested):
            return self._failed_test(self._exercise, cases)
        some = [(index, *self._trials[index]) for index in cases]
        if len(some) == 1:  # a check that forgives a few misses would forgive this one
            some = [(n, dataclasses.replace(check, may_miss=0), case) for n, check, case in some]
        options = BatchOptions(call_seconds=self._seconds)
        failures = check_cases(self._session, self._exercise, some, self._trials, options, {})
        return {failure.index: failure.problem for failure in failures}

    def _failed_test(self, exercise: Tested, cases: list[int]) -> dict[int, object]:
        trusted = self._runs.cases.settings[exercise.notebook.name].with_operators
        for case in cases:
            test = exercise.tests[case]
            is_trusted = key_of(exercise, test) in trusted
            outcome = self._tests.take(exercise, test, is_trusted, self._seconds)
            if outcome.problem or (outcome.number is not None and outcome.number < exercise.points):
                return {case: outcome.problem}
        return {}

    def _add_helpers(self, lines: set[tuple[str, int]]) -> None:
        """What ran, less the other answers and the course's own code."""
        others = self._answers.wanted.names - set(self._answer.names)
        found = {
            each
            for parsed in map(self._answers.parsed, self._answers.work.sources)
            for each in parsed.statements
            if _defines(each, self._runs) and each.binds.isdisjoint(others)
            if any((self._label(each), n) in lines for n in each.lines)
        }
        new = sorted(found - set(self.statements), key=lambda s: (s.cell.file, s.index, s.line))
        self.statements = new + self.statements

    def _label(self, statement: Statement) -> str:
        return self._runs.pauses.label(statement.cell)


def _defines(statement: Statement, runs: Runs) -> bool:
    node = statement.node
    is_lambda = isinstance(getattr(node, "value", None), ast.Lambda)
    return (
        isinstance(node, DEFINITIONS)
        or is_lambda
        or bool(statement.sets & runs.cases.wanted.functions)
    )


def _cell_of(answers: Answers, answer: Answer) -> list[Statement]:
    """The statements of the answer's cell, and of those right above it that prepare it."""
    parsed, last = answers.parsed(answer.file), answer.statements[-1].index
    others = answers.wanted.names - set(answer.names)
    needed = mentioned(parsed, answer.statements, others)
    cells = {each.index for each in needed if not parsed.is_handed_out(each)}
    cells -= {s.index for s in parsed.statements if s.binds & others or isinstance(s.node, IMPORTS)}
    first = last
    while first - 1 in cells and (last - first + 1 < MOST_CELLS or not parsed.is_notebook):
        first -= 1
    within = [each for each in parsed.statements if first <= each.index <= last]
    return [s for s in within if not (isinstance(s.node, ast.Expr) and _SHOWS.match(s.text))]
