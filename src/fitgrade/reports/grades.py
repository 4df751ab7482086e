"""grades.csv: one row a student."""

from collections.abc import Sequence

from fitgrade.reports.terminal import corrections, one_line
from fitgrade.results.decisions import is_unmarked
from fitgrade.results.record import Result
from fitgrade.spreadsheet import as_text, to_csv


def grades_csv(exercises: Sequence[str], results: Sequence[Result]) -> str:
    def cell(text: str | None) -> str:
        return as_text(one_line(text or ""))

    rows = [["student", "status", "score", "max_score", *exercises]]
    rows[0] += ["late", "submitted_at", "overrides", "attention", "name"]
    for result in results:
        verdicts = result.exercises if result.status == "graded" else {}
        scores = [result.score, result.max_score]
        given = {name: each.score for name, each in verdicts.items() if not is_unmarked(each)}
        scores += [given.get(name) for name in exercises]
        rows.append(
            [
                cell(result.student),
                result.status,
                *("" if score is None else str(score) for score in scores),
                "late" if result.origin.late else "",
                cell(result.origin.submitted_at),
                cell("; ".join(corrections(result))),
                cell(" ".join(result.attention)),
                cell(result.name),
            ]
        )
    return to_csv(rows)
