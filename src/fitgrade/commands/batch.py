"""Grades a class into a store, skipping what has not changed."""

import importlib.util
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass

from fitgrade import files
from fitgrade.commands.workers import Job, grade_job
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal, Unreadable
from fitgrade.judge.submission import ungraded
from fitgrade.lms.roster import HandIn
from fitgrade.results.record import Result
from fitgrade.results.store import Store

Pool = Callable[[], AbstractContextManager[Executor]]


@dataclass
class _Task:
    hand_in: HandIn
    files: files.Files
    notes: list[str]
    key: str


class Batch:
    def __init__(self, course: Course, job: Job, store: Store, done: Callable[[], None]) -> None:
        self.course, self.job, self.store, self.done = course, job, store, done
        self.unchanged = 0

    def grade(self, hand_ins: Sequence[HandIn], pool: Pool, at_once: int) -> None:
        tasks = self._tasks(hand_ins)
        # A dead worker breaks its pool. Whatever was under way is tried again, each on its own.
        while interrupted := self._drain(tasks, pool, at_once):
            for task in interrupted:
                if self._drain(iter([task]), pool, 1):
                    error = RuntimeError("a grading process was killed twice")
                    self._finish(task, ungraded(task.hand_in.student, self.course, error))

    def _tasks(self, hand_ins: Sequence[HandIn]) -> Iterator[_Task]:
        job = self.job
        for hand_in in hand_ins:
            try:
                work, notes = hand_in.read()
            except (Unreadable, OSError) as error:
                failed = ungraded(hand_in.student, self.course, error)
                self._finish(_Task(hand_in, {}, [], ""), failed)
                continue
            terms = job.fingerprint, job.seed, job.containment.sandbox, job.containment.limits
            context = ascii((terms, hand_in.origin, hand_in.notes, notes))
            key = files.digest({**work, "": context.encode()})
            stored = self.store.stored.get(hand_in.student)
            if stored and stored.key == key and not _now_installed(stored.result):
                self.unchanged += 1
                self.done()
            else:
                yield _Task(hand_in, work, notes, key)

    def _drain(self, tasks: Iterator[_Task], pool: Pool, at_once: int) -> list[_Task]:
        """Grade the tasks, a few in memory at a time. Returns those that a broken pool left."""
        running: dict[Future[Result], _Task] = {}
        with pool() as executor:
            while True:
                while len(running) < at_once and (task := next(tasks, None)):
                    try:
                        future = executor.submit(
                            grade_job, self.job, task.hand_in.student, task.files
                        )
                    except BrokenExecutor:
                        return [task, *running.values()]
                    running[future] = task
                if not running:
                    return []
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    if future.cancelled():
                        raise Refusal("The cluster was lost. Run the same command to continue.")
                    error = future.exception()
                    if isinstance(error, BrokenExecutor):
                        return list(running.values())
                    if isinstance(error, Refusal):
                        raise error
                    task = running.pop(future)
                    student = task.hand_in.student
                    self._finish(
                        task, ungraded(student, self.course, error) if error else future.result()
                    )

    def _finish(self, task: _Task, result: Result) -> None:
        result.origin = task.hand_in.origin
        result.notes = [*result.notes, *task.hand_in.notes, *task.notes]
        if task.hand_in.doubtful:
            result.attention = [*result.attention, *task.hand_in.notes]
        key = "" if result.status == "grader-fault" else task.key
        self.store.save(result, key, f"{self.job.fingerprint} {self.job.seed}")
        self.done()


def _now_installed(result: Result) -> bool:
    names = filter(str.isidentifier, result.missing_packages)
    return any(name != "__main__" and importlib.util.find_spec(name) for name in names)
