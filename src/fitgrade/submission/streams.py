"""Finds the names of iterators, open files and random generators, which each use changes."""

import ast

from fitgrade.submission.effects import GENERATORS
from fitgrade.submission.statements import Statement

MAKERS = {*GENERATORS, "reader", "DictReader", "StringIO", "BytesIO", "cycle", "chain", "islice"}
# A table has methods of these names too, which give no stream.
BUILT_IN_MAKERS = {"open", "iter", "map", "zip", "filter", "enumerate", "reversed"}
TAKING = {"next", "read", "readline", "readlines", "fetchone", "fetchmany", "get_chunk"}


def streams_in(statements: list[Statement]) -> set[str]:
    """They are known by how they are made, or by how they are used."""
    makers, streams = MAKERS | BUILT_IN_MAKERS, set[str]()
    for statement in statements:
        match statement.node:
            case ast.FunctionDef(name) if "yield" in statement.text:
                makers.add(name)
            case ast.Assign(value=ast.GeneratorExp()):
                streams |= statement.effects.binds
            case ast.Assign(value=ast.Call(ast.Name(maker))) if maker in makers:
                streams |= statement.effects.binds
            case ast.Assign(value=ast.Call(ast.Attribute(attr=maker))) if maker in MAKERS:
                streams |= statement.effects.binds
        for call in statement.effects.calls:
            if call.function in TAKING:
                streams |= {call.receiver} if call.receiver else call.arguments
    return streams
