"""Finds an assignment's notebooks and the files that go with them."""

import os
import re
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

import yaml

from fitgrade.authoring.importing.from_nbgrader import is_nbgrader, read_nbgrader
from fitgrade.authoring.importing.from_otter import is_otter, read_otter
from fitgrade.authoring.importing.from_plain import (
    is_solved,
    read_plain,
    read_script,
    solved_modules,
)
from fitgrade.authoring.importing.from_released import checked_ids, read_released
from fitgrade.authoring.importing.graders import identifier
from fitgrade.authoring.importing.ok_tests import tests_with
from fitgrade.authoring.importing.outside import Original
from fitgrade.authoring.secrecy import has_markers
from fitgrade.errors import Refusal, Unreadable
from fitgrade.files import MB, text
from fitgrade.submission.ipynb import Json, read_json

MOST_GIVEN = 1024 * MB
_WRITTEN = re.compile(
    r"""\b(?:to_(?:csv|json|pickle|excel|parquet)|save\w*)\(\s*["'](?:\./)?([^"'\n]+)["']"""
    r"""|\bopen\(\s*["'](?:\./)?([^"'\n]+)["'],\s*(?:mode=)?["']w"""
)


def read_assignment(source: Path, student: Path | None = None) -> list[Original]:
    """`student` is the blank copy of a released notebook, or a folder that holds it."""
    notebooks = [source] if source.is_file() else sorted(source.glob("[!.]*.ipynb"))
    if student:  # the two may lie in one folder
        notebooks = [path for path in notebooks if path == source or not path.samefile(student)]
    paths = notebooks or sorted(source.glob("[!.]*.py"))
    if not paths:
        below = next(source.glob("[!.]*/**/[!.]*.ipynb"), None)
        advice = f"such as {below.parent}" if below else "or the notebook itself"
        raise Refusal(f"{source} holds no notebook. Name the folder of one assignment, {advice}.")
    read = {path.name: None if path.suffix == ".py" else _read(path, student) for path in paths}
    originals = [original for original in read.values() if original]
    if not originals:
        return _read_plain(paths, student)
    _settle_points(originals)
    if not any(original.questions for original in originals):
        raise Refusal(
            f"{source} has the markup of {originals[0].tool}, but no question with a test or with "
            "points to be marked. Add one."
        )
    for name in (name for name, original in read.items() if not original):
        originals[0].notes.append(
            f"{name} has no markup, so it is left out. If students need it, copy it to exercises/."
        )
    _settle_ids(originals)
    for original in originals:
        _read_requirements(original, paths[0].parent)
    return originals


def _read_plain(paths: list[Path], student: Path | None) -> list[Original]:
    found: dict[str, Original] = {}
    for path in paths:
        blank = student / path.name if student and student.is_dir() else student
        if blank and not blank.exists() and paths[1:]:
            continue
        if blank and (not blank.exists() or (blank.suffix == ".py") != (path.suffix == ".py")):
            raise Refusal(f"{blank} is no blank copy of {path.name}. Give that with --student.")
        if path.suffix == ".py":
            original = read_script(path, blank)
        else:
            _require_python(notebook := _notebook(path), path)
            cells = _notebook(blank)["cells"] if blank else None
            original = read_plain(f"{(blank or path).stem}.ipynb", notebook["cells"], cells)
        modules = solved_modules(original, path.parent, blank and blank.parent)
        if is_solved(original) or modules:
            _read_requirements(original, path.parent)
            found |= {each.name: each for each in [original, *modules] if each.name not in found}
    if not found and student:
        raise Refusal(f"{paths[0]} is the same as the blank copy. Give a solved copy with --from.")
    if not found:
        raise Refusal(
            f"Nothing in {paths[0]} tells the answers from what students are given. Give their "
            "blank copy with --student, or put each answer between ### BEGIN SOLUTION and "
            "### END SOLUTION."
        )
    _settle_ids(list(found.values()))
    return list(found.values())


def _require_python(notebook: Json, path: Path) -> None:
    language = ((notebook.get("metadata") or {}).get("kernelspec") or {}).get("language")
    if not (language or "python").lower().startswith("python"):
        raise Refusal(f"{path.name} is in {language}, which cannot be carried over: only Python.")


