"""The right and wrong answers in tests/answers, as submissions."""

import tomllib
from pathlib import Path

from fitgrade.judge.judge import Judge
from fitgrade.sandbox.limits import Containment
from fitgrade.submission.choose import choose

ROOT = Path(__file__).parents[1]
ANSWERS = ROOT / "tests" / "answers"
RIGHT = {path.stem: path.read_text("utf-8") for path in sorted(ANSWERS.glob("right/*.py"))}
WRONG = [
    answer
    for path in sorted(ANSWERS.glob("*.toml"))
    for answer in tomllib.loads(path.read_text("utf-8"))["answer"]
]


def misjudged(course, cases, launcher, right=RIGHT, wrong=WRONG):
    """Each answer whose verdict, or the name of whose mistake, is not the one it should get."""

    def judge(code, only=None):
        work = choose({"answer.py": code.encode()}, cases.wanted)
        return Judge(course, cases, work, launcher, Containment("if-available"), only=only)

    for name, code in right.items():
        with judge(code) as judged:
            for exercise in course.parts:
                if (verdict := judged.judge(exercise).verdict).status != "passed" or verdict.causes:
                    yield "right answer rejected", f"{name}: {exercise}: {verdict.message}"
    for answer in wrong:
        with judge(answer["code"], only=[answer["exercise"]]) as judged:
            verdict = judged.judge(answer["exercise"]).verdict
        if verdict.status not in ("failed", "crashed"):
            yield "wrong answer passed", f"{answer['name']}: {verdict.status}"
        elif verdict.mistake != answer.get("mistake"):
            kind = "wrong name" if verdict.mistake else "name missed"
            yield kind, f"{answer['name']}: {verdict.mistake}"
