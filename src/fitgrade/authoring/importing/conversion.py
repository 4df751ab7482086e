"""Makes the course's files, and tries them: a test that fails on the judge's side moves inside."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from fitgrade.authoring import requirements
from fitgrade.authoring.importing.graders import Graders, identifier
from fitgrade.authoring.importing.origins import Needs, needs_of
from fitgrade.authoring.importing.outside import Original, Question, Trial
from fitgrade.authoring.importing.portable import LIBRARIES, why_inside
from fitgrade.authoring.importing.properties import properties
from fitgrade.authoring.importing.solved import find_prompts, solved_notebook
from fitgrade.authoring.wheel import package_of
from fitgrade.cases.homes import wanted_by
from fitgrade.cases.reference import Reference
from fitgrade.cases.remote import Observed
from fitgrade.cases.settings import rehearse, shortfall, tested_by_notebook
from fitgrade.course.folder import HIDDEN_FILES, SETTINGS, Course, Settings
from fitgrade.errors import Refusal
from fitgrade.files import Files, text
from fitgrade.sandbox.launch import Launcher
from fitgrade.submission.mend import mend


@dataclass
class Converted:
    files: dict[str, bytes]
    inside: dict[Trial, str] = field(default_factory=dict)  # and why
    failing: dict[Trial, str] = field(default_factory=dict)  # on the solution, and how
    idle: list[Trial] = field(default_factory=list)  # that use nothing of the student's
    without_property: list[str] = field(default_factory=list)


def settings_for(title: str, originals: list[Original], given: Files) -> Settings:
    code = _code_of(originals)
    listed = [line for each in originals for line in each.requirements]
    helpers = [text(data) for name, data in given.items() if name.endswith(".py")]
    tests = [t.source for each in originals for q in each.questions for t in q.trials]
    known = {*map(package_of, listed), *requirements.LIBRARIES}
    used = requirements.imported_packages("\n".join([code, *helpers, *tests]))
    listed += [package for package in used if package not in known]
    imported = set(re.findall(r"(?m)^(?:import|from) +([\w.]+)", code))
    slow = (LIBRARIES | {"matplotlib"}) - sys.stdlib_module_names - {"nose", "numpy"}
    return Settings(
        title=title,
        requirements=[each for each in dict.fromkeys(listed) if requirements.is_needed(each)],
        preload=sorted(module for module in imported if module.partition(".")[0] in slow),
    )


class Conversion:
    def __init__(self, originals: list[Original], given: Files, settings: Settings) -> None:
        hidden = {name for original in originals for name in original.hidden_files}
        self._originals = originals
        self._given = {name: data for name, data in given.items() if name not in hidden}
        self._prompts: dict[Question, str] = {}
        self._files = {f"exercises/{name}": data for name, data in self._given.items()}
        self._files |= {f"{HIDDEN_FILES}{name}": given[name] for name in hidden}
        for original in originals:
            _require_python(original)
            if not any(is_secret for block in original.blocks for _, is_secret in block.lines):
                raise Refusal(f"{original.name} marks no solution. Import the instructor's copy.")
            self._prompts |= find_prompts(original)
            self._files[f"reference/{original.name}"] = solved_notebook(original)
        fields = "title", "requirements", "preload"
        lines = (f"{f} = {msgspec.json.encode(getattr(settings, f)).decode()}\n" for f in fields)
        self._files[SETTINGS] = "".join(lines).encode()

    def convert(self, launcher: Launcher) -> Converted:
        inside: dict[Trial, str] = {}
        code = _code_of(self._originals)
        for trial, needs in self._all_needs(inside).items():
            if reason := why_inside([*needs.prelude, *needs.body], self._given, code):
                inside[trial] = reason
        result, seen = self._try(inside, launcher)
        if moved := [trial for trial in result.failing if trial not in inside]:
            reason = "the solution passes it only there"
            again, _ = self._try(inside | dict.fromkeys(moved, reason), launcher)
            if mended := [trial for trial in moved if trial not in again.failing]:
                is_same = len(mended) == len(moved)
                inside |= dict.fromkeys(mended, reason)
                result = again if is_same else self._try(inside, launcher)[0]
        for trial, needs in self._all_needs(inside).items():
            if not (needs.taken or needs.inherited or trial in inside or trial.is_preview):
                result.idle.append(trial)
        ids = {question.id for original in self._originals for question in original.questions}
        files, result.without_property = properties(seen, ids)
        result.files |= files
        return result

    def _all_needs(self, inside: dict[Trial, str]) -> dict[Trial, Needs]:
        return {t: n for each in self._originals for t, n in needs_of(each, inside).items()}

    def _try(
        self, inside: dict[Trial, str], launcher: Launcher
    ) -> tuple[Converted, list[tuple[Needs, Observed]]]:
        needs, result, seen = self._all_needs(inside), Converted(dict(self._files), inside), []
        for number, original in enumerate(self._originals, 1):
            stem = f"{number}_{identifier(Path(original.name).stem).removeprefix('q_')}"
            if original.questions:
                result.files |= Graders(original, stem, needs, inside, self._prompts).files()
        course = Course(result.files)
        trials = {q.id: q.trials for each in self._originals for q in each.questions}
        with Reference(course, wanted_by(course), launcher) as reference, course.disk.among_given():
            for name, exercises in tested_by_notebook(course).items():
                taken = rehearse(reference, name, exercises, observes=True).taken
                for exercise in exercises:
                    for test, trial in zip(exercise.tests, trials[exercise.id], strict=True):
                        if test in taken and (cause := shortfall(exercise, test, taken[test])):
                            result.failing[trial] = cause
                        elif test in taken:
                            seen.append((needs[trial], taken[test].observed or Observed()))
        return result, seen


def _code_of(originals: list[Original]) -> str:
    return "\n".join(b.source for each in originals for b in each.blocks if b.kind == "code")


def _require_python(original: Original) -> None:
    """A line that does not parse would be left out, and the test would then ask for less."""
    for question in original.questions:
        for broken in (each for trial in question.trials for each in mend(trial.source)[2]):
            raise Refusal(
                f"{original.name}: a test of {question.id} is not Python 3 ({broken.error}, in "
                f"{broken.text.strip()[:60]!r}). Mend it."
            )
