"""`pytest graders`: one test an exercise, and one calm screen at the end."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from fitgrade.cases.draw import cases_for
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal, Unreadable
from fitgrade.judge.judge import Judge
from fitgrade.judge.submission import notes_on
from fitgrade.judge.verdicts import Judged
from fitgrade.lms.archive import read_work
from fitgrade.reports.screen import legible, score_line
from fitgrade.reports.terminal import details, one_line, overview
from fitgrade.results.record import WRONG, Verdict
from fitgrade.sandbox.launch import launcher_for_one
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import choose

SETTLED = "passed", "unmarked"  # what the student has nothing more to do for


class NotPassed(Exception):
    pass


class Run:
    """A course's part in one pytest run."""

    def __init__(self, root: Path, config: pytest.Config) -> None:
        self.root, self.config, self.course = root, config, Course.read(root)
        # The options are absent if pytest was not aimed at a course, and only came upon one.
        self.elsewhere: Path | None = config.getoption("fitgrade_submission", None)
        self.seed: int | None = config.getoption("fitgrade_seed", None)
        self.submission = self.elsewhere or root / "exercises"
        self.judged: dict[str, Judged] = {}
        self.notes: list[str] = []
        self.selected: list[str] = []
        self._stack = ExitStack()
        config.add_cleanup(self._stack.close)
        if not self.submission.exists():
            raise Refusal(f"{self.submission} does not exist.")
        if self.seed is not None and not self.course.has_reference:
            raise Refusal("A handout's cases are recorded, so --seed cannot change them.")
        if reporter := config.pluginmanager.get_plugin("terminalreporter"):
            reporter.reportchars = ""  # our own overview replaces the short summary

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: each.verdict for name, each in self.judged.items()}

    @cached_property
    def judge(self) -> Judge:
        starting = launcher_for_one(self.course)
        launcher = self._stack.enter_context(starting)
        seed, cache = self.seed or 0, getattr(self.config, "cache", None)
        kept = cache and cache.mkdir("fitgrade") / f"cases-{seed}.bin"
        cases = cases_for(self.course, seed, kept, launcher)
        files, notes = read_work(self.submission)
        work = choose(files, cases.wanted)
        self.notes = notes + work.notes
        hidden = bytes(self.root), bytes(self.submission.absolute())
        containment = Containment("if-available", hidden)
        judge = Judge(
            self.course,
            cases,
            work,
            launcher,
            containment,
            only=self.selected,
            shrinks=True,
            repairs=True,
        )
        return self._stack.enter_context(judge)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.selected = [item.name for item in session.items if isinstance(item, ExerciseItem)]

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        """What is not started or is blocked fails the run, but is not shown as a failure."""
        status = str(dict(getattr(report, "user_properties", [])).get("status"))
        if report.when == "call" and status in ("not-started", "blocked", "unmarked"):
            word = status.replace("-", " ")
            return word, "-", (word.upper(), {"yellow": True})
        return None

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self.verdicts:
            return
        terminalreporter.write_sep("=", legible(self.course.settings.title))
        for line, verdict in zip(overview(self.verdicts), self.verdicts.values(), strict=True):
            wrong = verdict.status in WRONG
            terminalreporter.write_line(legible(line), green=verdict.status == "passed", red=wrong)
        obstacles = [line for each in self.judged.values() for line in each.obstacles]
        for note in [*self.notes, *notes_on(self.judged.values()), *dict.fromkeys(obstacles)]:
            terminalreporter.write_line(legible(f"Note: {one_line(note)}"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        yield
        if self.verdicts and (reporter := self.config.pluginmanager.get_plugin("terminalreporter")):
            reporter.write_line(legible(f"\n{self._next_step()}"))
            is_whole = len(self.verdicts) == len(self.course.parts)
            reporter.write_line(score_line(self.verdicts.values(), is_whole), bold=True)

    def _file_of(self, name: str) -> str:
        cases = self.judge.cases
        return cases.file_by_name.get(cases.variables.get(name, [name])[0], "")

    def _next_step(self) -> str:
        todo = [name for name, verdict in self.verdicts.items() if verdict.status not in SETTLED]
        if not todo:
            return "All passed."
        name = min(todo, key=lambda name: self.verdicts[name].status == "blocked")
        verdict = self.verdicts[name]
        if verdict.status == "blocked":
            return f"Next: {verdict.causes[0]}, which {name} waits for."
        place = f"{verdict.file}, line {verdict.line}" if verdict.file else None
        place = one_line(place or str(self.elsewhere or self._file_of(name)))
        again = f"pytest graders -k {name}"
        if self.elsewhere:
            again += f' --submission "{self.submission}"'
        else:
            place = f"exercises/{place}"
        verb = "write" if verdict.status == "not-started" else "fix"
        return f"Next: {verb} {name} ({place}), then run: {again}"


class GraderFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        root, plugins = self.path.parents[1], self.config.pluginmanager
        try:
            if not (run := plugins.get_plugin(f"fitgrade {root}")):
                plugins.register(run := Run(root, self.config), f"fitgrade {root}")
        except Refusal as refusal:
            self.session.shouldstop = str(refusal)
            return
        assert isinstance(run, Run)
        for name, parts in run.course.parts.items():
            if parts[0].grader == f"graders/{self.path.name}":
                yield ExerciseItem.from_parent(self, name=name, run=run)


class ExerciseItem(pytest.Item):
    def __init__(self, *, run: Run, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.run = run

    def runtest(self) -> None:
        try:
            self.run.judged[self.name] = self.run.judge.judge(self.name)
        except Unreadable as error:
            pytest.exit(f"The submission is unreadable. {one_line(str(error))}", returncode=1)
        except Refusal as refusal:
            pytest.exit(str(refusal), returncode=pytest.ExitCode.USAGE_ERROR)
        except Exception as error:
            problem = f"The grader failed, through no fault of yours: {error!r}"
            pytest.exit(problem, returncode=pytest.ExitCode.INTERNAL_ERROR)
        verdict = self.run.judged[self.name].verdict
        self.user_properties += [("status", verdict.status), ("score", verdict.score)]
        if verdict.status not in SETTLED:
            raise NotPassed(details(self.name, verdict))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        return legible(str(excinfo.value))

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name
