"""Decides which definition answers each exercise, and gives it back to all who call it."""

import builtins
import contextlib
import inspect
import linecache
from collections.abc import Callable
from functools import partial
from typing import Any

from fitgrade.run.inside.loader import Loader, placeholder
from fitgrade.run.inside.own import Own, is_stub, unwrapped
from fitgrade.run.inside.scope import Binding, Scope
from fitgrade.run.protocol import Definition

STUB, LIBRARY, OWN = range(3)
Earlier = tuple[dict[str, Any], dict[str, Any]]
"""An answer's globals, and the values that they had when it was defined."""
Watch = Callable[[str, Any, Earlier], Any]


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
    earlier = {name: _earlier(name, answers, scopes, loader) for name in answers}
    definitions = {}
    for exercise in setup.exercises:
        name, _, method = exercise.partition(".")
        value = answers[name]
        if method and inspect.isclass(value):
            kind, value = value, _method(value, method, scopes, loader)
            if inspect.isfunction(value):
                setattr(kind, method, watch(exercise, value, earlier[name]))
        elif not method and not inspect.isclass(value):
            answers[name] = watch(exercise, value, earlier[name])
        definition = definitions[exercise] = _describe(value, own)
        now, then = earlier[name]
        definition.rebound = sorted(n for n in then if n in answers or then[n] is not now.get(n))
        definition.rivals = _rivals(exercise, definition, scopes, own)
        if not definition.started:
            for scope, near in ((s, n) for s in scopes for n in s.history if n != name):
                if near.lower() == name.lower() and scope.held(near):
                    loader.note(f"{near} is defined, but the exercise is named {name}.")
            errors = (scope.errors[name] for scope in scopes if name in scope.errors)
            definition.error = next(errors, None)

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


def _fits(name: str, value: Any, loader: Loader) -> bool:
    """Whether it takes the exercise's arguments. If not, it may be a namesake for another job."""
    count = loader.setup.argument_counts.get(name)
    try:
        return count is None or bool(inspect.signature(value).bind(*range(count)))
    except Exception as error:
        return not isinstance(error, TypeError)


def _best(scope: Scope, name: str, loader: Loader) -> Binding | None:
    """The last callable of the student's own making that the name held, or else the last."""
    held = scope.held(name)
    # An instance that happens to be callable does not displace its class.
    held = [each for each in held if not any(type(each.value) is other.value for other in held)]
    if len(held) > 1:
        held.sort(key=lambda b: (_rank(b.value, loader.own), _fits(name, b.value, loader)))
    return held[-1] if held else None


def _restore(scope: Scope, loader: Loader) -> None:
    """Undo `MSE = MSE(a, b)`, `sum = 0` and imports over the student's own functions."""
    for name in sorted({*scope.history, *loader.called}):
        best, now = _best(scope, name, loader), scope.names.get(name)
        shadows = name in loader.called and name in scope.names and name in vars(builtins)
        if not best and shadows and not callable(now):
            best = Binding(0, "Python's built-ins", vars(builtins)[name])
        if name not in loader.setup.homes and name in scope.assigned and callable(now):
            continue  # as in `basis = np.sin`: a helper was replaced on purpose
        if best and best.value is not now:
            scope.names[name] = best.value
            if not is_stub(best.value):
                loader.note(
                    f"The name {name} is later given to something else. "
                    f"The one from {best.label} counts."
                )


def _winner(name: str, loader: Loader) -> Any:
    setup, own = loader.setup, loader.own
    files = sorted(setup.answers, key=lambda file: file.rpartition("/")[2] != setup.homes[name])
    scopes = [loader.modules[file] for file in files]
    scopes.insert(0 if setup.live else len(scopes), loader.notebook)
    found = [(scope, best.value) for scope in scopes if (best := _best(scope, name, loader))]
    started = {id(value): scope for scope, value in found[::-1] if _rank(value, own) == OWN}
    scripts = [scope for scope in started.values() if scope is not loader.notebook]
    if scripts and loader.notebook in started.values():
        loader.note(
            f"{name} is started in both {scripts[-1].file} and {loader.notebook.file}. "
            f"{scripts[-1].file} is the one that is graded."
        )
    return max((value for _, value in found), key=lambda value: _rank(value, own), default=None)


def _method(kind: type, method: str, scopes: list[Scope], loader: Loader) -> Any:
    """The class's method or, if it has none, a function of `self` that was left outside it."""
    value = inspect.getattr_static(kind, method, None)
    if value is None or is_stub(value):
        for _, label, loose in (each for scope in scopes for each in scope.held(method)[::-1]):
            takes_self = inspect.isfunction(loose) and loose.__code__.co_varnames[:1] == ("self",)
            if takes_self and not is_stub(loose):
                loader.note(f"{label}: {method} is outside its class, but counts.")
                return loose
    return value


def _earlier(name: str, answers: dict[str, Any], scopes: list[Scope], loader: Loader) -> Earlier:
    def counts(scope: Scope, used: str, value: Any) -> bool:
        """Under an exercise's name, only a namesake does: not the answer, nor a draft of it."""
        if used not in answers:
            return True
        if value is answers[used] or _rank(value, loader.own) != OWN:
            return False
        graded_here = any(each.value is answers[used] for each in scope.held(used))
        return not (graded_here and _fits(used, value, loader))

    for scope in scopes:
        if values := scope.as_written(answers[name], partial(counts, scope)):
            return scope.names, values
    return {}, {}


def _rivals(exercise: str, graded: Definition, scopes: list[Scope], own: Own) -> list[str]:
    name, _, method = exercise.partition(".")
    values = [each.value for scope in scopes for each in scope.held(name)]
    values = [inspect.getattr_static(v, method, None) if method else v for v in values]
    others = [_describe(value, own) for value in values] if len(values) > 1 else []
    others = [o for o in others if o.started and o.code.strip() not in ("", graded.code.strip())]
    return [f"{other.label}, line {other.line}" for other in others]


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
