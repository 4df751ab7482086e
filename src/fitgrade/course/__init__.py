"""What an author writes, and how a course folder is read."""

from fitgrade.course.compare import Mismatch, at_most, close, equal
from fitgrade.course.exercise import Arguments, Data, Exercise, Mistake
from fitgrade.course.symptom import Miss, symptom

__all__ = [
    "Arguments",
    "Data",
    "Exercise",
    "Mismatch",
    "Miss",
    "Mistake",
    "at_most",
    "close",
    "equal",
    "symptom",
]
