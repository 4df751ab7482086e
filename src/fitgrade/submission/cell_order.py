"""Puts the cells that a kernel has run in the order in which they stand in the notebook."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from fitgrade.submission.journal import Entry
from fitgrade.submission.mend import mend
from fitgrade.submission.names import bound_by, read_by
from fitgrade.submission.places import only_checks


@dataclass(frozen=True)
class Saved:
    """A notebook as it is on disk, which is what a student hands in."""

    name: str
    cells: list[tuple[str, str]]  # each code cell's id and source
    saved_at: float
    is_certain: bool  # that it is this kernel's notebook


@dataclass(frozen=True)
class Order:
    sources: list[str]
    is_known: bool  # whether the saved notebook has each of them


def in_notebook_order(entries: list[Entry], saved: Saved | None) -> Order:
    """That of the saved file. A cell that it lacks goes above those that were run after it."""
    positions = _positions(entries, saved) if saved else {}
    kept = [n for n, entry in enumerate(entries) if _is_there(entry, saved, n in positions)]
    keys, below = {}, float("inf")
    for n in reversed(kept):
        below = min(below, positions.get(n, below))
        keys[n] = positions.get(n, below), n in positions, n
    cells = [(entries[n].source, n in positions) for n in sorted(kept, key=keys.__getitem__)]
    is_known = all(is_saved or only_checks(source) for source, is_saved in cells)
    return Order(_after_what_they_need(cells), is_known)


def _positions(entries: list[Entry], saved: Saved) -> dict[int, int]:
    """Where each entry's cell stands in the file: by its id, or else by its text."""
    ids = {id: position for position, (id, _) in enumerate(saved.cells) if id}
    found = {n: ids[entry.id] for n, entry in enumerate(entries) if entry.id and entry.id in ids}
    taken = set(found.values())
    texts = {source.strip(): n for n, (_, source) in enumerate(saved.cells) if n not in taken}
    for n, entry in reversed(list(enumerate(entries))):
        if n not in found and entry.source.strip() in texts:
            found[n] = texts.pop(entry.source.strip())
    return found


def _is_there(entry: Entry, saved: Saved | None, is_saved: bool) -> bool:
    """Whichever is newer tells: the file, or what the kernel has heard."""
    if saved and saved.is_certain and saved.saved_at > (entry.deleted_at or entry.ran_at):
        return is_saved
    return entry.deleted_at is None


def _after_what_they_need(cells: list[tuple[str, bool]]) -> list[str]:
    """A cell whose place is not known waits for the cell that defines a name that it uses."""
    to_come = Counter(name for source, _ in cells for name in _names(source)[0])
    defined: set[str] = set()

    def is_ready(source: str) -> bool:
        binds, reads = _names(source)
        return not any(to_come[name] > (name in binds) for name in reads - defined)

    ordered: list[str] = []
    waiting: list[str] = []
    for source, is_saved in cells:
        waiting.append(source)
        ready = source if is_saved else next(filter(is_ready, waiting), None)
        while ready is not None:
            waiting.remove(ready)
            ordered.append(ready)
            defined |= _names(ready)[0]
            ready = next(filter(is_ready, waiting), None)
    return ordered + waiting


@lru_cache(maxsize=4096)
def _names(source: str) -> tuple[set[str], set[str]]:
    """Those that a cell defines, and those that it uses before it has."""
    binds: set[str] = set()
    reads: set[str] = set()
    for node in mend(source)[1].body:
        reads |= read_by(node, with_bodies=False) - binds
        binds |= bound_by(node)
    return binds, reads
