"""What student code may use. docs/sandbox.md explains each limit."""

from typing import Literal

from msgspec import Struct


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    call_seconds: float = 5
    cell_seconds: float = 120
    exercise_seconds: float = 120
    submission_seconds: float = 600
    memory_mb: int = 2048
    processes: int = 1
    threads: int = 128
    file_mb: int = 256
    disk_mb: int = 1024
    output_characters: int = 1000
    reply_kb: int = 1024


class Containment(Struct, frozen=True):
    sandbox: Literal["required", "if-available", "off"] = "required"
    hidden: tuple[bytes, ...] = ()  # paths, unreadable even inside the Python installation
    user: str | None = None  # for root: the account that student code runs as
    limits: Limits = Limits()
