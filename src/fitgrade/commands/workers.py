"""What a worker does with a submission, and the workers on this machine."""

import contextlib
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Protocol

import psutil

from fitgrade.cases.recorded import Cases
from fitgrade.commands import libraries
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal
from fitgrade.files import Files
from fitgrade.judge.submission import grade
from fitgrade.results.record import Result
from fitgrade.sandbox.launch import CAN_FORK, Launcher, fastest_launcher
from fitgrade.sandbox.limits import Containment


@dataclass(frozen=True)
class Job:
    """All that a worker needs beside a submission. It is large, and is sent once a worker."""

    id: str
    fingerprint: str
    versions: dict[str, str]
    containment: Containment
    launcher: Launcher | None  # None on a cluster, where each worker has its own
    course: Files = field(repr=False)
    cases: bytes = field(repr=False)


class Pool(Protocol):
    """Workers that have a job."""

    def submit(self, student: str, files: Files) -> Future[Result]: ...

    def check(self) -> None:
        """Raises if what was submitted may never finish."""


@dataclass
class _Opened:
    course: Course
    cases: Cases
    launcher: Launcher
    containment: Containment
    cleanup: contextlib.ExitStack


_received: dict[str, Job] = {}
_opened: dict[str, _Opened] = {}
_lock = threading.Lock()


def receive(job: Job) -> None:
    _received[job.id] = job


def forget(job_id: str) -> None:
    _received.pop(job_id, None)
    if opened := _opened.pop(job_id, None):
        opened.cleanup.close()


def grade_job(job_id: str, student: str, files: Files) -> Result:
    with _lock:
        if job_id not in _received:
            raise BrokenExecutor("the worker was restarted, and has lost its job")
        if job_id not in _opened:
            _opened[job_id] = _open(_received[job_id])
    job = _opened[job_id]
    return grade(student, files, job.course, job.cases, job.launcher, job.containment)


def _open(job: Job) -> _Opened:
    course, cleanup = Course(job.course), contextlib.ExitStack()
    if course.fingerprint != job.fingerprint:
        raise Refusal("A worker has another version of fitgrade. Install the same one.")
    if not job.launcher and (others := libraries.unlike_ours(job.versions)):
        raise Refusal(f"A worker has {others}. Install the same versions on every machine.")
    launcher = job.launcher or cleanup.enter_context(fastest_launcher(course.settings))
    return _Opened(course, Cases.load(job.cases, "the cases"), launcher, job.containment, cleanup)


@dataclass
class _Local:
    executor: Executor
    job_id: str

    def submit(self, student: str, files: Files) -> Future[Result]:
        return self.executor.submit(grade_job, self.job_id, student, files)

    def check(self) -> None:
        """The executor notices a dead worker by itself."""


@contextlib.contextmanager
def on_this_machine(jobs: int, job: Job) -> Iterator[Pool]:
    with local_pool(jobs, job) as executor:
        yield _Local(executor, job.id)


@contextlib.contextmanager
def local_pool(jobs: int, job: Job | None = None) -> Iterator[Executor]:
    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    with ProcessPoolExecutor(jobs, context, _start_worker, (job,)) as pool:
        try:
            yield pool
        except BaseException:
            for worker in multiprocessing.active_children():
                _end(worker.pid)
            raise


def _start_worker(job: Job | None) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            _end(os.getpid())

    gc.freeze()  # or the collector's first pass copies every page that was inherited
    if job:
        receive(job)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def _end(pid: int | None) -> None:
    with contextlib.suppress(psutil.Error):
        worker = psutil.Process(pid)
        for process in [*worker.children(recursive=True), worker]:
            with contextlib.suppress(psutil.Error):
                process.kill()
