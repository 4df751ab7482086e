"""Who handed in what: from the paths on the command line to one entry a student."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from fitgrade.errors import Refusal, Unreadable
from fitgrade.files import MB
from fitgrade.lms import downloads, listing, nbgrader
from fitgrade.lms.archive import Contents, Parts, parts_at, read_parts
from fitgrade.lms.downloads import NOBODY, Known
from fitgrade.lms.listing import CLUTTER, CODE, Entry, Folder, inside, peek, unused_name
from fitgrade.results.attempts import student_key
from fitgrade.results.record import Origin

MOST_BOMB = 1_000 * MB  # above a student's limit, so that one runaway notebook stops nobody else

_WORK = (*CODE, ".zip")
# Only known suffixes are dropped: jo.doe and jo.roe are two students.
_SUFFIX = re.compile(r"(?i)(?<=.)(\.(ipynb|py|zip|pdf|txt|json|html?|docx?|rar|7z|tar|t?gz))+$")
_NO_WORK = re.compile(
    r"(?i)readme.*|licen[cs]e|makefile|index\.html?"
    r"|.*\.([ct]sv|xlsx?|ods|parquet|np[yz]|pkl|dat|md|log|ya?ml|toml|cfg|ini|lock|sh|png|jpe?g)"
)


@dataclass(frozen=True)
class HandIn:
    student: str
    origin: Origin
    notes: tuple[str, ...]
    parts: Parts
    doubtful: bool = False  # whether the instructor should read the notes too
    user: str | None = None  # their id in the LMS
    attachment: int = 0  # the highest of their files' ids in Canvas
    source: Path = Path()  # the PATH that held it
    label: str = ""  # `student`, before namesakes are told apart

    @property
    def key(self) -> str:
        return student_key(self.student, self.origin, self.user)

    def files(self) -> list[Entry]:
        return [entry for _, entry in _below(self.parts) if entry.open]

    def read(self) -> Contents:
        """It may raise Unreadable."""
        files, notes = read_parts(self.parts)
        code = {name.partition("/")[0]: Entry() for name in files if name.endswith(CODE)}
        if not self.origin.lms and _is_download(code):
            raise Unreadable("This is a download with several students' work. Give it as a PATH.")
        return files, notes


Found = tuple[list[HandIn], list[str]]


def find_students(
    paths: Sequence[Path],
    course_files: Collection[str],
    leave_out: Collection[Path] = (),
    known: Known = NOBODY,
    assignment: str = "",
    title: str = "",
) -> Found:
    """The hand-ins, sorted by student, and lines on what could not be placed.

    Hand-ins with one key are one student's attempts. Of nbgrader's assignments, only one is
    taken: the `assignment` that the instructor has named, or else the one that fits the `title`.
    """
    claims, lines = defaultdict(list), []
    for path in {path.resolve(): Path(os.path.abspath(path)) for path in paths}.values():
        choose = partial(nbgrader.one_assignment, assignment, title, course_files)
        hand_ins, unplaced = _in_path(path, course_files, leave_out, known, choose)
        lines += [f"{path.name}: {line}" for line in unplaced]
        for hand_in in _with_own_keys(hand_ins):
            claims[hand_in.key].append(replace(hand_in, source=path, label=hand_in.student))
    found = []
    for rivals in claims.values():
        if _are_one_person(rivals, known):
            found += rivals
        else:
            namesakes = _told_apart(rivals)
            found += namesakes
            names = " and ".join(hand_in.student for hand_in in namesakes)
            lines.append(f"{names} are taken as different students, since they have no LMS id.")
    return sorted(found, key=lambda hand_in: hand_in.student), lines


def _with_own_keys(hand_ins: list[HandIn]) -> list[HandIn]:
    """Within a download, two names are two people: a group may have a participant's number."""
    bearers = Counter(hand_in.key for hand_in in hand_ins)
    return [each if bearers[each.key] == 1 else replace(each, user=None) for each in hand_ins]


def _are_one_person(rivals: list[HandIn], known: Known) -> bool:
    """A mere file name does not say so: each of two sections may have an s01."""
    first = rivals[0]
    is_nbgraders = all(hand_in.origin.submitted_at for hand_in in rivals)
    has_id = first.origin.lms or is_nbgraders or first.student.casefold() in known.logins
    return len(rivals) == 1 or bool(has_id)


def _told_apart(rivals: list[HandIn]) -> list[HandIn]:
    shared = os.path.commonpath([hand_in.source for hand_in in rivals])
    places = [os.fsencode(hand_in.source.relative_to(shared).as_posix()) for hand_in in rivals]
    return [
        replace(hand_in, student=f"{hand_in.student} ({listing.name_of(place)})")
        for hand_in, place in zip(rivals, places, strict=True)
    ]


