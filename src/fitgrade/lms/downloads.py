"""How each LMS names the files in its download. docs/lms.md has examples."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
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
    r"(?P<user>\d+)-\d+ - (?P<name>.+?) - "
    r"(?P<date>(?:[A-Za-z]{3,9}\.? \d\d?|\d\d? [A-Za-z]{3,9}\.?),? \d{4}),? "
    r"(?P<hour>\d\d?)\D?(?P<minute>\d\d)(?:\s(?P<half>[AaPp][Mm]))?(?: - (?P<file>.+))?"
)
_LOOKS = {
    "Brightspace": r"\d+-\d+ - .+ - .*\d{4}.*",
    "Moodle": r".*_assignsubmission_.*",
    "Blackboard": r".+_.+_\d{4}(-\d\d){5}(_.+|\.txt)",
}


@dataclass(frozen=True)
class Upload:
    """One entry at the top of a download."""

    member: str
    student: str
    origin: Origin
    file: str | None  # its original name; "" for a folder of files, None for a receipt
    rank: int = 0  # the higher wins where two have the same name
    user: str | None = None  # the likeliest of the origin's ids, where it has several


@dataclass(frozen=True)
class Known:
    """What the gradebook and earlier runs say, where names alone leave a doubt."""

    canvas_names: Mapping[str, set[str]] = field(default_factory=dict)  # by id, as in file names
    logins: Collection[str] = ()  # in lower case


NOBODY = Known()


def uploads(folder: Folder, course_files: Collection[str], known: Known = NOBODY) -> list[Upload]:
    """By the one scheme that fits most names, since a student's file name may imitate another."""
    schemes = _moodle(folder), _blackboard(folder), _brightspace(folder)
    canvas = _with_original_names(_canvas(folder, course_files, known), folder, course_files)
    return max(*map(list, schemes), canvas, key=len)


def lms_like(member: str) -> str | None:
    """The LMS whose names this one resembles, whether or not it can be read as one."""
    return next((lms for lms, look in _LOOKS.items() if re.fullmatch(look, member)), None)


def like_canvas(member: str) -> bool:
    return bool(_CANVAS.fullmatch(member))


def _canvas(folder: Folder, course_files: Collection[str], known: Known) -> list[Upload]:
    found, named = [], defaultdict(list)
    for member in (name for name, entry in folder.items() if not entry.children):
        if match := _ANONYMOUS.fullmatch(member):
            late, student, attachment, file, text = match.groups()
            origin = Origin(lms="canvas", late=bool(late), feedback_path=file and _safe(member))
            found.append(Upload(member, student, origin, file or text, int(attachment or 0)))
        elif match := _CANVAS.fullmatch(member):
            named[match["name"], match["rest"].partition("_")[0]].append(match)
    people = {
        (name, number): list(_canvas_people(name, number, matches, known))
        for (name, number), matches in named.items()
    }
    # Ordinary names fit the pattern too. One taken for Canvas's would merge several students.
    names_per_id = Counter(n for (_, n), own in people.items() if not own or own[0].user == n)
    one_name = len({name for name, _ in named}) == 1
    for (name, number), own in people.items():
        is_confirmed = name in known.canvas_names.get(number, ()) or any(u.origin.late for u in own)
        if is_confirmed or (own and own[0].user != number):
            found += own
        elif own and _may_be_numbered_files(own, course_files, one_name):
            if one_name:
                return [upload for upload in found if not upload.user]
        elif names_per_id[number] == 1:
            found += own
    return found


def _canvas_people(
    name: str, number: str, matches: list[re.Match[str]], known: Known
) -> Iterator[Upload]:
    """One student with that id, or each of the groups whose names end in that number."""
    readings = [_readings(match["rest"], certain=bool(match["late"])) for match in matches]
    if not _ends_a_group_name(name, number, readings, known):
        yield from _canvas_student(f"{name}_{number}", matches, number)
        return
    groups = defaultdict(list)
    for match, reading in zip(matches, readings, strict=True):
        groups[list(reading)[1]].append(match)
    for user, own in groups.items():
        student = f"{name}_{number}_{user}" if len(groups) > 1 else f"{name}_{number}"
        yield from _canvas_student(student, own, user)


