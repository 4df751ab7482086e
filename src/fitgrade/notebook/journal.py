"""The cells that this kernel has run, less those that were since rewritten or deleted."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(frozen=True)
class Entry:
    source: str
    ran_at: float


class Journal:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.latest = ""  # the source of the cell that is running
        self._cells: dict[str, Entry] = {}  # by id or, where there is none, by source
        if shell:
            for source in shell.history_manager.input_hist_raw:
                self._add(None, source)
            shell.events.register("pre_run_cell", self._before_cell)

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in self._cells.values() if entry.source.strip()]

    @property
    def names(self) -> dict[str, Any]:
        """The notebook's variables."""
        return self.shell.user_ns if self.shell else {}

    def _before_cell(self, info: Any) -> None:
        if not info.store_history:  # as when another notebook's cells run under %run
            return
        request = getattr(self.shell, "parent_header", None) or {}
        about = request.get("metadata") or {}
        for id in about.get("deletedCells") or []:
            self._cells.pop(id, None)
        self._add(about.get("cellId") or about.get("colab", {}).get("cell_id"), info.raw_cell)

    def _add(self, id: str | None, source: str) -> None:
        """A cell with an id keeps its place. Any other counts where it was run last."""
        self._cells.pop(source, None)
        self._cells[id or source] = Entry(source, time.time())
        self.latest = source


@cache
def journal() -> Journal:
    """The one journal of this process. Outside IPython it stays empty."""
    from IPython.core.getipython import get_ipython

    return Journal(get_ipython())
