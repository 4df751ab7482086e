"""`fitgrade audit`, which also ends `fitgrade init --from`."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from fitgrade.authoring import against
from fitgrade.authoring.audit import Finding, findings
from fitgrade.authoring.audited import Audited
from fitgrade.authoring.mutants import mutants_of
from fitgrade.authoring.overview import overview
from fitgrade.authoring.survivors import run_mutants
from fitgrade.cases.draw import draw
from fitgrade.commands import workers
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal, Unreadable
from fitgrade.files import Files
from fitgrade.lms.roster import find_students
from fitgrade.reports.terminal import printable
from fitgrade.sandbox.launch import Launcher
from fitgrade.sandbox.limits import Containment


def audit_course(
    files: Files,
    seeds: int,
    jobs: int,
    launcher: Launcher,
    of_import: Mapping[str, list[str]] | None = None,
) -> bool:
    """Whether it is sound. With an import's advice, it is brief, and mutants may survive."""
    audited, is_sound = Audited(files, launcher), True
    advice = {question: list(lines) for question, lines in (of_import or {}).items()}
    with workers.local_pool(jobs) as pool:
        for finding in findings(audited, seeds, pool):
            is_sound = is_sound and not finding.problems
            if finding.problems or of_import is None:
                _print(finding)
            for id in (id for id, _ in finding.problems if id):
                exercise = audited.whole.exercises.get(id)
                question = (exercise.part_of or exercise.name) if exercise else id
                advice.setdefault(question, []).append(finding.advice)
        mutants = list(mutants_of(audited.course))
        survivors = run_mutants(audited, mutants, pool)
    if of_import is None:
        is_sound = is_sound and not survivors.problems
        _print(survivors)
    print(overview(audited, mutants, advice))
    return is_sound


def _print(finding: Finding) -> None:
    print(f"{'FAIL' if finding.problems else 'ok':<5}{finding.title}", flush=True)
    for _, text in finding.problems:
        print(printable(textwrap.indent(text, "     ")), end="\n\n", flush=True)


def audit_against(
    files: Files, paths: Sequence[Path], jobs: int, launcher: Launcher, containment: Containment
) -> None:
    course = Course(files, with_all_checks=True)
    hand_ins, unplaced = find_students(paths, course.files_in("exercises").keys())
    if not hand_ins:
        raise Refusal("\n".join(["No submission was found.", *unplaced]))
    cases = draw(course, 0, launcher=launcher).dump()
    job, outcomes = partial(against.outcome_of, files, cases, launcher, containment), []
    with workers.local_pool(jobs) as pool:
        for start in range(0, len(hand_ins), 4 * jobs):  # so that few are in memory at a time
            futures = []
            for hand_in in hand_ins[start : start + 4 * jobs]:
                try:
                    futures.append(pool.submit(job, hand_in.student, hand_in.read()[0]))
                except Unreadable as error:
                    outcomes.append(against.Outcome(hand_in.student, obstacle=str(error)))
            outcomes += [future.result() for future in futures]
    print(printable("\n".join([*against.report(course, outcomes), *unplaced])))
