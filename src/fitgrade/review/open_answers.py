"""Which answer each marker has open, so that two are not sent to the same one."""

import threading
import time
from typing import NamedTuple

KEPT_SECONDS = 300


class Open(NamedTuple):
    question: str
    student: str
    since: float


class OpenAnswers:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # held while a marker's next answer is chosen
        self._open: dict[str, Open] = {}

    def take(self, marker: str, question: str, student: str) -> None:
        self._open[marker] = Open(question, student, time.monotonic())

    def leave(self, marker: str) -> None:
        self._open.pop(marker, None)

    def of_others(self, marker: str, question: str) -> dict[str, str]:
        """The other marker, by student."""
        earliest = time.monotonic() - KEPT_SECONDS
        return {
            answer.student: other
            for other, answer in self._open.copy().items()
            if other != marker and answer.question == question and answer.since > earliest
        }
