"""Plain data: all that crosses a process boundary or is stored. Never a pickle."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import msgpack

ARRAY, TUPLE, SET, DICT, BIG_INTEGER, OPAQUE = range(6)
DEEPEST = 30
_NUMERIC = re.compile(r"[<>|][biuf]\d\d?")
_SCALARS = {type(None), bool, float, str, bytes}
_CONTAINERS: dict[int, type] = {TUPLE: tuple, SET: set, DICT: dict}


@dataclass(frozen=True, repr=False)
class Opaque:
    """Stands for a value that is not plain data. It equals no answer."""

    description: str

    def __repr__(self) -> str:
        return self.description


def encode(value: object) -> bytes:
    return _pack(_plain(value, 0))


def decode(data: bytes) -> Any:
    return _unpack(data)


def _plain(value: Any, depth: int) -> object:
    if type(value) in _SCALARS:
        return value
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return msgpack.Ext(ARRAY, _pack((value.dtype.str, value.shape, value.tobytes())))
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, int | np.integer):
        number = int(value)
        return number if abs(number) < 2**63 else msgpack.Ext(BIG_INTEGER, hex(number).encode())
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Opaque):
        return msgpack.Ext(OPAQUE, value.description.encode())
    if depth < DEEPEST:
        depth += 1
        if isinstance(value, list):
            return [_plain(item, depth) for item in value]
        if isinstance(value, tuple | Set):
            kind = TUPLE if isinstance(value, tuple) else SET
            return msgpack.Ext(kind, _pack([_plain(item, depth) for item in value]))
        if isinstance(value, Mapping):
            return msgpack.Ext(DICT, _pack([_plain(list(pair), depth) for pair in value.items()]))
        if isinstance(value, complex):
            return _plain(Opaque(str(value)) if value.imag else value.real, depth)
        if hasattr(type(value), "__array__"):
            array = np.asarray(value)
            numeric = array.ndim and array.dtype.kind in "biuf"
            return _plain(array if numeric else array.tolist(), depth)
        if hasattr(type(value), "__float__"):
            return float(value)
    return _plain(Opaque(f"a {type(value).__name__} object"), 0)


def _extension(kind: int, data: memoryview) -> object:
    if kind == ARRAY:
        dtype, shape, raw = _unpack_array(data)
        if not _NUMERIC.fullmatch(dtype):
            raise ValueError(f"not a numeric array: {dtype}")
        return np.frombuffer(raw, dtype).reshape(shape).copy()
    if kind == BIG_INTEGER:
        # Python refuses to print an integer much longer than this.
        return int(bytes(data), 16) if len(data) < 3000 else Opaque("a huge integer")
    if kind == OPAQUE:
        return Opaque(str(data, "utf-8"))
    return _CONTAINERS[kind](_unpack(data))


_pack = msgpack.encode
_unpack_array = msgpack.Decoder(tuple[str, list[int], bytes]).decode
_unpack = msgpack.Decoder(ext_hook=_extension).decode
