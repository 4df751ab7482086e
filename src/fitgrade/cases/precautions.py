"""Keeps the judge's process safe from a test that works on a student's values."""

import contextlib
import functools
import multiprocessing
import random
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np
import psutil

from fitgrade.cases.remote import Abandoned, Link
from fitgrade.course.tested import Printed
from fitgrade.files import MB
from fitgrade.sandbox.process import TimedOut

LEAST_SECONDS = 3  # on the judge's side, where a test may have a library to import
LEAST_MB = 4096  # likewise: a library may reserve memory for every core
_ONE_AT_A_TIME = threading.Lock()


@contextlib.contextmanager
def contained(link: Link, seconds: float) -> Iterator[None]:
    """A student's number may make a test loop here, where their process's clock stands still."""

    def stop(number: int, frame: FrameType | None) -> None:
        link.stopped = TimedOut("kept its test busy for too long")
        raise Abandoned

    seconds = max(seconds, LEAST_SECONDS)
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(Printed()))
        if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGVTALRM, signal.signal(signal.SIGVTALRM, stop))
            stack.callback(signal.setitimer, signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.1)
            # A loop in C hears no handler. This signal has none, so it ends the worker.
            if multiprocessing.parent_process():
                stack.callback(signal.setitimer, signal.ITIMER_PROF, 0)
                signal.setitimer(signal.ITIMER_PROF, 2 * seconds)
        yield


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Tests seed the generators and set NumPy's options, which the judge uses too.

    A cluster's threads share those, and stdout and stderr, so they take turns.
    """
    with _ONE_AT_A_TIME:
        states = random.getstate(), np.random.get_state()
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(), np.printoptions():
                yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


@contextlib.contextmanager
def bounded_memory(megabytes: int) -> Iterator[None]:
    """A student's number may be the size of something that a test builds."""
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        yield
        return
    import resource  # which Windows lacks

    before = resource.getrlimit(resource.RLIMIT_DATA)
    most = psutil.Process().memory_info().data + max(megabytes, LEAST_MB) * MB
    if before[0] == resource.RLIM_INFINITY or most < before[0]:
        resource.setrlimit(resource.RLIMIT_DATA, (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _interruptible(function: Callable[..., Any]) -> Callable[..., Any]:
    """`sum(range(n))` loops in C, where no signal is heard. A generator lets the timer in."""

    @functools.wraps(function)
    def built_in(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == 1 and issubclass(type(arguments[0]), range | Iterator):
            return function((item for item in arguments[0]), **keywords)
        return function(*arguments, **keywords)

    return built_in


REDUCERS = {"sum": _interruptible(sum), "min": _interruptible(min), "max": _interruptible(max)}
