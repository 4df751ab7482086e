"""`fitgrade audit`: whether a course is sound, before students find out."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any

import msgspec

from fitgrade.authoring.mutants import Mutant, mutants
from fitgrade.authoring.stubs import handed_out, stale_copies, stub_problems
from fitgrade.cases.draw import draw
from fitgrade.cases.recorded import Cases
from fitgrade.cases.recording import missteps
from fitgrade.cases.reference import Reference
from fitgrade.course.exercise import Exercise, Function, Mistake
from fitgrade.course.folder import Course
from fitgrade.course.modules import MISTAKES
from fitgrade.course.tested import Tested
from fitgrade.errors import CourseError, Unreadable
from fitgrade.files import Files, text
from fitgrade.judge.attempt import Failure
from fitgrade.judge.judge import Judge
from fitgrade.judge.variants import matching
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import choose

UNANSWERED = "not-started", "blocked", "unmarked"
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
    problems = stub_problems(course) + stale_copies(course)
    yield "The stubs match the reference, and their worked values hold", problems
    cases = draw(course, 0, launcher=launcher)
    yield "The stubs score 0", _earning_stubs(course, cases, launcher)
    yield "The reference gives the same answers every time", _unseeded(course, cases, launcher)
    if cases.variations or cases.unmoved:
        yield "Varied data moves every answer that is not GIVEN", cases.unmoved_problems()

    count = len(_alternatives(course))
    per_seed = _on_each(pool, partial(_right_answers, course.files, launcher), range(seeds))
    firsts = {problem.partition(", on seed")[0]: problem for found in per_seed for problem in found}
    title = f"The reference keeps the laws, and it and {count} alternatives pass on {seeds} seeds"
    yield title, list(firsts.values())

    title = f"{len(course.mistakes)} named mistakes are caught and told apart"
    yield title, _mistakes(course, cases, launcher)

    given = handed_out(course)
    every = [m for path in course.solutions for m in mutants(path, course.files[path], given)]
    dropped = {id.partition(".")[0] for id in course.declared} - set(course.parts)
    if any(isinstance(exercise, Tested) for exercise in course.exercises.values()):
        dropped = set()  # fixed tests may cover a function whose own check is turned off
    every = [mutant for mutant in every if mutant.function not in dropped]
    test = partial(_survivors, course.files, cases.dump(), launcher)
    survivors = [
        m for some in _on_each(pool, test, [every[i::16] for i in range(16)]) for m in some
    ]
    excused, problems = _explain(course, sorted(survivors, key=every.index))
    caught = len(every) - len(survivors)
    title = f"{caught} of {len(every)} mutants are caught, and {excused} are marked equivalent"
    yield title, problems


def _on_each(
    pool: Executor, job: Callable[[Any], list[Any]], each: Iterable[Any]
) -> list[list[Any]]:
    # After an error, `pool.map` cancels futures, and Python 3.11 then hangs on the killed pool.
    futures = [pool.submit(job, argument) for argument in each]
    return [future.result() for future in futures]


def _judge(course: Course, cases: Cases, files: Files, launcher: Launcher) -> Judge:
    try:
        work = choose(files, cases.wanted)
    except Unreadable as error:
        raise CourseError(f"{error} Correct the course's file.") from error
    return Judge(course, cases, work, launcher, Containment("if-available"))


def _within(folder: str, files: Files) -> dict[str, bytes]:
    return {path.removeprefix(f"{folder}/"): data for path, data in files.items()}


def _solutions(course: Course) -> dict[str, bytes]:
    return _within("reference", {path: course.files[path] for path in course.solutions})


def _alternatives(course: Course) -> list[str]:
    folder = "reference/alternatives"
    return course.paths(f"{folder}/*.py") + course.paths(f"{folder}/*.ipynb")


def _earning_stubs(course: Course, cases: Cases, launcher: Launcher) -> list[str]:
    with _judge(course, cases, _within("exercises", handed_out(course)), launcher) as judge:
        earned = [name for name in course.parts if judge.judge(name).verdict.score]
    return [f"exercises/ earns points for {name}. Put its stub back." for name in earned]


def _unseeded(course: Course, cases: Cases, launcher: Launcher) -> list[str]:
    again = draw(course, cases.seed, mistakes=False, launcher=launcher, luck=1)
    differing = [
        id for id, own in cases.exercises.items() if own.checks != again.exercises[id].checks
    ]
    if not differing:
        return []
    return [
        f"The reference for {differing[0]} uses unseeded randomness: two runs of it differ, and so "
        "would two gradings. Give it a seed, as with random_state=0 or np.random.default_rng(0)."
    ]


def _right_answers(files: Files, launcher: Launcher, seed: int) -> list[str]:
    course = Course(files)
    cases, problems = draw(course, seed, mistakes=False, launcher=launcher), []
    answers = {"reference/": _solutions(course)}
    answers |= {p: {f"answer.{p.rpartition('.')[2]}": files[p]} for p in _alternatives(course)}
    for path, answer in answers.items():
        with _judge(course, cases, answer, launcher) as judge:
            verdicts = {name: judge.judge(name).verdict for name in course.parts}
        # An alternative may answer only some exercises, but it must answer one.
        excused = ("unmarked",) if path == "reference/" else UNANSWERED
        problems += [
            f"{path} fails {name}, on seed {seed}. If it is right, loosen the check or narrow its "
            f"data.\n{verdict.message}"
            for name, verdict in verdicts.items()
            if verdict.status not in ("passed", *excused)
        ]
        if path != "reference/" and all(each.status in UNANSWERED for each in verdicts.values()):
            problems.append(f"{path} answers no exercise. Check its names, or remove it.")
    return problems


def _mistakes(course: Course, cases: Cases, launcher: Launcher) -> list[str]:
    problems = []
    with Reference(course, cases.wanted, launcher) as reference, course.disk.among_given():
        reference.variations = cases.variations
        for mistake in course.mistakes:
            if not mistake.variants:
                problems.append(
                    f"{MISTAKES}: {mistake.id} has no variant. Add .of(exercise, function)."
                )
            for id, wrong in (pair for pair in mistake.variants if pair[0] in course.exercises):
                if problem := _of_variant(reference, cases, course.exercises[id], mistake, wrong):
                    problems.append(f"{MISTAKES}: a variant of {mistake.id} on {id} {problem}")
    return problems


def _of_variant(
    reference: Reference, cases: Cases, exercise: Exercise, mistake: Mistake, wrong: Function
) -> str | None:
    trials = cases.trials(exercise)
    failures = [
        Failure(index, *trials[index], None, problem)
        for index, problem in missteps(reference, exercise, trials, wrong)
    ]
    names = {found.mistake for found in matching(reference.course, cases, exercise, failures)}
    slips = "NameError", "TypeError", "AttributeError"
    if len(failures) <= sum(check.may_miss for check in exercise.checks):
        return f"passes. Add data to {exercise.grader} on which it is wrong."
    if all(str(failure.seen).startswith(slips) for failure in failures):
        return f"only raises {failures[0].seen}. Fix the variant."
    if mistake.id not in names:
        return "is undefined on most cases. Add data on which it is not."
    if others := ", ".join(sorted(names - {mistake.id})):
        return f"behaves like {others}. Add data that parts them, or merge them."
    return None


def _survivors(files: Files, dump: bytes, launcher: Launcher, some: list[Mutant]) -> list[Mutant]:
    course, cases = Course(files), Cases.load(dump, "the cases")
    checked = [exercise for exercise in course.exercises.values() if exercise.checks]

    def survives(mutant: Mutant) -> bool:
        answer = _solutions(course) | _within("reference", {mutant.path: mutant.source})
        # A mutant of an exercise must be caught by that exercise's own checks.
        own = [e for e in checked if mutant.function in cases.variables.get(e.id, [e.name])]
        with _judge(course, cases, answer, launcher) as judge:
            return all(_passes_alone(judge, exercise) for exercise in own or checked)

    return [mutant for mutant in some if survives(mutant)]


def _passes_alone(judge: Judge, exercise: Exercise) -> bool:
    if isinstance(exercise, Tested):
        return judge.judge_part(exercise).verdict.status == "passed"
    return judge.credits.alone(exercise.id).passed


def _explain(course: Course, survivors: list[Mutant]) -> tuple[int, list[str]]:
    try:
        marks = msgspec.toml.decode(text(course.files.get(EQUIVALENT, b"")), type=Equivalents)
    except msgspec.DecodeError as error:
        raise CourseError(f"{EQUIVALENT}: {error}. Give each function, now and reason.") from error
    excused = {(mark.function, mark.now) for mark in marks.mutant if mark.reason.strip()}
    problems = [
        f"{m.place}: this mutant passes every check.\n- {m.was}\n+ {m.now}\n"
        f"Add a case that catches it. Or, if it is always right, say why in {EQUIVALENT}:\n"
        f'[[mutant]]\nfunction = "{m.function}"\nnow = {msgspec.json.encode(m.now).decode()}\n'
        'reason = ""'
        for m in survivors
        if (m.function, m.now) not in excused
    ]
    return len(survivors) - len(problems), problems
