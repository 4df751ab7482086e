"""Carries an error forward, as a person would: an answer is not blamed for one that it uses."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache

from fitgrade.course.exercise import Exercise
from fitgrade.course.tested import Tested
from fitgrade.judge.attempt import Attempt
from fitgrade.judge.runs import Runs
from fitgrade.sandbox.protocol import Error
from fitgrade.submission.excerpts import attributes_in, statements_behind


@dataclass(frozen=True)
class Credit:
    attempt: Attempt | None  # None if it is blocked before it is tried
    fixed: list[str] = field(default_factory=list)  # failed exercises that were stood in for
    waits_for: list[str] = field(default_factory=list)  # those that block it
    circle: list[str] = field(default_factory=list)  # those that call it in turn
    shortcuts: list[str] = field(default_factory=list)  # those that use what is forbidden
    # Stand-ins that may not do the job of the student's own:
    given_more: list[str] = field(default_factory=list)  # they left out an argument
    set_less: list[str] = field(default_factory=list)  # they may not set all that it needs


class Credits:
    def __init__(self, runs: Runs, expected: Iterable[Exercise]) -> None:
        """The `expected` exercises are all tried in the first run that any of them needs."""
        self._runs, self._course, self._cases = runs, runs.course, runs.cases
        self._exercises = {id: e for id, e in runs.course.exercises.items() if e.checks}
        self._expected = [exercise for exercise in expected if exercise.checks]
        self._alone: dict[Exercise, Attempt] = {}
        self._final = cache(self._best)
        self._helped: dict[Exercise, Attempt] | None = None

    def credit(self, exercise: Exercise) -> Credit:
        if failed := self._roots(exercise.combines):
            return Credit(None, waits_for=failed)
        result = self._final(exercise)
        fixed = self._roots(self._stood_in_for(exercise))
        if result.passes(exercise):
            if result.stand_ins and not fixed:
                helpers = result.stand_ins & self._helpers(exercise)
                fixed = self._roots(helpers) or sorted(filter(self._is_mended_later, helpers))
            return Credit(result, fixed, given_more=sorted(result.given_more))
        causes = sorted(id for id in self._used(exercise, result) if not self.passes_alone(id))
        circle = self._circle(exercise)
        shortcuts = [id for id in causes if self._is_forbidden_help(exercise, id, result)]
        waits_for = [] if circle or shortcuts else self._roots(filter(self._blocks, causes))
        helped = self._with_help(exercise) or result
        set_less = self._set_less(exercise, helped)
        return Credit(
            result, fixed, waits_for, circle, shortcuts, sorted(helped.given_more), set_less
        )

    def alone(self, exercise: Exercise) -> Attempt:
        """With none of the reference's help."""
        if exercise not in self._alone:
            wanted = [*self._expected, exercise]
            self._try_alone(wanted + self._runs.tested_above(wanted))
        return self._alone[exercise]

    def passes_alone(self, id: str) -> bool:
        exercise = self._exercises[id]
        return self.alone(exercise).passes(exercise)

    def _try_alone(self, exercises: list[Exercise]) -> None:
        new = [each for each in self._exercises.values() if each in exercises]
        self._alone |= self._runs.attempts(each for each in new if each not in self._alone)

    def _with_help(self, exercise: Exercise) -> Attempt | None:
        """From one more run, in which every failed answer that another may use is replaced."""
        if not self._may_use_others(exercise):
            return None
        if self._helped is None:
            self._try_alone(list(self._exercises.values()))
            failed = [each for each in self._exercises.values() if self._may_use_others(each)]
            helpers = {each: self._helpers(each) for each in failed}
            helped = [each for each in failed if helpers[each]]
            every = frozenset().union(*helpers.values())
            if any(self._is_function(id) for id in every):  # one may hide the call of another
                every |= set(filter(self._is_function, self._replaceable()))
            self._helped = self._runs.attempts(helped, every)
        return self._helped.get(exercise)

    def _may_use_others(self, exercise: Exercise) -> bool:
        result = self.alone(exercise)
        if result.passes(exercise) or not self._runs.pauses.answer(exercise).is_started:
            return False
        if isinstance(exercise, Tested):
            return self._course.settings.carry_forward and self._course.has_reference
        return exercise.id in self._cases.variables or bool(self._called(exercise, result))

    def _helpers(self, exercise: Exercise) -> set[str]:
        """The exercises whose replacement could change how it fares."""
        result, replaceable = self.alone(exercise), self._replaceable()
        if isinstance(exercise, Tested) or exercise.id in self._cases.variables:
            own = self._runs.pauses.answer(exercise)
            above = {
                id
                for id in replaceable - {exercise.id}
                if isinstance(self._exercises[id], Tested) == isinstance(exercise, Tested)
                and not self._is_function(id)
                and self._runs.pauses.is_set_above(self._exercises[id], own)
            }
            called = result.used_by_cells | self._undefined(result.cell_errors + result.errors)
            return above | (called & replaceable)
        called = self._called(exercise, result)
        # A stub or an unknown name may stand for an answer that is right in another file.
        kinds = {error.kind for error in result.errors}
        if kinds & {"NameError", "NotImplementedError"} and self._course.has_reference:
            replaceable |= {id for id in called if self._file(id) != self._file(exercise.id)}
        return called & replaceable

    def _replaceable(self) -> set[str]:
        able = filter(self._can_stand_in, self._exercises)
        return {id for id in able if not self.passes_alone(id) or self._is_mended_later(id)}

    def _is_mended_later(self, id: str) -> bool:
        """Then the cells between its place and the end still had a wrong value."""
        exercise = self._exercises[id]
        first = self._runs.pauses.answer(exercise).places[0]
        is_value = bool(first.files) and not self._is_function(id)
        return is_value and self.alone(exercise).place != first

    def _best(self, exercise: Exercise) -> Attempt:
        """Of equal failures the helped one counts, unless it may be the stand-in's own doing."""
        alone, helped = self.alone(exercise), self._with_help(exercise)
        if not helped or helped.stand_ins.intersection(self._circle(exercise)):
            return alone
        if any(self._is_forbidden_help(exercise, id, helped) for id in helped.stand_ins):
            return alone
        if isinstance(exercise, Tested):
            return self._with_tests_of_its_own(exercise, alone, helped)
        gain = helped.earned(exercise) - alone.earned(exercise)
        is_doubtful = bool(helped.given_more or self._set_less(exercise, helped))
        says_more = not helped.is_secret and (alone.crashed or not is_doubtful)
        is_better = helped.passes(exercise) or gain > 0 or (gain == 0 and says_more)
        return helped if is_better else alone

    def _with_tests_of_its_own(self, exercise: Tested, alone: Attempt, helped: Attempt) -> Attempt:
        """A test that reads none of this exercise's answers would only test the solution's."""
        own = set(self._runs.pauses.answer(exercise).names)
        gained = {
            test: outcome
            for test, outcome in helped.tests.items()
            if not outcome.problem and own.intersection(test.names_read)
        }
        previews = {test for test in alone.tests if test.is_preview}
        kept = {t: each for t, each in alone.tests.items() if t not in previews or not gained}
        result = replace(alone, tests=kept | gained, stand_ins=helped.stand_ins)
        is_better = result.earned(exercise) > alone.earned(exercise) or result.passes(exercise)
        return result if is_better else alone

    def _stood_in_for(self, exercise: Exercise) -> set[str]:
        """The replaced answers that it used, and those behind any that was right but for them."""
        found, waiting = set[str](), [exercise]
        while waiting:
            user = waiting.pop()
            result = self._final(user)
            if user is exercise or result.passes(user):
                new = (self._used(user, result) & result.stand_ins) - found
                found |= new
                waiting += [self._exercises[id] for id in new]
        return found - {exercise.id}

    def _called(self, exercise: Exercise, result: Attempt) -> set[str]:
        called = {callee for _, callee in result.calls} | self._undefined(result.errors)
        return (called & self._exercises.keys()) - {exercise.id, *exercise.combines}

    def _undefined(self, errors: Iterable[Error]) -> set[str]:
        """The functions that could not be called, since they were never written."""
        names = {error.name for error in errors}
        functions = filter(self._is_function, self._exercises)
        return {id for id in functions if not names.isdisjoint(id.split("."))}

    def _used(self, exercise: Exercise, result: Attempt) -> set[str]:
        """For naming causes. Which values an answer read is known only from its text."""
        called = self._called(exercise, result)
        if self._is_function(exercise.id) or exercise.combines:
            return called
        pauses = self._runs.pauses
        behind = statements_behind(pauses.answers, pauses.answer(exercise))
        names = {name for statement in behind for name in statement.reads}
        names |= {s.name for f in result.failures for s in f.case.student.steps if s.target is None}
        others = (each for each in self._exercises.values() if each is not exercise)
        return called | {e.id for e in others if names.intersection(pauses.answer(e).names)}

    def _set_less(self, exercise: Exercise, result: Attempt) -> list[str]:
        """A right `fit` corrects its own attributes, but not others that the student's sets."""
        used = self._called(exercise, result) & result.stand_ins
        methods = [self._exercises[id] for id in sorted(used) if id.startswith(f"{exercise.name}.")]
        read = attributes_in(self._runs.pauses.answer(exercise), ast.Load)

        def sets_others(method: Exercise) -> bool:
            right = {
                s.name for _, case in self._cases.trials(method)[:1] for s in case.student.steps
            }
            return bool(read & attributes_in(self._runs.pauses.answer(method), ast.Store) - right)

        return [method.id for method in methods if sets_others(method)]

    def _is_function(self, id: str) -> bool:
        return id.partition(".")[0] in self._cases.wanted.functions

    def _file(self, id: str) -> str:
        return self._runs.pauses.answer(self._exercises[id]).file

    def _can_stand_in(self, id: str) -> bool:
        exercise = self._exercises[id]
        if isinstance(exercise, Tested):
            setting = self._cases.settings[exercise.notebook.name]
            return bool(setting.values.get(id) or setting.functions.get(id))
        if id in self._cases.variables:
            return set(self._cases.variables[id]) <= self._cases.values[0].keys()
        return self._course.has_reference and self._is_function(id)

    def _blocks(self, id: str) -> bool:
        exercise = self._exercises[id]
        if self._can_stand_in(id) or isinstance(exercise, Tested):
            return False
        return self._is_function(id) or not self._runs.pauses.answer(exercise).is_started

    def _is_forbidden_help(self, exercise: Exercise, id: str, result: Attempt) -> bool:
        """A library's work is not the student's, however many functions it passes through."""
        other = self._exercises[id]
        failed = self.alone(other)
        imports_it = any(f"{error.missing}.*" in other.forbid for error in failed.errors)
        if not (failed.takes_shortcut or imports_it) or id not in _reached(
            exercise.id, result.calls
        ):
            return False
        # It may have met the shortcut only in a call that its own check makes, as of `fit`.
        return id != exercise.id and not self._final(other).passes(other)

    def _circle(self, exercise: Exercise) -> list[str]:
        """The failed functions that it calls and that call it, in the end."""
        if not self._is_function(exercise.id) or not self._may_use_others(exercise):
            return []
        calls = set()
        for each in self._exercises.values():
            for result in filter(None, [self._with_help(each), self._alone.get(each)]):
                if not self.passes_alone(each.id):
                    calls |= {pair for pair in result.calls if pair[0] == each.id}
        reached = _reached(exercise.id, calls) - {exercise.id}
        return [id for id in sorted(reached) if exercise.id in _reached(id, calls)]

    def _roots(self, ids: Iterable[str]) -> list[str]:
        """The failed among them, preferring those that fail for a reason of their own."""
        known = [self._exercises[id] for id in sorted(ids) if id in self._exercises]
        failed = [each for each in known if not self._final(each).passes(each)]

        def has_own_fault(exercise: Exercise) -> bool:
            used = self._used(exercise, self._final(exercise))
            return not any(self._blocks(id) and not self.passes_alone(id) for id in used)

        return [each.id for each in [e for e in failed if has_own_fault(e)] or failed]


def _reached(id: str, calls: set[tuple[str | None, str]]) -> set[str]:
    """What an answer itself called, in the end. A check may call more, to set it up."""
    reached, waiting = set[str](), [id]
    while waiting:
        caller = waiting.pop()
        new = {callee for by, callee in calls if by == caller} - reached
        reached |= new
        waiting += new
    return reached
