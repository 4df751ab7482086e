"""Tells a handed-out cell from a written one, whichever tool's placeholders it has."""

import ast
from functools import lru_cache

from fitgrade.submission.definitions import is_stub
from fitgrade.submission.mend import mend


@lru_cache(maxsize=2048)
def without_placeholders(source: str) -> str:
    """The same for cells that differ only in those, and in comments and layout."""
    _, tree, broken = mend(source)
    try:
        return source if broken else ast.dump(_Remover().generic_visit(tree))
    except RecursionError:
        return source


class _Remover(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.stmt) and not hasattr(node, "body") and is_stub(node):
            return None
        return self.generic_visit(node)
