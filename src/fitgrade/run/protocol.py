"""The private channel between the judge and a student's process, and its messages."""

import select
import socket
from typing import Any

from msgspec import Raw, Struct, msgpack

from fitgrade.run.limits import Containment


class Message(Struct, tag=True, array_like=True):
    pass


class Source(Struct):
    file: str
    label: str
    code: str


class Error(Struct):
    kind: str
    text: str
    label: str = ""  # where in the student's code
    line: int = 0
    source: str = ""
    missing: str | None = None  # the package whose absence caused it

    @property
    def summary(self) -> str:
        text = self.text.strip().partition("\n")[0]
        return f"{self.kind[:100]}: {text[:300]}" if text else self.kind[:100]


# To the student's process.


class Setup(Message):
    scratch: str
    containment: Containment
    preload: list[str]
    files: dict[str, bytes]
    cells: list[Source]
    scripts: list[Source]
    answers: list[str]
    live: bytes | None
    homes: dict[str, str]
    exercises: list[str]
    argument_counts: dict[str, int]  # with which the checks call each name
    skip: list[tuple[str, int]]  # statements that hung or killed an earlier process
    care: int


class Bind(Message):
    pass


class Batch(Message):
    scripts: Raw  # each case's steps
    forbid: list[str]
    stand_ins: list[str]
    broken: list[str]  # exercises that are known to hang or kill the process
    as_written: bool  # each answer gets the globals that it had when it was defined


# From it. All of these may be forged, and none is a verdict.


class Hello(Message):
    pid: int


class Ready(Message):
    protections: list[str]
    lacking: list[str]
    kernel: dict[str, Any] | None


class Fault(Message):
    """Set-up failed, before any student code ran."""

    text: str


class At(Message):
    label: str
    line: int


class Note(Message):
    text: str
    missing: str | None = None


class Definition(Struct):
    started: bool
    label: str = ""
    line: int = 0
    code: str = ""
    error: Error | None = None
    rebound: list[str] = []  # globals that it uses, and that later code gives another value
    rivals: list[str] = []  # where it is defined in another way too


class Bound(Message):
    definitions: dict[str, Definition]


class Uses(Message):
    exercise: str


class Outcome(Message):
    """One case: a value or an error for each of its steps."""

    replies: list[bytes | Error]
    printed: str
    changed_input: bool
    shortcut: str | None


# Relayed between a student's process and the one where the reference stands in.


class Ask(Message):
    exercise: str
    arguments: bytes
    attributes: bytes


class Answer(Message):
    value: bytes | Error
    attributes: bytes


class Channel:
    """Length-prefixed messages on a socket."""

    def __init__(self, connection: socket.socket, expects: Any, largest: int = 2**32) -> None:
        self.socket = connection
        self._decode = msgpack.Decoder(expects).decode
        self._largest = largest
        self._buffer = bytearray()

    def send(self, message: Message) -> None:
        data = msgpack.encode(message)
        self.socket.sendall(len(data).to_bytes(4) + data)

    def receive(self, wait: float | None = None) -> Any:
        """The next message, or None if it is not whole after one wait of so many seconds."""
        while (message := self._take()) is None:
            if wait is not None and not select.select([self.socket], [], [], wait)[0]:
                return None
            if not (data := self.socket.recv(2**17)):
                raise ConnectionError("the other process has ended")
            self._buffer += data
            wait = wait and 0
        return message

    def _take(self) -> Any:
        if len(self._buffer) < 4:
            return None
        end = 4 + int.from_bytes(self._buffer[:4])
        if end > self._largest:
            raise ConnectionError("a reply is too large")
        if len(self._buffer) < end:
            return None
        data = bytes(self._buffer[4:end])
        del self._buffer[:end]
        return self._decode(data)
