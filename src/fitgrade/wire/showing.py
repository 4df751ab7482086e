"""Whether a cell shows what it is expected to, as a doctest decides it."""

import re
from typing import Any

_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:u?int|float|str_)\d*\(([^()]*)\))")


def difference(printed: str, value: Any, expected: str) -> str | None:
    """What a cell showed instead, if anything. Stray prints beside the right value do no harm."""
    shown = "" if value is None else repr(value)
    if _tidy(expected) in (_tidy(printed + shown), _tidy(shown)):
        return None
    if (_tidy(expected), _tidy(shown)) in (("1", "True"), ("0", "False")):
        return None
    return (printed + shown).strip() or "nothing"


def _tidy(output: str) -> str:
    """NumPy 2 shows np.True_ where the NumPy that the test was written with showed True."""
    plain = _NUMPY_SCALAR.sub(lambda match: match[1] or match[2], output)
    return "\n".join(line.rstrip() for line in plain.strip("\n").split("\n"))
