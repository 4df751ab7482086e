"""Grades the attempts in a store that have no result, or an outdated one."""

import importlib.util
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from fitgrade.commands.workers import Pool
from fitgrade.errors import Refusal, Unreadable
from fitgrade.results.attempts import Attempt, Student
from fitgrade.results.record import Result
from fitgrade.results.store import Graded, Store


def due(store: Store, student: Student, terms: str) -> list[Attempt]:
    """The attempt that counts is kept up to date. Any other is graded once, to be looked at."""
    found = []
    for attempt in {each.work: each for each in student.attempts}.values():
        graded = store.graded(student.key, attempt.work)
        counts = attempt.work == student.counted.work
        if not attempt.is_inherited and (not graded or (counts and _is_outdated(graded, terms))):
            found.append(attempt)
    return found


def _is_outdated(graded: Graded, terms: str) -> bool:
    if graded.terms != terms or graded.result.status == "grader-fault":
        return True
    missed = filter(str.isidentifier, graded.result.missing_packages)
    return any(name != "__main__" and importlib.util.find_spec(name) for name in missed)


@dataclass
class Batch:
    store: Store
    open_pool: Callable[[], AbstractContextManager[Pool]]
    save: Callable[[Attempt, Result | BaseException], None]  # the result, or why there is none

    def grade(self, attempts: Sequence[Attempt], at_once: int) -> None:
        for attempt in attempts:
            if attempt.unreadable:
                self.save(attempt, Unreadable(attempt.unreadable))
        waiting = deque(attempt for attempt in attempts if not attempt.unreadable)
        while waiting:
            # A dead worker breaks its pool. What was under way is tried again, each on its own.
            for attempt in self._drain(waiting, at_once):
                if self._drain(deque([attempt]), 1):
                    self.save(attempt, RuntimeError("a grading process was killed twice"))

    def _drain(self, waiting: deque[Attempt], at_once: int) -> list[Attempt]:
        """Grades them, a few in memory at a time. Returns those that a broken pool left."""
        unfinished: list[Attempt] = []
        running: dict[Future[Result], Attempt] = {}
        with self.open_pool() as pool, suppress(BrokenExecutor):
            while waiting or running:
                while waiting and len(running) < at_once:
                    attempt = waiting.popleft()
                    unfinished.append(attempt)
                    running[pool.submit(attempt.name, self.store.files(attempt.work))] = attempt
                finished = wait(running, timeout=2, return_when=FIRST_COMPLETED).done
                if not finished:
                    pool.check()
                for future in finished:
                    self.save(running[future], _outcome(future, pool))
                    unfinished.remove(running.pop(future))
        return unfinished


def _outcome(future: Future[Result], pool: Pool) -> Result | BaseException:
    error = BrokenExecutor() if future.cancelled() else future.exception()
    if error is None:
        return future.result()
    pool.check()  # a lost cluster is no fault of one submission
    if isinstance(error, BrokenExecutor | Refusal):
        raise error
    return error
