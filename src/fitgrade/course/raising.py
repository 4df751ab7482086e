"""Exceptions of the student's code, as a check sees them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fitgrade.course.compare import Unmet


class Raised(Exception):
    """A step raised an exception. Unless the check catches this, the answer has crashed."""

    def __init__(self, error: Any) -> None:
        super().__init__(error.text)
        self.error = error
        self.kind: str = error.kind

    def is_a(self, kind: type[BaseException]) -> bool:
        return kind.__name__ in (self.kind, *self.error.bases)


class _NoAttribute(Raised, AttributeError):
    """So that `getattr` with a default, and `hasattr`, work on the student's objects."""


def raised(error: Any) -> Raised:
    return _NoAttribute(error) if error.kind == "AttributeError" else Raised(error)


@contextmanager
def raises(kind: type[BaseException]) -> Iterator[None]:
    """The student's code within the block must raise this exception, or one derived from it."""
    try:
        yield
    except Raised as error:
        if not error.is_a(kind):
            raise
    else:
        raise Unmet(f"It should raise {kind.__name__}, but it raised nothing.")
