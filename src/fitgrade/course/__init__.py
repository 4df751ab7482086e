"""What an author writes, and how a course folder is read."""

from fitgrade.course.compare import at_most, close, equal
from fitgrade.course.exercise import Arguments, Data, Exercise, Mistake

__all__ = ["Arguments", "Data", "Exercise", "Mistake", "at_most", "close", "equal"]
