"""One submission in a process that is restarted, without the fatal statement, when it dies."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fitgrade.errors import NoSandbox
from fitgrade.notebook.cells import Cell
from fitgrade.notebook.choose import Work
from fitgrade.run import protocol as p
from fitgrade.run.launch import Launcher
from fitgrade.run.limits import Containment
from fitgrade.run.process import Process, Stopped, TimedOut

MOST_NOTES = 40
MOST_FATAL_STATEMENTS = 16


@dataclass
class Run:
    """What came of a batch. If it was `stopped`, the case after the last outcome did it."""

    outcomes: list[p.Outcome] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)
    stopped: Stopped | None = None


class Session:
    def __init__(
        self,
        work: Work,
        homes: dict[str, str],
        exercises: list[str],
        argument_counts: dict[str, int],
        preload: list[str],
        launcher: Launcher,
        containment: Containment,
    ) -> None:
        self.work, self.launcher, self.containment = work, launcher, containment
        self.limits = containment.limits
        self.notes: list[str] = []
        self.missing: set[str] = set()
        self.protections: list[str] = []
        self._homes, self._exercises, self._argument_counts = homes, exercises, argument_counts
        self._loaded = work.cells + [work.scripts[file] for file in work.answers]
        code = "\n".join(cell.code for cell in self._loaded)
        self._preload = [name for name in preload if re.search(name.partition(".")[0], code)]
        self._process: Process | None = None
        self._definitions: dict[str, p.Definition] | None = None
        self._skip: list[tuple[str, int]] = []
        self._at: p.At | None = None
        self._spent = self._spent_loading = 0.0
        for cell in self._loaded:
            for note in cell.notes:
                self.note(note)

    @property
    def clock(self) -> float:
        return self._spent + (self._process.clock if self._process else 0)

    def definition(self, exercise: str) -> p.Definition:
        if self._definitions is None:
            self._definitions = {}
            self.start()
        found = self._definitions.get(exercise) or p.Definition(started=self._process is None)
        for cell in self._loaded if not found.started else ():
            for b in cell.broken:
                if b.defines in (exercise, exercise.partition(".")[0]):
                    kind, _, text = b.error.partition(": ")
                    found.error = p.Error(kind, text, cell.label, b.line, b.text.strip()[:200])
        return found

    def run(self, batch: p.Batch, count: int, lend: Callable[[p.Ask], p.Answer]) -> Run:
        """Take one exercise's `count` cases. `lend` answers for the reference."""
        run = Run()
        try:
            process = self._running()
            left = self.limits.submission_seconds - self.clock
            last = process.clock + min(left, self.limits.exercise_seconds)
            process.send(batch)
            while len(run.outcomes) < count:
                deadline = min(process.clock + self.limits.call_seconds, last)
                while not isinstance(message := process.receive(deadline), p.Outcome):
                    if isinstance(message, p.Uses | p.Ask) and message.exercise in self._exercises:
                        run.uses.add(message.exercise)
                    if isinstance(message, p.Ask):
                        process.send(lend(message))
                run.outcomes.append(message)
        except Stopped as stopped:
            run.stopped = stopped
            self.close()
        return run

    def ask(self, ask: p.Ask) -> p.Answer:
        try:
            process = self._running()
            process.send(ask)
            deadline = process.clock + self.limits.call_seconds
            while not isinstance(message := process.receive(deadline), p.Answer):
                pass
            return message
        except Stopped:
            self.close()
            return p.Answer(p.Error("Stopped", ""), b"")

    def start(self) -> None:
        """Load the work, unless it has used up its time or its restarts."""
        while (
            self._process is None
            and len(self._skip) <= MOST_FATAL_STATEMENTS
            and self.clock < self.limits.submission_seconds
        ):
            care, self._at = self._care(), None
            process = self._process = Process(self.launcher, self.limits)
            ready = process.set_up(self._setup(process.scratch, care))
            if ready.lacking and self.containment.sandbox == "required":
                raise NoSandbox(
                    f"Student code cannot be contained here. {' '.join(ready.lacking)}\n"
                    "Grade on Linux, or pass --no-sandbox if you trust this work with your account."
                )
            self.protections = ready.protections
            try:
                self._load(process, ready, care)
            except Stopped as stopped:
                at = self._at or p.At("", 0)
                self._skip.append((at.label, at.line))
                self.note(
                    f"{at.label}, line {at.line}: it {stopped}, so it was left out. "
                    "The imports, constants and definitions after it still count."
                )
                self.close()
            self._spent_loading += process.clock

    def close(self) -> None:
        if self._process:
            self._spent += self._process.clock
            self._process.close()
            self._process = None

    def _running(self) -> Process:
        self.start()
        if self._process is None:
            raise TimedOut("was not reached: the submission used up its time or its restarts")
        return self._process

    def _care(self) -> int:
        """0: run everything. 1: only what defines, briefly. 2: and no assignment with a call."""
        share = self._spent_loading / self.limits.submission_seconds
        fatal = len(self._skip)
        return 2 if fatal >= 8 or share > 0.4 else 1 if fatal >= 2 or share > 0.2 else 0

    def _setup(self, scratch: str, care: int) -> p.Setup:
        if care:
            self.note("To save time, only the imports, constants and definitions were run.")
        work = self.work
        return p.Setup(
            scratch=scratch,
            containment=self.containment,
            preload=self._preload,
            files=dict(work.files),
            cells=_sources(work.cells),
            scripts=_sources(list(work.scripts.values())),
            answers=work.answers,
            live=work.live,
            homes=self._homes,
            exercises=self._exercises,
            argument_counts=self._argument_counts,
            skip=self._skip,
            care=care,
        )

    def _load(self, process: Process, ready: p.Ready, care: int) -> None:
        def deadline() -> float:
            seconds = self.limits.cell_seconds / (5 if care else 1)
            return min(process.clock + seconds, self.limits.submission_seconds / 5)

        if ready.kernel:
            from fitgrade.run import notebook  # nbclient is slow to import

            notebook.execute(
                _sources(self.work.cells), process, ready.kernel, deadline, self._heard
            )
        process.send(p.Bind())
        limit = deadline()
        while not isinstance(message := process.receive(limit), p.Bound):
            self._heard(message)
        self._definitions = message.definitions

    def _heard(self, message: Any) -> None:
        if isinstance(message, p.At):
            self._at = message
        elif isinstance(message, p.Note):
            self.note(message.text[:600])
            if message.missing and len(self.missing) < MOST_NOTES:
                self.missing.add(message.missing[:100])

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < MOST_NOTES:
            self.notes.append(text)


def _sources(cells: list[Cell]) -> list[p.Source]:
    return [p.Source(cell.file, cell.label, cell.code) for cell in cells if cell.code.strip()]
