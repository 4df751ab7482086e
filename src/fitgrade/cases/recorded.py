"""Recorded cases, as they are kept in a results folder, a cache or a handout."""

import zlib
from collections.abc import Hashable
from functools import cached_property

from msgspec import DecodeError, Struct, msgpack

from fitgrade import wire
from fitgrade.errors import Refusal

FORMAT = 1


class Step(Struct, array_like=True, frozen=True):
    """One call, or without `arguments` one attribute read, on the module or on an instance."""

    target: int | None  # the step that made the instance
    name: str
    arguments: bytes | None
    makes_instance: bool = False


class Tape(Struct, array_like=True):
    """The steps that a check took, and what the reference answered to each."""

    steps: list[Step] = []
    answers: list[bytes] = []


class Case(Struct, array_like=True, dict=True):
    arguments: bytes
    student: Tape
    reference: Tape

    @cached_property
    def accepted(self) -> set[Hashable]:
        """Marks of replies that have passed here. They are not stored."""
        return set()


class Signature(Struct):
    """How one variant of a mistake fares on an exercise's cases, numbered across its checks."""

    mistake: str
    hint: str
    share: float
    wrong: dict[int, bytes]  # the wrong value, or the text of the exception
    undefined: list[int]


class Recording(Struct):
    checks: list[list[Case]]
    signatures: list[Signature]


class Cases(Struct):
    format: int
    seed: int
    fingerprint: str
    homes: dict[str, str]
    exercises: dict[str, Recording]

    def argument_counts(self) -> dict[str, int]:
        """How many arguments the checks give each function or class, the first time."""
        firsts = [case for each in self.exercises.values() for case in each.checks[0][:1]]
        calls = [step for case in firsts for step in case.student.steps if step.target is None]
        return {s.name: len(wire.decode(s.arguments)) for s in calls[::-1] if s.arguments}

    def dump(self) -> bytes:
        return zlib.compress(msgpack.encode(self), 1)

    @staticmethod
    def load(data: bytes, name: str) -> "Cases":
        try:
            data = zlib.decompress(data)
            if (found := msgpack.decode(data, type=_Header).format) > FORMAT:
                raise Refusal(f"{name} has format {found}. Upgrade fitgrade to read it.")
            return msgpack.decode(data, type=Cases)
        except (zlib.error, DecodeError) as error:
            raise Refusal(
                f"{name} is damaged. Restore it, or delete it if it is a cache."
            ) from error


class _Header(Struct):
    format: int
