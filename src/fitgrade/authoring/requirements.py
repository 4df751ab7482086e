"""The packages that an assignment needs, and the versions that the instructor has."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from fitgrade.authoring.wheel import package_of
from fitgrade.course.preload import libraries_imported_by

# They come with a full install.
LIBRARIES = "numpy", "matplotlib", "pandas", "scipy", "scikit-learn"
_NOT_THE_ASSIGNMENTS = "fitgrade", "otter-grader", "nbgrader", "okpy", "nose", "ipython"
packages_by_module = cache(metadata.packages_distributions)


def imported_packages(code: str) -> list[str]:
    """The installed packages that this code imports. It may be a notebook's JSON."""
    modules = {name.partition(".")[0] for name in libraries_imported_by(code)}
    providers = [packages_by_module().get(module, []) for module in modules]
    # Several packages may share a module.
    packages = {package_of(some[0]) for some in providers if len(set(some)) == 1}
    return sorted(filter(is_needed, packages))


def is_needed(requirement: str) -> bool:
    return package_of(requirement) not in _NOT_THE_ASSIGNMENTS


def constraints(requirements: Iterable[str]) -> list[str]:
    """Holds each to the installed minor version, unless the author has chosen one."""
    chosen = {package_of(each) for each in requirements if re.search("[=<>@]", each.split(";")[0])}
    lines = []
    for name in sorted({*LIBRARIES, *map(package_of, requirements)} - chosen):
        try:
            installed = metadata.metadata(name)
        except (metadata.PackageNotFoundError, ValueError):
            continue
        if release := re.fullmatch(r"(\d+\.\d+)(\.\d+)*(\.post\d+)?(\+.*)?", installed["Version"]):
            # A student's older Python takes the nearest version that runs on it.
            oldest = re.search(r">= ?(3\.\d+)", str(installed.json.get("requires_python")))
            marker = f'; python_version >= "{oldest[1]}"' if oldest else ""
            lines.append(f"{name}=={release[1]}.*{marker}")
    return lines
