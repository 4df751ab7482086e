"""The cells that this kernel has run, each as it last ran."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass
class Entry:
    id: str | None  # the cell's, if the editor tells
    source: str
    ran_at: float
    deleted_at: float | None = None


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
        """In the order of their latest runs."""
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
        for id in self._cells.keys() & (about.get("deletedCells") or []):
            self._cells[id].deleted_at = time.time()
        self._add(about.get("cellId") or about.get("colab", {}).get("cell_id"), info.raw_cell)

    def _add(self, id: str | None, source: str) -> None:
        for key in source, id or source:
            self._cells.pop(key, None)
        self._cells[id or source] = Entry(id, source, time.time())
        self.latest = source


@cache
def journal() -> Journal:
    """The one journal of this process. Outside IPython it stays empty."""
    from IPython.core.getipython import get_ipython

    return Journal(get_ipython())
