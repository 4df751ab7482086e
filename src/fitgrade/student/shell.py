"""IPython's own shell, without a screen, a browser or other processes."""

import ast
import contextlib
import functools
import re
import tempfile
from collections.abc import Callable
from types import CodeType
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.profiledir import ProfileDir
from IPython.utils.text import SList
from traitlets.config import Config

AfterStatement = Callable[[int, bool], bool]
"""Takes a statement's last line and whether it failed. Says whether its cell stops there."""


class _Compiler(CachingCompiler):
    """Names a cell's code as the student would, and keeps its line numbers."""

    label, skipped_lines = "", 0
    statements: list[ast.stmt]

    def cache(self, transformed_code: str, number: int = 0, raw_code: str | None = None) -> str:
        return self.label or super().cache(transformed_code, number, raw_code)

    def ast_parse(self, source: str, filename: str = "<unknown>", symbol: str = "exec") -> Any:
        if filename != self.label:  # a magic, or another notebook under %run
            return super().ast_parse(source, filename, symbol)
        self.label = ""
        tree: Any = super().ast_parse("\n" * self.skipped_lines + source, filename, symbol)
        self.statements = list(tree.body)
        return tree


class Shell(InteractiveShell):
    compile: _Compiler
    after_statement: AfterStatement
    on_shell_line: Callable[[bool], None]  # takes whether its output is used
    _depth = 0

    def run(self, source: str, label: str, line: int) -> BaseException | None:
        """Runs a cell that starts at this line of its file. Gives what it raised."""
        blank_start = re.match(r"([ \t\f]*\n)*", source)
        assert blank_start  # IPython drops those lines
        self.compile.label, self.compile.statements = label, []
        self.compile.skipped_lines = line - 1 + blank_start[0].count("\n")
        result = self.run_cell(source, store_history=True)
        error: BaseException | None = result.error_before_exec or result.error_in_exec
        return error

    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> Any:
        self._depth += 1
        try:
            has_failed = await super().run_code(code_obj, result, async_=async_)
        finally:
            self._depth -= 1
        if self._depth or not self.compile.statements:
            return has_failed
        if self.after_statement(self.compile.statements.pop(0).end_lineno or 0, has_failed):
            return True
        result.error_in_exec = None
        return False

    def show_outputs_with(self, display: Callable[..., None]) -> None:
        """Until this is called, no value is even turned into text."""
        formatter: Any = self.display_formatter
        del formatter.format
        formatter.active_types = formatter.format_types
        vars(self.display_pub)["publish"] = lambda data, *rest, **more: display(data)
        vars(self.displayhook).update(
            write_format_data=display, write_output_prompt=self._do_nothing
        )

    def system(self, command: str) -> None:
        """No process can be started, and in Jupyter a shell line that fails stops nothing."""
        self.on_shell_line(False)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        self.on_shell_line(True)
        return SList()

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def _do_nothing(self, *arguments: Any, **keywords: Any) -> Any:
        return contextlib.nullcontext()

    ask_exit = enable_gui = showtraceback = showsyntaxerror = showindentationerror = _do_nothing
    # Newer versions would store each output and traceback, which takes time and memory.
    _tee = _format_exception_for_storage = _do_nothing


@functools.cache
def the_shell() -> Shell:
    """Made before the sandbox closes, and in the warm process if there is one."""
    config = Config()
    config.HistoryManager.enabled = False
    with tempfile.TemporaryDirectory() as folder:
        profile = ProfileDir(location=folder)
        shell: Shell = Shell.instance(
            config=config, ipython_dir=folder, profile_dir=profile, compiler_class=_Compiler
        )
    shell.db = {}
    shell.user_ns.pop("open", None)  # its own would not find the course's data by name
    vars(shell.display_formatter)["format"] = lambda *arguments, **keywords: ({}, {})
    shell.compile.statements = []
    shell.run_cell("pass")  # a first cell makes IPython import more
    return shell
