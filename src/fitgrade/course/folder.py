"""A course: a folder of exercises/, graders/ and either reference/ or recorded cases."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from fitgrade.course.declarations import declaration_problem, exercises_in, symptoms_in
from fitgrade.course.disk import Disk
from fitgrade.course.exercise import Exercise, Function, Mistake
from fitgrade.course.modules import MISTAKES, Modules
from fitgrade.course.preload import libraries_imported_by
from fitgrade.course.questions import Variable
from fitgrade.course.symptom import Symptom
from fitgrade.errors import CourseError
from fitgrade.files import Files, digest, text

FOLDERS = ("exercises", "graders", "reference")
SETTINGS = "graders/course.toml"
RECORDED = "graders/cases.bin"
HIDDEN_FILES = "graders/hidden_files/"  # data that only a run of hidden tests can read
PACKAGE = Path(__file__).resolve().parents[1]


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    title: str
    requirements: list[str] = []
    preload: list[str] = []
    warm_up: str = ""
    pass_mark: float = 100
    find_repairs: bool = True  # whether a wrong answer is searched for the line to look at
    carry_forward: bool = False  # between exercises with fixed tests; all others always do
    require_checks: bool | list[str] = False  # of all questions with fixed tests, or of these


class Course:
    def __init__(self, files: Files, *, with_all_checks: bool = False) -> None:
        """`with_all_checks` takes require_checks to be true, whatever the settings say."""
        self.files, self._with_all_checks = files, with_all_checks
        self.given = _given(files)
        self.hidden_files = {
            path.removeprefix(HIDDEN_FILES): data
            for path, data in files.items()
            if path.startswith(HIDDEN_FILES)
        }
        self.disk = Disk(self.given)
        self._modules = Modules(files, self.given, self.disk)
        self.settings = settings_in(files)
        self.solved_notebooks = self._solved_notebooks()
        self.solutions = self.paths("reference/*.py") + self.solved_notebooks
        self.has_reference = bool(self.solutions)
        self.exercises = self._exercises()
        self.symptoms = symptoms_in(self._modules, self.paths("graders/*.py"), self.declared)
        for exercise in self.exercises.values():
            exercise.symptoms = [s for s in self.symptoms if not s.of or exercise.id in s.of]
        self.parts: dict[str, list[Exercise]] = defaultdict(list)
        for exercise in self.exercises.values():
            if not exercise.part_of:
                self.parts[exercise.name].append(exercise)
        self.points = {name: sum(e.points for e in parts) for name, parts in self.parts.items()}

    @classmethod
    def read(cls, root: Path) -> "Course":
        return cls(files_of(root))

    def paths(self, pattern: str) -> list[str]:
        """The course's files that match a pattern, folder for folder."""
        return sorted(p for p in self.files if PurePosixPath("/", p).match(f"/{pattern}"))

    def variants_of(self, exercise: str) -> list[tuple[Mistake, Function]]:
        """Each wrong answer to it that has a name."""
        pairs = ((mistake, variant) for mistake in self.mistakes for variant in mistake.variants)
        return [(mistake, wrong) for mistake, (id, wrong) in pairs if id == exercise]

    def files_in(self, folder: str) -> Files:
        return {path.partition("/")[2]: self.files[path] for path in self.paths(f"{folder}/*")}

    @cached_property
    def grading_files(self) -> Files:
        """All that verdicts depend on."""
        return {
            path: data
            for path, data in self.files.items()
            if not path.startswith("exercises/") or path.partition("/")[2] in self.given
        }

    @cached_property
    def fingerprint(self) -> str:
        return digest({**self.grading_files, **engine_files()})

    def require_reference(self) -> None:
        if not self.has_reference:
            raise CourseError(
                "This is a handout: it has no reference/. Give the full course with --course, "
                "or leave this folder to use the bundled course."
            )

    @cached_property
    def reference(self) -> dict[str, Any]:
        """The functions and classes that reference/*.py define, by name."""
        modules = [self._modules.load(path) for path in self.paths("reference/*.py")]
        return {
            name: value
            for module in modules
            for name, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        }

    @property
    def variables(self) -> dict[str, list[str]]:
        """The names of each exercise that is answered by variables."""
        return {id: list(e.names) for id, e in self.exercises.items() if isinstance(e, Variable)}

    @cached_property
    def mistakes(self) -> list[Mistake]:
        if MISTAKES not in self.files:
            return []
        found = vars(self._modules.load(MISTAKES)).values()
        if any(isinstance(value, Symptom) and value not in self.symptoms for value in found):
            raise CourseError(
                f"{MISTAKES} declares a symptom, which a handout would lack. "
                "Move it to another file in graders/."
            )
        return [value for value in found if isinstance(value, Mistake)]

    def _solved_notebooks(self) -> list[str]:
        """Beside .py solutions, a notebook that marks none is only the author's notes."""
        notebooks = self.paths("reference/*.ipynb")
        if not self.paths("reference/*.py"):
            return notebooks
        return [path for path in notebooks if marks_solutions(self.files[path])]

    def _exercises(self) -> dict[str, Exercise]:
        """Those that count, with the checks that need no writing."""
        found = exercises_in(self._modules, self.paths("graders/*.py"))
        self.declared = set(found)
        for exercise in found.values():
            exercise.complete()
            if not self.has_reference:
                exercise.checks = [check for check in exercise.checks if not check.hidden]
            elif problem := declaration_problem(exercise, self.declared):
                raise CourseError(f"{exercise.grader}: {exercise.id} {problem}")
        required = self._with_all_checks or self.settings.require_checks
        if isinstance(required, bool):
            required = list(found) if required else []
        if unknown := set(required) - self.declared:
            raise CourseError(f"{SETTINGS}: no grader declares {min(unknown)}. Correct the name.")
        kept = {
            id: exercise
            for id, exercise in found.items()
            if all(found[needed].points for needed in (exercise.part_of or id, *exercise.combines))
            and exercise.part_of in ("", *required)
        }
        if not kept:
            raise CourseError("graders/ declares no Exercise with points. See docs/authoring.md.")
        return kept


