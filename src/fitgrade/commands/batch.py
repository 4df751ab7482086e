"""Grades the attempts in a store that have no result, or an outdated one."""

import importlib.util
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass

from fitgrade.commands.workers import Pool
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal, Unreadable
from fitgrade.judge.submission import ungraded
from fitgrade.results.attempts import Attempt, Student
from fitgrade.results.record import Result
from fitgrade.results.store import Graded, Store

OpenPool = Callable[[], AbstractContextManager[Pool]]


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
    course: Course
    terms: str
    store: Store
    done: Callable[[], None]

    def grade(self, attempts: Sequence[Attempt], open_pool: OpenPool, at_once: int) -> None:
        for attempt in attempts:
            if attempt.unreadable:
                self._give_up(attempt, Unreadable(attempt.unreadable))
        readable = [attempt for attempt in attempts if not attempt.unreadable]
        if not readable:
            return
        waiting = iter(readable)
        # A dead worker breaks its pool. Whatever was under way is tried again, each on its own.
        while interrupted := self._drain(waiting, open_pool, at_once):
            for attempt in interrupted:
                if self._drain(iter([attempt]), open_pool, 1):
                    self._give_up(attempt, RuntimeError("a grading process was killed twice"))

    def _drain(
        self, waiting: Iterator[Attempt], open_pool: OpenPool, at_once: int
    ) -> list[Attempt]:
        """Grades them, a few in memory at a time. Returns those that a broken pool left."""
        running: dict[Future[Result], Attempt] = {}
        with open_pool() as pool:
            for attempt in waiting:
                try:
                    running[pool.submit(attempt.name, self.store.files(attempt.work))] = attempt
                except BrokenExecutor:
                    return [attempt, *running.values()]
                if not self._wait_until(at_once - 1, running, pool):
                    return list(running.values())
            self._wait_until(0, running, pool)
        return list(running.values())

    def _wait_until(self, most: int, running: dict[Future[Result], Attempt], pool: Pool) -> bool:
        """Saves results until at most so many are under way. False if the pool breaks first."""
        try:
            while len(running) > most:
                finished = wait(running, timeout=2, return_when=FIRST_COMPLETED).done
                if not finished:
                    pool.check()
                for future in finished:
                    self._collect(future, running[future], pool)
                    del running[future]
        except BrokenExecutor:
            return False
        return True

    def _collect(self, future: Future[Result], attempt: Attempt, pool: Pool) -> None:
        error = BrokenExecutor() if future.cancelled() else future.exception()
        if error is None:
            self._save(attempt, future.result())
            return
        pool.check()  # a lost cluster is no fault of one submission
        if isinstance(error, BrokenExecutor | Refusal):
            raise error
        self._give_up(attempt, error)

    def _give_up(self, attempt: Attempt, error: BaseException) -> None:
        self._save(attempt, ungraded(attempt.name, self.course, error))

    def _save(self, attempt: Attempt, result: Result) -> None:
        self.store.save(attempt.student, attempt.work, result, self.terms)
        self.done()
