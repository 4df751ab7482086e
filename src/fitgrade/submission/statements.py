"""The top-level statements of a file, in pieces that can be run or left out one by one."""

import ast
import copy
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fitgrade.submission.cells import Broken, Cell, is_main_guard
from fitgrade.submission.effects import Effects, effects_of

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
IMPORTS = ast.Import, ast.ImportFrom
# These change no value that an answer could use.
_IDLE_MAGICS = re.compile(
    r"matplotlib|config|(re)?load_ext|autoreload|precision|pip|conda|pinfo2?|timeit|whos?|ls|pwd"
)
_IDLE_COMMANDS = re.compile(r"\s*(pip3?|conda|ls|dir|pwd|head|tail|wc|which|nvidia-smi)\b")
_SETTING = re.compile(r"(\w+)\s*[= ]\s*(.*)")

Included = Callable[[str], Sequence[Cell]]
"""The cells of another of the student's files, by the name that `%run` gives it."""


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    cell: Cell
    position: int  # counted over the whole file
    broken: Broken | None = None  # if it does not parse, and `node` only holds its place

    @property
    def line(self) -> int:
        decorators = getattr(self.node, "decorator_list", [])
        return min(node.lineno for node in [self.node, *decorators])

    @property
    def is_guarded(self) -> bool:
        """Whether it stands under a main guard, and so is skipped when its file is imported."""
        return self.node.lineno in self.cell.guarded_lines

    @property
    def place(self) -> str:
        return f"{self.cell.label}, line {self.line}"

    @property
    def text(self) -> str:
        return "\n".join(self.cell.lines[self.line - 1 : self.node.end_lineno])

    @cached_property
    def effects(self) -> Effects:
        if self.broken and self.broken.defines:
            return Effects(binds={self.broken.defines})
        return effects_of(self.node)

    @cached_property
    def words(self) -> set[str]:
        """The names of the variables, attributes and modules in it."""
        found: set[str] = set()
        for node in ast.walk(self.node):
            match node:
                case ast.Name(name) | ast.Attribute(attr=name):
                    found.add(name)
                case ast.alias(name) | ast.ImportFrom(str(name)):
                    found.update(name.split("."))
        return found


def statements_of(cells: Sequence[Cell], included: Included = lambda name: ()) -> list[Statement]:
    found = _in_cells(cells, included, {cell.file for cell in cells})
    return [Statement(node, cell, n, broken) for n, (node, cell, broken) in enumerate(found)]


def _in_cells(
    cells: Sequence[Cell], included: Included, open_files: set[str]
) -> Iterator[tuple[ast.stmt, Cell, Broken | None]]:
    for cell in cells:
        parsed = pieces(cell.tree.body, has_else=cell.number is None)
        nodes: list[tuple[ast.stmt, Broken | None]] = [(node, None) for node in parsed]
        for broken in cell.broken:
            if broken.defines and broken.defines.isidentifier() and not broken.retyped:
                nodes.append((ast.Pass(lineno=broken.line, end_lineno=broken.line), broken))
        for node, fault in sorted(nodes, key=lambda pair: pair[0].lineno):
            magic, argument = magic_of(node)
            others = included(argument) if magic in ("run", "load") else ()
            if others and others[0].file not in open_files:
                yield from _in_cells(others, included, open_files | {others[0].file})
            else:
                yield node, cell, fault


def pieces(body: list[ast.stmt], has_else: bool = False) -> Iterator[ast.stmt]:
    """With `import a, b` as two statements, and so on, so that a missing `a` does not lose `b`.

    A main guard gives its body, and with `has_else` also what an import would run instead.
    """
    for node in body:
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    single = copy.copy(node)
                    single.names = [alias]
                    yield single
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _apart(targets, values):
                for target, value in zip(targets, values, strict=True):
                    yield ast.copy_location(ast.Assign([target], value), node)
            case _ if is_main_guard(node):
                yield from pieces(node.body + node.orelse if has_else else node.body)
            case _ if code := _code_of_magic(node):
                yield from pieces(code)
            case _ if not _is_idle(node):
                yield node


def _apart(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    """Whether `a, b = c, d` means the same as `a = c` and then `b = d`."""
    names = {target.id for target in targets if isinstance(target, ast.Name)}
    parts = [part for value in values for part in ast.walk(value)]
    read = {part.id for part in parts if isinstance(part, ast.Name)}
    starred = any(isinstance(value, ast.Starred) for value in values)
    return len(names) == len(targets) == len(values) and not starred and names.isdisjoint(read)


def _code_of_magic(node: ast.stmt) -> list[ast.stmt]:
    """What `%env` does; or a `%%time` cell, which an exported script holds as a string."""
    magic, code = magic_of(node)
    setting = _SETTING.fullmatch(code) if magic in ("env", "set_env") else None
    if setting:
        value = re.sub(r"\$(\w+)", r"{\1}", setting[2])  # IPython fills in `$rate` and `{rate}`
        code = f"__import__('os').environ[{setting[1]!r}] = f{value!r}"
    elif magic not in ("time", "capture"):
        return []
    try:
        tree = ast.parse(code)
    except SyntaxError:
        return []
    for part in ast.walk(tree):
        ast.copy_location(part, node)
    return tree.body


def _is_idle(node: ast.stmt) -> bool:
    magic, argument = magic_of(node)
    if magic == "system":
        return bool(_IDLE_COMMANDS.match(argument)) and ">" not in argument.replace(">=", "")
    return bool(_IDLE_MAGICS.fullmatch(magic))


def magic_of(node: ast.stmt) -> tuple[str, str]:
    """The name and argument of a magic, as IPython translates it. A shell line is "system"."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), given)):
            texts = [str(each.value) for each in given if isinstance(each, ast.Constant)]
            if method == "system":
                return "system", " ".join(texts)
            name, _, argument = " ".join(texts).partition(" ")
            return name, argument.strip()
    return "", ""


def inner_statements(node: ast.stmt) -> Iterator[ast.stmt]:
    """The simple statements and definitions within an `if`, a loop, a `try` or a `with`."""
    if isinstance(node, DEFINITIONS):
        return
    for block in [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]:
        for branch in "body", "orelse", "finalbody":
            for inner in pieces(getattr(block, branch, [])):
                yield inner
                yield from inner_statements(inner)
