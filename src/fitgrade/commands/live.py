"""`check` in a notebook: the grader's own judge, on the cells that the kernel has run."""

import re
from collections.abc import Iterator

from IPython.display import SVG, display

from fitgrade.commands.desk import HISTORY, WHERE_TO_WORK, Desk, Saved, desk, saved_notebook
from fitgrade.course.tested import Tested
from fitgrade.errors import Refusal, Unreadable
from fitgrade.judge.judge import Judge
from fitgrade.judge.verdicts import Judged
from fitgrade.reports import screen
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import earned, some
from fitgrade.results.record import Verdict
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import Work
from fitgrade.submission.journal import journal


def show_verdicts(exercise: object) -> None:
    try:
        here = desk()
        names = list(here.course.parts) if exercise is None else [_name_of(exercise, here)]
        work = here.live_work()
        judged = _judge(here, work, names)
        verdicts = {name: each.verdict for name, each in judged.items()}
        notes = [note for each in judged.values() for note in each.obstacles + each.notes]
        notes += _on_the_kernel(here, verdicts)
        notes += _on_the_saved_notebook(here, work, verdicts)
    except (Refusal, Unreadable) as refusal:
        print(screen.legible(_in_plain_words(str(refusal))))
        return
    if exercise is None:
        _show(screen.of_all(verdicts, work.notes + notes))
        return
    verdict = verdicts[names[0]]
    _show(screen.of_one(names[0], verdict, notes))
    if verdict.plot and _is_notebook():
        display(SVG(svg(verdict.plot)))


def _name_of(exercise: object, here: Desk) -> str:
    """The answer itself will do for its name, as in check(MSE)."""
    course = here.course
    name = exercise if isinstance(exercise, str) else getattr(exercise, "__qualname__", None)
    if name is None:
        example = next(iter(course.parts))
        raise Refusal(f'Give the exercise\'s name in quotes, as in check("{example}").')
    owners = {each: id for id, names in course.variables.items() for each in names}
    name = owners.get(name, name)
    if name not in course.parts and name not in course.exercises:
        choices = ", ".join(course.parts)
        raise Refusal(
            f'There is no exercise {name} in "{course.settings.title}". Choose from: {choices}.\n'
            f"Is that another course? {WHERE_TO_WORK}"
        )
    return str(name)


def _judge(here: Desk, work: Work, names: list[str]) -> dict[str, Judged]:
    """In a process of its own, so that a hang or a crash spares the notebook."""
    course = here.course
    with Judge(course, here.cases, work, here.launcher, Containment("if-available")) as judge:
        return {
            name: judge.judge_part(course.exercises[name]) if "." in name else judge.judge(name)
            for name in names
        }


def _on_the_kernel(here: Desk, verdicts: dict[str, Verdict]) -> Iterator[str]:
    """Where the kernel's variables would lead the student to expect another verdict."""
    if not journal().shell:
        return
    defined = journal().names
    not_run = [
        name
        for name, verdict in verdicts.items()
        if verdict.status == "not-started"
        and not isinstance(here.course.exercises.get(name), Tested)
        and defined.keys().isdisjoint(_defines(here, name))
    ]
    if not_run:
        yield (
            f"No cell has defined {some(not_run)} since the kernel started. If you have written "
            "an answer, run its cell, and then check again."
        )
    for name, verdict in verdicts.items():
        for lost in re.findall(r"NameError: name '(\w+)' is not defined", verdict.message)[:1]:
            if lost in defined:
                yield (
                    f"{lost} lives on in this kernel, but the cell that defined it was deleted or "
                    "rewritten. Put it back, or run that cell again if you only moved it."
                )
            else:
                yield f"If one of your cells defines {lost}, run that cell, and then check again."
        if verdict.score and _is_in_a_cell(verdict):
            for helper in re.findall(r"(?m)^(?:def|class) +(\w+)", verdict.code):
                if helper not in defined:
                    yield (
                        f"{name} needs {helper}, which is gone from this kernel. It was checked "
                        f"with the {helper} that ran earlier, and fails if you delete that cell."
                    )


def _defines(here: Desk, exercise: str) -> list[str]:
    return here.course.variables.get(exercise, [exercise.partition(".")[0]])


def _is_in_a_cell(verdict: Verdict) -> bool:
    return (verdict.file or "").startswith(HISTORY)


def _on_the_saved_notebook(here: Desk, work: Work, verdicts: dict[str, Verdict]) -> Iterator[str]:
    """The file is what is graded. A kernel does not hear of every edit, nor of the cells' order."""
    is_whole = len(verdicts) > 1
    # A failure may need Run All, which is too slow to follow every single check.
    names = [name for name, verdict in verdicts.items() if verdict.score or is_whole]
    saved = saved_notebook() if names else None
    if not saved:
        return
    behind = [name for name in names if not _is_saved(verdicts[name], work, saved)]
    if behind and is_whole:
        yield f"{saved.name} lacks your latest {some(behind)}. Save it before you hand it in."
    names = [name for name in names if name not in behind]
    if not names:
        return
    for name, judged in _judge(here, here.saved_work(saved), names).items():
        if judged.verdict.score != verdicts[name].score:
            why = judged.verdict.summary if judged.verdict.score < verdicts[name].score else ""
            yield (
                f"{saved.name} is what you hand in, and as it was last saved, {name} earns "
                f"{earned(judged.verdict)}. {why} To see the same here, save, restart the kernel "
                "and run every cell."
            )


def _is_saved(verdict: Verdict, work: Work, saved: Saved) -> bool:
    """Whether the file holds the answer's cell as it ran, or is newer than that run."""
    sources = {cell.source.strip() for cell in work.sources[HISTORY] if cell.label == verdict.file}
    return all(
        entry.source.strip() in saved.sources or entry.ran_at < saved.saved_at
        for entry in journal().entries
        if entry.source.strip() in sources
    )


def _show(shown: screen.Screen) -> None:
    text, markup = _in_plain_words(shown.text), _in_plain_words(shown.html)
    if _is_notebook():
        display({"text/plain": text, "text/html": markup}, raw=True)
    else:
        print(screen.legible(text))


def _is_notebook() -> bool:
    return hasattr(journal().shell, "kernel")


def _in_plain_words(text: str) -> str:
    """The history's cells have numbers that the student has never seen."""
    return re.sub(rf"{HISTORY}, cell \d+", "your cell", text).replace(HISTORY, "this notebook")
