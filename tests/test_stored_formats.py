"""What users stored opens in every later release. Never regenerate tests/stored: add to it."""

import shutil
import zlib

import pytest
from corpus import ROOT
from helpers import WORDS, WORDS_ANSWER, results, run, scores, write
from msgspec import msgpack

from fitgrade.cases.recorded import Cases
from fitgrade.errors import Refusal

STORED = ROOT / "tests" / "stored"


def test_a_results_folder_of_format_1(tmp_path):
    out = shutil.copytree(STORED / "results-1", tmp_path / "out")
    write(tmp_path, {"late/new.py": WORDS_ANSWER})
    run("fitgrade", "grade", "late", "--out", out, "--course", WORDS, cwd=tmp_path)
    assert scores(out) == {"new": 10, "old": 8}
    before = results(STORED / "results-1")["old"]["exercises"]
    for name, verdict in results(out)["old"]["exercises"].items():
        assert verdict.items() >= before[name].items()


def test_a_handout_of_format_1(tmp_path):
    handout = shutil.copytree(STORED / "handout-1", tmp_path / "handout")
    (handout / "graders/test_counting.py.txt").rename(handout / "graders/test_counting.py")
    write(handout, {"exercises/counting.py": WORDS_ANSWER.replace("word], word)", "word], 0)")})
    output = run("pytest", "graders", cwd=handout, expect=1)
    assert "ignores-ties" in output and "Score: 6/10" in output


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    with pytest.raises(Refusal, match="Upgrade"):
        Cases.load(zlib.compress(msgpack.encode({"format": 2})), "cases.bin")
    write(tmp_path, {"class/a.py": WORDS_ANSWER, "out/results.json": '{"format": 2}'})
    assert "Upgrade" in run("fitgrade", "grade", "class", "--out", "out", cwd=tmp_path, expect=2)
    assert (tmp_path / "out/results.json").read_text() == '{"format": 2}'
