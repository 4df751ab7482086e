"""Where submissions are graded: processes on this machine, or a Dask cluster."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import Synchronized

import psutil

from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal
from fitgrade.files import Files
from fitgrade.judge.submission import grade
from fitgrade.results.record import Result
from fitgrade.run import cores
from fitgrade.run.launch import Launcher, fastest_launcher
from fitgrade.run.limits import Containment


@dataclass(frozen=True)
class Job:
    """All that a worker needs beside a submission. It needs no shared folder."""

    fingerprint: str
    seed: int
    containment: Containment
    launcher: Launcher | None  # None on a cluster, where each worker has its own
    course: Files = field(compare=False, repr=False)
    cases: bytes = field(compare=False, repr=False)


_opened: dict[tuple[str, int], tuple[Course, Cases, Launcher]] = {}
_launchers, _lock = contextlib.ExitStack(), threading.Lock()


def grade_job(job: Job, student: str, files: Files) -> Result:
    with _lock:
        if (key := (job.fingerprint, job.seed)) not in _opened:
            course = Course(job.course)
            if course.fingerprint != job.fingerprint:
                raise Refusal("A worker has another version of fitgrade. Install the same one.")
            own = (launcher for _, _, launcher in _opened.values())
            launcher = job.launcher or next(own, None)
            launcher = launcher or _launchers.enter_context(fastest_launcher(course.settings))
            _opened.clear()
            _opened[key] = course, Cases.load(job.cases, "the cases"), launcher
        course, cases, launcher = _opened[key]
    return grade(student, files, course, cases, job.launcher or launcher, job.containment)


@contextlib.contextmanager
def local_pool(jobs: int) -> Iterator[Executor]:
    method = "fork" if sys.platform == "linux" and hasattr(os, "fork") else "spawn"
    context = multiprocessing.get_context(method)
    with ProcessPoolExecutor(jobs, context, _start_worker, (jobs, context.Value("i"))) as pool:
        try:
            yield pool
        except BaseException:
            for worker in multiprocessing.active_children():
                _end(worker.pid)
            raise


@contextlib.contextmanager
def cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise Refusal(
            '--scheduler needs Dask. In the checkout: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise Refusal(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


def _start_worker(jobs: int, started: "Synchronized[int]") -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            _end(os.getpid())

    if jobs == cores.count():  # fewer would crowd another run's workers while other cores idle
        with started.get_lock():
            cores.keep_to(started.value)
            started.value += 1
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def _end(pid: int | None) -> None:
    with contextlib.suppress(psutil.Error):
        worker = psutil.Process(pid)
        for process in [*worker.children(recursive=True), worker]:
            with contextlib.suppress(psutil.Error):
                process.kill()
