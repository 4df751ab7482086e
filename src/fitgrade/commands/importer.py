"""`fitgrade init DIR --from PATH`: writes the course, and reports on every question."""

from collections.abc import Iterator
from pathlib import Path

from fitgrade import files
from fitgrade.authoring.importing.conversion import Conversion, Converted, settings_for
from fitgrade.authoring.importing.gathering import given_files, read_assignment
from fitgrade.authoring.importing.outside import Original, Question
from fitgrade.errors import Refusal
from fitgrade.reports.terminal import printable
from fitgrade.sandbox.launch import fastest_launcher


def import_course(folder: Path, source: Path, student: Path | None = None) -> bool:
    """Whether all of it was carried over, and the solution passes."""
    if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
        raise Refusal(f"{folder} is within {source}, which must stay as it is. Name another.")
    files.write_new_folder(folder, {})  # refuses before the work, not after it
    originals = read_assignment(source, student)
    given = given_files(source, originals, student)
    settings = settings_for(source.resolve().stem, originals, given)
    conversion = Conversion(originals, given, settings)
    with fastest_launcher(settings) as launcher:
        converted = conversion.convert(launcher)
    files.write_new_folder(folder, converted.files)
    handed_out = sorted(name for name in given if f"exercises/{name}" in converted.files)
    print(printable("\n".join(_report(originals, converted, handed_out))))
    is_whole = not converted.failing and not any(original.losses for original in originals)
    if converted.failing:
        print(
            f"Wrote {folder}, but it cannot grade until the solution passes. Install what is "
            "missing, or mend each FAIL in reference/ or graders/, or give it 0 points."
        )
    else:
        remedy = "" if is_whole else "See to what is LOST, or scores may differ. "
        print(f"Wrote {folder}. {remedy}`fitgrade audit` in it shows what its tests would miss.")
    return is_whole


def _report(originals: list[Original], converted: Converted, given: list[str]) -> Iterator[str]:
    for original in originals:
        total = sum(question.points for question in original.questions)
        yield f"{original.name}, from {original.tool}: {total:g} points"
        for question in original.questions:
            yield from _on_question(question, converted)
        yield from (
            f"  hidden  {name}: only hidden tests read it" for name in original.hidden_files
        )
        yield from (f"  LOST    {loss}" for loss in original.losses)
        yield from (f"  note    {note}" for note in original.notes)
    if given:
        yield f"Students get these files too: {', '.join(given[:20])}{', …' if given[20:] else '.'}"
    if "graders/test_properties.py" in converted.files:
        yield "graders/test_properties.py has better checks. Give one points to turn it on."
    if converted.without_property:
        names = ", ".join(converted.without_property)
        yield f"No better check is ready for these, for lack of plain examples: {names}."


def _on_question(question: Question, converted: Converted) -> Iterator[str]:
    start, trials = f"{question.id} ({question.points:g})", question.trials
    if not trials:
        yield f"  marked  {start}: by a person, in `fitgrade review`"
        return
    hidden = sum(trial.hidden for trial in trials)
    status = "FAIL" if any(trial in converted.failing for trial in trials) else "ok"
    yield f"  {status:<8}{start}: tests: {len(trials) - hidden} public, {hidden} hidden"
    for number, trial in enumerate(trials, 1):
        if trial in converted.failing:
            yield f"{'':10}The solution fails test {number}. {converted.failing[trial]}"
        if trial in converted.idle:
            yield f"{'':10}Test {number} uses nothing of the student's, so any work passes it."
        if trial in converted.inside and not trial.is_preview:
            reason = converted.inside[trial]
            yield f"{'':10}Test {number} runs in the student's process, since {reason}."
