"""Carries an error forward, as a person would: an answer is not blamed for one that it uses."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fitgrade.course.exercise import Exercise
from fitgrade.judge.attempt import Attempt
from fitgrade.judge.readings import Help, Readings


@dataclass(frozen=True)
class Credit:
    attempt: Attempt | None  # None if it is blocked before it is tried
    fixed: list[str] = field(default_factory=list)  # failed exercises that were stood in for
    waits_for: list[str] = field(default_factory=list)  # those that block it
    circle: list[str] = field(default_factory=list)  # those that need it in turn
    shortcuts: list[str] = field(default_factory=list)  # those that use what is forbidden
    # Stand-ins that may not do the job of the student's own:
    given_more: list[str] = field(default_factory=list)  # they left out an argument
    set_less: list[str] = field(default_factory=list)  # they may not set all that it needs

    @property
    def passed(self) -> bool:
        return self.attempt is not None and self.attempt.passed


class Credits:
    def __init__(self, readings: Readings) -> None:
        self._readings, self._course, self._cases = readings, readings.course, readings.cases
        self._alone: dict[str, Attempt] = {}
        self._helped: dict[str, list[Attempt]] = {}

    def credit(self, id: str) -> Credit:
        exercise = self._course.exercises[id]
        if failed := self._roots(exercise.combines):
            return Credit(None, waits_for=failed)
        result, circle = self._final(id), self._circle(id)
        fixed, last = self._roots(result.stand_ins), self._attempts(id)[-1]
        if result.passed:
            return Credit(result, fixed, given_more=sorted(result.given_more))
        causes = self._causes(exercise, result)
        shortcuts = [other for other in causes if self._is_forbidden_help(id, other, result)]
        unanswered = [other for other in causes if self._blocks(other)]
        waits_for = [] if circle or shortcuts else self._roots(unanswered)
        given_more, set_less = sorted(last.given_more), self._set_less(exercise, last)
        return Credit(result, fixed, waits_for, circle, shortcuts, given_more, set_less)

    def alone(self, id: str) -> Attempt:
        """With none of the reference's help."""
        if id not in self._alone:
            self._alone[id] = self._try(self._course.exercises[id], frozenset())
        return self._alone[id]

    def _try(self, exercise: Exercise, stand_ins: frozenset[str]) -> Attempt:
        stopped = {id for id, result in self._alone.items() if result.stopped}
        broken = frozenset(stopped - {exercise.id, *exercise.combines})
        return self._readings.best(exercise, Help(stand_ins, broken))

    def _attempts(self, id: str) -> list[Attempt]:
        """With the reference standing in for each failed exercise that it turns out to use."""
        if id not in self._helped:
            exercise, result = self._course.exercises[id], self.alone(id)
            attempts = [result]
            while not result.passed and result.definition.started:
                more = {
                    other
                    for other in self._causes(exercise, result)
                    if self._can_stand_in(other) and not self._is_forbidden_help(id, other, result)
                }
                if more <= result.stand_ins:
                    break
                calls, result = result.calls, self._try(exercise, result.stand_ins | more)
                result.calls |= calls
                attempts.append(result)
            self._helped[id] = attempts
        return self._helped[id]

    def _with_help(self, id: str) -> Attempt:
        """Of equal failures the last counts, unless it may be the stand-in's own doing."""
        exercise, (best, *helped) = self._course.exercises[id], self._attempts(id)
        for result in helped:
            gain = result.earned(exercise) - best.earned(exercise)
            is_doubtful = bool(result.given_more or self._set_less(exercise, result))
            if gain > 0 or (gain == 0 and (result.passed or best.crashed or not is_doubtful)):
                best = result
        return best

    def _final(self, id: str) -> Attempt:
        is_circular = not self._with_help(id).stand_ins.isdisjoint(self._circle(id))
        return self.alone(id) if is_circular else self._with_help(id)

    def _causes(self, exercise: Exercise, result: Attempt) -> list[str]:
        used = {callee for _, callee in result.calls} - {exercise.id, *exercise.combines}
        judged = [id for id in sorted(used) if self._is_judged(id)]
        return [id for id in judged if not self.alone(id).passed]

    def _set_less(self, exercise: Exercise, result: Attempt) -> list[str]:
        """A right `fit` sets its own attributes, but not the others that the student's sets."""
        methods = sorted(id for id in result.stand_ins if id.startswith(f"{exercise.name}."))
        if not methods or any(self.alone(id).takes_shortcut for id in methods):
            return []
        before = {error.place for error in self.alone(exercise.id).errors}
        return methods if any(error.place not in before for error in result.errors) else []

    def _is_judged(self, id: str) -> bool:
        return id in self._course.exercises and bool(self._course.exercises[id].checks)

    def _can_stand_in(self, id: str) -> bool:
        if id in self._cases.variables:
            names = set(self._cases.variables[id])
            return all(names <= values.keys() for values in self._cases.values)
        return self._course.has_reference

    def _blocks(self, id: str) -> bool:
        if self._can_stand_in(id):
            return False
        return id not in self._cases.variables or not self.alone(id).definition.started

    def _is_forbidden_help(self, id: str, other: str, result: Attempt) -> bool:
        """A library's work is not the student's, however many functions it passes through."""
        failed, forbid = self.alone(other), self._course.exercises[other].forbid
        imports_it = any(f"{error.missing}.*" in forbid for error in failed.errors)
        return (failed.takes_shortcut or imports_it) and other in _called_by(id, result)

    def _circle(self, id: str) -> list[str]:
        return [other for other in sorted(self._needs(id)) if id in self._needed_in_all(other)]

    def _needs(self, id: str) -> set[str]:
        result = self._with_help(id)
        called = _called_by(id, result) - {id}
        if id in self._cases.variables:  # variables are set in turn, so only credit can go round
            return called & result.stand_ins if result.passed else set()
        return {other for other in called if self._is_judged(other) and not self.alone(id).passed}

    def _needed_in_all(self, id: str) -> set[str]:
        reached, waiting = set[str](), [id]
        while waiting:
            new = self._needs(waiting.pop()) - reached
            reached |= new
            waiting += sorted(new)
        return reached

    def _roots(self, ids: Iterable[str]) -> list[str]:
        """The failed among them, preferring those that fail for a reason of their own."""
        failed = [id for id in sorted(ids) if not self._final(id).passed]

        def has_own_fault(id: str) -> bool:
            causes = self._causes(self._course.exercises[id], self._final(id))
            return not any(map(self._blocks, causes))

        return [id for id in failed if has_own_fault(id)] or failed


def _called_by(id: str, result: Attempt) -> set[str]:
    """What the answer itself called, in the end. A check may call more, to set it up."""
    reached, waiting = set[str](), [id]
    while waiting:
        caller = waiting.pop()
        new = {callee for by, callee in result.calls if by == caller} - reached
        reached |= new
        waiting += new
    return reached
