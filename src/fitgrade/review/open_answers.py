"""Which answer each marker has open, so that two are not sent to the same one."""

import threading
import time

KEPT_SECONDS = 300


class OpenAnswers:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # held while a marker's next answer is chosen
        self._by_browser: dict[str, tuple[str, str, str, float]] = {}

    def take(self, browser: str, marker: str, question: str, student: str) -> None:
        self._by_browser[browser] = marker, question, student, time.monotonic() + KEPT_SECONDS

    def of_others(self, browser: str, question: str) -> dict[str, str]:
        """The other marker, by student."""
        return {
            student: marker
            for other, (marker, asked, student, until) in self._by_browser.copy().items()
            if other != browser and asked == question and time.monotonic() < until
        }
