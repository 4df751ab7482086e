"""Varies a table: some rows take their measurements from other rows.

So each column stays within what it holds, and a relation between columns, such as a total, stays
exact. What identifies a row, and where the gaps are, does not change.
"""

import math
import re
from itertools import combinations

import numpy as np
import pandas as pd

SHARE = 1 / 3  # of the rows, which take other values
FEW_VALUES = 12
_AROUND_A_NUMBER = r"[\s$%',\x80-\xff€]"


def sources(
    table: pd.DataFrame, rng: np.random.Generator, keeps_categories: bool, half: int = 0
) -> np.ndarray:
    """For each cell, the row from which it takes its value. `half` is 0 or 1."""
    count, width = table.shape
    rows = np.arange(count)
    plan = np.repeat(rows[:, None], width, axis=1)
    if count < 2 or not width:
        return plan
    codes, numbers = _read(table)
    is_numeric = ~np.isnan(numbers).all(axis=0)
    distinct = codes.max(axis=0) + 1
    moves = (is_numeric | (2 * distinct <= count)) & ~_keys(table, codes, numbers)
    measured, categories = moves & is_numeric, moves & ~is_numeric
    is_gap = np.where(is_numeric, np.isnan(numbers), codes < 0)
    kept = [is_gap & moves, codes[:, categories & keeps_categories]]
    groups = _row_numbers(np.column_stack(kept))
    has_few = moves & (distinct <= FEW_VALUES) & (3 * distinct <= count)
    gives = _givers(codes[:, has_few], numbers[:, measured & ~has_few], rng, half)
    source = _drawn(groups, gives, rng)
    plan[:, moves] = source[:, None]
    is_sorted = measured & ~has_few & _is_sorted(numbers)
    loose = _loosest(numbers, measured & ~is_sorted, has_few)
    if loose is not None and _repeats(codes, plan).any() and not _repeats(codes).any():
        # A student may drop repeated rows, since the given table has none.
        plan[:, loose] = _drawn(groups, gives, rng)
        while (repeats := _repeats(codes, plan) & (plan != rows[:, None]).any(axis=1)).any():
            plan[repeats] = rows[repeats, None]
    if is_sorted.any():
        plan[:, moves] = plan[np.argsort(plan[:, is_sorted.argmax()], kind="stable")][:, moves]
    return plan


def reversed_rows(table: pd.DataFrame) -> np.ndarray:
    return np.repeat(np.arange(len(table))[::-1, None], table.shape[1], axis=1)


def _read(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each cell as the number of its value in its column, or -1; and as a float, or NaN."""
    codes, numbers = np.empty(table.shape, int, "F"), np.empty(table.shape, order="F")
    for index in range(table.shape[1]):
        column = table.iloc[:, index]
        own, values = pd.factorize(column.astype(str).where(column.notna()))
        texts = pd.Series(values, dtype=object)
        if texts.str.contains(r",\d(?!\d\d\b)").any():  # decimal commas
            texts = texts.str.replace(".", "").str.replace(",", ".")
        bare = texts.str.replace(_AROUND_A_NUMBER, "", regex=True)
        floats = pd.to_numeric(bare, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        # The last entry of each is for the cells that hold nothing.
        cells = np.append(np.where(np.isfinite(floats), floats, np.nan), np.nan)[own]
        codes[:, index] = np.where(np.append(texts.isin(["", "NA"]), True)[own], -1, own)
        is_mostly_numbers = 2 * np.isfinite(cells).sum() > (codes[:, index] >= 0).sum()
        numbers[:, index] = cells if is_mostly_numbers else np.nan
    return codes, numbers


def _keys(table: pd.DataFrame, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Which columns identify a row: ids, even steps, or a few together, as in a panel."""
    count, width = table.shape
    names = [re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).lower() for name in table.columns]
    is_key = np.array([bool(re.search(r"(?<![a-z])id(?![a-z])", name)) for name in names])
    is_whole = ~(numbers % 1 > 0).any(axis=0)
    if count > 3 and width > 1:
        steps = np.diff(numbers, axis=0)
        is_key |= np.isclose(steps, steps[0], atol=0).all(axis=0)
        is_key[0] |= is_whole[0] and (steps[:, 0] > 0).all()
    distinct = (codes.max(axis=0) + 1).tolist()
    repeating = [n for n in range(width) if is_whole[n] and 2 <= distinct[n] <= count / 2][:10]
    for key in (list(each) for size in (2, 3, 4) for each in combinations(repeating, size)):
        # With more combinations than this, rows could differ by chance alone.
        is_telling = count <= math.prod(distinct[n] for n in key) <= max(count, count**2 / 16)
        if is_telling and not any(_repeats(codes[:stop, key]).any() for stop in (2000, count)):
            is_key[key] = True
            break
    return is_key


