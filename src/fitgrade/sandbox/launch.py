"""Starts students' processes: forked from a warm one on Linux, new ones anywhere."""

import contextlib
import functools
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from fitgrade.course.folder import Course, Settings

START_SECONDS = 300
MOST_RESTARTS = 20
CAN_FORK = sys.platform == "linux" and hasattr(os, "fork")
# What Python and its libraries need to start. No other variable reaches student code.
INHERITED = """HOME USERPROFILE APPDATA SYSTEMROOT PYTHONPATH PYTHONUSERBASE LD_LIBRARY_PATH
OPENBLAS_CORETYPE OPENBLAS_L2_SIZE"""
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)

Started = subprocess.Popen[bytes]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Launcher(Protocol):
    @property
    def root(self) -> str:
        """The folder for scratch folders."""

    def connect(self) -> socket.socket:
        """A channel to a process that has held nothing of any course or student."""


@dataclass(frozen=True)
class Forker:
    address: str
    root: str
    warm_up: str
    preload: tuple[str, ...]

    def connect(self) -> socket.socket:
        """If the warm process was killed, whoever finds that out starts one of their own."""
        address = self.address
        for _ in range(MOST_RESTARTS):
            connection = socket.socket(socket.AF_UNIX)
            try:
                connection.connect(address)
            except ConnectionError:
                connection.close()
                address = _successor(address, self)[0]
            else:
                return connection
        raise OSError("the process that starts students' code is killed again and again")


class Spawner:
    def __init__(self) -> None:
        self.root = tempfile.gettempdir()
        self._started: list[Started] = []

    def connect(self) -> socket.socket:
        token = secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            process = _python("spawned", cwd=self.root)
            self._started = [p for p in self._started if p.poll() is None] + [process]
            assert process.stdin
            with process.stdin as pipe:
                pipe.write(f"{listener.getsockname()[1]} {token}\n".encode())
            listener.settimeout(1)
            while process.poll() is None:
                with contextlib.suppress(TimeoutError):
                    connection = listener.accept()[0]
                    connection.settimeout(10)
                    if connection.recv(len(token)) == token.encode():
                        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        return connection
                    connection.close()
        raise OSError(f"Python ended with status {process.returncode} before it ran any answer")


@contextlib.contextmanager
def fastest_launcher(settings: "Settings") -> Iterator[Launcher]:
    """A warm process where forking is safe. It cleans up after itself, even if we are killed."""
    if not CAN_FORK:
        yield Spawner()
        return
    root = tempfile.mkdtemp(prefix="fitgrade-")
    os.chmod(root, 0o711)  # student code may run as another user
    address, process = _start_warm(root, settings.warm_up, settings.preload)
    try:
        with process:
            yield Forker(address, root, settings.warm_up, tuple(settings.preload))
            process.kill()  # if nothing had to run, it is still importing
    finally:
        shutil.rmtree(root, ignore_errors=True)


def launcher_for_one(course: "Course") -> AbstractContextManager[Launcher]:
    """A warm process pays for itself only if one submission needs several processes."""
    if course.variables or course.solved_notebooks:
        return fastest_launcher(course.settings)
    return contextlib.nullcontext(Spawner())


def _start_warm(root: str, warm_up: str, preload: Sequence[str]) -> tuple[str, Started]:
    """It ends when its standard input closes, and then removes `root`, if one is named."""
    address = f"\0fitgrade-{secrets.token_hex()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(1024)
        arguments = str(listener.fileno()), root, warm_up, *preload
        options = {"cwd": root or "/", "pass_fds": [listener.fileno()], "start_new_session": True}
        return address, _python("warm", *arguments, **options)


@functools.cache
def _successor(dead: str, forker: Forker) -> tuple[str, Started]:
    return _start_warm("", forker.warm_up, forker.preload)


def _python(entry: str, *arguments: str, **options: Any) -> Started:
    environment = {name: os.environ[name] for name in INHERITED.split() if name in os.environ}
    environment |= ONE_THREAD | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "MPLBACKEND": "agg"}
    environment["MALLOC_ARENA_MAX"] = "1"  # or each thread reserves 64 MB of the memory limit
    environment["JOBLIB_MULTIPROCESSING"] = "0"  # so that n_jobs=-1 runs in this one process
    environment["PATH"] = os.pathsep.join([os.defpath, "/sbin"])
    if os.name == "nt":  # where PATH is how libraries find their DLLs
        environment["PATH"] = os.environ["PATH"]
    # Ctrl-C is the judge's to handle. Here it would only print a second traceback.
    program = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    program += f"from fitgrade.student.main import {entry}; {entry}()"
    command = [sys.executable, "-P", "-c", program, *arguments]
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, **options
    )