def _below(parts: Parts) -> Iterator[tuple[str, Entry]]:
    """The parts, and all that is in them."""
    pending = list(parts)
    while pending:
        name, entry = pending.pop()
        pending += inside(entry).items()
        yield name, entry


def _in_path(
    path: Path,
    course_files: Collection[str],
    leave_out: Collection[Path],
    known: Known,
    choose: Callable[[Folder, bool], tuple[Folder, list[str]]],
) -> Found:
    folder = _open(path, leave_out)
    lines: list[str] = []
    if folder is not None:
        is_submitted = path.stem == "submitted" or "submitted" in folder
        folder, lines = _unwrap(_without_results(folder), course_files, is_zip=not path.is_dir())
        if _is_results(folder):
            return [], ["it is a results folder. To regrade one, name it with --out alone."]
        folder = _without_results(folder)
        if not _is_one_student(folder, course_files):
            folder, passed_over = choose(folder, is_submitted)
            hand_ins, unplaced = _in_class(folder, course_files, known)
            return hand_ins, lines + passed_over + unplaced
        lines = _classmates(folder, course_files)
    name = listing.name_of(os.fsencode(path.name if path.is_dir() else path.stem))
    return [HandIn(name, Origin(), (), parts_at(path, leave_out))], lines


def _is_results(folder: Folder) -> bool:
    has_state = "run.json" in inside(folder.get("state", Entry()))
    has_reports = {"results.json", "grades.csv", "feedback"} <= folder.keys()
    return has_reports or (has_state and "overrides.csv" in folder)


def _without_results(folder: Folder) -> Folder:
    return {name: entry for name, entry in folder.items() if not _is_results(inside(entry))}


def _open(path: Path, leave_out: Collection[Path]) -> Folder | None:
    """What a folder or zip holds; None for another file."""
    try:
        entry = listing.from_disk(path, leave_out)
        if entry.open and path.suffix.lower() == ".zip":
            return listing.from_zip(path, entry.size, MOST_BOMB)
        return entry.children() if entry.children else None
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except Unreadable as error:
        raise Refusal(
            f"{path} is refused: {error}. Download it again. If it is one student's zip, "
            "put it in a folder with the other students' work, and grade that folder."
        ) from error


def _unwrap(
    folder: Folder, course_files: Collection[str], is_zip: bool
) -> tuple[Folder, list[str]]:
    """Steps into a zip's wrapper folder, and into nbgrader's submitted/."""
    passed: list[str] = []
    names = [name for name in folder if _may_be_work(name, folder[name])]
    if len(names) == 1 and names[0] not in ("exercises", "submitted"):
        inner = inside(folder[names[0]])
        is_wrapper = is_zip or "submitted" in inner or _is_download(inner)
        if inner and is_wrapper and not downloads.uploads(folder, course_files):
            folder, passed = inner, [name for name in folder if name != names[0]]
    submitted = inside(folder.get("submitted", Entry()))
    if any(entry.children for entry in submitted.values()):
        folder, passed = submitted, passed + [name for name in folder if name != "submitted"]
    return folder, _unplaced(passed)


def _is_download(folder: Folder) -> bool:
    names = [upload.origin.name or upload.student for upload in downloads.uploads(folder, ())]
    return len(set(names)) > 1 and len(names) > len(folder) / 2


def _is_one_student(folder: Folder, course_files: Collection[str]) -> bool:
    own = sum(name in course_files for name in folder)
    alone = own == 1 and sum(_may_be_work(*item) for item in folder.items()) == 1
    has_exercises = folder.get("exercises", Entry()).children is not None
    return (has_exercises or own > 1 or alone) and not _is_download(folder)


def _classmates(folder: Folder, course_files: Collection[str]) -> list[str]:
    """A class that was stored beside the course's files must not pass for one student unseen."""
    own = {*course_files, "exercises", "graders", "reference", "engine"}
    others = [name for name in folder if name not in own and _has_work([(name, folder[name])])]
    advice = "If they are students, move the course's files out."
    line = f"taken as one student's work, with {', '.join(others[:5])}. {advice}"
    return [line] if len(others) > 1 else []


def _may_be_work(name: str, entry: Entry) -> bool:
    if entry.open and name.lower().endswith((".txt", ".json")):
        return bool(re.search(r'"cells"\s*:|\bdef \w+\(', peek(entry)))
    return bool(entry.children) or not _NO_WORK.fullmatch(name)