def _givers(
    few: np.ndarray, measurements: np.ndarray, rng: np.random.Generator, half: int
) -> np.ndarray:
    """The rows that stay. Extremes go, so that they move, but each of a few values is kept."""
    # More rows go from one side, or in a long table the changes would cancel out.
    ranks = pd.DataFrame(np.column_stack([few, measurements])).rank(pct=True).fillna(0.5)
    side = (ranks @ rng.choice([-1, 1], ranks.shape[1])).rank(pct=True).to_numpy()
    gives: np.ndarray = rng.random(len(few)) > 2 * SHARE * (0.5 + side)
    # A spare variation changes other rows, so code that relies on one row runs on one of the two.
    gives |= np.random.default_rng(0).permutation(len(few)) % 2 != half
    gives[rng.integers(len(few))] = False
    odds = max(len(few) / 20, 0.5)  # a tiny table cannot spare all of its extremes at once
    for column in measurements.T[:FEW_VALUES]:
        for is_extreme in column == np.nanmin(column), column == np.nanmax(column):
            if is_extreme.sum() <= max(len(column) / 10, 1) and rng.random() < odds:
                gives[is_extreme] = False
    for column in few.T:
        for value in set(column.tolist()) - set(column[gives].tolist()):
            gives[rng.choice(np.flatnonzero(column == value))] = True
    return gives


def _drawn(groups: np.ndarray, gives: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row that does not stay, one of its group that does, if there is any."""
    givers = np.flatnonzero(gives)[np.argsort(groups[gives], kind="stable")]
    first, stop = (np.searchsorted(groups[givers], groups, side) for side in ("left", "right"))
    source, takes = np.arange(len(groups)), ~gives & (first < stop)
    source[takes] = givers[rng.integers(first[takes], stop[takes])]
    return source


def _is_sorted(numbers: np.ndarray) -> np.ndarray:
    steps = np.diff(numbers, axis=0)
    return np.asarray((len(numbers) > 4) & ~((steps > 0).any(axis=0) & (steps < 0).any(axis=0)))


def _loosest(numbers: np.ndarray, among: np.ndarray, has_few: np.ndarray) -> int | None:
    """The column that the others determine least, unless each is a sum or product of others."""
    is_numeric = ~np.isnan(numbers).all(axis=0)
    sample = pd.DataFrame(numbers[:2000, is_numeric]).dropna()
    if sample.shape[1] < 2 or len(sample) < 3:
        return None
    unexplained = np.zeros(len(among))
    forms = sample, np.log(sample.abs().where(sample != 0)), sample.rank()
    same = np.eye(sample.shape[1])
    correlations = [np.where(same, 1 + 1e-9, form.dropna().corr().fillna(0)) for form in forms]
    unexplained[is_numeric] = 1 / np.max([np.diag(np.linalg.inv(c)) for c in correlations], axis=0)
    is_free = among & (unexplained > 1e-3)
    return int(np.argmax(is_free * (unexplained + ~has_few))) if is_free.any() else None


def _row_numbers(cells: np.ndarray) -> np.ndarray:
    """Equal for equal rows."""
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(cells), index=False))


def _repeats(codes: np.ndarray, plan: np.ndarray | None = None) -> np.ndarray:
    cells = codes if plan is None else np.take_along_axis(codes, plan, axis=0)
    return np.asarray(pd.DataFrame(cells).duplicated(keep=False))
