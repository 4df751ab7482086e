"""The names that a piece of code mentions. This chooses where to pause, and what code to show."""

import ast
from collections.abc import Iterator

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
SCOPES = *FUNCTIONS, ast.ClassDef, *COMPREHENSIONS
_NOT_ENTERED = ast.Name, ast.Constant, *SCOPES  # the first two have nothing within them


def bound_by(*nodes: ast.AST) -> set[str]:
    """The names that they assign, define or import."""
    names = set()
    for part in _in_one_scope(nodes):
        match part:
            case ast.Name(name, ast.Store()) | ast.ExceptHandler(name=str(name)):
                names.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.alias(name, other_name):
                names.add(other_name or name.partition(".")[0])
    return names


def changed_by(*nodes: ast.AST) -> set[str]:
    """`a`, in `a.b = 1`, `a[b] = 1` and the statement `a.b()`."""
    names = set()
    for part in _in_one_scope(nodes):
        if isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
            names.add(_root(part))
        elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            names.add(_root(part.value.func) if isinstance(part.value.func, ast.Attribute) else "")
    return names - {""}


def read_by(*nodes: ast.AST, with_bodies: bool = True) -> set[str]:
    """The names that they take from outside. Without bodies: before any function is called."""
    names = set()
    for part in _in_one_scope(nodes):
        match part:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                names.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                defaults = filter(None, [*part.args.defaults, *part.args.kw_defaults])
                names |= read_by(*defaults, *getattr(part, "decorator_list", []))
                body = part.body if isinstance(part.body, list) else [part.body]
                own = {each.arg for each in ast.walk(part.args) if isinstance(each, ast.arg)}
                if with_bodies:
                    names |= read_by(*body) - own - (bound_by(*body) - declared_global(part))
            case _ if isinstance(part, SCOPES):
                inner = list(ast.iter_child_nodes(part))
                names |= read_by(*inner, with_bodies=with_bodies) - bound_by(*inner)
    return names


def declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def _in_one_scope(nodes: tuple[ast.AST, ...]) -> Iterator[ast.AST]:
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, _NOT_ENTERED):
            waiting += ast.iter_child_nodes(node)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
