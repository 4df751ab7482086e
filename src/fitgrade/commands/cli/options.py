"""What the options that several commands share are turned into."""

import secrets
from pathlib import Path

import msgspec

from fitgrade.course.folder import Course, bundled, is_course
from fitgrade.errors import Refusal
from fitgrade.sandbox.limits import Containment, Limits


def read_course(given: Path | None) -> Course:
    return Course.read(course_root(given))


def course_root(given: Path | None) -> Path:
    return given or (Path.cwd() if is_course(Path.cwd()) else bundled())


def limit_settings(settings: list[str]) -> dict[str, str]:
    pairs = (setting.partition("=") for setting in settings)
    return {name.replace("-", "_"): value for name, _, value in pairs}


def containment_of(hidden: list[Path], given: dict[str, str], no_sandbox: bool) -> Containment:
    try:
        limits = msgspec.convert(given, Limits, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(
            f"--limit takes a name and a plain number, as in memory_mb=4096 ({error}). "
            f"Limits: {', '.join(Limits.__struct_fields__)}."
        ) from error
    if not all(0 < value < 10**9 for value in msgspec.structs.astuple(limits)):
        raise Refusal("--limit: every limit must be more than 0 and less than a billion.")
    paths = tuple(bytes(path.resolve()) for path in hidden)
    return Containment("off" if no_sandbox else "required", paths, limits=limits)


def or_random(seed: int | None) -> int:
    return secrets.randbelow(10**9) if seed is None else seed
