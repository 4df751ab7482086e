"""Both ends of a call that the reference answers in the place of a student's failed one."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.sandbox.protocol import Answer, Ask, Channel, Error

Function = Callable[..., Any]


def ask_instead(
    channel: Channel,
    exercise: str,
    own: Function,
    arguments: Any,
    keywords: dict[str, Any],
    run_own: Callable[[], Any],
) -> Any:
    """In the student's process, where their own function would have been called."""
    bound = _signature(own).bind(*arguments, **keywords)  # the reference may use other names
    arguments, keywords = bound.args, bound.kwargs
    is_method = "." in exercise
    instance, given = (arguments[0], arguments[1:]) if is_method else (None, arguments)
    attributes = _attributes(instance) if is_method else {}
    channel.send(Ask(exercise, wire.encode([*given, keywords]), wire.encode(attributes)))
    answer: Answer = channel.receive()
    if isinstance(answer.value, Error):
        raise ValueError(f"a right {exercise} would not accept these arguments")
    value = wire.decode(answer.value)
    if not is_method:
        return None if isinstance(value, wire.Opaque) else value
    own_result: Any = run_own()
    # What it returns may be the very attributes that are now corrected.
    changed = wire.decode(answer.attributes)
    corrected = {_key(old): changed[n] for n, old in _attributes(instance).items() if n in changed}
    for name, attribute in changed.items():
        _set(instance, name, attribute)
    if value is not None and not isinstance(value, wire.Opaque):
        return value
    if isinstance(own_result, tuple | list | np.ndarray):
        items = [corrected.get(_key(item), item) for item in own_result]
        return np.array(items) if isinstance(own_result, np.ndarray) else items
    return instance if own_result is None else own_result


def _key(value: Any) -> object:
    return value if np.isscalar(value) else id(value)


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


def stand_in(ask: Ask, function: Any) -> Answer:
    """In the process that holds the reference. Arguments that it does not have are left out."""
    try:
        method, before = ask.exercise.partition(".")[2], wire.decode(ask.attributes)
        if method:
            instance = function()
            vars(instance).update(before)
            function = getattr(instance, method)
        *arguments, keywords = wire.decode(ask.arguments)
        parameters = [*_signature(getattr(function, "__func__", function)).parameters.values()]
        taken, named = _taken(parameters[bool(method) :], arguments, keywords)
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


_signature = functools.cache(inspect.signature)
