"""Finds how two pandas tables differ. Labels count, and order only where it is asked for."""

import sys
from typing import Any

import numpy as np

from fitgrade.wire import encode, is_datascience_table

MOST_CELLS = 5


def is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def as_pandas(value: Any) -> Any:
    """A `datascience` Table as a DataFrame. Anything else stays as it is."""
    if not is_datascience_table(value):
        return value
    import pandas as pd

    return pd.DataFrame({label: list(column) for label, column in value.items()})


def without(table: Any, labels: list[Any]) -> Any:
    """Less the columns with those labels, which a summary of the table has as its rows."""
    if isinstance(table, dict):
        return {key: column for key, column in table.items() if key not in labels}
    if not labels or not is_table(table):
        return table
    if _has_labels(table):
        table = table.loc[[label not in labels for label in table.index]]
    return table if table.ndim == 1 else table.loc[:, [c not in labels for c in table.columns]]


def renamed(actual: Any, expected: Any, tolerance: float, spare: int) -> Any:
    """Each column takes the name of the expected one with its values. `spare` ones may be over."""
    import pandas as pd

    is_array = isinstance(actual, np.ndarray) and actual.ndim <= 2
    table = _as_table(pd.DataFrame(actual) if is_array else actual, expected)
    if table is None or len(table) != len(expected):
        return actual
    if table.shape[1] < expected.shape[1] and not _has_labels(expected) and _has_labels(table):
        table = table.reset_index(allow_duplicates=True)
    if not 0 <= table.shape[1] - expected.shape[1] <= spare:
        return actual
    columns = [_sorted(table.iloc[:, [n]]) for n in range(table.shape[1])]
    free, found = list(range(len(columns))), {}
    for index, name in enumerate(expected.columns):
        right = _sorted(expected.iloc[:, [index]])
        alike = [n for n in free if not _cells(columns[n], right, tolerance, 1)]
        if alike:
            found[index] = next((n for n in alike if table.columns[n] == name), alike[0])
            free.remove(found[index])
    order = [found[index] if index in found else free.pop(0) for index in range(expected.shape[1])]
    return table.iloc[:, order].set_axis(expected.columns, axis=1)


def describe(table: Any) -> str:
    if table.ndim == 2:
        return f"a table of {len(table)} rows, with the columns {_some(table.columns, 12)}"
    pairs = [f"{label!r}: {_cell(value)}" for label, value in table.iloc[:6].items()]
    more = f", ... {len(table)} in all" if len(table) > 6 else ""
    return "{" + ", ".join(pairs) + more + "}"


def difference(actual: Any, expected: Any, tolerance: float, scale: float, ordered: bool) -> str:
    """In words, or nothing if they agree."""
    table = _as_table(actual, expected)
    if table is None:
        kind = "a DataFrame" if expected.ndim == 2 else "a Series"
        return f"It should be {kind}, with its labels."
    if expected.ndim == 1:
        yours, right = table.to_frame("value"), expected.to_frame("value")
    elif problem := _other_labels("columns", table.columns, expected.columns):
        return problem
    else:
        yours, right = table.iloc[:, _positions(table.columns, expected.columns)], expected
    by_label = _has_labels(expected)
    if by_label and (problem := _other_labels("labels", yours.index, right.index)):
        return problem
    if len(yours) != len(right):
        return f"It has {len(yours)} rows, not {len(right)}."
    if by_label and ordered and yours.index.tolist() != right.index.tolist():
        return f"The rows are in another order. It should be {_some(right.index)}."
    cells = _cells(yours, right, tolerance, scale)
    if by_label or (expected.ndim == 1 and not ordered and _same_row_numbers(yours, right)):
        aligned = yours.iloc[_positions(yours.index, right.index)]
        cells = _cells(aligned, right, tolerance, scale)
    elif (
        cells
        and expected.ndim == 2
        and not _cells(_sorted(yours), _sorted(right), tolerance, scale)
    ):
        return "It has the right rows, but in another order." if ordered else ""
    return "\n".join(cells)


