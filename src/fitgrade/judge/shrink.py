"""Looks for a failing input small enough to work by hand. No verdict depends on it."""

import contextlib
from collections.abc import Callable
from itertools import count

from fitgrade.cases.sampling import search_arguments
from fitgrade.course.exercise import Arguments, Data
from fitgrade.course.growing import size
from fitgrade.errors import CourseError
from fitgrade.judge.attempt import Failure
from fitgrade.judge.explain import BY_HAND, case_size

MOST_TRIES, SECONDS = 500, 2  # on the student's clock, so that a busy machine shows the same case


class _Enough(BaseException):
    pass


def shrink(
    failure: Failure, try_case: Callable[[Arguments], Failure | None], clock: Callable[[], float]
) -> Failure:
    best, smallest, deadline, tries = failure, case_size(failure), clock() + SECONDS, count()
    data = failure.check.data
    if smallest <= BY_HAND or not failure.outcome or not isinstance(data, Data):
        return failure

    def fails(arguments: Arguments) -> bool:
        nonlocal best, smallest
        if clock() > deadline or next(tries) == MOST_TRIES:
            raise _Enough
        found = try_case(arguments)
        if not found or type(found.problem) is not type(failure.problem):
            return False
        if size(arguments) <= smallest:
            best, smallest = found, size(arguments)
        return True

    with contextlib.suppress(_Enough, CourseError):
        search_arguments(data, fails)
    return best
