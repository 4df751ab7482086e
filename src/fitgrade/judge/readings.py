"""An answer is right if it is right in its slice, or after Run All."""

from dataclasses import dataclass
from functools import partial

from fitgrade.cases.recorded import Cases, Trial
from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.course.questions import Choice
from fitgrade.judge.attempt import Attempt, attempt
from fitgrade.judge.obstacles import lacking_file
from fitgrade.judge.processes import Processes
from fitgrade.sandbox.process import Hindered
from fitgrade.sandbox.protocol import Aim, Answer, Ask, CallBack, Error
from fitgrade.sandbox.session import Session, refuse

# What another cell could have prevented, as by writing a file or importing a name.
SETTING_ERRORS = {"NameError", "ImportError", "OSError"}


@dataclass(frozen=True)
class Help:
    """What the reference does in the place of other exercises."""

    stand_ins: frozenset[str] = frozenset()
    broken: frozenset[str] = frozenset()  # they hang, so they raise at once


class Readings:
    def __init__(self, course: Course, cases: Cases, processes: Processes, is_live: bool) -> None:
        self.course, self.cases, self._processes, self._is_live = course, cases, processes, is_live

    def best(self, exercise: Exercise, help: Help) -> Attempt:
        trials = self.cases.trials(exercise)
        sliced = self._in_slices(exercise, trials, help)
        definition = sliced.definition
        is_variable = exercise.id in self.cases.variables
        if sliced.passed:
            if definition.changes and (
                is_variable or not self._passes_whole(exercise, sliced, help)
            ):
                sliced.notes += [
                    f"{change} It is right without that." for change in definition.changes
                ]
                flag = f"{exercise.id} is right only if other code is left out."
                sliced.flags.append(f"{flag} {definition.changes[0]}")
            return sliced
        if self._is_live or not definition.file or not _may_differ(sliced):
            return sliced
        if is_variable and help.stand_ins:  # a value can be replaced only in a slice
            return sliced
        whole = self.attempt(exercise, trials, help, run_all=definition.file)
        return _better(exercise, sliced, whole)

    def attempt(
        self,
        exercise: Exercise,
        trials: list[Trial],
        help: Help,
        place: int = 0,
        run_all: str | None = None,
    ) -> Attempt:
        variables = self.cases.variables
        reads = self._variables_read(trials)
        functions = sorted(help.stand_ins - variables.keys())
        replaced = [name for id in sorted(help.stand_ins) for name in variables.get(id, [])]

        def open(variation: int, hidden: bool) -> tuple[Session, Aim]:
            values = {name: self.cases.values[variation][name] for name in replaced}
            aim = Aim(exercise.id, place, reads, values, functions, sorted(help.broken))
            return self._processes.session(run_all, variation, hidden), aim

        given_more: set[str] = set()

        def lend(request: Ask | CallBack) -> Answer:
            if not isinstance(request, Ask) or request.exercise not in help.stand_ins:
                return refuse(request)
            answer = self._processes.reference.ask(request)
            if answer.has_left_out:
                given_more.add(request.exercise)
            return answer

        with self.course.disk.among_given():
            result = attempt(exercise, trials, open, lend, is_brief=bool(run_all))
        result.stand_ins, result.given_more = help.stand_ins, given_more
        owners = {name: id for id, names in variables.items() for name in names}
        for name in result.definition.uses:
            used = (
                [owners[name]]
                if name in owners
                else [e.id for e in self.course.parts.get(name, [])]
            )
            result.calls |= {(exercise.id, id) for id in used}
        result.calls |= {(None, owners[name]) for name in reads}
        return result

    def _in_slices(self, exercise: Exercise, trials: list[Trial], help: Help) -> Attempt:
        """At each place where the answer may stand. A choice has only one value: its last."""
        first = self.attempt(exercise, trials, help)
        attempts = [first]
        places = 1 if isinstance(exercise, Choice) else min(first.definition.places, 8)
        while len(attempts) < places and not attempts[-1].passed:
            attempts.append(self.attempt(exercise, trials, help, place=len(attempts)))
        best = max(attempts, key=partial(_merit, exercise))
        if best.place and exercise.id not in self.cases.variables:
            best.definition.changes = []  # it is right by the end of the file, as in Jupyter
        best.calls = set().union(*(each.calls for each in attempts))
        best.denials = [error for each in attempts for error in each.denials]
        return best

    def _passes_whole(self, exercise: Exercise, sliced: Attempt, help: Help) -> bool:
        if self._is_live:
            return True
        trials, file = self.cases.trials(exercise), sliced.definition.file
        return self.attempt(exercise, trials, help, run_all=file).passed

    def _variables_read(self, trials: list[Trial]) -> list[str]:
        if not self.cases.variables:
            return []
        names = {
            step.name for _, case in trials for step in case.student.steps if step.target is None
        }
        return sorted(names & self.cases.wanted.variable_names)


def _merit(exercise: Exercise, result: Attempt) -> tuple[bool, float, bool, bool]:
    """Among failures, the one that says most: a wrong value of the right kind, not a crash."""
    return result.passed, result.earned(exercise), not result.crashed, not result.is_other_kind


def _may_differ(sliced: Attempt) -> bool:
    kinds = {kind for error in sliced.errors for kind in (error.kind, *error.bases)}
    is_unsettled = bool(sliced.troubles) or not SETTING_ERRORS.isdisjoint(kinds)
    return is_unsettled or bool(sliced.definition.involved)


def _better(exercise: Exercise, sliced: Attempt, whole: Attempt) -> Attempt:
    """Run All counts if it earns more, or if it gives a value where the slice only crashed."""
    writers, lacks_file = sliced.definition.writers, lacking_file(sliced)
    denials = [error for error in whole.denials if error.label in writers or lacks_file]
    if isinstance(whole.stopped, Hindered) and (writers or sliced.crashed):
        denials.append(Error("Stopped", "", sliced.definition.file, denial=f"it {whole.stopped}"))
    lacks_value = sliced.crashed or not sliced.definition.started
    gives_value = lacks_value and whole.definition.started and not whole.crashed
    is_plain_error = not any(error.denial or error.missing for error in sliced.errors)
    # A draft may show through only because this machine could not run the last definition.
    is_draft = bool(whole.definition.flags) and not is_plain_error
    earns_more = whole.earned(exercise) > sliced.earned(exercise) and not is_draft
    if not earns_more and not (gives_value and is_plain_error and not sliced.definition.error):
        sliced.denials += denials
        return sliced
    whole.flags = list(whole.definition.flags)
    whole.definition, whole.troubles = sliced.definition, []
    whole.definition.started, whole.definition.error = True, None
    whole.denials = sliced.denials + denials
    return whole
