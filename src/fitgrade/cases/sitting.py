"""One run of a notebook from the top, with each of its tests taken at its place."""

import contextlib
import dataclasses
import numbers
import sys
import traceback
from dataclasses import dataclass, field
from types import FrameType, FunctionType
from typing import Any

from msgspec.structs import replace

from fitgrade.cases.precautions import REDUCERS, bounded_memory, contained, undisturbed
from fitgrade.cases.recorded import Setting
from fitgrade.cases.remote import BUILT_INS, Abandoned, Link, Observed, Uncrossable
from fitgrade.course.tested import FixedTest, Source, Tested
from fitgrade.sandbox.process import Stopped
from fitgrade.sandbox.protocol import Advance, Error
from fitgrade.sandbox.session import Budget, Session, Stage
from fitgrade.submission.answers import Answers
from fitgrade.submission.choose import Work
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.places import Alignment, Place
from fitgrade.submission.slices import Slice, slice_of
from fitgrade.wire.complaints import Complaints

CALLS_IN_A_TEST = 6  # a test may take as long as so many calls
_UNSET = object()


@dataclass
class Taken:
    """How one test went."""

    problem: Error | Stopped | None = None
    number: float | None = None  # that it returned
    line: int = 0  # of the grader, where it failed
    is_students_error: bool = False
    troubles: list[Error] = field(default_factory=list)  # of the statements that it depends on
    used_operators: bool = False
    observed: Observed | None = None
    was_moved: bool = False  # whether it passed only with code that stands elsewhere


class Paper:
    """A student's file, held against one of the course's notebooks."""

    def __init__(self, work: Work, file: str, setting: Setting, stage: Stage, ids: list[str]):
        cells = work.sources[file]
        is_notebook = cells[0].number is not None
        alignment = Alignment(setting.outline, all_cells(work.files[file]) if is_notebook else [])
        sources = work.sources | {file: alignment.restored(cells, ids)}
        self.work = dataclasses.replace(work, sources=sources, answers=[file])
        self.file, self.setting, self.stage = file, setting, stage
        self.program = Answers(sources, [file], stage.wanted, work.has_drafts).program(file)
        self.places = {id: alignment.place(id) for id in ids}
        if work.live:  # a kernel's history is tested as it stands now, unless it has moved on
            end = cells[-1].number or 0
            self.places = {id: Place(end, is_sure=not setting.reused[id]) for id in ids}

    def position(self, id: str) -> int:
        """How many statements run before its tests."""
        statements, after = self.program.statements, self.places[id].after
        own = (s for s in statements if s.cell.file == self.file and (s.cell.number or 0) > after)
        return next((statement.position for statement in own), len(statements))

    def slice(self, names: list[str], position: int) -> Slice:
        return slice_of(self.program, position, lambda *_: None, set(), names=names)

    def other_positions(self, exercise: Tested, names: list[str]) -> list[int]:
        """Where else the answer may stand, if the notebook is out of order."""
        here, end = self.position(exercise.id), len(self.program.statements)
        is_reused = not set(names).isdisjoint(self.setting.reused[exercise.id])
        found = [here] if is_reused else [here, end]
        if not self.places[exercise.id].is_sure:
            writers = {w for name in names for w in self.program.writers.get(name, [])}
            in_order = sorted(writers, key=lambda writer: writer.position)
            found += list({w.cell.label: w.position + 1 for w in in_order}.values())[:8]
        as_run = [s for s in self.slice(names, here).statements if s.position < here]
        slices = {tuple(self.slice(names, at).statements): at for at in reversed(found)}
        in_file_order = tuple(sorted(as_run, key=lambda statement: statement.position))
        return [at for statements, at in slices.items() if statements != in_file_order]


