"""Folders and zips as one kind of tree, listed safely and not yet read."""

import os
import posixpath
import re
import stat
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

from fitgrade.errors import Unreadable
from fitgrade.files import MB, text

MOST_MEMBERS = 200_000  # in any one zip, clutter included
MOST_UNPACKED = 20_000 * MB
DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
CODE = (".ipynb", ".py")

# ". Doe" is not hidden: it is how an LMS spells somebody who has only one name.
CLUTTER = re.compile(
    r"(?is)\.(?! \w).*|__MACOSX|__pycache__|node_modules|site-packages|Thumbs\.db|desktop\.ini"
)
_OUTSIDE = re.compile(r"^/.|^[A-Za-z]:|(^|/)\.\.(/|$)", re.DOTALL)


@dataclass(frozen=True)
class Entry:
    """A file can be opened and a folder has children. A link or a device has neither."""

    size: int = 0
    open: Callable[[], IO[bytes]] | None = None
    children: Callable[[], "Folder"] | None = None
    target: str = ""  # of a link in a zip
    dated: float = 0  # when a file was last changed, if that is known


Folder = dict[str, Entry]


def from_disk(path: Path, leave_out: Collection[Path] = ()) -> Entry:
    """The user named `path`, so it may be a link. No link below it is followed."""
    return _on_disk(path.resolve(), {other.resolve() for other in leave_out})


def _on_disk(path: Path, leave_out: Container[Path]) -> Entry:
    def children() -> Folder:
        paths = [child for child in sorted(path.iterdir()) if child not in leave_out]
        return _folder([(name_of(os.fsencode(p.name)), _on_disk(p, leave_out)) for p in paths])

    status = path.lstat()
    if stat.S_ISREG(status.st_mode):
        return Entry(status.st_size, open=lambda: path.open("rb"), dated=status.st_mtime)
    return Entry(children=children if stat.S_ISDIR(status.st_mode) else None)


def from_zip(source: Path | IO[bytes], size: int, most: int) -> Folder:
    """A zip of `size` bytes is a bomb if it grows a hundredfold, to more than `most`."""
    try:
        archive = zipfile.ZipFile(source)  # stays open for as long as its entries live
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        if len(members) > MOST_MEMBERS:
            raise Unreadable(f"it holds more than {MOST_MEMBERS:,} files")
        if unpacked > min(MOST_UNPACKED, max(most, 100 * size)):
            raise Unreadable(f"it would unpack to {unpacked // MB:,} MB, which is over the limit")
        named = zip(_member_names(members), members, strict=True)
        return from_paths((name, _member(archive, member)) for name, member in named)
    except DAMAGE as error:
        raise Unreadable("it is damaged, or is not a zip") from error


def _member_names(members: list[zipfile.ZipInfo]) -> list[str]:
    """Names that are not UTF-8 share one code page, so a folder is spelt one way throughout."""
    # Without the UTF-8 flag, zipfile has assumed cp437. macOS writes UTF-8 all the same.
    raw = [m.orig_filename.encode("utf-8" if m.flag_bits & 0x800 else "cp437") for m in members]
    legacy = b"\n".join(name for name in raw if not _decodes(name, "utf-8"))
    is_japanese = re.search(rb"[\x81-\x9f][\x80-\xfc\\]", legacy) and _decodes(legacy, "cp932")
    code_page = "cp932" if is_japanese else "cp1252" if _decodes(legacy, "cp1252") else "cp437"
    # In East Asian code pages, the second byte of a letter may be that of a backslash.
    backslash_divides = is_japanese or re.search(rb"[\x00-\x7f]\\", b"\n".join(raw))
    names = []
    for name in raw:
        if not _decodes(name, "utf-8"):
            whole = name if backslash_divides else name.replace(b"\\", b"_")
            name = whole.decode(code_page).encode()
        names.append(name_of(name))
    return names


def _decodes(raw: bytes, encoding: str) -> bool:
    try:
        raw.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Entry:
    if info.flag_bits & 0x1:
        raise Unreadable("it is encrypted")
    # zipfile puts no bound on what one read of bzip2 or LZMA data unpacks to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("it uses another compression method than the usual one, Deflate")
    if stat.S_ISLNK(info.external_attr >> 16):
        with archive.open(info) as link:
            return Entry(target=name_of(link.read(4096)).replace("\\", "/"))
    return Entry(info.file_size, open=partial(archive.open, info), dated=_dated(info))


def _dated(info: zipfile.ZipInfo) -> float:
    with suppress(ValueError):
        if info.date_time[0] > 1980:  # the year that stands for no date
            return datetime(*info.date_time).timestamp()
    return 0


def from_paths(entries: Iterable[tuple[str, Entry]]) -> Folder:
    """The tree of a flat list. A path that ends in a slash is a folder."""
    split = []
    for name, entry in entries:
        path = name.replace("\\", "/")
        if _OUTSIDE.search(path):
            raise Unreadable(f"the path {name[:200]!r} leads outside it")
        if path.count("/") > 100:
            raise Unreadable("its folders are nested more than 100 deep")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        split.append(([*parts, ""] if path.endswith("/") else parts or [""], entry))
    return _grow(split, "")


def _grow(entries: list[tuple[list[str], Entry]], here: str) -> Folder:
    below, files = defaultdict(list), []
    for (first, *rest), entry in entries:
        if rest:
            below[first].append((rest, entry))
        elif first:
            files.append((first, entry))
    kept = _kept({*below, *(name for name, _ in files)})
    for name, entry in files:
        # Only links that are kept count: every virtual environment has one that leads outside.
        if entry.target and name in kept and _leads_outside(here, entry.target):
            raise Unreadable(f"the link {here + name!r} leads outside it")
    inner = [(name, _grow(below[name], f"{here}{name}/")) for name in below if name in kept]
    folders = [(name, Entry(children=folder.copy)) for name, folder in inner]
    return _folder(folders + [file for file in files if file[0] in kept])


def _leads_outside(here: str, target: str) -> bool:
    absolute = re.match(r"/|[A-Za-z]:", target)
    return bool(absolute or _OUTSIDE.search(posixpath.normpath(here + target)))


def _kept(names: set[str]) -> set[str]:
    if "pyvenv.cfg" in names or "conda-meta" in names:  # some students work inside theirs
        names = {name for name in names if name.lower().endswith(CODE) or name == "exercises"}
    return {name for name in names if not CLUTTER.fullmatch(name)}


def _folder(entries: list[tuple[str, Entry]]) -> Folder:
    """Leaves out clutter. A name that is taken gets a number, so that no file is lost."""
    kept = _kept({name for name, _ in entries})
    folder: Folder = {}
    for number, (name, entry) in enumerate(entries, 1):
        if name in kept:
            folder[unused_name(name, folder, number)] = entry
    return folder


def unused_name(name: str, taken: Container[str], number: int) -> str:
    while name in taken:
        stem, suffix = posixpath.splitext(name)
        name = f"{stem} ({number}){suffix}"
    return name


def name_of(raw: bytes) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", "_", unicodedata.normalize("NFC", text(raw)))


def peek(entry: Entry) -> str:
    """The start of a file. A fault shows later, when its owner's work is read."""
    with suppress(*DAMAGE):
        if entry.open:
            with entry.open() as file:
                return text(file.read(100_000))
    return ""


def inside(entry: Entry) -> Folder:
    """What a folder holds. A fault shows later, as for `peek`."""
    with suppress(OSError):
        return entry.children() if entry.children else {}
    return {}
