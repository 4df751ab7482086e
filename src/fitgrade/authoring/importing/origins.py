"""Where each name in a test comes from: a library, a given helper, an earlier test, the student."""

import ast
import builtins
import importlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from fitgrade.authoring.importing.original import Block, OriginalFile, OriginalTest
from fitgrade.authoring.requirements import packages_by_module
from fitgrade.submission.mend import mend
from fitgrade.submission.names import SCOPES, bound_by, changed_by, declared_global, read_by
from fitgrade.submission.statements import IMPORTS, pieces

_TOLERANCES = "atol", "rtol", "tol", "abs", "rel", "abs_tol", "rel_tol", "delta"
_WRITES = re.compile(r"""(?m)^.*(?:\b(?:save|dump|to_|write)\w*\(|["'][wa]b?["']).*""")
_FILE_NAME = re.compile(r"""["'](?:\./)?([\w/-]+\.\w+)["']""")
# These tell of the process that they run in, so in another one a test could pass without a look.
_OF_THE_PROCESS = re.compile(
    r"(?<![\w.])((globals|locals|vars|dir)\(\)|(eval|exec|get_ipython)\()|\bpatch\b"
    r"|\b(may_share|shares)_memory\b|\.base\b|\bsys\.modules\b"
)


@dataclass(frozen=True)
class NameOrigin:
    node: ast.stmt
    is_answer: bool = False
    test: OriginalTest | None = None  # that sets it


@dataclass
class Needs:
    body: list[ast.stmt]
    prelude: list[ast.stmt] = field(default_factory=list)  # imports and helpers, as given
    taken: list[str] = field(default_factory=list)  # from the student's notebook
    inherited: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)


def statements_in(source: str) -> list[ast.stmt]:
    return [each for node in pieces(mend(source)[1].body) for each in _spelt_out(node, source)]


def needs_of(original: OriginalFile) -> dict[OriginalTest, Needs]:
    origins: dict[str, NameOrigin] = {}
    found = {}
    everything = "\n".join([original.code, *(test.source for test in original.tests)])
    for block in original.blocks:
        tests = block.tests
        for test in tests:
            found[test] = _needs(test, origins)
        if tests and original.shares_names:
            for node in found[tests[-1]].body:
                _note(origins, NameOrigin(node, test=None if tests[-1].inside else tests[-1]))
        elif block.kind == "code":
            for node in pieces(mend(block.source)[1].body):
                for each in _spelt_out(node, everything):
                    _note(origins, NameOrigin(each, block.is_answer and _is_answer(each, block)))
    if original.shares_names:
        _share(original, found)
    return found


def _is_answer(node: ast.stmt, block: Block) -> bool:
    lines = block.lines[node.lineno - 1 : node.end_lineno]
    return not isinstance(node, IMPORTS) or any(is_secret for _, is_secret in lines)


def _note(origins: dict[str, NameOrigin], origin: NameOrigin) -> None:
    for name in bound_by(origin.node):
        origins[name] = origin
    for name in changed_by(origin.node) & origins.keys():
        if not origin.test and not isinstance(origins[name].node, IMPORTS):
            origins[name] = origin


def _needs(test: OriginalTest, origins: dict[str, NameOrigin]) -> Needs:
    needs = Needs(statements_in(test.source))
    bound = bound_by(*needs.body)
    waiting, seen = free_names(needs.body), set[str]()
    called = set(_calls(needs.body))
    while waiting:
        name = waiting.pop(0)
        origin = origins.get(name)
        if name in seen or (origin is None and hasattr(builtins, name)):
            continue
        seen.add(name)
        is_secret = bool(origin and origin.test and origin.test.hidden) and not test.hidden
        if origin and isinstance(origin.node, IMPORTS) and not _is_own_import(origin):
            needs.prelude.insert(0, origin.node)
        elif (
            origin
            and name in called - bound
            and _is_helper(origin, name, origins)
            and not is_secret
        ):
            needs.prelude.append(origin.node)
            waiting += [each for each in free_names([origin.node]) if each not in bound]
            called |= set(_calls([origin.node]))
        elif origin and name not in bound and _is_tolerance(origin, name, needs):
            needs.prelude.insert(0, origin.node)
        elif origin and origin.test:
            needs.inherited.append(name)
        else:
            needs.taken.append(name)
    if not needs.taken and not needs.inherited:  # and so the import is the answer
        needs.taken = [name for name in sorted(seen & origins.keys()) if origins[name].is_answer]
        needs.prelude = [n for n in needs.prelude if bound_by(n).isdisjoint(needs.taken)]
    return needs


