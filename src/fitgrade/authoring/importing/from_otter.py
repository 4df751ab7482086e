"""Reads one of Otter's master notebooks."""

import ast
import re
from collections.abc import Iterator
from typing import Any

import yaml

from fitgrade.authoring.importing.outside import (
    Block,
    Lines,
    Original,
    Question,
    Trial,
    as_lines,
    as_points,
    between,
)
from fitgrade.errors import Refusal
from fitgrade.submission.ipynb import Json, kind_of, source_of

_BOUNDARY = re.compile(r"(?i)#\s+(begin|end)\s+(question|prompt|solution|tests)")
_CONFIG = re.compile(r"(?i)#\s+assignment\s+config")
_FENCE = re.compile(r"(?ms)^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$")
_TEST_CONFIG = re.compile(
    r"(?is)\A[^\n]*BEGIN\s*TEST\s*CONFIG.*?\n(.*?)^[^\n]*END\s*TEST\s*CONFIG[^\n]*", re.M
)
_IGNORED_CELL = re.compile(r"(?i)\s*##\s*ignore\s*##")
_SOLUTION_LINE = re.compile(r"\s*# ?SOLUTION( NO PROMPT)?.*")
_ASSIGNMENT = re.compile(r"(\s*)([\w., ]+?)\s*=(?!=)")
# These change the score that Otter gives.
_SCORING = "plugins", "score_threshold", "points_possible", "grade_from_log"


def is_otter(cells: list[Json]) -> bool:
    sources = [source_of(cell) for cell in _unfenced(cells) if kind_of(cell) == "raw"]
    return any(_BOUNDARY.match(source) or _CONFIG.match(source) for source in sources)


def read_otter(name: str, cells: list[Json]) -> Original:
    reader = _Reader(name)
    for cell in _unfenced(cells):
        reader.read(cell)
    if reader.open:
        raise Refusal(f"{name}: # BEGIN {reader.open[-1].upper()} has no # END. Add it.")
    return reader.original


def _unfenced(cells: list[Json]) -> Iterator[Json]:
    """Where there are no raw cells, as in Colab, they are fenced blocks in Markdown."""
    for number, cell in enumerate(cells, 1):
        parts = _FENCE.split(source_of(cell)) if kind_of(cell) == "markdown" else [source_of(cell)]
        for index, part in enumerate(parts):
            kind = "raw" if index % 2 else kind_of(cell)
            if part.strip():
                yield {**cell, "cell_type": kind, "source": part.strip("\n"), "number": number}