def _as_table(actual: Any, expected: Any) -> Any:
    """The same content in another container, where that loses no label."""
    import pandas as pd

    try:
        if isinstance(actual, dict):
            actual = pd.Series(actual) if expected.ndim == 1 else pd.DataFrame(actual)
        elif isinstance(actual, list | tuple | np.ndarray) and not _has_labels(expected):
            if expected.ndim == 1:
                return pd.Series(np.atleast_1d(np.squeeze(actual)), [""] * len(actual))
            return pd.DataFrame(actual) if expected.columns.dtype.kind in "iu" else None
        if not is_table(actual):
            return None
        names = list(expected.index.names)
        if actual.ndim == 2 and all(name in actual.columns for name in names):
            actual = actual.set_index(names)  # as after reset_index()
        elif expected.ndim == 2 and all(name in expected.columns for name in actual.index.names):
            actual = actual.reset_index()  # as before it
    except (ValueError, TypeError):
        return None
    if expected.ndim == 1 and actual.ndim == 2:
        return actual.iloc[:, 0] if actual.shape[1] == 1 else None
    return actual.to_frame() if actual.ndim < expected.ndim else actual


def _has_labels(table: Any) -> bool:
    """Whole numbers with no name only count the rows."""
    return bool(table.index.dtype.kind not in "iu" or table.index.name is not None)


def _same_row_numbers(yours: Any, right: Any) -> bool:
    return not _other_labels("labels", yours.index, right.index)


def _other_labels(what: str, yours: Any, right: Any) -> str:
    own, wanted = set(map(_key, yours)), set(map(_key, right))
    missing = [label for label in right if _key(label) not in own]
    extra = [label for label in yours if _key(label) not in wanted]
    parts = [f"It lacks the {what} {_some(missing)}."] if missing else []
    parts += [f"It should not have the {what} {_some(extra)}."] if extra else []
    if not parts and sorted(map(_key, yours)) != sorted(map(_key, right)):
        return f"Some of its {what} occur more often, or less often, than they should."
    return " ".join(parts)


def _key(label: Any) -> str:
    return repr(float(label)) if isinstance(label, int | float) else repr(label)


def _positions(yours: Any, right: Any) -> np.ndarray:
    """Where each of the right labels is among yours. Repeated labels keep their order."""
    own, wanted = (np.argsort([*map(_key, each)], kind="stable") for each in (yours, right))
    return np.asarray(own[np.argsort(wanted)])


def _sorted(table: Any) -> Any:
    columns = [table.iloc[:, index].tolist() for index in range(table.shape[1])]
    keys = [tuple(map(_cell, row)) for row in zip(*columns, strict=True)]
    return table.iloc[sorted(range(len(keys)), key=keys.__getitem__)]


def _cells(yours: Any, right: Any, tolerance: float, scale: float) -> list[str]:
    """The first few cells that differ, by position."""
    lines: list[str] = []
    count = 0
    for index, name in enumerate(right.columns):
        own, wanted = yours.iloc[:, index], right.iloc[:, index]
        rows = np.flatnonzero(~_agree(own, wanted, tolerance, scale))
        count += len(rows)
        column = "" if list(right.columns) == ["value"] else f", column {name!r}"
        for row in rows[: MOST_CELLS - len(lines)]:
            values = f"{_cell(own.iloc[row])}, not {_cell(wanted.iloc[row])}"
            lines.append(f"row {_some([right.index[row]])}{column}: {values}")
    if count > len(lines):
        lines.append(f"and {count - len(lines)} more cells differ")
    return lines


def _agree(own: Any, wanted: Any, tolerance: float, scale: float) -> np.ndarray:
    own_gaps, gaps = own.isna().to_numpy(), wanted.isna().to_numpy()
    if own.dtype.kind in "biuf" and wanted.dtype.kind in "biuf":
        a, b = own.to_numpy(dtype=float), wanted.to_numpy(dtype=float)
        allowed = tolerance * max(scale, np.abs(b[np.isfinite(b)]).max(initial=0))
        alike = np.isclose(a, b, rtol=0, atol=allowed)
    else:
        pairs = zip(own.tolist(), wanted.tolist(), strict=True)
        alike = np.array([np.array_equal(a, b) if np.ndim(a) else a == b for a, b in pairs], bool)
    return np.asarray(np.where(own_gaps | gaps, own_gaps & gaps, alike))


def _cell(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    return f"{value:.7g}" if isinstance(value, int | float) else repr(value)[:60]


def _some(labels: Any, most: int = 6) -> str:
    shown = [_cell(label) for label in list(labels[:most])]
    return ", ".join(shown + ["..."] if len(labels) > most else shown)


def unsteady_columns(one: Any, other: Any) -> list[Any]:
    """Those that differ between two runs of one solution, as timings do, unless all differ."""
    one, other = as_pandas(one), as_pandas(other)
    if not all(isinstance(each, dict) or is_table(each) for each in (one, other)):
        return []
    labels = list(one.keys())
    if labels != list(other.keys()):
        return []
    unsteady = [each for each in labels if encode(one[each]) != encode(other[each])]
    return unsteady if len(unsteady) < len(labels) else []
