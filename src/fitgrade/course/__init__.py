"""What an author writes, and how a course folder is read."""

from fitgrade.course.compare import Mismatch, at_most, close, equal, require
from fitgrade.course.exercise import GIVEN, Arguments, Data, Exercise, Mistake, Varied
from fitgrade.course.functions import Called, Function, agrees, resembling
from fitgrade.course.matching import matches, same
from fitgrade.course.plots import shows_points
from fitgrade.course.questions import Choice, Marked, Variable
from fitgrade.course.raising import Raised, raises
from fitgrade.course.symptom import Miss, symptom
from fitgrade.course.tested import Notebook, Source, Tested, shows

__all__ = [
    "GIVEN",
    "Arguments",
    "Called",
    "Choice",
    "Data",
    "Exercise",
    "Function",
    "Marked",
    "Mismatch",
    "Miss",
    "Mistake",
    "Notebook",
    "Raised",
    "Source",
    "Tested",
    "Variable",
    "Varied",
    "agrees",
    "at_most",
    "close",
    "equal",
    "matches",
    "raises",
    "require",
    "resembling",
    "same",
    "shows",
    "shows_points",
    "symptom",
]
