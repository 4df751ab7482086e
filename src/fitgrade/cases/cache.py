"""Keeps what was recorded from the solution for a day, so that commands need not run it again.

An entry is named by all that it rests on. The seed is not among that, but the data that it gave.
So commands with different seeds still share what the solution does on the given data.
"""

import contextlib
import datetime
import os
import shutil
import sys
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec import DecodeError, msgpack

from fitgrade import files
from fitgrade.course.folder import Course, engine_files

FOLDER = "~/.cache/fitgrade"  # the sandbox hides ~/.cache
LARGEST = 10 * files.MB
Entry = TypeVar("Entry")


class Cache:
    def __init__(self, course: Course, reference_seed: int) -> None:
        self._course, self._seed = course, reference_seed
        # A solution may read the date. A folder for each day also bounds what is kept.
        self._folder = Path(os.path.expanduser(FOLDER), datetime.date.today().isoformat())

    def get(self, key: object, kind: type[Entry], record: Callable[[], Entry]) -> Entry:
        """The entry that was kept under the key, or else a new one. An error is never kept."""
        if os.environ.get("FITGRADE_NO_CACHE") or not self._folder.is_absolute():  # or no home
            return record()
        path = self._folder / files.digest({self._basis: ascii(key).encode()})
        with contextlib.suppress(OSError, zlib.error, DecodeError):
            return msgpack.decode(zlib.decompress(path.read_bytes()), type=kind)
        entry = record()
        if len(data := msgpack.encode(entry)) <= LARGEST:
            with contextlib.suppress(OSError):  # a full or read-only disk only costs time
                self._make_folder()
                files.write(path, zlib.compress(data, 1))
        return entry

    @cached_property
    def _basis(self) -> str:
        """The course, the engine, Python, and the name and version of every installed package."""
        packages = [each.name for folder in sys.path for each in Path(folder).glob("*-info")]
        sources = files.digest(self._course.files), files.digest(engine_files())
        return ascii((sources, self._seed, sys.version, sys.prefix, sorted(set(packages))))

    def _make_folder(self) -> None:
        if self._folder.exists():
            return
        for other in self._folder.parent.glob("????-??-??"):
            shutil.rmtree(other, ignore_errors=True)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        files.write(self._folder / ".gitignore", "*\n")  # a home folder may be a repository
