"""Marking one question across the class."""

from collections import Counter

from flask import Blueprint, abort, redirect, request, url_for
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.results.decisions import Decision, Item, short_id, topic
from fitgrade.results.record import Points, Verdict, points
from fitgrade.review.context import context, page, typed_points, typed_text
from fitgrade.review.saving import after_saving, save
from fitgrade.review.snapshot import Question, StudentEntry

MOST_COMMENTS = 300
views = Blueprint("marking", __name__, url_prefix="/questions")


@views.get("/")
def index() -> str:
    return page("questions.html")


@views.get("/<name>/")
def question(name: str) -> str:
    asked = context().question(name)
    taken = context().shared.open_answers.of_others(context().browser, name)
    in_other_hands = len([entry for entry in asked.unmarked if entry.id in taken])
    return page("question.html", question=asked, in_other_hands=in_other_hands)


@views.get("/<name>/next")
def next_unmarked(name: str) -> Response:
    """On to the next answer that nobody else has open. A save's confirmation goes along."""
    after, saved = request.args.get("after", ""), request.args.get("saved")
    open_answers, browser = context().shared.open_answers, context().browser
    with open_answers.lock:  # before the class is read, since others mark an answer and move on
        passed = {after, *open_answers.of_others(browser, name)}
        waiting = context().question(name).waiting
        free = [entry for entry in waiting if entry.id not in passed]
        if not free and not after:  # whoever has the last ones open may have walked away
            free = waiting
        if not free:
            return redirect(url_for(".question", name=name, saved=saved))
        following = next((entry for entry in free if entry.id > after), free[0])
        open_answers.take(browser, context().marker, name, following.id)
    return redirect(url_for(".answer", name=name, id=following.id, saved=saved))


@views.get("/<name>/answers/<id>")
def answer(name: str, id: str) -> str:
    asked, entry = _answer(name, id)
    verdict, classwide = asked.verdict(entry), context().snapshot.classwide
    open_answers = context().shared.open_answers
    open_answers.take(context().browser, context().marker, name, id)
    decision = entry.student.decisions.get(topic("points", name))
    current = decision if verdict.override else None
    shown = current or _just_undone(name, entry)
    counts_down = classwide.counts_down(name, verdict)
    lapsed = _lapsed_mark(name, entry)
    place = [other.id for other in asked.entries].index(id)
    return page(
        "answer.html",
        question=asked,
        entry=entry,
        verdict=verdict,
        rubric={_version(item): item for item in _rubric(name, entry)},
        counts_down=counts_down,
        is_additive=_is_additive(verdict),
        current=current,
        ticked=[item.id for item in shown.items or []] if shown else [],
        other_points=_other_points(shown, counts_down, verdict.max_score) if shown else None,
        comment=shown.reason if shown else "",
        lapsed=lapsed,
        comments=_comments(asked),
        other_marker=open_answers.of_others(context().browser, name).get(id),
        place=place,
        previous=asked.entries[place - 1],
        following=asked.entries[(place + 1) % len(asked.entries)],
    )


@views.post("/<name>/answers/<id>")
def mark(name: str, id: str) -> Response:
    asked, entry = _answer(name, id)
    decision = _lapsed_mark(name, entry) if "keep" in request.form else _typed_mark(asked, entry)
    if not decision:
        raise Refusal("Somebody has settled that mark meanwhile.")
    return after_saving(save(entry.about(decision)), ".next_unmarked", name=name, after=id)


@views.post("/<name>/untouched")
def mark_untouched(name: str) -> Response:
    """Only those that the page listed, and that nobody has marked or changed since."""
    asked, listed = context().question(name), set(request.form.getlist("listed"))
    marks = [e.about(_typed_mark(asked, e)) for e in asked.untouched if e.id in listed]
    if not marks:
        raise Refusal("Those answers have been marked meanwhile.")
    return after_saving(save(*marks, is_for_many=True), ".question", name=name)


def _answer(name: str, id: str) -> tuple[Question, StudentEntry]:
    asked, entry = context().question(name), context().entry(id)
    if all(other is not entry for other in asked.entries):
        abort(404, "That student's work is not graded, so it has no answer to mark.")
    return asked, entry


def _lapsed_mark(name: str, entry: StudentEntry) -> Decision | None:
    """The points that were given for an earlier answer, and do not count for this one."""
    decision = entry.student.decisions.get(topic("points", name))
    if not decision or not entry.graded or decision.is_about(entry.work, entry.graded.result):
        return None
    return decision if decision.is_mark or decision.points is not None else None


def _just_undone(name: str, entry: StudentEntry) -> Decision | None:
    """An undone mark is offered again, so that a slip costs no typing."""
    id = request.args.get("undone", 0, type=int)
    found = (d for d in context().snapshot.decisions if d.id == id) if id else ()
    return next((d for d in found if (d.student, d.exercise) == (entry.student.key, name)), None)


def _other_points(mark: Decision, counts_down: bool, maximum: Points) -> Points | None:
    """Those with which a mark keeps its total, though it was given in the other direction."""
    if mark.counts_down == counts_down:
        return mark.points
    return points((mark.points or 0) + (maximum if mark.counts_down else -maximum))


def _rubric(name: str, entry: StudentEntry) -> list[Item]:
    """With any item that this answer was given, and that the course has since lost."""
    classwide, verdict = context().snapshot.classwide, entry.result.exercises[name]
    earlier = entry.student.decisions.get(topic("points", name))
    kept = classwide.items_of(earlier, verdict) if earlier else []
    return list(dict.fromkeys(classwide.rubric(name, verdict) + kept))


def _version(item: Item) -> str:
    """What a tick sends. It changes with the item, so that no unseen points are saved."""
    return short_id(repr(item))


def _is_additive(verdict: Verdict) -> bool:
    """Whether the course's items are parts of a full answer, and not levels to choose from."""
    amounts = [item.points for item in verdict.written.rubric] if verdict.written else []
    return len(amounts) > 1 and sum(max(0, each) for each in amounts) <= verdict.max_score


def _typed_mark(asked: Question, entry: StudentEntry) -> Decision:
    """It counts in the direction that the form showed."""
    ticked, most = set(request.form.getlist("item")), asked.verdict(entry).max_score
    items = [item for item in _rubric(asked.name, entry) if _version(item) in ticked]
    extra = typed_points("points", -most, most)
    if len(items) < len(ticked):
        raise Refusal("An item that you ticked was changed meanwhile. Check the total, and save.")
    if not items and extra is None:
        raise Refusal("Tick a rubric item, or give points. For no credit, give 0.")
    return Decision(
        student=entry.student.key,
        kind="points",
        work=entry.work,
        exercise=asked.name,
        items=items,
        points=extra,
        counts_down=request.form.get("direction") == "down",
        reason=typed_text("comment"),
    )


def _comments(asked: Question) -> list[str]:
    """Those that anybody has given on this question. The commonest is first."""
    own = topic("points", asked.name)
    marks = (entry.student.decisions.get(own) for entry in asked.entries)
    counts = Counter(mark.reason for mark in marks if mark and mark.reason)
    return [comment for comment, _ in counts.most_common(MOST_COMMENTS)]
