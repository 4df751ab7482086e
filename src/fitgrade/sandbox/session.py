"""One reading of a submission, in a process that is restarted without whatever ended it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import Raw, msgpack

from fitgrade.errors import NoSandbox
from fitgrade.sandbox import protocol as p
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.sandbox.process import Deadline, Ended, Hindered, Process, Stopped, TimedOut
from fitgrade.submission.cells import Cell
from fitgrade.submission.choose import Work
from fitgrade.submission.definitions import Wanted

MOST_FATAL_STATEMENTS = 16
MOST_DEPRECATIONS = 10
Reply = TypeVar("Reply")
Responder = Callable[[p.Ask | p.CallBack], p.Answer]


@dataclass(frozen=True)
class Stage:
    """What is the same for every student's process."""

    wanted: Wanted
    preload: list[str]
    launcher: Launcher
    containment: Containment
    luck: int = 0  # seeds `random` and `np.random`


@dataclass
class Budget:
    """What the processes of one reading have used between them."""

    seconds: float = 0
    skip: dict[str, str] = field(default_factory=dict)  # what ended a process, and how


@dataclass
class Run:
    """What came of a batch. If it was `stopped`, the case after the last outcome did it."""

    outcomes: list[p.Outcome] = field(default_factory=list)
    stopped: Stopped | None = None


def refuse(request: p.Ask | p.CallBack) -> p.Answer:
    return p.Answer(p.Error("Refused", ""))


