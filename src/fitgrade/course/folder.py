"""A course: a folder of exercises/, graders/ and either reference/ or recorded cases."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from fitgrade.course.disk import Disk
from fitgrade.course.exercise import Exercise, Function, Mistake
from fitgrade.course.modules import HIDDEN, MISTAKES, Modules, is_secret
from fitgrade.course.questions import Marked, Variable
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
    require_checks: bool | list[str] = False  # of all questions with fixed tests, or of these


class Course:
    def __init__(self, files: Files) -> None:
        self.files = files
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
        self.symptoms = self._symptoms()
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

    def _symptoms(self) -> list[Symptom]:
        found = []
        for path in self.paths("graders/*.py"):
            if is_secret(path):
                continue
            for value in vars(self._modules.load(path)).values():
                if not isinstance(value, Symptom) or value in found:
                    continue
                if unknown := set(value.of) - self.declared:
                    raise CourseError(
                        f"{path}: {value.shows.__name__} is a symptom of {min(unknown)}, which no "
                        "grader declares. Correct the name, or drop an exercise by giving it 0 "
                        "points."
                    )
                found.append(value)
        return found

    def _exercises(self) -> dict[str, Exercise]:
        found: dict[str, Exercise] = {}
        for path in self.paths("graders/*.py"):
            for value in () if is_secret(path) else vars(self._modules.load(path)).values():
                if isinstance(value, Mistake):
                    raise CourseError(f"{path} goes to students. Move {value.id} to {MISTAKES}.")
                if isinstance(value, Exercise):
                    value.grader = value.grader or path
                    if found.setdefault(value.id, value) is not value:
                        raise CourseError(f"{path} declares {value.id} again. Remove one.")
        for path in self.paths(f"{HIDDEN}*.py"):
            for value in vars(self._modules.load(path)).values():
                if isinstance(value, Exercise) and found.get(value.id) is not value:
                    raise CourseError(f"{path} is hidden. Declare {value.id} in a test_ file.")
        self.declared = set(found)
        for exercise in found.values():
            exercise.complete()
            if not self.has_reference:
                exercise.checks = [check for check in exercise.checks if not check.hidden]
            elif problem := _problem(exercise, self.declared):
                raise CourseError(f"{exercise.grader}: {exercise.id} {problem}")
        required = self.settings.require_checks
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


def _problem(exercise: Exercise, declared: set[str]) -> str | None:
    if not exercise.grader.startswith("graders/test_"):
        return "would not be found by pytest. Give the file a name that starts with test_."
    if not exercise.checks and not isinstance(exercise, Marked):
        return "has no check, so anything would pass. Add a function under its @….check(data)."
    if not isinstance(exercise.points, int | float) or exercise.points < 0:
        return "needs a number of points, 0 or more."
    own_points = [check.points for check in exercise.checks if check.points is not None]
    rest = round(exercise.points - sum(own_points), 6)
    if (
        own_points
        and exercise.points
        and (rest < 0 or (rest and own_points[len(exercise.checks) - 1 :]))
    ):
        return (
            f"has {exercise.points} points, but its checks have {sum(own_points)}. Make them agree."
        )
    if isinstance(exercise, Variable) and not all(map(str.isidentifier, exercise.names)):
        return "is not the name of a variable. Give the names with names=[…]."
    if unknown := set(exercise.combines) - declared:
        return f"combines {', '.join(sorted(unknown))}, which no grader declares. Correct the name."
    if exercise.part_of and (exercise.points or exercise.part_of not in declared):
        return f"is part of {exercise.part_of}, which must be declared, and hold all the points."
    return None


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
        return msgspec.toml.decode(text(files[SETTINGS]), type=Settings)
    except msgspec.DecodeError as error:
        raise CourseError(f"{SETTINGS}: {error}. See docs/authoring.md.") from error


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
