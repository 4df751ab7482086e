"""A property-based autograder. docs/design.md follows the one path through it."""

import sys
from contextlib import AbstractContextManager

# The judge is imported late, since students' processes import this package and must not hold it.


def check(exercise: object = None) -> None:
    """In a notebook: show the verdict on one exercise or method, or on all with the total."""
    try:
        from fitgrade.commands.live import show_verdicts

        show_verdicts(exercise)
    except KeyboardInterrupt:
        print("The check was interrupted.")


def once_solved() -> AbstractContextManager[None]:
    """In a notebook: a block that uses the answers, and says what it waits for until they work."""
    from fitgrade.commands.waiting import with_answers

    return with_answers()


if "IPython" in sys.modules:  # from here on, cells that are edited or deleted are noticed
    from fitgrade.submission.journal import journal

    journal()
