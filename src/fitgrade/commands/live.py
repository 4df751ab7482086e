"""`check` in a notebook: the grader's own judge, on the cells that the kernel has run."""

import contextlib
import contextvars
import re
import threading
from collections.abc import Callable, Iterator

from IPython.display import SVG, DisplayHandle, display
from msgspec.structs import replace

from fitgrade.commands.notebook_context import (
    RUNNING_NOTEBOOK,
    WHERE_TO_WORK,
    NotebookContext,
    notebook_context,
    saved_notebook,
)
from fitgrade.course.tested import Tested
from fitgrade.errors import Refusal, Unreadable
from fitgrade.judge.explain import lay_out
from fitgrade.judge.judge import Judge
from fitgrade.reports import screen
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import some
from fitgrade.results.record import Verdict
from fitgrade.submission.cell_order import Order, Saved, in_notebook_order
from fitgrade.submission.journal import journal
from fitgrade.submission.places import only_checks

SECONDS_IN_SILENCE = 1
_CELL = rf"{RUNNING_NOTEBOOK}, cell \d+"


def show_verdicts(exercise: object) -> None:
    with _showing_that_it_runs() as show:
        try:
            shown, verdict = _check(exercise)
        except (Refusal, Unreadable) as refusal:
            print(screen.legible(str(refusal).replace(RUNNING_NOTEBOOK, "this notebook")))
            return
        show(shown)
    if verdict and verdict.plot and _is_notebook():
        display(SVG(svg(verdict.plot)))


def _check(exercise: object) -> tuple[screen.Screen, Verdict | None]:
    here, saved = notebook_context(), saved_notebook()
    names = list(here.course.parts) if exercise is None else [_name_of(exercise, here)]
    order = in_notebook_order(journal().entries, saved)
    with here.judging(order.sources, names) as judge:
        judged = {
            name: judge.judge_part(here.course.exercises[name])
            if "." in name
            else judge.judge(name)
            for name in names
        }
    plain = _plain_words(judge)
    verdicts = {name: _reworded(each.verdict, plain) for name, each in judged.items()}
    notes = [note for each in judged.values() for note in each.obstacles + each.notes]
    notes += _on_the_kernel(here, verdicts)
    if exercise is not None:
        verdict = verdicts[names[0]]
        return screen.of_one(names[0], verdict, list(map(plain, notes))), verdict
    notes += [*judge.work.notes, *_on_the_saved_notebook(saved, order)]
    return screen.of_all(verdicts, list(map(plain, notes))), None


def _name_of(exercise: object, here: NotebookContext) -> str:
    """The answer itself will do for its name, as in check(MSE)."""
    course = here.course
    name = exercise if isinstance(exercise, str) else getattr(exercise, "__qualname__", None)
    if name is None:
        example = next(iter(course.parts))
        raise Refusal(f'Give the exercise\'s name in quotes, as in check("{example}").')
    owners = {each: id for id, names in course.variables.items() for each in names}
    name = name if name in course.parts else owners.get(name, name)
    if name not in course.parts and name not in course.exercises:
        choices = ", ".join(course.parts)
        raise Refusal(
            f'There is no exercise {name} in "{course.settings.title}". Choose from: {choices}.\n'
            f"Is that another course? {WHERE_TO_WORK}"
        )
    return str(name)


def _on_the_kernel(here: NotebookContext, verdicts: dict[str, Verdict]) -> Iterator[str]:
    """Where the kernel's variables would lead the student to expect another verdict."""
    if not journal().shell:
        return
    defined = journal().names
    not_run = [
        name
        for name, verdict in verdicts.items()
        if verdict.status == "not-started"
        and not isinstance(here.course.exercises.get(name), Tested)
        and defined.keys().isdisjoint(here.course.variables.get(name, [name.partition(".")[0]]))
    ]
    if not_run:
        yield (
            f"No cell has defined {some(not_run)} since the kernel started. If you have written "
            "an answer, run its cell, and then check again."
        )
    for verdict in verdicts.values():
        if any(label == "because" for label, _ in verdict.rows):  # that row has the cause
            continue
        for lost in re.findall(r"NameError: name '(\w+)' is not defined", verdict.summary)[:1]:
            if lost in defined:
                yield (
                    f"{lost} lives on in this kernel, but no cell above the one that uses it "
                    "defines it. Put its cell back, run it, and save the notebook."
                )
            else:
                yield f"If one of your cells defines {lost}, run that cell, and then check again."


