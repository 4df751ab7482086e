"""Recorded cases, as they are kept in a results folder, a cache or a handout."""

import zlib
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import DecodeError, Struct, field, msgpack

from fitgrade import wire
from fitgrade.course.compare import has_numeric_form, numbers
from fitgrade.course.exercise import Check, Exercise, methods_among
from fitgrade.course.questions import Variable
from fitgrade.errors import CourseError, Refusal
from fitgrade.sandbox.protocol import Error, Step
from fitgrade.submission.definitions import Wanted
from fitgrade.submission.places import Outline

ROUNDING = 1e-10  # of each number, relative to its size
FORMAT = 3  # a file of an earlier format only lacks fields, whose defaults are right for it


class Transcript(Struct, array_like=True, dict=True):
    """The steps that a check took, and what the reference answered to each."""

    steps: list[Step] = []
    answers: list[bytes | Error] = []

    @cached_property
    def called(self) -> dict[tuple[bool, str], bool]:
        """For each answer's name (True) and each attribute (False), whether it is called."""
        return {(s.target is None, s.name): s.arguments is not None for s in self.steps}

    @cached_property
    def forms(self) -> list[Any]:
        """Each answer to whose numeric form a student's value is brought, or None."""
        forms = []
        for step, answer in zip(self.steps, self.answers, strict=True):
            value = None if step.passed_on or isinstance(answer, Error) else wire.decode(answer)
            forms.append(value if has_numeric_form(value) else None)
        return forms

    @cached_property
    def rooms(self) -> list[tuple[Any, Any] | None]:
        """Each numeric answer, and how far rounding may move it."""
        rights: list[Any] = [f if isinstance(f, float | None) else numbers(f) for f in self.forms]
        return [None if right is None else (right, ROUNDING * abs(right)) for right in rights]

    def answers_of(self, exercise: Exercise) -> list[bytes | Error]:
        """Less what the check read of other exercises' answers."""
        names = exercise.names if isinstance(exercise, Variable) else [exercise.name]
        own: dict[int, bytes | Error] = {}
        for index, (step, answer) in enumerate(zip(self.steps, self.answers, strict=False)):
            if step.name in names if step.target is None else step.target in own:
                own[index] = answer
        return list(own.values())

    def has(self, index: int, step: Step) -> bool:
        if index >= len(self.steps):
            return False
        own = self.steps[index]
        return (
            own.name == step.name
            and own.target == step.target
            and _same_data(own.arguments, step.arguments)
            and _same_data(own.keywords, step.keywords)
        )


def _is_within(value: Any, right: Any, room: Any) -> bool:
    if type(value) is type(right) is float:
        return bool(abs(value - right) <= room)
    array = numbers(value)
    if array is None or array.shape != getattr(right, "shape", ()):
        return False
    return bool(np.count_nonzero(abs(array - right) <= room) == array.size)


def _same_data(one: bytes | None, other: bytes | None) -> bool:
    """A check computes its arguments anew, and another machine may round them otherwise."""
    if one == other:
        return True
    return bool(one and other) and _alike(
        wire.decode_unlabelled(one), wire.decode_unlabelled(other)
    )


def _alike(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, float | np.ndarray) and np.shape(one) == np.shape(other):
        scale = np.abs(np.nan_to_num(np.asarray(one, dtype=float))).max(initial=0)
        return bool(np.allclose(one, other, rtol=0, atol=1e-10 * scale, equal_nan=True))
    if isinstance(one, list | tuple) and len(one) == len(other):
        return all(map(_alike, one, other))
    if isinstance(one, dict) and one.keys() == other.keys():
        return all(_alike(one[key], other[key]) for key in one)
    return wire.encode(one) == wire.encode(other)


