"""Reads one of Otter's master notebooks."""

import ast
import re
from collections.abc import Iterator
from typing import Any

import yaml

from fitgrade.authoring.importing.original import (
    Block,
    Lines,
    OriginalFile,
    OriginalTest,
    Question,
    as_lines,
    as_points,
    between,
)
from fitgrade.authoring.importing.solved import (
    require_no_marker,
    starter,
    starters,
    whole_statements,
)
from fitgrade.errors import Refusal
from fitgrade.submission.ipynb import Json, kind_of, source_of

_BOUNDARY = re.compile(r"(?i)#\s+(begin|end)\s+(question|prompt|solution|tests)")
_CONFIG = re.compile(r"(?i)#\s+assignment\s+config")
_MARKDOWN_MARKER = (
    r"(?s)# (BEGIN|END) (QUESTION|PROMPT|SOLUTION|TESTS)|# (BEGIN QUESTION|ASSIGNMENT CONFIG) *\n.*"
)
_FENCE = re.compile(r"(?ms)^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$")
_TEST_CONFIG = re.compile(
    r"(?is)\A[^\n]*BEGIN\s*TEST\s*CONFIG.*?\n(.*?)^[^\n]*END\s*TEST\s*CONFIG[^\n]*", re.M
)
_IGNORED_CELL = re.compile(r"(?i)\s*(##\s*ignore\s*##|#\s*ignore)")
_SOLUTION_LINE = re.compile(r"\s*# ?SOLUTION( NO PROMPT)?.*")
_ASSIGNMENT = re.compile(r"\s*([\w., ]+?\s*=(?!=))?")
# These change the score that Otter gives.
_SCORING = "plugins", "score_threshold", "points_possible", "grade_from_log", "config_file"
# In Otter 3 and before, there were no raw cells.
_OLD_CONFIG = re.compile(r"(?ms)^ *``` *\n\s*BEGIN (QUESTION|ASSIGNMENT) *\n(.*?)^ *``` *$")
_OLD_TEST = re.compile(r"(?i)(##\s*(hidden\s*)?test\s*##|#\s*(hidden\s*)?test\b).*\n?")
WRITTEN_SOLUTION = re.compile(r"(?im)^(<strong>|\*\*)solution:?(</strong>|\*\*)")


def is_otter(cells: list[Json]) -> bool:
    sources = [source_of(cell) for cell in _in_todays_format(cells) if kind_of(cell) == "raw"]
    return any(re.match(r"(?i)#\s+(begin\s+question|assignment\s+config)", s) for s in sources)


def read_otter(name: str, cells: list[Json]) -> OriginalFile:
    reader = _Reader(name)
    for cell in _in_todays_format(cells):
        reader.read(cell)
    if reader.open:
        raise Refusal(f"{name}: # BEGIN {reader.open[-1].upper()} has no # END. Add it.")
    if unused := ", ".join(dict.fromkeys(reader.unused)):
        reader.original.notes.append(f"These settings have no effect: {unused}.")
    return reader.original


def _in_todays_format(cells: list[Json]) -> list[Json]:
    kept = [cell for cell in _unfenced(cells) if not _IGNORED_CELL.match(source_of(cell))]
    is_old = any(_OLD_CONFIG.search(source_of(c)) for c in kept if kind_of(c) == "markdown")
    return list(_from_old_format(kept)) if is_old else kept


def _unfenced(cells: list[Json]) -> Iterator[Json]:
    """Where there are no raw cells, as in Colab, they are fenced blocks in Markdown."""
    for number, cell in enumerate(cells, 1):
        parts = _FENCE.split(source_of(cell)) if kind_of(cell) == "markdown" else [source_of(cell)]
        for index, part in enumerate(parts):
            is_marker = re.fullmatch(_MARKDOWN_MARKER, part.strip()) and kind_of(cell) != "code"
            kind = "raw" if index % 2 or is_marker else kind_of(cell)
            if part.strip():
                yield {**cell, "cell_type": kind, "source": part.strip("\n"), "number": number}


