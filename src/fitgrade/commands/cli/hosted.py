"""Starts `fitgrade pull-request`."""

import sys
from pathlib import Path
from typing import Any

from fitgrade.commands import platforms
from fitgrade.commands.cli.options import containment_of, limit_settings, or_random, read_course


def pull_request(
    repository: Path,
    course: Path | None,
    seed: int | None,
    limit: list[str],
    no_sandbox: bool,
    **options: Any,
) -> None:
    chosen = read_course(course) if course else None
    hidden = [repository, course or repository]
    containment = containment_of(hidden, limit_settings(limit), no_sandbox)
    passed = platforms.pull_request(
        repository, course=chosen, containment=containment, seed=or_random(seed), **options
    )
    sys.exit(not passed)
