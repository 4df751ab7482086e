"""Holds a course's stubs against its reference: signatures, worked values, and no solutions."""

import ast
import doctest
import inspect
import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from fitgrade.course.compare import Mismatch, close, equal, numbers
from fitgrade.course.folder import Course
from fitgrade.errors import Unreadable
from fitgrade.notebook.cells import read_script
from fitgrade.notebook.choose import is_stub, started_in

WORKED_TOLERANCE = 1e-3  # worked values are written to a few decimals


def stub_problems(course: Course) -> list[str]:
    problems = []
    for path, data in course.files.items():
        suspect = path.startswith("exercises/") and (b"def " in data or b"lambda" in data)
        if suspect and (started := started_in(path, data, course.homes)):
            problems.append(
                f"{path} holds an answer to {', '.join(sorted(started))}, which students would "
                "receive. Put the stub back, or move the file out of exercises/."
            )
    for id, exercise in course.exercises.items():
        if not exercise.combines:
            problems += _problems(course, id)
    return problems


def _problems(course: Course, id: str) -> Iterator[str]:
    name, _, method = id.partition(".")
    path, home = f"exercises/{course.homes[name]}", f"reference/{course.homes[name]}"
    function = getattr(course.reference[name], method) if method else course.reference[name]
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
    names = {"np": np, **course.reference}
    for example in examples:
        try:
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
