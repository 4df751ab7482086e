"""What a check gets as `student` and `reference`.

A check runs once against the reference, which records its steps. The student's process then
takes all the steps in a batch, and the check runs again on the replies.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fitgrade import wire
from fitgrade.cases.recorded import Step, Tape
from fitgrade.course.compare import shaped_like
from fitgrade.errors import CourseError


class Recorder:
    """Calls trusted code on copies of the arguments, and writes each step on a tape.

    With `models`, the reference's answers, it gives values the form that a Replayer would.
    """

    def __init__(
        self, code: Any, tape: Tape, models: Sequence[bytes] = (), target: int | None = None
    ) -> None:
        self.__state = code, tape, models, target

    def __getattr__(self, name: str) -> Any:
        code, tape, models, target = self.__state
        found = code[name] if isinstance(code, Mapping) else getattr(code, name)

        def take(*arguments: Any) -> Any:
            index, is_class = len(tape.steps), inspect.isclass(found)
            encoded = wire.encode(list(arguments)) if callable(found) else None
            tape.steps.append(Step(target, name, encoded, is_class))
            value = found if encoded is None else found(*wire.decode(encoded))
            tape.answers.append(wire.encode(None if is_class else value))
            if is_class:
                return Recorder(value, tape, models, index)
            model = models[index] if index < len(models) else tape.answers[index]
            return shaped_like(wire.decode(tape.answers[index]), wire.decode(model))

        return take if callable(found) else take()


class Replayer:
    """Follows a tape, and answers each step with `reply(its index)`."""

    def __init__(self, tape: Tape, reply: Callable[[int], Any]) -> None:
        self.__tape, self.__reply, self.__taken = tape, reply, 0

    def __getattr__(self, name: str) -> Any:
        # Peeking is not enough for a call: its arguments may take steps of their own first.
        upcoming = self.__tape.steps[self.__taken : self.__taken + 1]
        if upcoming and upcoming[0].name == name and upcoming[0].arguments is None:
            return self.__take(name)
        return lambda *arguments: self.__take(name)

    def __take(self, name: str) -> Any:
        index, steps = self.__taken, self.__tape.steps
        if index >= len(steps) or steps[index].name != name:
            raise CourseError(
                f"A check in graders/ used {name} where its recorded cases do not. In a handout, "
                "restore graders/. In a course, make the check take the same steps for everyone."
            )
        self.__taken += 1
        value = self.__reply(index)
        if steps[index].makes_instance:
            return self
        return shaped_like(value, wire.decode(self.__tape.answers[index]))