def _notebook(path: Path) -> Json:
    try:
        return read_json(path.read_bytes(), path.name)
    except Unreadable as error:
        raise Refusal(f"{error} Give an .ipynb or a .py file.") from error
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _read(path: Path, student: Path | None) -> Original | None:
    notebook, name = _notebook(path), f"{path.stem}.ipynb"
    cells, metadata = notebook["cells"], notebook.get("metadata") or {}
    is_released = checked_ids(cells) or (metadata.get("otter") or {}).get("tests")
    if not is_otter(cells) and not is_released and not is_nbgrader(cells):
        return None
    _require_python(notebook, path)
    if is_otter(cells):
        return read_otter(name, cells)
    if not is_released:
        return read_nbgrader(path, cells)
    tests, blank = tests_with(path, notebook), None
    if student:
        student = student / path.name if student.is_dir() else student
        blank, name = _notebook(student), f"{student.stem}.ipynb"
        # A solved copy from autograder/ has the hidden tests too. Any other may have been edited.
        released = tests_with(student, blank)
        tests = released | {id: t for id, t in tests.items() if id not in released or _hides(t)}
    if not tests:
        raise Refusal(
            f"{path.name} checks {checked_ids(cells)[0]}, but holds no tests. Put the tests/ "
            "folder that was released with it beside it."
        )
    return read_released(name, cells, blank["cells"] if blank else None, tests)


def _hides(tests: object) -> bool:
    return bool(re.search(r"hidden\W{1,4}True", str(tests)))


def _settle_points(originals: list[Original]) -> None:
    """Tests without points are for practice. If all are so, they are what there is to grade."""
    questions = [question for original in originals for question in original.questions]
    if questions and not any(question.points for question in questions):
        originals[0].notes.append("No test has points, so each question has 1. See graders/.")
        for question in questions:
            question.points = 1
            for trial in question.trials:
                trial.points = None
    for original in originals:
        for block in list(original.blocks):
            if block.question and not block.question.points:
                original.notes.append(f"{block.question.id} has no points, so it is not graded.")
                block.question = None
                if not block.lines:
                    original.blocks.remove(block)


def _read_requirements(original: Original, root: Path) -> None:
    """From the files that it names, and from those that Otter looks for."""
    usual = [name for name in ("requirements.txt", "environment.yml") if (root / name).is_file()]
    for name in dict.fromkeys([*original.requirement_files, *usual]):
        try:
            content = text((root / name).read_bytes())
            is_conda = name.endswith((".yml", ".yaml"))
            listed = yaml.safe_load(content)["dependencies"] if is_conda else []
        except (OSError, yaml.YAMLError, KeyError, TypeError):
            original.losses.append(f"{name} cannot be read, so its packages are left out.")
            continue
        # Conda's names are not always pip's.
        unused = [each for each in listed if isinstance(each, str) and each != "pip"]
        for_pip = [
            line for each in listed if isinstance(each, dict) for line in each.get("pip", [])
        ]
        for line in for_pip if is_conda else content.splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            if line.startswith(("-", ".")):
                unused.append(line)
            elif line:
                original.requirements.append(line)
        if unused:
            original.notes.append(
                f"These lines of {name} have no effect: {', '.join(unused)}. What the solution "
                "imports is required all the same."
            )


def _settle_ids(originals: list[Original]) -> None:
    """An id is one question's in the whole course, and a dot in it would mean a method."""
    counts = Counter(q.id.replace(".", "_") for each in originals for q in each.questions)
    for original in originals:
        own = Counter(question.id.replace(".", "_") for question in original.questions)
        for question in original.questions:
            id = question.id.replace(".", "_")
            if own[id] > 1 or re.search(r"[\"'\\\n]", id):
                raise Refusal(f"{original.name}: the id {id} is used twice, or has a quote in it.")
            if counts[id] > 1:
                id = f"{identifier(Path(original.name).stem)}_{id}"
            if id != question.id.replace(".", "_"):
                original.notes.append(f"{question.id} in {original.name} is now named {id}.")
            question.id = id


