"""A course under audit, which grades its own files as if a student had handed them in."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from fitgrade.cases.draw import draw
from fitgrade.cases.recorded import Cases
from fitgrade.course.exercise import GIVEN, Varied
from fitgrade.course.folder import Course
from fitgrade.errors import CourseError, Unreadable
from fitgrade.files import Files
from fitgrade.judge.judge import Judge
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import choose


class Audited:
    """`course` is as it grades. `whole` also has the checks that it does not yet require."""

    def __init__(self, files: Files, launcher: Launcher, dump: bytes = b"") -> None:
        self.course, self.whole = Course(files), Course(files, with_all_checks=True)
        self.launcher, self._dump = launcher, dump
        self.solutions = {p.removeprefix("reference/"): files[p] for p in self.course.solutions}
        for exercise in self.whole.exercises.values():
            if exercise.id not in self.course.exercises:  # varied data would take too long
                exercise.checks = [
                    replace(check, data=GIVEN) if isinstance(check.data, Varied) else check
                    for check in exercise.checks
                ]

    def __reduce__(self) -> tuple[Callable[..., "Audited"], tuple[Files, Launcher, bytes]]:
        """A worker loads the course again, and gets the cases if they have been drawn."""
        return Audited, (self.course.files, self.launcher, self._dump)

    @cached_property
    def cases(self) -> Cases:
        self._dump = self._dump or draw(self.whole, 0, launcher=self.launcher).dump()
        return Cases.load(self._dump, "the cases")

    def judge(self, files: Files, only: list[str] | None = None) -> Judge:
        try:
            work = choose(files, self.cases.wanted)
        except Unreadable as error:
            raise CourseError(f"{error} Correct the course's file.") from error
        containment = Containment("if-available")
        return Judge(self.whole, self.cases, work, self.launcher, containment, only=only)
