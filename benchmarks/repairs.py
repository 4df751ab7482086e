"""Counts the wrong answers that are shown a line, and times the search.

    python benchmarks/repairs.py            # made-up regression answers
    python benchmarks/repairs.py data.zip   # real beginners' programs

data.zip is in the GitHub repository githubhuyang/refactory (Hu et al., ASE 2019). Only its
questions 1 and 3 are read. The search was tuned on the programs whose number is not a multiple of
three, so only the others count. It fails if a share is below its target.
"""

import ast
import statistics
import sys
import time
import tomllib
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from corpus import ANSWERS, ROOT

from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.judge.judge import Judge
from fitgrade.judge.repairs import Repairs
from fitgrade.results.record import parts_of
from fitgrade.sandbox.launch import fastest_launcher
from fitgrade.sandbox.limits import Containment, Limits
from fitgrade.submission.choose import choose

BEGINNERS, UNSEEN, FAULTY_LINE = 0.5, 0.7, 0.9  # the targets
QUESTIONS = {
    1: (
        "search(x, seq)",
        "sum(item < x for item in seq)",
        "st.tuples(st.integers(-6, 6), RISING | RISING.map(tuple))",
    ),
    3: (
        "remove_extras(lst)",
        "list(dict.fromkeys(lst))",
        "st.tuples(st.lists(st.integers(0, 5), max_size=8))",
    ),
}
GRADER = """
from hypothesis import strategies as st
from fitgrade.course import Data, Exercise, equal

RISING = st.sets(st.integers(-6, 6), max_size=6).map(sorted)
exercise = Exercise("{name}", points=1)

@exercise.check(Data({strategy}, ladder={ladder}))
def as_the_reference(student, reference, {parameters}):
    equal(student.{call}, reference.{call})
"""
seconds = {"find": 0.0, "_confirms": 0.0}


def time_method(name):
    method = getattr(Repairs, name)

    def timed(*arguments):
        start = time.perf_counter()
        result = method(*arguments)
        seconds[name] += time.perf_counter() - start
        return result

    setattr(Repairs, name, timed)


def measure(title, course, answers):
    """Gives each wrong answer with its repair."""
    cases, found, times = draw(course, 7, mistakes=False), [], []
    containment = Containment(limits=Limits(call_seconds=1))
    with fastest_launcher(course.settings) as launcher:
        for answer in answers:
            seconds.update(find=0, _confirms=0)
            start, name = time.perf_counter(), answer["exercise"].partition(".")[0]
            work = choose({"answer.py": answer["code"].encode()}, cases.wanted)
            with Judge(course, cases, work, launcher, containment, only=[], repairs=True) as judge:
                verdicts = parts_of(name, judge.judge(name).verdict).values()
            if wrong := [v for v in verdicts if v.status in ("failed", "crashed", "timed-out")]:
                found.append((answer, [edit for verdict in wrong for edit in verdict.repair]))
                verdict = time.perf_counter() - start - seconds["find"]
                search = seconds["find"] - seconds["_confirms"]
                times.append((verdict, search, seconds["_confirms"]))
    print(f"{title}: {sum(bool(repair) for _, repair in found)} of {len(found)} get a line")
    for part, each in zip(
        ["verdict", "search", "confirming"], zip(*times, strict=True), strict=True
    ):
        tenths = statistics.quantiles(filter(None, each), n=10)
        print(f"  {part}: median {tenths[4] * 1000:.0f} ms, nine in ten {tenths[8] * 1000:.0f} ms")
    return found


def share(found):
    return statistics.mean(bool(repair) for _, repair in found)


def right_answers(course):
    for path in course.solutions:
        for node in ast.parse(course.files[path]).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield node.name, ast.unparse(node)


def regression():
    course = Course.read(ROOT)
    unseen = tomllib.loads((ANSWERS / "unseen" / "wrong.toml").read_text("utf-8"))["answer"]
    for answer in unseen:
        name = answer["exercise"].partition(".")[0]
        others = [code for each, code in right_answers(course) if each != name]
        answer["code"] += "\n".join(["", *others])
        answer["code"] = "import numpy as np\n" + answer["code"]
    found = measure("Unseen", course, unseen)
    hits = [
        any(edit.line - 1 in answer["faulty_lines"] for edit in repair)
        for answer, repair in found
        if repair
    ]
    print(f"  {sum(hits)} of {len(hits)} are on a line that is labelled faulty")
    return share(found) >= UNSEEN and statistics.mean(hits) >= FAULTY_LINE


def beginners(archive, is_wanted=lambda number: number % 3 == 0):
    found = []
    for number, (call, value, strategy) in QUESTIONS.items():
        name, _, parameters = call[:-1].partition("(")
        paths = sorted(p for p in archive.namelist() if f"/question_{number}/" in p)
        tests = [ast.parse(archive.read(p), mode="eval").body for p in paths if "/input_" in p]
        ladder = [tuple(map(ast.literal_eval, test.args)) for test in tests]
        files = {
            "graders/course.toml": f'title = "Question {number}"',
            "graders/test_it.py": GRADER.format(
                name=name, call=call, parameters=parameters, strategy=strategy, ladder=ladder
            ),
            "exercises/answer.py": f"def {call}:\n    raise NotImplementedError\n",
            "reference/answer.py": f"def {call}:\n    return {value}\n",
        }
        given = "from collections import OrderedDict\n" * (number == 3)  # as the course gave it
        answers = [
            {"name": path, "exercise": name, "code": given + archive.read(path).decode()}
            for path in paths
            if "/wrong_" in path and is_wanted(int(path[-6:-3]))
        ]
        course = Course({path: text.encode() for path, text in files.items()})
        found += measure(f"Question {number}", course, answers)
    return found


time_method("find")
time_method("_confirms")
if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(share(beginners(zipfile.ZipFile(sys.argv[1]))) < BEGINNERS)
    sys.exit(not regression())
