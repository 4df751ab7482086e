"""Python values as MessagePack, and back."""

import contextlib
import datetime
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Set, ValuesView
from dataclasses import astuple, dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np
from msgspec import msgpack

from fitgrade.wire import drawings, frames

ARRAY, TUPLE, SET, DICT, BIG_INTEGER, OPAQUE, TABLE, DRAWING, GENERATOR, DATE, LINK = range(11)
COLUMNS = 11
DEEPEST = 30
LONGEST_ITERATOR = 100_000
BIT_GENERATORS = "PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"
_SCALARS = {type(None), bool, float, str, bytes}
_FLOATS = {float, np.float64}
_CONTAINERS: dict[int, type] = {TUPLE: tuple, SET: set, DICT: dict}


class Opaque:
    """Stands for a value that is not plain data. It equals no answer."""

    def __init__(self, description: str) -> None:
        self._description = description

    def __repr__(self) -> str:
        return self._description


class Columns(dict[str, Any]):
    """A `datascience` Table, in a process that has not imported that slow package."""


@dataclass(frozen=True)
class Link:
    """An argument that is not sent: an earlier step's result, or a function of the check's."""

    number: int
    is_function: bool = False


Follow = Callable[[Link], Any]


def encode(value: object, objects: list[object] | None = None) -> bytes:
    """`objects` receives, in order, what is not plain data."""
    if isinstance(value, float):  # the commonest result by far
        return _pack(float(value))
    return _pack(_plain(value, 0, objects))


def _plain(value: Any, depth: int, objects: list[object] | None) -> object:
    kind = type(value)
    if kind is np.ndarray and value.dtype.kind in "biuf":
        return msgpack.Ext(ARRAY, _pack((value.dtype.str, value.shape, value.tobytes())))
    if kind in _SCALARS:
        return value
    if kind in (list, tuple) and depth < DEEPEST:
        items = _items(value, depth + 1, objects)
        return items if kind is list else msgpack.Ext(TUPLE, _pack(items))
    if isinstance(value, (float, np.floating)):
        return float(value)
    if isinstance(value, (int, np.integer)):
        number = int(value)
        return number if abs(number) < 2**63 else msgpack.Ext(BIG_INTEGER, hex(number).encode())
    if isinstance(value, str):
        return str(value)
    if depth < DEEPEST and not isinstance(value, Opaque) and (found := _taken_apart(value)):
        extension, parts = found
        plain = _plain(parts, depth + (extension is None), objects)
        return plain if extension is None else msgpack.Ext(extension, _pack(plain))
    if objects is not None:
        objects.append(value)
    description = repr(value) if isinstance(value, Opaque) else f"a {kind.__name__} object"
    return msgpack.Ext(OPAQUE, description.encode())


def _items(values: Any, depth: int, objects: list[object] | None) -> object:
    if _FLOATS.issuperset(map(type, values)):
        return list(map(float, values))
    return [_plain(item, depth, objects) for item in values]


def _taken_apart(value: Any) -> tuple[int | None, object] | None:
    """The extension that it is sent as, if any, and its parts. None if it is not plain data."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, (pandas.DataFrame, pandas.Series)):
        return TABLE, frames.take_apart(value)
    if isinstance(value, tuple):
        return TUPLE, list(value)
    if isinstance(value, list | ValuesView) or (isinstance(value, range) and not value[10**6 :]):
        return None, list(value)
    if isinstance(value, Set):
        return SET, list(value)
    if isinstance(value, Mapping):
        return COLUMNS if is_datascience_table(value) else DICT, [
            list(pair) for pair in value.items()
        ]
    if isinstance(value, Link):
        return LINK, [value.number, value.is_function]
    if isinstance(value, complex):
        return None, Opaque(str(value)) if value.imag else value.real
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None, None
    if pandas and isinstance(value, pandas.Interval | pandas.Period | pandas.Timedelta):
        return None, str(value)
    if isinstance(value, datetime.date):
        return DATE, value.isoformat()
    if drawing := drawings.drawing_of(value):
        return DRAWING, list(astuple(drawing))
    if isinstance(value, np.random.Generator):
        return GENERATOR, value.bit_generator.state
    with contextlib.suppress(Exception):  # not each tensor or formula can be made numbers
        if hasattr(type(value), "__array__"):
            array = np.asarray(value)
            return None, array if array.ndim and array.dtype.kind in "biuf" else array.tolist()
        if hasattr(type(value), "__float__"):
            return None, float(value)
    return None


def is_datascience_table(value: Any) -> bool:
    return isinstance(value, (Columns, getattr(sys.modules.get("datascience"), "Table", Columns)))


def collected(value: Any, maker: object) -> Any:
    """What a function yields is its result, as much as what it returns in a list."""
    if isinstance(value, Iterator) and not isinstance(maker, type):
        return list(islice(value, LONGEST_ITERATOR))
    return value


def decoder(follow: Follow | None = None, labels: bool = True) -> Callable[[Any], Any]:
    """`follow` gives what each link stands for. Without `labels`, a table arrives as an array."""
    return msgpack.Decoder(ext_hook=partial(_extension, follow, labels)).decode


def _extension(follow: Follow | None, labels: bool, kind: int, data: memoryview) -> object:
    if kind == ARRAY:
        dtype, shape, raw = _unpack_array(data)
        return np.ndarray(shape, _numeric(dtype), raw)
    if kind == BIG_INTEGER:
        # Python refuses to print an integer much longer than this.
        return int(bytes(data), 16) if len(data) < 3000 else Opaque("a huge integer")
    if kind == OPAQUE:
        return Opaque(str(data, "utf-8"))
    parts = msgpack.decode(data, ext_hook=partial(_extension, follow, labels))
    if kind == TABLE:
        return frames.put_together(*parts) if labels else frames.unlabelled(*parts)
    if kind == DRAWING:
        return drawings.Drawing(*parts)
    if kind == COLUMNS:
        table = getattr(sys.modules.get("datascience"), "Table", None)
        return table().with_columns(parts) if table else Columns(parts)
    if kind == GENERATOR:
        return _generator(parts)
    if kind == DATE:
        return (datetime.datetime if "T" in parts else datetime.date).fromisoformat(parts)
    if kind == LINK:
        return follow(Link(*parts)) if follow else Link(*parts)
    return _CONTAINERS[kind](parts)


@lru_cache(maxsize=64)
def _numeric(dtype: str) -> np.dtype[Any]:
    if not re.fullmatch(r"[<>|][biuf]\d\d?", dtype):
        raise ValueError(f"not a numeric array: {dtype}")
    return np.dtype(dtype)


def _generator(state: dict[str, Any]) -> np.random.Generator:
    if state["bit_generator"] not in BIT_GENERATORS:
        raise ValueError("not one of NumPy's generators")
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return np.random.Generator(bits)


_pack = msgpack.Encoder().encode
NOTHING = encode(None)
_unpack_array = msgpack.Decoder(tuple[str, list[int], bytearray]).decode
decode = decoder()
decode_unlabelled = decoder(labels=False)
