"""The runs of one submission. An answer is tested at its place and, if it fails, at the end."""

import heapq
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from fitgrade.cases.fixed_tests import TestOutcome, key_of
from fitgrade.cases.pauses import Pauses, Replacement
from fitgrade.cases.recorded import Cases, Trial
from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.course.tested import FixedTest, Tested
from fitgrade.judge.attempt import Attempt, Failure, Numbered, Values, check_cases
from fitgrade.judge.sessions import Purpose, Sessions
from fitgrade.sandbox.process import Stopped
from fitgrade.sandbox.protocol import Answer, Ask, CallBack, CellToRun, Error
from fitgrade.sandbox.session import BatchOptions, Responder, Session, refuse
from fitgrade.submission.answers import Place
from fitgrade.submission.excerpts import code_of

# With these, code can reach a function without naming it.
_INDIRECT = "exec eval globals locals vars getattr attrgetter __dict__ __import__ importlib modules"
_KEEPS_ITS_WORK = re.compile(r"cache|\bglobal |\bnot in |\n\s+(import|from) ")


@dataclass(frozen=True)
class Task:
    """An exercise's checks on one variation of the data."""

    exercise: Exercise
    variation: int = 0
    helpers: frozenset[str] = frozenset()  # the failed exercises that this run replaces
    purpose: Purpose = "all"