def _from_old_format(cells: list[Json]) -> Iterator[Json]:
    """There a question starts in its prompt's cell, and ends after its answer and its tests."""
    is_open = is_answered = False
    for cell in cells:
        source, is_code = source_of(cell), kind_of(cell) == "code"
        raw = {**cell, "cell_type": "raw"}
        config = None if is_code else _OLD_CONFIG.search(source)
        is_test = is_open and is_code and (_OLD_TEST.match(source) or _TEST_CONFIG.match(source))
        is_written = not is_code and WRITTEN_SOLUTION.search(source)
        if is_open and (config or (is_answered and not is_test)):
            is_open = False
            yield {**raw, "source": "# END QUESTION"}
        if config:
            is_open, is_answered = config[1] == "QUESTION", False
            title = "BEGIN QUESTION" if is_open else "ASSIGNMENT CONFIG"
            yield {**raw, "source": f"# {title}\n{config[2]}"}
            if prompt := source.replace(config[0], "").strip():
                yield {**cell, "source": prompt}
        elif is_test:
            if title_line := _OLD_TEST.match(source):
                is_hidden = "hidden" in title_line[0].lower()
                source = ("# HIDDEN\n" if is_hidden else "") + source[title_line.end() :]
            yield {**cell, "source": source, "part": "tests"}
        else:
            yield {**cell, "part": "solution"} if is_written else cell
        is_marked = is_code and "SOLUTION" in source
        is_answered = is_answered or bool(is_test or is_written or is_marked)
    if is_open:
        yield {**raw, "source": "# END QUESTION"}


class _Reader:
    def __init__(self, name: str) -> None:
        self.original = OriginalFile(name, "Otter", files=[])
        self.open: list[str] = []
        self.unused: list[str] = []  # settings that have no effect here
        self._has_functions = False  # as tests, in place of doctests
        self._students_seed: Any = None
        self._question: Json = {}
        self._tests: list[OriginalTest] = []
        self._answers: list[Block] = []
        self._starters: Lines = []  # what students get in place of the next written answer

    def read(self, cell: Json) -> None:
        kind, source = kind_of(cell), source_of(cell)
        where = f"{self.original.name}, cell {cell['number']}"
        boundary = _BOUNDARY.match(source) if kind == "raw" else None
        if boundary:
            self._cross(boundary[1].lower() == "begin", boundary[2].lower(), source, where)
        elif kind == "raw" and _CONFIG.match(source):
            self._configure(_yaml(source, where), where)
        elif "tests" in (*self.open, cell.get("part")):
            self._tests += [self._test(cell, where)] if kind == "code" else []
        else:
            self._add(cell, where)

    def _cross(self, begins: bool, part: str, source: str, where: str) -> None:
        around = [] if part == "question" else ["question"]
        if self.open != (around if begins else [*around, part]):
            raise Refusal(f"{where}: {source.splitlines()[0]} is out of place. Mend the blocks.")
        self.open = [*self.open, part] if begins else self.open[:-1]
        if part == "question" and begins:
            self._question, self._tests, self._answers = _yaml(source, where), [], []
            if "name" not in self._question:
                raise Refusal(f"{where}: the question has no name. Give it one.")
            known = "name", "points", "manual", "all_or_nothing"
            self.unused += [str(key) for key in self._question if key not in known]
        elif part == "question":
            self._finish(where)

    def _configure(self, config: Json, where: str) -> None:
        """Each setting that is followed is taken out, and the rest are reported."""
        original = self.original
        settings: Json = {}
        for key, value in config.items():
            if key in ("generate", "seed", "tests") and isinstance(value, dict):
                settings |= {f"{key}.{inner}": own for inner, own in value.items()}
            else:
                settings[str(key)] = value
        take = settings.pop
        self._has_functions = take("tests.ok_format", None) is False
        self._students_seed = take("seed.student_value", None)
        original.seed = take("seed.autograder_value", take("generate.seed", None))
        original.seed_variable = take("seed.variable", take("generate.seed_variable", "")) or ""
        if not isinstance(original.seed, int | None):
            raise Refusal(f"{where}: the seed is {original.seed!r}. Give a whole number.")
        original.files = _listed(take("files", None))
        original.students_files = _listed(take("student_files", None))
        original.hidden_files = _listed(take("autograder_files", None))
        original.requirement_files = _listed(take("environment", None))
        if isinstance(requirements := take("requirements", None), list):
            original.requirements = _listed(requirements)
        else:
            original.requirement_files += _listed(requirements)
        for key, value in settings.items():
            if value and key.removeprefix("generate.") in _SCORING:
                original.losses.append(f"{original.name} sets {key}: {value}, which has no effect.")
            else:
                self.unused.append(key)

    def _add(self, cell: Json, where: str) -> None:
        kind, is_answer = kind_of(cell), "solution" in (*self.open, cell.get("part"))
        tags = (cell.get("metadata") or {}).get("tags") or []
        if kind == "code":
            lines = solution_lines(source_of(cell), where)
            lines = [(t if hides else self._with_students_seed(t), hides) for t, hides in lines]
        else:
            lines = as_lines(source_of(cell), is_answer and "otter_include" not in tags)
        require_no_marker(lines, where)
        if kind != "code" and "prompt" in self.open and self._question.get("manual"):
            self._starters += starters(source_of(cell))
            return
        if kind != "code" and lines[0][1]:
            lines, self._starters = [*self._starters, *lines], []
        block = Block.of(cell, lines)
        block.is_answer |= is_answer
        self.original.blocks.append(block)
        self._answers += [block] if block.has_secrets else []

    def _with_students_seed(self, text: str) -> str:
        name = re.escape(self.original.seed_variable)
        if not name or self._students_seed is None:
            return text
        return re.sub(rf"^(\s*{name}\s*=(?!=)).*", rf"\1 {self._students_seed}", text)

    def _test(self, cell: Json, where: str) -> OriginalTest:
        source = source_of(cell)
        is_hidden = bool(re.match(r"(?i)\s*#[^\n]*\bhidden\b", source))
        header = _TEST_CONFIG.match(source)
        config = _yaml(header[1], where) if header else {}
        if header or is_hidden:
            source = source[header.end() :] if header else source.partition("\n")[2]
        test = OriginalTest(source.strip("\n"), hidden=bool(config.get("hidden", is_hidden)))
        test.hint = str(config.get("failure_message") or "")
        self.unused += [str(k) for k in config if k not in ("hidden", "points", "failure_message")]
        if config.get("points") is not None:
            test.points = as_points(config["points"], where)
        if self._has_functions:
            test.source = called(test.source, where)
        else:
            test.expected = "".join(map(_shown, cell.get("outputs") or [])).rstrip("\n")
        return test

    def _finish(self, where: str) -> None:
        config, tests, original = self._question, self._tests, self.original
        if self._starters:  # no written answer followed
            original.blocks.append(Block("markdown", self._starters, is_answer=True))
            self._starters = []
        id = str(config["name"])
        if tests:
            question = Question(id, share_out(config.get("points"), tests, where), tests)
            for test in tests if config.get("all_or_nothing") else []:
                test.points = None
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


