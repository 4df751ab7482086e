"""Runs a solution with the probe: as it is, or with other seeds."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import msgpack

from fitgrade.authoring.generating import probe
from fitgrade.authoring.generating.asked import Asked, given_text
from fitgrade.authoring.generating.probe import Observed
from fitgrade.authoring.importing.original import Block, OriginalFile
from fitgrade.cases.proxies import CheckSide
from fitgrade.cases.reference import Reference
from fitgrade.cases.sources import Live
from fitgrade.cases.wanted import wanted_by
from fitgrade.course.folder import Course
from fitgrade.files import Files
from fitgrade.sandbox.launch import Launcher
from fitgrade.submission.mend import mend
from fitgrade.submission.released import CALLS_OF_THE_TOOL

_PROBE = "__import__('_fitgrade_probe')"
_GRADER = b"from fitgrade.course import Variable\nseen = Variable('_seen', points=1)"
_SEED = re.compile(
    r"(?i)((?:seed|random_state)\w* *= *|(?:seed|default_rng|RandomState|Random|PRNGKey)\( *)(\d+)"
)
Run = Literal["first", "again", "with other seeds"]


@dataclass
class Observer:
    """For the answers of one notebook or script. Each run is made only if it is needed."""

    original: OriginalFile
    scripts: list[OriginalFile]
    asked: list[Asked]  # of the whole assignment, since a notebook may call a module's functions
    files: Files  # the course's settings and given files
    launcher: Launcher
    errors: list[str] = field(default_factory=list)  # of the first run's cells
    _runs: dict[Run, dict[int, Observed]] = field(default_factory=dict)

    def of(self, asked: Asked, run: Run = "first") -> Observed:
        if run not in self._runs:
            self._runs[run] = self._run(run)
        return self._runs[run].get(self.asked.index(asked), Observed())

    def _run(self, run: Run) -> dict[int, Observed]:
        other_seeds = run == "with other seeds"
        steps = [
            (f"{_PROBE}.start({int(other_seeds)})", ""),
            *self._cells(other_seeds),
            (f"_seen = {_PROBE}.finish(globals())", ""),
        ]
        notebook = json.dumps({"cells": [{"source": code} for code, _ in steps]}).encode()
        own = {"graders/test_probe.py": _GRADER, "reference/observed.ipynb": notebook}
        own["exercises/_fitgrade_probe.py"] = Path(probe.__file__).read_bytes()
        for script in self.scripts:
            own[f"exercises/{script.name}"] = self._watched(script.blocks[0], other_seeds).encode()
        course = Course({**self.files, **own})
        places = {f"observed.ipynb, cell {n}": place for n, (_, place) in enumerate(steps, 1)}
        with Reference(course, wanted_by(course), self.launcher) as reference:
            source = reference.source(course.exercises["_seen"], 0, "reference")
            assert isinstance(source, Live)
            for error in source.session.progress.errors if run == "first" else []:
                self.errors.append(f"{places.get(error.label) or error.place}: {error.summary}")
            return msgpack.decode(CheckSide(source).proxy._seen, type=dict[int, Observed])

    def _cells(self, other_seeds: bool) -> Iterator[tuple[str, str]]:
        """The solution's, each with its place in the course, and between them the probe's."""
        name = self.original.name
        variables = [(n, each) for n, each in enumerate(self.asked) if not each.function]
        for index, block in enumerate(self.original.blocks, 2):  # below `import fitgrade`
            for number, each in variables:
                if block is each.section.answers[0]:
                    yield f"{_PROBE}.see({number}, {each.name!r}, globals(), 'before')", ""
            if block.kind == "code" and not block.tests and not block.is_skipped:
                place = name if self.original.script else f"{name}, cell {index}"
                yield self._watched(block, other_seeds), place
            for number, each in variables:
                if block is each.section.answers[-1]:
                    yield f"{_PROBE}.see({number}, {each.name!r}, globals(), 'value')", ""
            for test in block.tests:
                names = "globals()" if self.original.shares_names else "dict(globals())"
                yield f"{_PROBE}.run_test({mend(test.source)[0]!r}, {test.hidden}, {names})", ""

    def _watched(self, block: Block, other_seeds: bool) -> str:
        """Its code, with the probe around each function that is asked for."""
        told = " ".join(_lines_on_seeds(given_text(self.original.blocks)))

        def changed(seed: re.Match[str]) -> str:
            is_given = re.search(rf"\b{seed[2]}\b", told)
            return seed[0] if is_given else f"{seed[1]}{int(seed[2]) + 1}"

        lines = [
            _SEED.sub(changed, text) if is_secret and other_seeds else text
            for text, is_secret in block.lines
        ]
        lines = ["" if CALLS_OF_THE_TOOL.match(text) else text for text in lines]
        for number, each in enumerate(self.asked):
            if each.block is block and each.function:
                last = (each.node.end_lineno or 0) - 1
                lines[last] += f"\n{each.name} = {_PROBE}.watch({number}, {each.name})"
        return "\n".join(lines)


def _lines_on_seeds(text: str) -> Iterator[str]:
    """Those of the text that speak of a seed. A line of given code seeds only itself."""
    for line in re.findall(r"(?im)^.*(?:seed|random.?state|_rng).*", text):
        nodes = mend(line.strip())[1].body if _SEED.search(line) else []
        if not any(isinstance(node, ast.Assign | ast.Expr) for node in nodes):
            yield line
