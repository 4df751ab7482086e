"""The class table, one student's work, and corrections to it."""

from pathlib import PurePosixPath

from flask import Blueprint, abort, request
from msgspec.structs import replace
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.files import text
from fitgrade.reports.attention import next_steps
from fitgrade.reports.terminal import one_line
from fitgrade.results.attempts import Attempt
from fitgrade.results.decisions import Decision, Kind, short_id
from fitgrade.results.standing import by_the_graders, unsettled
from fitgrade.review.context import context, is_edited, page, typed_points, typed_text
from fitgrade.review.notebooks import whole_notebook
from fitgrade.review.saving import about, after_saving, save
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
    return page(
        "person.html",
        entry=entry,
        result=entry.result,
        next_steps=next_steps(entry.result),
        unsettled=[(decision, _dropped(decision)) for decision in _unsettled(entry)],
        attempts=[
            (attempt, by_the_graders(g.result) if g else "not graded", _choice(entry, attempt))
            for attempt, g in zip(attempts, graded, strict=True)
        ],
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
    entry, decisions = context().entry(id), []
    if is_edited("points", "reason"):
        given = _decision(entry, "points", typed_text("reason"))
        scored = entry.result.exercises[given.exercise] if given.exercise else entry.result
        given.points = typed_points("points", 0, scored.max_score)
        if given.points is None and given.topic not in entry.student.decisions:
            raise Refusal("Give the new points. To change none, leave a comment instead.")
        decisions.append(given)
    if is_edited("comment"):
        decisions.append(_decision(entry, "comment", typed_text("comment")))
    if not decisions:
        raise Refusal("Nothing was changed.")
    return _saved(entry, *decisions)


@views.post("/<id>/settle")
def settle(id: str) -> Response:
    """Keeps or drops a decision that is held or in doubt."""
    entry = context().entry(id)
    found = [d for d in _unsettled(entry) if d.topic == request.form.get("topic")]
    if not found:
        raise Refusal("Somebody has settled that meanwhile.")
    return _saved(entry, _dropped(found[0]) if "drop" in request.form else found[0])


@views.post("/<id>/seen")
def dismiss(id: str) -> Response:
    entry = context().entry(id)
    lines = [line for line in entry.result.attention if short_id(line) == request.form.get("line")]
    if not lines:
        raise Refusal("Somebody has settled that meanwhile.")
    return _saved(entry, replace(_decision(entry, "seen", lines[0]), subject=short_id(lines[0])))


@views.post("/<id>/overwrite")
def overwrite(id: str) -> Response:
    """Only the grade that the page showed. Another one that is typed in later stays."""
    entry = context().entry(id)
    return _saved(entry, replace(_decision(entry, "overwrite"), subject=typed_text("grade")))


@views.post("/<id>/attempt")
def choose(id: str) -> Response:
    entry = context().entry(id)
    found = [a for a in entry.student.attempts if a.id == request.form.get("attempt", type=int)]
    if not found:
        raise Refusal("That attempt's download has been dropped meanwhile.")
    choice = _choice(entry, found[0])
    return after_saving(save(replace(about(entry, choice), work=choice.work)), ".one", id=id)


def _decision(entry: StudentEntry, kind: Kind, reason: str = "") -> Decision:
    exercise = request.form.get("exercise") or None
    if exercise and exercise not in entry.result.exercises:
        raise Refusal(f"This work has no exercise {exercise}.")
    return Decision(
        student=entry.student.key, kind=kind, work=entry.work, exercise=exercise, reason=reason
    )


def _choice(entry: StudentEntry, attempt: Attempt) -> Decision:
    newest = entry.student.newest.work
    return Decision(student=entry.student.key, kind="attempt", work=newest, attempt=attempt.id)


def _dropped(decision: Decision) -> Decision:
    return replace(decision, points=None, items=None, reason="", row_name="")


def _unsettled(entry: StudentEntry) -> list[Decision]:
    assignment = context().snapshot.assignment
    return unsettled(entry.graded, assignment, entry.student) if entry.graded else []


def _saved(entry: StudentEntry, *decisions: Decision) -> Response:
    saved = save(*(about(entry, decision) for decision in decisions))
    anchor = f"exercise-{decisions[0].exercise}" if decisions[0].exercise else None
    return after_saving(saved, ".one", id=entry.id, _anchor=anchor)
