"""Makes the course's files, and tries them: a test that fails in its own process moves inside."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from fitgrade.authoring import requirements
from fitgrade.authoring.generating.asked import Asked
from fitgrade.authoring.generating.questions import Generated, generate
from fitgrade.authoring.generating.writing import graders
from fitgrade.authoring.importing.from_plain import is_solved
from fitgrade.authoring.importing.graders import Graders, identifier
from fitgrade.authoring.importing.original import OriginalFile, OriginalTest, Question
from fitgrade.authoring.importing.origins import Needs, needs_of, why_inside
from fitgrade.authoring.importing.solved import (
    find_prompts,
    solved_file,
    solved_notebook,
    with_markers,
)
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


@dataclass
class Converted:
    files: dict[str, bytes]
    inside: dict[OriginalTest, str] = field(default_factory=dict)  # and why
    failing: dict[OriginalTest, str] = field(default_factory=dict)  # on the solution, and how
    idle: list[OriginalTest] = field(default_factory=list)  # that use nothing of the student's
    generated: Generated = field(default_factory=Generated)


def settings_for(title: str, originals: list[OriginalFile], given: Files) -> Settings:
    code = _code_of(originals)
    listed = [line for each in originals for line in each.requirements]
    helpers = [text(data) for name, data in given.items() if name.endswith(".py")]
    tests = [t.source for each in originals for q in each.questions for t in q.tests]
    known = {*map(package_of, listed), *requirements.LIBRARIES}
    used = requirements.imported_packages("\n".join([code, *helpers, *tests]))
    listed += [package for package in used if package not in known]
    return Settings(
        title=title,
        requirements=[each for each in dict.fromkeys(listed) if requirements.is_needed(each)],
        preload=libraries_imported_by("\n".join([code, *helpers])),
    )


class Conversion:
    def __init__(self, originals: list[OriginalFile], given: Files, settings: Settings) -> None:
        hidden = {name for original in originals for name in original.hidden_files}
        self._originals = originals
        self._given = {name: data for name, data in given.items() if name not in hidden}
        self._prompts: dict[Question, str] = {}
        self._files = {f"exercises/{name}": data for name, data in self._given.items()}
        self._files |= {f"{HIDDEN_FILES}{name}": given[name] for name in hidden}
        for original in originals:
            _require_python(original)
            is_marked = any(is_secret for block in original.blocks for _, is_secret in block.lines)
            if not is_marked and not original.is_plain:
                raise Refusal(f"{original.name} marks no solution. Import the instructor's copy.")
        fields = "title", "requirements"
        lines = (f"{f} = {msgspec.json.encode(getattr(settings, f)).decode()}\n" for f in fields)
        self._files[SETTINGS] = "".join(lines).encode()
        if any(question.tests for each in originals for question in each.questions):
            self._files[SETTINGS] += CARRY_FORWARD

    def convert(self, launcher: Launcher) -> Converted:
        generated = generate(self._originals, dict(self._files), launcher)
        for original in self._originals:
            self._add(original, generated)
        has_tests = not all(original.is_plain for original in self._originals)
        result = self._with_tests(launcher) if has_tests else Converted(self._files)
        result.files |= graders(generated.questions, self._prompts)
        if has_tests and generated.questions:
            result.files[SETTINGS] += REQUIRE_CHECKS
        result.generated = generated
        return result

    def _add(self, original: OriginalFile, generated: Generated) -> None:
        name = original.name
        if original.is_plain and not is_solved(original):  # it only uses the answers of its modules
            self._files[f"exercises/{name}"] = solved_notebook(original)
            return
        self._prompts |= find_prompts(original)
        self._files[f"reference/{name}"] = solved_file(original)
        if original.script is not None:
            variables = [each.name for each in generated.questions if isinstance(each, Asked)]
            marked = with_markers(original.blocks[0].lines, is_code=True)
            stubs = original.stubs or without_solutions("code", "\n".join(marked), variables, name)
            self._files[f"exercises/{name}"] = stubs.encode()

    def _with_tests(self, launcher: Launcher) -> Converted:
        inside: dict[OriginalTest, str] = {}
        for test, needs in self._all_needs(inside).items():
            if reason := why_inside(needs, _code_of(self._originals)):
                inside[test] = reason
        result = self._try(inside, launcher)
        if moved := [test for test in result.failing if test not in inside]:
            reason = "the solution passes it only there"
            again = self._try(inside | dict.fromkeys(moved, reason), launcher)
            if mended := [test for test in moved if test not in again.failing]:
                is_same = len(mended) == len(moved)
                inside |= dict.fromkeys(mended, reason)
                result = again if is_same else self._try(inside, launcher)
        for test, needs in self._all_needs(inside).items():
            if not (needs.taken or needs.inherited or test in inside or test.is_preview):
                result.idle.append(test)
        return result

    def _all_needs(self, inside: dict[OriginalTest, str]) -> dict[OriginalTest, Needs]:
        return {t: n for each in self._originals for t, n in needs_of(each, inside).items()}

    def _try(self, inside: dict[OriginalTest, str], launcher: Launcher) -> Converted:
        needs, result = self._all_needs(inside), Converted(dict(self._files), inside)
        for number, original in enumerate(self._originals, 1):
            stem = f"{number}_{identifier(Path(original.name).stem).removeprefix('q_')}"
            if original.questions:
                result.files |= Graders(original, stem, needs, inside, self._prompts).files()
        course = Course(result.files)
        tests = {q.id: q.tests for each in self._originals for q in each.questions}
        with Reference(course, wanted_by(course), launcher) as reference, course.disk.among_given():
            for name, exercises in tested_by_notebook(course).items():
                taken = run_tests_on_solution(reference, name, exercises).outcomes
                for exercise in exercises:
                    for fixed, test in zip(exercise.tests, tests[exercise.id], strict=True):
                        if fixed in taken and (cause := shortfall(exercise, taken[fixed])):
                            result.failing[test] = cause
        return result


def _code_of(originals: list[OriginalFile]) -> str:
    return "\n".join(b.source for each in originals for b in each.blocks if b.kind == "code")


def _require_python(original: OriginalFile) -> None:
    """A line that does not parse would be left out, and the test would then ask for less."""
    for question in original.questions:
        for broken in (each for test in question.tests for each in mend(test.source)[2]):
            raise Refusal(
                f"{original.name}: a test of {question.id} is not Python 3 ({broken.error}, in "
                f"{broken.text.strip()[:60]!r}). Mend it."
            )
