"""Which cores a judge and its student's process run on.

The two take turns, thousands of times a submission. On one core a turn costs half as much.
"""

import contextlib
import os
import sys


def count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def keep_to(index: int) -> None:
    """Keep this process to one of its cores."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # it only saves time, and a container may forbid it
            os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[index]])
            # So that it reads replies by the dozen, and does not cut in for each.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def share_with(pid: int) -> None:
    """Move another process to the cores that this one may use."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setaffinity(pid, os.sched_getaffinity(0))
