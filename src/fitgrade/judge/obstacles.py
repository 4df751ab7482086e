"""Tells a failure that is the student's from one that may be the grading machine's doing."""

from fitgrade.course.exercise import Exercise
from fitgrade.judge.attempt import Attempt, right_before_the_limit
from fitgrade.sandbox.process import Hindered
from fitgrade.sandbox.protocol import Error


def obstacle(exercise: Exercise, result: Attempt) -> str | None:
    """Why a failed answer cannot be given a score, if the cause is on our side."""
    errors = [*result.errors, *result.denials]
    for error in errors:
        if error.denial:
            where = f"In {(error.cause or error).place}" if error.label else "In the answer"
            return f"{exercise.id} could not be judged. {where}, {error.denial[:200]}."
    if isinstance(result.stopped, Hindered):
        return f"{exercise.id} could not be judged: it {result.stopped}."
    for error in errors:
        if error.missing and not imports_forbidden(exercise, error):
            return (
                f"{exercise.id} needs {error.missing[:100]}, which is neither installed on the "
                "grading machine nor handed in."
            )
    if result.definition.shell and lacking_file(result):
        return (
            f"{exercise.id} could not be judged. It lacks a file, and the sandbox denied the shell "
            f"line in {result.definition.shell[:200]}, which may have made it."
        )
    return None


def imports_forbidden(exercise: Exercise, error: Error) -> bool:
    return bool(error.missing) and f"{error.missing}.*" in exercise.forbid


def lacking_file(result: Attempt) -> Error | None:
    roots = [error.cause or error for error in result.errors] + result.troubles
    return next((error for error in roots if error.kind == "FileNotFoundError"), None)


def doubts(exercise: Exercise, result: Attempt) -> list[str]:
    """What the instructor should know of a failure that keeps its score."""
    found = []
    if error := next((each for each in result.errors + result.troubles if each.version), None):
        found.append(
            f"{exercise.id} fails with an error that another version of a library may not raise. "
            f"The grading machine has {error.version[:60]}."
        )
    if any("MemoryError" in (error.kind, *error.bases) for error in result.errors):
        found.append(f"{exercise.id} met the limit on memory.")
    if count := right_before_the_limit(result.failures):
        found.append(
            f"{exercise.id} was right on {count} cases, and then {result.stopped}. If it is only "
            "slow, raise that limit and grade again."
        )
    if error := lacking_file(result):
        found.append(f"{exercise.id} needs a file that was not handed in ({error.place}).")
    if result.definition.rivals:
        found.append(f"Fails, but is defined in another way too: {exercise.name}.")
    return found
