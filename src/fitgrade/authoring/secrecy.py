"""Finds solutions in the files that students would get, whatever those are named."""

import ast
import html
import re
from collections.abc import Iterator

from fitgrade.course.folder import Course
from fitgrade.files import Files, text
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.markers import STARTER, solution_blocks

UNREVIEWED = (
    "The solution markers in this notebook are a guess. Put them around the answers and nothing "
    "else, and then delete this cell."
)
TELLING = 30  # characters of a solution that are no coincidence

_MARKER = re.compile(
    r"(BEGIN|END)[ _]*(SOLUTION|HIDDEN TESTS|MARK SCHEME)|(?i:###[ #]*begin *solution)"
    r"|# ?(SOLUTION\b|BEGIN TESTS)"
)


def has_markers(data: bytes) -> bool:
    return _is_marked(_readable(data))


def _is_marked(content: str) -> bool:
    # The plain search is far quicker on a large table.
    return any(sign in content for sign in ("#", "BEGIN")) and bool(_MARKER.search(content))


def leaks(course: Course, contents: Files) -> Iterator[str]:
    """A line for each file that must not go out, with the remedy."""
    notebooks = {path.replace("reference/", "exercises/", 1) for path in course.solved_notebooks}
    stubs = {path.replace("reference/", "exercises/", 1) for path in course.solutions}
    # What students are given in the stubs is no secret.
    given = " ".join(_squeezed(_readable(contents[path])) for path in stubs & contents.keys())
    solutions = {code for code in map(_squeezed, _solutions(course)) if code not in given}
    enough = min(TELLING, max(sum(map(len, solutions)), 10))
    for path, data in contents.items():
        content = _readable(data)
        squeezed = _squeezed(content)
        found = sum(len(code) for code in solutions if len(code) >= 10 and code in squeezed)
        if path in notebooks and UNREVIEWED in content:
            yield (
                f"{path} may hold answers, since its course was imported without the blank "
                "notebook. Import it with --student, or do what its first cell in reference/ says."
            )
        elif _is_marked(content):
            yield f"{path} has solution markers, and students would get it. Move it to reference/."
        elif found >= enough:
            yield f"{path} holds a solution's text, and students would get it. Take that out."


def _solutions(course: Course) -> Iterator[str]:
    """Each marked solution, and the body of each function that students write."""
    for path in course.solved_notebooks:
        for _, source in all_cells(course.files[path], path):
            lines = source.split("\n")
            for block in solution_blocks(lines, path):
                own = lines[block.start + 1 : block.stop - 1]
                yield "\n".join(line for line in own if not STARTER.fullmatch(line))
    asked = {id.rpartition(".")[2] for id in course.exercises}
    for path in course.paths("reference/*.py"):
        source = text(course.files[path])
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and node.name in asked:
                body = node.body[bool(ast.get_docstring(node)) :] or node.body
                yield "\n".join(source.splitlines()[body[0].lineno - 1 : node.end_lineno])


def _readable(data: bytes) -> str:
    """Text as it reads, also from a page or a notebook; nothing of other files."""
    if b"\0" in data[:1000] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return ""
    content = text(data)
    if re.search(r"</(pre|code|html)>", content):
        content = html.unescape(re.sub(r"</?[a-z][a-z0-9]*( [^<>]*)?>", "", content))
    if '"cell_type"' in content:
        content = re.sub(r'\\n",\s*"', "\n", content).replace("\\n", "\n").replace('\\"', '"')
    return content


def _squeezed(code: str) -> str:
    return code.translate(str.maketrans("", "", " \t\r\n\xa0"))
