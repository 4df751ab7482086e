"""The versions of Python and of the libraries that verdicts may depend on."""

import importlib.metadata
import platform
import re
from collections.abc import Iterable, Mapping

from fitgrade.course.folder import Course

# They come with fitgrade, so a course or a student may use them without saying so.
ALWAYS = "numpy", "scipy", "pandas", "scikit-learn", "matplotlib"


def versions(course: Course) -> dict[str, str]:
    names = [*course.settings.requirements, *(m.split(".")[0] for m in course.settings.preload)]
    for path, source in course.grading_files.items():
        if path.endswith(".py"):
            imported = re.findall(rb"(?m)^\s*(?:import|from) (\w+)", source)
            names += [name.decode() for name in imported]
    bare = {re.split(r"[^\w.-]", name.strip())[0].lower().replace("_", "-") for name in names}
    # The engine and the cases that Hypothesis drew are compared by their contents.
    return _installed(sorted({*ALWAYS, *bare} - {"", "fitgrade", "hypothesis"}))


def _installed(names: Iterable[str]) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in names:
        try:
            found[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            continue  # such as a module of the course, or of the standard library
    return found


def unlike_ours(wanted: Mapping[str, str]) -> str:
    """What this machine has in their place. A bug-fix release of Python makes no difference."""
    own = _installed(wanted)
    if own["python"].split(".")[:2] == wanted["python"].split(".")[:2]:
        own["python"] = wanted["python"]
    return ", ".join(
        f"{name} {own.get(name, 'missing')} in place of {version}"
        for name, version in wanted.items()
        if own.get(name) != version
    )
