"""`fitgrade audit`: whether a course is sound, before students find out."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import msgspec

from fitgrade.authoring.mutants import Mutant, mutants
from fitgrade.authoring.stubs import stub_problems
from fitgrade.cases.draw import draw, missteps
from fitgrade.cases.recorded import Cases
from fitgrade.course.compare import Mismatch
from fitgrade.course.folder import Course
from fitgrade.course.modules import MISTAKES
from fitgrade.errors import CourseError, Unreadable
from fitgrade.files import Files, text
from fitgrade.judge.attempt import Failure
from fitgrade.judge.diagnose import matching
from fitgrade.judge.verdicts import Judge
from fitgrade.notebook.choose import choose
from fitgrade.run.launch import Launcher
from fitgrade.run.limits import Containment
from fitgrade.run.protocol import Error

EQUIVALENT = "reference/equivalent.toml"
Finding = tuple[str, list[str]]  # what was checked, and the problems found


class Equivalent(msgspec.Struct, forbid_unknown_fields=True):
    function: str
    now: str
    reason: str


class Equivalents(msgspec.Struct, forbid_unknown_fields=True):
    mutant: list[Equivalent] = []


def audit(course: Course, seeds: int, launcher: Launcher, pool: Executor) -> Iterator[Finding]:
    course.require_reference()
    yield "The stubs match the reference, and their worked values hold", stub_problems(course)
    cases = draw(course, 0)
    with _judge(course, cases, course.files_in("exercises"), launcher) as judge:
        earned = [name for name in course.parts if judge.verdict(name).score]
    yield (
        "The stubs score 0",
        [f"exercises/ earns points for {n}. Put its stub back." for n in earned],
    )

    count = len(course.paths("reference/alternatives/*.py"))
    per_seed = pool.map(partial(_right_answers, course.files, launcher), range(seeds))
    firsts = {problem.partition(", on seed")[0]: problem for found in per_seed for problem in found}
    title = f"The reference keeps the laws, and it and {count} alternatives pass on {seeds} seeds"
    yield title, list(firsts.values())

    yield (
        f"{len(course.mistakes)} named mistakes are caught and told apart",
        _mistakes(course, cases),
    )

    every = [
        m for path in course.paths("reference/*.py") for m in mutants(path, course.files[path])
    ]
    dropped = {id.partition(".")[0] for id in course.declared} - set(course.parts)
    every = [mutant for mutant in every if mutant.function not in dropped]
    test = partial(_survivors, course.files, cases.dump(), launcher)
    survivors = [m for some in pool.map(test, [every[i::16] for i in range(16)]) for m in some]
    excused, problems = _explain(course, sorted(survivors, key=every.index))
    caught = len(every) - len(survivors)
    yield (
        f"{caught} of {len(every)} mutants are caught, and {excused} are marked equivalent",
        problems,
    )


def _judge(course: Course, cases: Cases, files: Files, launcher: Launcher) -> Judge:
    try:
        return Judge(
            course, cases, choose(files, cases.homes), launcher, Containment("if-available")
        )
    except Unreadable as error:
        raise CourseError(f"{error} Correct the course's file.") from error


def _right_answers(files: Files, launcher: Launcher, seed: int) -> list[str]:
    course = Course(files)
    cases, problems = draw(course, seed, mistakes=False), []
    answers = {"reference/": course.files_in("reference")}
    answers |= {p: {"answer.py": files[p]} for p in course.paths("reference/alternatives/*.py")}
    for path, answer in answers.items():
        with _judge(course, cases, answer, launcher) as judge:
            verdicts = {name: judge.verdict(name) for name in course.parts}
        # An alternative may answer only some exercises, but it must answer one.
        excused = ("passed",) if path == "reference/" else ("passed", "not-started", "blocked")
        problems += [
            f"{path} fails {name}, on seed {seed}. If it is right, loosen the check or narrow its "
            f"data.\n{verdict.message}"
            for name, verdict in verdicts.items()
            if verdict.status not in excused
        ]
        if all(verdict.status in ("not-started", "blocked") for verdict in verdicts.values()):
            problems.append(f"{path} answers no exercise. Check its names, or remove it.")
    return problems


def _mistakes(course: Course, cases: Cases) -> list[str]:
    problems = [
        f"{MISTAKES}: {mistake.id} has no variant. Add one with .of(exercise, function)."
        for mistake in course.mistakes
        if not mistake.variants
    ]
    for mistake in course.mistakes:
        for id, wrong in (pair for pair in mistake.variants if pair[0] in course.exercises):
            exercise, recording = course.exercises[id], cases.exercises[id]
            failures = [
                Failure(index, check, case, None, _problem(error))
                for index, check, case, error in missteps(course, exercise, recording.checks, wrong)
            ]
            names = {found.mistake for found in matching(failures, recording.signatures)}
            where = f"{MISTAKES}: a variant of {mistake.id} on {id}"
            slips = ("NameError", "TypeError", "AttributeError")
            if len(failures) <= sum(check.may_miss for check in exercise.checks):
                problems.append(
                    f"{where} passes. Add data to {exercise.grader} on which it is wrong."
                )
            elif all(str(failure.seen).startswith(slips) for failure in failures):
                problems.append(f"{where} only raises {failures[0].seen}. Fix the variant.")
            elif mistake.id not in names:
                problems.append(f"{where} is undefined on most cases. Add data on which it is not.")
            elif others := ", ".join(sorted(names - {mistake.id})):
                problems.append(
                    f"{where} behaves like {others}. Add data that parts them, or merge them."
                )
    return problems


def _problem(error: Exception) -> Mismatch | Error:
    return error if isinstance(error, Mismatch) else Error(type(error).__name__, str(error))


def _survivors(files: Files, dump: bytes, launcher: Launcher, some: list[Mutant]) -> list[Mutant]:
    course, cases = Course(files), Cases.load(dump, "the cases")

    def survives(mutant: Mutant) -> bool:
        answer = {
            **course.files_in("reference"),
            mutant.path.removeprefix("reference/"): mutant.source,
        }
        # A mutant of an exercise must be caught by that exercise's own checks.
        exercises = course.parts.get(mutant.function) or course.exercises.values()
        with _judge(course, cases, answer, launcher) as judge:
            return all(judge.alone(exercise.id).passed for exercise in exercises)

    return [mutant for mutant in some if survives(mutant)]


def _explain(course: Course, survivors: list[Mutant]) -> tuple[int, list[str]]:
    try:
        marks = msgspec.toml.decode(text(course.files.get(EQUIVALENT, b"")), type=Equivalents)
    except msgspec.DecodeError as error:
        raise CourseError(f"{EQUIVALENT}: {error}. Give each function, now and reason.") from error
    excused = {(mark.function, mark.now) for mark in marks.mutant if mark.reason.strip()}
    problems = [
        f"{m.path}, line {m.line}: this mutant passes every check.\n- {m.was}\n+ {m.now}\n"
        f"Add a case that catches it. Or, if it is always right, say why in {EQUIVALENT}:\n"
        f'[[mutant]]\nfunction = "{m.function}"\nnow = {msgspec.json.encode(m.now).decode()}\n'
        'reason = ""'
        for m in survivors
        if (m.function, m.now) not in excused
    ]
    return len(survivors) - len(problems), problems