class Case(Struct, array_like=True):
    arguments: bytes
    student: Transcript
    reference: Transcript
    variation: int = 0  # of the course's data files; 0 is as they are given
    live: bool = False  # whether its steps cannot be taken beforehand, in a batch
    allows_rounding: bool = False  # whether its check allows for errors of rounding
    is_spare: bool = False  # taken only if the answer crashed on the variations before it
    allows_objects: bool = False  # whether its check takes one for None, as from `return self`

    def is_matched_by(self, replies: list[bytes | Error]) -> bool:
        """Whether the replies are the reference's, but for what its check is known to allow."""
        answers = self.student.answers
        if replies == answers or len(replies) != len(answers):
            return replies == answers
        for reply, answer, room in zip(replies, answers, self.student.rooms, strict=True):
            if reply == answer:
                continue
            value = None if isinstance(reply, Error) else wire.decode_unlabelled(reply)
            if answer == wire.NOTHING:
                is_allowed = self.allows_objects and isinstance(value, wire.Opaque)
            else:
                is_allowed = self.allows_rounding and room is not None and _is_within(value, *room)
            if not is_allowed:
                return False
        return True


Trial = tuple[Check, Case]


class Signature(Struct):
    """How one variant of a mistake fares on an exercise's cases, numbered across its checks."""

    mistake: str
    hint: str
    share: float
    wrong: dict[int, bytes]  # the wrong value, or the text of the exception
    undefined: list[int]


class Recording(Struct):
    checks: list[list[Case]]
    signatures: list[Signature]  # none, where the judge can run the mistakes as it needs them
    has_hidden: bool = False  # whether there are checks that a handout lacks


class Setting(Struct):
    """Of a solved notebook. All but its outline is for its fixed tests."""

    outline: Outline
    reused: dict[str, list[str]] = {}  # for each exercise, its names that are set again below
    with_operators: list[str] = []  # the tests that need the operators of the solution's objects
    largest_reply: int = 0
    # For each exercise, those of its answers that can stand in for a student's:
    values: dict[str, dict[str, bytes]] = {}
    functions: dict[str, list[str]] = {}


class Cases(Struct, dict=True):
    format: int
    seed: int
    fingerprint: str
    file_by_name: dict[str, str] = field(name="homes")  # its key in every stored format
    exercises: dict[str, Recording]
    variables: dict[str, list[str]] = {}
    given: list[str] = []
    variations: list[dict[str, bytes]] = []  # from number 1 on: the files that differ
    values: list[dict[str, bytes]] = []  # from number 0 on: the reference's variables
    settings: dict[str, Setting] = {}  # by the notebook's name
    blanks: list[str] = []
    # The ids of the exercises that ask for varied data, but whose right answer no variation
    # moved, so that a typed value passes. Not those that say GIVEN, nor any in a course without
    # data files. An exercise's data really varies if one of its cases has a `variation`.
    unmoved: list[str] = []

    @cached_property
    def wanted(self) -> Wanted:
        methods = methods_among(self.exercises)
        outlines = {name: setting.outline for name, setting in self.settings.items()}
        return Wanted(self.file_by_name, methods, self.variables, self.given, outlines, self.blanks)

    @cached_property
    def signed(self) -> dict[tuple[str, int, int], Signature]:
        """What the judge has run so far, by exercise, variant and number of cases."""
        return {}

    @cached_property
    def largest_reply(self) -> int:
        cases = (case for each in self.exercises.values() for some in each.checks for case in some)
        sizes = (sum(len(a) for a in c.student.answers if isinstance(a, bytes)) for c in cases)
        return max(sizes, default=0)

    def unmoved_problems(self) -> list[str]:
        """For `audit` and `handout` to show."""
        return [
            f"No variation of the data moves {id}, so a typed value passes. If it is meant to be "
            "read off the data, give it data=GIVEN. Otherwise give it other data, with "
            'Varied("a.csv", using="reference/b.csv").'
            for id in self.unmoved
        ]

    def trials(self, exercise: Exercise) -> list[Trial]:
        recorded = self.exercises.get(exercise.id)
        if not recorded or len(recorded.checks) != len(exercise.checks):
            raise CourseError(f"{exercise.grader} differs from the recorded cases. Restore it.")
        pairs = zip(exercise.checks, recorded.checks, strict=True)
        return [(check, case) for check, cases in pairs for case in cases]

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
