"""The libraries that are imported once, before students' processes are forked."""

import re
import sys

# At the start of a line, which may be a line of a notebook's JSON.
_IMPORT = re.compile(
    r'(?m)(?:^|\\n|^\s*"(?:source": *")?)[ \t]*(?:from +([\w.]+) +)?import +\(?([\w., ]*)'
)
_STOOD_IN_FOR = {"fitgrade", "otter", "client", "google", "nose"}


def modules_imported_by(code: str) -> list[str]:
    """Some of the names may not be modules: in `from a import b`, only trying it tells."""
    names = set()
    for package, listed in _IMPORT.findall(code):
        words = [each.split()[0] for each in listed.split(",") if each.strip()]
        names |= {package, *(f"{package}.{word}" for word in words)} if package else set(words)
    return sorted(names)


def libraries_imported_by(code: str) -> list[str]:
    left_out = {"", *_STOOD_IN_FOR, *sys.stdlib_module_names}
    return [name for name in modules_imported_by(code) if name.partition(".")[0] not in left_out]
