"""Grades the course's own files, as if a student had handed them in."""

from dataclasses import replace

from fitgrade.cases.recorded import Cases
from fitgrade.course.exercise import GIVEN, Varied
from fitgrade.course.folder import Course
from fitgrade.errors import CourseError, Unreadable
from fitgrade.files import Files
from fitgrade.judge.judge import Judge
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import choose


def as_audited(files: Files) -> Course:
    """With all its checks. To save time, those that it does not require get no varied data."""
    required, whole = Course(files).exercises, Course(files, with_all_checks=True)
    for exercise in (each for each in whole.exercises.values() if each.id not in required):
        exercise.checks = [
            replace(check, data=GIVEN) if isinstance(check.data, Varied) else check
            for check in exercise.checks
        ]
    return whole


def judge_of(
    course: Course, cases: Cases, files: Files, launcher: Launcher, only: list[str] | None = None
) -> Judge:
    try:
        work = choose(files, cases.wanted)
    except Unreadable as error:
        raise CourseError(f"{error} Correct the course's file.") from error
    return Judge(course, cases, work, launcher, Containment("if-available"), only=only)


def solutions_of(course: Course) -> dict[str, bytes]:
    return {path.removeprefix("reference/"): course.files[path] for path in course.solutions}
