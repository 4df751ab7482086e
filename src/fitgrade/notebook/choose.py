"""Which of a student's files hold their answers."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from fitgrade.course.folder import SETTINGS
from fitgrade.errors import Unreadable
from fitgrade.files import Files
from fitgrade.notebook.cells import MOST_CODE, Cell, read_notebook, read_script

COURSE_FOLDERS = "graders/", "reference/", "engine/", "tests/", "examples/", "benchmarks/"
_NOTEBOOK = re.compile(rb'(?s)\A.{0,4}\s*\{.*"(cells|worksheets)"\s*:')
_SPARE_COPY = re.compile(r"copy|old|backup|bak\b|draft|untitled|template|scratch", re.IGNORECASE)


@dataclass
class Work:
    """A submission, ready to run."""

    files: Files
    cells: list[Cell] = field(default_factory=list)  # of the chosen notebooks
    scripts: dict[str, Cell] = field(default_factory=dict)  # every .py file that can be read
    answers: list[str] = field(default_factory=list)  # the chosen scripts, best first
    live: bytes | None = None  # in place of cells: a running notebook's definitions
    notes: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)


@dataclass
class _Candidate:
    name: str
    cells: list[Cell]
    defined: set[str]  # exercises that it has started
    bound: set[str]  # those, and others to whose names it gives some value


def choose(files: Files, homes: Mapping[str, str]) -> Work:
    """`homes` has each name that the course asks for, and the file where it belongs."""
    files = _without_course(files)
    notebooks, scripts, unreadable = {}, {}, {}
    for name, data in list(files.items()):
        if _is_notebook(name, data, homes):
            try:
                cells, written = read_notebook(name, data)
                if not (cells := _without_prose(cells, homes)):
                    raise Unreadable(f"{name} is empty: it has no code cells.")
            except Unreadable as error:
                unreadable[name] = str(error)
                continue
            notebooks[name] = cells
            for path, source in written.items():
                files.setdefault(str(PurePosixPath(name).with_name(path)), source)
    names = [n for n in files if n not in notebooks and n not in unreadable]
    names = [n for n in names if _is_script(n, files[n], homes)]
    if sum(len(files[name]) for name in names) > 2 * MOST_CODE:
        raise Unreadable(f"The .py files hold more than {2 * MOST_CODE:,} characters of code.")
    for name in names:
        try:
            scripts[name] = read_script(name, files[name])
        except Unreadable as error:
            unreadable[name] = str(error)
    if not notebooks and not scripts:
        listing = ", ".join(list(files)[:5]) or "nothing"
        raise Unreadable(
            " ".join(unreadable.values())
            or f"No notebook or .py file was handed in, only {listing}."
        )

    work = Work(files, scripts={name: cells[0] for name, cells in scripts.items()})
    chosen_scripts = _pick(scripts, homes, work)
    chosen_notebooks = _pick(notebooks, homes, work)
    work.answers = [candidate.name for candidate in chosen_scripts]
    work.cells = [cell for candidate in reversed(chosen_notebooks) for cell in candidate.cells]
    started = {name for c in chosen_scripts + chosen_notebooks for name in c.bound}
    for name, cause in unreadable.items():
        lost = _mentioned(files[name], homes) - started
        # Grading the rest would give a zero for answers that may well be in there.
        if lost or (not started and (files[name].strip() or name.lower().endswith(".ipynb"))):
            raise Unreadable(cause)
        if files[name].strip():
            work.notes.append(f"{cause} It was left out.")
    return work


def started_in(name: str, data: bytes, homes: Mapping[str, str]) -> set[str]:
    """The exercises that a file answers. If it cannot be read: those that it seems to define."""
    try:
        notebook = name.lower().endswith(".ipynb")
        cells = read_notebook(name, data)[0] if notebook else read_script(name, data)
    except Unreadable:
        return _mentioned(data, homes)
    return _candidate(name, _without_prose(cells, homes), homes, set()).defined


def _without_prose(cells: list[Cell], homes: Mapping[str, str]) -> list[Cell]:
    """One key press makes an answer Markdown. But drafts are put aside that way too."""

    def names(cell: Cell) -> set[str]:
        broken = {b.defines.partition(".")[0] for b in cell.broken if b.defines}
        return broken | {name for name, _ in _bindings(cell.tree.body, set())}

    def imports(cell: Cell) -> set[str]:
        nodes = ast.walk(cell.tree)
        return {ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)}

    code = [cell for cell in cells if not cell.stray]
    if len(code) == len(cells):
        return cells
    taken, imported = set().union(*map(names, code)), set().union(*map(imports, code))

    def is_answer(cell: Cell) -> bool:
        fills_gap = not names(cell).isdisjoint(homes) and names(cell).isdisjoint(taken)
        return fills_gap and not cell.broken and imports(cell) <= imported

    return [cell for cell in cells if not cell.stray or is_answer(cell)]


def _without_course(files: Files) -> dict[str, bytes]:
    """A student's copy of a course, at any depth, has the course's own code beside theirs."""
    roots = [name.removesuffix(SETTINGS) for name in files if name.endswith(SETTINGS)]
    folders = ("graders/", "reference/", *(root + f for root in roots for f in COURSE_FOLDERS))
    return {name: data for name, data in files.items() if not name.startswith(folders)}


def _is_notebook(name: str, data: bytes, homes: Mapping[str, str]) -> bool:
    if not name.lower().endswith(".ipynb"):
        return bool(_NOTEBOOK.match(data[:100_000]))
    return b'"cell' in data or not _mentioned(data, homes)  # or else it is a renamed .py file


def _is_script(name: str, data: bytes, homes: Mapping[str, str]) -> bool:
    suffix = PurePosixPath(name.lower()).suffix
    return suffix == ".py" or (suffix in ("", ".txt", ".ipynb") and bool(_mentioned(data, homes)))


def _mentioned(data: bytes, homes: Mapping[str, str]) -> set[str]:
    return {name.decode() for name in re.findall(rb"\b(?:def|class) +(\w+)", data)} & set(homes)


def _pick(found: dict[str, list[Cell]], homes: Mapping[str, str], work: Work) -> list[_Candidate]:
    """Best first: each file that starts an exercise which no better file has started."""
    local = {PurePosixPath(name).stem for name in work.scripts}
    candidates = [_candidate(name, cells, homes, local) for name, cells in found.items()]

    def merit(candidate: _Candidate) -> tuple[object, ...]:
        name = candidate.name
        return (
            PurePosixPath(name).name in homes.values() and not _SPARE_COPY.search(name),
            len(candidate.defined),
            not _SPARE_COPY.search(name),
            "final" in name.lower(),
            [int(number) for number in re.findall(r"\d{1,18}", name)],
            name,
        )

    def side_by_side(*pair: _Candidate) -> bool:
        """Two of the course's files are not rivals: each exercise has its home."""
        return len({PurePosixPath(each.name).name for each in pair} & set(homes.values())) == 2

    chosen: list[_Candidate] = []
    for candidate in sorted(candidates, key=merit, reverse=True):
        betters = [better for better in chosen if not side_by_side(better, candidate)]
        covered = {name for better in betters for name in better.defined}
        if candidate.bound - covered:
            chosen.append(candidate)
        rivals = [
            better.name
            for better in betters
            if better.defined & candidate.defined and _code(better) != _code(candidate)
        ]
        if rivals:
            choice = (
                f"{candidate.name} and {rivals[0]} answer the same exercises. {rivals[0]} counts."
            )
            work.notes.append(choice)
            work.attention.append(choice)
    return chosen


