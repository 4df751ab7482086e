"""A pandas DataFrame or Series as its labels and columns, and back."""

from typing import Any

import numpy as np

Values = np.ndarray | list[Any]


def take_apart(table: Any) -> list[Any]:
    is_series = table.ndim == 1
    columns = [(table.name, table)] if is_series else list(table.items())
    index = table.index
    labels = index.tolist() if index.nlevels > 1 else _values(index)
    parts = [[name, _values(column), _is_categorical(column)] for name, column in columns]
    return [is_series, list(index.names), labels, parts]


def _is_categorical(column: Any) -> bool:
    return not isinstance(column.dtype, np.dtype) and column.dtype.name == "category"


def _values(column: Any) -> Values:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.asarray(column.values)
    missing = column.isna().tolist()
    return [None if gap else value for value, gap in zip(column.tolist(), missing, strict=True)]


def put_together(is_series: bool, names: list[Any], labels: Values, columns: list[Any]) -> Any:
    import pandas as pd  # only a course with tables pays for this

    if len(names) > 1:
        index = pd.MultiIndex.from_tuples(labels, names=names)
    else:
        index = pd.Index(labels, name=names[0], tupleize_cols=False)
    filled = [pd.Categorical(values) if is_kind else values for _, values, is_kind in columns]
    if is_series:
        return pd.Series(filled[0], index, name=columns[0][0])
    table = pd.DataFrame(dict(enumerate(filled)), index)
    table.columns = pd.Index([name for name, _, _ in columns])
    return table


def unlabelled(is_series: bool, names: list[Any], labels: Values, columns: list[Any]) -> Values:
    values = [each for _, each, _ in columns]
    if is_series:
        return values[0]  # type: ignore[no-any-return]
    if values and all(isinstance(each, np.ndarray) for each in values):
        return np.column_stack(values)
    return [list(row) for row in zip(*values, strict=True)]
