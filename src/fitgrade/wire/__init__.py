"""Plain data: all that crosses a process boundary or is stored. Never a pickle."""

from fitgrade.wire.drawings import Drawing
from fitgrade.wire.values import (
    Link,
    Opaque,
    collected,
    decode,
    decode_linked,
    decode_unlabelled,
    encode,
)

__all__ = [
    "Drawing",
    "Link",
    "Opaque",
    "collected",
    "decode",
    "decode_linked",
    "decode_unlabelled",
    "encode",
]
