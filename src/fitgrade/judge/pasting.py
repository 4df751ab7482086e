"""Writes a case's steps as Python that a student can paste, with every number exact."""

from typing import Any

import numpy as np

from fitgrade import wire
from fitgrade.course.tables import is_table
from fitgrade.sandbox.protocol import Step

LARGEST_TABLE = 200  # cells


class _NoLiteral(Exception):
    pass


def paste(steps: list[Step]) -> str:
    """Nothing, if they only read variables or pass something that cannot be written down."""
    if any(step.target is None and step.arguments is None for step in steps):
        return ""
    needed = {index for index, step in enumerate(steps) if step.makes_instance or step.passed_on}
    kept = sorted(needed | {step.target for step in steps if step.target is not None})
    names = {index: f"obj{n}" if kept[1:] else "obj" for n, index in enumerate(kept, 1)}
    lines = []
    for index, step in enumerate(steps):
        try:
            line = _expression(step, names)
        except _NoLiteral:
            return ""
        is_shown = step.arguments is None or step.target is None or index == len(steps) - 1
        if index in names:
            line = f"{names[index]} = {line}"
        elif is_shown and len(steps) > 1:
            line = f"print({line})"
        lines.append(line)
    return "\n".join(lines)


def _expression(step: Step, names: dict[int, str]) -> str:
    if step.name.isdigit():
        raise _NoLiteral
    line = step.name if step.target is None else f"{names[step.target]}.{step.name}"
    if step.arguments is None:
        return line
    given = [_literal(value, names) for value in wire.decode(step.arguments)]
    keywords = wire.decode(step.keywords) if step.keywords else {}
    given += [f"{key}={_literal(value, names)}" for key, value in keywords.items()]
    return f"{line.removesuffix('.__call__')}({', '.join(given)})"


def _literal(value: Any, names: dict[int, str]) -> str:
    if isinstance(value, np.ndarray):
        return f"np.array({value.tolist()})"
    if isinstance(value, np.random.Generator):
        return "np.random.default_rng(0)"
    if isinstance(value, wire.Link) and not value.is_function:
        return names[value.number]
    if is_table(value) and value.size <= LARGEST_TABLE:
        content = value.to_dict("list") if value.ndim == 2 else value.tolist()
        return f"pd.{type(value).__name__}({content}, index={value.index.tolist()})"
    if isinstance(value, wire.Link) or is_table(value):
        raise _NoLiteral
    return repr(value)
