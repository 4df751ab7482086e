"""Finds an assignment's notebooks and the files that go with them."""

import os
import re
from collections import Counter
from pathlib import Path

from fitgrade.authoring.importing.from_nbgrader import is_nbgrader, read_nbgrader
from fitgrade.authoring.importing.from_otter import is_otter, read_otter
from fitgrade.authoring.importing.graders import identifier
from fitgrade.authoring.importing.outside import Original
from fitgrade.errors import Refusal, Unreadable
from fitgrade.files import MB
from fitgrade.submission.ipynb import read_json

MOST_GIVEN = 1024 * MB
_SECRET = re.compile(rb"BEGIN (SOLUTION|HIDDEN TESTS|TESTS)|# SOLUTION")  # as in a Jupytext copy


def read_assignment(source: Path) -> list[Original]:
    paths = [source] if source.is_file() else sorted(source.glob("[!.]*.ipynb"))
    read = {path.name: _read(path) for path in paths}
    originals = [original for original in read.values() if original]
    if not any(original.questions for original in originals):
        raise Refusal(
            f"{source} holds no graded question of nbgrader or Otter. Name the instructor's "
            "notebook, or the folder of one assignment, such as source/ps1."
        )
    for name in (name for name, original in read.items() if not original):
        originals[0].notes.append(
            f"{name} has no markup, so it is left out. If students need it, copy it to exercises/."
        )
    _settle_ids(originals)
    return originals


def _read(path: Path) -> Original | None:
    try:
        notebook = read_json(path.read_bytes(), path.name)
    except Unreadable as error:
        raise Refusal(f"{error} Only .ipynb files can be imported.") from error
    cells, metadata = notebook["cells"], notebook.get("metadata") or {}
    language = (metadata.get("kernelspec") or {}).get("language") or "python"
    if not is_otter(cells) and not is_nbgrader(cells):
        return None
    if not language.lower().startswith("python"):
        raise Refusal(f"{path.name} is in {language}, which cannot be carried over: only Python.")
    name = f"{path.stem}.ipynb"
    return read_otter(name, cells) if is_otter(cells) else read_nbgrader(name, cells)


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
            if id != question.id:
                original.notes.append(f"{question.id} in {original.name} is now named {id}.")
            question.id = id


def given_files(source: Path, originals: list[Original]) -> dict[str, bytes]:
    """Those that Otter lists; all in nbgrader's folder; or those that a lone notebook names."""
    root = (source.parent if source.is_file() else source).resolve()
    paths: list[Path] = []
    for original in originals:
        if original.files is None:
            paths += _named_by(original, root) if source.is_file() else [root]
        for name in original.files or []:
            path = Path(os.path.normpath(root / name))
            if path.exists() and path.is_relative_to(root):
                paths.append(path)
            elif not name.endswith("requirements.txt"):
                original.losses.append(
                    f"{name} is not in the notebook's folder, so it is left out."
                )
    every = {found for path in paths for found in [path, *path.rglob("*")] if found.is_file()}
    names = {path.relative_to(root).as_posix(): path for path in sorted(every)}
    kept = {n: p for n, p in names.items() if not re.search(r"(^|/)(\.|__pycache__)|\.ipynb$", n)}
    if sum(path.stat().st_size for path in kept.values()) > MOST_GIVEN:
        raise Refusal(f"The files beside {source} are more than 1 GB. Move out what is not needed.")
    given = {name: path.read_bytes() for name, path in kept.items()}
    secret = [name for name, data in given.items() if _SECRET.search(data)]
    originals[0].notes += [
        f"{name} has solutions or hidden tests, so it is left out." for name in secret
    ]
    return {name: data for name, data in given.items() if name not in secret}


def _named_by(original: Original, root: Path) -> list[Path]:
    text = "\n".join(block.source for block in original.blocks)
    quoted = re.findall(r"""["'(](?:\./)?(\w[\w ./-]{0,150})(?=["')])""", text)
    modules = re.findall(r"(?m)^\s*(?:from|import)\s+(\w+)", text)
    names = {*quoted, *(f"{module}.py" for module in modules)}
    return [root / name for name in names if ".." not in name and (root / name).is_file()]
