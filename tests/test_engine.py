"""The engine's shape, and the plain data that it passes around."""

import ast
import re
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from corpus import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from fitgrade import wire
from fitgrade.course.compare import Mismatch, close, shaped_like

PATH = """errors files wire spreadsheet course notebook run cases results judge reports lms term
review authoring commands"""
ENGINE = ROOT / "src" / "fitgrade"
atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
plain = st.recursive(
    atoms | st.sets(st.text()),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.tuples(atoms), inner)
    ),
    max_leaves=10,
)


def test_imports_run_one_way():
    steps = PATH.split()
    for path in ENGINE.rglob("*.py"):
        own = path.relative_to(ENGINE).parts[0].removesuffix(".py")
        if own == "__init__" or path.parent.name == "templates":  # ways in, from outside
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fitgrade"):
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                assert max(map(steps.index, used)) <= steps.index(own), (path, used)


def test_the_engine_knows_nothing_of_regression():
    words = re.compile(r"sklearn|polyfit|intercept|residual|R_squared|normal_equation")
    paths = [path for path in ENGINE.rglob("*.py") if words.search(path.read_text("utf-8"))]
    assert {path.name for path in paths} <= {"package.py", "portable.py"}  # they list libraries


@settings(derandomize=True, database=None, deadline=None)
@given(plain)
def test_plain_data_crosses_unchanged(value):
    assert wire.decode(wire.encode(value)) == value


@pytest.mark.parametrize(
    "value",
    [
        [1, 2],
        (np.float32(1), np.array([2])),
        np.array([[1], [2]]),
        pd.Series([1, 2]),
        [Decimal(1), 2 + 0j],
    ],
)
def test_any_container_of_the_right_numbers_will_do(value):
    assert shaped_like(wire.decode(wire.encode(value)), np.zeros(2)).tolist() == [1, 2]


@pytest.mark.parametrize(
    "value", [1.0, [1.0], np.ones((2, 2)), ["1", "1"], [1, None], [True, True], object()]
)
def test_nothing_is_broadcast_or_parsed(value):
    with pytest.raises(Mismatch):
        shaped_like(wire.decode(wire.encode(value)), np.ones(2))


@pytest.mark.parametrize(
    ("actual", "expected"), [(np.nan, 1.0), (1.0, np.inf), (1.0001, 1.0), (5.0, np.nan)]
)
def test_what_is_not_close(actual, expected):
    with pytest.raises(Mismatch):
        close(actual, expected)


def test_no_two_modules_share_a_name():
    names = Counter(path.name for path in ENGINE.rglob("*.py") if path.name != "__init__.py")
    assert [name for name, count in names.items() if count > 1] == []