class _Reader:
    def __init__(self, name: str) -> None:
        self.original = Original(name, "Otter", files=[])
        self.open: list[str] = []
        self._has_functions = False  # as tests, in place of doctests
        self._students_seed: Any = None
        self._question: Json = {}
        self._trials: list[Trial] = []
        self._answers: list[Block] = []

    def read(self, cell: Json) -> None:
        kind, source = kind_of(cell), source_of(cell)
        where = f"{self.original.name}, cell {cell['number']}"
        boundary = _BOUNDARY.match(source) if kind == "raw" else None
        if boundary:
            self._cross(boundary[1].lower() == "begin", boundary[2].lower(), source, where)
        elif kind == "raw" and _CONFIG.match(source):
            self._configure(_yaml(source, where), where)
        elif _IGNORED_CELL.match(source):
            return
        elif "tests" in self.open:
            self._trials += [self._trial(cell, where)] if kind == "code" else []
        else:
            self._add(cell, where)

    def _cross(self, begins: bool, part: str, source: str, where: str) -> None:
        around = [] if part == "question" else ["question"]
        if self.open != (around if begins else [*around, part]):
            raise Refusal(f"{where}: {source.splitlines()[0]} is out of place. Mend the blocks.")
        self.open = [*self.open, part] if begins else self.open[:-1]
        if part == "question" and begins:
            self._question, self._trials, self._answers = _yaml(source, where), [], []
            if "name" not in self._question:
                raise Refusal(f"{where}: the question has no name. Give it one.")
        elif part == "question":
            self._finish(where)

    def _configure(self, config: Json, where: str) -> None:
        original = self.original
        generate, seed, tests = (_mapping(config.get(key)) for key in ("generate", "seed", "tests"))
        self._has_functions = tests.get("ok_format") is False
        original.seed = seed.get("autograder_value", generate.get("seed"))
        original.seed_variable = seed.get("variable") or generate.get("seed_variable") or ""
        if not isinstance(original.seed, int | None):
            raise Refusal(f"{where}: the seed is {original.seed!r}. Give a whole number.")
        self._students_seed = seed.get("student_value")
        original.files = [
            *map(str, (config.get("files") or []) + (config.get("student_files") or []))
        ]
        listed = config.get("requirements")
        original.requirements = [*map(str, listed)] if isinstance(listed, list) else []
        original.files += [listed] if isinstance(listed, str) else []
        for key in (*_SCORING, "config_file"):
            if value := config.get(key) or generate.get(key):
                original.losses.append(f"{original.name} sets {key}: {value}, which has no effect.")
        for file in config.get("autograder_files") or []:
            original.losses.append(
                f"{file} is for the autograder alone, so it is left out. A file in exercises/ is "
                "there for the tests, but goes to students too."
            )

    def _add(self, cell: Json, where: str) -> None:
        kind, is_answer = kind_of(cell), "solution" in self.open
        is_included = "otter_include" in (cell.get("metadata") or {}).get("tags", [])
        if kind == "code":
            lines = self._code(source_of(cell), where)
            is_answer = is_answer or any(is_secret for _, is_secret in lines)
        else:
            lines = as_lines(source_of(cell), is_answer and not is_included)
        block = Block(kind, lines, is_answer, attachments=cell.get("attachments"))
        self.original.blocks.append(block)
        self._answers += [block] if any(is_secret for _, is_secret in lines) else []

    def _code(self, source: str, where: str) -> Lines:
        texts = between(source.split("\n"), "# BEGIN IGNORE", "# END IGNORE", where)
        kept = [
            t for t, out in texts if not out and not t.rstrip().endswith(("# IGNORE", "# SEED"))
        ]
        # A prompt is code with gaps, which could not run in the solved notebook.
        prompted = between(kept, "# BEGIN PROMPT", "# END PROMPT", where)
        kept = [re.sub(r"^(\s*)", r"\1# ", t) if is_prompt else t for t, is_prompt in prompted]
        lines = []
        for text, is_secret in between(kept, "# BEGIN SOLUTION", "# END SOLUTION", where):
            mark, target = _SOLUTION_LINE.search(text), _ASSIGNMENT.match(text)
            if mark and target and not mark[1] and not is_secret:
                lines.append((f"{target[1]}# {target[2]} = ...", False))
            text = text[: mark.start()] if mark else self._with_students_seed(text)
            lines.append((text, is_secret or bool(mark)))
        return lines

    def _with_students_seed(self, text: str) -> str:
        name = re.escape(self.original.seed_variable)
        if not name or self._students_seed is None:
            return text
        return re.sub(rf"^(\s*{name}\s*=(?!=)).*", rf"\1 {self._students_seed}", text)

    def _trial(self, cell: Json, where: str) -> Trial:
        source = source_of(cell)
        is_hidden = bool(re.match(r"(?i)\s*#[^\n]*\bhidden\b", source))
        header = _TEST_CONFIG.match(source)
        config = _yaml(header[1], where) if header else {}
        if header or is_hidden:
            source = source[header.end() :] if header else source.partition("\n")[2]
        trial = Trial(source.strip("\n"), hidden=bool(config.get("hidden", is_hidden)))
        trial.hint = str(config.get("failure_message") or "")
        if config.get("points") is not None:
            trial.points = as_points(config["points"], where)
        if self._has_functions:
            trial.source = _called(trial.source, where)
        else:
            trial.expected = "".join(map(_shown, cell.get("outputs") or [])).rstrip("\n")
        return trial

    def _finish(self, where: str) -> None:
        config, trials, original = self._question, self._trials, self.original
        id = str(config["name"])
        if trials:
            question = Question(id, _share_out(config.get("points"), trials, where), trials)
            for trial in trials if config.get("all_or_nothing") else []:
                trial.points = None
            if not question.points:
                original.notes.append(f"{id} has no points, so its tests are left out.")
                return
            original.blocks.append(Block("code", [], question=question))
            if config.get("manual"):
                original.losses.append(f"{id} has tests and is marked too. Only its tests count.")
        elif config.get("manual"):
            self._finish_marked(id, where)
        else:
            original.notes.append(f"{id} has no tests and is not marked, so it earns nothing.")

    def _finish_marked(self, id: str, where: str) -> None:
        original, points = self.original, self._question.get("points")
        if points is None:
            original.notes.append(f"{id} states no points, so it has 1. Change that in graders/.")
        if not self._answers:
            self._answers = [Block("markdown", as_lines("There is no model answer.", True), True)]
            original.blocks += self._answers
        question = Question(id, 1 if points is None else as_points(points, where))
        if question.points:
            self._answers[0].question = question
        else:
            original.notes.append(f"{id} has no points, so nobody marks it.")


def _share_out(total: Any, trials: list[Trial], where: str) -> float:
    """Gives each test its points, and returns their sum."""
    if isinstance(total, dict):
        total = as_points(total.get("each", 1), where) * len(trials)
    if isinstance(total, list):
        if len(total) != len(trials):
            raise Refusal(f"{where}: the question lists points for another number of tests.")
        for trial, points in zip(trials, total, strict=True):
            trial.points = None if points is None else as_points(points, where)
        total = None
    stated = sum(trial.points or 0 for trial in trials)
    rest = (stated or 1 if total is None else as_points(total, where)) - stated
    if rest < -1e-9:
        raise Refusal(f"{where}: the tests have more points than their question. Make them agree.")
    unstated = [trial for trial in trials if trial.points is None]
    for trial in unstated:
        trial.points = max(rest, 0) / len(unstated)
    return round(sum(trial.points or 0 for trial in trials), 9)


def _called(source: str, where: str) -> str:
    """Otter calls a test function with the notebook's values of its parameters."""
    try:
        function = ast.parse(source).body[0]
    except (SyntaxError, IndexError):
        function = ast.Pass()
    if not isinstance(function, ast.FunctionDef):
        raise Refusal(f"{where}: with ok_format false, a test is a function. Mend that cell.")
    names = ["globals()" if each.arg == "env" else each.arg for each in function.args.args]
    return f"{ast.unparse(function)}\n\n{function.name}({', '.join(names)})"


def _shown(output: Json) -> str:
    return "".join(output.get("text", "")) + "".join(output.get("data", {}).get("text/plain", ""))


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _yaml(source: str, where: str) -> Json:
    try:
        return _mapping(yaml.safe_load(source))
    except yaml.YAMLError as error:
        raise Refusal(f"{where} is not YAML: {error}") from error
