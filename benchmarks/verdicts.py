"""Judges every right and wrong answer in tests/answers on many seeds.

python benchmarks/verdicts.py [SEEDS]
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from corpus import RIGHT, ROOT, WRONG, misjudged

from fitgrade.cases.draw import draw
from fitgrade.commands.workers import local_pool
from fitgrade.course.folder import Course
from fitgrade.sandbox.launch import Launcher, core_count, fastest_launcher


def faults(course_files: dict[str, bytes], launcher: Launcher, seed: int) -> list[tuple[str, str]]:
    course = Course(course_files)
    return list(misjudged(course, draw(course, seed), launcher))


if __name__ == "__main__":
    course, seeds = Course.read(ROOT), int(sys.argv[1]) if sys.argv[1:] else 200
    counts: Counter[str] = Counter()
    with fastest_launcher(course.settings) as launcher, local_pool(core_count()) as pool:
        for seed, found in enumerate(
            pool.map(partial(faults, course.files, launcher), range(seeds))
        ):
            counts.update(kind for kind, _ in found)
            for kind, answer in found:
                print(f"seed {seed}: {kind}: {answer}", flush=True)
    print(f"{len(RIGHT)} right solutions and {len(WRONG)} wrong answers, on {seeds} seeds")
    for kind in "right answer rejected", "wrong answer passed", "wrong name", "name missed":
        print(f"{counts[kind]:5} {kind}")
    sys.exit(counts.total() > counts["name missed"])