class Session:
    """Slices; or with `run_all`, that file in a kernel. Any request may raise Stopped."""

    def __init__(
        self,
        work: Work,
        stage: Stage,
        given: dict[str, str],
        budget: Budget,
        *,
        run_all: str | None = None,
        keeps_outputs: bool = False,
    ) -> None:
        self.work, self.stage, self.budget = work, stage, budget
        self.limits = stage.containment.limits
        self.protections: list[str] = []
        self.outputs: dict[int, list[Any]] = {}
        self.calls: set[tuple[str | None, str]] = set()  # since the last aim: caller and callee
        self.deprecated: list[p.Error] = []  # all that its processes were warned of
        self._given, self._run_all, self._keeps_outputs = given, run_all, keeps_outputs
        self._process: Process | None = None
        self._aim: p.Aim | None = None
        self._is_aimed = False
        self._may_remember = False
        self._at = ""  # the statement or cell that is running
        self._charged = 0.0  # of this process's clock, what the budget has counted

    def aim(self, aim: p.Aim, respond: Responder = refuse) -> p.Definition:
        self._aim, self._is_aimed, self.calls = aim, False, set()
        return self._with_restarts(lambda process, again: self._take_aim(process, respond))

    def run(
        self,
        scripts: list[list[p.Step]],
        forbid: list[str],
        respond: Responder = refuse,
        *,
        continues: bool = False,
    ) -> Run:
        """Take the steps of some cases, on the exercise that was last aimed at."""
        run, encoded = Run(), Raw(msgpack.encode(scripts))

        def take(process: Process, again: bool) -> None:
            run.outcomes = []
            if not self._is_aimed:
                self._take_aim(process, respond)
            process.send(p.Batch(encoded, forbid, continues, one_by_one=again))
            self._collect(process, run, len(scripts), respond, is_sure=again)

        try:
            self._with_restarts(take)
        except Stopped as stopped:
            run.stopped = stopped
            del run.outcomes[len(scripts) - 1 :]
        del run.outcomes[len(scripts) :]
        return run

    def ask(self, request: p.Ask | p.Probe) -> p.Answer:
        def exchange(process: Process, again: bool) -> Any:
            process.send(request)
            return self._next(process, p.Answer, self.limits.call_seconds, refuse)

        try:
            answer: p.Answer = self._with_restarts(exchange)
        except Stopped:
            return p.Answer(p.Error("Stopped", ""))
        return answer

    def advance(self, request: p.Advance, respond: Responder) -> p.Definition:
        def exchange(process: Process, again: bool) -> p.Definition:
            process.send(request)
            done: p.Definition = self._next(
                process, p.Definition, self.limits.cell_seconds, respond
            )
            return done

        return self._with_restarts(exchange)

    def operate(self, request: p.Operate, respond: Responder, latest: Deadline | None) -> p.Answer:
        """After `advance`. There is no restart, since the test holds objects of this process."""
        assert self._process
        self._process.send(request)
        seconds = self.limits.cell_seconds
        answer: p.Answer = self._next(self._process, p.Answer, seconds, respond, latest)
        return answer

    def deadline(self, seconds: float, of: str) -> Deadline:
        assert self._process
        return self._process.deadline(seconds, of)

    def start(self) -> None:
        self._with_restarts(lambda process, again: None)

    def close(self) -> None:
        if self._process:
            self._settle(self._process)
            self._process.close()
        self._process, self._is_aimed, self._at, self._charged = None, False, "", 0

    def _with_restarts(self, request: Callable[[Process, bool], Reply]) -> Reply:
        """A death is not blamed on the student until it has happened twice."""
        again = False
        while True:
            try:
                process = self._process or self._start()
                reply = request(process, again)
                self._settle(process)
                return reply
            except Stopped as stopped:
                at, has_started = self._at, bool(self._process and self.protections)
                self.close()
                if isinstance(stopped, Ended | _Unplaced) and not again:
                    again = True
                elif at and at not in self.budget.skip:
                    self.budget.skip[at], again = str(stopped), False
                elif at or not has_started:
                    raise Hindered(str(stopped)) from stopped
                else:
                    raise

    def _settle(self, process: Process) -> None:
        self.budget.seconds += process.clock - self._charged
        self._charged = process.clock

    def _start(self) -> Process:
        is_spent = self.budget.seconds >= self.limits.submission_seconds
        if is_spent or len(self.budget.skip) > MOST_FATAL_STATEMENTS:
            raise Hindered("was not reached: the submission used up its time or its restarts")
        self.protections = []
        process = self._process = Process(self.stage.launcher, self.limits)
        ready = process.set_up(self._setup(process.scratch))
        if ready.lacking and self.stage.containment.sandbox == "required":
            raise NoSandbox(
                f"Student code cannot be contained here. {' '.join(ready.lacking)}\n"
                "Grade on Linux, or pass --no-sandbox if you trust this work with your account."
            )
        self.protections = ready.protections
        if self._run_all:
            self._run_cells(process, self.work.sources[self._run_all], ready.kernel)
        return process

    def _setup(self, scratch: str) -> p.Setup:
        work = self.work
        code = "\n".join(cell.code for file in work.answers for cell in work.sources[file])
        preload = [name for name in self.stage.preload if re.search(name.partition(".")[0], code)]
        return p.Setup(
            scratch=scratch,
            containment=self.stage.containment,
            preload=[] if work.live else preload,
            files=dict(work.files),
            given=self._given,
            sources=work.sources,
            answers=work.answers,
            wanted=self.stage.wanted,
            has_drafts=work.has_drafts,
            luck=self.stage.luck,
            skip=self.budget.skip,
            run_all=self._run_all,
            keeps_outputs=self._keeps_outputs,
        )

    def _run_cells(self, process: Process, cells: list[Cell], kernel: Any) -> None:
        from fitgrade.sandbox.run_all import run_all  # nbclient is slow to import

        def starting(cell: Cell) -> Deadline:
            self._at = cell.label
            # Several endless loops must not use up the time of the cells below them.
            seconds = self.limits.cell_seconds / (8 if len(self.budget.skip) >= 2 else 1)
            return min(process.deadline(seconds, "one cell"), self._last_deadline(process))

        self._at = "the kernel"
        kept = [cell for cell in cells if not cell.stray and cell.label not in self.budget.skip]
        self.outputs = run_all(kept, process, kernel, starting, self._raise_if_fatal)
        self._at = ""

    def _take_aim(self, process: Process, respond: Responder) -> p.Definition:
        assert self._aim
        process.send(self._aim)
        definition: p.Definition = self._next(
            process, p.Definition, self.limits.cell_seconds, respond
        )
        self._is_aimed, self._may_remember = True, definition.may_remember
        return definition

    def _collect(
        self, process: Process, run: Run, count: int, respond: Responder, is_sure: bool
    ) -> None:
        whole = process.deadline(self.limits.exercise_seconds, "all of an exercise's cases")
        try:
            while len(run.outcomes) < count:
                seconds = self.limits.call_seconds
                if self._may_remember and not run.outcomes:
                    seconds = max(seconds, self.limits.cell_seconds)
                run.outcomes += self._next(process, p.Outcomes, seconds, respond, whole).outcomes
        except TimedOut as timed_out:
            for message in [] if self._at else process.last_words():
                if isinstance(message, p.Outcomes):
                    run.outcomes += message.outcomes
                elif isinstance(message, p.Stuck):
                    timed_out.stuck = message
            if run.outcomes and not (timed_out.stuck or is_sure or self._at):
                raise _Unplaced from timed_out
            raise

    def _next(
        self,
        process: Process,
        kind: type,
        seconds: float,
        respond: Responder,
        latest: Deadline | None = None,
    ) -> Any:
        """The next message of a kind. A statement that runs meanwhile has a cell's time."""
        last = self._last_deadline(process)
        deadline = process.deadline(seconds, "one call")
        while True:
            message = process.receive(min(deadline, last, last if self._at else latest or last))
            if isinstance(message, kind):
                return message
            match message:
                case p.At(""):
                    self._at, deadline = "", process.deadline(seconds, "one call")
                case p.At(place):
                    self._at = place[:300]
                    deadline = process.deadline(self.limits.cell_seconds, "one cell")
                case p.Uses(exercise, caller) if len(self.calls) < 10_000:
                    self.calls.add((caller, exercise))
                case p.Deprecated(warning) if len(self.deprecated) < MOST_DEPRECATIONS:
                    self.deprecated.append(warning)
                case p.Ask() | p.CallBack():
                    process.send(respond(message))
                case _:
                    self._raise_if_fatal(message)

    def _last_deadline(self, process: Process) -> Deadline:
        seconds = self.limits.submission_seconds
        limit = f"the limit of {seconds:g} seconds for the whole submission"
        return Deadline(self._charged + seconds - self.budget.seconds, limit, Hindered)

    def _raise_if_fatal(self, message: object) -> None:
        if isinstance(message, p.OutOfMemory):
            raise Stopped(f"met the limit of {self.limits.memory_mb} MB of memory")
        if isinstance(message, p.Fault):
            raise Hindered(f"made the grader fail ({message.text[:200]})")


class _Unplaced(Stopped):
    """Time ran out with outcomes unsent, so it is not yet known on which case."""
