"""`check("MSE")` in a notebook: the same judge, on the definitions that are live."""

import io
import linecache
import marshal
import sys
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
from IPython.display import SVG, display

from fitgrade.cases.draw import cases_for
from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course, bundled, is_course
from fitgrade.errors import Refusal, Unreadable
from fitgrade.judge.verdicts import Judge
from fitgrade.notebook.choose import Work, choose
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import details, one_line
from fitgrade.run.inside.loader import live_code
from fitgrade.run.launch import Spawner
from fitgrade.run.limits import Containment


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return live_code, (marshal.dumps(value), linecache.getlines(value.co_filename))
        return super().reducer_override(value)


@cache
def _course(folder: Path) -> tuple[Course, Cases]:
    course = Course.read(next(filter(is_course, [folder, *folder.parents]), None) or bundled())
    return course, cases_for(course, 0)


def show_verdict(exercise: str) -> None:
    try:
        course, cases = _course(Path.cwd())
        name = str(getattr(exercise, "__name__", exercise))
        if name not in course.parts:
            raise Refusal(f"There is no exercise {name}. Choose from: {', '.join(course.parts)}.")
        if not callable(value := vars(sys.modules["__main__"]).get(name, print)):
            raise Refusal(f"{name} now holds a {type(value).__name__}. Run its definition again.")
        work = _live_work(cases)
        with Judge(course, cases, work, Spawner(), Containment("if-available")) as judge:
            verdict = judge.verdict(name)
    except Refusal as refusal:
        print(refusal)
        return
    message = details(name, verdict).removesuffix(" Not started.")
    if verdict.file and verdict.file not in work.scripts:  # the kernel's name for a cell
        message = message.replace(verdict.file, "your cell")
    print(message)
    for note in judge.session.notes:
        if name in note.split():
            print(f"Note: {one_line(note)}")
    if verdict.plot:
        display(SVG(svg(verdict.plot)))


def _live_work(cases: Cases) -> Work:
    try:
        scripts = {path.name: path.read_bytes() for path in Path.cwd().glob("*.py")}
        work = choose(scripts, cases.homes)
    except Unreadable:
        work = Work({})
    names, copy = vars(sys.modules["__main__"]), io.BytesIO()
    try:
        # A copy goes to a process of its own, so that a hang or a crash spares the notebook.
        _Pickler(copy).dump(
            {name: names[name] for name in cases.homes if callable(names.get(name))}
        )
    except Exception as error:
        raise Refusal(
            f"An answer uses a value that cannot be copied ({error}). "
            "Save the notebook and run `pytest graders` instead."
        ) from error
    work.live = copy.getvalue()
    return work
