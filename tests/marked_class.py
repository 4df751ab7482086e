"""A made-up class with a question to mark, put straight into a results folder, and its app."""

import contextlib
import json
import re
import subprocess

from helpers import BIN

from fitgrade.lms.sheets import read_sheet
from fitgrade.results.assignment import Assignment
from fitgrade.results.attempts import Age, Attempt
from fitgrade.results.decisions import short_id
from fitgrade.results.record import Origin, Result, RubricItem, Verdict, Written
from fitgrade.results.store import Store
from fitgrade.results.upkeep.opening import grading_lock, open_or_create
from fitgrade.submission.pictures import ShownCell

RUBRIC = [RubricItem(3, "Compares it with the RMSE."), RubricItem(2, "Names what is left out.")]
DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQ"
DOT += "AAAABJRU5ErkJggg=="
OUTPUTS = [
    {"output_type": "display_data", "data": {"image/png": DOT, "text/plain": "<Figure>"}},
    {"output_type": "execute_result", "data": {"text/html": "<table><tr><td>171.5</table>"}},
]
HALVED = "def MSE(a, b):\n    return sum((x - y) ** 2 for x, y in zip(a, b)) / len(a) / 2  # half"
EVIDENCE = """It breaks the rule: MSE is the mean of the squared errors.
  input     a = [1, 1, 10, 1000000, 2000000, 3000000, 4000000, 5000000, 6000000]
            b = [0, 3, 6]
  hint      A long hint is wrapped for a terminal, and so goes on
            in another line."""


def result_of(
    text="It is within $\\frac{1}{2}$ an RMSE.", behaviour=None, outputs=OUTPUTS, **written
):
    """Out of 20: MSE is right unless it has a `behaviour`, and MAE is always right."""
    fields = {"found": True, "rubric": RUBRIC, "code_cells": [1]} | written
    answer = Written(prompt="Is it **too dear**?", model_answer="SECRET", text=text, **fields)
    answer.prompt_cells = [ShownCell("markdown", answer.prompt, 0)]
    answer.model_cells = [ShownCell("markdown", answer.model_answer, 0)]
    answer.cells = [ShownCell("markdown", text, 0), ShownCell("code", "plot(residuals)", 1)]
    right = Verdict(status="passed", score=10, max_score=10, code="def MSE(a, b): ...")
    wrong = Verdict(
        status="failed",
        score=0,
        max_score=10,
        behaviour=behaviour,
        code=HALVED,
        summary=EVIDENCE.splitlines()[0],
        message=EVIDENCE,
    )
    exercises = {
        "MSE": wrong if behaviour else right,
        "MAE": Verdict(status="passed", score=5, max_score=5),
        "why": Verdict(status="unmarked", score=0, max_score=5, written=answer),
    }
    cells = [
        {"cell_type": "markdown", "source": text},
        {"cell_type": "code", "source": "plot(residuals)", "outputs": outputs},
    ]
    return Result(
        student="",
        status="graded",
        score=None,
        max_score=20,
        exercises=exercises,
        executed=json.dumps({"cells": cells}),
    )


def hand_in(folder, results, work="first", late=(), files=None):
    """`results` are by Canvas id. The same `work` again is a regrade."""
    with Store(folder) as store, store.transaction():
        number, attempts = store.next_download(), []
        for user, result in results.items():
            name, key = f"student_{user}", f"canvas:{user}"
            origin = Origin(
                lms="canvas",
                name="student",
                ids=(str(user),),
                late=user in late,
                feedback_path=f"{name}_900_lab.html",
            )
            age = Age("", number, True, 0, number)
            attempts.append(
                Attempt(student=key, work=work, name=name, label=name, origin=origin, age=age)
            )
            store.save(key, work, result, "")
        store.keep_files(work, files or {"lab.ipynb": b"{}"})
        store.add_download("made up", attempts)


def create(folder, results, late=(), typed=None, maximum=20, files=None):
    """`typed` has the grades that the gradebook holds already, by Canvas id."""
    points = {"MSE": 10, "MAE": 5, "why": 5}
    rows = ["Student,ID,Section,Lab (55)", f"Points Possible,,,{maximum}"]
    rows += [f"Student,{user},A,{(typed or {}).get(user, '')}" for user in results]
    rows.append('"Away, Di",999999,A,')
    with grading_lock(folder), open_or_create(folder) as store:
        store.put("assignment", Assignment(title="Lab", points=points, seed=1))
        (folder / "export.csv").write_text("\n".join(rows), "utf-8")
        store.put("gradebook", read_sheet(folder / "export.csv", None))
    hand_in(folder, results, late=late, files=files)
    return folder


def id_of(user):
    return short_id(f"canvas:{user}")


@contextlib.contextmanager
def running(folder, port=0):
    """The real command's process, and the link that it prints."""
    command = [BIN / "fitgrade", "review", folder, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            links = (re.search(r"http://\S+", line) for line in process.stdout)
            yield process, next(filter(None, links))[0]
        finally:
            process.terminate()
            process.stdout.read()
