"""From one submission's bytes to its result. Any executor can run this."""

import traceback

from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course
from fitgrade.errors import NoSandbox, Unreadable
from fitgrade.files import Files
from fitgrade.judge.verdicts import Judge
from fitgrade.notebook.choose import choose
from fitgrade.results.record import Result, points
from fitgrade.run.launch import Launcher
from fitgrade.run.limits import Containment


def grade(
    student: str,
    files: Files,
    course: Course,
    cases: Cases,
    launcher: Launcher,
    containment: Containment,
) -> Result:
    try:
        work = choose(files, cases.homes)
        with Judge(course, cases, work, launcher, containment) as judge:
            verdicts = {name: judge.verdict(name) for name in course.parts}
    except NoSandbox:
        raise
    except Exception as error:
        return ungraded(student, course, error)
    result = Result(
        student=student,
        status="graded",
        score=points(sum(verdict.score for verdict in verdicts.values())),
        max_score=points(sum(course.points.values())),
        notes=work.notes + judge.session.notes,
        attention=list(work.attention),
        missing_packages=sorted(judge.session.missing | judge.lacking),
        protections=judge.session.protections,
        exercises=verdicts,
    )
    if all(v.status in ("not-started", "blocked") for v in verdicts.values()) and not result.score:
        result.attention.append("No exercise is started. Is this the right file?")
    if late := [name for name, verdict in verdicts.items() if verdict.status == "timed-out"]:
        result.attention.append(f"Timed out: {', '.join(late)}.")
    doubts = {
        "Fails, but is defined in another way too": judge.contested,
        "Passes only as it was written, before other code changed what it uses": judge.turned_back,
    }
    result.attention += [f"{why}: {', '.join(sorted(ids))}." for why, ids in doubts.items() if ids]
    if judge.lacking:
        cause = (
            f"An answer needs {', '.join(sorted(judge.lacking))}, which is neither installed on "
            "the grading machine nor handed in. Add it and grade again, or override the total."
        )
        result.status, result.score = "grader-fault", None
        result.notes.insert(0, cause)
        result.attention.insert(0, cause)
    return result


def ungraded(student: str, course: Course, error: BaseException) -> Result:
    """No score, never a zero: it needs a person."""
    theirs = isinstance(error, Unreadable)
    cause = str(error)
    if not theirs:
        frames = traceback.extract_tb(error.__traceback__)
        place = f" in {frames[-1].name}" if frames else ""
        cause = f"The grader failed, through no fault of the student: {error!r:.300}{place}."
    return Result(
        student=student,
        status="unreadable" if theirs else "grader-fault",
        score=None,
        max_score=points(sum(course.points.values())),
        notes=[cause],
        attention=[cause],
    )
