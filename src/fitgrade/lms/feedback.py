"""The zip of feedback that Canvas or Moodle takes back."""

import base64
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from fitgrade.files import zipped
from fitgrade.reports.pages import LoadPicture, no_picture, student_page
from fitgrade.reports.plots import svg
from fitgrade.reports.terminal import as_text, is_right, printable, why_ungraded
from fitgrade.results.record import Result, outcome, parts_of
from fitgrade.submission.pictures import fenced


def feedback_zip(title: str, results: Sequence[Result], load: LoadPicture = no_picture) -> bytes:
    """Without students whose score still waits for a person."""
    ready = [r for r in results if not r.held and outcome(r) != "unmarked"]
    paths = [(result.origin.feedback_path, result) for result in ready]
    claims = Counter(path for path, _ in paths)  # as in the gradebook, a disputed place is left
    members = ((p, _feedback(title, r, p, load)) for p, r in paths if p and claims[p] == 1)
    return zipped((path, data) for path, data in members if data)


def _feedback(title: str, result: Result, path: str, load: LoadPicture) -> bytes:
    """Canvas returns a file under the student's own file name, so it must open as that kind."""
    told = result
    if result.status != "graded":
        cause = [] if result.override else [why_ungraded(result)]
        told = replace(result, notes=[*cause, *result.notes[1:]])
    match PurePosixPath(path.lower()).suffix:
        case ".ipynb":
            return _notebook(title, told)
        case ".html":
            return student_page(title, result, load).encode()
        case ".zip":
            return zipped([("feedback.html", student_page(title, result, load).encode())])
        case ".py" | ".txt" | "":
            return "".join(f"# {line}\n" for line in as_text(told).split("\n")).encode()
    return b""


def _notebook(title: str, result: Result) -> bytes:
    texts = [f"# {title}: feedback", fenced(as_text(result), "text")]
    for name, verdict in result.exercises.items():
        if is_right(verdict):
            continue
        if verdict.code and verdict.status != "not-started":
            texts.append(f"## Your `{name}`\n\n{fenced(printable(verdict.code), 'text')}")
        for plot in filter(None, (part.plot for part in parts_of(name, verdict).values())):
            picture = base64.b64encode(svg(plot).encode()).decode()
            texts.append(f"![Your curve and the right one](data:image/svg+xml;base64,{picture})")
    # Not through nbformat, whose copying takes a fifth of a large class's export.
    cells = [{"cell_type": "markdown", "metadata": {}, "source": text} for text in texts]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()
