"""Finds, in the solutions, the file in which each answer belongs."""

import re

from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.errors import CourseError, Unreadable
from fitgrade.submission.definitions import Wanted, bindings_of, started
from fitgrade.submission.reading import read_code
from fitgrade.submission.statements import statements_of


def wanted_by(course: Course) -> Wanted:
    """All that is known before any case is recorded."""
    variables = course.variables
    needed = {
        name: exercise
        for exercise in course.exercises.values()
        if not isinstance(exercise, Marked | Tested)
        for name in variables.get(exercise.id, [exercise.name])
    }
    asked = Wanted(dict.fromkeys(needed, ""), variables=variables)
    homes: dict[str, str] = {}
    for path in course.solutions:
        try:
            bindings = bindings_of(statements_of(read_code(path, course.files[path])))
        except Unreadable as error:
            if not course.files[path].strip():
                continue
            raise CourseError(f"{error} Correct the course's file.") from error
        homes |= dict.fromkeys(started(bindings, asked), path.removeprefix("reference/"))
    for name, exercise in needed.items():
        if name not in homes and not exercise.combines:
            raise CourseError(
                f"{exercise.grader} grades {exercise.id}, but no file in reference/ "
                "defines it. Add the solution there, or correct the name."
            )
    homes = {name: homes[name] for name in needed if name in homes}
    names = "|".join(map(re.escape, homes)) or "(?!)"
    answer = re.compile(rf"(?m)^(def|class) +({names})\b".encode())
    given = [
        n for n, data in course.given.items() if not (n.endswith(".py") and answer.search(data))
    ]
    return Wanted(homes, variables=variables, given=given)
