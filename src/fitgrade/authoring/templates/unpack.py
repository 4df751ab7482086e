"""Sets a notebook up from the handout's zip, in which this file is engine/__main__.py.

The engine and the graders are unpacked into a temporary folder, for this kernel alone. pip adds
the packages that are missing, and is held to the versions of all that are there.
"""

import atexit
import importlib
import importlib.metadata
import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path


def set_up(archive: Path) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip could say so
        raise RuntimeError("This handout needs Python 3.11 or later. Choose another kernel.")
    root = Path(tempfile.mkdtemp(prefix="fitgrade-handout-")).resolve()
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    shutil.unpack_archive(archive, root, "zip")
    engine = root / "engine" / "unpacked"
    with zipfile.ZipFile(next(root.glob("engine/*.whl"))) as wheel:
        wheel.extractall(engine)
    about = importlib.metadata.PathDistribution(next(engine.glob("*.dist-info")))
    lines = (root / "requirements.txt").read_text("utf-8").splitlines()
    of_the_course = [line for line in lines if not line.startswith(("--", "fitgrade=="))]
    add_missing([*(about.requires or []), *of_the_course], root / "constraints.txt")
    if "fitgrade" not in sys.modules:
        sys.path.insert(0, str(engine))
        # The processes that run the answers must find the same engine.
        paths = str(engine), os.environ.get("PYTHONPATH")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    from fitgrade.commands.notebook_context import adopt

    adopt(root)
    print(f"Ready. Your answers are checked with {archive.name}.")


def add_missing(requirements: list[str], constraints: Path) -> None:
    installed: dict[str, str] = {}
    for each in importlib.metadata.distributions():
        if re.fullmatch(r"\d+(\.\d+)*(\.?(a|b|rc|post|dev)\d+)*(\+[\w.]+)?", each.version or ""):
            installed.setdefault(plain(each.name), each.version)
    missing = [each for each in requirements if applies(each) and plain(each) not in installed]
    if not missing:
        return
    print(f"Installing {', '.join(map(plain, missing))}...", flush=True)
    constraints.write_text("".join(f"{name}=={installed[name]}\n" for name in installed), "utf-8")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", str(constraints)]
    done = subprocess.run([*pip, *missing], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(
            "pip could not add those packages without changing others, or has no network. Unzip "
            f"the handout and follow its README.md instead. pip said:\n{done.stderr[-1500:]}"
        )
    if site.ENABLE_USER_SITE:  # where pip puts them if it may not write to Python's own folder
        site.addsitedir(site.getusersitepackages())
    importlib.invalidate_caches()


def applies(requirement: str) -> bool:
    """pip weighs every marker. This only spares other systems a needless call of it."""
    return sys.platform == "linux" or "sys_platform == 'linux'" not in requirement


def plain(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


if __name__ == "__main__":
    set_up(Path(__file__).parents[1])
