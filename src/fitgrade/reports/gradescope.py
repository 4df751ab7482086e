"""One result as Gradescope's results.json."""

from typing import Any

import msgspec

from fitgrade.reports.terminal import printable
from fitgrade.results.record import Result, points_so_far

UNTIL_PUBLISHED = "More is checked than you see here. Your score appears when grades are published."


def results_json(result: Result, public: Result | None = None) -> bytes:
    """With a `public` result, students see nothing of the full one until grades are published.

    Gradescope shows no total while a test is hidden.
    """
    tests, output = _tests(result), _overview(result)
    if public:
        notes = [{"name": "Notes", "output": output, "output_format": "text"}] if output else []
        hidden = [test | {"visibility": "after_published"} for test in notes + tests]
        tests = []
        for test in _tests(public):
            del test["score"], test["max_score"]
            tests.append(test | {"name": f"{test['name']}: public checks"})
        tests += hidden
        output = f"{UNTIL_PUBLISHED}\n{_overview(public, names_marked=False)}".strip()
    return msgspec.json.encode(
        {
            "score": points_so_far(result),
            "output": output,
            "output_format": "text",
            "tests": tests,
            "extra_data": {"status": result.status, "protections": result.protections},
        }
    )


def _overview(result: Result, names_marked: bool = True) -> str:
    """Gradescope has no "no score": an ungraded result says so in its text and its data."""
    lines = []
    if result.status != "graded":
        lines.append(f"NOT GRADED ({result.status}). This is not a grade.")
    marked = [name for name, verdict in result.exercises.items() if verdict.status == "unmarked"]
    if marked and names_marked:
        lines.append(f"This score leaves out what a person marks: {', '.join(marked)}.")
    return printable("\n".join(lines + result.notes))


def _tests(result: Result) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "score": verdict.score,
            "max_score": verdict.max_score,
            "status": "passed" if verdict.status == "passed" else "failed",
            "output": printable(verdict.message),
            "output_format": "text",
        }
        for name, verdict in result.exercises.items()
        if verdict.status != "unmarked"
    ]
