"""The class table, one student's work, and corrections to it."""

from pathlib import PurePosixPath
from typing import cast, get_args

from flask import Blueprint, abort, request
from msgspec.structs import replace
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.files import text
from fitgrade.reports.attention import next_steps
from fitgrade.reports.terminal import one_line
from fitgrade.results.decisions import Decision, Kind, Unit, short_id
from fitgrade.results.record import Points
from fitgrade.results.standing import by_the_graders, unsettled
from fitgrade.review import notebooks
from fitgrade.review.context import after_saving, context, page, typed_points, typed_text
from fitgrade.review.snapshot import StudentEntry
from fitgrade.review.views.history import batches
from fitgrade.review.views.home import attachment

LONGEST_SCRIPT = 200_000  # bytes; a longer one can still be downloaded
views = Blueprint("students", __name__, url_prefix="/students")


@views.get("/")
def index() -> str:
    entries = context().snapshot.entries.values()
    listed = sorted(entries, key=lambda entry: context().name(entry.result))
    return page("students.html", results=[entry.result for entry in listed], units=get_args(Unit))


@views.get("/<id>")
def one(id: str) -> str:
    entry = context().entry(id)
    own = [d for d in context().snapshot.decisions if d.student == entry.student.key]
    attempts = entry.student.distinct_attempts()
    graded = [context().store.graded(entry.student.key, attempt.work) for attempt in attempts]
    return page(
        "person.html",
        entry=entry,
        result=entry.result,
        next_steps=next_steps(entry.result),
        unsettled=_unsettled(entry),
        attempts=[
            (attempt, by_the_graders(each.result) if each else "not graded")
            for attempt, each in zip(attempts, graded, strict=True)
        ],
        # Two people who adjust at once then clash, and do not both take a penalty off.
        new_adjustment=str(len([d for d in own if d.kind == "adjustment"])),
        units=get_args(Unit),
        batches=batches(own),
    )


@views.get("/<id>/work")
def work(id: str) -> str:
    entry = context().entry(id)
    files = context().store.files(entry.work)
    texts = {"": context().store.executed(entry.student.key, entry.work)}
    if not texts[""]:
        texts = {p: text(data) for p, data in files.items() if p.lower().endswith(".ipynb")}
    cells = {path: notebooks.cells_of(notebook) for path, notebook in texts.items()}
    for cell in (cell for own in cells.values() for cell in own if "attachment:" in cell.text):
        cell.source = notebooks.with_pictures(cell.text, files)
    scripts = {
        p: text(d) for p, d in files.items() if p.endswith(".py") and len(d) < LONGEST_SCRIPT
    }
    return page("work.html", entry=entry, notebooks=cells, scripts=scripts, paths=list(files))


@views.get("/<id>/files/<int:number>")
def file(id: str, number: int) -> Response:
    files = list(context().store.files(context().entry(id).work).items())
    if number >= len(files):
        abort(404, "There is no such file.")
    path, data = files[number]
    return attachment(one_line(PurePosixPath(path).name), data)


@views.post("/<id>/points")
def set_points(id: str) -> Response:
    entry = context().entry(id)
    decision = _decision(entry, "points")
    scored = entry.result.exercises[decision.exercise] if decision.exercise else entry.result
    decision.points = typed_points("points", 0, scored.max_score)
    if decision.points is None and decision.topic not in entry.student.decisions:
        raise Refusal("Give the new points. To change none, leave a comment instead.")
    return _saved(entry, decision)


@views.post("/<id>/comment")
def comment(id: str) -> Response:
    entry = context().entry(id)
    return _saved(entry, _decision(entry, "comment"))


@views.post("/<id>/adjustment")
def adjust(id: str) -> Response:
    entry = context().entry(id)
    return _saved(entry, _adjustment(entry, typed_text("subject")))


@views.post("/adjustment")
def adjust_many() -> Response:
    """Whoever has had an adjustment for this reason keeps it, so it can be sent again."""
    entries = list(context().snapshot.entries.values())
    if request.form.get("whom") != "everyone":
        entries = [entry for entry in entries if entry.result.origin.late]
    subject = short_id(typed_text("comment").casefold())
    wanted = [(entry, _adjustment(entry, subject)) for entry in entries]
    due = [
        (decision, entry.student.decisions.get(decision.topic))
        for entry, decision in wanted
        if not _has_the_like(entry, decision)
    ]
    if not due:
        raise Refusal("Nobody there is without an adjustment for that reason.")
    return after_saving(context().save_all(due), ".index")


@views.post("/<id>/settle")
def settle(id: str) -> Response:
    """Keeps or drops a decision that is held or in doubt."""
    entry = context().entry(id)
    found = [d for d in _unsettled(entry) if d.topic == request.form.get("topic")]
    if not found:
        raise Refusal("Somebody has settled that meanwhile.")
    if "drop" in request.form:
        return _saved(entry, replace(found[0], points=None, items=None, reason="", row_name=""))
    return _saved(entry, found[0])


@views.post("/<id>/seen")
def dismiss(id: str) -> Response:
    entry = context().entry(id)
    lines = [line for line in entry.result.attention if short_id(line) == request.form.get("line")]
    if not lines:
        raise Refusal("Somebody has settled that meanwhile.")
    seen = replace(_decision(entry, "seen"), subject=short_id(lines[0]), reason=lines[0])
    return _saved(entry, seen)


@views.post("/<id>/attempt")
def choose(id: str) -> Response:
    entry, attempt = context().entry(id), request.form.get("attempt", type=int)
    if all(each.id != attempt for each in entry.student.attempts):
        raise Refusal("That attempt's download has been dropped meanwhile.")
    choice = context().about(entry, replace(_decision(entry, "attempt"), attempt=attempt))
    choice.work = entry.student.newest.work
    return after_saving(context().save(choice), ".one", id=id)


def _decision(entry: StudentEntry, kind: Kind) -> Decision:
    exercise = request.form.get("exercise") or None
    if exercise and exercise not in entry.result.exercises:
        raise Refusal(f"This work has no exercise {exercise}.")
    reason = typed_text("comment")
    return Decision(
        student=entry.student.key, kind=kind, work=entry.work, exercise=exercise, reason=reason
    )


def _adjustment(entry: StudentEntry, subject: str) -> Decision:
    unit, sign = request.form.get("unit"), {"off": -1, "on": 1}.get(request.form.get("way", ""))
    most: Points = entry.result.max_score if unit == "points" else 100
    amount, decision = typed_points("points", 0, most), _decision(entry, "adjustment")
    if not amount or not sign or unit not in get_args(Unit) or not decision.reason:
        raise Refusal("An adjustment needs an amount, and a reason for the student to read.")
    return replace(decision, subject=subject, points=sign * amount, unit=cast(Unit, unit))


def _has_the_like(entry: StudentEntry, new: Decision) -> bool:
    return any(
        old.kind == "adjustment" and old.reason.casefold() == new.reason.casefold()
        for old in entry.student.decisions.values()
    )


def _unsettled(entry: StudentEntry) -> list[Decision]:
    return (
        unsettled(entry.graded, context().snapshot.assignment, entry.student)
        if entry.graded
        else []
    )


def _saved(entry: StudentEntry, decision: Decision) -> Response:
    saved = context().save(context().about(entry, decision))
    anchor = f"exercise-{decision.exercise}" if decision.exercise else None
    return after_saving(saved, ".one", id=entry.id, _anchor=anchor)
