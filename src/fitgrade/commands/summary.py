"""What the commands on a results folder print."""

from collections import defaultdict
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fitgrade.reports import terminal
from fitgrade.results.record import Result, outcome
from fitgrade.results.upkeep.publish import Report


def print_table(results: Sequence[Result]) -> None:
    table = Table("Student", "Score", "Points lost on", box=box.SIMPLE_HEAD)
    table.columns[0].overflow, table.columns[1].no_wrap = "fold", True
    for result in results:
        score = outcome(result) if result.score is None else f"{result.score}/{result.max_score}"
        name = terminal.one_line(result.student)
        table.add_row(
            Text(f"{name} (late)" if result.origin.late else name),
            f"{score} (held)" if result.held else score,
            Text(terminal.lost(result)),
        )
    Console().print(table)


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
