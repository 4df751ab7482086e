"""Reading and writing users' files."""

import hashlib
import io
import logging
import os
import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from fitgrade.errors import Refusal

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

MB = 2**20

Files = Mapping[str, bytes]
"""A folder held in memory, by relative path with forward slashes."""


def text(data: bytes) -> str:
    from bs4 import UnicodeDammit  # slow to import, and students' processes do without it

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def digest(files: Files) -> str:
    total = hashlib.sha256()
    for name, data in sorted(files.items()):
        total.update(f"{name!a} {len(data)}\n".encode())
        total.update(data)
    return total.hexdigest()


def write(path: Path, data: bytes | str, *, durable: bool = False) -> None:
    """Replace `path` whole or not at all. A durable write also survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(data.encode(errors="replace") if isinstance(data, str) else data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def file_name(student: str) -> str:
    """A stem that is this student's alone, also where file names ignore letter case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,60}", student):
        return student
    readable = re.sub(r"\W+", "_", student)[:40]
    return f"{readable}.{digest({student: b''})[:8]}"


def student_file(folder: Path, student: str, suffix: str) -> Path:
    """Named in UTF-8, whatever the locale."""
    return folder / os.fsdecode((file_name(student) + suffix).encode())


def zipped(members: Iterable[tuple[str, bytes]]) -> bytes:
    """The same members give the same bytes. Scripts are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def write_new_folder(folder: Path, contents: Files) -> None:
    if folder.exists() and any(path.name != ".git" for path in folder.iterdir()):
        raise Refusal(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")
    for name, data in contents.items():
        write(folder / name, data)
