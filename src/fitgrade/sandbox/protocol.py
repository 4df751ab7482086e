"""The private channel between the judge and a student's process, and its messages."""

import select
import socket
from typing import Any

from msgspec import Raw, Struct, msgpack

from fitgrade.files import MB
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.cells import Cell
from fitgrade.submission.definitions import Wanted

MOST_OUTPUT = 5 * MB  # of a notebook's cells, for a person who marks it


class Message(Struct, tag=True, array_like=True):
    pass


class Step(Struct, array_like=True, frozen=True):
    """One call, or without `arguments` one read, of an answer or of an earlier step's result."""

    target: int | None  # the step that gave the object
    name: str  # digits pick one of the objects within that result
    arguments: bytes | None
    makes_instance: bool = False
    keywords: bytes | None = None
    passed_on: bool = False  # whether its result is an argument of a later step
    is_ignored: bool = False  # whether the reference gives None, and the check throws that away


class Error(Struct):
    kind: str
    text: str
    label: str = ""  # where in the student's code
    line: int = 0
    source: str = ""
    missing: str | None = None  # the package whose absence caused it
    denial: str = ""  # what the sandbox or a limit did, if that caused it
    version: str = ""  # the library and its version, if another version may not raise it
    cause: "Error | None" = None  # why the name that it lacks was not defined
    bases: list[str] = []  # the classes that its own derives from

    @property
    def summary(self) -> str:
        text = self.text.strip().partition("\n")[0]
        return f"{self.kind[:100]}: {text[:300]}" if text else self.kind[:100]

    @property
    def place(self) -> str:
        return f"{self.label[:200]}, line {self.line}" if self.line else self.label[:200]


# To the student's process.


class Setup(Message):
    scratch: str
    containment: Containment
    preload: list[str]
    files: dict[str, bytes]
    given: dict[str, str]  # the course's data and helpers, and where each can be read
    sources: dict[str, list[Cell]]
    answers: list[str]
    wanted: Wanted
    has_drafts: bool
    luck: int
    skip: dict[str, str]  # statements that ended an earlier process, and how
    run_all: str | None  # the file that a kernel runs, in place of slices
    keeps_outputs: bool


class Aim(Message):
    """Get ready to be asked about an exercise. The reply is a Definition."""

    exercise: str
    place: int = 0
    reads: list[str] = []  # the variables that its checks read
    values: dict[str, bytes] = {}  # right values, in place of the student's wrong variables
    stand_ins: list[str] = []  # the functions that the reference answers for
    broken: list[str] = []  # those that are known to hang or kill the process


class Batch(Message):
    scripts: Raw  # each case's steps
    forbid: list[str]
    continues: bool = False  # whether its one case goes on from the last
    one_by_one: bool = False  # whether each outcome is sent at once, in case the process dies


class Probe(Message):
    """Is this a function or a method, rather than a value? The reply is an Answer."""

    target: int | None
    name: str


class Advance(Message):
    """Run a file up to a statement, or only the slice of `names`. The reply is a Definition."""

    file: str
    position: int
    names: list[str] | None
    seed: int | None  # before each cell
    seed_variable: str


class Operate(Message):
    """One thing that a fixed test does to the student's objects. The reply is an Answer."""

    data: bytes


# From it. All of these may be forged, and none is a verdict.


class Hello(Message):
    pid: int


class Ready(Message):
    protections: list[str]
    lacking: list[str]
    kernel: dict[str, Any] | None


class Fault(Message):
    """The engine itself failed."""

    text: str


class At(Message):
    """A top-level statement starts or, with no place, the last of them has ended."""

    place: str


class OutOfMemory(Message):
    """That statement met the limit. What it still holds would starve everything else."""


class Definition(Message, kw_only=True):
    started: bool
    file: str = ""
    label: str = ""
    line: int = 0
    code: str = ""  # its slice
    error: Error | None = None  # why it has no value, though it is written
    troubles: list[Error] = []  # of the statements in its slice
    places: int = 1  # at how many it can be tried
    uses: list[str] = []  # the other variables that its slice reads
    changes: list[str] = []  # what later code does to what it uses
    involved: list[str] = []  # the other cells that may affect it under Run All
    writers: list[str] = []  # those among them that may set a name that it uses
    shell: str = ""  # a shell line, which may have fetched a file for it
    rivals: list[str] = []  # where it is defined in another way too
    notes: list[str] = []
    flags: list[str] = []  # for the instructor, if it earns points
    missing_packages: list[str] = []
    may_remember: bool = False  # whether its first call may do slow work for all the others


class Uses(Message):
    exercise: str
    caller: str | None  # the answer that called it, unless the check did


class Deprecated(Message):
    """A library has warned that a line of the student's will stop working."""

    warning: Error


class Outcome(Struct, array_like=True):
    """One case: a value or an error for each of its steps."""

    replies: list[bytes | Error]
    printed: str
    changed_input: bool
    shortcut: str | None
    caught: Error | None = None  # a denial that the student's code swallowed


class Outcomes(Message):
    outcomes: list[Outcome]


class Stuck(Message):
    """Where the process is, when it is told that its time is up."""

    error: Error
    printed: str


class CallBack(Message):
    """A call of a function that the check passed in. The reply is an Answer."""

    number: int
    arguments: bytes
    keywords: bytes


# Relayed between a student's process and the one where the reference stands in.


class Ask(Message):
    exercise: str
    arguments: bytes
    attributes: bytes


class Answer(Message):
    value: bytes | Error
    attributes: bytes = b""
    has_left_out: bool = False  # whether the reference was given arguments that it does not have


REQUESTS = msgpack.Decoder(Setup | Aim | Batch | Probe | Ask | Answer | Advance | Operate)
REPLIES = msgpack.Decoder(
    (Hello | Ready | Fault | At | OutOfMemory | Definition | Uses)
    | (Outcomes | Stuck | CallBack | Ask | Answer | Deprecated)
)


class Channel:
    """Length-prefixed messages on a socket."""

    def __init__(
        self, connection: socket.socket, expects: "msgpack.Decoder[Any]", largest: int = 2**32
    ) -> None:
        self.socket = connection
        self._decode = expects.decode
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
