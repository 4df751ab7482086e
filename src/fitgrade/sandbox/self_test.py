"""Tries what the sandbox should deny and allow, on nothing but our own files and processes."""

import os
import socket
from collections.abc import Callable
from functools import partial

import numpy


def wrongly_denied(scratch: str, given: list[str]) -> str | None:
    """A path that every answer may need, and that the file rules keep from it."""
    if _is_denied(partial(_write_in, scratch)):
        return scratch
    for path in os.__file__, numpy.__file__, *given[:1]:
        # Landlock has no say in `access`, so this leaves out what is unreadable anyway.
        if os.access(path, os.R_OK) and _is_denied(partial(_read, path)):
            return path
    return None


def escape_from_files(scratch: str) -> str | None:
    if not _is_denied(partial(_read, __file__)):
        return "read the grader's own files"
    if not _is_denied(partial(_write_in, os.path.dirname(scratch))):
        return "write outside its scratch folder"
    return None


def system_calls(scratch: str, may_fork: bool) -> dict[str, bool]:
    """Whether each protection holds."""
    return {
        "file-metadata": _is_denied(partial(os.utime, scratch)),
        "network": _is_denied(_open_internet_socket) and _is_denied(_connect_to_ourselves),
        "signals": _is_denied(partial(os.kill, os.getppid(), 0)),  # 0 only asks, and sends nothing
        "processes": _is_denied(_leave_the_group if may_fork else _fork),
    }


def _is_denied(action: Callable[[], object]) -> bool:
    try:
        action()
    except PermissionError:
        return True
    return False


def _read(path: str) -> None:
    os.close(os.open(path, os.O_RDONLY))


def _write_in(folder: str) -> None:
    path = os.path.join(folder, f".fitgrade-proof-{os.urandom(8).hex()}")
    os.close(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
    os.unlink(path)


def _open_internet_socket() -> None:
    socket.socket(socket.AF_INET, socket.SOCK_DGRAM).close()


def _connect_to_ourselves() -> None:
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as client:
        listener.bind("")  # Linux picks an unused name
        listener.listen()
        client.connect(listener.getsockname())


def _fork() -> None:
    child = os.fork()
    if not child:
        os._exit(0)
    os.waitpid(child, 0)


def _leave_the_group() -> None:
    """The judge ends the whole process group, so only a child that leaves it could live on."""
    child = os.fork()
    if not child:
        os._exit(_is_denied(os.setsid))
    if os.waitpid(child, 0)[1]:
        raise PermissionError
