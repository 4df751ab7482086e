"""Finds the exercises and symptoms that a course's graders declare, and what is amiss in them."""

from fitgrade.course.exercise import Exercise, Mistake
from fitgrade.course.modules import HIDDEN, MISTAKES, Modules, is_secret
from fitgrade.course.questions import Marked, Variable
from fitgrade.course.symptom import Symptom
from fitgrade.errors import CourseError


def exercises_in(modules: Modules, graders: list[str]) -> dict[str, Exercise]:
    """Hidden files come last, since they add checks to what the others declare."""
    found: dict[str, Exercise] = {}
    for path in (path for path in graders if not is_secret(path)):
        for value in vars(modules.load(path)).values():
            if isinstance(value, Mistake):
                raise CourseError(f"{path} goes to students. Move {value.id} to {MISTAKES}.")
            if isinstance(value, Exercise):
                value.grader = value.grader or path
                if found.setdefault(value.id, value) is not value:
                    raise CourseError(f"{path} declares {value.id} again. Remove one.")
    for path in (path for path in graders if path.startswith(HIDDEN)):
        for value in vars(modules.load(path)).values():
            if isinstance(value, Exercise) and found.get(value.id) is not value:
                raise CourseError(f"{path} is hidden. Declare {value.id} in a test_ file.")
    return found


def symptoms_in(modules: Modules, graders: list[str], declared: set[str]) -> list[Symptom]:
    found = []
    for path in (path for path in graders if not is_secret(path)):
        for value in vars(modules.load(path)).values():
            if not isinstance(value, Symptom) or value in found:
                continue
            if unknown := set(value.of) - declared:
                raise CourseError(
                    f"{path}: {value.shows.__name__} is a symptom of {min(unknown)}, which no "
                    "grader declares. Correct the name, or drop an exercise by giving it 0 points."
                )
            found.append(value)
    return found


def declaration_problem(exercise: Exercise, declared: set[str]) -> str | None:
    if not exercise.grader.startswith("graders/test_"):
        return "would not be found by pytest. Give the file a name that starts with test_."
    if not exercise.checks and not isinstance(exercise, Marked):
        return "has no check, so anything would pass. Add a function under its @….check(data)."
    if not isinstance(exercise.points, int | float) or exercise.points < 0:
        return "needs a number of points, 0 or more."
    own_points = [check.points for check in exercise.checks if check.points is not None]
    rest = round(exercise.points - sum(own_points), 6)
    all_have_points = len(own_points) == len(exercise.checks)
    if own_points and exercise.points and (rest < 0 or (rest > 0 and all_have_points)):
        return (
            f"has {exercise.points} points, but its checks have {sum(own_points)}. Make them agree."
        )
    if isinstance(exercise, Variable) and not all(map(str.isidentifier, exercise.names)):
        return "is not the name of a variable. Give the names with names=[…]."
    if unknown := set(exercise.combines) - declared:
        return f"combines {', '.join(sorted(unknown))}, which no grader declares. Correct the name."
    if exercise.part_of and (exercise.points or exercise.part_of not in declared):
        return f"is part of {exercise.part_of}, which must be declared, and hold all the points."
    return None