class Runs:
    def __init__(self, course: Course, cases: Cases, pauses: Pauses, sessions: Sessions) -> None:
        self.course, self.cases, self.pauses, self._sessions = course, cases, pauses, sessions
        self.code = cache(lambda exercise: code_of(pauses.answers, pauses.answer(exercise)))
        self._trials = cache(cases.trials)

    def attempts(
        self, exercises: Iterable[Exercise], helpers: frozenset[str] = frozenset()
    ) -> dict[Exercise, Attempt]:
        """With `helpers`, right answers take the place of those failed ones."""
        tasks = [Task(exercise, 0, helpers) for exercise in exercises]
        given = self._undisturbed(tasks)
        varied: dict[Task, list[Attempt]] = {task: [] for task in tasks}
        waiting = {task: self._variations(task, given[task]) for task in tasks}
        while due := [(t, replace(t, variation=v)) for t in tasks for v in waiting[t].pop(0)]:
            found = self._undisturbed([task for _, task in due])
            for task, own in due:
                if not _has_crashed(found[own], given[task]):
                    varied[task].append(found[own])
            for task in tasks:  # a spare variation is only for an answer that has run on none
                waiting[task] = waiting[task] if waiting[task] and not varied[task] else [[]]
        return {task.exercise: self._joined(task, given[task], varied[task]) for task in tasks}

    def fails_at_first(self, exercise: Exercise) -> bool:
        """On the given data, and with no further run."""
        tasks = [Task(each) for each in dict.fromkeys([*self.tested_above([exercise]), exercise])]
        return not self._in_order(tasks)[Task(exercise)].passes(exercise)

    def try_case(self, exercise: Exercise, result: Attempt, trial: Trial) -> Failure | None:
        """One more case, where that attempt was made."""
        task = Task(exercise, 0, result.stand_ins, "public" if _is_hidden(exercise) else "all")
        failures = self._attempt(task, result.place, [(0, *trial)], [], remembers=False).failures
        return failures[0] if failures else None

    def paused(self, sessions: Sessions, task: Task, place: Place, or_later: bool) -> Session:
        """A run that makes no verdict, ready for the task's cases: a retired one, or a new one."""
        functions, exercise = self._replaced(task)[0], task.exercise
        retired = self._sessions.retired(place, bool(task.helpers)) if or_later else None
        session = retired or sessions.session(place, 0, task.purpose, bool(task.helpers))
        session.respond = sessions.fixed_tests(session).responder(
            self._reference_responder(task, Attempt())
        )
        own = {exercise.id, *self.pauses.answer(exercise).names}
        cells = retired.progress.cells if retired else self.cells(task, place)
        session.pause(cells, self.pauses.select(exercise, place, functions - own))
        return session

    def cells(self, task: Task, place: Place) -> list[CellToRun]:
        return self.pauses.cells(place, *self._replaced(task))

    def _variations(self, task: Task, given: Attempt) -> list[list[int]]:
        """Those that it must take, and then each spare one."""
        if not self._has_variations(task, given):
            return [[]]
        cases = [case for _, case in self._trials(task.exercise) if case.variation]
        needed = sorted({case.variation for case in cases if not case.is_spare})
        spare = dict.fromkeys(case.variation for case in cases if case.variation not in needed)
        return [needed, *([each] for each in spare if given.earned(task.exercise))]

    def _has_variations(self, task: Task, given: Attempt) -> bool:
        is_lost = given.crashed or not self.pauses.answer(task.exercise).is_started
        if isinstance(task.exercise, Tested) or (is_lost and not given.earned(task.exercise)):
            return False
        return any(case.variation for _, case in self._trials(task.exercise))

    def _joined(self, task: Task, given: Attempt, varied: list[Attempt]) -> Attempt:
        """A variation takes points only by showing a wrong value."""
        failures = [failure for each in [given, *varied] for failure in each.failures]
        if varied and all(each.values.items() <= given.values.items() for each in varied):
            failures = [replace(failure, is_unmoved=True) for failure in failures]
        return replace(
            given,
            failures=sorted(failures, key=lambda failure: failure.index),
            is_secret=given.is_secret or any(each.is_secret and _shows(each) for each in varied),
            ran_on_no_variation=self._has_variations(task, given) and not varied,
        )

    def _undisturbed(self, tasks: list[Task]) -> dict[Task, Attempt]:
        """A failure is tried again if our own checks may have caused it, or may show in it."""
        results = self._in_order(tasks)
        variables = [
            task
            for task, result in results.items()
            if result.failures and result.follows_calls and task.exercise.id in self.cases.variables
            if self.pauses.answer(task.exercise).is_started
        ]
        results |= self._again(variables, "variables")
        public = [
            task
            for task, result in results.items()
            if not task.helpers and result.is_secret and self._has_feedback(task, result)
        ]
        for task, clean in self._again(public, "public").items():
            results[task] = _with_hidden(clean, results[task])
        return results

    def _has_feedback(self, task: Task, result: Attempt) -> bool:
        has_preview = any(getattr(check, "is_preview", False) for check in task.exercise.checks)
        if not result.failed_checks or not self.pauses.answer(task.exercise).is_started:
            return False
        return has_preview or _shows(result)

    def _again(self, tasks: list[Task], purpose: Purpose) -> dict[Task, Attempt]:
        above = map(Task, self.tested_above([task.exercise for task in tasks]))
        again = [replace(task, purpose=purpose) for task in dict.fromkeys([*above, *tasks])]
        found = self._in_order(again)
        return {task: found[replace(task, purpose=purpose)] for task in tasks}

    def tested_above(self, exercises: list[Exercise]) -> list[Exercise]:
        """Those whose fixed tests come first, and may set names that these ones need."""
        tested = [each for each in self.course.exercises.values() if isinstance(each, Tested)]
        places = {each: self.pauses.answer(each).places[:1] for each in tested}
        last = max((places[each] for each in tested if each in exercises), default=[])
        return [
            each
            for each in tested
            if each.checks and places[each] and places[each] <= last
            if places[each][0].files == last[0].files
        ]

    def _in_order(self, tasks: list[Task]) -> dict[Task, Attempt]:
        """So that each run only ever goes forward."""
        results: dict[Task, Attempt] = {}
        queue: list[tuple[int, Place, int, int]] = []

        def enqueue(number: int, turn: int) -> None:
            for place in self._places(tasks[number])[turn : turn + 1]:
                heapq.heappush(queue, (tasks[number].variation, place, number, turn))

        for number, task in enumerate(tasks):
            results[task] = self._unanswered(task)
            enqueue(number, 0)
        while queue:
            _, place, number, turn = heapq.heappop(queue)
            task, earlier = tasks[number], results[tasks[number]] if turn else None
            result = self._at(task, place, earlier)
            results[task] = _better(task.exercise, earlier, result) if earlier else result
            if not results[task].passes(task.exercise) and not result.stopped:
                enqueue(number, turn + 1)
        return results

    def _places(self, task: Task) -> list[Place]:
        places = self.pauses.answer(task.exercise).places
        needs_cells = task.helpers and task.exercise.id in self.cases.variables
        return [place for place in places if place.files] if needs_cells else places

    def _unanswered(self, task: Task) -> Attempt:
        """For an answer whose file is not run."""
        error = Error("NotImplementedError", "")
        if isinstance(task.exercise, Tested):
            return Attempt(tests={test: TestOutcome(error) for test in task.exercise.tests})
        firsts = {check: (index, check, case) for index, check, case in self._cases(task)[::-1]}
        return Attempt(failures=[Failure(*each, None, error) for each in firsts.values()])

    def _cases(self, task: Task) -> Numbered:
        return [
            (index, check, case)
            for index, (check, case) in enumerate(self._trials(task.exercise))
            if case.variation == task.variation and not (check.hidden and task.purpose == "public")
        ]

    def _at(self, task: Task, place: Place, earlier: Attempt | None) -> Attempt:
        if not isinstance(task.exercise, Tested):
            unchanged = self._unchanged(task, place, earlier) if earlier else None
            return unchanged or self._attempt(task, place, self._cases(task), [])
        is_public = task.purpose == "public" or not any(t.hidden for t in task.exercise.tests)
        tests = task.exercise.tests if is_public else task.exercise.graded_tests
        tests = [test for test in tests if not (test.hidden and is_public)]
        if earlier:
            tests = [test for test in tests if earlier.tests[test].problem]
        return self._attempt(task, place, [], tests)

    def _unchanged(self, task: Task, place: Place, earlier: Attempt) -> Attempt | None:
        """If each failed check fails here just as it did, the other cases can earn nothing."""
        firsts = {failure.check: failure for failure in earlier.failures[::-1]}
        if len(firsts) == len(earlier.failures):
            return None
        before = {failure.index: failure.outcome for failure in firsts.values()}
        some = [each for each in self._cases(task) if each[0] in before]
        result = self._attempt(task, place, some, [], remembers=False)
        is_same = before == {failure.index: failure.outcome for failure in result.failures}
        return replace(result, failures=earlier.failures) if is_same else None

    def _attempt(
        self,
        task: Task,
        place: Place,
        some: Numbered,
        tests: list[FixedTest],
        remembers: bool = True,
    ) -> Attempt:
        exercise, answer = task.exercise, self.pauses.answer(task.exercise)
        functions, replacements = self._replaced(task)
        own = {exercise.id, *exercise.combines, *(answer.names if tests else [])}
        cells = self.pauses.cells(place, functions, replacements)
        select = self.pauses.select(exercise, place, functions - own)
        session = self._sessions.session(place, task.variation, task.purpose, bool(task.helpers))
        if tests and self.pauses.answers.work.live:
            everything = Place(place.files, len(self.pauses.answers.parsed(answer.file).cells))
            session.close_unless_within(self.pauses.cells(everything, functions, replacements))
        # A fixed test may have left something in its process for later ones.
        key = task, place.files, tuple(cells), *tests
        known = self._sessions.attempts.get(key) if remembers else None
        if known and (not tests or known[1] is session.progress):
            return self._noted(exercise, known[0])
        result = Attempt(place, stand_ins=task.helpers)
        fixed_tests = self._sessions.fixed_tests(session)
        session.respond = fixed_tests.responder(self._reference_responder(task, result))
        try:
            session.pause(cells, select)
        except Stopped as stopped:
            result.failures = [Failure(*each, None, stopped) for each in some[:1]]
            result.tests = {test: TestOutcome(stopped) for test in tests}
            return result
        progress = session.progress
        known_warnings = len(progress.deprecated)
        result.cell_errors, result.shell_line = progress.errors, progress.shell_line
        result.used_by_cells = progress.used
        result.follows_calls = session.has_been_called
        is_hidden_data = bool(task.variation) and all(check.hidden for _, check, _ in some)
        result.is_secret = is_hidden_data or self._is_secret(session, task)
        with self.course.disk.among_given():
            for hidden in False, True:  # so that the public ones may be quoted
                part = [each for each in some if each[1].hidden == hidden]
                if part and not (result.stopped and not _has_own_points(part)):
                    result.failures += self._check(session, exercise, part, result.values)
                    result.calls |= session.calls
                if not hidden and not result.is_secret:
                    result.warnings = progress.deprecated[known_warnings:]
        for test in tests:
            assert isinstance(exercise, Tested)
            trusted = self.cases.settings[exercise.notebook.name].with_operators
            result.is_secret |= not test.hidden and session.has_met_secrets
            result.tests[test] = fixed_tests.take(exercise, test, key_of(exercise, test) in trusted)
        if remembers:
            self._sessions.attempts[key] = result, progress
        return self._noted(exercise, result)

    def _reference_responder(self, task: Task, result: Attempt) -> Responder:
        functions = self._replaced(task)[0]

        def ask_reference(request: Ask | CallBack) -> Answer:
            if not isinstance(request, Ask) or request.exercise not in functions:
                return refuse(request)
            reply = self._sessions.ask_reference(request, self._helper_for(task, request.exercise))
            result.given_more |= {request.exercise} if reply.has_left_out else set()
            return reply

        return ask_reference

    def _noted(self, exercise: Exercise, result: Attempt) -> Attempt:
        """An answer that has hung, or ended its process, raises at once from now on."""
        if isinstance(result.stopped, Stopped) and exercise.name in self.cases.wanted.functions:
            self._sessions.budget.timed_out.add(exercise.id)
        return result

    def _check(
        self, session: Session, exercise: Exercise, some: Numbered, values: Values
    ) -> list[Failure]:
        calls = [
            s for _, _, case in some[:1] for s in case.student.steps if s.arguments is not None
        ]
        code = self.code(exercise)
        words = self._words_within_reach(exercise) if exercise.forbid else set()
        forbidden = {_last_name(pattern) for pattern in exercise.forbid}
        options = BatchOptions(  # its text can only make us watch more, or wait longer
            watches_all=not words.isdisjoint([*forbidden, *_INDIRECT.split()]),
            first_is_slow=bool(_KEEPS_ITS_WORK.search(code)),
        )
        failures = check_cases(session, exercise, some, self._trials(exercise), options, values)
        is_live = any(case.live for _, _, case in some)
        session.has_been_called |= any(step.target is None for step in calls)
        session.has_met_secrets |= some[0][1].hidden and (bool(calls) or is_live)
        return failures

    def _words_within_reach(self, exercise: Exercise) -> set[str]:
        """Those of its code, and of the other answers that it names, however indirectly."""
        words, seen, named = set[str](), set[Exercise](), {exercise}
        while named:
            seen |= named
            words.update(*(re.findall(r"\w+", self.code(each)) for each in named))
            checked = (each for each in self.course.exercises.values() if each.checks)
            named = {each for each in checked if each.name in words} - seen
        return words

    def _is_secret(self, session: Session, task: Task) -> bool:
        helpers = [self.course.exercises[id] for id in task.helpers]
        values = [e for e in helpers if e.id in self.cases.variables or isinstance(e, Tested)]
        has_hidden_answer = any(isinstance(e, Tested) or _is_hidden(e) for e in values)
        return session.has_met_secrets or has_hidden_answer or self._sessions.holds_secrets(session)

    def _replaced(self, task: Task) -> tuple[set[str], list[Replacement]]:
        """The functions that the reference answers for, and the right values that go in."""
        functions: set[str] = set()
        replacements: list[Replacement] = []
        for helper in map(self.course.exercises.__getitem__, sorted(task.helpers)):
            answer = self.pauses.answer(helper)
            if isinstance(helper, Tested):
                setting = self.cases.settings[helper.notebook.name]
                functions.update(setting.functions[helper.id])
                replacements += [(answer, *pair) for pair in setting.values[helper.id].items()]
            elif helper.id in self.cases.variables:
                values = self.cases.values[task.variation]
                replacements += [(answer, n, values[n]) for n in answer.names if n in values]
            else:
                functions.add(helper.id)
        return functions, replacements

    def _helper_for(self, task: Task, function: str) -> Exercise:
        helpers = [self.course.exercises[id] for id in sorted(task.helpers)]
        tested = (e for e in helpers if isinstance(e, Tested))
        by_name = (e for e in tested if function in self.pauses.answer(e).names)
        return next(by_name, None) or self.course.exercises[function]


