"""nbgrader's submitted/ holds the whole term, as <student>/<assignment>/."""

from collections.abc import Collection
from dataclasses import replace

from fitgrade.errors import Refusal
from fitgrade.lms.listing import Folder, inside


def one_assignment(
    named: str, title: str, course_files: Collection[str], folder: Folder, is_submitted: bool
) -> tuple[Folder, list[str]]:
    """The class with only this assignment, and a line on the others. Any other class is kept."""
    own = {student: inside(entry) for student, entry in folder.items() if entry.children}
    files: dict[str, set[str]] = {}
    for assignments in own.values():
        for name, entry in assignments.items():
            files.setdefault(name, set()).update(inside(entry))
    has_only_folders = all(e.children for each in own.values() for e in each.values())
    has_stamps = any("timestamp.txt" in names for names in files.values())
    is_nbgraders = has_stamps or (is_submitted and has_only_folders and "exercises" not in files)
    candidates = sorted(name for name in files if files[name])
    if not named and (not is_nbgraders or len(candidates) < 2):
        return folder, []
    fitting = [name for name in candidates if name.casefold() == (named or title).casefold()]
    if not named and not fitting:
        notebooks = {name for name in course_files if name.endswith((".ipynb", ".py"))}
        fitting = [name for name in candidates if files[name] & notebooks]
    if len(fitting) != 1:
        cause = f"No student has handed in {named}" if named else "It is unclear which to grade"
        choices = ", ".join(candidates) or "none"
        raise Refusal(f"{cause}. The assignments are: {choices}. Name one with --assignment.")
    chosen = fitting[0]
    kept = {name: entry for name, entry in folder.items() if name not in own}
    for student, assignments in own.items():
        if chosen in assignments:
            kept[student] = replace(folder[student], children={chosen: assignments[chosen]}.copy)
    others = ", ".join(name for name in candidates if name != chosen)
    return kept, [f"only {chosen} is graded, and not {others}."] if others else []
