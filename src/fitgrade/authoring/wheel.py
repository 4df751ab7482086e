"""The engine as one wheel, which carries no course and asks only for what checking needs."""

import base64
import hashlib
import importlib.metadata
import re

from fitgrade import files
from fitgrade.course.folder import engine_files

# For `check`, `pytest graders` and a pull request. Hypothesis comes with graders that import it.
CHECKING = "beautifulsoup4 click ipython jinja2 landlock msgspec numpy psutil pyseccomp pytest"
WHEEL = "Wheel-Version: 1.0\nGenerator: fitgrade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def engine_wheel() -> tuple[str, bytes]:
    """Its version, and the file."""
    installed = importlib.metadata.distribution("fitgrade")
    contents = {f"fitgrade/{path}": data for path, data in engine_files().items()}
    # With a version of its own, pip takes it over an earlier handout's, and over any registry's.
    version = f"{installed.version.partition('+')[0]}+h{files.digest(contents)[:8]}"
    metadata = [
        "Metadata-Version: 2.1",
        "Name: fitgrade",
        f"Version: {version}",
        "License: MIT",
        f"Requires-Python: {installed.metadata['Requires-Python']}",
        *(f"Requires-Dist: {each}" for each in declared(CHECKING.split())),
    ]
    about = f"fitgrade-{version}.dist-info"
    contents[f"{about}/METADATA"] = "\n".join([*metadata, ""]).encode()
    contents[f"{about}/WHEEL"] = WHEEL.encode()
    for name in "entry_points.txt", "licenses/LICENSE":
        if content := installed.read_text(name):
            contents[f"{about}/{name}"] = content.encode()
    record = [_record(path, data) for path, data in contents.items()]
    contents[f"{about}/RECORD"] = "\n".join([*record, f"{about}/RECORD,,", ""]).encode()
    return version, files.zipped(contents.items())


def declared(names: list[str]) -> list[str]:
    """Our own requirements for these packages, with their lowest versions."""
    ours = importlib.metadata.requires("fitgrade") or []
    return [each for each in ours if package_of(each) in names and "extra ==" not in each]


def package_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip())[0].lower().replace("_", "-")


def _record(path: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(data)}"