def files_of(root: Path) -> Files:
    if not is_course(root):
        raise CourseError(
            f"{root} is not a course: it has no {SETTINGS}. `fitgrade init DIR` writes one."
        )
    paths = (p.relative_to(root) for folder in FOLDERS for p in (root / folder).rglob("*"))
    return {
        path.as_posix(): (root / path).read_bytes()
        for path in sorted(paths)
        if (root / path).is_file()
        and not any(part.startswith((".", "__pycache__")) for part in path.parts)
    }


def settings_in(files: Files) -> Settings:
    try:
        written = msgspec.toml.decode(text(files[SETTINGS]))
        settings = msgspec.convert(written, Settings)
    except msgspec.DecodeError as error:
        raise CourseError(f"{SETTINGS}: {error}. See docs/authoring.md.") from error
    if "preload" not in written:
        paths = (path for path in files if path.endswith((".py", ".ipynb")))
        code = (text(files[path]) for path in paths if not path.startswith("graders/"))
        settings.preload = libraries_imported_by("\n".join(code))
    return settings


def _given(files: Files) -> Files:
    """The data and helpers in exercises/: all but notebooks, and stubs that have a solution."""
    found = {p.partition("/")[2]: data for p, data in files.items() if p.startswith("exercises/")}
    return {
        name: data
        for name, data in found.items()
        if not name.endswith(".ipynb")
        and (not name.endswith(".py") or files.get(f"reference/{name}", data) == data)
    }


def marks_solutions(notebook: bytes) -> bool:
    return bool(re.search(rb"(?i)#\s*begin\s*solution", notebook))


def is_course(root: Path) -> bool:
    return (root / SETTINGS).is_file()


def bundled() -> Path:
    """The regression course: inside an installed package, or around a source checkout."""
    for root in (PACKAGE / "bundled", PACKAGE.parents[1]):
        if is_course(root):
            return root
    raise CourseError("This copy of fitgrade carries no course. Name one with --course.")


def engine_files() -> Files:
    """The package's own source, less the bundled course."""
    return {
        path.relative_to(PACKAGE).as_posix(): path.read_bytes()
        for path in sorted(PACKAGE.rglob("*"))
        if path.is_file() and not {"bundled", "__pycache__"} & set(path.relative_to(PACKAGE).parts)
    }
