"""What the commands on a results folder print."""

from collections import defaultdict
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from fitgrade.reports import terminal
from fitgrade.results.record import Result, outcome
from fitgrade.results.upkeep.publish import Report


def print_table(results: Sequence[Result]) -> None:
    """Laid out here, since Rich's table takes a quarter of a large class's regrade."""
    rows = [("Student", "Score", "Points lost on")]
    for result in results:
        score = outcome(result) if result.score is None else f"{result.score}/{result.max_score}"
        late, held = " (late)" if result.origin.late else "", " (held)" if result.held else ""
        rows.append((terminal.one_line(result.student) + late, score + held, terminal.lost(result)))
    names, scores = (max(cell_len(row[column]) for row in rows) for column in (0, 1))
    for name, score, lost in rows:
        print(f"  {set_cell_size(name, names)}   {score:{scores}}   {lost}".rstrip())


def print_report(report: Report, unchanged: int = 0) -> None:
    lines = [f"Changed: {change}" for change in report.changes] + report.notices
    concerned = defaultdict(list)
    for result in report.results:
        if result.attention:
            concerned[" ".join(result.attention)].append(result.student)
    lines += [f"Look at {terminal.some(who, 20)}: {why}" for why, who in concerned.items()]
    if unmarked := sum(outcome(result) == "unmarked" for result in report.results):
        lines.append(f"Submissions with no total until their questions are marked: {unmarked}.")
        lines.append(f"To mark them, run: fitgrade review {report.folder}")
    reused = f" ({unchanged} unchanged since the last run)" if unchanged else ""
    lines.append(f"Submissions: {len(report.results)}{reused}. Open {report.folder / 'index.html'}")
    print("\n".join(map(terminal.one_line, lines + report.uploads)))
