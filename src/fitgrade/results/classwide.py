"""Decisions that reach many students at once: rubrics, groups' credit and the late rule."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from fitgrade.results.decisions import THE_CLASS, Decision, Item, short_id, topic
from fitgrade.results.groups import Membership
from fitgrade.results.record import Verdict, points


class Classwide:
    def __init__(self, decisions: Sequence[Decision], grouped: Iterable[Membership]) -> None:
        """Both come oldest first."""
        self.in_force = {d.topic: d for d in decisions if d.student == THE_CLASS and not d.undone}
        added = [d for d in decisions if d.kind == "item" and not d.undone]
        self._first_item = {d.exercise: d.points or 0 for d in reversed(added)}
        self._labels: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for each in grouped:
            self._labels[each.student, each.work, each.part].append(each.label)
        # A regrade on other cases gives a group another label. This is what its members brought.
        self._brought: dict[tuple[str, str], dict[int, Decision | None]] = defaultdict(dict)
        for (_, _, part), labels in self._labels.items():
            if len(labels) > 1:
                credit = self._latest_credit(part, labels)
                self._brought[part, labels[-1]][credit.id if credit else 0] = credit

    def rubric(self, question: str, verdict: Verdict) -> list[Item]:
        """The course's items as they have been edited, and then those that markers added."""
        edits = [d for d in self.in_force.values() if (d.kind, d.exercise) == ("item", question)]
        items = {item.id: item for item in _course_items(verdict)}
        for edit in edits:
            if edit.points is None:
                items.pop(edit.subject, None)
            else:
                items[edit.subject] = Item(edit.subject, edit.points, edit.reason)
        return list(items.values())

    def items_of(self, mark: Decision, verdict: Verdict) -> list[Item]:
        """As they are now. One that the course has since lost stays as it was given."""
        current = {item.id: item for item in self.rubric(mark.exercise or "", verdict)}
        return [
            current.get(item.id, item)
            for item in mark.items or []
            if item.id in current or topic("item", mark.exercise, item.id) not in self.in_force
        ]

    def as_points(self, mark: Decision, verdict: Verdict) -> Decision:
        """A mark with its items added up, and their comments before its own."""
        items = self.items_of(mark, verdict)
        amounts = [item.points for item in items]
        if mark.points is not None:
            amounts.append(mark.points)
        lines = [*(item.comment for item in items), mark.reason]
        start = verdict.max_score if mark.counts_down else 0
        total = points(min(verdict.max_score, max(0, start + sum(amounts)))) if amounts else None
        return replace(mark, points=total, reason="\n".join(filter(None, lines)))

    def counts_down(self, question: str, verdict: Verdict) -> bool:
        """Unless a marker has said, it does if it began as mostly deductions."""
        if said := self.in_force.get(topic("direction", question)):
            return said.counts_down
        amounts = [item.points for item in _course_items(verdict)]
        if not amounts:
            return self._first_item.get(question, 0) < 0
        return sum(amounts) < 0 and sum(max(0, each) for each in amounts) < verdict.max_score

    @property
    def late_rule(self) -> Decision | None:
        rule = self.in_force.get(topic("late-rule"))
        return rule if rule and rule.points else None

    def credit(self, answer: Membership) -> Decision | None:
        """Its group's, or else what it had before a regrade. Late work gets what the rest have."""
        labels = self._labels.get((answer.student, answer.work, answer.part), [])
        own = self._latest_credit(answer.part, [*labels, answer.label])
        if own or len(labels) > 1:
            return own
        brought = list(self._brought.get((answer.part, answer.label), {}).values())
        return brought[0] if len(brought) == 1 else None

    def _latest_credit(self, part: str, labels: list[str]) -> Decision | None:
        credits = (self.in_force.get(topic("group", part, label)) for label in reversed(labels))
        return next(filter(None, credits), None)


def _course_items(verdict: Verdict) -> list[Item]:
    """An item goes by its words, so that the author may reorder the rubric, or change points."""
    items: dict[str, Item] = {}
    for item in verdict.written.rubric if verdict.written else []:
        id = short_id(item.comment)
        while id in items:
            id = short_id(id)
        items[id] = Item(id, item.points, item.comment)
    return list(items.values())
