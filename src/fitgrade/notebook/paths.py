"""Which files a call may read or write, as names of state that a slice can follow."""

import ast
import re

# Where a path is computed, it may be any of the others.
ANY_FILE, COMPUTED_FILE = "<a file>", "<a file whose path is computed>"

_WRITING = re.compile(r"to_(csv|json|pickle|parquet|excel)|save(txt|z)?|write_(text|bytes)")
_READING = re.compile(r"read_\w+|load(txt)?|genfromtxt")


def files_used(call: ast.Call, function: str) -> tuple[set[str], set[str]]:
    """What it reads, and what it writes."""
    if function == "open":
        modes = [*call.args[1:2], *(each.value for each in call.keywords if each.arg == "mode")]
        writes = any(set(ast.unparse(mode)) & set("wax") for mode in modes)
    elif _WRITING.fullmatch(function) or _READING.fullmatch(function):
        writes = not _READING.fullmatch(function)
    else:
        return set(), set()
    match call.args:
        case [ast.Constant(str(path)), *_] if not function.endswith(("_text", "_bytes")):
            name = f"<the file {path.rpartition('/')[2]}>"
            return (set(), {name, ANY_FILE}) if writes else ({name, COMPUTED_FILE}, set())
    return (set(), {COMPUTED_FILE, ANY_FILE}) if writes else ({ANY_FILE}, set())
