"""A test may fail an answer by writing to stderr, as nbgrader's do."""

import contextlib
import io
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from types import FrameType
from typing import Any

_MESSENGERS = "warnings", "_py_warnings", "logging", "traceback", __name__


class StderrCapture(io.TextIOBase):
    """Keeps what a test or a given helper writes, but not what an answer or a library does."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files, self._text = {PurePath(file).name for file in files}, ""

    def write(self, text: str) -> int:
        if len(self._text) < 500 and self._is_tests_own(sys._getframe(1)):
            self._text += text
        return len(text)

    @contextlib.contextmanager
    def capturing(self) -> Iterator[None]:
        """Afresh. Warnings are fetched, since the student's process writes none to stderr."""
        self._text, before = "", warnings.showwarning

        def show(message: Any, *rest: Any) -> None:
            self.write(f"{message}\n")
            before(message, *rest)

        vars(warnings)["showwarning"] = show
        try:
            with contextlib.redirect_stderr(self):
                yield
        finally:
            vars(warnings)["showwarning"] = before

    def require_empty(self) -> None:
        if self._text:
            raise AssertionError(self._text)

    def _is_tests_own(self, frame: FrameType) -> bool:
        is_warning = False
        while frame.f_back and frame.f_globals.get("__name__") in _MESSENGERS:
            is_warning = is_warning or frame.f_globals["__name__"].endswith("warnings")
            frame = frame.f_back
        if is_warning and "warn" not in frame.f_code.co_names:  # NumPy's, which has no frame
            return False
        return PurePath(frame.f_code.co_filename).name in self.files
