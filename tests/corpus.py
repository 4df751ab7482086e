"""The right and wrong answers in tests/answers, as submissions."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
ANSWERS = ROOT / "tests" / "answers"
RIGHT = {path.stem: path.read_text("utf-8") for path in sorted(ANSWERS.glob("right/*.py"))}
WRONG = [
    answer
    for path in sorted(ANSWERS.glob("*.toml"))
    for answer in tomllib.loads(path.read_text("utf-8"))["answer"]
]