def _is_hidden(exercise: Exercise) -> bool:
    return any(check.hidden for check in exercise.checks)


def _has_own_points(some: Numbered) -> bool:
    return any(check.points is not None for _, check, _ in some)


def _shows(result: Attempt) -> bool:
    """Whether it failed a check that students may read about."""
    return any(not check.hidden for check in result.failed_checks)


def _last_name(pattern: str) -> str:
    """`scipy` of `scipy.*`, and `median` of `numpy.*.median`."""
    return next((part for part in pattern.split(".")[::-1] if part.isidentifier()), "")


def _has_crashed(varied: Attempt, given: Attempt) -> bool:
    """On a variation: by an error of its own, or after a cell that failed only there."""
    known = {(error.label, error.line) for error in given.cell_errors}
    new = [error for error in varied.cell_errors if (error.label, error.line) not in known]
    is_wrong = any(not isinstance(problem, Error | Stopped) for problem in varied.problems)
    return bool(varied.problems) and (bool(new) or not is_wrong)


def _better(exercise: Exercise, at_place: Attempt, later: Attempt) -> Attempt:
    """Among failures, the one that says most: a wrong value of the right kind, not a crash."""

    def merit(result: Attempt) -> tuple[float, bool, bool]:
        return result.earned(exercise), not result.crashed, not result.is_other_kind

    if isinstance(exercise, Tested):
        passed = {test: each for test, each in later.tests.items() if not each.problem}
        place = later.place if passed else at_place.place
        return replace(at_place, place=place, tests=at_place.tests | passed)
    best = max(at_place, later, key=merit)
    return replace(
        best,
        calls=at_place.calls | later.calls,
        cell_errors=at_place.cell_errors,
        follows_calls=at_place.follows_calls or later.follows_calls,
        is_secret=at_place.is_secret or best.is_secret,
    )


def _with_hidden(public: Attempt, whole: Attempt) -> Attempt:
    """The public checks as they went in a run that has met nothing hidden, and the others."""
    failures = public.failures + [each for each in whole.failures if each.check.hidden]
    # A test that passed stays passed, since a hidden one may have prepared the way for it.
    passed = {test: each for test, each in whole.tests.items() if test.hidden or not each.problem}
    tests = {**whole.tests, **public.tests, **passed}
    values, calls = whole.values | public.values, public.calls | whole.calls
    return replace(public, failures=failures, values=values, tests=tests, calls=calls)
