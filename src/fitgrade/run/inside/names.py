"""Decides which definition answers each exercise, and gives it back to all who call it."""

import builtins
import contextlib
import dis
import inspect
import linecache
from collections.abc import Callable, Container
from typing import Any

from fitgrade.run.inside.loader import Loader, Scope, placeholder
from fitgrade.run.inside.own import Own, is_stub, unwrapped
from fitgrade.run.protocol import Definition

STUB, LIBRARY, OWN = range(3)
Watch = Callable[[str, Any], Any]


def bind(loader: Loader, watch: Watch) -> tuple[dict[str, Any], dict[str, Definition]]:
    """Each name's answer, wrapped by `watch`, and what is known of each exercise."""
    setup, own = loader.setup, loader.own
    scopes = [*loader.modules.values(), loader.notebook]
    for scope in scopes:
        _restore(scope, loader)
    winners = {name: _winner(name, loader) for name in setup.homes}
    # A live definition arrives with a copy of the notebook's names.
    namespaces = [scope.names for scope in scopes]
    for value in winners.values():
        members = vars(value).values() if inspect.isclass(value) else [unwrapped(value)]
        namespaces += [m.__globals__ for m in members if inspect.isfunction(m) and own.made(m)]

    answers = {name: value or placeholder(name, setup.exercises) for name, value in winners.items()}
    aliases = {id(value): name for name, value in answers.items() if own.made(value)}
    definitions = {}
    for exercise in setup.exercises:
        name, _, method = exercise.partition(".")
        value = answers[name]
        if method and inspect.isclass(value):
            kind, value = value, inspect.getattr_static(value, method, None)
            if inspect.isfunction(value):
                setattr(kind, method, watch(exercise, value))
        elif not method and not inspect.isclass(value):
            answers[name] = watch(exercise, value)
        definitions[exercise] = _describe(value, own)
        definitions[exercise].rebound = _rebound(value, scopes, setup.homes)
        if not definitions[exercise].started:
            for near in (
                n for s in scopes for n in s.held if n.lower() == name.lower() and n != name
            ):
                loader.note(f"{near} is defined, but the exercise is named {name}.")
            errors = (scope.errors[name] for scope in scopes if name in scope.errors)
            definitions[exercise].error = next(errors, None)

    for names in namespaces:
        for name, value in list(names.items()):
            if name in answers or id(value) in aliases:
                names[name] = answers[name if name in answers else aliases[id(value)]]
        for name, value in winners.items():
            if value is None or is_stub(value):
                names.setdefault(name, answers[name])
    return answers, definitions


def _rank(value: Any, own: Own) -> int:
    return STUB if is_stub(value) else OWN if own.made(value) else LIBRARY


def _best(scope: Scope, name: str, own: Own) -> Any:
    """The last callable of the student's own making that the name held, or else the last."""
    held = [value for _, value in sorted(scope.held.get(name, []), key=lambda pair: pair[0])]
    # An instance that happens to be callable does not displace its class.
    held = [value for value in held if not any(type(value) is other for other in held)]
    return max(reversed(held), key=lambda value: _rank(value, own), default=None)


def _restore(scope: Scope, loader: Loader) -> None:
    """Undo `MSE = MSE(a, b)`, `sum = 0` and imports over the student's own functions."""
    for name in sorted({*scope.held, *loader.called}):
        best, now = _best(scope, name, loader.own), scope.names.get(name)
        if best is None and name in scope.names and name in loader.called and not callable(now):
            best = vars(builtins).get(name)
        if name not in loader.setup.homes and name in scope.assigned and callable(now):
            continue  # as in `basis = np.sin`: a helper was replaced on purpose
        if best is not None and best is not now:
            scope.names[name] = best
            if not is_stub(best):
                loader.note(
                    f"{scope.file}: the name {name} was later given to something else. "
                    "Its last definition or import counts."
                )


def _winner(name: str, loader: Loader) -> Any:
    setup, own = loader.setup, loader.own
    files = sorted(setup.answers, key=lambda file: file.rpartition("/")[2] != setup.homes[name])
    scopes = [loader.modules[file] for file in files]
    scopes.insert(0 if setup.live else len(scopes), loader.notebook)
    found = [(scope, _best(scope, name, own)) for scope in scopes]
    found = [(scope, value) for scope, value in found if value is not None]
    if not found:
        return None
    started = {id(value): scope for scope, value in found[::-1] if _rank(value, own) == OWN}
    scripts = [scope for scope in started.values() if scope is not loader.notebook]
    if scripts and loader.notebook in started.values():
        loader.note(
            f"{name} is started in both {scripts[-1].file} and {loader.notebook.file}. "
            f"{scripts[-1].file} is the one that is graded."
        )
    return max((value for _, value in found), key=lambda value: _rank(value, own))


def _rebound(value: Any, scopes: list[Scope], exercises: Container[str]) -> list[str]:
    """The globals of a function that had one value when it was defined, and another now."""
    for scope in scopes:
        if inspect.isfunction(value) and value.__globals__ is scope.names:
            when = max(scope.bound_at[value.__qualname__.partition(".")[0]], default=0)
            used = [s.argval for s in dis.get_instructions(value) if s.opname == "LOAD_GLOBAL"]
            return [
                name
                for name in sorted(set(used))
                if name not in exercises
                and not inspect.ismodule(scope.names.get(name))
                and min(scope.bound_at[name], default=when) < when < max(scope.bound_at[name])
            ]
    return []


def _describe(value: Any, own: Own) -> Definition:
    definition = Definition(started=value is not None and not is_stub(value))
    function = unwrapped(value)
    if inspect.isfunction(function) and own.made(function):
        code = function.__code__
        definition.label = code.co_filename.removeprefix(own.scratch).lstrip("/\\")
        definition.line = code.co_firstlineno
        with contextlib.suppress(Exception):
            lines = linecache.getlines(code.co_filename)[definition.line - 1 :]
            definition.code = "".join(inspect.getblock(lines))[:10_000]
    return definition
