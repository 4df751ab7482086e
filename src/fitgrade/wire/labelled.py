"""pandas objects as their parts, with every type kept, and back."""

from typing import Any

import numpy as np

from fitgrade.wire.frames import Values


def is_plain_table(value: Any) -> bool:
    import pandas as pd

    return type(value) in (pd.DataFrame, pd.Series)


def parts_of(value: Any) -> tuple[Any, ...] | None:
    """Its kind and its parts, which may have parts in turn. None for anything else."""
    import pandas as pd

    kind = type(value)
    if value is pd.NA or value is pd.NaT:
        return (str(value),)
    if kind is pd.DataFrame:
        return "table", value.index, value.columns, [_column(each) for _, each in value.items()]
    if kind is pd.Series:
        return "series", value.index, value.name, _column(value)
    if kind is pd.RangeIndex:
        return "range", range(value.start, value.stop, value.step), value.name
    if kind is pd.MultiIndex:
        return "levels", list(value.levels), list(value.codes), list(value.names)
    if issubclass(kind, pd.Index) and kind.__module__.startswith("pandas"):
        return "index", _column(value), value.name, getattr(value, "freqstr", None)
    if kind is pd.Categorical:
        return "categories", value.codes, value.categories, value.ordered
    if kind is pd.Interval:
        return "interval", value.left, value.right, value.closed
    if kind is pd.Timestamp and value.tz is None:
        return "time", value.to_datetime64()
    if kind is pd.Timedelta:
        return "duration", value.to_timedelta64()
    return None


def _column(column: Any) -> tuple[Any, str | None]:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(), None
    if column.dtype == "category":
        return column.array, None
    return column.tolist(), str(column.dtype)


def made_of(kind: str, *parts: Any) -> Any:
    import pandas as pd

    def values(column: Values, dtype: str | None) -> dict[str, Any]:
        return {"data": column, "dtype": dtype or getattr(column, "dtype", None)}

    match kind, *parts:
        case "table", index, names, columns:
            numbered = {n: pd.Series(**values(*column)) for n, column in enumerate(columns)}
            table = pd.DataFrame(numbered, index=range(len(index)))
            table.index, table.columns = index, names
            return table
        case "series", index, name, column:
            return pd.Series(**values(*column), index=index, name=name)
        case "range", numbers, name:
            return pd.RangeIndex(numbers, name=name)
        case "levels", levels, codes, names:
            return pd.MultiIndex(levels, codes, names=names)
        case "index", column, name, step:
            index = pd.Index(**values(*column), name=name, tupleize_cols=False)
            return type(index)(index, freq=step) if step else index
        case "categories", codes, categories, ordered:
            return pd.Categorical.from_codes(codes, categories, ordered)
    makers = {"interval": pd.Interval, "time": pd.Timestamp, "duration": pd.Timedelta}
    return makers[kind](*parts) if parts else {"<NA>": pd.NA, "NaT": pd.NaT}[kind]
