"""Variations of the data: what they keep, in which formats, and which of them are kept."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from lab_class import LAB

from fitgrade.cases.draw import draw
from fitgrade.cases.table_files import rearranged
from fitgrade.cases.varied import sources
from fitgrade.course.folder import Course

RENTALS = (LAB / "exercises/rentals.csv").read_bytes()
HOMES = pd.read_csv(io.BytesIO(RENTALS))


def vary(data, seed=0, name="d.csv", keeps_categories=True, half=0):
    rng = np.random.default_rng(seed)
    plan = partial(sources, rng=rng, keeps_categories=keeps_categories, half=half)
    return rearranged(name, data, plan)


def varied(table, *arguments, **options):
    data = table.to_csv(index=False).encode()
    return pd.read_csv(io.BytesIO(vary(data, *arguments, **options)))


def assert_is_a_variation(new):
    assert new.district.tolist() == HOMES.district.tolist()
    assert np.array_equal(new.isna(), HOMES.isna())
    assert not new.duplicated().any()
    for column in "area", "rooms", "age", "rent":
        assert set(new[column].dropna()) <= set(HOMES[column])
    assert new.rent.mean() != HOMES.rent.mean() and new.area.mean() != HOMES.area.mean()


@pytest.mark.parametrize("seed", range(5))
def test_measurements_move_within_what_the_columns_hold(seed):
    new = pd.read_csv(io.BytesIO(vary(RENTALS, seed)))
    assert_is_a_variation(new)
    assert new.dtypes.equals(HOMES.dtypes) and set(new.rooms) == set(HOMES.rooms)
    assert abs(new.area.corr(new.rent) - HOMES.area.corr(HOMES.rent)) < 0.1


def test_extremes_move_too():
    assert sum(varied(HOMES, seed).rent.max() < HOMES.rent.max() for seed in range(5)) >= 3


def test_a_spare_variation_keeps_the_rows_that_the_first_one_changed():
    first, spare = (varied(HOMES, half, half=half).area != HOMES.area for half in (0, 1))
    assert min(first.mean(), spare.mean()) > 0.25
    assert (first & spare).mean() < 0.05  # the extremes; by chance it would be a ninth


def test_the_seed_decides():
    assert vary(RENTALS, 1) == vary(RENTALS, 1) != vary(RENTALS, 2)


@pytest.mark.parametrize("keeps_categories", [True, False])
def test_exact_relations_stay(keeps_categories):
    table = HOMES.assign(total=HOMES.rent * HOMES.rooms, more=HOMES.area + HOMES.rent)
    new = varied(
        table.assign(dear=np.where(HOMES.rent > 1000, "yes", "no")), 0, "d.csv", keeps_categories
    )
    assert new.total.sum() != table.total.sum()
    assert new.total.equals(new.rent * new.rooms) and np.allclose(new.more, new.area + new.rent)
    assert (new.dear == "yes").equals(new.rent > 1000)
    assert new.district.equals(HOMES.district) == keeps_categories


@pytest.mark.parametrize(
    "keys",
    [
        {"n": range(300)},
        {"customerID": np.random.default_rng(0).permutation(9000)[:300]},
        {"day": pd.date_range("2024-01-01", periods=300).astype(str)},
        {"town": np.repeat(list("abcdefghij"), 30), "year": np.tile(np.arange(1990, 2020), 10)},
    ],
)
def test_what_identifies_a_row_stays(keys):
    table = HOMES.join(pd.DataFrame(keys))
    new = varied(table, keeps_categories=False)
    assert new[list(keys)].to_dict() == table[list(keys)].to_dict()
    assert new.rent.mean() != HOMES.rent.mean()


def test_a_sorted_column_stays_sorted():
    new = varied(HOMES.sort_values("rent"))
    assert new.rent.is_monotonic_increasing and new.rent.mean() != HOMES.rent.mean()


@pytest.mark.parametrize(
    ("name", "kind", "options", "needs"),
    [
        ("d.csv", "csv", {"sep": ";", "decimal": ",", "encoding": "cp1252"}, "csv"),
        ("d.csv", "csv", {"quoting": 1, "encoding": "utf-8-sig"}, "csv"),
        ("d.csv", "csv", {"sep": " "}, "csv"),
        ("d.tsv.gz", "csv", {"sep": "\t"}, "csv"),
        ("d.csv.zip", "csv", {}, "csv"),
        ("d.json", "json", {}, "json"),
        ("d.json", "json", {"orient": "index"}, "json"),
        ("d.json", "json", {"orient": "split"}, "json"),
        ("d.json.xz", "json", {"orient": "records"}, "json"),
        ("d.json", "json", {"orient": "records", "lines": True}, "json"),
        ("d.parquet", "parquet", {}, "pyarrow"),
        ("d.xlsx", "excel", {}, "openpyxl"),
    ],
)
def test_a_table_is_varied_in_its_own_format(tmp_path, name, kind, options, needs):
    pytest.importorskip(needs)
    path = tmp_path / name
    getattr(HOMES, f"to_{kind}")(path, **options, **({} if kind == "json" else {"index": False}))
    path.write_bytes(vary(path.read_bytes(), name=name))
    assert_is_a_variation(getattr(pd, f"read_{kind}")(path, **options).round(1))


def test_titles_notes_and_line_endings_stay():
    above, below = b"Rents at the Cit\xe9,,,,\r\n\r\n", b"\r\n,,,,\r\nmade up"
    data = vary(above + RENTALS.replace(b"\n", b"\r\n") + below)
    assert data.startswith(above) and data.endswith(below)
    assert data.count(b"\n") == data.count(b"\r\n")
    assert_is_a_variation(pd.read_csv(io.BytesIO(data[len(above) : -len(below)])))


def test_any_text_keeps_its_lines():
    rng = np.random.default_rng(0)
    bits = [*"0123456789,,,,\n\n\n.-; ", "1e999", "1e-320", "9" * 30, "NA", "\r\n"]
    texts = ["".join(rng.choice(bits, rng.integers(0, 60))).encode() for _ in range(60)]
    pairs = [(data, vary(data)) for data in texts]
    assert all(old.count(b"\n") == new.count(b"\n") for old, new in pairs)
    assert sum(old != new for old, new in pairs) > 2


ANSWERS = {
    "mean": "d.rent.mean()",
    "rooms": "d.rooms.mean()",
    "central": "(d.district == 'Centre').sum()",
    "rows": "len(d)",
    "columns": "d.shape[1]",
    "ranking": "d.sort_values('size', kind='stable').name.tolist()",
}


@pytest.fixture(scope="module")
def drawn(launcher):
    table = HOMES.assign(name=[f"home {n}" for n in HOMES.index], size=np.sin(HOMES.index))
    lines = [f"{name} = {code}" for name, code in ANSWERS.items()]
    graders = [f"{name} = Variable('{name}', points=1)" for name in ANSWERS]
    files = {
        "graders/course.toml": 'title = "Made up"',
        "graders/test_a.py": "\n".join(["from fitgrade.course import *", *graders]).replace(
            "'columns', ", "'columns', data=GIVEN, "
        ),
        "reference/a.py": "\n".join(["import pandas as pd", "d = pd.read_csv('d.csv')", *lines]),
        "exercises/d.csv": table.to_csv(index=False),
    }
    return draw(Course({name: text.encode() for name, text in files.items()}), 0, launcher=launcher)


def test_one_variation_moves_every_answer_and_the_others_are_spare(drawn):
    firsts = set()
    for id in "mean", "rooms", "central":
        given, first, *spare = drawn.exercises[id].checks[0]
        assert first.student.answers != given.student.answers and not first.is_spare
        assert spare and all(case.is_spare for case in spare)
        firsts.add(first.variation)
    assert len(firsts) == 1


def test_answers_that_cannot_move_or_that_would_rest_on_ties_are_named(drawn):
    assert drawn.unmoved == ["rows", "ranking"]
    assert [len(drawn.exercises[id].checks[0]) for id in ("rows", "ranking")] == [1, 1]
