"""The solutions, as a source of answers while cases are recorded."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, cached_property, lru_cache
from typing import Any

from fitgrade.cases.proxies import Conversation, Source
from fitgrade.cases.sources import Live, Trusted
from fitgrade.course.exercise import Exercise, Function
from fitgrade.course.folder import Course
from fitgrade.course.modules import MISTAKES
from fitgrade.errors import CourseError, Unreadable
from fitgrade.files import Files
from fitgrade.sandbox.launch import Launcher, fastest_launcher
from fitgrade.sandbox.limits import Containment, Limits
from fitgrade.sandbox.protocol import Aim
from fitgrade.sandbox.session import Budget, Session, Stage
from fitgrade.submission.choose import Work, choose
from fitgrade.submission.definitions import Wanted

ROOMY = Containment("if-available", limits=Limits(reply_kb=2**20, memory_mb=2**14))


def solutions(course: Course, wanted: Wanted) -> Work:
    """The reference, as if it were handed in."""
    files = {path.removeprefix("reference/"): course.files[path] for path in course.solutions}
    try:
        return choose(files, wanted)
    except Unreadable as error:
        raise CourseError(f"{error} Correct the course's file.") from error


def given_paths(course: Course, wanted: Wanted, variation: Files) -> dict[str, str]:
    """Where a process reads each of the course's files, in one variation of the data."""
    paths = course.disk.paths() | course.disk.paths(course.disk.label_of(variation), variation)
    return {name: paths[name] for name in wanted.given if name in paths}


def hidden_paths(course: Course) -> dict[str, str]:
    """Where a run of hidden tests reads the files that students do not get."""
    hidden = course.hidden_files
    return course.disk.paths(course.disk.label_of(hidden), hidden) if hidden else {}


@lru_cache(maxsize=1)  # each of a mistake's cases asks for the same one
def _with_method(right: type, name: str, method: Function) -> type:
    return type(right.__name__, (right,), {name: method})


class Reference(ExitStack):
    """Functions in .py files are called here. A notebook or a script runs as a student's does."""

    def __init__(self, course: Course, wanted: Wanted, launcher: Launcher | None, luck: int = 0):
        super().__init__()
        self.course, self.wanted, self._launcher, self._luck = course, wanted, launcher, luck
        self.variations: list[dict[str, bytes]] = []
        self.is_apart = bool(wanted.variables) or bool(course.solved_notebooks)
        self._sessions: dict[tuple[int, str], Session] = {}

    def source(self, exercise: Exercise, variation: int, side: str) -> Source:
        """Each side of a check has its own, so that neither disturbs the other's objects."""
        if not self.is_apart and not variation:
            return Trusted(self.course.reference.__getitem__)
        if (variation, side) not in self._sessions:
            changed = self.variations[variation - 1] if variation else {}
            given = given_paths(self.course, self.wanted, changed)
            session = self._sessions[variation, side] = Session(*self.staged, given, Budget())
            self.callback(session.close)
        session = self._sessions[variation, side]
        reads = sorted(self.wanted.variable_names) if exercise.id in self.wanted.variables else []
        definition = session.aim(Aim(exercise.id, reads=reads))
        for error in definition.troubles[:1]:
            data = " on varied data" if variation else ""
            raise CourseError(f"reference/{error.place}: {error.summary}{data}. Fix that line.")
        return Live(session, [])

    def mistaken(self, exercise: Exercise, variation: int, wrong: Function) -> Source:
        """The same, with a mistake's variant in the exercise's place."""
        right = Conversation(self.source(exercise, variation, "student")).proxy
        name, _, method = exercise.id.partition(".")
        variables = self.wanted.variables.get(exercise.id, [])
        if method and not isinstance(wrong, type):
            if self.is_apart:
                raise CourseError(f"{MISTAKES}: give a whole wrong class for {exercise.id}.")
            wrong = _with_method(self.course.reference[name], method, wrong)
        values: Callable[[], Any] = cache(lambda: wrong(right))

        def find(asked: str) -> Any:
            if asked in variables:
                return values()[variables.index(asked)] if variables[1:] else values()
            if asked == name:
                return wrong
            return getattr(right, asked) if self.is_apart else self.course.reference[asked]

        return Trusted(find, self.wanted.variable_names)

    @cached_property
    def staged(self) -> tuple[Work, Stage]:
        settings = self.course.settings
        launcher = self._launcher or self.enter_context(fastest_launcher(settings))
        stage = Stage(self.wanted, settings.preload, launcher, ROOMY, self._luck)
        return solutions(self.course, self.wanted), stage
