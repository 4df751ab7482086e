"""Keeps a folder's reports up with the decisions, without making a marker wait for them."""

import subprocess
import sys
import threading
import time
from pathlib import Path

from fitgrade.errors import Refusal
from fitgrade.results.store import Store
from fitgrade.results.upkeep.opening import is_being_graded
from fitgrade.results.upkeep.publish import publish

PAUSE_SECONDS = 1.0  # so that a run of saves is written once
REST = 4  # times as long as the last writing took, which leaves the machine to the markers


class Publisher:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problem = ""  # why the last writing failed
        self.is_due = False
        self._is_stopping = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> "Publisher":
        self._unless_grading()  # the app may have been killed before it wrote the reports
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_stopping.set()
        self._thread.join()
        self._unless_grading()

    def now(self) -> None:
        self.problem = write_reports(self.folder)

    def _unless_grading(self) -> None:
        """That run writes the reports as it ends, and is to list the scores that it changed."""
        if not is_being_graded(self.folder):
            self.now()

    def _follow(self) -> None:
        pause = PAUSE_SECONDS
        while not self._is_stopping.wait(pause):
            pause = PAUSE_SECONDS
            if not self.is_due or is_being_graded(self.folder):
                continue
            self.is_due = False
            started = time.monotonic()
            # In another process, since a busy thread would slow down every request.
            command = [sys.executable, "-P", "-m", __name__, str(self.folder)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            self.problem = done.stderr.strip()[-1000:] if done.returncode else ""
            pause = max(PAUSE_SECONDS, REST * (time.monotonic() - started))


def write_reports(folder: Path) -> str:
    """Returns what went wrong, if anything did."""
    try:
        with Store(folder) as store:
            publish(store, store.setting("remarks", list[str]) or [])  # the last run's still hold
    except (Refusal, OSError) as error:
        return str(error)
    return ""


if __name__ == "__main__":
    sys.exit(write_reports(Path(sys.argv[1])) or 0)
