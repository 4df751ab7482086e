"""Takes downloads into a results folder, and dates each attempt so that the newest can count."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from fitgrade.errors import Unreadable
from fitgrade.files import MB, Files, digest
from fitgrade.lms.listing import name_of
from fitgrade.lms.roster import HandIn
from fitgrade.reports.terminal import some
from fitgrade.results.attempts import Age, Attempt, lms_order
from fitgrade.results.store import Store
from fitgrade.results.upkeep import format1
from fitgrade.results.upkeep.standing import CHOOSE

AT_ONCE = 8 * MB  # of files in one transaction


def place_of(path: Path) -> str:
    return name_of(os.fsencode(path.resolve()))


def take_in(store: Store, hand_ins: Sequence[HandIn], limits: Mapping[str, float]) -> list[str]:
    """Returns lines for the instructor. `limits` are those that the instructor has set."""
    by_source = defaultdict(list)
    for hand_in in hand_ins:
        by_source[hand_in.source].append(hand_in)
    intake = _Intake(store, limits)
    given = [a for source, own in by_source.items() for a in intake.add(source, own)]
    return _set_aside(store, given) + _unconfirmed(store, given)


class _Intake:
    def __init__(self, store: Store, limits: Mapping[str, float]) -> None:
        self.store, self.limits = store, limits
        self.earlier: dict[str, list[Attempt]] = defaultdict(list)  # by student
        by_download = defaultdict(list)
        for student in store.students():
            self.earlier[student.key] = list(student.attempts)
            for attempt in student.attempts:
                by_download[attempt.download].append(attempt)
        self.last_at = {d.path: by_download[d.id] for d in store.downloads()}

    def add(self, source: Path, hand_ins: Sequence[HandIn]) -> list[Attempt]:
        """The files go in first, and then all attempts at once, so a kill leaves no half."""
        place, number = place_of(source), self.store.next_download()
        before = {(a.label, a.origin.lms): a for a in self.last_at.get(place, [])}
        attempts, unsaved, size = [], {}, 0
        for hand_in in hand_ins:
            last = before.get((hand_in.label, hand_in.origin.lms))
            attempt, files = self._read(hand_in, number, last)
            attempts.append(attempt)
            unsaved[attempt.work] = files
            size += sum(map(len, files.values()))
            if size > AT_ONCE:
                self.store.keep_files(unsaved)
                unsaved, size = {}, 0
        self.store.keep_files(unsaved)
        if _comparable(attempts) != _comparable(before.values()):
            self.store.add_download(place, attempts)
        for attempt in attempts:
            self.earlier[attempt.student].append(attempt)
        return attempts

    def _read(self, hand_in: HandIn, number: int, before: Attempt | None) -> tuple[Attempt, Files]:
        """`before` is what the same PATH held under that name the last time."""
        files: Files = {}
        left_out, cause = list[str](), ""
        try:
            files, left_out = hand_in.read()
            work = digest(files)
        except (Unreadable, OSError) as error:
            cause = name_of(os.fsencode(str(error)))
            sizes = sorted(entry.size for entry in hand_in.files())
            work = digest({"": ascii((cause, sizes)).encode()})
        attempt = Attempt(
            student=hand_in.key,
            work=work,
            name=hand_in.student,
            label=hand_in.label,
            origin=hand_in.origin,
            age=_age(hand_in, number, is_readable=not cause),
            notes=[*hand_in.notes, *left_out],
            attention=list(hand_in.notes) if hand_in.doubtful else [],
            unreadable=cause,
        )
        if before and (before.work == work or not hand_in.origin.lms):
            # The same place holds the same person, whichever namesakes are given beside it.
            attempt = replace(attempt, student=before.student, name=before.name)
        attempt.age = self._age_in_view_of_the_past(hand_in, attempt, before)
        for old in self.earlier[attempt.student]:
            if old.is_inherited and format1.is_same_work(
                old, hand_in, files, left_out, self.limits
            ):
                self.store.keep_files({work: files})
                self.store.rename_work(attempt.student, old.work, work)
        return attempt, files

    def _age_in_view_of_the_past(
        self, hand_in: HandIn, attempt: Attempt, before: Attempt | None
    ) -> Age:
        is_zip = hand_in.source.suffix.lower() == ".zip"
        if before and before.work != attempt.work and not is_zip and not hand_in.origin.lms:
            # Edited where it lies, perhaps by taking a file away.
            return attempt.age._replace(files_dated=time.time())
        same = [
            old.age
            for old in self.earlier[attempt.student]
            if (old.work, old.origin) == (attempt.work, attempt.origin) and old.age.files_dated
        ]
        if not same or max(same).by_lms != attempt.age.by_lms:
            return attempt.age
        # Copying gives old files new dates. Only those inside a zip show work handed in again.
        is_dated_inside = is_zip and any(entry.dated for entry in hand_in.files())
        is_handed_in_again = is_dated_inside and attempt.age.files_dated > max(same).files_dated
        return attempt.age if is_handed_in_again else max(same)


def _age(hand_in: HandIn, number: int, is_readable: bool) -> Age:
    saved = hand_in.source.stat().st_mtime
    dated = max((entry.dated for entry in hand_in.files()), default=0) or saved
    return Age(lms_order(hand_in.origin, hand_in.attachment), dated, is_readable, saved, number)


def _comparable(attempts: Iterable[Attempt]) -> set[object]:
    return {(a.student, a.work, a.origin, a.age, *a.notes) for a in attempts}


def _set_aside(store: Store, given: Sequence[Attempt]) -> list[str]:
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
    return lines


def _unconfirmed(store: Store, given: Sequence[Attempt]) -> list[str]:
    """An inherited attempt has no date, unless its LMS gave one."""
    new = {attempt.student for attempt in given if not attempt.age.by_lms}
    shown = store.published()
    names = [
        student.name
        for student in store.students()
        if student.key in new
        and student.key in shown
        and any(a.is_inherited and a.work == shown[a.student].work for a in student.attempts)
    ]
    if not names:
        return []
    return [
        "Not recognised as the work that the earlier version of fitgrade graded, and taken as "
        f"newer: {some(names, 20)}. {CHOOSE}"
    ]
