"""Cases that are made from a few examples, and a check that needs nothing but the reference."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fitgrade.course.compare import Mismatch, is_undefined
from fitgrade.course.exercise import Arguments, Data, Function
from fitgrade.course.matching import matches
from fitgrade.course.questions import Variable
from fitgrade.course.raising import Raised

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class Called(Variable):
    """A function among the `names`, for an exercise that cannot have its name as its id."""

    def complete(self) -> None:
        """Two functions cannot be compared without calling them, so no check is implied."""


def resembling(*examples: Arguments, count: int = 30) -> Data:
    """The examples, and then arguments of the same types and shapes, with other numbers."""
    from hypothesis import strategies as st

    def varied(example: Arguments, seed: int) -> Arguments:
        arguments: Arguments = _varied(example, np.random.default_rng(seed))
        return arguments

    strategy: SearchStrategy[Arguments] = st.builds(
        varied, st.sampled_from(examples), st.integers(0, 2**30)
    )
    return Data(strategy, ladder=examples, count=count)


def _varied(value: Any, rng: np.random.Generator) -> Any:
    """Numbers keep their signs, and arrays their zeros, since a function often needs that."""
    if isinstance(value, list | tuple):
        return type(value)(_varied(item, rng) for item in value)
    if isinstance(value, dict):
        return {key: _varied(item, rng) for key, item in value.items()}
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number and not (isinstance(value, np.ndarray) and value.dtype.kind in "iuf"):
        return value
    is_zero = is_number and value == 0
    array = np.asarray(value + 1 if is_zero else value)
    scaled = array * rng.uniform(0.5, 1.5, array.shape)
    if array.dtype.kind != "f":
        scaled = np.sign(array) * (np.ceil(np.abs(scaled)) + rng.integers(0, 3, array.shape))
    return type(value)(scaled) if is_number else np.asarray(scaled, array.dtype)


def agrees(
    student: Function, reference: Function, arguments: Sequence[Any], **options: Any
) -> None:
    """Its result `matches` the reference's. Where that is undefined, it may do anything."""
    try:
        expected = reference(*arguments)
    except Raised:
        expected = np.nan
    if is_undefined(expected):
        with contextlib.suppress(Raised, Mismatch):
            student(*arguments)
    else:
        matches(student(*arguments), expected, **options)
