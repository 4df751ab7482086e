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
from fitgrade.judge.verdicts import Judge
from fitgrade.lms.archive import read_work
from fitgrade.notebook.choose import choose
from fitgrade.reports.terminal import details, one_line, overview
from fitgrade.results.record import Verdict, points
from fitgrade.run.launch import Spawner
from fitgrade.run.limits import Containment


class NotPassed(Exception):
    pass


class Run:
    """A course's part in one pytest run."""

    def __init__(self, root: Path, config: pytest.Config) -> None:
        self.root, self.config, self.course = root, config, Course.read(root)
        self.submission: Path = config.option.submission or root / "exercises"
        self.verdicts: dict[str, Verdict] = {}
        self.notes: list[str] = []
        self._stack = ExitStack()
        config.add_cleanup(self._stack.close)
        if not self.submission.exists():
            raise Refusal(f"{self.submission} does not exist.")
        if config.option.seed is not None and not self.course.has_reference:
            raise Refusal("A handout's cases are recorded, so --seed cannot change them.")
        if reporter := config.pluginmanager.get_plugin("terminalreporter"):
            reporter.reportchars = ""  # our own overview replaces the short summary

    @cached_property
    def judge(self) -> Judge:
        seed, cache = self.config.option.seed or 0, getattr(self.config, "cache", None)
        kept = cache and cache.mkdir("fitgrade") / f"cases-{seed}.bin"
        cases = cases_for(self.course, seed, kept)
        files, notes = read_work(self.submission)
        work = choose(files, cases.homes)
        self.notes = notes + work.notes
        hidden = bytes(self.root), bytes(self.submission.absolute())
        containment = Containment("if-available", hidden)
        judge = Judge(self.course, cases, work, Spawner(), containment, shrinks=True)
        return self._stack.enter_context(judge)

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        """What is not started or is blocked fails the run, but is not shown as a failure."""
        status = str(dict(getattr(report, "user_properties", [])).get("status"))
        if report.when == "call" and status in ("not-started", "blocked"):
            word = status.replace("-", " ")
            return word, "-", (word.upper(), {"yellow": True})
        return None

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self.verdicts:
            return
        terminalreporter.write_sep("=", self.course.settings.title)
        for line, verdict in zip(overview(self.verdicts), self.verdicts.values(), strict=True):
            wrong = verdict.status in ("failed", "crashed", "timed-out")
            terminalreporter.write_line(line, green=verdict.status == "passed", red=wrong)
        for note in self.notes + self.judge.session.notes:
            terminalreporter.write_line(f"Note: {one_line(note)}")
        for package in sorted(self.judge.lacking):
            terminalreporter.write_line(f"Note: {one_line(package)} is not installed here.")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        yield
        if self.verdicts and (reporter := self.config.pluginmanager.get_plugin("terminalreporter")):
            reporter.write_line(f"\n{self._next_step()}")
            score = points(sum(verdict.score for verdict in self.verdicts.values()))
            most = points(sum(verdict.max_score for verdict in self.verdicts.values()))
            partly = " on the exercises that were run" * (
                len(self.verdicts) < len(self.course.parts)
            )
            reporter.write_line(f"Score: {score}/{most}{partly}", bold=True)

    def _next_step(self) -> str:
        todo = [name for name, verdict in self.verdicts.items() if verdict.status != "passed"]
        if not todo:
            return "All passed."
        name = min(todo, key=lambda name: self.verdicts[name].status == "blocked")
        verdict = self.verdicts[name]
        if verdict.status == "blocked":
            return f"Next: {verdict.causes[0]}, which {name} waits for."
        place = f"{verdict.file}, line {verdict.line}" if verdict.file else None
        elsewhere = self.config.option.submission
        place = one_line(place or str(elsewhere or self.judge.cases.homes.get(name, "")))
        again = f"pytest graders -k {name}"
        if elsewhere:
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
            verdict = self.run.verdicts[self.name] = self.run.judge.verdict(self.name)
        except Unreadable as error:
            pytest.exit(f"The submission is unreadable. {one_line(str(error))}", returncode=1)
        except Refusal as refusal:
            pytest.exit(str(refusal), returncode=pytest.ExitCode.USAGE_ERROR)
        except Exception as error:
            problem = f"The grader failed, through no fault of yours: {error!r}"
            pytest.exit(problem, returncode=pytest.ExitCode.INTERNAL_ERROR)
        self.user_properties += [("status", verdict.status), ("score", verdict.score)]
        if verdict.status != "passed":
            raise NotPassed(details(self.name, verdict))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        return str(excinfo.value)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name
