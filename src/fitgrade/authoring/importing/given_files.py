"""Finds the data and helpers that go with an assignment, and which of them students get."""

import os
import re
from fnmatch import fnmatch
from pathlib import Path

from fitgrade.authoring.importing.original import OriginalFile
from fitgrade.authoring.secrecy import has_markers
from fitgrade.course.preload import modules_imported_by
from fitgrade.errors import Refusal
from fitgrade.files import MB, text

MOST_GIVEN = 1024 * MB
_WRITTEN = re.compile(
    r"""\b(?:to_(?:csv|json|pickle|excel|parquet)|save\w*)\(\s*["'](?:\./)?([^"'\n]+)["']"""
    r"""|\bopen\(\s*["'](?:\./)?([^"'\n]+)["'],\s*(?:mode=)?["']w"""
)


def given_files(
    source: Path, originals: list[OriginalFile], student: Path | None = None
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


def _listed_by(original: OriginalFile, root: Path) -> list[Path]:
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


def _find_hidden_files(originals: list[OriginalFile], given: dict[str, bytes]) -> None:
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


def _text_of(original: OriginalFile, hidden: bool) -> str:
    """Its hidden tests, or all the rest."""
    tests = [test.source for test in original.tests if test.hidden == hidden]
    cells = [] if hidden else [block.source for block in original.blocks]
    return "\n".join([*cells, *tests, ""])


def _names_in(code: str) -> set[str]:
    quoted = re.findall(r"""["'(](?:\./)?(\w[\w ./-]{0,150})(?=["')])""", code)
    modules = {f"{name}.py" for name in modules_imported_by(code)}
    return {name for name in [*quoted, *modules] if ".." not in name}
