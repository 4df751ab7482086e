"""Which of a student's files hold their answers."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from fitgrade.course.folder import SETTINGS
from fitgrade.errors import Unreadable
from fitgrade.files import Files
from fitgrade.submission.cells import Cell
from fitgrade.submission.definitions import Kind, ParsedFile, Wanted
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.reading import MOST_CODE, read_code, read_notebook, read_script

COURSE_FOLDERS = "graders/", "reference/", "engine/", "tests/", "examples/", "benchmarks/"
SPARE_COPY = {"copy", "old", "older", "backup", "bak", "draft", "untitled", "template", "scratch"}
SPARE_COPY |= {"test", "tests", "notes", "tmp", "temp", "attempt", "lecture", "practice"}
_NOTEBOOK = re.compile(rb'(?s)\A.{0,4}\s*\{.*"(cells|worksheets)"\s*:')

Sources = dict[str, list[Cell]]


@dataclass
class Work:
    """A submission, ready to run."""

    files: Files
    sources: Sources = field(default_factory=dict)  # every file of code that can be read
    answers: list[str] = field(default_factory=list)  # the chosen files, best first
    notes: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    live: bool = False  # whether its notebook is the history of a running kernel


@dataclass
class _Candidate:
    name: str
    code: list[str]
    started: set[str]
    bound: set[str]  # those, and others that it may answer or nearly answers


def choose(files: Files, wanted: Wanted) -> Work:
    files = _without_course(files, wanted)
    notebooks, written, unreadable = _read_notebooks(files, wanted)
    others = {n: data for n, data in files.items() if n not in notebooks and n not in unreadable}
    scripts, more_unreadable = _read_scripts(written | others, wanted)
    unreadable |= more_unreadable
    if not notebooks and not scripts:
        listing = ", ".join(list(files)[:5]) or "nothing"
        raise Unreadable(
            " ".join(unreadable.values())
            or f"No notebook or .py file was handed in, only {listing}."
        )

    proper = [name for name in scripts if name in files and name.lower().endswith(".py")]
    work = Work(files, notebooks | scripts)
    candidates = {name: _candidate(name, cells, wanted) for name, cells in work.sources.items()}
    beside = [candidates[name] for name in notebooks]
    ahead = [name for name in proper if _beats_notebooks(candidates[name], beside, wanted)]
    # Jupyter runs neither notes nor what a cell only writes out, so those come last.
    ranks = (
        ahead,
        notebooks,
        [name for name in proper if name not in ahead],
        scripts.keys() - proper,
    )
    chosen: list[_Candidate] = []
    for names in ranks:
        picked, choices = _pick([candidates[name] for name in names], wanted.files)
        chosen += picked
        work.notes += choices
        work.attention += choices
    # An answer may also be made by code that its text does not show.
    written_in = sorted(notebooks, key=lambda name: wanted.is_untouched(notebooks[name]))
    work.answers = [candidate.name for candidate in chosen] or (written_in + proper)[:1]

    answered = {name for candidate in chosen for name in candidate.bound}
    for name, cause in unreadable.items():
        data = (written | others).get(name, files.get(name, b""))
        may_be_all = not answered and (data.strip() or name.lower().endswith(".ipynb"))
        # Grading the rest would give a zero for answers that may well be in there.
        if _mentioned(data, wanted) - answered or may_be_all:
            raise Unreadable(cause)
        if data.strip():
            work.notes.append(f"{cause} It was left out.")
    return work


def started_in(
    name: str, data: bytes, wanted: Wanted, is_scaffolding: Callable[[ast.stmt], bool]
) -> set[str]:
    """The exercises that a file answers. If it cannot be read: those that it seems to define."""
    try:
        cells = read_code(name, data)
    except Unreadable:
        return _mentioned(data, wanted)
    bindings = ParsedFile(cells, wanted).bindings
    return {
        name
        for name in wanted.file_by_name
        for binding in bindings.get(name, [])
        if binding.kind is Kind.OWN
        or (name in wanted.variable_names and binding.kind is not Kind.STUB)
        if not is_scaffolding(binding.node)
    }


def _read_notebooks(
    files: Files, wanted: Wanted
) -> tuple[Sources, dict[str, bytes], dict[str, str]]:
    """The notebooks, the files that they write, and why any other cannot be read."""
    notebooks, written, unreadable = {}, {}, {}
    for name, data in files.items():
        if not _is_notebook(name, data, wanted):
            continue
        try:
            cells, scripts = read_notebook(name, data)
        except Unreadable as error:
            unreadable[name] = str(error)
            continue
        if cells:
            notebooks[name] = cells
        elif not wanted.names and all_cells(data):  # its questions may all be written ones
            notebooks[name] = [Cell(name, 1, "", "", [])]
        else:
            unreadable[name] = f"{name} is empty: it has no code cells."
        for script, source in scripts.items():
            written[str(PurePosixPath(name).with_name(script))] = source
    return notebooks, written, unreadable


def _read_scripts(files: Files, wanted: Wanted) -> tuple[Sources, dict[str, str]]:
    names = [name for name, data in files.items() if _is_script(name, data, wanted)]
    if sum(len(files[name]) for name in names) > 2 * MOST_CODE:
        raise Unreadable(f"The .py files hold more than {2 * MOST_CODE:,} characters of code.")
    scripts, unreadable = {}, {}
    for name in names:
        try:
            scripts[name] = read_script(name, files[name])
        except Unreadable as error:
            unreadable[name] = str(error)
    return scripts, unreadable


def _without_course(files: Files, wanted: Wanted) -> dict[str, bytes]:
    """A student's copy of a course, at any depth, has the course's own files beside theirs."""
    roots = [name.removesuffix(SETTINGS) for name in files if name.endswith(SETTINGS)]
    folders = ("graders/", "reference/", *(root + f for root in roots for f in COURSE_FOLDERS))
    given = {PurePosixPath(name).name for name in wanted.given}
    return {
        name: data
        for name, data in files.items()
        if not name.startswith(folders) and PurePosixPath(name).name not in given
    }


def _is_notebook(name: str, data: bytes, wanted: Wanted) -> bool:
    if not name.lower().endswith(".ipynb"):
        return bool(_NOTEBOOK.match(data[:100_000]))
    return b'"cell' in data or not _mentioned(data, wanted)  # or else it is a renamed .py file


def _is_script(name: str, data: bytes, wanted: Wanted) -> bool:
    suffix = PurePosixPath(name.lower()).suffix
    return suffix == ".py" or (suffix in ("", ".txt", ".ipynb") and bool(_mentioned(data, wanted)))


def _mentioned(data: bytes, wanted: Wanted) -> set[str]:
    found = {name.decode() for name in re.findall(rb"\b(?:def|class) +(\w+)", data)}
    return found & set(wanted.file_by_name)


def _candidate(name: str, cells: list[Cell], wanted: Wanted) -> _Candidate:
    parsed = ParsedFile(cells, wanted)
    # In another letter case too, so that the student can be told of the near miss.
    spelt = {
        bound.lower()
        for bound, each in parsed.bindings.items()
        for binding in each
        if binding.kind is Kind.OWN
        or (bound in wanted.file_by_name and binding.kind is not Kind.STUB)
        if not parsed.is_handed_out(binding.statement)
    }
    bound = {each for each in wanted.file_by_name if each.lower() in spelt} | parsed.started
    return _Candidate(name, [cell.code for cell in cells], parsed.started, bound)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _beats_notebooks(script: _Candidate, notebooks: list[_Candidate], wanted: Wanted) -> bool:
    """One of the course's files does, unless it is put aside. Another must be no side piece."""
    path = PurePosixPath(script.name)
    own_folders = _words(str(path.parent)).difference(*(_words(each.name) for each in notebooks))
    if path.name in wanted.file_by_name.values() and SPARE_COPY.isdisjoint(own_folders):
        return True
    rivals = [notebook for notebook in notebooks if notebook.started & script.started]
    imports_it = re.compile(rf"(?m)^\s*(import|from) +[\w.]*\b{re.escape(path.stem)}\b")
    return not any(
        len(rival.started) > len(script.started)
        or any(map(imports_it.search, rival.code))
        or (_words(script.name) - _words(rival.name)) & SPARE_COPY
        for rival in rivals
    )


