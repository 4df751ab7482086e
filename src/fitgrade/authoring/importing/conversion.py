"""Makes the course's files, and tries them: a test that fails in its own process moves inside."""

from pathlib import Path

import msgspec

from fitgrade.authoring import requirements
from fitgrade.authoring.generating.asked import Asked
from fitgrade.authoring.generating.questions import Generated, generate
from fitgrade.authoring.generating.writing import graders
from fitgrade.authoring.importing.graders import graders_of_tests, identifier
from fitgrade.authoring.importing.original import OriginalFile
from fitgrade.authoring.importing.origins import needs_of, why_inside
from fitgrade.authoring.importing.solved import find_prompts, solved_file, with_markers
from fitgrade.authoring.wheel import package_of
from fitgrade.cases.reference import Reference
from fitgrade.cases.settings import run_tests_on_solution, shortfall, tested_by_notebook
from fitgrade.cases.wanted import wanted_by
from fitgrade.course.folder import HIDDEN_FILES, SETTINGS, Course, Settings
from fitgrade.course.preload import libraries_imported_by
from fitgrade.errors import Refusal
from fitgrade.files import Files, text
from fitgrade.sandbox.launch import Launcher
from fitgrade.submission.mend import mend
from fitgrade.submission.solutions import without_solutions

REQUIRE_CHECKS = b"""
# With true, a question needs its checks in test_questions.py as well as its tests.
require_checks = false
"""

CARRY_FORWARD = b"""
# A question is not blamed for a wrong answer that it uses. With false, scores are the other tool's.
carry_forward = true
"""


def settings_for(title: str, originals: list[OriginalFile], given: Files) -> Settings:
    helpers = [text(data) for name, data in given.items() if name.endswith(".py")]
    code = "\n".join([*(original.code for original in originals), *helpers])
    tests = [test.source for original in originals for test in original.tests]
    listed = [line for original in originals for line in original.requirements]
    known = {*map(package_of, listed), *requirements.LIBRARIES}
    used = requirements.imported_packages("\n".join([code, *tests]))
    listed += [package for package in used if package not in known]
    needed = [each for each in dict.fromkeys(listed) if requirements.is_needed(each)]
    return Settings(title, needed, preload=libraries_imported_by(code))


def convert(
    originals: list[OriginalFile], given: Files, settings: Settings, launcher: Launcher
) -> tuple[Files, Generated]:
    """The course's files. Each test learns where it runs, and how the solution fares in it."""
    for original in originals:
        _require_importable(original)
    hidden = {name for original in originals for name in original.hidden_files}
    files = {f"exercises/{name}": data for name, data in given.items() if name not in hidden}
    files |= {f"{HIDDEN_FILES}{name}": given[name] for name in hidden}
    title, packages = map(msgspec.json.encode, [settings.title, settings.requirements])
    files[SETTINGS] = b"title = %b\nrequirements = %b\n" % (title, packages)
    generated = generate(originals, dict(files), launcher)
    variables = [each.name for each in generated.questions if isinstance(each, Asked)]
    for original in originals:
        find_prompts(original)
        # A notebook with no solution only uses the answers of its modules.
        folder, name = "reference" if original.is_solved else "exercises", original.name
        files[f"{folder}/{name}"] = solved_file(original)
        if original.script is not None and original.is_solved:
            marked = "\n".join(with_markers(original.blocks[0].lines, is_code=True))
            stubs = original.stubs or without_solutions("code", marked, variables, name)
            files[f"exercises/{name}"] = stubs.encode()
    if not originals[0].is_plain:
        files[SETTINGS] += CARRY_FORWARD if any(each.tests for each in originals) else b""
        files[SETTINGS] += REQUIRE_CHECKS if generated.questions else b""
        _add_tests(originals, files, launcher)
    return files | graders(generated.questions), generated


def _add_tests(originals: list[OriginalFile], files: dict[str, bytes], launcher: Launcher) -> None:
    code = "\n".join(original.code for original in originals)
    for original in originals:
        for test, needs in needs_of(original).items():
            test.inside = why_inside(needs, code)
    _write_and_try(originals, files, launcher)
    moved = [test for each in originals for test in each.tests if test.failure and not test.inside]
    for test in moved:
        test.inside = "the solution passes it only there"
    if moved:
        _write_and_try(originals, files, launcher)
    if moved_in_vain := [test for test in moved if test.failure]:
        for test in moved_in_vain:
            test.inside = ""
        _write_and_try(originals, files, launcher)


def _write_and_try(
    originals: list[OriginalFile], files: dict[str, bytes], launcher: Launcher
) -> None:
    for number, original in enumerate(originals, 1):
        stem = f"{number}_{identifier(Path(original.name).stem).removeprefix('q_')}"
        files |= graders_of_tests(original, stem) if original.questions else {}
    course = Course(dict(files))
    tests = {q.id: q.tests for each in originals for q in each.questions}
    with Reference(course, wanted_by(course), launcher) as reference, course.disk.among_given():
        for name, exercises in tested_by_notebook(course).items():
            taken = run_tests_on_solution(reference, name, exercises).outcomes
            for exercise in exercises:
                for fixed, test in zip(exercise.tests, tests[exercise.id], strict=True):
                    if fixed in taken:
                        test.failure = shortfall(exercise, taken[fixed]) or ""


def _require_importable(original: OriginalFile) -> None:
    """A line that does not parse would be left out, and the test would then ask for less."""
    for question in original.questions:
        for broken in (each for test in question.tests for each in mend(test.source)[2]):
            raise Refusal(
                f"{original.name}: a test of {question.id} is not Python 3 ({broken.error}, in "
                f"{broken.text.strip()[:60]!r}). Mend it."
            )
    if not original.is_solved and not original.is_plain:
        raise Refusal(f"{original.name} marks no solution. Import the instructor's copy.")
