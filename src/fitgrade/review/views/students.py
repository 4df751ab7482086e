"""The class table, one student's work, and corrections to it."""

from pathlib import PurePosixPath
from typing import Any

from flask import Blueprint, abort, request
from msgspec.structs import replace
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.files import text
from fitgrade.reports.attention import next_steps
from fitgrade.reports.terminal import one_line
from fitgrade.results.decisions import Decision, Kind, scored_part, short_id
from fitgrade.results.upkeep.standing import by_the_graders, unsettled
from fitgrade.review.context import context, is_edited, page, typed_points, typed_text
from fitgrade.review.notebooks import whole_notebook
from fitgrade.review.saving import after_saving, save
from fitgrade.review.snapshot import StudentEntry
from fitgrade.review.views.history import batches
from fitgrade.review.views.home import attachment

LONGEST_SCRIPT = 200_000  # bytes; a longer one can still be downloaded
views = Blueprint("students", __name__, url_prefix="/students")


@views.get("/")
def index() -> str:
    results = [entry.result for entry in context().snapshot.entries.values()]
    return page("students.html", results=sorted(results, key=context().name))


@views.get("/<id>")
def one(id: str) -> str:
    entry = context().entry(id)
    own = [d for d in context().snapshot.decisions if d.student == entry.student.key]
    attempts = entry.student.distinct_attempts()
    graded = [context().store.graded(entry.student.key, attempt.work) for attempt in attempts]
    scores = [by_the_graders(each.result) if each else "not graded" for each in graded]
    return page(
        "person.html",
        entry=entry,
        result=entry.result,
        next_steps=next_steps(entry.result),
        offers=_offers(entry),
        unsettled=_unsettled(entry),
        attempts=list(zip(attempts, scores, strict=True)),
        # Two people who adjust at once then clash, and do not both take a penalty off.
        new_adjustment=str(len([d for d in own if d.kind == "adjustment"])),
        batches=batches(own),
    )


@views.get("/<id>/work")
def work(id: str) -> str:
    entry = context().entry(id)
    files = context().store.files(entry.work)
    executed = context().store.executed(entry.student.key, entry.work)
    questions = {
        name: (verdict.file, verdict.written.prompt_cell)
        for name, verdict in entry.result.exercises.items()
        if verdict.written
    }
    answering = {path for path, _ in questions.values()}
    notebooks = {
        path: whole_notebook(path, files, executed)
        for path in files
        if path.lower().endswith(".ipynb") or path in answering
    }
    scripts = {
        p: text(d) for p, d in files.items() if p.endswith(".py") and len(d) < LONGEST_SCRIPT
    }
    return page(
        "work.html",
        entry=entry,
        notebooks=notebooks,
        questions=questions,
        scripts=scripts,
        paths=list(files),
    )


@views.get("/<id>/files/<int:number>")
def file(id: str, number: int) -> Response:
    entry = context().entry(id)
    files = list(context().store.files(entry.work).items())
    if number >= len(files):
        abort(404, "There is no such file.")
    path, data = PurePosixPath(files[number][0]), files[number][1]
    if context().hides_names:
        path = PurePosixPath(f"{context().name(entry.result)} file {number + 1}{path.suffix}")
    return attachment(one_line(path.name), data)


@views.post("/<id>/correction")
def correct(id: str) -> Response:
    """The points and the comment are two decisions. Only what was edited is saved."""
    entry, exercise, decisions = context().entry(id), request.form.get("exercise") or None, []
    scored = scored_part(entry.result, exercise)
    if not scored:
        raise Refusal(f"This work has no exercise {exercise}.")
    if is_edited("points", "reason"):
        given = _decision(entry, "points", exercise, reason=typed_text("reason"))
        given.points = typed_points("points", 0, scored.max_score)
        if given.points is None and given.topic not in entry.student.decisions:
            raise Refusal("Give the new points. To change none, leave a comment instead.")
        decisions.append(given)
    if is_edited("comment"):
        decisions.append(_decision(entry, "comment", exercise, reason=typed_text("comment")))
    if not decisions:
        raise Refusal("Nothing was changed.")
    return _saved(entry, *decisions)


@views.post("/<id>/offer")
def accept(id: str) -> Response:
    entry = context().entry(id)
    decision = _offers(entry).get(typed_text("offer"))
    if not decision:
        raise Refusal("That has been settled or has changed meanwhile. Look again.")
    return _saved(entry, decision)


def _offers(entry: StudentEntry) -> dict[str, Decision]:
    """The decisions that need no typing, by the name that each one's button sends."""
    offers = {}
    for line in entry.result.attention:
        id = short_id(line)
        offers[f"seen {id}"] = _decision(entry, "seen", subject=id, reason=line)
    for kept in _unsettled(entry):
        offers[f"keep {kept.topic}"] = kept
        offers[f"drop {kept.topic}"] = replace(
            kept, points=None, items=None, reason="", row_name=""
        )
    # Only the grade that the page showed. Another one that is typed in later stays.
    if typed := context().notices.typed.get(entry.student.name):
        offers[f"overwrite {typed}"] = _decision(entry, "overwrite", subject=typed)
    for attempt in entry.student.attempts:
        choice = _decision(entry, "attempt", attempt=attempt.id)
        offers[f"count {attempt.id}"] = replace(choice, work=entry.student.newest.work)
    return offers


def _decision(
    entry: StudentEntry, kind: Kind, exercise: str | None = None, **more: Any
) -> Decision:
    decision = Decision(student=entry.student.key, kind=kind, work="", exercise=exercise, **more)
    return entry.about(decision)


def _unsettled(entry: StudentEntry) -> list[Decision]:
    assignment = context().snapshot.assignment
    return unsettled(entry.graded, assignment, entry.student) if entry.graded else []


def _saved(entry: StudentEntry, *decisions: Decision) -> Response:
    anchor = f"exercise-{decisions[0].exercise}" if decisions[0].exercise else None
    return after_saving(save(*decisions), ".one", id=entry.id, _anchor=anchor)
