"""From one submission's bytes to its result. Any executor can run this."""

import traceback
from collections.abc import Iterable

from fitgrade.cases.recorded import Cases
from fitgrade.course.folder import Course
from fitgrade.course.questions import Marked
from fitgrade.errors import NoSandbox, Unreadable
from fitgrade.files import Files
from fitgrade.judge.judge import Judge
from fitgrade.judge.verdicts import Judged
from fitgrade.judge.written import executed_notebook, notebooks_of
from fitgrade.results.record import Result, Verdict, points
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import choose

MOST_NOTES = 40


def grade(
    student: str,
    files: Files,
    course: Course,
    cases: Cases,
    launcher: Launcher,
    containment: Containment,
) -> Result:
    try:
        work = choose(files, cases.wanted)
        with Judge(course, cases, work, launcher, containment, repairs=True) as judge:
            marked = [e.id for e in course.exercises.values() if isinstance(e, Marked)]
            for_a_person = {name: judge.judge(name) for name in marked}
            written = [e.verdict.written for e in for_a_person.values() if e.verdict.written]
            executed = _run(judge, with_outputs=any(each.code_cells for each in written))
            judge.sessions.retire()
            judged = {name: for_a_person.get(name) or judge.judge(name) for name in course.parts}
            protections = judge.sessions.protections
    except NoSandbox:
        raise
    except Exception as error:
        return ungraded(student, course, error)
    verdicts = {name: each.verdict for name, each in judged.items()}
    result = Result(
        student=student,
        status="graded",
        score=None if written else points(sum(verdict.score for verdict in verdicts.values())),
        max_score=points(sum(course.points.values())),
        notes=work.notes + notes_on(judged.values()),
        attention=work.attention + _once(line for j in judged.values() for line in j.attention),
        missing_packages=sorted(
            _once(p[:100] for j in judged.values() for p in j.missing_packages)
        ),
        protections=protections,
        exercises=verdicts,
        executed=executed,
    )
    result.attention += _doubts_on_the_whole(verdicts)
    if obstacles := _once(line for each in judged.values() for line in each.obstacles):
        cause = " ".join(obstacles[:3])
        result.status, result.score = "grader-fault", None
        result.notes.insert(0, f"{cause} The score is held for the instructor.")
        result.attention.insert(
            0, f"{cause} Remove the cause and grade again, or override the total."
        )
    return result


def _run(judge: Judge, with_outputs: bool) -> str:
    """Makes all the runs that verdicts need. Returns the notebook that a marker reads, if asked."""
    judge.sessions.shown_file = notebooks_of(judge.work)[0] if with_outputs else ""
    for exercise in (each for each in judge.course.exercises.values() if each.checks):
        judge.credits.credit(exercise)
    if not with_outputs:
        return ""
    return executed_notebook(judge.work, judge.sessions.outputs(judge.runs.pauses))


def notes_on(judged: Iterable[Judged]) -> list[str]:
    return _once(note[:600] for each in judged for note in each.notes)


def _once(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(lines))[:MOST_NOTES]


def _doubts_on_the_whole(verdicts: dict[str, Verdict]) -> list[str]:
    parts = {
        f"{name}.{method}" if method else name: part
        for name, verdict in verdicts.items()
        for method, part in (verdict.methods or {"": verdict}).items()
    }
    doubts = []
    statuses = {part.status for part in parts.values()} - {"unmarked"}
    if statuses and statuses <= {"not-started", "blocked"}:
        doubts.append("No exercise is started. Is this the right file?")
    if late := [id for id, part in parts.items() if part.status == "timed-out"]:
        doubts.append(f"Timed out: {', '.join(late)}.")
    absent = {id for id, part in parts.items() if part.status == "not-started"}
    owing = [part for part in parts.values() if part.score and absent.intersection(part.causes)]
    owed, total = sum(part.score for part in owing), sum(part.score for part in parts.values())
    if 3 * owed > total:
        stood_in = sorted(absent.intersection(cause for part in owing for cause in part.causes))
        doubts.append(
            f"{points(owed)} of its {points(total)} points rest on exercises that were never "
            f"started: {', '.join(stood_in)}."
        )
    return doubts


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
