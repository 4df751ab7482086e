"""Whether a test may run on the judge's side, outside the sandbox, and would mean the same there.

It may not if it looks at the student's process, or could act on text that a student returns.
"""

import ast
import re
from collections.abc import Iterator

from fitgrade.files import Files

LIBRARIES = set(
    """cmath collections collections.abc contextlib copy datetime decimal fractions functools
    hashlib io itertools json math nose numbers numpy pandas pprint pytest random re scipy sklearn
    statistics string textwrap types typing unittest""".split()  # noqa: SIM905
)
_NAMES = set(
    """globals locals vars eval exec compile open input get_ipython display id __import__
    __builtins__ In Out exit quit""".split()  # noqa: SIM905
)
_ATTRIBUTES = re.compile(
    r"mock|patch|eval|query|plot|hist|open|FileIO|base|flags|(may_)?shares?_memory|dump|tofile|"
    r"save\w*|warns|assert(_w|W)arns\w*|to_(csv|pickle|json|excel|parquet|sql|hdf|html|latex)|"
    r"memmap|ctypes\w*|f2py|fetch_\w+|importorskip|get_type_hints|main|__(globals|code|subclasses|builtins)__"
)
_OF_SYS = "stderr", "maxsize", "float_info", "version_info"  # the rest is about the process
_READERS = re.compile(r"read_\w+|load(txt|mat)?|genfromtxt|fromfile")
_WRITERS = re.compile(
    r"\b(open|save(?!fig)\w*|dump|tofile|write\w*|to_(csv|pickle|json|excel|parquet))\("
)


def why_inside(body: list[ast.stmt], given: Files, notebook: str) -> str | None:
    """If the `notebook` writes files, the course's copy of one may not be the student's."""
    if _WRITERS.search(notebook):
        given = {name: data for name, data in given.items() if name.endswith(".py")}
    return next(_reasons(body, given, frozenset()), None)


def _reasons(body: list[ast.stmt], given: Files, open_files: frozenset[str]) -> Iterator[str]:
    parts = [part for node in body for part in ast.walk(node)]
    # A course's own file, by its name, is the same on both sides.
    harmless = {
        id(call.func)
        for call in parts
        if isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.Constant)
        if str(call.args[0].value).removeprefix("./") in given
    }
    stored = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    stored |= {part.arg for part in parts if isinstance(part, ast.arg)}
    harmless |= {id(p.value) for p in parts if isinstance(p, ast.Attribute) and _reads_sys(p)}
    for part in parts:
        match part:
            case ast.Import([ast.alias("sys", None)]):
                pass
            case ast.Name("sys") if id(part) not in harmless:
                yield "it uses sys"
            case ast.Import(names=aliases):
                for alias in aliases:
                    yield from _of_module(alias.name, given, open_files)
            case ast.ImportFrom(module, aliases):
                yield from _of_module(module or ".", given, open_files)
                for name in (alias.name for alias in aliases):
                    if name == "*" or _ATTRIBUTES.fullmatch(name) or _READERS.fullmatch(name):
                        yield f"it imports {name} from {module}"
            case ast.Name(name) if name in _NAMES - stored:
                yield f"it uses {name}"
            case ast.Call(ast.Name("getattr"), [_, key, *_]) if not isinstance(key, ast.Constant):
                yield "it uses getattr"
            case ast.Call(ast.Name("dir"), []):
                yield "it uses dir"
            case ast.Attribute(attr=name) if _ATTRIBUTES.fullmatch(name):
                yield f"it uses .{name}"
            case ast.Attribute(attr=name) if _READERS.fullmatch(name) and id(part) not in harmless:
                yield f"it reads a file with .{name}"
            case ast.Global():
                yield "it uses global"


def _reads_sys(node: ast.Attribute) -> bool:
    is_sys = isinstance(node.value, ast.Name) and node.value.id == "sys"
    return is_sys and node.attr in _OF_SYS and isinstance(node.ctx, ast.Load)


def _of_module(module: str, given: Files, open_files: frozenset[str]) -> Iterator[str]:
    file = f"{module}.py"
    if file in given and file not in open_files:
        try:
            tree = ast.parse(given[file])
        except SyntaxError:
            yield f"{file} is not Python"
        else:
            yield from (f"in {file}, {r}" for r in _reasons(tree.body, given, open_files | {file}))
    elif file not in given and (module.split(".")[0] not in LIBRARIES or "mock" in module):
        yield f"it uses {module}"
