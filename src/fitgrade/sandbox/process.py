"""One student process, seen from outside: its channel, its clock, its limits and its end."""

import contextlib
import glob
import os
import signal
import sys
import tempfile
import time
from dataclasses import dataclass, field
from typing import Any

import msgspec
import psutil

from fitgrade.files import MB
from fitgrade.sandbox import protocol as p
from fitgrade.sandbox.launch import START_SECONDS, Launcher
from fitgrade.sandbox.limits import Limits

TICK = 0.05
LONGEST_TICK = 1  # any longer, and it was this process that was suspended
SLOWEST = 100  # how many times slower than its clock a process may run before it is stopped


class Stopped(Exception):
    """The process ended, or must be ended. The text completes "It ..."."""

    stuck: p.Stuck | None = None


class Ended(Stopped):
    """By itself, or through no fault of the student's: the system may have killed it."""


class TimedOut(Stopped):
    pass


class GraderLimit(Stopped):
    """A limit of ours that ordinary work may meet. It holds the score for the instructor."""


@dataclass(frozen=True, order=True)
class Deadline:
    clock: float
    limit: str  # as in "the limit of 5 seconds for one call"
    raises: type[Stopped] = field(default=TimedOut, compare=False)


class Process:
    """`clock` counts seconds of computing or sleeping, but not of waiting for a busy machine."""

    def __init__(self, launcher: Launcher, limits: Limits, extra_room: int = 0) -> None:
        self.limits, self.clock = limits, 0.0
        connection = launcher.connect()
        connection.settimeout(START_SECONDS)
        self.channel = p.Channel(connection, p.REPLIES, limits.reply_kb * 1024 + MB + extra_room)
        try:
            self._process = psutil.Process(self.channel.receive().pid)
        except (ConnectionError, psutil.NoSuchProcess) as error:
            connection.close()
            raise Ended("could not be started") from error
        self._scratch = tempfile.TemporaryDirectory(
            prefix="fitgrade-", dir=launcher.root, ignore_cleanup_errors=True
        )
        self.scratch = os.path.realpath(self._scratch.name)

    def set_up(self, setup: p.Setup) -> p.Ready:
        """No student code has run yet, so a failure here is ours, and is not caught as theirs."""
        try:
            self.channel.send(setup)
            reply = self.channel.receive()
            self._cpu, self._ticked = sum(self._process.cpu_times()[:4]), time.monotonic()
            self._memory, self._written = self._process.memory_info().rss, self._bytes_written()
        except (ConnectionError, psutil.NoSuchProcess) as error:
            raise Ended("could not be started") from error
        if not isinstance(reply, p.Ready):
            raise OSError(f"cannot set up a process for student code: {reply.text}")
        self.channel.socket.settimeout(self.limits.call_seconds * SLOWEST)
        return reply

    def deadline(self, seconds: float, of: str, raises: type[Stopped] = TimedOut) -> Deadline:
        return Deadline(self.clock + seconds, f"the limit of {seconds:g} seconds for {of}", raises)

    def send(self, message: p.Message) -> None:
        try:
            self.channel.send(message)
        except OSError as error:
            raise Ended("ended the Python process") from error

    def poll(self, wait: float) -> Any:
        try:
            return self.channel.receive(wait)
        except OSError as error:
            raise Ended("ended the Python process (a crash, or an exit)") from error
        except (msgspec.DecodeError, ValueError) as error:
            raise Stopped("wrote on the grader's channel") from error

    def receive(self, deadline: Deadline) -> Any:
        while True:
            self.enforce(deadline)
            message = self.poll(TICK)
            self.tick(silent=message is None)
            if message is not None:
                return message

    def last_words(self) -> list[Any]:
        """Tells the process that its time is up. Code that is stuck in C says nothing."""
        messages: list[Any] = []
        if hasattr(signal, "SIGUSR1"):
            with contextlib.suppress(Stopped, psutil.Error):
                self._process.send_signal(signal.SIGUSR1)
                deadline = self.deadline(0.3, "last words")
                while len(messages) < 1000 and not (messages and isinstance(messages[-1], p.Stuck)):
                    messages.append(self.receive(deadline))
        return messages

    def enforce(self, deadline: Deadline) -> None:
        if self.clock > deadline.clock:
            raise deadline.raises(f"did not finish within {deadline.limit}")

    def tick(self, silent: bool) -> None:
        """Advance the clock and enforce the limits. `silent`: we waited a tick for nothing."""
        elapsed = time.monotonic() - self._ticked
        if elapsed < TICK:
            return
        self._ticked += elapsed
        waited = min(elapsed, LONGEST_TICK)
        charge = waited / SLOWEST
        with contextlib.suppress(psutil.Error), self._process.oneshot():
            before, self._cpu = self._cpu, sum(self._process.cpu_times()[:4])
            charge = max(charge, min(self._cpu - before, elapsed))
            if silent and self._cpu == before and not self._wants_cpu():
                charge = waited
            self._enforce_limits()
        self.clock += charge

    def _wants_cpu(self) -> bool:
        """Whether any thread, of any of its processes, could run. Only Linux tells."""
        if sys.platform != "linux":
            return False
        for process in self._family():
            for path in glob.glob(f"/proc/{process.pid}/task/*/stat"):
                with contextlib.suppress(OSError), open(path, "rb") as status:
                    if status.read().rpartition(b") ")[2][:1] in (b"R", b"D"):
                        return True
        return False

    def _enforce_limits(self) -> None:
        limits, family = self.limits, self._family()
        if len(family) > limits.processes:
            raise GraderLimit(f"started more than {limits.processes} processes, which is the limit")
        if sum(each.num_threads() for each in family) > limits.threads:
            raise GraderLimit(f"started more than {limits.threads} threads, which is the limit")
        if self._process.memory_info().rss - self._memory > limits.memory_mb * MB:
            raise Stopped(f"met the limit of {limits.memory_mb} MB of memory")
        if self._bytes_written() - self._written > limits.disk_mb * MB:
            raise GraderLimit(f"filled the scratch disk: it wrote more than {limits.disk_mb} MB")

    def _family(self) -> list[psutil.Process]:
        if self.limits.processes == 1 or not hasattr(os, "getpgid"):
            return [self._process]
        family = []
        for each in psutil.process_iter():
            with contextlib.suppress(OSError):
                if os.getpgid(each.pid) == self._process.pid:
                    family.append(each)
        return family

    def _bytes_written(self) -> int:
        with contextlib.suppress(AttributeError, psutil.Error):  # macOS does not count them
            counters = self._process.io_counters()
            return int(max(counters.write_bytes, getattr(counters, "write_chars", 0)))
        return 0

    def close(self) -> None:
        if hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(psutil.Error):
            self._process.kill()
        self.channel.socket.close()
        with contextlib.suppress(RecursionError):  # folders nested on purpose
            self._scratch.cleanup()
