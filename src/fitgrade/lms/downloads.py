"""How each LMS names the files in its download. docs/lms.md has examples."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from fitgrade.lms.listing import Entry, Folder, peek
from fitgrade.results.record import Origin

_CANVAS = re.compile(
    r"(?P<name>[^A-Z .]*?)_(?P<late>LATE_)?(?P<rest>[1-9]\d*_(?:[1-9]\d*_.+|(?:text|link)\.html))"
)
_ANONYMOUS = re.compile(r"(LATE_)?(anon_[A-Za-z0-9]{5})_(?:(\d+)_(.+)|((?:text|link)\.html))")
_REPEAT = re.compile(r"-(?:[1-7]|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(\.[^.-]+)*$)")
_MOODLE = re.compile(r"((.+?)(?:_(\d+))?)_assignsubmission_([a-z0-9]+)(?:_(.*))?")
_BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}-\d\d-\d\d)-(\d\d-\d\d-\d\d)(?:\.txt|_(.+))")
_BRIGHTSPACE = re.compile(
    r"(\d+)-\d+ - (.+?) - ([A-Za-z]{3})[a-z.]* (\d\d?, \d{4}) (\d\d?)\D?(\d\d)\s([AP]M)(?: - (.+))?"
)


@dataclass(frozen=True)
class Upload:
    """One entry at the top of a download."""

    member: str
    student: str
    origin: Origin
    file: str | None  # its original name; "" for a folder of files, None for a receipt
    rank: int = 0  # the higher wins where two have the same name


def uploads(folder: Folder, course_files: Collection[str]) -> list[Upload]:
    """By the one scheme that fits most names, since a student's file name may imitate another."""
    schemes = _moodle(folder), _blackboard(folder), _brightspace(folder)
    return max(*map(list, schemes), _canvas(folder, course_files), key=len)


def like_canvas(member: str) -> bool:
    return bool(_CANVAS.fullmatch(member))


def _canvas(folder: Folder, course_files: Collection[str]) -> list[Upload]:
    found, named = [], defaultdict(list)
    for member in (name for name, entry in folder.items() if not entry.children):
        if match := _ANONYMOUS.fullmatch(member):
            late, student, attachment, file, text = match.groups()
            origin = Origin(lms="canvas", late=bool(late), feedback_path=file and _safe(member))
            found.append(Upload(member, student, origin, _undo(file or text), int(attachment or 0)))
        elif match := _CANVAS.fullmatch(member):
            named[match["name"], match["rest"].partition("_")[0]].append(match)
    # Ordinary names fit the pattern too. One taken for Canvas's would merge several students.
    names_per_id = Counter(number for _, number in named)
    one_name = len({name for name, _ in named}) == 1
    for (name, number), matches in named.items():
        own = list(_canvas_student(f"{name}_{number}", matches))
        if one_name and _several_answers(own, course_files):
            return found
        if names_per_id[number] == 1 or (own and own[0].origin.ids != (number,)):
            found += own
    return found


def _canvas_student(student: str, matches: list[re.Match[str]]) -> Iterator[Upload]:
    """The user id is one that all their files allow, each with an attachment id of its own."""
    readings = [_readings(match["rest"], certain=bool(match["late"])) for match in matches]
    ids = tuple(
        user
        for user in readings[0]
        if len({reading[user][0] for reading in readings if user in reading}) == len(readings)
    )
    for match, reading in zip(matches, readings, strict=True) if ids else ():
        attachment, file = max(reading[user] for user in ids)
        feedback = _safe(match[0]) if attachment else None
        name, late = match["name"], bool(match["late"])
        origin = Origin(lms="canvas", name=name, ids=ids, late=late, feedback_path=feedback)
        yield Upload(match[0], student, origin, _undo(file), attachment)


def _readings(rest: str, certain: bool) -> dict[str, tuple[int, str]]:
    """Attachment and file by user id. In 7_41_907_x, the 7 may end the name of a group."""
    readings = {}
    while match := re.fullmatch(r"([1-9]\d*)_(([1-9]\d*)_(.+)|(?:text|link)\.html)", rest):
        readings[match[1]] = int(match[3] or 0), match[4] or match[2]
        rest = "" if certain or len(readings) == 2 else match[2]
    return readings


def _several_answers(own: list[Upload], course_files: Collection[str]) -> bool:
    files = {upload.file or "" for upload in own}.difference(course_files)
    return any(sum(f.endswith(kind) for f in files) > 1 for kind in (".ipynb", ".py", ".zip"))


def _undo(file: str) -> str:
    return _REPEAT.sub("", file, count=1)


def _moodle(folder: Folder) -> Iterator[Upload]:
    for member in folder:
        if match := _MOODLE.fullmatch(member):
            student, name, number, plugin, file = match.groups()
            # Every version of Moodle takes the folder name that ends in an underscore.
            prefix = member.removesuffix(file or "")
            feedback = _safe(prefix) + "/feedback.html" if number else None
            ids = (number,) if number else ()
            origin = Origin(lms="moodle", name=name, ids=ids, feedback_path=feedback)
            is_folder = folder[member].children and not file
            yield Upload(
                member, student, origin, "" if is_folder else file or member, plugin == "file"
            )


def _blackboard(folder: Folder) -> Iterator[Upload]:
    matches = [match for member in folder if (match := _BLACKBOARD.fullmatch(member))]
    title = os.path.commonprefix([match[1] for match in matches]).rpartition("_")[0]
    people, originals = {}, {}
    for match in matches:
        if not match[4]:
            values = _receipt(folder[match[0]])
            originals[match.group(1, 2, 3)] = dict(zip(values[1:], values, strict=False))
            # Only the receipt tells where the title ends and the username starts.
            person = re.fullmatch(r"(.*) \((.+)\)", values[0])
            if person and match[1].endswith(f"_{person[2]}"):
                people[match[1]] = person[1], person[2]
    for match in matches:
        name, user = people.get(match[1], ("", match[1].removeprefix(f"{title}_")))
        time = f"{match[2]} {match[3].replace('-', ':')}"
        file = originals.get(match.group(1, 2, 3), {}).get(match[0]) or match[4]
        origin = Origin(lms="blackboard", name=name, ids=(user,), submitted_at=time)
        yield Upload(match[0], user, origin, match[4] and file)


def _receipt(entry: Entry) -> list[str]:
    """What follows each label. Labels are translated, but their order is not."""
    return [line.partition(":")[2].strip() for line in peek(entry).strip().split("\n")]


def _brightspace(folder: Folder) -> Iterator[Upload]:
    for member in folder:
        if match := _BRIGHTSPACE.fullmatch(member):
            user, name, *date, file = match.groups()
            try:
                time = datetime.strptime(" ".join(date), "%b %d, %Y %I %M %p")
            except ValueError:
                continue
            origin = Origin(lms="brightspace", name=name, ids=(user,), submitted_at=str(time))
            is_folder = folder[member].children and not file
            yield Upload(member, f"{name}_{user}", origin, "" if is_folder else file or member)


def _safe(member: str) -> str:
    return re.sub(r"[\\:]", "-", member)
