"""One run of a submission, in a process that is restarted without whatever ended it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import Raw, msgpack
from msgspec.structs import replace

from fitgrade.errors import NoSandbox
from fitgrade.sandbox import protocol as p
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.sandbox.process import Deadline, Ended, GraderLimit, Process, Stopped, TimedOut
from fitgrade.submission.choose import Work
from fitgrade.submission.definitions import Wanted

MOST_STOPPED_CELLS = 16
MOST_DEPRECATIONS = 10
MOST_ERRORS = 1000
Reply = TypeVar("Reply")
Responder = Callable[[p.Ask | p.CallBack], p.Answer]


@dataclass(frozen=True)
class SessionConfig:
    """What is the same for every student's process."""

    wanted: Wanted
    preload: list[str]
    launcher: Launcher
    containment: Containment
    seed: int = 0  # of `random` and `np.random`


@dataclass
class Budget:
    """What all the runs of one submission have used and learnt."""

    seconds: float = 0
    stopped: dict[str, p.Error] = field(default_factory=dict)  # by place: what ended a process
    timed_out: set[str] = field(default_factory=set)  # the answers that hang


@dataclass(frozen=True)
class BatchOptions:
    watches_all: bool = True  # whether every case is watched for what is forbidden, or only some
    first_is_slow: bool = False  # whether the first case gets a cell's time
    continues: bool = False  # whether its one case goes on from the last batch
    call_seconds: float | None = None  # in place of the usual limit


@dataclass
class BatchResult:
    """If it was `stopped`, the case after the last outcome did it."""

    outcomes: list[p.Outcome] = field(default_factory=list)
    stopped: Stopped | None = None


@dataclass
class Progress:
    """What has happened in the process so far."""

    cells: list[p.CellToRun] = field(default_factory=list)
    errors: list[p.Error] = field(default_factory=list)  # of those cells
    shell_line: str = ""
    used: set[str] = field(default_factory=set)  # the exercises that those cells called
    deprecated: list[p.Error] = field(default_factory=list)
    outputs: list[p.Output] = field(default_factory=list)
    is_paused: bool = False
    at: str = ""  # the cell that is running
    charged: float = 0  # of the process's clock, what the budget has counted


def refuse(request: p.Ask | p.CallBack) -> p.Answer:
    return p.Answer(p.Error("Refused", ""))


