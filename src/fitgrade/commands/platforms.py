"""One submission, graded where it lies: in a pull request, or on Gradescope."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from fitgrade import files
from fitgrade.cases.draw import cases_for
from fitgrade.cases.recorded import Cases
from fitgrade.commands.cli.options import containment_of, limit_settings, or_random
from fitgrade.course.folder import FOLDERS, RECORDED, SETTINGS, Course, bundled
from fitgrade.errors import Refusal, Unreadable
from fitgrade.files import MB
from fitgrade.judge.submission import grade, ungraded
from fitgrade.lms.archive import read_work, unpack
from fitgrade.reports import ci
from fitgrade.reports.gradescope import results_json
from fitgrade.results.record import Result
from fitgrade.sandbox.launch import Launcher, launcher_for_one
from fitgrade.sandbox.limits import Containment, Limits

# 768 MB and half a CPU for 10 minutes, shared with the grader and its libraries.
GRADESCOPE = Limits(memory_mb=400, submission_seconds=200, exercise_seconds=60)
NOT_THE_STUDENTS = "graders/", "reference/", "engine/", ".github/", "requirements.txt", "pytest.ini"
HOOKS = "conftest.py", "sitecustomize.py", "usercustomize.py"
LARGEST_TREE = 500 * MB


def pull_request(
    repository: Path,
    base: str,
    head: str,
    course_path: Path | None,
    seed: int | None,
    pass_mark: float | None,
    junit: Path | None,
    limit: list[str],
    no_sandbox: bool,
) -> None:
    """It exits 1 below the pass mark. Both branches are read from git, not checked out."""
    hidden = [repository, course_path or repository]
    containment = containment_of(hidden, limit_settings(limit), no_sandbox)
    base, head = (
        _git(repository, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        .decode()
        .strip()
        for ref in (base, head)
    )
    if course_path:
        course = Course.read(course_path)
    else:
        on_base = _tree(repository, base, *FOLDERS)
        course = Course(on_base) if SETTINGS in on_base else Course.read(bundled())
    changed = _git(repository, "diff", "--name-only", "--no-renames", "-z", f"{base}...{head}")
    warnings = [
        f"The pull request changes {path}. That change was not used in grading."
        for path in files.text(changed).split("\0")
        if path.startswith(NOT_THE_STUDENTS) or PurePosixPath(path).name in HOOKS
    ][:20]

    def answers() -> tuple[dict[str, bytes], list[str]]:
        tree = _tree(repository, head)
        return unpack({p: data for p, data in tree.items() if not p.startswith(NOT_THE_STUDENTS)})

    with launcher_for_one(course) as launcher:
        cases = cases_for(course, or_random(seed), launcher=launcher)
        result = _grade(answers, course, cases, launcher, containment)
    print("\n".join(ci.github_log(result, warnings)))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(ci.github_summary(course.settings.title, result, warnings))
    if junit:
        files.write(junit, ci.junit(course.settings.title, result))
    mark = course.settings.pass_mark if pass_mark is None else pass_mark
    checked = [verdict for verdict in result.exercises.values() if verdict.status != "unmarked"]
    score, most = sum(each.score for each in checked), sum(each.max_score for each in checked)
    passed = result.status == "graded" and round(100 * score - mark * most, 6) >= 0
    print(f"The pass mark of {mark:g}% is {'reached' if passed else 'not reached'}.")
    sys.exit(not passed)


def gradescope(root: Path) -> None:
    """Where some checks are hidden, students see a run of their own, of the handout's checks."""
    containment = Containment("if-available", (bytes(root),), "nobody", GRADESCOPE)
    source = root / "source"

    def grade_with(course: Course, cases_file: str) -> Result:
        cases = Cases.load((source / cases_file).read_bytes(), cases_file)
        return _grade(lambda: read_work(root / "submission"), course, cases, launcher, containment)

    whole, public = Course.read(source / "course"), None
    with launcher_for_one(whole) as launcher:
        # First, so that the student's code cannot keep a hidden case for it.
        if (source / "public").is_dir():
            public = grade_with(Course.read(source / "public"), f"public/{RECORDED}")
        result = grade_with(whole, "cases.bin")
    files.write(root / "results" / "results.json", results_json(result, public))


def _grade(
    read: Callable[[], tuple[dict[str, bytes], list[str]]],
    course: Course,
    cases: Cases,
    launcher: Launcher,
    containment: Containment,
) -> Result:
    try:
        work, notes = read()
    except Unreadable as error:
        return ungraded("", course, error)
    result = grade("", work, course, cases, launcher, containment)
    result.notes += notes
    return result


def _tree(repository: Path, commit: str, *folders: str) -> dict[str, bytes]:
    """A commit's regular files. Links and submodules are left out."""
    listing = _git(repository, "ls-tree", "-r", "-l", "-z", commit, "--", *folders)
    entries = [entry.partition(b"\t") for entry in listing.split(b"\0") if entry.startswith(b"100")]
    blobs = [(path, about.split()[2], int(about.split()[3])) for about, _, path in entries]
    if sum(size for _, _, size in blobs) > LARGEST_TREE:
        raise Unreadable(f"The branch holds more than {LARGEST_TREE // MB} MB.")
    wanted = b"".join(id + b"\n" for _, id, _ in blobs)
    stream, position = _git(repository, "cat-file", "--batch", given=wanted), 0
    contents = {}
    for path, _, size in blobs:
        start = stream.index(b"\n", position) + 1
        position = start + size + 1
        contents[files.text(path)] = stream[start : position - 1]
    return contents


def _git(repository: Path, *arguments: str, given: bytes = b"") -> bytes:
    done = subprocess.run(["git", "-C", repository, *arguments], input=given, capture_output=True)
    if done.returncode:
        raise Refusal(
            f"git {' '.join(arguments)}: {files.text(done.stderr).strip()}. "
            "The repository needs both branches and their history (fetch-depth: 0)."
        )
    return done.stdout
