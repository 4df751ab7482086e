"""One student's files, read into memory within limits. Nothing is extracted to disk."""

import io
import os
import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fitgrade.errors import Unreadable
from fitgrade.files import MB, Files, digest
from fitgrade.lms import listing
from fitgrade.lms.listing import CODE, DAMAGE, MOST_MEMBERS, Entry, Folder

MOST_FILES = 2_000
MOST_BYTES = 200 * MB
MOST_ZIP_DEPTH = 3

Parts = list[tuple[str, Entry]]
"""By name. A folder without a name stands for what is in it, and the later part wins a clash."""

Contents = tuple[dict[str, bytes], list[str]]
"""Files by relative path, each safe to write below a folder, and notes on what was left out."""


def read_work(path: Path, leave_out: Collection[Path] = ()) -> Contents:
    """A file, a zip or a folder."""
    try:
        return read_parts(parts_at(path, leave_out))
    except OSError as error:
        raise Unreadable(f"{path.name} cannot be read: {error.strerror}.") from error


def parts_at(path: Path, leave_out: Collection[Path]) -> Parts:
    entry = listing.from_disk(path, leave_out)
    return [("" if entry.children else listing.name_of(os.fsencode(path.name)), entry)]


def unpack(files: Files) -> Contents:
    """The same, for files that are in memory."""
    entries = [(name, Entry(len(data), partial(io.BytesIO, data))) for name, data in files.items()]
    return read_parts([("", Entry(children=lambda: listing.from_paths(entries)))])


def read_parts(parts: Parts) -> Contents:
    reader, folder = _Reader(), {}
    try:
        for name, entry in parts:
            folder.update(entry.children() if entry.children and not name else {name: entry})
        files = reader.read(folder, depth=0)
    except (Unreadable, OSError) as error:
        raise Unreadable(f"The submission cannot be read: {error}.") from error
    notes = reader.notes
    if len(notes) > 10:
        notes[9:] = [f"{len(notes) - 9:,} more files were left out."]
    return dict(sorted(files.items())), notes


@dataclass
class _Reader:
    """One allowance covers all of a student's zips, so that nesting them gains nothing."""

    files_left: int = MOST_FILES
    bytes_left: int = MOST_BYTES
    members_left: int = MOST_MEMBERS
    notes: list[str] = field(default_factory=list)

    def read(self, folder: Folder, depth: int) -> dict[str, bytes]:
        found = self._walk(folder)
        code = {path for path in found if path.lower().endswith(CODE)}
        taken = _with_folders(found)
        files: dict[str, bytes] = {}
        # Code first and then small files, so that a large data file crowds out neither.
        for path in sorted(found, key=lambda path: (path not in code, found[path].size, path)):
            is_zip = path.lower().endswith(".zip")
            try:
                data = self._load(found[path])
                files |= _place(path, self._expand(data, depth), taken) if is_zip else {path: data}
            except Unreadable as error:
                if path in code or (is_zip and not code):
                    raise Unreadable(f"{path}: {error}") from error
                self.notes.append(f"{path} was left out: {error}.")
        return files

    def _walk(self, root: Folder) -> Folder:
        found: Folder = {}
        pending, seen = [("", root)], 0
        while pending:
            here, folder = pending.pop()
            for name, entry in folder.items():
                path = here + _writable(name)
                if len(path.encode()) > 700:
                    self.notes.append(f"{path[:60]}... was left out: its path is too long.")
                elif entry.children:
                    pending.append((path + "/", entry.children()))
                elif entry.open:
                    found[path] = entry
                else:
                    self.notes.append(f"{path} was left out: it is a link or a special file.")
                seen += 1
                if len(found) > self.files_left or seen > 10 * MOST_FILES:
                    raise Unreadable(f"it holds more than {MOST_FILES:,} files")
        self.files_left -= len(found)
        return found

    def _load(self, entry: Entry) -> bytes:
        if entry.size > self.bytes_left:
            raise Unreadable(f"it takes the submission past the limit of {MOST_BYTES // MB} MB")
        self.bytes_left -= entry.size
        assert entry.open
        try:
            with entry.open() as file:
                return file.read(entry.size + 1)  # bounded, since a zip may lie about sizes
        except DAMAGE as error:
            raise Unreadable(getattr(error, "strerror", "") or "it is damaged") from error

    def _expand(self, data: bytes, depth: int) -> dict[str, bytes]:
        if depth == MOST_ZIP_DEPTH:
            raise Unreadable(f"zips are nested more than {MOST_ZIP_DEPTH} deep")
        members = data.count(b"PK\x01\x02")  # far quicker than listing them
        if members > self.members_left:
            raise Unreadable(f"it holds more than {MOST_FILES:,} files")
        self.members_left -= members
        return self.read(listing.from_zip(io.BytesIO(data), len(data), MOST_BYTES), depth + 1)


def _place(zip_path: str, inner: Files, taken: set[str]) -> dict[str, bytes]:
    """Beside the zip or, if a name there is taken, in a folder that has the zip's name."""
    here = posixpath.dirname(zip_path)
    if any(posixpath.join(here, name.partition("/")[0]).casefold() in taken for name in inner):
        here = zip_path
    placed = {posixpath.join(here, name): data for name, data in inner.items()}
    taken |= _with_folders(placed)
    return placed


def _with_folders(paths: Collection[str]) -> set[str]:
    return {p.rsplit("/", up)[0].casefold() for p in paths for up in range(p.count("/") + 1)}


def _writable(name: str) -> str:
    """The name itself if file systems take it, else a stand-in with the same suffix."""
    odd = r"[\x00-\x1f\\/:\ud800-\udfff]"
    if name.strip(". ") and not re.search(odd, name) and len(name.encode()) <= 240:
        return name
    stem, suffix = posixpath.splitext(re.sub(odd, "_", name))
    return f"{stem[:40]}_{digest({name: b''})[:8]}{suffix[:10]}"
