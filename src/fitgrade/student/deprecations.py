"""Passes on a library's warning that a line of the student's will stop working, or has."""

import threading
import warnings
from typing import Any

from fitgrade.sandbox.protocol import Channel, Deprecated, Error
from fitgrade.student.versions import with_version

# NumPy's VisibleDeprecationWarning derives from neither, and is known by its name.
KINDS = DeprecationWarning, FutureWarning


def report_deprecations(channel: Channel, labels: set[str]) -> None:
    reported: set[tuple[str, int]] = set()

    def show(message: Any, category: type[Warning], file: str, line: int, *rest: Any) -> None:
        is_deprecation = issubclass(category, KINDS) or "Deprecation" in category.__name__
        is_dropped = category.__name__ == "ChainedAssignmentError"  # since pandas 3
        # A library warns of its own lines too, and those the student cannot change.
        if not (is_deprecation or is_dropped) or file not in labels or (file, line) in reported:
            return
        if threading.current_thread() is threading.main_thread():  # the channel has no lock
            reported.add((file, line))
            text = " ".join(str(message).split())[:300].encode(errors="replace").decode()
            version = with_version("pandas") if is_dropped else ""
            channel.send(Deprecated(Error(category.__name__, text, file, line, version=version)))

    for kind in KINDS:
        warnings.simplefilter("always", kind)
    vars(warnings)["showwarning"] = show
