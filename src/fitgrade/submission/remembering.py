"""Recognises code that may do slow work in its first call only, and keep the result."""

import ast
from collections.abc import Iterable

from fitgrade.submission.effects import effects_of
from fitgrade.submission.statements import Statement

CACHES = {"cache", "lru_cache", "cached_property"}


def may_remember(statements: Iterable[Statement]) -> bool:
    return any(not CACHES.isdisjoint(each.words) or _sets_once(each) for each in statements)


def _sets_once(statement: Statement) -> bool:
    """As in `if model is None: model = train()`, where `model` is global."""
    written = statement.effects.later_writes
    if not written:
        return False
    tests = [node.test for node in ast.walk(statement.node) if isinstance(node, ast.If)]
    return not written.isdisjoint(effects_of(*tests).reads)