def solution_lines(source: str, where: str) -> Lines:
    """A code cell, less what is ignored. Otter's own placeholders become starter lines."""
    texts = between(source.split("\n"), "# BEGIN IGNORE", "# END IGNORE", where)
    kept = [t for t, out in texts if not out and not t.rstrip().endswith(("# IGNORE", "# SEED"))]
    prompted = between(kept, "# BEGIN PROMPT", "# END PROMPT", where)
    kept = [starter(text)[0] if is_prompt else text for text, is_prompt in prompted]
    lines = []
    for text, is_secret in between(kept, "# BEGIN SOLUTION", "# END SOLUTION", where):
        mark, target = _SOLUTION_LINE.search(text), _ASSIGNMENT.match(text)
        if mark and target and not mark[1] and not is_secret:
            lines.append(starter(f"{target[0]} ..." if target[1] else f"{target[0]}..."))
        lines.append((text[: mark.start()] if mark else text, is_secret or bool(mark)))
    return whole_statements(lines)


def share_out(total: Any, tests: list[OriginalTest], where: str) -> float:
    """Gives each test its points, and returns their sum."""
    if isinstance(total, dict):
        total = as_points(total.get("each", 1), where) * len(tests)
    if isinstance(total, list):
        if len(total) != len(tests):
            raise Refusal(f"{where}: the question lists points for another number of tests.")
        for test, points in zip(tests, total, strict=True):
            test.points = None if points is None else as_points(points, where)
        total = None
    stated = sum(test.points or 0 for test in tests)
    rest = (stated or 1 if total is None else as_points(total, where)) - stated
    if rest < -1e-9:
        raise Refusal(f"{where}: the tests have more points than their question. Make them agree.")
    unstated = [test for test in tests if test.points is None]
    for test in unstated:
        test.points = max(rest, 0) / len(unstated)
    return round(sum(test.points or 0 for test in tests), 9)


def called(source: str, where: str) -> str:
    """Otter calls a test function with the notebook's values of its parameters."""
    try:
        function = ast.parse(source).body[0]
    except (SyntaxError, IndexError):
        function = ast.Pass()
    if not isinstance(function, ast.FunctionDef):
        raise Refusal(f"{where}: with ok_format false, a test is a function. Mend that cell.")
    names = ["globals()" if each.arg == "env" else each.arg for each in function.args.args]
    function.decorator_list = []
    return f"{ast.unparse(function)}\n\n{function.name}({', '.join(names)})"


def _shown(output: Json) -> str:
    return "".join(output.get("text", "")) + "".join(output.get("data", {}).get("text/plain", ""))


def _listed(value: Any) -> list[str]:
    return [*map(str, value)] if isinstance(value, list) else [str(value)] if value else []


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _yaml(source: str, where: str) -> Json:
    try:
        return _mapping(yaml.safe_load(source))
    except yaml.YAMLError as error:
        raise Refusal(f"{where} is not YAML: {error}") from error
