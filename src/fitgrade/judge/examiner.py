"""Gives the verdicts on exercises that have fixed tests."""

from functools import cached_property
from pathlib import PurePosixPath

from msgspec.structs import replace

from fitgrade.cases.recorded import Cases
from fitgrade.cases.reference import given_paths, hidden_paths
from fitgrade.cases.settings import graded_tests, tested_by_notebook
from fitgrade.cases.sitting import Paper, Sitting, Taken, names_read
from fitgrade.course.folder import Course
from fitgrade.course.tested import FixedTest, Tested
from fitgrade.judge import explain
from fitgrade.judge.attempt import Attempt
from fitgrade.judge.obstacles import doubts, obstacle
from fitgrade.judge.verdicts import Judged
from fitgrade.results.record import Status, Verdict, points
from fitgrade.sandbox.process import Hindered, TimedOut
from fitgrade.sandbox.protocol import Definition, Error
from fitgrade.sandbox.session import Stage
from fitgrade.submission.choose import Work
from fitgrade.submission.definitions import Kind, bindings_of
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.places import Alignment
from fitgrade.submission.statements import statements_of

Results = dict[FixedTest, Taken]


class Examiner:
    def __init__(self, course: Course, cases: Cases, work: Work, stage: Stage) -> None:
        self._course, self._cases, self._work, self._stage = course, cases, work, stage
        self._notebooks = tested_by_notebook(course)
        self._sat: dict[str, tuple[Paper, Results]] = {}
        self.protections: list[str] = []

    def judged(self, exercise: Tested) -> Judged:
        name = exercise.notebook.name
        blank = Verdict(status="passed", score=0, max_score=points(exercise.points))
        if name not in self._files:
            absent = f"{name} is not among the files that were handed in."
            return Judged(_worded(blank, "not-started", absent), attention=[absent])
        if name not in self._sat:
            self._sat[name] = self._sit(name)
        paper, results = self._sat[name]
        taken = {test: results[test] for test in exercise.tests if test in results}
        verdict = _with_code(blank, exercise, paper)
        verdict.score = points(_score(exercise, taken))
        judged = Judged(self._explained(verdict, exercise, paper, taken))
        judged.notes.extend(_notes(exercise, taken))
        if self._files[name][1:] and verdict.score < verdict.max_score:
            graded, other = self._files[name][:2]
            judged.attention.append(f"{other} may hold answers too. {graded} counts.")
        for test, each in taken.items():
            if each.problem and verdict.score < verdict.max_score:
                _add_obstacles(judged, exercise, each, is_hidden=test.hidden)
        return judged

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """For each of the course's notebooks, the student's files that may be it, best first."""
        if self._work.live:  # a kernel's history, whose name and order tell nothing
            return dict.fromkeys(self._notebooks, list(self._work.sources)[:1])
        ranked: dict[str, list[tuple[int, bool, float, str]]] = {}
        for file in self._work.sources:
            is_named, likeness, started, name = max(self._fit(file, n) for n in self._notebooks)
            if is_named or likeness > 0.2 or started or len(self._notebooks) == 1:
                ranked.setdefault(name, []).append((started, is_named, likeness, file))
        return {
            name: [fit[-1] for fit in sorted(fits, reverse=True) if fit[0] or fit == max(fits)]
            for name, fits in ranked.items()
        }

    def _fit(self, file: str, name: str) -> tuple[bool, float, int, str]:
        cells, outline = self._work.sources[file], self._cases.settings[name].outline
        own = [] if cells[0].number is None else all_cells(self._work.files[file])
        bindings = bindings_of(statements_of(cells))
        names = {each for exercise in self._notebooks[name] for each in _names(exercise)}
        kinds = [{binding.kind for binding in bindings.get(each, [])} for each in names]
        started = sum(bool(some - {Kind.STUB}) for some in kinds)
        likeness = len(Alignment(outline, own).pairs) / len(outline.cells)
        return PurePosixPath(file).name == name, round(likeness, 1), started, name

    def _sit(self, name: str) -> tuple[Paper, Results]:
        """Only a process that has met no hidden test has a say in the feedback."""
        exercises, setting = self._notebooks[name], self._cases.settings[name]
        paper = Paper(self._work, self._files[name][0], setting, self._stage, self._ids(name))
        every = [(exercise, test) for exercise in exercises for test in exercise.tests]
        if not any(test.hidden for _, test in every):
            return paper, self._take(paper, every)
        results = self._take(paper, graded_tests(exercises))
        failed = {e for e, test in every if test in results and results[test].problem}
        public = [(e, test) for e, test in every if not test.hidden]
        for test, taken in results.items():
            if not test.hidden and isinstance(taken.problem, TimedOut):  # it would be as slow again
                taken.troubles = []
                public = [pair for pair in public if pair[1] is not test]
        doubted = [t for e, t in public if e in failed and (t.is_preview or results[t].problem)]
        if doubted:
            again = self._take(paper, public)
            results |= {test: again[test] for test in doubted}
        return paper, results

    def _ids(self, name: str) -> list[str]:
        return [exercise.id for exercise in self._notebooks[name]]

    def _take(self, paper: Paper, tests: list[tuple[Tested, FixedTest]]) -> Results:
        given = given_paths(self._course, self._stage.wanted, {})
        is_hidden = any(test.hidden for _, test in tests)
        sitting = Sitting(paper, given | (hidden_paths(self._course) if is_hidden else {}))
        with self._course.disk.among_given():
            results = sitting.take(tests)
        self.protections = self.protections or sitting.session.protections
        return results

    def _explained(
        self, verdict: Verdict, exercise: Tested, paper: Paper, taken: Results
    ) -> Verdict:
        if verdict.score == verdict.max_score:
            if self._cases.exercises[exercise.id].has_hidden:
                return _worded(verdict, "passed", "So far. More is checked after you hand it in.")
            return verdict
        failed = {test: each for test, each in taken.items() if each.problem}
        if not verdict.score and _is_untouched(exercise, paper):
            return _worded(verdict, "not-started", "Not started.")
        if not failed:
            return _worded(verdict, "failed", "Its test gives it part of the points.")
        test = next((test for test in failed if not test.hidden), None)
        if test is None:
            is_late = any(isinstance(each.problem, TimedOut) for each in failed.values())
            return _worded(verdict, "timed-out" if is_late else "failed", "It fails a hidden test.")
        problem = failed[test].problem
        rows = [("test", line)] if (line := self._line(test, failed[test])) else []
        rows += [("hint", test.hint)] if test.hint else []
        verdict.hint = test.hint
        if not isinstance(problem, Error):
            status: Status = "timed-out" if isinstance(problem, TimedOut) else "crashed"
            return _worded(verdict, status, f"It {problem}.", rows)
        if problem.kind == "AssertionError" and not problem.label:
            return _worded(verdict, "failed", problem.text.strip()[:500] or "A test fails.", rows)
        status = "crashed" if failed[test].is_students_error else "failed"
        return _worded(verdict, status, problem.summary, explain.locate(problem) + rows)

    def _line(self, test: FixedTest, taken: Taken) -> str:
        if test.is_inside:
            return str(test.function().code).strip()[:600]
        lines = self._course.files[test.function.__code__.co_filename].splitlines()
        return lines[taken.line - 1].decode(errors="replace").strip()[:300] if taken.line else ""


