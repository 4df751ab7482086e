"""What students are handed, held against the reference: signatures, worked values, no answers."""

import ast
import doctest
import inspect
import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from fitgrade.authoring.generating.asked import names_set
from fitgrade.cases.wanted import wanted_by
from fitgrade.course.compare import Mismatch, close, equal, numbers
from fitgrade.course.folder import Course, marks_solutions
from fitgrade.course.functions import Function
from fitgrade.course.questions import Marked
from fitgrade.errors import CourseError, Unreadable
from fitgrade.files import Files
from fitgrade.judge.written import prompt_of
from fitgrade.submission.choose import started_in
from fitgrade.submission.definitions import Wanted, is_stub
from fitgrade.submission.ipynb import all_cells, kind_of, read_json, source_of, write_notebook
from fitgrade.submission.places import checks_in
from fitgrade.submission.reading import read_code, read_script
from fitgrade.submission.released import LAST_CELL
from fitgrade.submission.solutions import students_copy

WORKED_TOLERANCE = 1e-3  # worked values are written to a few decimals
EMPTY_VALUES = {"0", "0.0", "''", "[]", "{}", "()", "np.nan", "float('nan')"}


def students_copies(course: Course) -> Files:
    """The notebook for exercises/ that is made from each solved one, by its path there."""
    names = [name for names in course.variables.values() for name in names]
    copies = {}
    for path in course.solved_notebooks:
        copy = path.replace("reference/", "exercises/", 1)
        if marks_solutions(course.files[path]) or copy not in course.files:
            copies[copy] = students_copy(path, course.files[path], names)
    return copies


def handed_out(course: Course) -> Files:
    """All that goes into a handout's exercises/, by its path."""
    written = {path: data for path, data in course.files.items() if path.startswith("exercises/")}
    files = {**written, **students_copies(course)}
    return {path: _for_students(path, data) for path, data in files.items()}


def _for_students(path: str, data: bytes) -> bytes:
    """A notebook loses any outputs of a solved run, and ends with what it would be given."""
    if not path.endswith(".ipynb"):
        return data
    try:
        notebook = read_json(data, path)
    except Unreadable as error:
        raise CourseError(f"{error} Save it again from Jupyter.") from error
    code = [cell for cell in notebook["cells"] if kind_of(cell) == "code"]
    for cell in code:
        cell |= {"outputs": [], "execution_count": None}
    if not code or "" not in checks_in(source_of(code[-1])):
        notebook["cells"].append({"cell_type": "code", "source": LAST_CELL})
    return write_notebook(notebook["cells"], notebook.get("metadata"))


def stale_copies(course: Course) -> list[str]:
    return [
        f"{path} is not what its solved notebook in reference/ gives, and a handout has that. "
        "Make your changes there, then delete this file or replace it with a handout's."
        for path, data in students_copies(course).items()
        if path in course.files
        and all_cells(_for_students(path, course.files[path]), path)
        != all_cells(_for_students(path, data))
    ]


def stub_problems(course: Course) -> list[str]:
    wanted, copies, problems = wanted_by(course), students_copies(course), []
    for path, data in handed_out(course).items():
        unsolved = _left_open(course, path, data)
        is_code = path.endswith((".py", ".ipynb")) or b"def " in data or b"lambda" in data
        if is_code and (started := _answered_in(path, data, wanted, path in copies) - unsolved):
            remedy = "Put the stub back, or move the file out of exercises/."
            if path in copies:
                remedy = "In reference/, put it between ### BEGIN SOLUTION and ### END SOLUTION."
            problems.append(
                f"{path} holds an answer to {', '.join(sorted(started))}, which students would "
                f"receive. {remedy}"
            )
    for id, exercise in course.exercises.items():
        if isinstance(exercise, Marked):
            prompt_of(course, exercise)
        elif isinstance(exercise, Function):  # its examples take the place of a worked value
            continue
        elif id not in wanted.variables and wanted.file_by_name.get(exercise.name, "").endswith(
            ".py"
        ):
            problems += _problems(course, id, wanted.file_by_name[exercise.name])
    return problems


