"""The processes of one submission: one for each run, and one for the reference."""

import contextlib
from collections.abc import Hashable
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from fitgrade.cases.fixed_tests import FixedTests
from fitgrade.cases.pauses import Pauses
from fitgrade.cases.recorded import Cases
from fitgrade.cases.reference import given_paths, hidden_paths, open_session, solutions
from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.judge.attempt import Attempt
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.sandbox.process import Stopped
from fitgrade.sandbox.protocol import Answer, Ask, Error, Output, Pause, Role
from fitgrade.sandbox.session import Budget, Progress, Session, SessionConfig
from fitgrade.submission.answers import Place
from fitgrade.submission.choose import Work

Purpose = Literal["all", "variables", "public"]
"""Which checks a run takes: all, none that calls a function, or none that is hidden."""

LEAST_REPLY_TO_A_TEST = 16 * 1024  # in kB


class Sessions:
    """`check` keeps them from one call to the next, for as long as only cells change."""

    def __init__(
        self, course: Course, cases: Cases, work: Work, launcher: Launcher, containment: Containment
    ) -> None:
        self._course, self._cases, self.work = course, cases, work
        # There is always room for a value like the reference's, however large its table is.
        rooms = [containment.limits.reply_kb, 4 * cases.largest_reply // 1024]
        for setting in (each for each in cases.settings.values() if each.reused):
            rooms += [LEAST_REPLY_TO_A_TEST, 4 * setting.largest_reply // 1024]
        containment = replace(containment, limits=replace(containment.limits, reply_kb=max(rooms)))
        self._config = SessionConfig(cases.wanted, course.settings.preload, launcher, containment)
        self.budget = Budget()
        self.shown_file = ""  # the notebook whose outputs a marker needs. Set it before any run.
        self.attempts: dict[Hashable, tuple[Attempt, Progress]] = {}  # by all that they depend on
        self._sessions: dict[Hashable, Session] = {}
        self._retired: dict[Hashable, Session] = {}
        self._fixed_tests: dict[Session, FixedTests] = {}
        self._with_hidden_files: set[Session] = set()
        self._references: dict[tuple[str, ...], tuple[Session, Place]] = {}

    def apart(self, work: Work) -> "Sessions":
        """Others, that make no verdict. They have their own time, but know what hangs."""
        config = self._config
        other = Sessions(self._course, self._cases, work, config.launcher, config.containment)
        other.budget = Budget(0, dict(self.budget.stopped), set(self.budget.timed_out))
        return other

    def session(self, place: Place, variation: int, purpose: Purpose, is_helped: bool) -> Session:
        key = place.files, variation, purpose, is_helped
        if key not in self._sessions:
            given = self._given(variation)
            role: Role = "outputs" if key == ((self.shown_file,), 0, "all", False) else "cells"
            session = open_session(self.work, self._config, given, self.budget, place, role)
            if self._course.hidden_files and purpose == "all" and not variation:
                session.given |= hidden_paths(self._course)
                self._with_hidden_files.add(session)
            self._sessions[key] = session
        return self._sessions[key]

    def retire(self) -> None:
        """Once every verdict is made, a run that has met nothing hidden is free for searches."""
        for key, session in list(self._sessions.items()):
            if not session.has_met_secrets and not self.holds_secrets(session):
                self._retired[key] = self._sessions.pop(key)
                session.budget = self.apart(self.work).budget

    def retired(self, place: Place, is_helped: bool) -> Session | None:
        """One that has come at least as far as that place."""
        session = self._retired.get((place.files, 0, "all", is_helped))
        return session if session and len(session.progress.cells) >= place.cells else None

    def holds_secrets(self, session: Session) -> bool:
        return session in self._with_hidden_files

    def fixed_tests(self, session: Session) -> FixedTests:
        if session not in self._fixed_tests:
            self._fixed_tests[session] = FixedTests(self._course, session)
        return self._fixed_tests[session]

    def outputs(self, pauses: Pauses) -> list[Output]:
        """The graded run goes on to the end, on time of its own."""
        whole = Place((self.shown_file,), len(pauses.answers.parsed(self.shown_file).cells))
        session = self.session(whole, 0, "all", is_helped=False)
        session.budget = Budget(stopped=dict(self.budget.stopped))
        with contextlib.suppress(Stopped):
            session.pause(pauses.cells(whole), Pause(wants_outputs=True))
        return session.progress.outputs

    def ask_reference(self, request: Ask, exercise: Exercise) -> Answer:
        """Apart, and under the same limits, since the student chooses its arguments."""
        pauses = self.solutions
        place = pauses.answer(exercise).places[0]
        if place.files not in self._references:
            work = pauses.answers.work
            session = open_session(work, self._config, self._given(0), Budget(), place)
            self._references[place.files] = session, Place(place.files, -1)
        session, reached = self._references[place.files]
        if reached < place:
            self._references[place.files] = session, place
            try:
                session.pause(pauses.cells(place), pauses.select(exercise, place))
            except Stopped:
                return Answer(Error("Stopped", ""))
        return session.ask(request)

    @property
    def protections(self) -> list[str]:
        sessions = [*self._retired.values(), *self._sessions.values()]
        return next((each.protections for each in sessions if each.protections), [])

    def close(self) -> None:
        references = [session for session, _ in self._references.values()]
        for session in [*self._sessions.values(), *self._retired.values(), *references]:
            session.close()
        for tests in self._fixed_tests.values():
            tests.close()

    @cached_property
    def solutions(self) -> Pauses:
        wanted = self._cases.wanted
        return Pauses(self._course, wanted, solutions(self._course, wanted))

    def _given(self, variation: int) -> dict[str, str]:
        changed = self._cases.variations[variation - 1] if variation else {}
        return given_paths(self._course, self._config.wanted, changed, self.work)
