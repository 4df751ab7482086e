"""Runs each mutant as far as its own question, and says which ones no check catches."""

import json
import re
from collections import defaultdict
from concurrent.futures import Executor

import msgspec

from fitgrade.authoring.audit import Finding
from fitgrade.authoring.audited import Audited
from fitgrade.authoring.mutants import Mutant, Outcome, marked_cells
from fitgrade.course.folder import Course
from fitgrade.errors import CourseError
from fitgrade.files import Files, text
from fitgrade.submission.ipynb import all_cells

EQUIVALENT = "reference/equivalent.toml"
SHOWN = 2  # survivors of one question
SHARES = 16  # of the mutants, for each of which a worker loads the course


class Equivalent(msgspec.Struct, forbid_unknown_fields=True):
    function: str
    now: str
    reason: str


class Equivalents(msgspec.Struct, forbid_unknown_fields=True):
    mutant: list[Equivalent] = []


def run_mutants(audited: Audited, mutants: list[Mutant], pool: Executor) -> Finding:
    """Gives each its outcome."""
    excused, shortened = _excused(audited.course), _shortened(audited)
    shares = [mutants[start::SHARES] for start in range(min(SHARES, len(mutants)))]
    # After an error, `pool.map` cancels futures, and Python 3.11 then hangs on the killed pool.
    futures = [pool.submit(_outcomes, audited, shortened, share) for share in shares]
    for share, future in zip(shares, futures, strict=True):
        for mutant, outcome in zip(share, future.result(), strict=True):
            is_excused = outcome != "caught" and (mutant.function, mutant.now) in excused
            mutant.outcome = "equivalent" if is_excused else outcome
    outcomes = [mutant.outcome for mutant in mutants]
    title = (
        f"{outcomes.count('caught')} of {len(mutants)} mutants are caught, and "
        f"{outcomes.count('equivalent')} are marked equivalent"
    )
    return Finding(title, [("", each) for each in _survivors_shown(mutants)])


def _shortened(audited: Audited) -> Files | None:
    """The solutions less the code that a person marks, if they pass so, and at the first try."""
    course, files = audited.course, dict(audited.solutions)
    for path in course.solved_notebooks:
        name = path.removeprefix("reference/")
        files[name] = _edited(files[name], dict.fromkeys(marked_cells(course, path), ""))
    checked = [id for id, each in course.exercises.items() if each.checks and not each.part_of]
    return files if _outcome(audited, files, checked, is_quick=True) == "survives" else None


def _edited(notebook: bytes, sources: dict[int, str], last_cell: int | None = None) -> bytes:
    cells = [
        {"cell_type": kind, "source": sources.get(number, source)}
        for number, (kind, source) in enumerate(all_cells(notebook)[:last_cell], 1)
    ]
    return json.dumps({"cells": cells}).encode()


def _outcomes(audited: Audited, shortened: Files | None, mutants: list[Mutant]) -> list[Outcome]:
    outcomes, solutions = [], shortened or audited.solutions
    for mutant in mutants:
        name, data = mutant.path.removeprefix("reference/"), mutant.code.encode()
        if mutant.cell:
            data = _edited(solutions[name], {mutant.cell: mutant.code}, mutant.last_cell)
        files = {**solutions, name: data}
        outcomes.append(_outcome(audited, files, mutant.exercises, is_quick=bool(shortened)))
    return outcomes


def _outcome(audited: Audited, files: Files, ids: list[str], is_quick: bool) -> Outcome:
    """A quick one takes the first failure as final, where a student's work would be tried again."""
    outcome: Outcome = "survives"
    with audited.judge(files, only=[]) as judge:
        for id in ids:
            parts = [each for each in audited.whole.exercises.values() if each.part_of == id]
            for exercise in audited.whole.exercises[id], *parts:
                has_failed = is_quick and judge.runs.fails_at_first(exercise)
                if has_failed or not judge.credits.passes_alone(exercise.id):
                    if exercise.id in audited.course.exercises:
                        return "caught"
                    outcome = "caught if required"
                    break
    return outcome


def _excused(course: Course) -> set[tuple[str, str]]:
    try:
        marks = msgspec.toml.decode(text(course.files.get(EQUIVALENT, b"")), type=Equivalents)
    except msgspec.DecodeError as error:
        raise CourseError(f"{EQUIVALENT}: {error}. Give each function, now and reason.") from error
    return {(mark.function, mark.now) for mark in marks.mutant if mark.reason.strip()}


def _survivors_shown(mutants: list[Mutant]) -> list[str]:
    """For each question the most telling ones, and at the end what to do about them."""
    groups = defaultdict(list)
    for mutant in mutants:
        if mutant.outcome not in ("caught", "equivalent"):
            groups[mutant.question or "Helpers"].append(mutant)
    if not groups:
        return []
    lines = []
    for question, own in groups.items():
        own.sort(key=_how_telling, reverse=True)
        first_of_line: dict[str, Mutant] = {}
        for mutant in own:
            first_of_line.setdefault(mutant.place.removeprefix("reference/"), mutant)
        lines.append(f"{question}: {len(own)} {'passes' if len(own) == 1 else 'pass'}, such as")
        for place, mutant in list(first_of_line.items())[: SHOWN if len(groups) <= 6 else 1]:
            lines += [f"  - {mutant.was}  # {place}", f"  + {mutant.now}"]
    first = next(iter(groups.values()))[0]
    now = msgspec.json.encode(first.now).decode()
    remedy = (
        f"Add a case or a check that catches each. If one is always right, say why in {EQUIVALENT}:"
        f'\n[[mutant]]\nfunction = "{first.function}"\nnow = {now}\nreason = ""'
    )
    return ["\n".join(lines), remedy]


def _how_telling(mutant: Mutant) -> tuple[bool, bool]:
    """One that another check fails is surely wrong. A changed constant often changes nothing."""
    constant = r"""\b[\d.]+|(["']).*?\1|True|False"""
    was, now = (re.sub(constant, "", line) for line in (mutant.was, mutant.now))
    return mutant.outcome == "caught if required", was != now