def given_files(
    source: Path, originals: list[Original], student: Path | None = None
) -> dict[str, bytes]:
    """Those that Otter lists; all in nbgrader's folder; or those that a notebook names.

    The names of those that only hidden tests may read go to the `hidden_files` of an original.
    """
    paths: dict[str, Path] = {}
    for place in filter(None, [source, student]):
        root = (place.parent if place.is_file() else place).resolve()
        for original in originals:
            takes_all = place.is_dir() and original.tool == "nbgrader"
            for path in [root] if takes_all else _listed_by(original, root):
                found = [each for each in [path, *path.rglob("*")] if each.is_file()]
                paths |= {each.relative_to(root).as_posix(): each for each in found}
    made = [name.removeprefix("./") for each in originals for name in each.students_files]
    made += [original.name for original in originals]
    kept = {
        name: path
        for name, path in sorted(paths.items())
        if not re.search(r"(^|/)(\.|__pycache__|nbgrader_config\.py$)|\.ipynb$", name)
        and not any(fnmatch(part, each) for part in [name, *name.split("/")] for each in made)
    }
    if sum(path.stat().st_size for path in kept.values()) > MOST_GIVEN:
        raise Refusal(f"The files beside {source} are more than 1 GB. Move out what is not needed.")
    given = {name: path.read_bytes() for name, path in kept.items()}
    secret = [name for name, data in given.items() if has_markers(data)]
    originals[0].notes += [
        f"{name} has solutions or hidden tests, so it is left out." for name in secret
    ]
    given = {name: data for name, data in given.items() if name not in secret}
    _find_hidden_files(originals, given)
    return given


def _listed_by(original: Original, root: Path) -> list[Path]:
    if original.files is None:
        code = _text_of(original, hidden=False) + _text_of(original, hidden=True)
        # A solved copy lies beside what its solution has written.
        for match in _WRITTEN.finditer(code):
            if (match[1] or match[2]) not in _names_in(code[: match.start()]):
                original.students_files.append(match[1] or match[2])
        return _named_in(code, root)
    paths = []
    for name in original.files + original.hidden_files:
        path = Path(os.path.normpath(root / name))
        if path.exists() and path.is_relative_to(root):
            paths.append(path)
        else:
            original.losses.append(f"{name} is not in the notebook's folder, so it is left out.")
    return paths


def _named_in(code: str, root: Path) -> list[Path]:
    """The files that it names, those that its helpers name, and the data in a folder it names."""
    found: list[Path] = []
    waiting = [code]
    for each in waiting:
        named = [root / name for name in _names_in(each)]
        new = [path for path in named if path.is_file() and path not in found]
        waiting += [text(path.read_bytes()) for path in new if path.suffix == ".py"]
        folders = re.findall(r"""["'](?:\./)?(\w[\w-]*)(?:["'] *[,/)]|/["'{*])""", each)
        inside = [path for name in folders for path in root.glob(f"{name}/*.*")]
        found += new + [path for path in inside if path.suffix != ".py"]
    return found


def _find_hidden_files(originals: list[Original], given: dict[str, bytes]) -> None:
    """Those that Otter keeps for its autograder, and those that only a hidden test names."""
    public = "\n".join(_text_of(original, hidden=False) for original in originals)
    public += "\n".join(text(data) for name, data in given.items() if name.endswith(".py"))
    for original in originals:
        # Any mention counts, since a prompt may name a file, or code may put its path together.
        named = _names_in(_text_of(original, hidden=True))
        unseen = [name for name in named if Path(name).name.removesuffix(".py") not in public]
        listed = [os.path.normpath(name) for name in [*original.hidden_files, *unseen]]
        original.hidden_files = [
            name for name in given if any(Path(name).is_relative_to(each) for each in listed)
        ]


def _text_of(original: Original, hidden: bool) -> str:
    """Its hidden tests, or all the rest."""
    trials = [t for question in original.questions for t in question.trials if t.hidden == hidden]
    cells = [] if hidden else [block.source for block in original.blocks]
    return "\n".join([*cells, *(trial.source for trial in trials), ""])


def _names_in(code: str) -> set[str]:
    quoted = re.findall(r"""["'(](?:\./)?(\w[\w ./-]{0,150})(?=["')])""", code)
    modules = re.findall(r"(?m)^\s*(?:from|import)\s+(\w+)", code)
    return {name for name in quoted if ".." not in name} | {f"{each}.py" for each in modules}
