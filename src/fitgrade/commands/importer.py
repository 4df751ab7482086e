"""`fitgrade init DIR --from PATH`: writes the course, and reports on every question."""

from collections.abc import Iterator
from pathlib import Path

from fitgrade import files
from fitgrade.authoring.generating.questions import Generated
from fitgrade.authoring.importing.assignment import read_assignment
from fitgrade.authoring.importing.conversion import convert, settings_for
from fitgrade.authoring.importing.given_files import given_files
from fitgrade.authoring.importing.original import OriginalFile
from fitgrade.authoring.importing.origins import needs_of
from fitgrade.commands.auditor import audit_course
from fitgrade.course.folder import SETTINGS
from fitgrade.errors import Refusal
from fitgrade.reports.terminal import one_line, printable
from fitgrade.sandbox.launch import core_count, fastest_launcher


def import_course(
    folder: Path, source: Path, student: Path | None = None, *, audits: bool = False
) -> bool:
    """Whether all of it was carried over, and the solution passes."""
    if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
        raise Refusal(f"{folder} is within {source}, which must stay as it is. Name another.")
    files.write_new_folder(folder, {})  # refuses before the work, not after it
    originals = read_assignment(source, student)
    given = given_files(source, originals, student)
    settings = settings_for((student or source).resolve().stem, originals, given)
    with fastest_launcher(settings) as launcher:
        course, generated = convert(originals, given, settings, launcher)
        is_compared = any(getattr(each, "is_compared", True) for each in generated.questions)
        if not is_compared and not any(original.questions for original in originals):
            raise Refusal("\n".join(_why_no_question(source, generated)))
        files.write_new_folder(folder, course)
        handed_out = sorted(name for name in given if f"exercises/{name}" in course)
        print(printable("\n".join(_report(originals, generated, handed_out))), flush=True)
        is_failing = any(test.failure for original in originals for test in original.tests)
        can_grade = not is_failing and not generated.lacks_answers
        if can_grade and audits:
            can_grade = audit_course(course, 1, core_count(), launcher, generated.advice)
    has_losses = any(original.losses for original in originals)
    if not can_grade:
        print(
            f"Wrote {folder}, but it cannot grade until the solution passes. Install what is "
            "missing or mend each FAIL, and import it again. Or give that question 0 points."
        )
        return False
    print(f"Wrote {folder}.{' See to what is LOST, or scores may differ.' if has_losses else ''}")
    if any(not original.is_plain for original in originals) and generated.questions:
        print("Its tests alone give the scores, until graders/course.toml sets require_checks.")
    if b"carry_forward" in course[SETTINGS]:
        print("Errors carry forward. For the other tool's scores, set carry_forward = false.")
    print("In it, `fitgrade audit --against SUBMISSIONS` tries the checks on earlier work.")
    return not has_losses


def _why_no_question(source: Path, generated: Generated) -> Iterator[str]:
    yield f"No answer in {source} can be graded."
    yield from generated.errors
    yield from (f"{id}: {' '.join(lines)}" for id, lines in generated.advice.items())
    yield "Leave a name open in the blank copy, as in `total = ...`, or call each function once."


def _report(originals: list[OriginalFile], generated: Generated, given: list[str]) -> Iterator[str]:
    for original in originals:
        total = f": {sum(question.points for question in original.questions):g} points"
        yield f"{original.name}, from {original.tool}{'' if original.is_plain else total}"
        yield from _on_tests(original)
        for name in original.hidden_files:
            yield f"  hidden  {name}: only hidden tests read it"
        yield from (f"  LOST    {loss}" for loss in original.losses)
        yield from (f"  note    {note}" for note in dict.fromkeys(original.notes))
    errors = generated.errors
    # A name that is not defined mostly follows from an earlier error.
    roots = errors[:1] + [error for error in errors[1:] if "NameError" not in error]
    label = "FAIL" if generated.lacks_answers else "note"
    yield from (f"  {label}    {one_line(error)[:200]}" for error in roots)
    if given:
        yield f"Students get these files too: {', '.join(given[:20])}{', …' if given[20:] else '.'}"


def _on_tests(original: OriginalFile) -> Iterator[str]:
    needs = needs_of(original)
    for question in original.questions:
        for number, test in enumerate(question.tests, 1):
            if test.failure not in ("", *(each.failure for each in question.tests[: number - 1])):
                yield f"  FAIL    {question.id}: The solution fails test {number}. {test.failure}"
            start = f"  note    {question.id}: Test {number}"
            if test.inside and not test.is_preview:
                yield f"{start} runs in the student's process, since {test.inside}."
            elif not (needs[test].taken or needs[test].inherited or test.is_preview):
                yield f"{start} uses nothing of the student's, so any work passes it."
