"""Grading on a Dask cluster, which is watched so that no wait is silent or endless."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import Any

from fitgrade.commands import workers
from fitgrade.errors import Refusal
from fitgrade.files import Files
from fitgrade.results.record import Result

ANSWER_SECONDS = 10  # for the scheduler
WORKER_SECONDS = 10  # for a first worker to join, or the last to be restarted
SENDING_SECONDS = 300  # for a worker to import fitgrade, and to receive the course
AGAIN = "then run the same command: finished grades are kept."


@contextlib.contextmanager
def on_a_cluster(address: str, job: workers.Job) -> Iterator[workers.Pool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise Refusal(
            '--scheduler needs Dask. In the checkout: pip install ".[cluster]"'
        ) from error
    logging.disable()  # Dask and its libraries log a lost connection as tracebacks
    try:
        client = Client(address, timeout=ANSWER_SECONDS / 2, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"No Dask scheduler answers at {address} ({error}). Check the address, start "
            "`dask scheduler` there, or leave out --scheduler to grade on this machine."
        ) from error
    try:
        yield _Cluster(client, address, job)
    finally:
        # The scheduler may be gone, and then there is nothing to tidy.
        with contextlib.suppress(Exception):
            client.run(workers.forget, job.id, on_error="ignore", callback_timeout=2)
        with contextlib.suppress(Exception):
            client.close(timeout=2)


class _Cluster:
    def __init__(self, client: Any, address: str, job: workers.Job) -> None:
        self.client, self.address, self.job = client, address, job
        self.ready: set[str] = set()  # workers that have the job
        self.unfit: set[str] = set()  # those without fitgrade
        self.allowed: dict[Future[Result], set[str]] = {}
        self.checked = 0.0
        self._wait_for_a_worker()
        if not self._ask(client.run_on_scheduler, _fitgrade_probe()):
            raise Refusal(f"The scheduler at {address} has no fitgrade. Install it there, {AGAIN}")

    def submit(self, student: str, files: Files) -> Future[Result]:
        if time.monotonic() - self.checked > 2:  # so that workers who join get a share
            self.check()
        try:
            executor = self.client.get_executor(pure=False, workers=sorted(self.ready))
            future: Future[Result] = executor.submit(workers.grade_job, self.job.id, student, files)
        except Exception:
            self.check()  # which names a lost scheduler
            raise
        self.allowed[future] = set(self.ready)
        return future

    def check(self) -> None:
        self._wait_for_a_worker()
        self.allowed = {future: who for future, who in self.allowed.items() if not future.done()}
        if any(who.isdisjoint(self.ready) for who in self.allowed.values()):
            raise BrokenExecutor("every worker that could take a submission has gone")

    def _wait_for_a_worker(self) -> None:
        self._welcome_workers()
        if not self.ready:
            print(f"Waiting {WORKER_SECONDS} s: {self._lack()}.", file=sys.stderr, flush=True)
        deadline = time.monotonic() + WORKER_SECONDS
        while not self.ready:
            if time.monotonic() > deadline:
                raise Refusal(
                    f"{self._lack()}. Run `dask worker {self.address}` where fitgrade is "
                    f"installed, {AGAIN}"
                )
            time.sleep(0.25)
            self._welcome_workers()

    def _lack(self) -> str:
        what = "no worker that has fitgrade" if self.unfit else "no worker"
        return f"The scheduler at {self.address} has {what}"

    def _welcome_workers(self) -> None:
        present = set(self._ask(self.client.nthreads))
        self.ready &= present
        self.unfit &= present
        new = present - self.ready - self.unfit
        answers = self._run_on(new, _fitgrade_probe())
        for worker in sorted(worker for worker, has_it in answers.items() if not has_it):
            print(f"The worker {worker} lacks this fitgrade, and is left out.", file=sys.stderr)
            self.unfit.add(worker)
        fit = set(answers) - self.unfit
        self.ready |= set(self._run_on(fit, workers.receive, self.job))
        self.checked = time.monotonic()

    def _run_on(self, chosen: set[str], *call: object) -> dict[str, Any]:
        """The answers of those that could answer."""
        if not chosen:
            return {}
        options = {"workers": sorted(chosen), "on_error": "ignore"}
        return dict(self._ask(self.client.run, *call, seconds=SENDING_SECONDS, **options))

    def _ask(
        self, request: Any, *arguments: object, seconds: float = ANSWER_SECONDS, **options: Any
    ) -> Any:
        try:
            return request(*arguments, callback_timeout=seconds, **options)
        except (OSError, CancelledError, RuntimeError, AttributeError) as error:
            # While it tries to reconnect, the client has no `scheduler`.
            raise Refusal(
                f"The Dask scheduler at {self.address} no longer answers. Start it again, or "
                f"leave out --scheduler, {AGAIN}"
            ) from error


def _fitgrade_probe() -> Callable[[], bool]:
    """A local function travels by value, and so runs where this module is missing."""

    def has_fitgrade() -> bool:
        import importlib

        try:
            return hasattr(importlib.import_module("fitgrade.commands.workers"), "receive")
        except ImportError:
            return False

    return has_fitgrade
