"""Recognises a search that did not arrive, whatever its rate and its number of steps.

It takes two things: source that repeats a step, and results such as only a search gives.
"""

import ast
import re
import textwrap

import numpy as np

STEP_WORDS = re.compile(r"grad|epoch|learning|(\b|_)(lr|rate|eta|step|update)(\b|_)", re.IGNORECASE)


def repeats_a_step(code):
    loops = (ast.For, ast.While)
    nodes = ast.walk(ast.parse(textwrap.dedent(code)))
    return any(_is_descent(node) for node in nodes if isinstance(node, loops))


def _is_descent(loop):
    if STEP_WORDS.search(ast.unparse(loop)):
        return True
    return _only_counts(loop) and any(map(_is_step, ast.walk(loop)))


def _only_counts(loop):
    """Whether the loop does the same thing again, rather than going through the data."""
    if isinstance(loop, ast.For) and not re.search(r"range\(", ast.unparse(loop.iter)):
        return False
    counters = _names(loop.target if isinstance(loop, ast.For) else loop.test)
    for node in ast.walk(loop):
        is_update = isinstance(node, ast.AugAssign)
        entry = node.target if is_update else node
        is_lookup = isinstance(entry, ast.Subscript) and (is_update or type(entry.ctx) is ast.Load)
        if is_lookup and counters & _names(entry.slice):
            return False
    return True


def _names(tree):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _is_step(node):
    """As in `w -= …` or `w - a * g`."""
    if not isinstance(node, ast.AugAssign | ast.BinOp):
        return False
    if not isinstance(node.op, ast.Add | ast.Sub):
        return False
    return isinstance(node, ast.AugAssign) or isinstance(node.right, ast.BinOp)


def results(misses):
    """Pairs of the answer's coefficients and the right ones; none if any has the wrong form."""
    pairs = []
    for miss in misses:
        if miss.error.startswith(("OverflowError", "FloatingPointError")):
            pairs.append((np.array([np.inf]), np.array([1.0])))
        elif miss.error or np.size(miss.actual) != np.size(miss.expected):
            return []
        else:
            pairs.append((np.ravel(miss.actual).astype(float), np.ravel(miss.expected)))
    return pairs


def exploded(yours):
    """Finite, yet far beyond what a division by a rounding error gives."""
    return 1e60 < np.abs(yours).max() < np.inf


def diverged(yours, right):
    return not np.abs(yours).max() < 1e6 * max(1, np.abs(right).max())


def on_the_way(yours, right):
    """Descent on the right loss ends nearer than it began, which is at zero or close by."""
    return np.linalg.norm(yours - right) < np.linalg.norm(right) + 2


def leaves_one_out(pairs):
    """Whether the first or the last coefficient never moves, which more steps would not mend."""
    finite = [yours for yours, _ in pairs if np.isfinite(yours).all()]
    if len(finite) < 5:
        return False
    return any(len({yours[end] for yours in finite}) == 1 for end in (0, -1))


def did_not_arrive(misses, code):
    pairs = results(misses)
    if not pairs or leaves_one_out(pairs):
        return False
    if any(exploded(yours) for yours, _ in pairs):
        return True
    if not repeats_a_step(code):
        return False
    if any(diverged(*pair) for pair in pairs):
        return True
    return all(on_the_way(*pair) for pair in pairs)
