"""The commands that write, check and hand out a course."""

import sys
from pathlib import Path

from fitgrade import files
from fitgrade.commands.cli.options import containment_of, course_root, or_random, read_course
from fitgrade.course.folder import Course, bundled
from fitgrade.errors import Refusal
from fitgrade.sandbox.launch import core_count, fastest_launcher


def handout(target: Path, course: Path | None, seed: int | None) -> None:
    from fitgrade.authoring import package

    for remark in package.write_handout(target, read_course(course), or_random(seed)):
        print(remark)
    if target.is_dir():
        print(f"Wrote {target}. Share the folder, or push it as a template repository.")
    else:
        print(f"Wrote {target}. Give students this file. Any notebook is in its exercises/.")


def gradescope(archive: Path, course: Path | None, seed: int | None) -> None:
    from fitgrade.authoring import package

    files.write(archive, package.autograder(read_course(course), or_random(seed)))
    print(f"Wrote {archive}. Upload it under Configure Autograder.")


def init(folder: Path, source: Path | None, student: Path | None) -> None:
    if source:
        from fitgrade.commands.importer import import_course

        sys.exit(not import_course(folder, source, student, audits=True))
    if student:
        raise Refusal("--student goes with --from, which names the solved copy.")
    files.write_new_folder(folder, Course.read(bundled()).files)
    print(f"Wrote {folder}. Edit it, then run `fitgrade audit` in it.")


def audit(
    course: Path | None, seeds: int, jobs: int | None, against: list[Path], no_sandbox: bool
) -> None:
    from fitgrade.commands.auditor import audit_against, audit_course

    root, jobs = course_root(course), jobs or core_count()
    chosen = read_course(root)
    chosen.require_reference()
    print(f"Auditing {root}")
    with fastest_launcher(chosen.settings) as launcher:
        if against:
            containment = containment_of([root, *against], {}, no_sandbox)
            return audit_against(chosen.files, against, jobs, launcher, containment)
        is_sound = audit_course(chosen.files, seeds, jobs, launcher)
    print("The course is sound." if is_sound else "The course is not sound yet.")
    sys.exit(not is_sound)
