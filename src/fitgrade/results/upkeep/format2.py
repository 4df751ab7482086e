"""Brings a database of format 2 up to format 3. No score changes."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import json

from fitgrade.errors import Unreadable
from fitgrade.files import Files, digest
from fitgrade.lms.gradebook import gradebook_in
from fitgrade.results.attempts import Student
from fitgrade.results.classwide import Classwide
from fitgrade.results.decisions import Decision, Item, answer_in
from fitgrade.results.record import Points, Written
from fitgrade.results.store import Store
from fitgrade.submission.ipynb import source_of
from fitgrade.submission.pictures import IllustratedNotebook, ShownCell, as_markdown

EXEMPTION = "An adjustment for late work was decided before there was a rule."


def upgrade(store: Store) -> None:
    with store.transaction():
        if store.database.format() != 2:  # another process was first
            return
        decisions, students = store.decisions(), store.students()
        _update_decisions(store, decisions, students, _update_results(store))
        _exempt_those_penalised(store, decisions, students)
        store.database.run("PRAGMA user_version = 3")


def _update_results(store: Store) -> dict[tuple[str, str, str], tuple[str, str | None]]:
    """Returns the old and the new digest of each written answer, by student, work and question."""
    digests = {}
    for student, work in store.database.run("SELECT student, work FROM results"):
        graded = store.graded(student, work)
        assert graded
        answers = [(n, v, v.written) for n, v in graded.result.exercises.items() if v.written]
        files = store.files(work) if answers else {}
        for name, verdict, written in answers:
            old = digest({"answer": ascii((verdict.status, verdict.code, written.text)).encode()})
            _split_into_cells(written, verdict.file or "", files)
            digests[student, work, name] = old, answer_in(graded.result, name)
        if answers:
            update = "UPDATE results SET result = ? WHERE student = ? AND work = ?"
            store.database.run(
                update, json.encode(store.keep_pictures(graded.result)), student, work
            )
    return digests


def _split_into_cells(written: Written, path: str, files: Files) -> None:
    """Format 2 kept only text. It is cut where the notebook has code or an attachment."""
    written.prompt_cells = [ShownCell("markdown", written.prompt, 0)]
    written.model_cells = [ShownCell("markdown", written.model_answer, 0)]
    written.cells = [ShownCell("markdown", written.text, 0)]
    try:
        notebook = IllustratedNotebook(path, files)
    except (KeyError, Unreadable):
        return
    sources = [source_of(cell) for cell in notebook.cells]
    asked = max(written.prompt.split("\n"), key=len)
    start = next((number for number, source in enumerate(sources) if asked in source), 0)

    def prose(number: int, text: str) -> ShownCell:
        is_markdown = notebook.cells[number].get("cell_type") == "markdown"
        return notebook.cell(number, text) if is_markdown else ShownCell("markdown", text, number)

    cells, rest = [], written.text
    for number, source in enumerate(sources[start:], start):
        pasted = re.findall(r"attachment:.*\S", source)
        if number in written.code_cells:
            code = notebook.cell(number)
            before, _, rest = rest.partition(as_markdown([code]))
            cells += [prose(start, before), code]
        elif pasted and pasted[-1] in rest and (number > start or pasted[-1] not in written.prompt):
            before, last, rest = rest.partition(pasted[-1])
            cells.append(prose(number, before + last))
    written.cells = [cell for cell in [*cells, prose(start, rest)] if cell.source.strip()]
    written.text, written.pictures = as_markdown(written.cells), notebook.pictures
    written.prompt_cell = start


def _update_decisions(
    store: Store,
    decisions: Sequence[Decision],
    students: Sequence[Student],
    digests: dict[tuple[str, str, str], tuple[str, str | None]],
) -> None:
    """A decision stays about the answer that it counts for now, and a mark keeps its direction."""
    counted = {student.key: student.counted.work for student in students}
    classwide, last_worth = Classwide(decisions, []), _last_worth(decisions)
    for decision in decisions:
        name, works = decision.exercise or "", [counted.get(decision.student, ""), decision.work]
        pairs = [digests.get((decision.student, work, name), ("", None)) for work in works]
        decision.answer = next(
            (new for old, new in pairs if old == decision.answer), decision.answer
        )
        if decision.is_mark:
            given = {item.id: item for item in decision.items or []}
            graded = store.graded(decision.student, works[0])
            if graded and name in graded.result.exercises:
                now = classwide.items_of(decision, graded.result.exercises[name])
                given |= {item.id: item for item in now}
            # Deductions alone counted down, even those that were since set to 0.
            amounts = [item.points or last_worth.get((name, id), 0) for id, item in given.items()]
            amounts += [] if decision.points is None else [decision.points]
            decision.counts_down = all(amount < 0 for amount in amounts)
        update = "UPDATE decisions SET details = ? WHERE id = ?"
        store.database.run(update, json.encode(decision), decision.id)


def _last_worth(decisions: Sequence[Decision]) -> dict[tuple[str | None, str], Points]:
    """By question and item, the last points other than 0 that it was set to or given with."""
    worth = {}
    for decision in decisions:
        items = decision.items or []
        if decision.kind == "item":
            items = [Item(decision.subject, decision.points or 0, decision.reason)]
        for item in items:
            if item.points and not decision.undone:
                worth[decision.exercise, item.id] = item.points
    return worth


def _exempt_those_penalised(
    store: Store, decisions: Sequence[Decision], students: Sequence[Student]
) -> None:
    """A later rule must neither double a penalty for late work, nor bring back a forgiven one."""
    book, late = gradebook_in(store), set()
    for student in students:
        people = book.people(student.name, student.counted.origin) if book else []
        if any(a.origin.late for a in student.attempts) or any(p.is_late for p in people):
            late.add(student.key)
    batches = defaultdict(list)
    for decision in decisions:
        # One for many students has a digest of its reason as its subject. Others have a count.
        if decision.kind == "adjustment" and len(decision.subject) == 12:
            batches[decision.batch].append(decision)
    settled = set()
    for batch in batches.values():
        who = {decision.student for decision in batch}
        is_withdrawn = len(batch) > 1 and all(decision.undone for decision in batch)
        if (batch[0].points or 0) < 0 and who <= late and not is_withdrawn:
            settled |= who
    for key in sorted(settled):
        exemption = Decision(student=key, kind="late-exemption", work="", reason=EXEMPTION)
        exemption.who, exemption.batch = "fitgrade", "format 3"
        store.decide(exemption, None)
