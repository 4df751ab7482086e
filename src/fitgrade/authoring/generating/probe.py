"""Runs beside the solution, and writes down what it does.

This file is copied into the sandbox, where of our package only `wire` can be imported.
"""

import ast
import contextlib
import doctest
import functools
import inspect
import random
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct, msgpack
from msgspec.structs import replace

from fitgrade import wire

MOST_CALLS = 12
LARGEST_CALL = 20_000_000  # bytes
_FLOATS = [2.5, 0.75, 4.25, 1.5, 3.125, 6.5]
_TYPICAL: dict[str, Any] = {
    "int": 6,
    "float": 2.5,
    "bool": True,
    "str": "the quick brown fox and the lazy dog",
    "list": [4, 1, 7, 2, 9, 5],
    "list[int]": [4, 1, 7, 2, 9, 5],
    "list[float]": _FLOATS,
    "list[str]": ["pear", "fig", "apple", "plum", "fig", "cherry"],
    "ndarray": np.array(_FLOATS),
}


class Value(Struct):
    """What was seen of a variable, or of a function's result."""

    data: bytes = b""  # for a model, its predictions
    obstacle: str = ""  # why it cannot be compared
    inputs: str = ""  # the variable whose rows a model takes


class Call(Struct):
    arguments: bytes
    is_hidden: bool
    result: Value | None = None  # None if it raises


class Observed(Struct):
    """Of one answer."""

    before: Value | None = None  # its first cell
    value: Value | None = None
    calls: list[Call] = []
    obstacle: str = ""  # why a function's calls cannot be made again


_observed: dict[int, Observed] = defaultdict(Observed)  # by the answer's number
_functions: dict[int, Callable[..., Any]] = {}
_is_in_hidden_test = False


def start(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def run_test(source: str, is_hidden: bool, names: dict[str, Any]) -> None:
    """Only for the calls that it makes."""
    global _is_in_hidden_test
    _is_in_hidden_test = is_hidden
    for statement in ast.parse(source).body:
        with contextlib.suppress(Exception):
            exec(ast.unparse(statement), names)
    _is_in_hidden_test = False


def see(number: int, name: str, names: dict[str, Any], field: str) -> None:
    if name in names:
        setattr(_observed[number], field, _value(names[name], names))


def _value(value: Any, names: dict[str, Any]) -> Value:
    objects: list[object] = []
    data = wire.encode(value, objects)
    if value is None:
        return Value(data, "its value is None")
    if not objects:
        return Value(data)
    predict = getattr(value, "predict", None) or getattr(value, "transform", None)
    if predict and not inspect.ismodule(value):
        for name, rows in reversed(list(names.items())):  # the latest are likeliest to be unseen
            with contextlib.suppress(Exception):
                if not name.startswith("_") and len(rows.shape) == 2 and len(rows) > 1:
                    return Value(wire.encode(predict(rows[:200])), inputs=name)
        return Value(data, "no variable holds rows that the model takes")
    return Value(data, f"it is or holds a {type(objects[0]).__name__} object")


def watch(number: int, function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, but its first calls are kept, and ever fewer of the later ones."""
    _functions[number] = function
    observed = _observed[number]
    counts: dict[tuple[int, str], int] = {}

    @functools.wraps(function)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        caller = sys._getframe(1)
        place = caller.f_lineno, caller.f_code.co_name
        counts[place] = count = counts.get(place, 0) + 1
        is_recursive = caller.f_code is getattr(inspect.unwrap(function), "__code__", None)
        is_sampled = count <= 4 or count.bit_count() == 1
        if is_sampled and not is_recursive and len(observed.calls) < 4 * MOST_CALLS:
            with contextlib.suppress(TypeError):  # the call itself will say what is wrong
                _keep(observed, inspect.signature(function).bind(*arguments, **keywords))
        return function(*arguments, **keywords)

    return watched


def _keep(observed: Observed, bound: inspect.BoundArguments) -> None:
    parameters = bound.signature.parameters
    count = max((list(parameters).index(name) + 1 for name in bound.arguments), default=0)
    bound.apply_defaults()
    objects: list[object] = []
    encoded = wire.encode((*bound.args, *bound.kwargs.values())[:count], objects)
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters.values()):
        observed.obstacle = "it takes any number of arguments"
    elif objects:
        observed.obstacle = f"it takes a {type(objects[0]).__name__} object"
    elif len(encoded) > LARGEST_CALL:
        observed.obstacle = "its arguments are too large"
    elif all(call.arguments != encoded for call in observed.calls):
        observed.calls.append(Call(encoded, _is_in_hidden_test))


def finish(names: dict[str, Any]) -> bytes:
    """Adds the calls of docstrings or, for want of any, of type hints. Then it makes each again."""
    for number, function in _functions.items():
        for example in doctest.DocTestParser().get_examples(function.__doc__ or ""):
            with contextlib.suppress(SyntaxError):
                run_test(example.source, False, names)
        if not _observed[number].calls and not _observed[number].obstacle:
            with contextlib.suppress(KeyError):
                _keep(_observed[number], _typical_call(function))
    # Calls that are made from here on are not the solution's own.
    made = {n: each.calls[:: len(each.calls) // MOST_CALLS + 1] for n, each in _observed.items()}
    for number, function in _functions.items():
        signature = inspect.signature(function)
        for call in made[number]:
            arguments = dict(zip(signature.parameters, wire.decode(call.arguments), strict=False))
            bound = inspect.BoundArguments(signature, arguments)
            with contextlib.suppress(Exception):
                result = function(*bound.args, **bound.kwargs)
                call.result = _value(wire.collected(result, function), {})
    return msgpack.encode({n: replace(each, calls=made[n]) for n, each in _observed.items()})


def _typical_call(function: Callable[..., Any]) -> inspect.BoundArguments:
    signature, arguments = inspect.signature(function), {}
    rng = np.random.default_rng(0)
    for name, parameter in signature.parameters.items():
        if parameter.default is parameter.empty:
            hint = parameter.annotation
            text = hint if isinstance(hint, str) else inspect.formatannotation(hint)
            value = _TYPICAL["ndarray" if "ndarray" in text.lower() else text.lower()]
            if isinstance(value, np.ndarray):  # by custom, a capital letter names a matrix
                value = rng.uniform(0.5, 6, (6, 2) if name[0].isupper() else 6).round(2)
            arguments[name] = value
    return inspect.BoundArguments(signature, arguments)
