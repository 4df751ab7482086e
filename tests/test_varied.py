import contextlib
import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from lab_class import LAB

from fitgrade.cases.varied import vary_csv
from fitgrade.errors import CourseError

RENTALS = (LAB / "exercises/rentals.csv").read_bytes()
SIZES = np.random.default_rng(0).uniform(120, 900, 60)


def statistics(data):
    homes = pd.read_csv(io.BytesIO(data)).dropna()
    measured = homes[["area", "age", "rent"]]
    inputs = homes[["area", "rooms", "age"]].assign(one=1)
    weights, squares, *_ = np.linalg.lstsq(inputs, homes.rent)
    return np.concatenate(
        [
            measured.agg(["mean", "median", "std", "min", "max"]).values.ravel(),
            measured.groupby(homes.district).mean().values.ravel(),
            homes[["area", "rooms", "age"]].corrwith(homes.rent),
            np.polyfit(homes.area, homes.rent, 1),
            weights,
            np.sqrt(squares),
        ]
    )


def column_after(title, cells, delimiter=","):
    """The cells, varied as one column of a file that has another to vary."""
    file = io.StringIO()
    rows = [[title, "size"], *zip(cells, SIZES.round(1), strict=False)]
    csv.writer(file, delimiter=delimiter).writerows(rows)
    varied = vary_csv(file.getvalue().encode(), 1).decode()
    header, *rows = csv.reader(io.StringIO(varied, newline=""), delimiter=delimiter)
    assert header == [title, "size"]
    assert all(float(size) != round(old, 1) for (_, size), old in zip(rows, SIZES, strict=False))
    return [cell for cell, _ in rows]


@pytest.mark.parametrize("seed", range(10))
def test_every_statistic_moves_and_the_relations_stay(seed):
    varied = vary_csv(RENTALS, seed)
    assert np.abs(statistics(varied) / statistics(RENTALS) - 1).min() > 0.03
    old, new = (pd.read_csv(io.BytesIO(data)) for data in (RENTALS, varied))
    assert (new.corr(numeric_only=True) - old.corr(numeric_only=True)).abs().max().max() < 0.15
    assert new[["rooms", "district"]].equals(old[["rooms", "district"]])
    assert new.dtypes.equals(old.dtypes)
    assert new.isna().equals(old.isna())


def test_the_seed_decides():
    assert vary_csv(RENTALS, 1) == vary_csv(RENTALS, 1) != vary_csv(RENTALS, 2)


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("n", [f"{i + 1}" for i in range(60)]),
        ("customerID", [f"{size * 97:.0f}" for size in SIZES]),
        ("built", [f"{1900 + size / 8:.0f}" for size in SIZES]),
        ("sold", ["0", "1", "NA"] * 20),
        ("dose", ["0.5", "1", "2"] * 20),
        ("postal", [f"{size * 20:05.0f}" for size in SIZES]),
        ("day", [f"{i % 28 + 1}" for i in range(0, 180, 3)]),
        ("when", [f"2024-01-{i % 28 + 1:02}" for i in range(60)]),
        ("when", [f"{i % 28 + 1}.10.2024" for i in range(60)]),
        ("when", [f"2024{i % 12 + 1:02}{i % 28 + 1:02}" for i in range(60)]),
        ("lat", [f"{size / 20:.4f}" for size in SIZES]),
        ("ticket", [f"{'PC ' * (i % 2)}{size:.0f}" for i, size in enumerate(SIZES)]),
        ("note", ['said "1,5"\nthen; left', "café, 12"] * 30),
    ],
)
def test_what_is_not_a_measurement_stays(title, cells):
    assert column_after(title, cells) == cells


