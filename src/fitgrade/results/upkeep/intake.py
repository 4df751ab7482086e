"""Takes downloads into a results folder, and dates each attempt so that the newest can count."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fitgrade.errors import Unreadable
from fitgrade.files import Files, digest
from fitgrade.lms.listing import name_of
from fitgrade.lms.roster import HandIn
from fitgrade.reports.terminal import some
from fitgrade.results.attempts import Age, Attempt, lms_order
from fitgrade.results.store import Store
from fitgrade.results.upkeep import format1
from fitgrade.results.upkeep.standing import CHOOSE

AT_ONCE = 20  # students in one transaction: each commit waits for the disk, and markers for it


def place_of(path: Path) -> str:
    return name_of(os.fsencode(path.resolve()))


def take_in(store: Store, hand_ins: Sequence[HandIn], limits: Mapping[str, float]) -> list[str]:
    """Returns lines for the instructor. `limits` are those that the instructor has set."""
    by_source = defaultdict(list)
    for hand_in in hand_ins:
        by_source[hand_in.source].append(hand_in)
    intake = _Intake(store, limits)
    given = [a for source, own in by_source.items() for a in intake.add(source, own)]
    return _remarks(store, given)


class _Intake:
    def __init__(self, store: Store, limits: Mapping[str, float]) -> None:
        self.store, self.limits = store, limits
        self.earlier: dict[str, list[Attempt]] = defaultdict(list)  # by student
        by_download = defaultdict(list)
        for attempt in (each for student in store.students() for each in student.attempts):
            self.earlier[attempt.student].append(attempt)
            by_download[attempt.download].append(attempt)
        self.last_at = {d.path: by_download[d.id] for d in store.downloads()}

    def add(self, source: Path, hand_ins: Sequence[HandIn]) -> list[Attempt]:
        """The files go in first, and then all attempts at once, so a kill leaves no half."""
        place, number = place_of(source), self.store.next_download()
        before = {(a.label, a.origin.lms): a for a in self.last_at.get(place, [])}
        attempts = []
        for start in range(0, len(hand_ins), AT_ONCE):
            with self.store.transaction():
                for hand_in in hand_ins[start : start + AT_ONCE]:
                    last = before.get((hand_in.label, hand_in.origin.lms))
                    attempts.append(self._keep(hand_in, number, last))
        if _comparable(attempts) != _comparable(before.values()):
            self.store.add_download(place, attempts)
        return attempts

    def _keep(self, hand_in: HandIn, download: int, before: Attempt | None) -> Attempt:
        """`before` is what the same PATH held under that name the last time."""
        attempt, files, left_out = _read(hand_in, download)
        if before and (before.work == attempt.work or not hand_in.origin.lms):
            # The same place holds the same person, whichever namesakes are given beside it.
            attempt.student, attempt.name = before.student, before.name
        past = self.earlier[attempt.student]
        attempt.age = _age_in_view_of(past, before, attempt, hand_in)
        if all(old.work != attempt.work for old in past):
            self.store.keep_files(attempt.work, files)
        for old in (each for each in past if each.is_inherited):
            if format1.is_same_work(old, hand_in, files, left_out, self.limits):
                self.store.rename_work(attempt.student, old.work, attempt.work)
        past.append(attempt)
        return attempt


def _read(hand_in: HandIn, download: int) -> tuple[Attempt, Files, list[str]]:
    """With its files, and notes on those that were left out."""
    try:
        files, left_out = hand_in.read()
        work, cause = digest(files), ""
    except (Unreadable, OSError) as error:
        files, left_out, cause = {}, [], name_of(os.fsencode(str(error)))
        sizes = sorted(entry.size for entry in hand_in.files())
        work = digest({"": ascii((cause, sizes)).encode()})
    saved = hand_in.source.stat().st_mtime
    dated = max((entry.dated for entry in hand_in.files()), default=0) or saved
    attempt = Attempt(
        student=hand_in.key,
        work=work,
        name=hand_in.student,
        label=hand_in.label,
        origin=hand_in.origin,
        age=Age(lms_order(hand_in.origin, hand_in.attachment), dated, not cause, saved, download),
        notes=[*hand_in.notes, *left_out],
        attention=list(hand_in.notes) if hand_in.doubtful else [],
        unreadable=cause,
    )
    return attempt, files, left_out


def _age_in_view_of(
    past: list[Attempt], before: Attempt | None, attempt: Attempt, hand_in: HandIn
) -> Age:
    is_zip = hand_in.source.suffix.lower() == ".zip"
    if before and before.work != attempt.work and not is_zip and not hand_in.origin.lms:
        # Edited where it lies, perhaps by taking a file away.
        return attempt.age._replace(files_dated=time.time())
    same = [
        old.age
        for old in past
        if (old.work, old.origin) == (attempt.work, attempt.origin) and old.age.files_dated
    ]
    if not same or max(same).by_lms != attempt.age.by_lms:
        return attempt.age
    # Copying gives old files new dates. Only those inside a zip show work handed in again.
    is_dated_inside = is_zip and any(entry.dated for entry in hand_in.files())
    is_handed_in_again = is_dated_inside and attempt.age.files_dated > max(same).files_dated
    return attempt.age if is_handed_in_again else max(same)


def _comparable(attempts: Iterable[Attempt]) -> set[object]:
    return {(a.student, a.work, a.origin, a.age, *a.notes) for a in attempts}


def _remarks(store: Store, given: Sequence[Attempt]) -> list[str]:
    works = defaultdict(set)
    for attempt in given:
        works[attempt.student].add(attempt.work)
    present = [student for student in store.students() if student.key in works]
    older = [s.name for s in present if s.newest.work not in works[s.key]]
    dropped = [student.name for student in present if student.is_dropped]
    lines = []
    if older:
        lines.append(
            f"The folder has newer work than that given, which stays, by: {some(older, 20)}. "
            f"`fitgrade attempts` shows both. {CHOOSE}"
        )
    if dropped:
        lines.append(f"Dropped, and left out: {some(dropped, 20)}. `fitgrade choose` undoes that.")
    # An inherited attempt has no date, unless its LMS gave one.
    undated, shown = {a.student for a in given if not a.age.by_lms}, store.published()
    unconfirmed = [
        student.name
        for student in present
        if student.key in undated
        and student.key in shown
        and any(a.is_inherited and a.work == shown[a.student].work for a in student.attempts)
    ]
    if unconfirmed:
        lines.append(
            "Not recognised as the work that the earlier version of fitgrade graded, and taken as "
            f"newer: {some(unconfirmed, 20)}. {CHOOSE}"
        )
    return lines
