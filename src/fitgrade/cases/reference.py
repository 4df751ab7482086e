"""The solutions, as a source of answers while cases are recorded."""

import contextlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, cached_property, lru_cache, partial
from pathlib import PurePosixPath
from typing import Any

from fitgrade.cases.cache import Cache, Entry
from fitgrade.cases.pauses import Pauses
from fitgrade.cases.proxies import CheckSide, Source
from fitgrade.cases.sources import InProcess, Live
from fitgrade.course.exercise import Exercise, Function
from fitgrade.course.folder import Course
from fitgrade.course.modules import MISTAKES
from fitgrade.course.tested import Tested
from fitgrade.errors import CourseError, Unreadable
from fitgrade.files import Files
from fitgrade.sandbox.launch import Launcher, fastest_launcher
from fitgrade.sandbox.limits import Containment, Limits
from fitgrade.sandbox.process import Stopped
from fitgrade.sandbox.protocol import Read, Role
from fitgrade.sandbox.session import Budget, Session, SessionConfig
from fitgrade.submission.answers import Place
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


def given_paths(course: Course, wanted: Wanted, variation: Files, work: Work) -> dict[str, str]:
    """Where a process reads each of the course's files, in one variation of the data.

    A helper that holds a stub may be the student's to edit, so theirs comes first.
    """
    own = {PurePosixPath(name).name for name in [*work.files, *course.solutions]}
    absent = [name for name in course.given if PurePosixPath(name).name not in own]
    paths = course.disk.paths() | course.disk.paths(course.disk.label_of(variation), variation)
    return {name: paths[name] for name in [*wanted.given, *absent] if name in paths}


def hidden_paths(course: Course) -> dict[str, str]:
    """Where a run of hidden tests reads the files that students do not get."""
    hidden = course.hidden_files
    return course.disk.paths(course.disk.label_of(hidden), hidden) if hidden else {}


def open_session(
    work: Work,
    config: SessionConfig,
    given: dict[str, str],
    budget: Budget,
    place: Place,
    role: Role = "cells",
) -> Session:
    if not place.files:
        return Session(work, config, given, budget, "modules")
    return Session(work, config, given, budget, role, place.files[0])


@lru_cache(maxsize=1)  # each of a mistake's cases asks for the same one
def _with_method(right: type, name: str, method: Function) -> type:
    return type(right.__name__, (right,), {name: method})


class Reference(ExitStack):
    """Functions in .py files are called here. A notebook or a script runs as a student's does."""

    def __init__(
        self, course: Course, wanted: Wanted, launcher: Launcher | None, reference_seed: int = 0
    ):
        super().__init__()
        self.course, self.wanted = course, wanted
        self._launcher, self._seed = launcher, reference_seed
        self._cache = Cache(course, reference_seed)
        self.variations: list[dict[str, bytes]] = []
        self.is_apart = bool(wanted.variables) or bool(course.solved_notebooks)
        self._sessions: dict[tuple[tuple[str, ...], int, str], Session] = {}
        self._values: dict[tuple[str, int], dict[str, bytes]] = {}

    def source(self, exercise: Exercise, variation: int, side: str) -> Source:
        """Each side of a check has its own, so that neither disturbs the other's objects."""
        if not self.is_apart and not variation:
            return InProcess(self.course.reference.__getitem__)
        answer = self.pauses.answer(exercise)
        for place in answer.places:
            session = self._session_at(exercise, place, variation, side)
            if place.files or all(_is_defined(session, name) for name in answer.names):
                break
        for error in session.progress.errors:
            if any(each.is_cut_short_by(error.label, error.line) for each in answer.statements):
                root, data = error.cause or error, " on varied data" if variation else ""
                raise CourseError(f"reference/{root.place}: {root.summary}{data}. Fix that line.")
        return Live(session, [])

    def plain_values(self, exercise: Exercise, variation: int) -> dict[str, bytes]:
        """Its variables of which a copy would do as well. They are read once, to save a run."""
        key = exercise.id, variation
        if exercise.id in self.wanted.variables and key not in self._values:
            self._values[key] = {}
            with contextlib.suppress(CourseError):  # it may not run on a variation
                read = partial(self._read_values, exercise, variation)
                self._values[key] = self.kept(
                    ("values", exercise.id), variation, dict[str, bytes], read
                )
        return self._values.get(key, {})

    def _read_values(self, exercise: Exercise, variation: int) -> dict[str, bytes]:
        source = self.source(exercise, variation, "student")
        assert isinstance(source, Live)
        read = {n: source.session.ask(Read(n)).value for n in self.wanted.variables[exercise.id]}
        if any(getattr(value, "kind", "") == "Stopped" for value in read.values()):
            raise CourseError(f"The solution of {exercise.id} was stopped.")
        return {name: value for name, value in read.items() if isinstance(value, bytes)}

    def kept(
        self, key: object, variation: int, kind: type[Entry], record: Callable[[], Entry]
    ) -> Entry:
        """What an earlier command recorded on this variation of the data, or else a new record."""
        data = self.course.disk.label_of(self.changed_files(variation))
        return self._cache.get((key, data), kind, record)

    def add_variation(self, files: Files) -> int:
        """Gives its number."""
        if files not in self.variations:
            self.variations.append(dict(files))
        return self.variations.index(dict(files)) + 1

    def changed_files(self, variation: int) -> Files:
        return self.variations[variation - 1] if variation else {}

    def close_runs(self) -> None:
        """They start again if they are needed."""
        for session in self._sessions.values():
            session.close()

    def new_session(self, place: Place, variation: int) -> Session:
        changed = self.changed_files(variation)
        given = given_paths(self.course, self.wanted, changed, self.pauses.answers.work)
        return open_session(self.pauses.answers.work, self._config, given, Budget(), place)

    def _session_at(self, exercise: Exercise, place: Place, variation: int, side: str) -> Session:
        key = place.files, variation, side
        if key not in self._sessions:
            self._sessions[key] = self.new_session(place, variation)
            self.callback(self._sessions[key].close)
        try:
            self._sessions[key].pause(self.pauses.cells(place), self.pauses.select(exercise, place))
        except Stopped as stopped:
            raise CourseError(f"The solution of {exercise.id} {stopped}.") from stopped
        return self._sessions[key]

    def mistaken(self, exercise: Exercise, variation: int, wrong: Function) -> Source:
        """The same, with a mistake's variant in the exercise's place."""
        right = CheckSide(self.source(exercise, variation, "student")).proxy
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

        return InProcess(find, self.wanted.variable_names)

    @cached_property
    def exercises(self) -> list[Exercise]:
        """Those that have cases, in an order in which a run never has to go back."""
        found = [
            e for e in self.course.exercises.values() if e.checks and not isinstance(e, Tested)
        ]
        if not self.is_apart:
            return found
        return sorted(found, key=lambda exercise: self.pauses.answer(exercise).places[:1])

    @cached_property
    def pauses(self) -> Pauses:
        return Pauses(self.course, self.wanted, solutions(self.course, self.wanted))

    @cached_property
    def _config(self) -> SessionConfig:
        settings = self.course.settings
        launcher = self._launcher or self.enter_context(fastest_launcher(settings))
        return SessionConfig(self.wanted, settings.preload, launcher, ROOMY, self._seed)


def _is_defined(session: Session, name: str) -> bool:
    """If not, a .py file may set it under its main guard."""
    return getattr(session.ask(Read(name)).value, "kind", "") != "NameError"
