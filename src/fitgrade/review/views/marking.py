"""Marking one question across the class, and its rubric."""

import secrets
from collections import Counter

from flask import Blueprint, abort, redirect, request, url_for
from markupsafe import Markup
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.results.decisions import THE_CLASS, Decision, Item, topic
from fitgrade.results.record import Verdict
from fitgrade.review import markup, notebooks
from fitgrade.review.context import after_saving, context, page, typed_points, typed_text
from fitgrade.review.snapshot import Question, StudentEntry

MOST_COMMENTS = 300
views = Blueprint("marking", __name__, url_prefix="/questions")


@views.get("/")
def index() -> str:
    return page("questions.html")


@views.get("/<name>/")
def question(name: str) -> str:
    asked = _question(name)
    taken = context().shared.open_answers.of_others(context().marker, name)
    return page(
        "question.html",
        in_other_hands=len([entry for entry in asked.unmarked if entry.id in taken]),
        question=asked,
        example=asked.verdict(asked.entries[0]),
        untouched=[entry for entry in asked.unmarked if asked.is_untouched(entry)],
    )


@views.get("/<name>/next")
def next_unmarked(name: str) -> Response:
    asked, after = _question(name), request.args.get("after", "")
    following = _following(name, after)
    if not following and not after:  # whoever has the last ones open may have walked away
        following = next((e for e in asked.unmarked if not asked.is_untouched(e)), None)
    if not following:
        return redirect(url_for(".question", name=name))
    return redirect(url_for(".answer", name=name, id=following.id))


@views.get("/<name>/answers/<id>")
def answer(name: str, id: str) -> str:
    asked, entry = _answer(name, id)
    verdict, classwide, open_answers = (
        asked.verdict(entry),
        context().snapshot.classwide,
        context().shared.open_answers,
    )
    open_answers.take(context().marker, name, id)
    decision = entry.student.decisions.get(topic("points", name))
    is_current = bool(decision and verdict.override)
    given = classwide.items_of(decision, verdict) if decision and is_current else []
    place = [other.id for other in asked.entries].index(id)
    return page(
        "answer.html",
        question=asked,
        entry=entry,
        verdict=verdict,
        text=_text(entry, verdict),
        outputs=_outputs(entry, verdict),
        rubric=_rubric(name, entry),
        is_additive=_is_additive(verdict),
        given=[item.id for item in given],
        decision=decision,
        is_current=is_current,
        comments=_comments(asked),
        other_marker=open_answers.of_others(context().marker, name).get(id),
        place=place,
        previous=asked.entries[place - 1],
        following=asked.entries[(place + 1) % len(asked.entries)],
    )


@views.post("/<name>/answers/<id>")
def mark(name: str, id: str) -> Response:
    asked, entry = _answer(name, id)
    saved = context().save(context().about(entry, _typed_mark(asked, entry)))
    following = _following(name, id)
    if not following:
        return after_saving(saved, ".question", name=name)
    return after_saving(saved, ".answer", name=name, id=following.id)


@views.post("/<name>/untouched")
def mark_untouched(name: str) -> Response:
    """Only those that the page listed, and that nobody has marked or changed since."""
    asked, listed = _question(name), set(request.form.getlist("listed"))
    marks = [
        (
            _typed_mark(asked, entry).renewed(entry.work, entry.graded.result),
            entry.student.decisions.get(topic("points", name)),
        )
        for entry in asked.unmarked
        if entry.id in listed and entry.graded and asked.is_untouched(entry)
    ]
    if not marks:
        raise Refusal("Those answers have been marked meanwhile.")
    return after_saving(context().save_all(marks), ".question", name=name)


