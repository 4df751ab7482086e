"""Errors that a person can act on. Their text is shown without a traceback."""


class Refusal(Exception):
    """The command cannot go on. The message gives the cause and the remedy."""


class CourseError(Refusal):
    """An author's slip. The message names the file."""


class NoSandbox(Refusal):
    """This system cannot contain student code."""


class Unreadable(Exception):
    """One student's work cannot be read. It costs nobody else, and gets no score."""
