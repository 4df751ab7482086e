"""Writes the graders: a line for each question, and in a hidden file the functions' examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.authoring.generating.asked import Asked
from fitgrade.authoring.importing.graders import declared, identifier, module
from fitgrade.authoring.importing.original import Question
from fitgrade.course.exercise import GIVEN
from fitgrade.course.tables import is_table

CHECKS, EXAMPLES = "graders/test_questions.py", "graders/hidden_examples.py"
_SUMMARY = "Each answer is compared with the solution's. docs/checks.md explains the options."
_IMPORTS = {
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "datetime.": "import datetime",
    "Columns(": "from fitgrade.wire.values import Columns",
}


def graders(questions: Sequence[Asked | Question], is_draft: bool = False) -> dict[str, bytes]:
    """In a draft, each check is a question of its own."""
    lines, examples, files = [], [], {}
    for each in questions:
        name = identifier(each.id)
        if isinstance(each, Question):
            lines.append(f"{name} = {declared(each)}")
        else:
            lines.append(f"{name} = {_declared(each, is_draft)}")
            for arguments in each.examples:
                listed = "".join(f"    {_literal(value)},\n" for value in arguments)
                examples.append(f"test_questions.{name}.example(\n{listed})")
    if lines:
        files[CHECKS] = module(_SUMMARY, [], "\n".join(lines))
    if calls := "\n".join(examples):
        summary = "Calls that the solution makes. Each function's cases are grown from them."
        imports = [line for start, line in _IMPORTS.items() if start in calls]
        files[EXAMPLES] = module(summary, [*imports, "import test_questions"], calls)
    return files


def _declared(asked: Asked, is_draft: bool) -> str:
    tested, is_renamed = asked.tested, asked.id != asked.name
    kind = "Variable" if not asked.function else "Called" if is_renamed else "Function"
    options: dict[str, Any] = (
        {"points": 0, "part_of": tested.id}
        if tested and not is_draft
        else {"points": int(asked.is_compared)}
    )
    options |= {"names": asked.name} if is_renamed else {}
    listed = (
        f"{k}={'GIVEN' if v is GIVEN else repr(v)}" for k, v in (options | asked.options).items()
    )
    return f"{kind}({asked.id!r}, {', '.join(listed)})"


def _literal(value: Any) -> str:
    if wire.is_datascience_table(value):
        return f"Columns({_literal(dict(value.items()))})"
    if is_table(value):
        is_counted = list(value.index) == list(range(len(value)))
        index = "" if is_counted else f", index={_literal(value.index.tolist())}"
        if value.ndim == 1:
            return f"pd.Series({_literal(value.tolist())}, name={value.name!r}{index})"
        return f"pd.DataFrame({_literal(value.to_dict('list'))}{index})"
    if isinstance(value, np.ndarray):
        return f"np.array({_literal(value.tolist())})"
    if isinstance(value, np.random.Generator):
        return "np.random.default_rng(0)"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    return f"pd.{value!r}" if type(value).__module__.startswith("pandas") else repr(value)
