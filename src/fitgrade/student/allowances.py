"""Lets ordinary work do without what the sandbox denies, so that it need not be loosened."""

import multiprocessing.context
import shutil
import threading
from typing import Any


def make_allowances() -> None:
    # A thread pool asks for a lock that processes could share, and that needs /dev/shm.
    for name in "Lock", "RLock", "Semaphore", "BoundedSemaphore", "Condition", "Event":
        setattr(multiprocessing.context.BaseContext, name, staticmethod(getattr(threading, name)))
    # Copying a file ends by copying its mode and times, which no file may have changed.
    for name in "copymode", "copystat":
        setattr(shutil, name, _nothing)


def _nothing(*arguments: Any, **keywords: Any) -> None:
    pass
