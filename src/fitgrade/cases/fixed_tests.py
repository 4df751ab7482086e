"""Takes fixed tests at a pause. The judge only passes messages between the two processes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from fitgrade.course.folder import Course
from fitgrade.course.modules import is_secret
from fitgrade.course.tested import FixedTest, Tested
from fitgrade.sandbox import protocol as p
from fitgrade.sandbox.process import Deadline, GraderLimit, Stopped, TimedOut
from fitgrade.sandbox.session import Responder, Session
from fitgrade.submission.choose import Work

CALLS_IN_A_TEST = 6  # a test may take as long as so many calls


@dataclass
class TestOutcome:
    __test__ = False  # for pytest, which goes by the name
    problem: p.Error | Stopped | None = None
    number: float | None = None  # that it returned
    line: int = 0  # of the grader, where it failed
    is_students_error: bool = False
    used_operators: bool = False
    printed: str = ""
    sides: Sequence[tuple[str, bytes]] = ()


class FixedTests:
    """For one session of a notebook."""

    def __init__(self, course: Course, notebook: Session) -> None:
        self._course, self._notebook = course, notebook
        self._tests = Session(Work({}), notebook.config, notebook.given, notebook.budget, "tests")
        self._sent: set[tuple[int, str]] = set()  # which process has which file
        self._deadlines: tuple[Deadline | None, Deadline | None] = None, None
        self._stopped: Stopped | None = None  # the notebook's process, in this test
        self.largest_reply = 0

    def take(
        self, exercise: Tested, test: FixedTest, trusts_operators: bool, call_seconds: float = 0
    ) -> TestOutcome:
        seconds = CALLS_IN_A_TEST * (call_seconds or self._notebook.limits.call_seconds)
        self._stopped = None
        self._notebook.has_been_called = True
        self._notebook.has_met_secrets |= test.hidden
        try:
            theirs = self._notebook.deadline(seconds, "one test")
            self._deadlines = theirs, self._tests.deadline(seconds, "one test")
            grader, line = test.place
            run = self._notebook.starts
            request = p.TakeTest(
                self._files(test), grader, exercise.id, line, run, trusts_operators
            )
            done: p.TestResult = self._relay(request, p.TestResult)
        except Stopped as stopped:
            self._tests.close()
            self._stopped = stopped
        self._deadlines = None, None
        if self._stopped:
            self._notebook.close()
            return TestOutcome(self._stopped)
        return TestOutcome(*structs.astuple(done))

    def responder(self, ask_reference: Responder) -> Responder:
        """The student's code may call a function that a test has given it, also in a later cell."""

        def respond(request: p.Ask | p.CallBack) -> Any:
            return (
                ask_reference(request)
                if isinstance(request, p.Ask)
                else self._relay(request, p.Answer)
            )

        return respond

    def close(self) -> None:
        self._tests.close()

    def _relay(self, message: p.Message, last: type) -> Any:
        while True:
            try:
                reply = self._tests.exchange(message, (p.Operate, last), self._deadlines[1])
            except TimedOut as error:  # a student's number may be the length of a loop
                raise TimedOut("kept its test busy for too long") from error
            except Stopped as error:
                raise GraderLimit(f"ended its test, which {error}") from error
            if not isinstance(reply, p.Operate):
                return reply
            message = self._operate(reply)

    def _operate(self, request: p.Operate) -> p.Answer:
        """If the notebook is stopped, the test is told so, and keeps what earlier ones set."""
        try:
            if not self._stopped:
                answer: p.Answer = self._notebook.exchange(request, p.Answer, self._deadlines[0])
                size = len(answer.value) if isinstance(answer.value, bytes) else 0
                self.largest_reply = max(self.largest_reply, size)
                return answer
        except Stopped as stopped:
            self._stopped = stopped
        return p.Answer(p.Error("Stopped", ""))

    def _files(self, test: FixedTest) -> dict[str, bytes]:
        """The hidden graders go only with a hidden test."""
        paths = self._course.paths("graders/*.py")
        paths += [f"exercises/{name}" for name in self._course.given if name.endswith(".py")]
        allowed = {
            (self._tests.starts, path) for path in paths if test.hidden or not is_secret(path)
        }
        new, self._sent = allowed - self._sent, self._sent | allowed
        return {path: self._course.files[path] for _, path in new}


def key_of(exercise: Tested, test: FixedTest) -> str:
    return f"{exercise.id} {test.function.__name__}"
