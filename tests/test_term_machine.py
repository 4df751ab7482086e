"""Whatever happens in a term, the exports are those of one clean run on the newest work."""

import contextlib
import functools
import shutil
import tempfile
import zipfile
from concurrent.futures import Future
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from term import PEOPLE, Term, command, interrupted

from fitgrade.commands import grade, libraries, workers
from fitgrade.files import digest, write
from fitgrade.results.record import Result, Verdict

pytestmark = pytest.mark.slow

students = st.sampled_from(sorted(PEOPLE))
mishaps = st.one_of(
    st.fixed_dictionaries({"kill_at": st.integers(0, 120)}),
    st.fixed_dictionaries({"disk_bytes": st.sampled_from([0, 500, 9000, 40_000, 90_000])}),
)
LIBRARY = {"numpy": "0"}


class QuickJudge:
    """In place of the sandbox: points that depend on the work, the graders and the cases."""

    def __init__(self, job):
        self.terms = {"cases": job.cases, **job.course}

    def submit(self, student, files):
        score = int(digest({**files, **self.terms}), 16) % 11
        exercises = {"words": Verdict(status="failed", score=score, max_score=10)}
        future = Future()
        future.set_result(
            Result(student=student, status="graded", score=score, max_score=10, exercises=exercises)
        )
        return future


def quick_cases(course, seed, kept, launcher):
    if not kept.exists():
        write(kept, LIBRARY["numpy"])


def exports(out):
    found = {path.name: path.read_bytes() for path in [*out.glob("*.csv"), *out.glob("*/*.html")]}
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        found |= {name: archive.read(name) for name in archive.namelist()}
    del found["overrides.csv"]
    return found | {"results": (out / "results.json").read_bytes()}


class ATerm(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.term = Term(Path(tempfile.mkdtemp()))
        self.names = {41: "doejo", 42: "roeal", 43: "poeed"}
        self.on_canvas = {}  # by student: the attachment and the code
        self.downloads = []  # each as the path, and the file name and code by student
        self.given = set()  # their places in that list
        self.overrides = {}  # by student: the points, and the code that they are about
        self.attachment = 900

    def teardown(self):
        shutil.rmtree(self.term.folder)

    @initialize()
    def first_run(self):
        self.hand_in(41, 0)
        self.download({41}, None)

    @rule(student=students, version=st.integers(0, 3))
    def hand_in(self, student, version):
        self.attachment += 1
        self.on_canvas[student] = self.attachment, f"answer = {version}"

    @rule(student=students)
    def rename(self, student):
        self.names[student] += "x"

    @rule(who=st.sets(students), mishap=st.none() | mishaps, now=st.booleans())
    def download(self, who, mishap, now=True):
        files = {
            student: (f"{self.names[student]}_{student}_{attachment}_hw.py", code)
            for student, (attachment, code) in self.on_canvas.items()
            if student in who or who.isdisjoint(self.on_canvas)
        }
        place = len(self.downloads)
        path = self.term.download(f"{place}.zip", dict(files.values()), day=place + 1)
        self.downloads.append((path, files))
        if now:
            self.grade([place], mishap)

    @rule(picks=st.lists(st.integers(0, 30), max_size=3), mishap=st.none() | mishaps)
    def grade(self, picks, mishap):
        places = [pick % len(self.downloads) for pick in picks]
        paths = [self.downloads[place][0] for place in places]
        run = functools.partial(self.term.grade, *paths, *self.term.gradebook(), "--seed", 1)
        if mishap:
            interrupted(run, **mishap)
        run()
        self.given.update(places)
        self.compare()

    @rule()
    def fix_a_grader(self):
        with (self.term.course / "graders/mistakes.py").open("a") as file:
            file.write("# mended\n")

    @rule()
    def upgrade_a_library(self):
        LIBRARY["numpy"] += "1"

    @rule(pick=st.integers(0, 2), points=st.integers(0, 10))
    def override(self, pick, points):
        student = sorted(self.newest())[pick % len(self.newest())]
        if student not in self.overrides:
            self.overrides[student] = points, self.newest()[student][1]
            self.write_overrides(self.term)

    @precondition(lambda self: self.overrides)
    @rule(version=st.integers(0, 3), mishap=st.none() | mishaps)
    def hand_in_after_an_override(self, version, mishap):
        self.hand_in(min(self.overrides), version)
        self.download({min(self.overrides)}, mishap)

    @precondition(lambda self: self.held())
    @rule(keep=st.booleans())
    def settle(self, keep):
        student = self.held()[0]
        points, _ = self.overrides.pop(student)
        if keep:
            command("keep", self.term.out, student)
            self.overrides[student] = points, self.newest()[student][1]
        self.write_overrides(self.term)
        self.grade([], None)

    @precondition(lambda self: len(self.given) > 1)
    @rule()
    def drop_a_download(self):
        place = max(self.given)
        if self.overrides.keys() <= self.newest(self.given - {place}).keys():
            command("drop", self.term.out, "--download", self.downloads[place][0])
            self.given.remove(place)
            self.grade([], None)

    def newest(self, places=None):
        found = {}
        for place in sorted(places or self.given):
            found |= self.downloads[place][1]
        return found

    def held(self):
        return [s for s, (_, code) in self.overrides.items() if code != self.newest()[s][1]]

    def write_overrides(self, term):
        term.override(*(f"{s},total,{points},Why" for s, (points, _) in self.overrides.items()))

    def compare(self):
        clean = Term(Path(tempfile.mkdtemp(dir=self.term.folder)))
        clean.course = self.term.course
        everything = clean.download("all.zip", dict(self.newest().values()))
        clean.out.mkdir()
        self.write_overrides(clean)
        clean.grade(everything, *clean.gradebook(), "--seed", 1)
        due = {s: grade for s, grade in clean.entered().items() if s not in self.held()}
        assert self.term.entered() == due
        if not self.overrides:  # whose flags depend on what the graders gave at the time
            assert exports(self.term.out) == exports(clean.out)


@pytest.fixture
def quick(monkeypatch):
    def pool(jobs, job):
        return contextlib.nullcontext(QuickJudge(job))

    monkeypatch.setattr(workers, "on_this_machine", pool)
    monkeypatch.setattr("fitgrade.commands.cli.grade.fastest_launcher", contextlib.nullcontext)
    monkeypatch.setattr(grade, "cases_for", quick_cases)
    monkeypatch.setattr(libraries, "versions", lambda course: dict(LIBRARY))


def test_a_term(quick):
    settings = hypothesis.settings(
        max_examples=30,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(ATerm, settings=settings)
