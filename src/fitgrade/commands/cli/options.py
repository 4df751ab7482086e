"""The options that several commands share, and what they are turned into."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Option

from fitgrade.errors import Refusal
from fitgrade.sandbox.limits import Containment, Limits

if TYPE_CHECKING:
    from fitgrade.course.folder import Course

CourseOption = Annotated[
    Path | None,
    Option(metavar="DIR", help="Default: this folder if it is a course, else the bundled one."),
]
Seed = Annotated[int | None, Option(min=0, max=2**53, help="Chooses the cases. Default: random.")]
Jobs = Annotated[int | None, Option(min=1, help="How many at once. Default: one for each core.")]
NoSandbox = Annotated[
    bool, Option("--no-sandbox", help="Run student code with all the rights of your account.")
]
LimitOptions = Annotated[
    list[str] | None,
    Option(metavar="NAME=N", help=f"Change a limit: {', '.join(Limits.__struct_fields__)}."),
]


def read_course(given: Path | None) -> "Course":
    from fitgrade.course.folder import Course

    return Course.read(course_root(given))


def course_root(given: Path | None) -> Path:
    from fitgrade.course.folder import bundled, is_course

    return given or (Path.cwd() if is_course(Path.cwd()) else bundled())


def limit_settings(settings: list[str] | None) -> dict[str, str]:
    pairs = (setting.partition("=") for setting in settings or [])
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
