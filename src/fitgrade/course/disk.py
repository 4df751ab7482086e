"""A course's data and helpers on disk, written once for all the code that reads them."""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from functools import cached_property
from multiprocessing.util import Finalize
from pathlib import Path

from fitgrade import files
from fitgrade.files import Files


class Disk:
    def __init__(self, given: Files) -> None:
        self._given = given
        self._written: dict[str, dict[str, str]] = {}
        self._labels: dict[int, tuple[str, Files]] = {}
        self._lock = threading.Lock()
        self._visitors, self._came_from = 0, ""

    def paths(self, label: str = "exercises", contents: Files | None = None) -> dict[str, str]:
        """Where each given file is; or with `contents`, each file of that variation."""
        with self._lock:
            if label not in self._written:
                contents = self._given if contents is None else contents
                for name, data in contents.items():
                    files.write(self._root / label / name, data)
                    os.chmod(self._root / label / name, 0o444)
                self._written[label] = {name: str(self._root / label / name) for name in contents}
            return self._written[label]

    def label_of(self, variation: Files) -> str:
        """A folder's name that cannot be guessed. A large file is hashed only once."""
        if not variation:
            return "nothing"
        if id(variation) not in self._labels:
            self._labels[id(variation)] = files.digest(variation), variation
        return self._labels[id(variation)][0]

    def path_of(self, module: str) -> str:
        """The `__file__` of one of the course's files. A solution lies where its stub does."""
        if not self._given:
            return module
        return str(self._root / module.replace("reference/", "exercises/", 1))

    @contextlib.contextmanager
    def among_given(self) -> Iterator[None]:
        """The working folder for the course's own code. A cluster's threads share it."""
        if not self._given:
            yield
            return
        self.paths()
        with self._lock:
            if not self._visitors:
                self._came_from = os.getcwd()
                os.chdir(self._root / "exercises")
            self._visitors += 1
        try:
            yield
        finally:
            with self._lock:
                self._visitors -= 1
                if not self._visitors:
                    os.chdir(self._came_from)

    @cached_property
    def _root(self) -> Path:
        root = Path(tempfile.mkdtemp(prefix="fitgrade-course-")).resolve()
        # Unlike a TemporaryDirectory, this is removed at the end of a pool's worker too.
        Finalize(self, shutil.rmtree, (root, True), exitpriority=0)
        root.chmod(0o711)  # student code may run as another user
        (root / "exercises").mkdir()
        if os.name != "nt":  # so that exercises/data.csv is found too, as from the course's root
            (root / "exercises" / "exercises").symlink_to(".")
        return root