def why_inside(needs: Needs, notebook: str) -> str:
    """Any other test is tried in a process of its own, and moves only if the solution fails it."""
    code = "\n".join(ast.unparse(node) for node in [*needs.prelude, *needs.body])
    # The course's copy of a file is not the one that the notebook writes.
    written = {name for line in _WRITES.findall(notebook) for name in _FILE_NAME.findall(line)}
    for name in sorted(written.intersection(_FILE_NAME.findall(code))):
        return f"the notebook writes {name}"
    found = _OF_THE_PROCESS.search(code)
    return f"it uses {found[0].strip('().')}" if found else ""


def _calls(body: list[ast.stmt]) -> dict[str, set[str]]:
    """Each name that is called, with the names among its arguments."""
    found: dict[str, set[str]] = {}
    for part in (part for node in body for part in ast.walk(node)):
        if isinstance(part, ast.Call) and isinstance(part.func, ast.Name):
            found.setdefault(part.func.id, set()).update(read_by(*part.args, *part.keywords))
    return found


def _is_own_import(origin: NameOrigin) -> bool:
    """As `from statistics import mean as average`, which may be the answer itself."""
    return (
        origin.is_answer
        and isinstance(origin.node, ast.ImportFrom)
        and bool(origin.node.names[0].asname)
    )


def _is_helper(origin: NameOrigin, name: str, origins: dict[str, NameOrigin]) -> bool:
    """A given function that keeps no state, so that the judge's copy is as good."""
    node = origin.node
    if origin.is_answer or not isinstance(node, ast.FunctionDef) or node.name != name:
        return False
    outside = read_by(node) - {
        name for name, each in origins.items() if isinstance(each.node, IMPORTS)
    }
    return not node.decorator_list and not (
        declared_global(node) or changed_by(*node.body) & outside
    )


def _is_tolerance(origin: NameOrigin, name: str, needs: Needs) -> bool:
    """A small given number that the test uses only as a bound. Students may change the others."""
    match origin:
        case NameOrigin(ast.Assign([ast.Name()], ast.Constant(float(value))), False, None) if (
            value < 1
        ):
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


def _share(original: OriginalFile, found: dict[OriginalTest, Needs]) -> None:
    """What a hidden test sets reaches the student's process only if something there may use it."""
    cells = [b for b in original.blocks if b.kind == "code" and not b.tests]
    nodes = [node for block in cells for node in statements_in(block.source)]
    nodes += [node for test in found if test.inside for node in found[test].body]
    mentioned = bound_by(*nodes) | read_by(*nodes)
    for test, needs in found.items():
        own = [node for node in needs.body if not isinstance(node, IMPORTS)]
        deleted = [p for node in own for p in ast.walk(node) if isinstance(p, ast.Delete)]
        touched = bound_by(*own) | (read_by(*deleted) & set(needs.taken))
        passed = {n for name, given in _calls(own).items() if name in needs.taken for n in given}
        needs.shared = sorted(touched & (mentioned | passed) if test.hidden else touched)


def free_names(body: list[ast.stmt]) -> list[str]:
    """Those that it may read before it has set them."""
    bound: set[str] = set()
    free: dict[str, None] = {}
    for name, is_set in (event for node in body for event in _events(node)):
        if is_set:
            bound.add(name)
        elif name not in bound:
            free[name] = None
    names = [*free, *sorted(read_by(*body) - bound - free.keys())]
    return [name for name in names if name.isidentifier()]


def _events(node: ast.AST) -> Iterator[tuple[str, bool]]:
    """Each name as it is read (False) or set (True), in the order in which that happens."""
    if isinstance(node, (ast.Name, *SCOPES, *IMPORTS)):
        yield from ((name, False) for name in sorted(read_by(node, with_bodies=False)))
        yield from ((name, True) for name in bound_by(node))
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
        case ast.ImportFrom(str(module), [ast.alias("*")]) if _is_library(module):
            words = set(re.findall(r"\w+", text))
            names = sorted(name for name in _exported(module, words) if name in words)
            return [
                ast.copy_location(ast.ImportFrom(module, [ast.alias(name)], 0), node)
                for name in names
            ]
    return [node]


def _is_library(module: str) -> bool:
    """Installed, and so not one of the assignment's files, which must not run here."""
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or top in packages_by_module() or top == "nose"


def _exported(module: str, words: set[str]) -> list[str]:
    if module == "nose.tools":
        return [word for word in words if word.startswith("assert_") or word in ("ok_", "eq_")]
    try:
        names = vars(importlib.import_module(module))
    except ImportError:
        return []
    return list(names.get("__all__") or (name for name in names if not name.startswith("_")))
