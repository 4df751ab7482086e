"""Where each name in a test comes from: a library, a given helper, an earlier test, the student."""

import ast
import builtins
import importlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from fitgrade.authoring.importing.outside import Block, Original, Trial
from fitgrade.authoring.importing.portable import LIBRARIES
from fitgrade.submission.effects import Call, effects_of
from fitgrade.submission.mend import mend
from fitgrade.submission.statements import IMPORTS, pieces

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef
_TOLERANCES = "atol", "rtol", "tol", "abs", "rel", "abs_tol", "rel_tol", "delta"
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


@dataclass(frozen=True)
class Origin:
    node: ast.stmt
    is_answer: bool = False
    trial: Trial | None = None  # that sets it


@dataclass
class Needs:
    body: list[ast.stmt]
    prelude: list[ast.stmt] = field(default_factory=list)  # imports and helpers, as given
    taken: list[str] = field(default_factory=list)  # from the student's notebook
    inherited: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    answers: dict[str, ast.stmt] = field(default_factory=dict)  # those taken that are solutions


def statements_in(source: str) -> list[ast.stmt]:
    return [each for node in pieces(mend(source)[1].body) for each in _spelt_out(node, source)]


def needs_of(original: Original, inside: Collection[Trial]) -> dict[Trial, Needs]:
    origins: dict[str, Origin] = {}
    found = {}
    everything = "\n".join(
        [block.source for block in original.blocks]
        + [trial.source for question in original.questions for trial in question.trials]
    )
    for block in original.blocks:
        trials = block.question.trials if block.question else []
        for trial in trials:
            found[trial] = _needs(trial, origins)
        if trials and original.shares_names:
            for node in found[trials[-1]].body:
                _note(origins, Origin(node, trial=None if trials[-1] in inside else trials[-1]))
        elif block.kind == "code":
            for node in pieces(mend(block.source)[1].body):
                for each in _spelt_out(node, everything):
                    _note(origins, Origin(each, block.is_answer and _is_answer(each, block)))
    if original.shares_names:
        _share(original, found, inside)
    return found


def _is_answer(node: ast.stmt, block: Block) -> bool:
    lines = block.lines[node.lineno - 1 : node.end_lineno]
    return not isinstance(node, IMPORTS) or any(is_secret for _, is_secret in lines)


def _note(origins: dict[str, Origin], origin: Origin) -> None:
    effects = effects_of(origin.node)
    for name in effects.binds:
        origins[name] = origin
    for name in effects.changes & origins.keys():
        if not origin.trial and not isinstance(origins[name].node, IMPORTS):
            origins[name] = origin


def _needs(trial: Trial, origins: dict[str, Origin]) -> Needs:
    needs = Needs(statements_in(trial.source))
    bound = effects_of(*needs.body).binds
    waiting, seen = free_names(needs.body), set[str]()
    called = {c.function for c in _calls(needs.body) if not c.receiver}
    while waiting:
        name = waiting.pop(0)
        origin = origins.get(name)
        if name in seen or (origin is None and hasattr(builtins, name)):
            continue
        seen.add(name)
        is_secret = bool(origin and origin.trial and origin.trial.hidden) and not trial.hidden
        if origin and isinstance(origin.node, IMPORTS) and not _is_own_import(origin):
            needs.prelude.insert(0, origin.node)
        elif origin and name in called - bound and _is_helper(origin, name) and not is_secret:
            needs.prelude.append(origin.node)
            waiting += [each for each in free_names([origin.node]) if each not in bound]
            called |= {c.function for c in _calls([origin.node]) if not c.receiver}
        elif origin and name not in bound and _is_tolerance(origin, name, needs):
            needs.prelude.insert(0, origin.node)
        elif origin and origin.trial:
            needs.inherited.append(name)
        else:
            needs.taken.append(name)
            needs.answers |= {name: origin.node} if origin and origin.is_answer else {}
    if not needs.taken and not needs.inherited:  # and so the import is the answer
        needs.taken = [name for name in sorted(seen & origins.keys()) if origins[name].is_answer]
        needs.prelude = [n for n in needs.prelude if effects_of(n).binds.isdisjoint(needs.taken)]
    return needs


def _calls(body: list[ast.stmt]) -> list[Call]:
    calls = [part for node in body for part in ast.walk(node) if isinstance(part, ast.Call)]
    return effects_of(*calls).calls


