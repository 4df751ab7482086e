"""`fitgrade audit`: whether a course is sound, before students find out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import cached_property, partial
from itertools import chain
from typing import Any

from fitgrade.authoring.overview import Row, rows_of
from fitgrade.authoring.stubs import handed_out, stale_copies, stub_problems
from fitgrade.authoring.survivors import MutantTrial, excuse, run_trials, survivors_shown, trials_of
from fitgrade.authoring.trying import as_audited, judge_of, solutions_of
from fitgrade.cases.draw import draw
from fitgrade.cases.recorded import Cases
from fitgrade.cases.recording import failures_of_variant
from fitgrade.cases.reference import Reference
from fitgrade.course.exercise import Exercise, Function, Mistake
from fitgrade.course.folder import Course
from fitgrade.course.modules import MISTAKES
from fitgrade.course.questions import Marked
from fitgrade.course.tested import Tested
from fitgrade.files import Files
from fitgrade.judge.attempt import Failure
from fitgrade.judge.variants import matching
from fitgrade.sandbox.launch import Launcher

_LOOSEN = "If it is right, loosen the check or narrow its data."
UNANSWERED = "not-started", "blocked", "unmarked"
Finding = tuple[str, list[str]]  # what was checked, and the problems found


class Audit:
    """It looks at every check, also at those that a question with tests does not yet require."""

    def __init__(self, course: Course, seeds: int, launcher: Launcher, pool: Executor) -> None:
        course.require_reference()
        self._course, self._whole = course, as_audited(course.files)
        self._seeds, self._launcher, self._pool = seeds, launcher, pool
        self._advice: dict[str, list[str]] = defaultdict(list)
        self.trials: list[MutantTrial] = []
        self.can_grade = True  # whether all is well, but perhaps for mutants that survive
        self.is_sound = False

    @cached_property
    def _cases(self) -> Cases:
        return draw(self._whole, 0, launcher=self._launcher)

    def findings(self) -> Iterator[Finding]:
        for title, problems in self._on_the_course():
            self.can_grade = self.can_grade and not problems
            yield title, problems
        title, survivors = self._on_mutants()
        self.is_sound = self.can_grade and not survivors
        yield title, survivors

    def rows(self) -> list[Row]:
        rows = rows_of(self._course, self._whole, self._cases, self.trials)
        for row in rows:
            row.advice[:0] = self._advice[row.question]
        return rows

    def _on_the_course(self) -> Iterator[Finding]:
        course, launcher, seeds = self._whole, self._launcher, self._seeds
        problems = stub_problems(course) + stale_copies(course)
        yield "The stubs match the reference, and their worked values hold", problems
        cases, dump = self._cases, self._cases.dump()
        stubs = self._pool.submit(_earning_stubs, course.files, dump, launcher)
        unseeded = self._pool.submit(_unseeded, course.files, dump, launcher)
        job = partial(_right_answers, course.files, dump, launcher)
        is_fixed = all(isinstance(e, Tested | Marked) for e in self._course.exercises.values())
        per_seed = _on_each(self._pool, job, range(1 if is_fixed else seeds))
        yield "The stubs score 0", self._noted(stubs.result(), "Put its stub back.")
        problems = self._noted(unseeded.result(), "Give the solution a seed.")
        yield "The reference gives the same answers every time", problems
        if cases.variations or cases.unmoved:
            unmoved = list(zip(cases.unmoved, cases.unmoved_problems(), strict=True))
            problems = self._noted(unmoved, "A typed value passes: see above.")
            yield "Varied data moves every answer that is not GIVEN", problems

        firsts = {
            (id, problem.partition(", on seed")[0]): problem for id, problem in chain(*per_seed)
        }
        failed = [(id, problem) for (id, _), problem in firsts.items()]
        count = len(_alternatives(course))
        yield (
            f"The reference keeps the laws, and it and {count} alternatives pass on {seeds} seeds",
            self._noted(failed, "A right answer fails it: see above."),
        )
        title = f"{len(course.mistakes)} named mistakes are caught and told apart"
        yield title, _mistakes(course, cases, launcher) if course.mistakes else []

    def _noted(self, problems: list[tuple[str, str]], advice: str) -> list[str]:
        for id, _ in problems:
            exercise = self._whole.exercises.get(id)
            self._advice[(exercise.part_of or exercise.name) if exercise else id].append(advice)
        return [problem for _, problem in problems]

    def _on_mutants(self) -> Finding:
        course, every = self._course, trials_of(self._course)
        job = partial(run_trials, course.files, self._cases.dump(), self._launcher)
        shares = [every[start::16] for start in range(min(16, len(every)))]
        done = {t.mutant: t for some in _on_each(self._pool, job, shares) for t in some}
        self.trials = [done[trial.mutant] for trial in every]
        excuse(course, self.trials)
        caught = sum(trial.is_caught for trial in self.trials)
        excused = sum(trial.is_equivalent for trial in self.trials)
        title = f"{caught} of {len(every)} mutants are caught, and {excused} are marked equivalent"
        return title, survivors_shown(self.trials)


def _on_each(
    pool: Executor, job: Callable[[Any], list[Any]], each: Iterable[Any]
) -> list[list[Any]]:
    # After an error, `pool.map` cancels futures, and Python 3.11 then hangs on the killed pool.
    futures = [pool.submit(job, argument) for argument in each]
    return [future.result() for future in futures]


def _within(folder: str, files: Files) -> dict[str, bytes]:
    return {path.removeprefix(f"{folder}/"): data for path, data in files.items()}


def _alternatives(course: Course) -> list[str]:
    folder = "reference/alternatives"
    return course.paths(f"{folder}/*.py") + course.paths(f"{folder}/*.ipynb")


def _opened(files: Files, dump: bytes) -> tuple[Course, Cases]:
    return as_audited(files), Cases.load(dump, "the cases")


def _earning_stubs(files: Files, dump: bytes, launcher: Launcher) -> list[tuple[str, str]]:
    """Like the next two, it gives each problem with the id of its exercise."""
    course, cases = _opened(files, dump)
    with judge_of(course, cases, _within("exercises", handed_out(course)), launcher) as judge:
        earned = [name for name in course.parts if judge.judge(name).verdict.score]
    return [(name, f"exercises/ earns points for {name}. Put its stub back.") for name in earned]


def _unseeded(files: Files, dump: bytes, launcher: Launcher) -> list[tuple[str, str]]:
    course, cases = _opened(files, dump)
    again = draw(course, cases.seed, mistakes=False, launcher=launcher, reference_seed=1)
    return [
        (
            id,
            f"The reference for {id} uses unseeded randomness: two runs of it differ, and so would "
            "two gradings. Give it a seed, as with random_state=0 or np.random.default_rng(0).",
        )
        for id, own in cases.exercises.items()
        if own.checks != again.exercises[id].checks
        and not getattr(course.exercises[id], "ignored", ())  # those columns always differ
    ]


def _right_answers(
    files: Files, dump: bytes, launcher: Launcher, seed: int
) -> list[tuple[str, str]]:
    (course, cases), problems = _opened(files, dump), []
    if seed != cases.seed:
        cases = draw(course, seed, mistakes=False, launcher=launcher)
    answers = {"reference/": solutions_of(course)}
    answers |= {p: {f"answer.{p.rpartition('.')[2]}": files[p]} for p in _alternatives(course)}
    for path, answer in answers.items():
        with judge_of(course, cases, answer, launcher) as judge:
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
