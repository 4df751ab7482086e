"""The processes in which one submission runs: one for each reading and variation of the data."""

from functools import cached_property

from msgspec.structs import replace

from fitgrade.cases.recorded import Cases
from fitgrade.cases.reference import given_paths, solutions
from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.sandbox.session import Budget, Session, Stage
from fitgrade.submission.choose import Work


class Processes:
    def __init__(
        self, course: Course, cases: Cases, work: Work, launcher: Launcher, containment: Containment
    ) -> None:
        self._course, self._cases, self._work = course, cases, work
        # There is always room for a value like the reference's, however large its table is.
        room = max(containment.limits.reply_kb, 4 * cases.largest_reply // 1024)
        containment = replace(containment, limits=replace(containment.limits, reply_kb=room))
        self.stage = Stage(cases.wanted, course.settings.preload, launcher, containment)
        self._sessions: dict[tuple[str | None, int, bool], Session] = {}
        # So that no cell which only Run All runs can use up the time of the answers.
        self._budgets = {"slices": Budget(), "run all": Budget()}
        self._is_marked = any(isinstance(each, Marked) for each in course.exercises.values())

    def session(
        self, run_all: str | None = None, variation: int = 0, hidden: bool = False
    ) -> Session:
        """Hidden checks have their own, so that nothing can carry their data into the feedback."""
        key = run_all, variation, hidden
        if key not in self._sessions:
            self._sessions[key] = Session(
                self._work,
                self.stage,
                self._given(variation),
                self._budgets["run all" if run_all else "slices"],
                run_all=run_all,
                keeps_outputs=self._is_marked and bool(run_all) and not (variation or hidden),
            )
        return self._sessions[key]

    @cached_property
    def reference(self) -> Session:
        """Apart, and under the same limits, since the student chooses its arguments."""
        work = solutions(self._course, self.stage.wanted)
        return Session(work, self.stage, self._given(0), Budget())

    @property
    def protections(self) -> list[str]:
        return next((each.protections for each in self._sessions.values() if each.protections), [])

    @property
    def seconds(self) -> float:
        return sum(budget.seconds for budget in self._budgets.values())

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()
        if "reference" in vars(self):
            self.reference.close()

    def _given(self, variation: int) -> dict[str, str]:
        changed = self._cases.variations[variation - 1] if variation else {}
        return given_paths(self._course, self.stage.wanted, changed)
