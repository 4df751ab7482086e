"""One student process, seen from outside: its channel, its clock, its limits and its end."""

import contextlib
import os
import signal
import sys
import tempfile
import time
from typing import Any

import msgspec
import psutil

from fitgrade.files import MB
from fitgrade.run import cores
from fitgrade.run import protocol as p
from fitgrade.run.launch import START_SECONDS, Launcher
from fitgrade.run.limits import Limits

TICK = 0.05
SLOWEST = 30  # how many times slower than its clock a process may run before it is stopped
REPLIES = (
    p.Hello | p.Ready | p.Fault | p.At | p.Note | p.Bound | p.Uses | p.Outcome | p.Ask | p.Answer
)


class Stopped(Exception):
    """The process ended, or must be ended. The text completes "It ..."."""


class TimedOut(Stopped):
    pass


class Process:
    """`clock` counts seconds of computing or sleeping, but not of waiting for a busy machine."""

    def __init__(self, launcher: Launcher, limits: Limits) -> None:
        self.limits, self.clock = limits, 0.0
        self._scratch = tempfile.TemporaryDirectory(
            prefix="fitgrade-", dir=launcher.root, ignore_cleanup_errors=True
        )
        self.scratch = os.path.realpath(self._scratch.name)
        connection = launcher.connect()
        connection.settimeout(START_SECONDS)
        self.channel = p.Channel(connection, REPLIES, limits.reply_kb * 1024 + MB)
        self._process = psutil.Process(self.channel.receive().pid)
        cores.share_with(self._process.pid)

    def set_up(self, setup: p.Setup) -> p.Ready:
        """No student code has run yet, so a failure here is ours, and is not caught as theirs."""
        self.channel.send(setup)
        reply = self.channel.receive()
        if not isinstance(reply, p.Ready):
            raise OSError(f"cannot set up a process for student code: {reply.text}")
        self.channel.socket.settimeout(self.limits.call_seconds * SLOWEST)
        self._cpu, self._ticked = sum(self._process.cpu_times()[:4]), time.monotonic()
        self._memory, self._written = self._process.memory_info().rss, self._bytes_written()
        return reply

    def send(self, message: p.Message) -> None:
        try:
            self.channel.send(message)
        except OSError as error:
            raise Stopped("ended the Python process") from error

    def poll(self, wait: float) -> Any:
        try:
            return self.channel.receive(wait)
        except OSError as error:
            raise Stopped("ended the Python process (a crash, or an exit)") from error
        except (msgspec.DecodeError, ValueError) as error:
            raise Stopped("wrote on the grader's channel") from error

    def receive(self, deadline: float) -> Any:
        while True:
            message = self.poll(TICK)
            self.tick(deadline, silent=message is None)
            if message is not None:
                return message

    def tick(self, deadline: float, silent: bool) -> None:
        """Advance the clock and enforce the limits. `silent`: we waited a tick for nothing."""
        elapsed = time.monotonic() - self._ticked
        if elapsed < TICK:
            return
        self._ticked += elapsed
        with contextlib.suppress(psutil.Error), self._process.oneshot():
            cpu, before = sum(self._process.cpu_times()[:4]), self._cpu
            # Only Linux tells a process that wants the CPU from one that sleeps.
            waiting = psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP
            awake = self._process.status() in waiting if sys.platform == "linux" else cpu > before
            asleep = min(elapsed, 2 * TICK) if silent and not awake else 0
            self._cpu = cpu
            self.clock += max(min(cpu - before, elapsed), asleep)
            self._enforce()
        self.clock += min(elapsed, 2 * TICK) / SLOWEST
        if self.clock > deadline:
            raise TimedOut("did not finish in time")

    def _enforce(self) -> None:
        limits, family = self.limits, self._family()
        if len(family) > limits.processes:
            raise Stopped(f"started more than {limits.processes} processes")
        if sum(each.num_threads() for each in family) > limits.threads:
            raise Stopped(f"started more than {limits.threads} threads")
        if self._process.memory_info().rss - self._memory > limits.memory_mb * MB:
            raise Stopped(f"used more than {limits.memory_mb} MB of memory")
        if self._bytes_written() - self._written > limits.disk_mb * MB:
            raise Stopped(f"wrote more than {limits.disk_mb} MB")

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
