"""`check("MSE")` in a notebook: the same judge, on the cells that the kernel has run."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import SVG, display

from fitgrade.cases.draw import cases_for
from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course, bundled, is_course
from fitgrade.errors import Refusal, Unreadable
from fitgrade.judge.judge import Judge
from fitgrade.notebook.choose import Work, choose
from fitgrade.notebook.reading import MOST_CELLS
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import details, one_line
from fitgrade.run.launch import launcher_for_one
from fitgrade.run.limits import Containment

HISTORY = "your notebook.ipynb"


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
        work = _live_work(cases)
        with (
            launcher_for_one(course.settings, bool(cases.variations)) as launcher,
            Judge(course, cases, work, launcher, Containment("if-available")) as judge,
        ):
            judged = judge.judge(name)
    except (Refusal, Unreadable) as refusal:
        print(refusal)
        return
    verdict = judged.verdict
    lines = [details(name, verdict).removesuffix(" Not started.")]
    lines += [f"Note: {one_line(note)}" for note in dict.fromkeys(judged.obstacles + judged.notes)]
    print(re.sub(rf"{HISTORY}, cell \d+", "your cell", "\n".join(lines)))
    if verdict.plot:
        display(SVG(svg(verdict.plot)))


def _live_work(cases: Cases) -> Work:
    """Its slices run in a process of their own, so that a hang or a crash spares the notebook."""
    shell: Any = get_ipython()
    inputs = shell.history_manager.input_hist_raw if shell else []
    # A cell that was run again counts where it was run last.
    sources = list(dict.fromkeys(reversed(inputs)))[:MOST_CELLS][::-1]
    cells = [{"cell_type": "code", "source": source} for source in [*sources, "pass"]]
    files = {
        path.name: path.read_bytes()
        for path in Path.cwd().iterdir()
        if path.is_file() and path.name not in cases.given and path.suffix != ".ipynb"
        if path.suffix == ".py" or any(path.name in source for source in sources)
    }
    work = choose(files | {HISTORY: json.dumps({"cells": cells}).encode()}, cases.wanted)
    work.live = True
    return work
