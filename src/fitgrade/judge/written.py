"""Gathers what a person needs to mark a question: the answer, and the notebook after Run All."""

import contextlib
import json
from functools import cache

from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.errors import CourseError
from fitgrade.judge.processes import Processes
from fitgrade.judge.verdicts import Judged
from fitgrade.results.record import RubricItem, Verdict, Written, points
from fitgrade.sandbox.process import Stopped
from fitgrade.submission.choose import Work
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.prompts import Prompt, find_answer, read_question
from fitgrade.submission.solutions import students_copy


def prompt_of(course: Course, question: Marked) -> Prompt:
    problem = "no solved notebook is in reference/. Add one, with the prompt and a model answer."
    for path in course.solved_notebooks:
        names = frozenset(name for names in course.variables.values() for name in names)
        try:
            return _read(path, course.files[path], names, question.prompt)
        except CourseError as error:
            problem = str(error)
    raise CourseError(f"{question.grader}: {question.id}: {problem}")


@cache
def _read(path: str, solved: bytes, variables: frozenset[str], words: str) -> Prompt:
    return read_question(solved, students_copy(path, solved, variables), words)


def notebooks_of(work: Work) -> list[str]:
    """The chosen ones first."""
    files = dict.fromkeys([*work.answers, *work.sources])
    return [f for f in files if f in work.files and work.sources[f][0].number is not None]


def left_for_a_person(course: Course, question: Marked, work: Work) -> Judged:
    summary = "A person marks this."
    verdict = Verdict(
        status="unmarked",
        score=0,
        max_score=points(question.points),
        summary=summary,
        message=summary,
    )
    if not course.has_reference or work.live:
        return Judged(verdict)
    prompt = prompt_of(course, question)
    rubric = [RubricItem(points(worth), comment) for worth, comment in question.rubric]
    written = Written(
        prompt=prompt.text, model_answer=prompt.model_answer, rubric=rubric, found=False
    )
    verdict.written = written
    notebooks = notebooks_of(work)[:5]
    answers = [
        (file, found) for file in notebooks if (found := find_answer(prompt, work.files[file]))
    ]
    if not answers:
        cause = f"The answer to {question.id} was not found. Look for it in the whole submission."
        return Judged(verdict, attention=[cause])
    verdict.file, found = min(answers, key=lambda answer: answer[1].untouched)
    written.found, written.untouched, written.text = True, found.untouched, found.text
    written.code_cells = found.code_cells if verdict.file == notebooks[0] else []
    return Judged(verdict)


def executed_notebook(work: Work, processes: Processes) -> str:
    """The main notebook with the outputs of a clean run, or with none if it cannot be run."""
    for file in notebooks_of(work)[:1]:
        session = processes.session(run_all=file)
        with contextlib.suppress(Stopped):
            session.start()
        cells = []
        for number, (kind, source) in enumerate(all_cells(work.files[file]), 1):
            cell: dict[str, object] = {"cell_type": kind, "metadata": {}, "source": source}
            if kind == "code":
                cell |= {"execution_count": None, "outputs": session.outputs.get(number, [])}
            cells.append(cell)
        return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})
    return ""
