"""The lines that mark a solution, and the lines that were probably meant to."""

import re
from difflib import SequenceMatcher

from fitgrade.errors import CourseError

MARKER = re.compile(r"\s*#[#\s]*(begin|end)\s*solution[#\s]*", re.IGNORECASE)
# Within a solution, a line that students get in its place.
STARTER = re.compile(r"([ \t]*)### STUDENTS GET:(?: (.*))?")

_EDGES = ("begin", "begins", "beginning", "start", "starts", "end", "ends", "stop", "finish")
_RUN_TOGETHER = ("beginsolution", "endsolution", "startsolution")
_SECRETS = ("soln", "sol", "answer", "hidden", "mark")
_SHOUTED = re.compile(r"(BEGIN|END)[\W_]{0,5}SOLUTION|^\W{0,9}SOLUTION\b")


def solution_blocks(lines: list[str], where: str) -> list[range]:
    """The indices of each solution's lines, with its two markers."""
    blocks = []
    begun = None
    for index, line in enumerate(lines):
        marker = MARKER.fullmatch(line)
        at = f"{where}, line {index + 1}"
        if marker is None:
            is_starter = begun is not None and STARTER.fullmatch(line)
            if not is_starter and _resembles_marker(line):
                raise CourseError(
                    f"{at}: {line.strip()[:80]!r} looks like a solution marker, but is not one. "
                    "Write ### BEGIN SOLUTION or ### END SOLUTION on a line of its own, "
                    "or reword the line if students should see it."
                )
        elif marker[1].lower() == "begin":
            if begun is not None:
                raise CourseError(f"{at}: a second solution begins. Put ### END SOLUTION above it.")
            begun = index
        elif begun is None:
            raise CourseError(f"{at}: no solution has begun. Put ### BEGIN SOLUTION in this cell.")
        else:
            blocks.append(range(begun, index + 1))
            begun = None
    if begun is not None:
        raise CourseError(
            f"{where}, line {begun + 1}: the solution never ends. "
            "Put ### END SOLUTION in this cell."
        )
    return blocks


def starter_lines(solution: list[str]) -> list[str]:
    return [match[1] + (match[2] or "") for match in map(STARTER.fullmatch, solution) if match]


def _resembles_marker(line: str) -> bool:
    if _SHOUTED.search(line):
        return True
    _, _, comment = line.partition("#")
    said = re.findall(r"[a-z]+", (comment or line)[:200].lower())
    words = [word for word in said if word not in ("of", "the", "your", "my", "here")]
    if len(said) == 1:
        # A bare "# SOLUTION" is Otter's marker.
        is_bare = bool(comment) and said[0].startswith("s") and _is_solution(said[0])
        return is_bare or _is_near(said[0], _RUN_TOGETHER, 0.87)
    if len(words) < 2 or (len(words) > 2 and not comment):
        return False
    first, second = words[:2]
    if _is_edge(first):
        # "Start your answer here" speaks to the student; "BEGIN ANSWER" does not.
        return _is_solution(second) or (second in _SECRETS and "your" not in said)
    return len(words) == 2 and _is_solution(first) and _is_edge(second)


def _is_edge(word: str) -> bool:
    return _is_near(word, _EDGES, 0.66)


def _is_solution(word: str) -> bool:
    return _is_near(word, ("solution",), 0.8)


def _is_near(word: str, spellings: tuple[str, ...], likeness: float) -> bool:
    return any(
        abs(len(word) - len(spelling)) <= len(spelling) // 3
        and SequenceMatcher(None, word, spelling).ratio() >= likeness
        for spelling in spellings
    )