def _candidate(
    name: str, cells: list[Cell], homes: Mapping[str, str], local: set[str]
) -> _Candidate:
    bindings = [pair for cell in cells for pair in _bindings(cell.tree.body, local)]
    bindings += [(b.defines.partition(".")[0], True) for c in cells for b in c.broken if b.defines]
    defined = {bound for bound, certain in bindings if certain} & set(homes)
    # In another letter case too, so that the student can be told of the near miss.
    spelt = {bound.lower() for bound, certain in bindings if certain or bound in homes}
    return _Candidate(name, cells, defined, {home for home in homes if home.lower() in spelt})


def _code(candidate: _Candidate) -> list[str]:
    return [cell.code for cell in candidate.cells]


def _bindings(body: list[ast.stmt], local: set[str]) -> Iterator[tuple[str, bool]]:
    """Each name that may get a callable other than a stub, and whether it surely does."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            if not is_stub(node):
                yield node.name, True
        elif isinstance(node, ast.ImportFrom):
            from_own_file = (node.module or "").rpartition(".")[2] in local
            yield from (
                (a.asname or a.name, False) for a in node.names if a.asname or not from_own_file
            )
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for part in ast.walk(target):
                    if isinstance(part, ast.Name):
                        yield part.id, isinstance(node.value, ast.Lambda)
        else:
            for block in [node, *getattr(node, "handlers", [])]:
                for branch in "body", "orelse", "finalbody":
                    yield from _bindings(getattr(block, branch, []), local)


def is_stub(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(body=body) | ast.ClassDef(body=body, bases=[]):
            return all(map(is_stub, body))
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            return name == "NotImplementedError"
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return False
