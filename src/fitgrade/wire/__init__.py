"""Plain data: all that crosses a process boundary or is stored. Never a pickle."""

from fitgrade.wire.drawings import Drawing
from fitgrade.wire.values import (
    NOTHING,
    Link,
    Opaque,
    collected,
    decode,
    decode_unlabelled,
    decoder,
    encode,
    is_datascience_table,
)

__all__ = [
    "NOTHING",
    "Drawing",
    "Link",
    "Opaque",
    "collected",
    "decode",
    "decode_unlabelled",
    "decoder",
    "encode",
    "is_datascience_table",
]
