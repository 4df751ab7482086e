"""The engine's shape, and the plain data that it passes around."""

import ast
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from corpus import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from fitgrade import wire
from fitgrade.course.compare import Mismatch, close, shaped_like

PATH = """errors files wire spreadsheet course submission sandbox student cases results repair
judge reports lms results.upkeep review authoring commands"""
ENGINE = ROOT / "src" / "fitgrade"
atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
plain = st.recursive(
    atoms | st.sets(st.text()),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.tuples(atoms), inner)
    ),
    max_leaves=10,
)


def layer(module):
    """Its place in PATH. The longest name wins, so that a folder's part can have its own."""
    names = [name for name in PATH.split() if f"{module}.".startswith(f"fitgrade.{name}.")]
    return PATH.split().index(max(names, key=len))


def test_imports_run_one_way():
    for path in ENGINE.rglob("*.py"):
        if path == ENGINE / "__init__.py" or path.parent.name == "templates":  # ways in
            continue
        own = layer(".".join(path.relative_to(ENGINE.parent).with_suffix("").parts))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fitgrade"):
                used = [f"{node.module}.{alias.name}" for alias in node.names]
                assert max(map(layer, used)) <= own, (path, used)


def test_the_engine_knows_nothing_of_regression():
    words = re.compile(r"sklearn|polyfit|intercept|residual|R_squared|normal_equation")
    paths = [path for path in ENGINE.rglob("*.py") if words.search(path.read_text("utf-8"))]
    assert {path.name for path in paths} <= {"package.py"}  # they list libraries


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