def _score(exercise: Tested, taken: Results) -> float:
    """A test that returns a number, from 0 up to the points, earns that many."""
    has_hidden = any(test.hidden for test in taken)
    counted = {t: each for t, each in taken.items() if not (t.is_preview and has_hidden)}
    numbers = [each.number for each in counted.values() if each.number is not None]
    earned = exercise.earned({test for test, each in counted.items() if each.problem})
    return min([earned, *(number for number in numbers if number >= 0)])


def _names(exercise: Tested) -> list[str]:
    return sorted({name for test in exercise.tests for name in names_read(test)})


def _is_untouched(exercise: Tested, paper: Paper) -> bool:
    """Whether a name that it tests is nowhere more than a stub."""
    bindings = paper.program.bindings
    names = [n for test in exercise.tests if not test.is_inside for n in test.parameters]
    unwritten = [n for n in names if n in bindings or n not in paper.program.writers]
    return any(all(b.kind is Kind.STUB for b in bindings.get(name, [])) for name in unwritten)


def _with_code(verdict: Verdict, exercise: Tested, paper: Paper) -> Verdict:
    statements = paper.slice(_names(exercise), paper.position(exercise.id)).statements
    if not statements:
        return verdict
    code = "\n".join(dict.fromkeys(statement.text for statement in statements))[-10_000:]
    return replace(verdict, code=code, file=statements[-1].cell.label, line=statements[-1].line)


def _notes(exercise: Tested, taken: Results) -> list[str]:
    notes = []
    if any(test.is_inside for test in taken):
        notes.append(
            f"A test of {exercise.id} ran in the student's own process, where its result could "
            "be forged."
        )
    if any(each.was_moved for each in taken.values()):
        notes.append(f"{exercise.id} is right with code that stands elsewhere in the notebook.")
    for each in (each for test, each in taken.items() if not test.hidden):
        roots = [error.cause or error for error in each.troubles]
        notes += [f"{error.place}: {error.summary.rstrip('.')}." for error in roots[:3]]
    return notes


def _add_obstacles(judged: Judged, exercise: Tested, taken: Taken, is_hidden: bool) -> None:
    """Whatever makes the failure ours, or may."""
    error = taken.problem if isinstance(taken.problem, Error) else None
    denials = [each for each in taken.troubles if each.denial]
    result = Attempt(Definition(started=True, error=error), [], troubles=taken.troubles)
    result.denials = denials
    judged.attention.extend(doubts(exercise, result))
    found = obstacle(exercise, result)
    if isinstance(taken.problem, Hindered):
        found = f"{exercise.id} could not be judged: it {taken.problem}."
    if found:
        # Students are shown the cause, and their process could have put a hidden test into it.
        vague = f"{exercise.id} could not be judged: a hidden test met a limit or lacks a package."
        judged.obstacles.append(vague if is_hidden else found)
        judged.attention.append(found)
        if error and error.missing and not is_hidden:
            judged.missing_packages.append(error.missing)


def _worded(
    verdict: Verdict, status: Status, summary: str, rows: explain.Rows | None = None
) -> Verdict:
    message = explain.lay_out(summary, rows or [])
    return replace(verdict, status=status, summary=summary.partition("\n")[0], message=message)
