"""Makes new arguments from those of a real call: the same kinds, related sizes and ranges.

Rows are picked from the example's, and the same rows from each argument of that length. That keeps
what a function may rely on, such as a column of ones, labels, or rows in order.
"""

from typing import Any

import numpy as np

from fitgrade.course.exercise import Arguments
from fitgrade.course.tables import is_table
from fitgrade.wire import is_datascience_table

FEWEST_ROWS = 3
MOST_ROWS = 30  # of an example that is written into graders/
Rows = dict[int, np.ndarray]
"""For each length that changes, the rows to take."""


def grown(example: Arguments, rng: np.random.Generator, resizes: bool = True) -> Arguments:
    rows: Rows = {}
    for length, fewest in _free_lengths(example).items() if resizes else ():
        # A repeated row of a table or of text could break a key or make a tie.
        may_repeat = all(_is_numeric(value) for value in example if _length(value) == length)
        most = max(2 * length, fewest + 4) if may_repeat else length
        count = fewest + int((most + 1 - fewest) * rng.random() ** 2)
        picked = rng.permutation(np.arange(max(count, length)) % length)[:count]
        rows[length] = np.sort(picked) if count <= length else picked
    return tuple(_changed(value, rows, rng) for value in example)


def shortened(example: Arguments) -> Arguments:
    """With evenly spread rows in place of all of them."""
    rows = {
        length: np.linspace(0, length - 1, count).astype(int)
        for length, fewest in _free_lengths(example).items()
        if length > (count := max(MOST_ROWS, 2 * fewest))
    }
    return tuple(_taken(value, rows) for value in example)


def nudged(value: Any, step: float, rng: np.random.Generator) -> Any:
    """Off by a little more than rounding. Whole numbers in an array stay, as they may be labels."""
    if type(value) is float:
        return value * (1 + step * rng.uniform(1, 2))
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(value % 1, value * (1 + step * rng.uniform(1, 2, value.shape)), value)
    if isinstance(value, list | tuple):
        return type(value)(nudged(item, step, rng) for item in value)
    return value


def size(value: Any) -> int:
    """How much there is to read: the count of numbers and letters."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set):
        return sum(map(size, value))
    return len(value) if isinstance(value, str) else int(np.size(value))


def _free_lengths(example: Arguments) -> dict[int, int]:
    """Each length that counts observations, and the fewest with which a fit is still determined."""
    lengths = [length for value in example if (length := _length(value))]
    arrays = [value for value in example if _is_numeric(value) or is_table(value)]
    widths = {width for array in arrays for width in np.shape(array)[1:]}
    fewest = max(FEWEST_ROWS, max(widths, default=0) + 2)
    is_one_row = lengths.count(1) > 1  # of several arguments, as in a batch of one
    free = [n for n in lengths if n not in widths and (n >= FEWEST_ROWS or (n == 1 and is_one_row))]
    return {length: min(fewest, max(length, FEWEST_ROWS)) for length in free}


def _length(value: Any) -> int:
    if is_datascience_table(value):
        return max(map(len, value.values()), default=0)
    has_rows = isinstance(value, list) or is_table(value) or bool(getattr(value, "shape", ()))
    return len(value) if has_rows else 0


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):
        is_flat = all(type(n) is float or (type(n) is int and abs(n) < 2**53) for n in value)
        return is_flat or (all(map(_is_numeric, value)) and len({*map(np.shape, value)}) == 1)
    return isinstance(value, np.ndarray) and value.dtype.kind in "iuf"


def _taken(value: Any, rows: Rows) -> Any:
    if type(value) is int and value > 1 and value in rows:  # it says how many there are
        return len(rows[value])
    if (picked := rows.get(_length(value))) is None:
        return value
    if is_datascience_table(value):
        return type(value)({label: _taken(column, rows) for label, column in value.items()})
    if is_table(value):
        is_counted = list(value.index) == list(range(len(value)))
        return value.iloc[picked].reset_index(drop=True) if is_counted else value.iloc[picked]
    return [value[row] for row in picked] if isinstance(value, list) else value[picked]


def _changed(example: Any, rows: Rows, rng: np.random.Generator) -> Any:
    value = _taken(example, rows)
    if type(value) is int:
        if abs(value) >= 2**53:  # too large for NumPy to draw near
            return value
        lowest = min(value, 1) if value >= 0 else 2 * value
        return value if example in rows else int(rng.integers(lowest, max(value, 0) + 3))
    if type(value) is float:
        return float(_floats(np.array([value]), np.array([value]), rng)[0])
    if _is_numeric(example) and np.size(value):
        array = _array(np.array(value), np.array(example), rng)
        return array.tolist() if isinstance(value, list) else array
    if isinstance(value, list | tuple):
        return type(value)(_changed(item, {}, rng) for item in value)
    if type(value) is dict:
        return {key: _changed(item, {}, rng) for key, item in value.items()}
    if isinstance(value, str) and len(words := value.split(" ")) >= 3:  # not the name of an option
        return " ".join(rng.choice(words, rng.integers(2, len(words) + 4)))
    return value


def _array(value: np.ndarray, example: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    is_symmetric = example.ndim == 2 and np.array_equal(example, example.T)
    are_shares = example.dtype.kind == "f" and np.allclose(example.sum(axis=-1), 1)
    if is_symmetric or (are_shares and example.ndim > 1):
        return value
    columns = zip(value.reshape(len(value), -1).T, example.reshape(len(example), -1).T, strict=True)
    changed = np.column_stack([_column(own, seen, rng) for own, seen in columns])
    changed = changed.reshape(value.shape).astype(value.dtype)
    if example.ndim == 1 and len(example) > 1 and (example[1:] >= example[:-1]).all():
        changed.sort()
    return changed / changed.sum() if are_shares else changed


def _column(own: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if not np.isfinite(seen).all():
        return own
    if (seen % 1).any():
        return _floats(own, seen, rng)
    lowest, span, count = int(seen.min()), int(seen.max() - seen.min()), len(set(seen))
    has_ties, has_gaps = count < len(seen), count <= span
    are_few = count <= max(2, len(seen) / 2)
    if (has_ties and (are_few or not has_gaps)) or set(seen) <= {-1, 0, 1}:  # these may be labels
        return own
    return lowest + rng.choice(span + 2 * len(own), len(own), replace=has_ties)


def _floats(own: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Short numbers within the range that was seen. Zeros stay, and a fraction stays one."""
    if len(seen) > FEWEST_ROWS and np.ptp(seen):
        moved = own + (rng.choice(seen, len(own)) - own) * rng.uniform(0, 0.5, len(own))
        rounded = np.round(moved, 2 - int(np.floor(np.log10(np.ptp(seen)))))
        return np.where(own == 0, 0, np.where(rounded == 0, own, rounded))
    moved = own * rng.uniform(0.5, np.where(abs(own) <= 1, 1, 1.5))
    return np.array([float(f"{number:.3g}") for number in moved])
