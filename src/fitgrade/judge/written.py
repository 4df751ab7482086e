"""Gathers what a person needs to mark a question: the answer, and the notebook after Run All."""

from collections import defaultdict
from copy import copy
from functools import lru_cache
from itertools import groupby

from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.errors import CourseError
from fitgrade.judge.verdicts import Judged
from fitgrade.results.record import RubricItem, Verdict, Written, points
from fitgrade.sandbox.protocol import Output
from fitgrade.submission.choose import Work
from fitgrade.submission.ipynb import all_cells, write_notebook
from fitgrade.submission.pictures import IllustratedNotebook, as_markdown
from fitgrade.submission.prompts import Prompt, find_answer, read_question
from fitgrade.submission.solutions import students_copy


def prompt_of(course: Course, question: Marked) -> Prompt:
    return _read(course, question)[0]


@lru_cache(maxsize=64)
def _read(course: Course, question: Marked) -> tuple[Prompt, Written]:
    """The prompt, and what every student's answer has beside it."""
    problem = "no solved notebook is in reference/. Add one, with the prompt and a model answer."
    names = {name for names in course.variables.values() for name in names}
    for path in course.solved_notebooks:
        try:
            handed_out = students_copy(path, course.files[path], names)
            prompt = read_question(course.files[path], handed_out, question.prompt)
            break
        except CourseError as error:
            problem = str(error)
    else:
        raise CourseError(f"{question.grader}: {question.id}: {problem}")
    given = {f"reference/{name}": data for name, data in course.given.items()}
    solved = IllustratedNotebook(path, {**given, **course.files})
    asked = [solved.cell(cell.number, cell.source) for cell in prompt.cells]
    model = [solved.cell(cell.number, cell.source) for cell in prompt.model_cells]
    return prompt, Written(
        prompt=as_markdown(asked),
        model_answer=as_markdown(model),
        rubric=[RubricItem(points(worth), comment) for worth, comment in question.rubric],
        found=False,
        prompt_cells=asked,
        model_cells=model,
        pictures=solved.pictures,
    )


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
    prompt, unanswered = _read(course, question)
    verdict.written = written = copy(unanswered)
    notebooks = notebooks_of(work)[:5]
    answers = [
        (file, found) for file in notebooks if (found := find_answer(prompt, work.files[file]))
    ]
    if not answers:
        cause = f"The answer to {question.id} was not found. Look for it in the whole submission."
        return Judged(verdict, attention=[cause])
    verdict.file, found = min(answers, key=lambda answer: answer[1].untouched)
    notebook = IllustratedNotebook(verdict.file, {**course.given, **work.files})
    written.found, written.untouched, written.prompt_cell = True, found.untouched, found.prompt_cell
    written.cells = [notebook.cell(cell.number, cell.source) for cell in found.cells]
    written.text = as_markdown(written.cells)
    written.pictures = written.pictures | notebook.pictures
    if verdict.file == notebooks[0]:  # only its outputs are kept
        written.code_cells = [cell.number for cell in found.cells if cell.kind == "code"]
    return Judged(verdict)


def executed_notebook(work: Work, outputs: list[Output]) -> str:
    """The main notebook with the outputs of its run, or with none if it cannot be run."""
    file = notebooks_of(work)[0]
    shown = defaultdict(list)
    for (label, kind), some in groupby(outputs, lambda each: (each.label, each.kind)):
        bundles = [each.data for each in some]
        if kind == "stream":
            text = "".join(each.get("text/plain", "") for each in bundles)
            shown[label].append({"output_type": kind, "name": "stdout", "text": text})
        elif kind == "error":
            shown[label] += [{**each, "output_type": kind, "traceback": []} for each in bundles]
        else:
            more = {"output_type": "display_data", "metadata": {}}
            shown[label] += [{"data": each, **more} for each in bundles]
    labels = {cell.number: cell.label for cell in work.sources[file]}
    cells = []
    for number, (kind, source) in enumerate(all_cells(work.files[file]), 1):
        cell: dict[str, object] = {"cell_type": kind, "source": source}
        if kind == "code":
            cell |= {"execution_count": None, "outputs": shown[labels.get(number, "")]}
        cells.append(cell)
    return write_notebook(cells).decode()