def _left_open(course: Course, path: str, data: bytes) -> set[str]:
    """A generated question may have any starter code that lacks some of its solution."""
    solved = path.replace("exercises/", "reference/", 1)
    if solved not in course.solutions or not data.strip():
        return set()
    given = {line.strip() for cell in read_code(path, data) for line in cell.lines}
    lacking = {
        name
        for cell in read_code(solved, course.files[solved])
        for node in cell.tree.body
        for part in ast.walk(node)
        if isinstance(part, ast.stmt) and cell.lines[part.lineno - 1].strip() not in given
        for name in names_set(node)
    }
    ruled = [each for each in course.exercises.values() if getattr(each, "rule", "")]
    return lacking & {name for each in ruled for name in course.variables.get(each.id, [each.id])}


def _answered_in(path: str, data: bytes, wanted: Wanted, is_copy: bool) -> set[str]:
    """Scaffolding is no answer: a gap is left in it, or it only sets an empty value."""

    def is_scaffolding(node: ast.stmt) -> bool:
        parts = list(ast.walk(node))
        slices = {
            id(inner) for p in parts if isinstance(p, ast.Subscript) for inner in ast.walk(p.slice)
        }
        gaps = [
            p
            for p in parts
            if isinstance(p, ast.Constant) and p.value is ... and id(p) not in slices
        ]
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            return bool(gaps) or ast.unparse(node.value) in EMPTY_VALUES
        return bool(gaps) or (is_copy and "NotImplementedError" in ast.unparse(node))

    return started_in(path, data, wanted, is_scaffolding)


def _problems(course: Course, id: str, file: str) -> Iterator[str]:
    name, _, method = id.partition(".")
    path, home = f"exercises/{file}", f"reference/{file}"
    function = course.reference.get(name)
    function = getattr(function, method, None) if method else function
    if function is None:
        yield f"{home} does not define {id}. Add the solution there, or correct the name."
        return
    parameters = list(inspect.signature(function).parameters)
    wanted = f"{id}({', '.join(parameters)})"
    try:
        stub: Any = read_script(path, course.files.get(path, b""))[0].tree
        for part in id.split("."):
            stub = {getattr(node, "name", None): node for node in stub.body}[part]
    except (Unreadable, KeyError):
        yield f"{path} has no stub for {id}. Add {wanted}, with `raise NotImplementedError`."
        return
    if not isinstance(stub, ast.FunctionDef) or not is_stub(stub):
        return
    given = [each.arg for each in stub.args.posonlyargs + stub.args.args + stub.args.kwonlyargs]
    if given != parameters:
        yield f"{path} has {id}({', '.join(given)}), but {home} has {wanted}. Make them agree."
    examples = doctest.DocTestParser().get_examples(ast.get_docstring(stub) or "")
    if not any(example.want for example in examples):
        yield f"{path}: {id} has no worked value. Add a `>>>` call and its result to its docstring."
    names = {"np": np, **getattr(function, "__globals__", {}), **course.reference}
    for example in examples:
        try:
            with course.disk.among_given():
                _work(example, names)
        except Exception as error:
            got = f"gives {error.actual}" if isinstance(error, Mismatch) else f"raises {error!r}"
            yield (
                f"{path}: the worked value says that {example.source.strip()} is "
                f"{example.want.strip()}, but {home} {got}. Correct whichever is wrong."
            )
            return


def _work(example: doctest.Example, names: dict[str, Any]) -> None:
    with redirect_stdout(io.StringIO()):
        if not example.want:
            exec(example.source, names)
            return
        actual, expected = eval(example.source, names), ast.literal_eval(example.want.strip())
    if numbers(expected) is None:
        equal(actual, expected)
    else:
        close(actual, expected, tolerance=WORKED_TOLERANCE)
