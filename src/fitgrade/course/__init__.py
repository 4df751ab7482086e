"""What an author writes, and how a course folder is read."""

from fitgrade.course.compare import Mismatch, at_most, close, equal, require
from fitgrade.course.exercise import GIVEN, Arguments, Data, Exercise, Mistake, Varied
from fitgrade.course.likeness import same, shows_points
from fitgrade.course.questions import Choice, Marked, Variable
from fitgrade.course.raising import Raised, raises
from fitgrade.course.symptom import Miss, symptom

__all__ = [
    "GIVEN",
    "Arguments",
    "Choice",
    "Data",
    "Exercise",
    "Marked",
    "Mismatch",
    "Miss",
    "Mistake",
    "Raised",
    "Variable",
    "Varied",
    "at_most",
    "close",
    "equal",
    "raises",
    "require",
    "same",
    "shows_points",
    "symptom",
]