@pytest.mark.parametrize(
    ("written", "pattern", "delimiter"),
    [
        (lambda x: f"{x:.0f}", r"\d+", "\t"),
        (lambda x: f"{x:.0f}.0", r"\d+\.0", "|"),
        (lambda x: f" {-x:.3f}", r" -\d+\.\d{3}", ","),
        (lambda x: f"{x:.2f} €".replace(".", ","), r"\d+,\d\d €", ";"),
        (lambda x: f"${x * 100:,.2f}", r"\$\d+,\d{3}\.\d\d", ","),
        (lambda x: f"{x * 100:_.0f}".replace("_", "\xa0"), r"\d+\xa0\d{3}", ";"),
        (lambda x: f"{x * 100:_.1f}".replace(".", ",").replace("_", "."), r"\d+\.\d{3},\d", ";"),
        (lambda x: f"{x / 9:.1f}%", r"\d\d?\.\d%", ","),
        (lambda x: f"{x / 901:.3f}", r"0\.\d{3}", ","),
        (lambda x: f"{x / 1e9:.3E}", r"\d\.\d{3}E-0\d", ","),
    ],
)
def test_measurements_change_but_keep_their_format_and_gaps(written, pattern, delimiter):
    gaps = ["", "NA", "?", "n/a", "-"]
    cells = [written(size) for size in SIZES[5:]]
    varied = column_after("x", gaps + cells, delimiter)
    assert varied[:5] == gaps
    for old, new in zip(cells, varied[5:], strict=True):
        assert new != old
        assert re.fullmatch(pattern, new)


def test_signs_zeros_and_gap_codes_stay():
    cells = ["0", "-999", *(f"{size / 50 - 9:.0f}" for size in SIZES[2:])]
    varied = column_after("change", cells)
    assert varied[:2] == cells[:2]
    assert varied != cells
    assert np.array_equal(np.sign(np.array(varied, float)), np.sign(np.array(cells, float)))


def test_a_sorted_column_stays_sorted():
    varied = column_after("time", [f"{size:.2f}" for size in sorted(SIZES)])
    assert varied == sorted(varied, key=float)


def test_an_unnamed_index_column_is_part_of_the_header():
    varied = vary_csv(pd.Series(SIZES, name="size").to_csv().encode(), 0)
    sizes = pd.read_csv(io.BytesIO(varied), index_col=0)["size"]
    assert list(sizes.index) == list(range(60))
    assert np.abs(sizes / SIZES - 1).min() > 0.04


def test_duplicate_rows_stay_duplicates():
    lines = RENTALS.splitlines()
    varied = vary_csv(b"\r\n".join(lines + lines[1:4]), 0).splitlines()
    assert varied[-3:] == varied[1:4] != lines[1:4]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"Rents, made up\n\n" + data + b"\n,,,,\nshort\n",
        lambda data: data.replace(b",", b";").replace(b".", b",").replace(b"Centre", b"Cit\xe9"),
        lambda data: re.sub(rb"[^,\n]+", rb'"\g<0>"', data),
        lambda data: data.replace(b"Old Mill", b'12" Mill').rstrip(),
    ],
)
def test_only_digits_change(resave):
    data = resave(RENTALS)
    varied = vary_csv(data, 0)
    assert re.sub(rb"\d+", b"0", varied) == re.sub(rb"\d+", b"0", data)
    assert len(set(varied.splitlines()) & set(data.splitlines())) <= 5


@pytest.mark.parametrize(
    "data", [b"", b"a,b\n", b"id,name\n1,x\n2,y\n3,z\n", RENTALS.decode().encode("utf-16")]
)
def test_a_file_with_nothing_to_vary_is_refused(data):
    with pytest.raises(CourseError, match="give a strategy"):
        vary_csv(data, 0)


def test_any_bytes_are_varied_or_refused():
    rng = np.random.default_rng(0)
    bits = [*'0123456789,,,,\n\n\n.-;" ', "1e999", "1e-320", "9" * 30, "NA", "\r\n"]
    changed = 0
    for seed in range(150):
        data = "".join(rng.choice(bits, rng.integers(1, 60))).encode()
        with contextlib.suppress(CourseError):
            varied = vary_csv(data, seed)
            assert varied.count(b"\n") == data.count(b"\n")
            changed += varied != data
    assert changed > 10