def _pick(
    candidates: list[_Candidate], course_files: set[str]
) -> tuple[list[_Candidate], list[str]]:
    """Best first: each file that starts an exercise which no better file has started."""

    def merit(candidate: _Candidate) -> tuple[object, ...]:
        name, words = candidate.name, _words(candidate.name)
        is_spare = not SPARE_COPY.isdisjoint(words)
        return (
            PurePosixPath(name).name in course_files and not is_spare,
            len(candidate.started),
            SPARE_COPY.isdisjoint(words - {"copy"}),  # Colab names all saved work "Copy of …"
            not is_spare,
            "final" in words,
            [int(number) for number in re.findall(r"\d{1,18}", name)],
            name,
        )

    def side_by_side(*pair: _Candidate) -> bool:
        """Two of the course's files are not rivals: each exercise has its own file."""
        return len({PurePosixPath(each.name).name for each in pair} & course_files) == 2

    chosen: list[_Candidate] = []
    choices = []
    for candidate in sorted(candidates, key=merit, reverse=True):
        betters = [better for better in chosen if not side_by_side(better, candidate)]
        if candidate.bound.difference(*(better.started for better in betters)):
            chosen.append(candidate)
        for better in betters:
            if better.started & candidate.started and better.code != candidate.code:
                both = f"{candidate.name} and {better.name}"
                choices.append(f"{both} answer the same exercises. {better.name} counts.")
                break
    return chosen, choices
