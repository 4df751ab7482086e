"""Runs each mutant as far as its own question, and says which ones no check catches."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass

import msgspec

from fitgrade.authoring.mutants import Mutant, mutants
from fitgrade.authoring.stubs import handed_out
from fitgrade.authoring.trying import as_audited, judge_of, solutions_of
from fitgrade.cases.recorded import Cases
from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.errors import CourseError
from fitgrade.files import Files, text
from fitgrade.judge.written import prompt_of
from fitgrade.sandbox.launch import Launcher
from fitgrade.submission.ipynb import all_cells

EQUIVALENT = "reference/equivalent.toml"
SHOWN = 2  # survivors of one question


class Equivalent(msgspec.Struct, forbid_unknown_fields=True):
    function: str
    now: str
    reason: str


class Equivalents(msgspec.Struct, forbid_unknown_fields=True):
    mutant: list[Equivalent] = []


@dataclass
class MutantTrial:
    mutant: Mutant
    question: str  # under which it is counted; "" for a helper of several
    exercises: list[str]  # that should catch it
    last_cell: int | None  # that needs to run
    is_caught: bool = False
    is_caught_if_required: bool = False  # by a check that the course does not require
    is_equivalent: bool = False


def trials_of(course: Course) -> list[MutantTrial]:
    given, found = handed_out(course), []
    checked = [each for each in course.exercises.values() if each.checks and not each.part_of]
    dropped = {id.partition(".")[0] for id in course.declared} - set(course.parts)
    marked = [each for each in course.exercises.values() if isinstance(each, Marked)]
    prompts = [prompt_of(course, question) for question in marked]
    for path in course.solutions:
        cells = all_cells(course.files[path]) if path.endswith(".ipynb") else []
        places = _places(course, checked, cells)
        by_hand = {
            prompt.handout.lines[line].cell + 1
            for prompt in prompts
            if any(prompt.text[:80] in source for _, source in cells)
            for line in prompt.span
        }
        for mutant in mutants(path, course.files[path], given):
            below = [each for each in places if places[each] >= mutant.cell]
            named = [e for e in checked if mutant.function in course.variables.get(e.id, [e.name])]
            own = [each for each in below if each in named][:1] if named and below else named
            own = own or [each for each in below[:1] if isinstance(each, Tested)]
            is_own = own and not isinstance(own[0], Tested)
            if not is_own and (mutant.cell in by_hand or (not own and mutant.function in dropped)):
                continue
            last = places.get(own[0]) if own else None
            question = next((each.name for each in own + below), "")
            found.append(MutantTrial(mutant, question, [each.id for each in own or checked], last))
    return found


def _places(
    course: Course, exercises: list[Exercise], cells: list[tuple[str, str]]
) -> dict[Exercise, int]:
    """In order, the number of the last cell that checks each, or else that uses its names."""
    places = {}
    for exercise in exercises:
        names = "|".join(map(re.escape, course.variables.get(exercise.id, [exercise.name])))
        for pattern in rf"\b({names})\b", rf"""\bcheck\(["']{re.escape(exercise.name)}["']\)""":
            for number, (kind, source) in enumerate(cells, 1):
                if kind == "code" and re.search(pattern, source):
                    places[exercise] = number
    return dict(sorted(places.items(), key=lambda pair: pair[1]))


def run_trials(
    files: Files, dump: bytes, launcher: Launcher, trials: list[MutantTrial]
) -> list[MutantTrial]:
    course, cases = Course(files), Cases.load(dump, "the cases")
    whole = as_audited(files)
    for trial in trials:
        source = trial.mutant.source
        if trial.last_cell:
            source = json.dumps({"cells": json.loads(source)["cells"][: trial.last_cell]}).encode()
        answer = solutions_of(course) | {trial.mutant.path.removeprefix("reference/"): source}
        parts = [each for each in whole.exercises.values() if each.part_of in trial.exercises]
        with judge_of(whole, cases, answer, launcher, only=[]) as judge:
            for exercise in [*(whole.exercises[id] for id in trial.exercises), *parts]:
                if not judge.credits.passes_alone(exercise.id):
                    trial.is_caught = exercise.id in course.exercises
                    trial.is_caught_if_required = not trial.is_caught
                    break
    return trials


def excuse(course: Course, trials: list[MutantTrial]) -> None:
    try:
        marks = msgspec.toml.decode(text(course.files.get(EQUIVALENT, b"")), type=Equivalents)
    except msgspec.DecodeError as error:
        raise CourseError(f"{EQUIVALENT}: {error}. Give each function, now and reason.") from error
    excused = {(mark.function, mark.now) for mark in marks.mutant if mark.reason.strip()}
    for trial in trials:
        mutant = trial.mutant
        trial.is_equivalent = not trial.is_caught and (mutant.function, mutant.now) in excused


def survivors_shown(trials: list[MutantTrial]) -> list[str]:
    """For each question the most telling ones, and at the end what to do about them."""
    groups = defaultdict(list)
    for trial in trials:
        if not trial.is_caught and not trial.is_equivalent:
            groups[trial.question or "Helpers"].append(trial)
    paragraphs, first = [], None
    for question, own in groups.items():
        own.sort(key=_how_telling, reverse=True)
        by_line = {trial.mutant.place: trial.mutant for trial in reversed(own)}
        shown = [t.mutant for t in own if by_line[t.mutant.place] is t.mutant]
        lines = [f"{question}: {len(own)} {'passes' if len(own) == 1 else 'pass'}, such as"]
        for mutant in shown[: SHOWN if len(groups) <= 6 else 1]:
            place = mutant.place.removeprefix("reference/")
            lines += [f"  - {mutant.was}  # {place}", f"  + {mutant.now}"]
        paragraphs.append("\n".join(lines))
        first = first or shown[0]
    if not first:
        return []
    now = msgspec.json.encode(first.now).decode()
    remedy = (
        f"Add a case or a check that catches each. If one is always right, say why in {EQUIVALENT}:"
        f'\n[[mutant]]\nfunction = "{first.function}"\nnow = {now}\nreason = ""'
    )
    return ["\n".join(paragraphs), remedy]


def _how_telling(trial: MutantTrial) -> tuple[bool, bool]:
    """One that another check fails is surely wrong. A changed constant often changes nothing."""
    constant = r"""\b[\d.]+|(["']).*?\1|True|False"""
    was, now = (re.sub(constant, "", line) for line in (trial.mutant.was, trial.mutant.now))
    return trial.is_caught_if_required, was != now