def _is_own_import(origin: Origin) -> bool:
    """As `from statistics import mean as average`, which may be the answer itself."""
    return (
        origin.is_answer
        and isinstance(origin.node, ast.ImportFrom)
        and bool(origin.node.names[0].asname)
    )


def _is_helper(origin: Origin, name: str) -> bool:
    """A given function that keeps no state, so that the judge's copy is as good."""
    node = origin.node
    if origin.is_answer or not isinstance(node, ast.FunctionDef) or node.name != name:
        return False
    return not node.decorator_list and not effects_of(node).later_writes


def _is_tolerance(origin: Origin, name: str, needs: Needs) -> bool:
    """A small given number that the test uses only as a bound. Students may change the others."""
    match origin:
        case Origin(ast.Assign([ast.Name()], ast.Constant(float(value))), False, None) if value < 1:
            parts = [part for node in needs.prelude + needs.body for part in ast.walk(node)]
            bounds = [bound for part in parts for bound in _bounds(part)]
            uses = [part for part in parts if isinstance(part, ast.Name) and part.id == name]
            return all(use in bounds for use in uses)
    return False


def _bounds(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(ops=[ast.Lt() | ast.LtE()], comparators=bounds):
            return bounds
        case ast.keyword(name, bound) if name in _TOLERANCES:
            return [bound]
    return []


def _share(original: Original, found: dict[Trial, Needs], inside: Collection[Trial]) -> None:
    """What a hidden test sets reaches the student's process only if something there may use it."""
    cells = [
        b for b in original.blocks if b.kind == "code" and not (b.question and b.question.trials)
    ]
    nodes = [node for block in cells for node in statements_in(block.source)]
    effects = effects_of(
        *nodes, *(node for trial in found if trial in inside for node in found[trial].body)
    )
    mentioned = effects.binds | effects.reads | effects.later_reads
    for trial, needs in found.items():
        own = [node for node in needs.body if not isinstance(node, IMPORTS)]
        deleted = [p for node in own for p in ast.walk(node) if isinstance(p, ast.Delete)]
        touched = effects_of(*own).binds | (effects_of(*deleted).reads & set(needs.taken))
        passed = {n for c in _calls(own) if c.function in needs.taken for n in c.arguments}
        needs.shared = sorted(touched & (mentioned | passed) if trial.hidden else touched)


def free_names(body: list[ast.stmt]) -> list[str]:
    """Those that it may read before it has set them."""
    bound: set[str] = set()
    free: dict[str, None] = {}
    for name, is_set in (event for node in body for event in _events(node)):
        if is_set:
            bound.add(name)
        elif name not in bound:
            free[name] = None
    names = [*free, *sorted(effects_of(*body).later_reads - bound - free.keys())]
    return [name for name in names if name.isidentifier()]


def _events(node: ast.AST) -> Iterator[tuple[str, bool]]:
    """Each name as it is read (False) or set (True), in the order in which that happens."""
    if isinstance(node, (ast.Name, *_SCOPES, *_COMPREHENSIONS, *IMPORTS)):
        effects = effects_of(node)
        yield from ((name, False) for name in sorted(effects.reads))
        yield from ((name, True) for name in effects.binds)
        return
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        yield node.target.id, False
    if isinstance(node, ast.ExceptHandler) and node.name:
        yield node.name, True
    first = [getattr(node, name) for name in ("value", "iter") if getattr(node, name, None)]
    children = list(ast.iter_child_nodes(node))
    for child in sorted(children, key=lambda child: child not in first):
        yield from _events(child)


def _spelt_out(node: ast.stmt, text: str) -> list[ast.stmt]:
    """`from numpy import *`, as an import of each name that the text may use."""
    match node:
        case ast.ImportFrom("__future__"):
            return []
        case ast.ImportFrom(str(module), [ast.alias("*")]) if module.split(".")[0] in LIBRARIES:
            words = set(re.findall(r"\w+", text))
            names = sorted(name for name in _exported(module, words) if name in words)
            return [
                ast.copy_location(ast.ImportFrom(module, [ast.alias(name)], 0), node)
                for name in names
            ]
    return [node]


def _exported(module: str, words: set[str]) -> list[str]:
    if module == "nose.tools":
        return [word for word in words if word.startswith("assert_") or word in ("ok_", "eq_")]
    try:
        names = vars(importlib.import_module(module))
    except ImportError:
        return []
    return list(names.get("__all__") or (name for name in names if not name.startswith("_")))