class Session:
    """Any request may raise Stopped."""

    def __init__(
        self,
        work: Work,
        config: SessionConfig,
        given: dict[str, str],
        budget: Budget,
        role: p.Role = "modules",
        main_file: str = "",
    ) -> None:
        self.work, self.config, self.given, self.budget = work, config, given, budget
        self._role, self._main_file = role, main_file or next(iter(work.answers), "")
        self.limits = config.containment.limits
        self.protections: list[str] = []
        self.progress = Progress()
        self.starts = 0
        self.respond: Responder = refuse  # to what the process asks in the middle of a request
        self.calls: set[tuple[str | None, str]] = set()  # since the last pause: caller and callee
        self.has_been_called = False  # whether a check may have left something behind in it
        self.has_met_secrets = False  # if so, no text of its own may reach a student
        self._process: Process | None = None
        self._cells: list[p.CellToRun] = []
        self._pause: p.Pause | None = None

    def pause(self, cells: Sequence[p.CellToRun], pause: p.Pause) -> None:
        """After these cells. It goes on from where it is, if it has run only the first of them."""
        self.close_unless_within(cells)
        self._cells, self._pause, self.progress.is_paused = list(cells), pause, False
        self._with_restarts(lambda process, again: None)

    def close_unless_within(self, cells: Sequence[p.CellToRun]) -> None:
        done = self.progress.cells
        if list(cells[: len(done)]) != done:
            self.close()
            self.has_been_called = self.has_met_secrets = False

    def run(
        self, scripts: list[list[p.Step]], forbid: Sequence[str], options: BatchOptions
    ) -> BatchResult:
        """Take the steps of some cases, at the last pause."""
        result, encoded = BatchResult(), Raw(msgpack.encode(scripts))
        batch = p.Batch(encoded, list(forbid), options.watches_all, options.continues)

        def take(process: Process, again: bool) -> None:
            result.outcomes = []
            process.send(replace(batch, one_by_one=again))
            self._collect(process, result, len(scripts), options, is_sure=again)

        try:
            self._with_restarts(take)
        except Stopped as stopped:
            result.stopped = stopped
            del result.outcomes[len(scripts) - 1 :]
        del result.outcomes[len(scripts) :]
        return result

    def ask(self, request: p.Ask | p.Probe | p.Read) -> p.Answer:
        def exchange(process: Process, again: bool) -> Any:
            process.send(request)
            return self._next(process, p.Answer, self.limits.call_seconds)

        try:
            answer: p.Answer = self._with_restarts(exchange)
        except Stopped:
            return p.Answer(p.Error("Stopped", ""))
        return answer

    def exchange(self, message: p.Message, kinds: Any, latest: Deadline | None) -> Any:
        """For a fixed test. There is no restart, since the test holds objects of this process."""
        if not self._process:
            raise Ended("ended the Python process")
        self._process.send(message)
        return self._next(self._process, kinds, self.limits.cell_seconds, latest)

    def deadline(self, seconds: float, of: str) -> Deadline:
        return self._with_restarts(lambda process, again: process.deadline(seconds, of))

    def close(self) -> None:
        if self._process:
            self._settle(self._process)
            self._process.close()
        self._process, self.progress = None, Progress()

    def _with_restarts(self, request: Callable[[Process, bool], Reply]) -> Reply:
        """A death is not blamed on the student until it has happened twice."""
        again = False
        while True:
            try:
                process = self._process or self._start()
                self._catch_up(process)
                reply = request(process, again)
                self._settle(process)
                return reply
            except Stopped as stopped:
                at, has_started = self.progress.at, bool(self._process and self.protections)
                error = self._stopped_cell(stopped) if at else None
                self.close()
                if isinstance(stopped, Ended | _Unplaced) and not again:
                    again = True
                elif error and at not in self.budget.stopped:
                    self.budget.stopped[at], again = error, False
                elif at or not has_started:
                    raise GraderLimit(str(stopped)) from stopped
                else:
                    raise

    def _stopped_cell(self, stopped: Stopped) -> p.Error:
        can_speak = isinstance(stopped, TimedOut)
        words = self._process.last_words() if self._process and can_speak else []
        within = [name for each in words if isinstance(each, p.Stuck) for name in each.error.within]
        return p.Error("Stopped", f"it {stopped}", denial=f"it {stopped}", within=within)

    def _catch_up(self, process: Process) -> None:
        progress, budget = self.progress, self.budget
        if progress.is_paused or not self._pause:
            return
        rest, timed_out = self._cells[len(progress.cells) :], sorted(budget.timed_out)
        process.send(replace(self._pause, cells=rest, stopped=budget.stopped, timed_out=timed_out))
        paused: p.Paused = self._next(process, p.Paused, self.limits.cell_seconds)
        progress.cells, progress.is_paused, self.calls = self._cells, True, set()
        progress.errors = (progress.errors + paused.errors)[:MOST_ERRORS]
        progress.used, progress.outputs = progress.used | paused.used, paused.outputs
        progress.shell_line = progress.shell_line or paused.shell_line

    def _settle(self, process: Process) -> None:
        self.budget.seconds += process.clock - self.progress.charged
        self.progress.charged = process.clock

    def _start(self) -> Process:
        is_spent = self.budget.seconds >= self.limits.submission_seconds
        if is_spent or len(self.budget.stopped) > MOST_STOPPED_CELLS:
            raise GraderLimit("was not reached: the submission used up its time or its restarts")
        self.protections = []
        room = 4 * p.MOST_OUTPUT if self._role == "outputs" else 0
        process = self._process = Process(self.config.launcher, self.limits, room)
        ready = process.set_up(self._setup(process.scratch))
        if ready.lacking and self.config.containment.sandbox == "required":
            raise NoSandbox(
                f"Student code cannot be contained here. {' '.join(ready.lacking)}\n"
                "Grade on Linux, or pass --no-sandbox if you trust this work with your account."
            )
        self.protections = ready.protections
        self.starts += 1
        return process

    def _setup(self, scratch: str) -> p.Setup:
        work, wanted = self.work, self.config.wanted
        sources = [work.sources[file] for file in dict.fromkeys([*work.answers, *work.sources])]
        code = "\n".join(cell.code for file in work.answers for cell in work.sources[file])
        preload = [n for n in self.config.preload if n.partition(".")[0] in code and not work.live]
        if "read_" in code:  # so that its readers can be led to the course's data
            preload.append("pandas")
        return p.Setup(
            scratch=scratch,
            containment=self.config.containment,
            preload=preload,
            files=dict(work.files),
            given=self.given,
            main_file=self._main_file,
            scripts=[cells[0] for cells in sources if cells[0].number is None],
            file_by_name={name: wanted.file_by_name[name] for name in wanted.functions},
            methods=wanted.methods,
            seed=self.config.seed,
            role=self._role,
            has_tests=any(outline.tested for outline in wanted.outlines.values()),
        )

    def _collect(
        self,
        process: Process,
        result: BatchResult,
        count: int,
        options: BatchOptions,
        is_sure: bool,
    ) -> None:
        whole = process.deadline(self.limits.exercise_seconds, "all of an exercise's cases")
        try:
            while len(result.outcomes) < count:
                seconds = options.call_seconds or self.limits.call_seconds
                if options.first_is_slow and not result.outcomes:
                    seconds = max(seconds, self.limits.cell_seconds)
                result.outcomes += self._next(process, p.Outcomes, seconds, whole).outcomes
        except TimedOut as timed_out:
            for message in [] if self.progress.at else process.last_words():
                if isinstance(message, p.Outcomes):
                    result.outcomes += message.outcomes
                elif isinstance(message, p.Stuck):
                    timed_out.stuck = message
            if result.outcomes and not (timed_out.stuck or is_sure or self.progress.at):
                raise _Unplaced from timed_out
            raise

    def _next(
        self, process: Process, kinds: Any, seconds: float, latest: Deadline | None = None
    ) -> Any:
        """The next message of these kinds. A cell that runs meanwhile has a cell's time."""
        last, progress = self._last_deadline(process), self.progress
        deadline = process.deadline(seconds, "one call")
        while True:
            message = process.receive(min(deadline, last, last if progress.at else latest or last))
            if isinstance(message, kinds):
                return message
            match message:
                case p.At(""):
                    progress.at, deadline = "", process.deadline(seconds, "one call")
                case p.At(place):
                    progress.at, deadline = place[:300], self._cell_deadline(process)
                case p.Uses(exercise, caller) if len(self.calls) < 10_000:
                    self.calls.add((caller, exercise))
                case p.Deprecated(warning) if len(progress.deprecated) < MOST_DEPRECATIONS:
                    progress.deprecated.append(warning)
                case p.Ask() | p.CallBack():
                    process.send(self.respond(message))
                case p.OutOfMemory():
                    raise Stopped(f"met the limit of {self.limits.memory_mb} MB of memory")
                case p.Fault(text):
                    raise GraderLimit(f"made the grader fail ({text[:200]})")

    def _cell_deadline(self, process: Process) -> Deadline:
        """Several endless loops must not use up the time of the cells below them."""
        share = 8 if len(self.budget.stopped) >= 2 else 1
        return process.deadline(self.limits.cell_seconds / share, "one cell")

    def _last_deadline(self, process: Process) -> Deadline:
        seconds = self.limits.submission_seconds
        limit = f"the limit of {seconds:g} seconds for the whole submission"
        return Deadline(self.progress.charged + seconds - self.budget.seconds, limit, GraderLimit)


class _Unplaced(Stopped):
    """Time ran out with outcomes unsent, so it is not yet known on which case."""