@views.post("/<name>/rubric")
def edit_item(name: str) -> Response:
    asked = _question(name)
    most = asked.verdict(asked.entries[0]).max_score
    item = Decision(
        student=THE_CLASS,
        kind="item",
        work="",
        exercise=name,
        subject=typed_text("item") or secrets.token_hex(6),
        reason=typed_text("comment"),
    )
    if "remove" not in request.form:
        item.points = typed_points("points", -most, most)
        if item.points is None or not item.reason:
            raise Refusal("A rubric item needs both its points and its comment.")
    saved = context().save(item)
    if id := request.form.get("answer"):
        return after_saving(saved, ".answer", name=name, id=id)
    return after_saving(saved, ".question", name=name)


def _question(name: str) -> Question:
    return context().snapshot.questions.get(name) or abort(404, f"No person marks {name}.")


def _answer(name: str, id: str) -> tuple[Question, StudentEntry]:
    asked, entry = _question(name), context().entry(id)
    if all(other is not entry for other in asked.entries):
        abort(404, "That student's work is not graded, so it has no answer to mark.")
    return asked, entry


def _following(name: str, after: str) -> StudentEntry | None:
    """The next to mark that nobody else has open. Untouched ones are left to be marked together."""
    shared, marker = context().shared, context().marker
    with shared.open_answers.lock:
        passed = {after, *shared.open_answers.of_others(marker, name)}
        # Read anew: since this request began, others may have marked an answer and moved on.
        asked = shared.snapshots.current(context().store).questions.get(name, Question(name))
        waiting = [e for e in asked.unmarked if e.id not in passed and not asked.is_untouched(e)]
        if not waiting:
            return None
        following = next((entry for entry in waiting if entry.id > after), waiting[0])
        shared.open_answers.take(marker, name, following.id)
        return following


def _rubric(name: str, entry: StudentEntry) -> list[Item]:
    """With any item that this answer was given, and that the course has since lost."""
    classwide, verdict = context().snapshot.classwide, entry.result.exercises[name]
    earlier = entry.student.decisions.get(topic("points", name))
    kept = classwide.items_of(earlier, verdict) if earlier else []
    return list(dict.fromkeys(classwide.rubric(name, verdict) + kept))


def _is_additive(verdict: Verdict) -> bool:
    """Whether the course's items are parts of a full answer, and not levels to choose from."""
    amounts = [item.points for item in verdict.written.rubric] if verdict.written else []
    return len(amounts) > 1 and sum(max(0, each) for each in amounts) <= verdict.max_score


def _typed_mark(asked: Question, entry: StudentEntry) -> Decision:
    ticked, most = set(request.form.getlist("item")), asked.verdict(entry).max_score
    items = [item for item in _rubric(asked.name, entry) if item.id in ticked]
    extra = typed_points("points", -most, most)
    if len(items) < len(ticked):
        raise Refusal("An item that you ticked has been removed from the rubric meanwhile.")
    if not items and extra is None:
        raise Refusal("Tick a rubric item, or give points. For no credit, give 0.")
    return Decision(
        student=entry.student.key,
        kind="points",
        work=entry.work,
        exercise=asked.name,
        items=items,
        points=extra,
        reason=typed_text("comment"),
    )


def _comments(asked: Question) -> list[str]:
    """Those that anybody has given on this question. The commonest is first."""
    own = topic("points", asked.name)
    marks = (entry.student.decisions.get(own) for entry in asked.entries)
    counts = Counter(mark.reason for mark in marks if mark and mark.reason)
    return [comment for comment, _ in counts.most_common(MOST_COMMENTS)]


def _text(entry: StudentEntry, verdict: Verdict) -> Markup:
    text = verdict.written.text if verdict.written else ""
    if "attachment:" in text:
        text = notebooks.with_pictures(text, context().store.files(entry.work))
    return markup.markdown(text)


def _outputs(entry: StudentEntry, verdict: Verdict) -> list[Markup]:
    if not verdict.written or not verdict.written.code_cells:
        return []
    cells = notebooks.cells_of(context().store.executed(entry.student.key, entry.work))
    own = [cell for number, cell in enumerate(cells) if number in verdict.written.code_cells]
    return [output for cell in own for output in cell.shown_outputs]
