"""Which files a call may read or write, as names of state that a slice can follow."""

import ast
import re

# Where a path is computed, it may be any of the others.
ANY_FILE, COMPUTED_FILE = "<a file>", "<a file whose path is computed>"

_WRITING = re.compile(r"to_(csv|json|pickle|parquet|excel)|save(txt|z)?|write_(text|bytes)")
_READING = re.compile(r"read_\w+|load(txt)?|genfromtxt")
_WRITING_MODE = re.compile(r"[wax][bt+]*")


def files_used(call: ast.Call, function: str) -> tuple[set[str], set[str]]:
    """What it reads, and what it writes."""
    if function == "open":
        given = call.args[1:] if isinstance(call.func, ast.Name) else call.args
        given = given + [keyword.value for keyword in call.keywords]
        texts = [str(each.value) for each in given if isinstance(each, ast.Constant)]
        writes = any(map(_WRITING_MODE.fullmatch, texts))
    elif _WRITING.fullmatch(function) or _READING.fullmatch(function):
        writes = not _READING.fullmatch(function)
    else:
        return set(), set()
    # For these, the path is the object whose method is called.
    is_of_path = isinstance(call.func, ast.Attribute) and function.startswith(("open", "write_"))
    match call.args:
        case [ast.Constant(str(path)), *_] if not is_of_path:
            name = f"<the file {path.rpartition('/')[2]}>"
            return (set(), {name, ANY_FILE}) if writes else ({name, COMPUTED_FILE}, set())
    return (set(), {COMPUTED_FILE, ANY_FILE}) if writes else ({ANY_FILE}, set())
