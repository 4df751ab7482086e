"""What Otter, OK, nbgrader and fitgrade add to the notebooks that they release."""

import re

LAST_CELL = "import fitgrade\n\nfitgrade.check()"  # of each notebook that we hand out
CALLS_OF_THE_TOOL = re.compile(
    r"\s*(# Initialize (Otter|OK)\s*$|import otter\s*$|from client\.api\.\w+ import"
    r"|grader\s*=\s*otter\.|ok\s*=\s*Notebook\(|(_\s*=\s*)?(grader|ok)\.\w+\(.*\);?\s*$"
    r"|# Save your notebook first, then run this cell)"
)
CHECK = re.compile(r"""(?m)^(?:_\s*=\s*)?(?:grader\.check|ok\.grade)\(\s*["']([^"'\n]+)["']\s*\)""")
FRAME = re.compile(r"<!--\s*(BEGIN|END) QUESTION(.{0,2000}?)-->", re.DOTALL)
POINTS = re.compile(r"(?m)^_Points:_ ([\d.]+) *$")
PLACEHOLDER = re.compile(
    r"[_*]?(Type|Write) your answer here, replacing this text\.[_*]?|YOUR ANSWER HERE"
)
LAST_CELLS = re.compile(
    r"\s*(## Submission\s+Make sure you have run all cells|---\s+To double-check your work)"
)


def as_our_handout(kind: str, source: str) -> str:
    """The cell's text, so that none of those additions is taken for a student's answer."""
    if kind == "code":
        source = CHECK.sub(lambda call: f'fitgrade.check("{call[1].replace(".", "_")}")', source)
        lines = source.replace(LAST_CELL, "").split("\n")
        return "\n".join(line for line in lines if not CALLS_OF_THE_TOOL.match(line))
    source = POINTS.sub("", FRAME.sub("", source))
    return "" if LAST_CELLS.match(source) else PLACEHOLDER.sub("*Your answer here.*", source)
