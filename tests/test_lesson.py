"""The lesson holds the same stubs as the exercise files, and runs both unsolved and solved."""

import ast
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat import NotebookNode

ROOT = Path(__file__).parents[1]
EXERCISES = ROOT / "exercises"


def definitions(source: str) -> dict[str, str | None]:
    return {
        node.name: ast.get_source_segment(source, node)
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    }


def definitions_in(folder: Path) -> dict[str, str | None]:
    sources = (path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.py")))
    return {name: text for source in sources for name, text in definitions(source).items()}


STUBS = definitions_in(EXERCISES)
SOLUTIONS = definitions_in(ROOT / "reference")
CHECKS = {name: f'check("{name}")' for name in [*STUBS, "p1_equivalence"]}


@pytest.fixture
def lesson() -> NotebookNode:
    return nbformat.read(EXERCISES / "lesson.ipynb", as_version=nbformat.NO_CONVERT)


def code_cells(lesson: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in lesson.cells if cell.cell_type == "code"]


def cell_defining(lesson: NotebookNode, name: str) -> NotebookNode:
    (cell,) = (cell for cell in code_cells(lesson) if name in definitions(cell.source))
    return cell


def run(lesson: NotebookNode) -> None:
    """Execute in place; an error in any cell raises."""
    NotebookClient(lesson, timeout=120).execute(cwd=str(EXERCISES))


def shown(cell: NotebookNode) -> str:
    """All the text that a cell printed or displayed."""
    texts = [output.get("text", "") for output in cell.outputs]
    for output in cell.outputs:
        texts += [text for kind, text in output.get("data", {}).items() if kind.startswith("text/")]
    return "".join(texts)


def test_the_notebook_is_valid_and_ships_without_outputs(lesson):
    nbformat.validate(lesson)
    assert (lesson.nbformat, lesson.nbformat_minor) == (4, 5)
    assert lesson.metadata.kernelspec.name == "python3"
    assert all(not cell.outputs and cell.execution_count is None for cell in code_cells(lesson))


def test_every_solution_has_a_stub():
    assert STUBS
    assert STUBS.keys() == SOLUTIONS.keys()


@pytest.mark.parametrize("name", STUBS)
def test_a_stub_is_alone_in_its_cell_and_equals_the_file(lesson, name):
    assert cell_defining(lesson, name).source == STUBS[name]


@pytest.mark.parametrize("name", STUBS)
def test_a_check_is_directly_under_its_stub(lesson, name):
    below = lesson.cells[lesson.cells.index(cell_defining(lesson, name)) + 1]
    assert (below.cell_type, below.source) == ("code", CHECKS[name])


def test_every_exercise_is_checked_once(lesson):
    checks = [cell.source for cell in code_cells(lesson) if cell.source.startswith("check(")]
    assert sorted(checks) == sorted([*CHECKS.values(), "check()"])
    assert lesson.cells[-1].source == "check()"


def test_no_cell_rebinds_the_name_of_an_exercise(lesson):
    assigned = {
        node.id
        for cell in code_cells(lesson)
        for node in ast.walk(ast.parse(cell.source))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    assert not assigned & {*STUBS, "check"}


@pytest.mark.slow
def test_the_lesson_runs_unsolved(lesson):
    run(lesson)
    for cell in code_cells(lesson):
        if "with once_solved():" in cell.source:
            assert shown(cell).partition("waiting for ")[2].startswith(tuple(STUBS)), cell.id
    assert "Score: 0/100" in shown(lesson.cells[-1])


@pytest.mark.slow
def test_an_answer_that_returns_none_stops_nothing(lesson):
    for name in STUBS:
        cell = cell_defining(lesson, name)
        cell.source = cell.source.replace("raise NotImplementedError", "print()")
    lesson.cells = [cell for cell in code_cells(lesson) if not cell.source.startswith("check(")]
    run(lesson)
    assert "It uses your lad_fit. Run check()" in "".join(map(shown, lesson.cells))


@pytest.mark.slow
def test_the_lesson_runs_solved(lesson):
    for name, solution in SOLUTIONS.items():
        cell_defining(lesson, name).source = solution
    run(lesson)
    assert "Score: 100/100" in shown(lesson.cells[-1])
    assert any("plt.show()" in cell.source for cell in code_cells(lesson))
    for cell in code_cells(lesson):
        assert "This cell" not in shown(cell), cell.id
        if cell.source in CHECKS.values():
            assert "passed" in shown(cell), cell.id
        if "plt.show()" in cell.source:
            assert any("image/png" in output.get("data", {}) for output in cell.outputs), cell.id
