"""One result for machines: GitHub Actions and JUnit."""

import html
import secrets
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from fitgrade.reports.terminal import as_text, details, one_line, printable
from fitgrade.results.record import WRONG, Result, points_so_far

MOST_ANNOTATIONS = 10  # of one kind in one step; GitHub silently drops the rest


def github_log(result: Result, warnings: Sequence[str]) -> Iterator[str]:
    token = secrets.token_hex(16)
    yield f"::stop-commands::{token}"
    yield _inert(as_text(result))
    yield f"::{token}::"
    title = "Not taken from the pull request"
    yield from _at_most("warning", [_command("warning", each, title=title) for each in warnings])
    yield from _at_most("error", list(_errors(result)))


def _errors(result: Result) -> Iterator[str]:
    if result.status != "graded":
        yield _command("error", result.notes[0], title="Not graded")
    for name, verdict in result.exercises.items():
        if verdict.status in WRONG:
            at = verdict.repair[0] if verdict.repair else verdict
            file, _, cell = (at.file or "").partition(", cell ")
            place = {"file": file, "line": "1" if cell else str(at.line or 1)} if file else {}
            title = f"{name}, cell {cell}" if cell else name
            yield _command("error", details(name, verdict), **place, title=title)


def _at_most(kind: str, commands: list[str]) -> list[str]:
    if len(commands) <= MOST_ANNOTATIONS:
        return commands
    shown = commands[: MOST_ANNOTATIONS - 1]
    rest = f"{len(commands) - len(shown)} more are in the job's summary."
    return [*shown, _command(kind, rest, title="And more")]


def _inert(text: str) -> str:
    return text.replace("##[", "## [").replace("::", ": :")


def _command(kind: str, message: str, **properties: str) -> str:
    def escape(text: str, also: str = "") -> str:
        text = printable(text).replace("##[", "## [")
        return text.translate({ord(c): f"%{ord(c):02X}" for c in "%\r\n" + also})

    fields = ",".join(f"{key}={escape(value, ':,')}" for key, value in properties.items())
    return f"::{kind} {fields}::{escape(message[:3000])}"


def github_summary(title: str, result: Result, warnings: Sequence[str]) -> str:
    is_graded = result.status == "graded"
    score = f"{points_so_far(result)}/{result.max_score}" if is_graded else "not graded"
    lines = [f"## {title}: {score}", "", "| Exercise | Verdict | Points | Mistake |", "|-|-|-:|-|"]
    lines += [
        f"| `{name}` | {v.status.replace('-', ' ')} | {v.score}/{v.max_score} | {v.mistake or ''} |"
        for name, v in result.exercises.items()
    ]
    texts = [*warnings, *result.notes]
    texts += [details(n, v) for n, v in result.exercises.items() if v.message and v.code]
    return "\n".join(lines) + "".join(
        f"\n\n<pre>{html.escape(printable(t))}</pre>\n" for t in texts
    )


def junit(title: str, result: Result) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=title)
    if result.status != "graded":
        case = ElementTree.SubElement(suite, "testcase", classname=title, name="submission")
        ElementTree.SubElement(case, "error", message=result.status).text = as_text(result)
    for name, verdict in result.exercises.items():
        case = ElementTree.SubElement(suite, "testcase", classname=title, name=name)
        if verdict.file:
            case.set("file", one_line(verdict.file.partition(", cell ")[0]))
        if verdict.status == "unmarked":
            ElementTree.SubElement(case, "skipped", message=verdict.summary)
        elif verdict.status != "passed":
            failure = ElementTree.SubElement(case, "failure", message=one_line(verdict.summary))
            failure.text = details(name, verdict)
    for attribute, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
        suite.set(attribute, str(len(suite.findall(f".//{tag}"))))
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
