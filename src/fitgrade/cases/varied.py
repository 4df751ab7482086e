"""Varies the measurements in a CSV file, so that a pasted statistic is no longer right.

All of a column's values move the same way, up or down, which moves every mean, median and
extreme. They move by uneven amounts, which moves correlations. A column's move is drawn again
while that leaves fewer correlations and fitted lines near where they were.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fitgrade.cases.fields import Column, Floats, read_column, read_grid, rewrite
from fitgrade.errors import CourseError

LEAST_MOVE = 0.05
FEW_VALUES = 12

_REDRAWS = 150
_SAMPLE_ROWS = 2_000
_SAMPLE_COLUMNS = 12
_LABELS = {"id", "no", "nr", "index", "key", "code", "zip", "zipcode", "postcode", "fips", "phone"}
_CALENDAR = {"month", "mnth", "week", "day", "hour", "hr", "minute"}
_PLACES_AND_DATES = {"lat", "latitude", "lon", "lng", "long", "longitude", "date", "timestamp"}
_GAP_CODES = (-1, -9, -99, -999, -9999, -99999, 99, 999, 9999, 99999)
_CEILINGS = (1, 10, 100)  # of shares, ratings and percentages

Keys = NDArray[np.uint64]


@dataclass(frozen=True)
class _Measure:
    values: Floats  # NaN where there is a gap
    places: NDArray[np.int16]  # the decimals to round each to
    spread: float  # sets how unevenly the values move
    most_reach: float  # half the range of the logarithms of the factors that they move by
    may_grow: bool


@dataclass(frozen=True)
class _Move:
    direction: int
    least: float
    unevenness: float
    salt: int


def vary_csv(data: bytes, seed: int) -> bytes:
    """The same table with other measurements. Text, labels, gaps and formats stay as they are."""
    grid = read_grid(data)
    read = (read_column(grid, index) for index in range(len(grid.header)))
    numeric = [column for column in read if column is not None]
    measured = [column for column in numeric if _is_measurement(column)]
    if not measured:
        raise CourseError(
            "The data file has no column of measurements to vary: it holds only text, dates, ids "
            "and codes with few values. Check that it is saved as CSV UTF-8, give a strategy for "
            "its data, or mark its answers as read off the given data."
        )
    varied = {column.index for column in measured}
    codes = [column.values for column in numeric if column.index not in varied]
    measures = [_measure(column) for column in measured]
    keys = grid.row_keys()
    plan = _best_plan(measures, codes, keys, np.random.default_rng(seed % 2**64))
    new = [_moved(measure, move, keys) for measure, move in zip(measures, plan, strict=True)]
    return rewrite(grid, list(zip(measured, new, strict=True)))


def _is_measurement(column: Column) -> bool:
    values = _without_gap_codes(column.values)
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.title).lower())
    # In "rides per day", the last word is not what the column holds.
    noun = words[-1] if words and "per" not in words else ""
    if len(distinct) < 2 or column.has_leading_zeros or noun in _PLACES_AND_DATES:
        return False
    if len(distinct) <= FEW_VALUES and 3 * len(distinct) <= len(values):
        return False
    if np.any(distinct % 1):
        return True
    low, high = distinct[0], distinct[-1]
    is_named_label = noun in _LABELS or words[:1] == ["id"] or words == ["unnamed"]
    is_calendar = noun in _CALENDAR and high <= 366
    is_small_code = high - low <= 4 and low >= -1 and high <= 5
    is_serial = len(distinct) > 2 and len(distinct) == high - low + 1 >= 0.9 * len(values)
    is_year = low >= (1000 if "year" in words else 1800) and high <= 2100
    is_stamp = low >= 10**7 and high < 1.5 * low  # 20240131, Unix times, long serial numbers
    return not (is_named_label or is_calendar or is_small_code or is_serial or is_year or is_stamp)


def _without_gap_codes(values: Floats) -> Floats:
    """A -1 among positive values, or a 999 far beyond the rest, stands for a gap."""
    is_code = np.isin(values, _GAP_CODES)
    rest = values[np.isfinite(values) & ~is_code]
    if not rest.size:
        return values
    is_apart = (np.abs(values) > 2 * np.abs(rest).max()) | ((values < 0) & (rest.min() >= 0))
    return np.where(is_code & is_apart, np.nan, values)


def _measure(column: Column) -> _Measure:
    values = _without_gap_codes(column.values)
    known = values[np.isfinite(values)]
    places = column.places.astype(np.int16)
    if not np.any(known % 1):
        places[:] = 0  # whole numbers stay whole, also where they are written as 31.0
    is_scientific = np.array([bool(style and style.exponent) for style in column.styles])
    places[is_scientific[column.style_of_row]] = 100
    steps = np.diff(known)
    is_sorted = len(known) > 20 and bool(np.all(steps >= 0) or np.all(steps <= 0))
    spread = 0.0 if is_sorted else float(known.std())  # moving evenly keeps the order
    largest = np.abs(known).max()
    # Values on both sides of zero are small for their spread, and need larger factors.
    most_reach = 0.35 if known.min() < 0 < known.max() else 0.21
    highest = largest * np.exp(2 * LEAST_MOVE + 2 * most_reach)
    may_grow = not any(largest <= ceiling < highest for ceiling in _CEILINGS)
    return _Measure(values, places, spread, most_reach, may_grow)


def _best_plan(
    measures: list[_Measure], codes: list[Floats], keys: Keys, rng: np.random.Generator
) -> list[_Move]:
    rows = np.linspace(0, len(keys) - 1, min(len(keys), _SAMPLE_ROWS)).astype(int)
    sample = [
        replace(each, values=each.values[rows], places=each.places[rows])
        for each in measures[:_SAMPLE_COLUMNS]
    ]
    fixed = [values[rows] for values in codes[: _SAMPLE_COLUMNS // 2]]
    before = _statistics([each.values for each in sample], fixed)

    def shortfall(plan: list[_Move]) -> float:
        moved = [_moved(each, move, keys[rows]) for each, move in zip(sample, plan, strict=False)]
        after = _statistics(moved, fixed)
        with np.errstate(all="ignore"):
            change = np.abs(after / before - 1)
        return float(np.nansum(np.maximum(LEAST_MOVE - change, 0) ** 2))

    best = [_draw_move(each, rng) for each in measures]
    least = shortfall(best)
    for turn in range(_REDRAWS):
        if least == 0:
            break
        column = turn % len(sample)
        plan = [*best[:column], _draw_move(measures[column], rng), *best[column + 1 :]]
        short = shortfall(plan)
        if short < least:
            best, least = plan, short
    return best


def _draw_move(measure: _Measure, rng: np.random.Generator) -> _Move:
    grows = measure.may_grow and rng.random() < 0.5
    return _Move(
        direction=1 if grows else -1,
        least=rng.uniform(LEAST_MOVE, 2 * LEAST_MOVE),
        unevenness=rng.uniform(0.3, 0.5),
        salt=int(rng.integers(2**63)),
    )


def _moved(measure: _Measure, move: _Move, keys: Keys) -> Floats:
    """Zeros stay zero, and nothing else becomes zero or changes its sign."""
    size = np.abs(measure.values)
    with np.errstate(all="ignore"):
        reach = np.fmin(move.unevenness * measure.spread / size, measure.most_reach)
        exact = size * np.exp(move.direction * (move.least + 2 * reach * _shares(keys, move.salt)))
        # Rounding onward, not to the nearest, keeps small whole numbers from falling back.
        unit = 10.0**-measure.places
        units = np.ceil(exact / unit) if move.direction > 0 else np.floor(exact / unit)
    moved: Floats = np.sign(measure.values) * np.maximum(units, 1) * unit
    return moved


def _shares(keys: Keys, salt: int) -> Floats:
    """A random number from 0 to 1, most often near either, that is the same for equal keys."""
    mixed = keys + np.uint64(salt)
    for _ in range(3):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    shares: Floats = (1 + np.cos(np.pi * (mixed / 2.0**64))) / 2
    return shares


def _statistics(measured: list[Floats], fixed: list[Floats]) -> Floats:
    """For each measurement: its spread, its line on each other column, and its fit on them all."""
    table = np.column_stack([*measured, *fixed])
    complete = np.isfinite(table).all(axis=1)
    table = table[complete] if 2 * complete.sum() > len(table) else _gaps_filled(table)
    means = table.mean(axis=0)
    with np.errstate(all="ignore"):
        covariance = (table - means).T @ (table - means) / len(table)
        variances = np.diag(covariance)
        found = [np.sqrt(variances[: len(measured)])]
        for y in range(len(measured)):
            x = np.arange(table.shape[1]) != y
            slopes = covariance[y, x] / variances[x]
            r = slopes * np.sqrt(variances[x] / variances[y])
            found += [r, slopes, means[y] - slopes * means[x], np.sqrt(variances[y] * (1 - r**2))]
            weights = np.linalg.pinv(np.nan_to_num(covariance[np.ix_(x, x)])) @ covariance[y, x]
            rmse = np.sqrt(variances[y] - weights @ covariance[y, x])
            found += [weights, np.array([means[y] - weights @ means[x], rmse])]
    return np.concatenate(found)


def _gaps_filled(table: Floats) -> Floats:
    known = np.isfinite(table)
    means = np.where(known, table, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, table, means)
