"""Keeps students' processes ready between the checks of a notebook."""

import contextlib
import socket
from collections import deque
from collections.abc import Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from fitgrade.sandbox.launch import Launcher, Spawner, fastest_launcher

if TYPE_CHECKING:
    from fitgrade.course.folder import Settings

WITH_VARIATIONS = 2  # the data as given, and the usual one variation


class StandbyLauncher:
    """Where nothing can be forked: each process starts while the student is still typing."""

    def __init__(self, spawner: Launcher, starter: ThreadPoolExecutor, count: int) -> None:
        self.root, self._spawner, self._starter = spawner.root, spawner, starter
        self._ready = deque(starter.submit(spawner.connect) for _ in range(count))

    def connect(self) -> socket.socket:
        self._ready.append(self._starter.submit(self._spawner.connect))
        return self._ready.popleft().result()


@contextlib.contextmanager
def standby_launcher(settings: "Settings", variables: Sized) -> Iterator[Launcher]:
    with fastest_launcher(settings) as launcher, ThreadPoolExecutor(1) as starter:
        if isinstance(launcher, Spawner):
            yield StandbyLauncher(launcher, starter, WITH_VARIATIONS if variables else 1)
        else:
            yield launcher
