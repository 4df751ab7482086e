"""`fitgrade audit`: whether a course is sound, before students find out."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain

from fitgrade.authoring.audited import Audited
from fitgrade.authoring.stubs import handed_out, stale_copies, stub_problems
from fitgrade.cases.draw import draw
from fitgrade.cases.recorded import Cases, Recording, Transcript
from fitgrade.cases.recording import failures_of_variant
from fitgrade.cases.reference import Reference
from fitgrade.course.exercise import Exercise, Function, Mistake
from fitgrade.course.folder import Course
from fitgrade.course.modules import MISTAKES
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.judge.attempt import Failure
from fitgrade.judge.variants import matching
from fitgrade.sandbox.launch import Launcher

_LOOSEN = "If it is right, loosen the check or narrow its data."
UNANSWERED = "not-started", "blocked", "unmarked"

Problems = list[tuple[str, str]]
"""Each one's exercise, or "" if it has none, and its text."""


@dataclass
class Finding:
    title: str  # what was checked
    problems: Problems
    advice: str = ""  # for the table's row of each exercise that has a problem


def findings(audited: Audited, seeds: int, pool: Executor) -> Iterator[Finding]:
    """On all but the mutants, each as soon as it is known."""
    course = audited.whole
    problems = [("", text) for text in stub_problems(course) + stale_copies(course)]
    yield Finding("The stubs match the reference, and their worked values hold", problems)

    redrawn = pool.submit(_redrawn, audited)
    cases = audited.cases
    earning = pool.submit(_earning_stubs, audited)
    is_fixed = all(isinstance(each, Tested | Marked) for each in audited.course.exercises.values())
    per_seed = [pool.submit(_right_answers, audited, n) for n in range(1 if is_fixed else seeds)]
    yield Finding("The stubs score 0", earning.result(), "Put its stub back.")

    problems = _unseeded(course, cases, Cases.load(redrawn.result(), "the cases"))
    title = "The reference gives the same answers every time"
    yield Finding(title, problems, "Give the solution a seed.")

    if cases.variations or cases.unmoved:
        problems = list(zip(cases.unmoved, cases.unmoved_problems(), strict=True))
        title = "Varied data moves every answer that is not GIVEN"
        yield Finding(title, problems, "A typed value passes: see above.")

    failures = chain.from_iterable(future.result() for future in per_seed)
    once_each = {text.partition(", on seed")[0]: (id, text) for id, text in failures}
    count = len(_alternatives(course))
    title = f"The reference keeps the laws, and it and {count} alternatives pass on {seeds} seeds"
    yield Finding(title, list(once_each.values()), "A right answer fails it: see above.")

    problems = [("", text) for text in _mistakes(course, cases, audited.launcher)]
    yield Finding(f"{len(course.mistakes)} named mistakes are caught and told apart", problems)


def _alternatives(course: Course) -> list[str]:
    folder = "reference/alternatives"
    return course.paths(f"{folder}/*.py") + course.paths(f"{folder}/*.ipynb")


def _earning_stubs(audited: Audited) -> Problems:
    course = audited.whole
    stubs = {path.removeprefix("exercises/"): data for path, data in handed_out(course).items()}
    with audited.judge(stubs) as judge:
        earned = [name for name in course.parts if judge.judge(name).verdict.score]
    return [(name, f"exercises/ earns points for {name}. Put its stub back.") for name in earned]


def _redrawn(audited: Audited) -> bytes:
    """The same cases on the given data, with other random numbers for the solution."""
    course, launcher = audited.whole, audited.launcher
    return draw(course, 0, mistakes=False, variations=0, launcher=launcher, reference_seed=1).dump()


def _unseeded(course: Course, cases: Cases, again: Cases) -> Problems:
    def on_given_data(recording: Recording) -> list[tuple[Transcript, Transcript]]:
        every = chain.from_iterable(recording.checks)
        return [(case.student, case.reference) for case in every if not case.variation]

    return [
        (
            id,
            f"The reference for {id} uses unseeded randomness: two runs of it differ, and so would "
            "two gradings. Give it a seed, as with random_state=0 or np.random.default_rng(0).",
        )
        for id, own in cases.exercises.items()
        if on_given_data(own) != on_given_data(again.exercises[id])
        and not getattr(course.exercises[id], "ignored", ())  # those columns always differ
    ]


def _right_answers(audited: Audited, seed: int) -> Problems:
    course, problems = audited.whole, []
    if seed:
        count = 2 if _alternatives(course) else 1  # the reference needs no spare variation
        audited.cases = draw(
            course, seed, mistakes=False, variations=count, launcher=audited.launcher
        )
    answers = {"reference/": audited.solutions}
    for path in _alternatives(course):
        answers[path] = {f"answer.{path.rpartition('.')[2]}": course.files[path]}
    for path, answer in answers.items():
        with audited.judge(answer) as judge:
            verdicts = {name: judge.judge(name).verdict for name in course.parts}
        # An alternative may answer only some exercises, but it must answer one.
        excused = ("unmarked",) if path == "reference/" else UNANSWERED
        problems += [
            (name, f"{path} fails {name}, on seed {seed}. {_LOOSEN}\n{verdict.message}")
            for name, verdict in verdicts.items()
            if verdict.status not in ("passed", *excused)
        ]
        if path != "reference/" and all(each.status in UNANSWERED for each in verdicts.values()):
            problems.append(("", f"{path} answers no exercise. Check its names, or remove it."))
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
        for index, problem in failures_of_variant(reference, exercise, trials, wrong)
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