class Sitting:
    def __init__(self, paper: Paper, given: dict[str, str], observes: bool = False) -> None:
        self._observes, self._given = observes, given
        limits = paper.stage.containment.limits
        room = max(limits.reply_kb, 16 * 1024, 4 * paper.setting.largest_reply // 1024)
        containment = replace(paper.stage.containment, limits=replace(limits, reply_kb=room))
        stage = dataclasses.replace(paper.stage, containment=containment)
        self.session = Session(paper.work, stage, given, Budget())
        self.largest_reply = 0
        self._paper, self._link = paper, Link(self.session)
        self._kept: dict[str, Any] = {}  # the names that earlier tests set

    def take(self, tests: list[tuple[Tested, FixedTest]]) -> dict[FixedTest, Taken]:
        paper, taken, inherited = self._paper, {}, {}
        in_order = sorted(tests, key=lambda pair: paper.places[pair[0].id].after)
        with contextlib.closing(self.session), undisturbed():
            for exercise, test in in_order:
                inherited[test] = dict(self._kept)
                taken[test] = self._take(exercise, test, paper.position(exercise.id))
            for exercise, test in in_order:
                if isinstance(taken[test].problem, Error):
                    self._kept = inherited[test]
                    taken[test] = self._elsewhere(exercise, test) or taken[test]
        return taken

    def _elsewhere(self, exercise: Tested, test: FixedTest) -> Taken | None:
        names = names_read(test)
        for position in self._paper.other_positions(exercise, names):
            again = self._take(exercise, test, position, names)
            if not again.problem:
                again.was_moved = True
                return again
        return None

    def _take(
        self, exercise: Tested, test: FixedTest, position: int, names: list[str] | None = None
    ) -> Taken:
        notebook, paper = exercise.notebook, self._paper
        if self._link.stopped:
            self._link = Link(self.session)
        request = Advance(paper.file, position, names, notebook.seed, notebook.seed_variable)
        try:
            with contained(self._link, self.session.limits.cell_seconds):
                troubles = self.session.advance(request, self._link.respond).troubles
        except (Stopped, Abandoned) as error:
            self._link.stopped = error if isinstance(error, Stopped) else self._link.stopped
            self.session.close()
            return Taken(self._link.stopped)
        seconds = CALLS_IN_A_TEST * self.session.limits.call_seconds
        trusts = key_of(exercise, test) in paper.setting.with_operators
        self._link.begin(self.session.deadline(seconds, "one test"), trusts)
        self._link.observed = Observed() if self._observes else None
        taken = self._run(test, seconds)
        taken.observed = self._link.observed
        self._link.end()
        taken.used_operators = self._link.used_operators
        self.largest_reply = max(self.largest_reply, self._link.largest)
        needed = paper.slice(names_read(test), position).statements if taken.problem else []
        cells = {statement.cell.label for statement in needed}
        taken.troubles = [error for error in troubles if error.label in cells]
        return taken

    def _run(self, test: FixedTest, seconds: float) -> Taken:
        link, taken = self._link, Taken()
        complaints = Complaints([test.function.__code__.co_filename, *self._given])
        with (
            contextlib.suppress(Abandoned),
            bounded_memory(self.session.limits.memory_mb),
            contextlib.redirect_stderr(complaints),
            contained(link, seconds),
        ):
            try:
                link.ask("truth", True)  # which brings the state of the random generators
                value = self._inside(test) if test.is_inside else self._here(test)
                complaints.require_none()
                if isinstance(value, numbers.Real) and not isinstance(value, bool):
                    taken.number = float(value)
            except BaseException as error:  # pytest's failures are no Exceptions
                if isinstance(error, KeyboardInterrupt):
                    raise
                taken = _failed(test, error)
        if link.stopped:
            self.session.close()
        elif link.uncrossable:
            taken.problem = Error("Uncrossable", str(link.uncrossable))
        taken.problem = link.stopped or taken.problem
        return taken

    def _inside(self, test: FixedTest) -> Any:
        source: Source = test.function()
        return self._link.ask("run", source.code, source.shows, source.shared)

    def _here(self, test: FixedTest) -> Any:
        link, code = self._link, test.function.__code__
        given = {name: link.ask("name", name) for name in test.parameters}
        if link.observed:
            link.observed.given = dict(given)
        for name in test.inherited:
            if name not in self._kept:
                raise NameError(f"an earlier test failed before it set {name}")
            given[name] = self._kept[name]
        names = test.function.__globals__
        built_ins = names["__builtins__"] | BUILT_INS | REDUCERS
        function = FunctionType(code, names | {"__builtins__": built_ins})
        frames: list[FrameType] = []
        shared = {name: given[name] for name in test.shares if name in given}

        def share() -> None:
            self._share(test, shared, frames[0].f_locals if frames else given)

        def keep_frame(frame: FrameType, event: str, argument: Any) -> None:
            frames.append(frame)
            sys.setprofile(profiler)

        link.before_call, profiler = share, sys.getprofile()
        sys.setprofile(keep_frame)  # the one way to a function's names once it has returned
        try:
            return function(**given)
        finally:
            sys.setprofile(profiler)
            link.before_call = lambda: None
            self._kept |= frames[0].f_locals if frames else {}
            share()
            link.ask("truth", True)  # which carries the test's last changes across

    def _share(self, test: FixedTest, shared: dict[str, Any], names: dict[str, Any]) -> None:
        link = self._link
        for name in test.shares:
            value, before = names.get(name, _UNSET), shared.get(name, _UNSET)
            shared[name], uncrossable = value, link.uncrossable
            if value is before:
                continue
            # If the notebook needs what cannot cross, the solution fails, and so tells us.
            with contextlib.suppress(Uncrossable, KeyError):
                link.ask("delete", name) if value is _UNSET else link.ask("set", name, value)
            link.uncrossable = uncrossable


def key_of(exercise: Tested, test: FixedTest) -> str:
    return f"{exercise.id} {test.function.__name__}"


def names_read(test: FixedTest) -> list[str]:
    if not test.is_inside:
        return list(test.parameters)
    return sorted(compile(test.function().code, "the test", "exec").co_names)


def _failed(test: FixedTest, error: BaseException) -> Taken:
    file = test.function.__code__.co_filename
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    theirs = vars(error).get("from_student")
    try:
        text = "" if theirs else str(error)[:500]
    except (Exception, Abandoned):  # the message may be one of the student's objects
        text = ""
    problem = theirs or Error(type(error).__name__, text)
    return Taken(problem, line=lines[0] if lines else 0, is_students_error=bool(theirs))
