"""Asks two fitted models for their predictions on the same inputs."""

from typing import Any

import numpy as np

from fitgrade.course.compare import Unmet, require
from fitgrade.course.raising import Raised
from fitgrade.course.tables import is_table
from fitgrade.errors import CourseError
from fitgrade.wire import Opaque

MOST_ROWS = 200


def is_model(value: Any) -> bool:
    return hasattr(value, "predict") or hasattr(value, "transform")


def predictions(yours: Any, right: Any, inputs: Any) -> tuple[Any, Any]:
    """The reference is asked first, since what it is asked must not depend on the student."""
    method = "predict" if hasattr(right, "predict") else "transform"
    rows = _made_up_rows(right) if inputs is None else inputs[:: len(inputs) // MOST_ROWS + 1]
    try:
        expected = getattr(right, method)(_in_order_of(right, rows))
    except (Raised, Unmet) as error:
        raise CourseError(
            f"The solution's model cannot {method} ({error}). If it is fitted, give `inputs` "
            "that it takes."
        ) from error
    require(isinstance(yours, Opaque), f"It should be a fitted model, but it is {yours!r:.60}.")
    try:
        actual = getattr(yours, method)(_in_order_of(yours, rows))
    except Raised as error:
        if error.kind == "NotFittedError":
            raise Unmet("The model has not been fitted. Call its `fit` method.") from error
        raise Unmet(f"The model cannot {method} from the inputs of the task: {error}") from error
    return _values(actual), _values(expected)


def _made_up_rows(model: Any) -> Any:
    """Numbers of all sizes, since nothing says what size the model's inputs have."""
    count = getattr(model, "n_features_in_", None)
    if count is None:
        raise CourseError("The solution's model does not say what it takes. Give `inputs`.")
    steps = np.arange(1, MOST_ROWS + 1)[:, None] * np.sqrt(np.arange(count) + np.pi)
    rows = 10 ** (5 * (steps % 1) - 1)
    if (names := getattr(model, "feature_names_in_", None)) is None:
        return rows
    import pandas as pd

    return pd.DataFrame(rows, columns=names)


def _in_order_of(model: Any, rows: Any) -> Any:
    """A model that knows the names of its inputs gets just those, in its own order."""
    names = getattr(model, "feature_names_in_", None)
    if names is None or not is_table(rows) or rows.ndim == 1:
        return rows
    extra = [name for name in names if name not in rows.columns]
    require(not extra, f"The model should not use {', '.join(map(repr, extra))} as an input.")
    return rows[list(names)]


def _values(result: Any) -> Any:
    if isinstance(result, Opaque) and hasattr(result, "toarray"):  # a sparse matrix
        return result.toarray()
    return result.to_numpy().tolist() if is_table(result) else result
