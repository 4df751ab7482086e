"""The private channel between the judge and a student's process, and its messages."""

import select
import socket
from typing import Any, Literal

from msgspec import Raw, Struct, msgpack

from fitgrade.files import MB
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.cells import Cell

MOST_OUTPUT = 5 * MB  # of a notebook's cells, for a person who marks it

Role = Literal["modules", "cells", "outputs", "tests"]
"""What a process runs: only .py files, cells too, cells for their outputs, or fixed tests."""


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
    name: str = ""  # the name or attribute that is not defined, if that is the error
    within: list[str] = []  # the student's functions that were running when it was stopped
    cost_nothing: bool = False  # whether its cell had only imports and definitions left to run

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
    main_file: str  # its folder is the working folder
    scripts: list[Cell]  # the student's .py files, best first
    file_by_name: dict[str, str]  # each exercise's function or class, and the course's file for it
    methods: dict[str, list[str]]  # those of each class that are graded
    seed: int
    role: Role
    has_tests: bool


class RightValue(Struct, frozen=True, array_like=True):
    """It takes the place of a failed answer, after the statement that ends on this line."""

    line: int
    name: str
    value: bytes


class CellToRun(Struct, frozen=True, array_like=True, omit_defaults=True):
    label: str
    source: str
    line: int = 0  # where it starts, if it is a statement of a .py file
    seed: int | None = None  # that a notebook with fixed tests sets before each cell
    seed_variable: str = ""
    stand_ins: tuple[str, ...] = ()  # the functions that the reference answers for
    values: tuple[RightValue, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.label}, line {self.line}" if self.line else self.label


class Pause(Message):
    """Run these cells, and get ready to be asked about an exercise. The reply is a Paused."""

    exercises: list[str] = []  # it, and any that it combines. They are called even if they hang.
    names: list[str] = []  # its answers, which stay the student's own
    modules: dict[str, str] = {}  # the names that are taken from a .py file, and from which
    stand_ins: list[str] = []
    cells: list[CellToRun] = []
    stopped: dict[str, Error] = {}  # by place: the cells that ended an earlier process
    timed_out: list[str] = []  # the functions that raise at once, since they hang
    wants_outputs: bool = False


class Batch(Message):
    scripts: Raw  # each case's steps
    forbid: list[str]
    watches_all: bool  # whether every case is watched for what is forbidden, or only some
    continues: bool = False  # whether its one case goes on from the last
    one_by_one: bool = False  # whether each outcome is sent at once, in case the process dies


class Try(Message):
    """Run a candidate for a repair in place of the last one. The reply is a Tried."""

    statements: list[CellToRun]
    most_steps: int  # for them, and for the requests up to the next Try
    only_defines: bool = False
    observes: bool = False


class Probe(Message):
    """Is this a function or a method, rather than a value? The reply is an Answer."""

    target: int | None
    name: str


class Read(Message):
    """A variable's value, if a copy of it would do as well. The reply is an Answer."""

    name: str


class TakeTest(Message):
    """To the process for fixed tests. It sends Operates, and then a TestResult."""

    files: dict[str, bytes]  # the graders that it does not have yet
    grader: str
    exercise: str
    line: int  # where the test stands in the grader
    run: int  # changes when the student's process is a new one
    trusts_operators: bool


class Operate(Message):
    """One thing that a fixed test does to the student's objects. The reply is an Answer."""

    data: bytes


# From it. All of these may be forged, and none is a verdict.


class Hello(Message):
    pid: int


class Ready(Message):
    protections: list[str]
    lacking: list[str]


class Fault(Message):
    """The engine itself failed."""

    text: str


class At(Message):
    """A cell starts or, with no place, the last of them has ended."""

    place: str


class OutOfMemory(Message):
    """That cell met the limit. What it still holds would starve everything else."""


class Output(Struct, array_like=True):
    label: str  # of its cell
    kind: str  # as a notebook has it: stream, display_data or error
    data: dict[str, str]  # by media type


class Paused(Message):
    errors: list[Error]  # of the cells that have run since the last pause
    shell_line: str = ""  # the first among them that was denied
    used: set[str] = set()  # the exercises that they called
    outputs: list[Output] = []


class Tried(Message):
    error: Error | None = None  # of its statements; the rest is about the Try before this one
    steps: int = 0
    lines: set[tuple[str, int]] = set()  # that ran, each with its label
    kinds: dict[str, str] = {}  # of value, for each name
    columns: dict[str, list[str]] = {}  # of each table


class TestResult(Message):
    __test__ = False  # for pytest, which goes by the name
    error: Error | None = None
    number: float | None = None  # that it returned
    line: int = 0  # of the grader, where it failed
    is_students_error: bool = False
    used_operators: bool = False
    printed: str = ""
    sides: list[tuple[str, bytes]] = []  # of the comparison that failed: its text and its value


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
    undefined: Error | None = None  # the first operation that gave inf or nan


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


REQUESTS = msgpack.Decoder(
    (Setup | Pause | Batch | Try | Probe | Read) | (TakeTest | Operate | CallBack | Ask | Answer)
)
REPLIES = msgpack.Decoder(
    (Hello | Ready | Fault | At | OutOfMemory | Paused | Tried | Uses | Deprecated)
    | (Outcomes | Stuck | TestResult | Operate | CallBack | Ask | Answer)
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
