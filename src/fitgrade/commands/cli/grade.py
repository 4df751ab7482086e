"""Starts `fitgrade grade`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from fitgrade.commands.cli.options import course_root
from fitgrade.course.folder import Course, bundled, files_of, settings_in
from fitgrade.sandbox.launch import fastest_launcher


def grade(course: Path | None, scheduler: str | None, **options: Any) -> None:
    root = course_root(course)
    files, is_bundled = files_of(root), not course and root == bundled()
    # Started first, so that its libraries load while ours do and the cases are drawn.
    with nullcontext() if scheduler else fastest_launcher(settings_in(files)) as launcher:
        from fitgrade.commands.grade import Run, grade_class

        grade_class(Run(Course(files), root, is_bundled, launcher, scheduler, **options))
