"""`fitgrade grade`: nothing is lost, and a run can be repeated."""

import csv
import os
import resource
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from functools import partial

import psutil
import pytest
from corpus import ROOT
from helpers import (
    BIN,
    WORDS,
    WORDS_ANSWER,
    copy_course,
    notebook,
    replace_in,
    run,
    scores,
    wait_until,
    write,
)

pytestmark = pytest.mark.slow

WRONG = WORDS_ANSWER.replace("(-counts[word], word)", "-counts[word]")
SLOW = "import time\ndef words(text, pause=time.sleep(0.3)): return split(text)"
GRADE = "fitgrade", "grade", "class", "--course", WORDS, "--seed", 3


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """A class of ten, and the outcome of an undisturbed run on one core."""
    folder = tmp_path_factory.mktemp("room")
    answers = [WORDS_ANSWER, WRONG] * 5
    write(
        folder,
        {
            f"class/s{n}.ipynb": notebook(code.replace("def words", "def split"), SLOW)
            for n, code in enumerate(answers)
        },
    )
    run(*GRADE, "--out", "calm", "--jobs", 1, cwd=folder)
    assert list(scores(folder / "calm").values()) == [10, 6] * 5
    return folder


def outcome(folder):
    files = [*folder.glob("*.*"), *folder.glob("feedback/*")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def graded_so_far(out):
    if not (out / "state/class.db").exists():
        return 0
    with closing(sqlite3.connect(out / "state/class.db", timeout=60)) as database:
        return database.execute("SELECT count(*) FROM results").fetchone()[0]


@contextmanager
def under_way(room, out, *options, says=b""):
    command = [BIN / "fitgrade", *map(str, (*GRADE[1:], "--out", out, *options))]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=room, start_new_session=True, stderr=subprocess.PIPE, preexec_fn=heed
    ) as process:
        wait_until(lambda: graded_so_far(out) >= 2)
        yield psutil.Process(process.pid)
        errors = process.communicate()[1]
        assert b"Traceback" not in errors and says in errors, errors


def test_the_example_class(tmp_path):
    command = "fitgrade", "grade", ROOT / "examples/class", "--out", "out"
    output = run(*command, cwd=tmp_path, fresh=True)
    expected = {
        "s01": 100,
        "s02": 90,
        "s03": 94,
        "s04": 100,
        "s05": 18,
        "s06": None,
        "s07": 66,
        "s08": 72,
    }
    assert scores(tmp_path / "out") == expected
    assert "R_squared: squared-correlation" in output
    rows = list(csv.DictReader((tmp_path / "out/grades.csv").read_text("utf-8-sig").splitlines()))
    assert [row["score"] for row in rows] == [str(score or "") for score in expected.values()]
    assert (rows[1]["R_squared"], rows[5]["status"]) == ("0", "unreadable")


@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_an_interrupted_run_continues(room, tmp_path, stop):
    with under_way(room, tmp_path, "--jobs", 2) as process:
        family = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT) if stop == "ctrl-c" else process.kill()
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    assert not (tmp_path / "results.json").exists()
    assert "unchanged since the last run" in run(*GRADE, "--out", tmp_path, "--jobs", 3, cwd=room)
    assert outcome(tmp_path) == outcome(room / "calm")


def test_a_killed_worker_costs_nothing(room, tmp_path):
    with under_way(room, tmp_path, "--jobs", 2) as process:
        next(p for p in process.children() if p.cmdline() == process.cmdline()).kill()
    assert outcome(tmp_path) == outcome(room / "calm")


def test_a_full_disk_stops_the_run_and_loses_nothing(room, tmp_path):
    with under_way(room, tmp_path) as process:
        process.rlimit(resource.RLIMIT_FSIZE, (100, 100))  # writes now fail part-way
    assert not (tmp_path / "results.json").exists()
    run(*GRADE, "--out", tmp_path, cwd=room)
    assert outcome(tmp_path) == outcome(room / "calm")


def test_a_second_run_on_one_folder_is_turned_away(room, tmp_path):
    with under_way(room, tmp_path) as process:
        process.suspend()
        try:
            assert "Another run" in run(*GRADE, "--out", tmp_path, cwd=room, expect=2)
        finally:
            process.resume()
    assert outcome(tmp_path) == outcome(room / "calm")


def test_reports_can_be_written_while_a_run_is_going(room, tmp_path):
    with under_way(room, tmp_path, "--jobs", 1):
        assert "Submissions: 10" in run("fitgrade", "export", tmp_path)
    assert outcome(tmp_path) == outcome(room / "calm")


def test_a_killed_warm_process_costs_nothing(room, tmp_path):
    with under_way(room, tmp_path) as process:
        next(p for p in process.children() if p.cmdline() != process.cmdline()).kill()
    assert outcome(tmp_path) == outcome(room / "calm")


def test_a_held_score_is_not_cached(tmp_path):
    slow = notebook(WORDS_ANSWER.replace("def words", "def split"), SLOW)
    write(tmp_path, {"class/a.ipynb": slow})
    command = *GRADE, "--out", "out", "--limit", "cell_seconds=0.1"
    for _ in range(2):
        output = " ".join(run(*command, cwd=tmp_path).split())
        assert "limit of 0.1 seconds for one cell" in output and "unchanged" not in output
    assert scores(tmp_path / "out") == {"a": None}