def _on_the_saved_notebook(saved: Saved | None, order: Order) -> Iterator[str]:
    """The file is what is graded. A kernel does not hear of every edit, nor of the cells' order."""
    if not order.sources:
        return
    if not saved:
        yield (
            "The order of your cells is not known here, so they were taken as you last ran them. "
            "Your grade follows their order from the top. To be sure, restart and run all cells."
        )
        return
    on_disk = {source.strip() for _, source in saved.cells if not only_checks(source)}
    ran = {source.strip() for source in order.sources if not only_checks(source)}
    if ran - on_disk:
        doubt = "" if order.is_known else " Until then, the order of your new cells is a guess."
        yield f"{saved.name} is not what you ran here. Save it before you hand it in.{doubt}"
    elif not_run := sorted(map(_first_line, on_disk - ran)):
        yield (
            f"Your grade also depends on the cells of {saved.name} that you have not run here, "
            f"such as the one that starts {not_run[0]}. To be sure, restart and run all cells."
        )


def _first_line(source: str) -> str:
    lines = [line.strip() for line in source.split("\n") if line.strip()]
    code = [line for line in lines if not line.startswith("#")]
    return f"`{(code or lines or [''])[0][:50]}`"


def _plain_words(judge: Judge) -> Callable[[str], str]:
    """The cells have numbers here that the student has never seen."""
    starts = {
        label: _first_line(cell.source)
        for cell in judge.runs.pauses.answers.parsed(RUNNING_NOTEBOOK).cells
        for label in (cell.label, judge.runs.pauses.label(cell))
    }

    def described(match: re.Match[str]) -> str:
        return f"the cell that starts {starts[match[0]]}" if match[0] in starts else "a cell"

    def plain(text: str) -> str:
        quoted = re.sub(rf"` \({_CELL}, line \d+\)", "`", text)
        return re.sub(_CELL, described, quoted).replace(RUNNING_NOTEBOOK, "this notebook")

    return plain


def _reworded(verdict: Verdict, plain: Callable[[str], str]) -> Verdict:
    rows = [(label, plain(text)) for label, text in verdict.rows]
    message = lay_out(rows) if rows else verdict.message
    return replace(verdict, summary=plain(verdict.summary), rows=rows, message=message)


@contextlib.contextmanager
def _showing_that_it_runs() -> Iterator[Callable[[screen.Screen], None]]:
    """Gives a function that shows the result, in place of a line that appears if it is slow."""
    if not _is_notebook():
        yield lambda shown: print(screen.legible(shown.text))
        return
    handle, is_waiting = DisplayHandle(), threading.Event()

    def wait() -> None:
        handle.display({"text/plain": "Checking …"}, raw=True)
        is_waiting.set()

    def show(shown: screen.Screen | None) -> None:
        timer.cancel()
        timer.join()
        data = {"text/plain": shown.text, "text/html": shown.html} if shown else {"text/plain": ""}
        if is_waiting.is_set():
            handle.update(data, raw=True)
        elif shown:
            display(data, raw=True)
        is_waiting.clear()

    timer = threading.Timer(SECONDS_IN_SILENCE, contextvars.copy_context().run, [wait])
    timer.start()
    try:
        yield show
    finally:
        show(None)


def _is_notebook() -> bool:
    return hasattr(journal().shell, "kernel")
