"""What answers a check's steps: trusted code here, a recording, or a student's process."""

import io
from collections.abc import Callable, Collection, Sequence
from contextlib import redirect_stdout
from typing import Any

from fitgrade import wire
from fitgrade.cases.proxies import Function, Reply
from fitgrade.cases.recorded import Transcript
from fitgrade.errors import CourseError
from fitgrade.sandbox.protocol import Answer, Ask, CallBack, Error, Outcome, Probe, Step
from fitgrade.sandbox.session import BatchOptions, Session
from fitgrade.sandbox.steps import Steps


class Diverged(BaseException):
    """The check took another step than was recorded. No check may catch this."""


class Interrupted(BaseException):
    """The process was stopped in the middle of a check."""


class InProcess:
    """Calls the course's own code on copies of the arguments."""

    def __init__(self, find: Callable[[str], Any], variables: Collection[str] = ()) -> None:
        self._steps, self._variables = Steps(find), variables
        self.exception: Exception | None = None  # the last that a step raised

    def is_called(self, target: int | None, name: str) -> bool:
        if target is None:
            return name not in self._variables
        return callable(getattr(self._steps.results[target], name, None))

    def reply(self, index: int, step: Step, functions: list[Function]) -> Reply:
        def follow(link: wire.Link) -> Any:
            return (functions if link.is_function else self._steps.results)[link.number]

        def call(function: Any, step: Step) -> Any:
            decode = wire.decoder(follow)
            keywords = decode(step.keywords) if step.keywords else {}
            with redirect_stdout(io.StringIO()):  # a solution may report its progress
                return wire.collected(function(*decode(step.arguments), **keywords), function)

        try:
            return self._steps.take(step, call)
        except Exception as error:
            self.exception = error
            bases = [base.__name__ for base in type(error).__mro__[1:-1]]
            return Error(type(error).__name__, str(error), bases=bases)


class Replayed:
    """Replies that were fetched beforehand, for as long as the check takes the recorded steps."""

    def __init__(self, transcript: Transcript, replies: Sequence[Reply]) -> None:
        self._transcript, self._replies = transcript, replies

    def is_called(self, target: int | None, name: str) -> bool:
        if (is_called := self._transcript.called.get((target is None, name))) is None:
            raise Diverged
        return is_called

    def reply(self, index: int, step: Step, functions: list[Function]) -> Reply:
        if index >= len(self._replies) or not self._transcript.has(index, step):
            raise Diverged
        return self._replies[index]


class RecordedReference(Replayed):
    """The reference is not at hand when students are graded, so it cannot follow them."""

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript, transcript.answers)

    def is_called(self, target: int | None, name: str) -> bool:
        return self._transcript.called.get((target is None, name), True)

    def reply(self, index: int, step: Step, functions: list[Function]) -> Reply:
        if not self._transcript.has(index, step):
            raise CourseError(
                f"A check in graders/ uses reference.{step.name} where its recorded cases do not. "
                "In a handout, restore graders/. In a course, give the reference the same "
                "arguments for everyone."
            )
        return self._replies[index]


class Live:
    """Takes each step in the process as the check comes to it."""

    def __init__(
        self, session: Session, forbid: Sequence[str], transcript: Transcript | None = None
    ) -> None:
        self.session, self._forbid, self._transcript = session, forbid, transcript or Transcript()
        self.outcome = Outcome([], "", False, None)

    def is_called(self, target: int | None, name: str) -> bool:
        if (is_called := self._transcript.called.get((target is None, name))) is not None:
            return is_called
        if target is None:
            return name not in self.session.config.wanted.variable_names
        return self.session.ask(Probe(target, name)).value == wire.encode(True)

    def reply(self, index: int, step: Step, functions: list[Function]) -> Reply:
        session, ask_reference = self.session, self.session.respond
        session.respond = lambda asked: (
            ask_reference(asked) if isinstance(asked, Ask) else _call(functions, asked)
        )
        try:
            run = session.run([[step]], self._forbid, BatchOptions(continues=index > 0))
        finally:
            session.respond = ask_reference
        if run.stopped:
            raise Interrupted(run.stopped)
        taken, outcome = run.outcomes[0], self.outcome
        outcome.replies.append(taken.replies[0] if taken.replies else wire.NOTHING)
        outcome.printed = (outcome.printed + taken.printed)[:10_000]
        outcome.changed_input = outcome.changed_input or taken.changed_input
        outcome.shortcut = outcome.shortcut or taken.shortcut
        outcome.caught = outcome.caught or taken.caught
        outcome.undefined = outcome.undefined or taken.undefined
        return outcome.replies[-1]


def _call(functions: list[Function], request: CallBack) -> Answer:
    try:
        function = functions[request.number]
        value = function(*wire.decode(request.arguments), **wire.decode(request.keywords))
    except Exception as error:
        return Answer(Error(type(error).__name__, str(error)[:300]))
    return Answer(wire.encode(value))
