"""What `get_ipython()` gives to cells: the magics that can define something, and no shell."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

ONLY_FOR_DISPLAY = {"matplotlib", "config", "load_ext", "reload_ext", "autoreload", "precision"}


class Shell:
    def __init__(self, names: dict[str, Any], note: Callable[[str], None]) -> None:
        self.names, self.note = names, note

    def run_line_magic(self, magic: str, line: str = "") -> None:
        if magic == "time":
            exec(line, self.names)
        elif magic in ("run", "load"):
            exec(f"from {PurePath(line.split()[-1]).stem} import *", self.names)
        elif magic == "pylab":
            exec("from pylab import *", self.names)
        elif magic not in ONLY_FOR_DISPLAY:
            self.note(f"`%{magic} {line}` was skipped.")

    def run_cell_magic(self, magic: str, line: str, body: str) -> None:
        if magic in ("time", "timeit", "capture"):
            exec(body, self.names)
        else:
            self.run_line_magic(magic, line)

    def system(self, command: str) -> list[str]:
        self.note(f"The shell line `!{command}` was skipped.")
        return []

    getoutput = system
