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
        self._hears_of_deletions = False
        self._cells: dict[str, Entry] = {}  # by id or, where there is none, by source
        if shell:
            for source in shell.history_manager.input_hist_raw:
                self._add(None, source)
            shell.events.register("pre_run_cell", self._before_cell)

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in self._cells.values() if entry.source.strip()]

    @property
    def has_drafts(self) -> bool:
        """Whether it may hold cells that are no longer in the notebook."""
        # The cell that imported us, and any before it, ran unseen and so have no id.
        unseen = [id for id, entry in self._cells.items() if id == entry.source and id.strip()]
        return not self._hears_of_deletions or len(unseen) > 1

    @property
    def names(self) -> dict[str, Any]:
        """The notebook's variables."""
        return self.shell.user_ns if self.shell else {}

    def _before_cell(self, info: Any) -> None:
        if not info.store_history:  # as when another notebook's cells run under %run
            return
        request = getattr(self.shell, "parent_header", None) or {}
        about = request.get("metadata") or {}
        self._hears_of_deletions = "deletedCells" in about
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
