"""Both ends of a call that the reference answers in the place of a student's failed one."""

import ast
import contextlib
import dis
import functools
import inspect
import textwrap
from collections.abc import Callable
from inspect import Parameter
from types import CodeType
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.sandbox.protocol import Answer, Ask, Channel, Error

Function = Callable[..., Any]


def ask_instead(
    channel: Channel, exercise: str, own: Function, arguments: Any, keywords: dict[str, Any]
) -> Any:
    """In the student's process, where their own function would have been called."""
    if keywords:  # the reference may name its parameters otherwise
        bound = inspect.signature(own).bind(*arguments, **keywords)
        arguments, keywords = bound.args, bound.kwargs
    is_method = "." in exercise
    instance, given = (arguments[0], arguments[1:]) if is_method else (None, arguments)
    attributes = _attributes(instance) if is_method else {}
    channel.send(Ask(exercise, wire.encode([*given, keywords]), wire.encode(attributes)))
    answer: Answer = channel.receive()
    if answer.has_left_out:  # which is fair only if their own function takes them
        inspect.signature(own).bind(*arguments, **keywords)
    if isinstance(answer.value, Error):
        raise ValueError(f"a right {exercise} would not accept these arguments")
    value = wire.decode(answer.value)
    if not is_method:
        return None if isinstance(value, wire.Opaque) else value
    _raise_flags(own, instance)
    changed = wire.decode(answer.attributes)
    for name, attribute in changed.items():
        _set(instance, name, attribute)
    if value is None or isinstance(value, wire.Opaque):
        return _own_result(own, instance, changed)
    return value


def _attributes(instance: Any) -> dict[str, Any]:
    found = {}
    for name in dir(instance):
        if not name.startswith("__"):
            with contextlib.suppress(Exception):
                if not callable(value := getattr(instance, name)):
                    found[name] = value
    return found


def _set(instance: Any, name: str, value: Any) -> None:
    """Also where the student's class computes the attribute, and lets nobody set it."""
    kind = type(instance)
    found = getattr(kind, name, None)
    if isinstance(found, property) and not found.fset:
        instance.__class__ = type(kind.__name__, (kind,), {name: None})
    setattr(instance, name, value)


def _raise_flags(method: Function, instance: Any) -> None:
    """The student's own method would have ended with a line such as `self.is_fitted = True`."""
    names = getattr(instance, "__dict__", {})
    if any(value is False for value in names.values()):
        for instruction in dis.get_instructions(method):
            if instruction.opname == "STORE_ATTR" and names.get(instruction.argval) is False:
                names[instruction.argval] = True


def _own_result(method: Function, instance: Any, attributes: dict[str, Any]) -> Any:
    """What a last line such as `return self.w, self.b` now gives, or else the instance."""
    if ending := _last_return(method):
        with contextlib.suppress(Exception):  # it may need a local variable
            return eval(ending, inspect.unwrap(method).__globals__, attributes | {"self": instance})
    return instance


@functools.cache
def _last_return(method: Function) -> CodeType | None:
    with contextlib.suppress(OSError, SyntaxError, TypeError):
        match ast.parse(textwrap.dedent(inspect.getsource(method))).body:
            case [ast.FunctionDef(body=[*_, ast.Return(ast.expr() as value)])]:
                return compile(ast.Expression(value), "<return>", "eval")
    return None


def stand_in(ask: Ask, function: Any) -> Answer:
    """In the process that holds the reference. Arguments that it does not have are left out."""
    try:
        method, before = ask.exercise.partition(".")[2], wire.decode(ask.attributes)
        if method:
            instance = function()
            vars(instance).update(before)
            function = getattr(instance, method)
        *arguments, keywords = wire.decode(ask.arguments)
        parameters = _parameters(getattr(function, "__func__", function))[bool(method) :]
        taken, named = _taken(parameters, arguments, keywords)
        value = function(*taken, **named)
        after = vars(instance) if method else {}
        changed = {k: v for k, v in after.items() if k not in before or v is not before[k]}
        has_left_out = len(taken) + len(named) < len(arguments) + len(keywords)
        return Answer(wire.encode(value), wire.encode(changed), has_left_out)
    except Exception as error:
        return Answer(Error(type(error).__name__, ""))


def _taken(
    parameters: list[Parameter], arguments: list[Any], keywords: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    kinds = {each.kind for each in parameters}
    if Parameter.VAR_POSITIONAL not in kinds:
        arguments = arguments[: sum(each.kind < Parameter.VAR_POSITIONAL for each in parameters)]
    if Parameter.VAR_KEYWORD not in kinds:
        keywords = {each.name: keywords[each.name] for each in parameters if each.name in keywords}
    arrays = {n for n, each in enumerate(parameters) if "ndarray" in str(each.annotation).lower()}
    return [np.asarray(each) if n in arrays else each for n, each in enumerate(arguments)], keywords


@functools.cache
def _parameters(function: Function) -> list[Parameter]:
    return list(inspect.signature(function).parameters.values())
