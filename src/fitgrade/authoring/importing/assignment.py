"""Reads an assignment's notebooks, in whichever format they are."""

import re
from collections import Counter
from pathlib import Path

import yaml

from fitgrade.authoring.importing.from_nbgrader import is_nbgrader, read_nbgrader
from fitgrade.authoring.importing.from_otter import is_otter, read_otter
from fitgrade.authoring.importing.from_plain import read_plain, read_script, solved_modules
from fitgrade.authoring.importing.from_released import checked_ids, read_released
from fitgrade.authoring.importing.graders import identifier
from fitgrade.authoring.importing.ok_tests import tests_with
from fitgrade.authoring.importing.original import OriginalFile
from fitgrade.errors import Refusal, Unreadable
from fitgrade.files import text
from fitgrade.submission.ipynb import Json, read_json


def read_assignment(source: Path, student: Path | None = None) -> list[OriginalFile]:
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
    if originals:
        _settle_points(originals, source)
        originals[0].notes += [
            f"{name} has no markup, so it is left out. If students need it, copy it to exercises/."
            for name, original in read.items()
            if not original
        ]
    else:
        originals = _read_plain(paths, student)
    _settle_ids(originals)
    for original in originals:
        _read_requirements(original, paths[0].parent)
    return originals


def _read_plain(paths: list[Path], student: Path | None) -> list[OriginalFile]:
    found: dict[str, OriginalFile] = {}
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
        if original.is_solved or modules:
            found |= {each.name: each for each in [original, *modules] if each.name not in found}
    if not found and student:
        raise Refusal(f"{paths[0]} is the same as the blank copy. Give a solved copy with --from.")
    if not found:
        raise Refusal(
            f"Nothing in {paths[0]} tells the answers from what students are given. Give their "
            "blank copy with --student, or put each answer between ### BEGIN SOLUTION and "
            "### END SOLUTION."
        )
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


def _read(path: Path, student: Path | None) -> OriginalFile | None:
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
        hidden = {id: own for id, own in tests.items() if re.search(r"hidden\W{1,4}True", str(own))}
        tests = tests | tests_with(student, blank) | hidden
    if not tests:
        raise Refusal(
            f"{path.name} checks {checked_ids(cells)[0]}, but holds no tests. Put the tests/ "
            "folder that was released with it beside it."
        )
    return read_released(name, cells, blank["cells"] if blank else None, tests)


def _settle_points(originals: list[OriginalFile], source: Path) -> None:
    """Tests without points are for practice. If all are so, they are what there is to grade."""
    questions = [question for original in originals for question in original.questions]
    if not questions:
        raise Refusal(
            f"{source} has the markup of {originals[0].tool}, but no question with a test or with "
            "points to be marked. Add one."
        )
    if not any(question.points for question in questions):
        originals[0].notes.append("No test has points, so each question has 1. See graders/.")
        for question in questions:
            question.points = 1
            for test in question.tests:
                test.points = None
    for original in originals:
        for block in list(original.blocks):
            if block.question and not block.question.points:
                original.notes.append(f"{block.question.id} has no points, so it is not graded.")
                block.question = None
                if not block.lines:
                    original.blocks.remove(block)


def _read_requirements(original: OriginalFile, root: Path) -> None:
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


def _settle_ids(originals: list[OriginalFile]) -> None:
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