def _ends_a_group_name(
    name: str, number: str, readings: list[dict[str, tuple[int, str]]], known: Known
) -> bool:
    """Whether team_7_41_907_x is user 41's file x, and not user 7's file 907_x."""
    if any(len(reading) < 2 for reading in readings) or name in known.canvas_names.get(number, ()):
        return False
    seconds = [(user, file[0]) for reading in readings for user, file in list(reading.items())[1:]]
    if len(set(seconds)) == len(seconds) > len({user for user, _ in seconds}):
        return True  # read the other way, two files would be one attachment
    if all(user in known.canvas_names for user, _ in seconds):
        return True
    if number in known.canvas_names:
        return False
    # Groups have small numbers, and there are more attachments than users.
    is_plausible = all(not attachment or attachment > int(user) for user, attachment in seconds)
    return int(number) < 1000 and is_plausible and len({a for _, a in seconds}) == len(seconds)


def _canvas_student(student: str, matches: list[re.Match[str]], likely: str) -> Iterator[Upload]:
    """The user id is one that all their files allow, each with an attachment id of its own."""
    readings = [_readings(match["rest"], certain=bool(match["late"])) for match in matches]
    ids = tuple(
        user
        for user in readings[0]
        if len({reading[user][0] for reading in readings if user in reading}) == len(readings)
    )
    if not ids:
        return
    user = likely if likely in ids else ids[0]
    for match, reading in zip(matches, readings, strict=True):
        attachment, file = reading[user]
        feedback = _safe(match[0]) if attachment else None
        name, late = match["name"], bool(match["late"])
        origin = Origin(lms="canvas", name=name, ids=ids, late=late, feedback_path=feedback)
        yield Upload(match[0], student, origin, file, attachment, user)


def _readings(rest: str, certain: bool) -> dict[str, tuple[int, str]]:
    """Attachment and file by user id. In 7_41_907_x, the 7 may end the name of a group."""
    readings = {}
    while match := re.fullmatch(r"([1-9]\d*)_(([1-9]\d*)_(.+)|(?:text|link)\.html)", rest):
        readings[match[1]] = int(match[3] or 0), match[4] or match[2]
        rest = "" if certain or len(readings) == 2 else match[2]
    return readings


def _may_be_numbered_files(own: list[Upload], course_files: Collection[str], alone: bool) -> bool:
    """Such as hw_1_2_alice.ipynb and hw_1_3_bob.py. `alone`: no file starts with another name."""
    files = {_unnumbered(u.file or "", course_files) for u in own}.difference(course_files)
    answers = [sum(f.endswith(kind) for f in files) for kind in (".ipynb", ".py", ".zip")]
    too_small_for_ids = int(own[0].user or 0) < 10, all(0 < upload.rank < 100 for upload in own)
    if not alone:
        return sum(answers) > 1 and all(too_small_for_ids)
    is_mixed = sum(answers) > 1 and any(too_small_for_ids)
    return max(answers) > 1 or is_mixed or all(too_small_for_ids)


def _with_original_names(
    found: list[Upload], folder: Folder, course_files: Collection[str]
) -> list[Upload]:
    """Canvas adds -1 to a name that it has seen before. But a student may have written it."""
    by_student = defaultdict(list)
    for upload in found:
        by_student[upload.student].append(upload)
    renamed = []
    for own in by_student.values():
        names = [_unnumbered(upload.file or "", course_files) for upload in own]
        for upload, name in zip(own, names, strict=True):
            file = upload.file or ""
            if name != file and name not in course_files:
                code = (peek(folder[u.member]) for u in own if u is not upload)
                is_students_name = names.count(name) > 1 or any(file in each for each in code)
                name = file if is_students_name else name
            renamed.append(replace(upload, file=name))
    return renamed


def _unnumbered(file: str, course_files: Collection[str]) -> str:
    return file if file in course_files else _REPEAT.sub("", file, count=1)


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
            user, name, file = match.group("user", "name", "file")
            month = re.findall(r"[A-Za-z]{3}", match["date"])[0]
            day, year = re.findall(r"\d+", match["date"])
            written = (
                f"{year} {month} {day} {match['hour']} {match['minute']} {match['half'] or ''}"
            )
            clock = "%I %M %p" if match["half"] else "%H %M"
            try:
                time = datetime.strptime(written.strip(), f"%Y %b %d {clock}")
            except ValueError:
                continue
            origin = Origin(lms="brightspace", name=name, ids=(user,), submitted_at=str(time))
            is_folder = folder[member].children and not file
            yield Upload(member, f"{name}_{user}", origin, "" if is_folder else file or member)


def _safe(member: str) -> str:
    return re.sub(r"[\\:]", "-", member)
