"""What `get_ipython()` gives to cells: the magics that can define something, and no shell."""

import ast
from collections.abc import Callable
from pathlib import PurePath
from types import FrameType
from typing import Any

ONLY_FOR_DISPLAY = {"matplotlib", "config", "load_ext", "reload_ext", "autoreload", "precision"}


class Shell:
    def __init__(self, caller: FrameType, note: Callable[[str], None]) -> None:
        self.names, self.locals, self.note = caller.f_globals, caller.f_locals, note

    def run_line_magic(self, magic: str, line: str = "") -> Any:
        if magic == "time":
            is_value = [type(node) for node in ast.parse(line).body] == [ast.Expr]
            return (eval if is_value else exec)(line.rstrip("; "), self.names, self.locals)
        if magic in ("run", "load"):
            exec(f"from {PurePath(line.split()[-1]).stem} import *", self.names)
        elif magic == "pylab":
            exec("from pylab import *", self.names)
        elif magic not in ONLY_FOR_DISPLAY:
            self.note(f"`%{magic} {line}` was skipped.")
        return None

    def run_cell_magic(self, magic: str, line: str, body: str) -> None:
        if magic in ("time", "timeit", "capture"):
            exec(body, self.names)
        else:
            self.run_line_magic(magic, line)

    def system(self, command: str) -> list[str]:
        self.note(f"The shell line `!{command}` was skipped.")
        return []

    getoutput = system