def _in_class(folder: Folder, course_files: Collection[str], known: Known) -> Found:
    uploads = downloads.uploads(folder, course_files, known)
    placed = {upload.member for upload in uploads}
    rest = [name for name in folder if name not in placed and _may_be_work(name, folder[name])]
    if len(uploads) > len(rest):  # a stray in a download is nobody's, unless named like the others
        rest = [name for name in rest if downloads.like_canvas(name)]
    elif uploads and uploads[0].origin.lms == "canvas" and len(uploads) < len(rest):
        rest, uploads, placed = sorted([*rest, *placed]), [], set()  # alike by chance
    for name in rest:
        if lms := downloads.lms_like(name):
            raise Refusal(
                f"{name!r} looks like a name from {lms}, but cannot be read as one, so one "
                "student's work could be taken for several students'. Download it again with the "
                "language set to English, or put each student's work in a folder with their name."
            )
    by_student = defaultdict(list)
    by_stem: dict[str, Folder] = defaultdict(dict)
    for upload in uploads:
        by_student[upload.student].append(upload)
    for name in rest:
        by_stem[name if folder[name].children else _SUFFIX.sub("", name)][name] = folder[name]
    hand_ins = [_from_lms(own, folder) for own in by_student.values()]
    hand_ins += [_from_files(stem, own) for stem, own in by_stem.items()]
    lines = _unplaced(folder.keys() - placed - set(rest))
    if len(doubted := [name for name in rest if downloads.like_canvas(name)]) > 1:
        lines.append(
            f"{doubted[0]} and {len(doubted) - 1} more are each taken as a student: their numbers "
            "do not work as Canvas's ids. If some are one student's, put those in a folder."
        )
    return hand_ins, lines


def _unplaced(names: Iterable[str]) -> list[str]:
    advice = "If it is a student's, give it as a PATH of its own."
    return [f"{name} could not be placed, and was not graded. {advice}" for name in sorted(names)]


def _from_lms(uploads: list[downloads.Upload], folder: Folder) -> HandIn:
    attempts = defaultdict(list)
    for upload in sorted(uploads, key=lambda upload: upload.rank):
        attempts[upload.origin.submitted_at or ""].append(upload)
    parts = {time: _named_apart(attempt, folder) for time, attempt in attempts.items()}
    time = max(attempts, key=lambda time: (_has_work(parts[time]), time))
    notes = []
    if time != max(attempts):
        notes.append(f"The last attempt has no notebook, .py or zip, so that of {time} is graded.")
    elif len(attempts) > 1:
        notes.append(f"The last of {len(attempts)} attempts is graded, that of {time}.")
    if any(re.search(r"_(text|link)\.html$|_onlinetext", u.member) for u in attempts[time]):
        notes.append("A text entry or a link was handed in. Only uploaded files are graded.")
    # Canvas hands feedback back under the attachment's name, so a notebook is best.
    main = max(attempts[time], key=lambda u: ((u.file or "").lower().endswith(".ipynb"), u.rank))
    return HandIn(
        main.student,
        main.origin,
        tuple(notes),
        parts[time],
        doubtful=time != max(attempts),
        user=main.user or next(iter(main.origin.ids), None),
        attachment=max(u.rank for u in uploads) if main.origin.lms == "canvas" else 0,
    )


def _named_apart(uploads: list[downloads.Upload], folder: Folder) -> Parts:
    """Of two files with one name, the later keeps it, and the other gets a number."""
    parts: Parts = []
    for upload in reversed(uploads):
        if upload.file is not None and not CLUTTER.fullmatch(upload.file):
            name = upload.file and unused_name(upload.file, dict(parts), len(parts) + 1)
            parts.insert(0, (name, folder[upload.member]))
    return parts


def _has_work(parts: Parts) -> bool:
    return any(name.lower().endswith(_WORK) for name, _ in _below(parts))


def _from_files(student: str, own: Folder) -> HandIn:
    parts = [("" if e.children and len(own) == 1 else name, e) for name, e in own.items()]
    # nbgrader keeps <student>/<assignment>/timestamp.txt.
    assignments = [inside(entry) for entry in inside(own.get(student, Entry())).values()]
    stamps = [
        peek(files["timestamp.txt"]).strip() for files in assignments if "timestamp.txt" in files
    ]
    time, notes = None, []
    if stamps and re.fullmatch(r"\d{4}-\d\d-\d\d[ T][\w :./+-]{5,60}", stamps[0]):
        time = stamps[0]
    elif any(stamps):
        notes.append("timestamp.txt holds no date, so the time of submission is unknown.")
    return HandIn(student, Origin(submitted_at=time), tuple(notes), parts, doubtful=bool(notes))