def test_a_folder_of_other_files_is_not_overwritten(room, tmp_path):
    write(tmp_path, {"grades.csv": "mine"})
    assert "not a results folder" in run(*GRADE, "--out", tmp_path, cwd=room, expect=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_names_that_the_locale_cannot_spell(tmp_path):
    write(tmp_path, {"Übung/José.py": WORDS_ANSWER})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run("fitgrade", "grade", "Übung", *GRADE[3:], "--out", "out", cwd=tmp_path, env=ascii_only)
    assert scores(tmp_path / "out") == {"José": 10}
    assert len(list(tmp_path.glob("out/feedback/José.*.html"))) == 1
    check = "pytest", "graders", "--submission", tmp_path / "Übung/José.py"
    assert "Score: 10/10" in run(*check, cwd=copy_course(WORDS, tmp_path / "c"), env=ascii_only)


def test_regrading_and_overrides(tmp_path):
    copy_course(WORDS, tmp_path)
    write(tmp_path, {"class/a.py": WORDS_ANSWER, "class/b.py": WRONG, "class/c.py": WRONG})
    command, out = ("fitgrade", "grade", "class", "--out", "out"), tmp_path / "out"
    run(*command, cwd=tmp_path)
    first = (out / "results.json").read_text()
    assert "3 unchanged" in run(*command, cwd=tmp_path)
    assert (out / "results.json").read_text() == first

    write(tmp_path, {"class/b.py": WORDS_ANSWER})
    with (out / "overrides.csv").open("a") as file:
        file.write("c,commonest,2,Ties were not taught\n")
    output = run(*command, cwd=tmp_path)
    assert "Changed: b: 6 -> 10\nChanged: c: 6 -> 8\n" in output and "2 unchanged" in output

    replace_in(tmp_path / "graders/test_counting.py", '"words", points=3', '"words", points=5')
    assert "unchanged" not in run(*command, cwd=tmp_path)
    assert scores(out) == {"a": 12, "b": 12, "c": 10}
    for report in "feedback/c.html", "index.html", "grades.csv", "results.json":
        assert "Ties were not taught" in (out / report).read_text()

    write(tmp_path, {"late/d.py": WRONG})
    assert "3 unchanged" in run("fitgrade", "grade", "late", "--out", "out", cwd=tmp_path)
    assert scores(out) == {"a": 12, "b": 12, "c": 10, "d": 8}


def test_a_package_that_is_installed_later_is_picked_up(tmp_path):
    answer = WORDS_ANSWER.replace("import re", "import made_up_regex as re")
    write(tmp_path, {"class/a.py": answer})
    assert "Set-up problem: made_up_regex" in run(*GRADE, "--out", "out", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"a": None}
    write(tmp_path, {"site/made_up_regex.py": "from re import *"})
    run(*GRADE, "--out", "out", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
    assert scores(tmp_path / "out") == {"a": 10}


class Dask:
    """A scheduler on a free port of this machine, and its workers."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.folder, self.address, self.servers = folder, f"tcp://127.0.0.1:{port}", []
        self.scheduler = self._start("scheduler", "--port", str(port))
        wait_until(lambda: self._listens(port))

    def _listens(self, port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def _start(self, *command, **environment):
        quiet = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        server = subprocess.Popen(
            [BIN / "dask", *command, *quiet],
            cwd=self.folder,
            env=os.environ | environment,
            stderr=subprocess.DEVNULL,
        )
        self.servers.append(server)
        return server

    def worker(self, **environment):
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny", **environment)

    def wait_for_workers(self, count):
        wait = f"distributed.Client({self.address!r}).wait_for_workers({count}, timeout=120)"
        subprocess.run([BIN / "python", "-c", f"import distributed; {wait}"], check=True)


@pytest.fixture
def dask(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("elsewhere"))
    yield cluster
    for server in cluster.servers:
        server.kill()
        server.wait()


def test_on_a_cluster_with_a_worker_that_dies(room, tmp_path, dask):
    doomed, _ = dask.worker(), dask.worker()
    dask.wait_for_workers(2)  # or the first to join is given the whole class
    with under_way(room, tmp_path, "--scheduler", dask.address):
        wait_until(psutil.Process(doomed.pid).children)
        doomed.kill()
    assert outcome(tmp_path) == outcome(room / "calm")


def test_a_cluster_where_no_worker_has_fitgrade(room, tmp_path, dask):
    write(tmp_path, {"site/fitgrade.py": "raise ImportError"})
    dask.worker(PYTHONPATH=str(tmp_path / "site"))
    command = *GRADE, "--out", tmp_path / "out", "--scheduler", dask.address
    assert "no worker that has fitgrade. Run `dask worker" in run(*command, cwd=room, expect=2)


def test_a_lost_scheduler_gives_advice_and_loses_nothing(room, tmp_path, dask):
    dask.worker()
    with under_way(room, tmp_path, "--scheduler", dask.address, says=b"no longer answers"):
        dask.scheduler.kill()
    assert "unchanged since the last run" in run(*GRADE, "--out", tmp_path, cwd=room)
    assert outcome(tmp_path) == outcome(room / "calm")
