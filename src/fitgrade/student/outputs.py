"""Keeps what each cell shows, for the notebook that a marker reads."""

import base64
import io
import sys
from typing import TYPE_CHECKING, Any

from fitgrade.sandbox.protocol import MOST_OUTPUT, Output

if TYPE_CHECKING:
    from fitgrade.student.shell import Shell

MOST_FIGURES = 100
KINDS = "text/plain text/html text/markdown text/latex image/png image/jpeg image/svg+xml"


class Outputs(io.TextIOBase):
    """It is standard output too, so that printing keeps its place among the rest."""

    encoding = "utf-8"

    def __init__(self, shell: "Shell") -> None:
        self.kept: list[Output] = []
        self.figures: list[tuple[Output, Any]] = []
        self.label = ""  # of the cell that is running. What a check's calls show is dropped.
        self._room = MOST_OUTPUT
        shell.show_outputs_with(self._display)

    def write(self, text: str) -> int:
        self.add("stream", {"text/plain": text})
        return len(text)

    def add(self, kind: str, data: dict[str, str]) -> None:
        size = sum(map(len, data.values()))
        if not self.label or not 0 < size <= self._room:
            return
        self._room -= size + 50
        data = {key: text.encode(errors="replace").decode() for key, text in data.items()}
        self.kept.append(Output(self.label, kind, data))

    def add_figures(self) -> None:
        """At `plt.show()`, and after each cell. They are drawn only once the verdicts are in."""
        pyplot: Any = sys.modules["matplotlib.pyplot"]
        room = MOST_FIGURES - len(self.figures) if self.label else 0
        for number in pyplot.get_fignums()[:room]:
            self.kept.append(Output(self.label, "display_data", {}))
            self.figures.append((self.kept[-1], pyplot.figure(number)))

    def draw(self, output: Output, figure: Any) -> None:
        picture = io.BytesIO()
        # "tight" draws it twice, which only a layout that is still to be made needs.
        edges = "tight" if figure.get_layout_engine() else figure.get_tightbbox().padded(0.1)
        figure.savefig(picture, format="png", bbox_inches=edges)
        if 0 < len(text := _text(picture.getvalue())) <= self._room:
            self._room -= len(text)
            output.data["image/png"] = text

    def _display(self, data: dict[str, Any], *rest: Any, **more: Any) -> None:
        known = {kind: data[kind] for kind in KINDS.split() if kind in data}
        self.add("display_data", {kind: _text(value) for kind, value in known.items()})


def _text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
