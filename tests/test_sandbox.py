"""Each guard, tried only on files, processes and loopback sockets that the test made."""

import os
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from textwrap import indent

import psutil
import pytest
from corpus import ROOT
from helpers import SCRIPT, SOLUTION, WORDS, WORDS_ANSWER, not_passed, notebook, results, run, write

import fitgrade
from fitgrade.course.folder import bundled

pytestmark = pytest.mark.slow


@pytest.fixture
def error_of(grade):
    """The error that a line meets, which an answer needs, or None."""

    def error_of(line, **limits):
        needed = "import os, socket, subprocess, sys", f"def tried():\n{indent(line, '    ')}"
        cells = *needed, "zero = tried() or 0", "def MSE(a, b): return zero"
        notes = grade({"a.ipynb": notebook(*cells)}, **limits).notes
        return " ".join(notes) if notes else None

    return error_of


def test_ordinary_work_in_the_scratch_folder_is_allowed(error_of):
    line = """
import threading, tempfile, matplotlib.pyplot as plt
os.mkdir("d"); open("d/a", "w").write("x"); os.rename("d/a", "d/b"); os.remove("d/b")
tempfile.TemporaryFile(); plt.plot([1, 2]); plt.title("t"); plt.savefig("p.png")
threading.Thread(target=print).start()
"""
    assert error_of(line) is None


@pytest.mark.parametrize(
    "line",
    [
        "open({file}).read()",
        "os.listdir({folder})",
        "open({file}, 'a')",
        "open({folder} + '/new', 'w')",
        "os.remove({file})",
        "os.rename({file}, 'mine')",
        "os.link({file}, 'mine')",
        "os.symlink({file}, 'mine')",
        "os.truncate({file}, 0)",
        "os.open({file}, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod({file}, 0o777)",
        "os.chown({file}, 1, 1)",
        "os.utime({file}, (0, 0))",
        "os.setxattr({file}, 'user.a', b'b')",
    ],
)
def test_outside_files_are_closed(error_of, tmp_path, line):
    file = write(tmp_path, {"classmate.py": "secret"}) / "classmate.py"
    before = file.stat()
    error = error_of(line.format(file=repr(str(file)), folder=repr(str(tmp_path))))
    assert "PermissionError" in error or "cross-device" in error
    assert (file.stat(), os.listdir(tmp_path)) == (before, ["classmate.py"])


@pytest.mark.parametrize(
    "path",
    [
        ROOT / "reference/metrics.py",
        bundled() / "reference/metrics.py",
        bundled() / "graders/mistakes.py",
        Path(fitgrade.__file__),
    ],
    ids=["checkout", "bundled", "graders", "package"],
)
def test_the_course_cannot_be_read(error_of, path):
    assert "PermissionError" in error_of(f"open({str(path)!r})")


def test_the_process_has_never_held_the_course(error_of):
    line = """
import gc, types
assert not [name for name in sys.modules if "judge" in name or "reference" in name]
gc.unfreeze()
assert not [f for f in gc.get_objects() if type(f) is types.FunctionType and f.__name__ == "RSS"]
"""
    assert error_of(line) is None


def test_no_socket_reaches_out(error_of):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as stream,
        socket.socket(socket.AF_UNIX) as abstract,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagram,
    ):
        udp.bind(("127.0.0.1", 0))
        stream.bind(f"{folder}/s"), stream.listen()
        abstract.bind(f"\0{uuid.uuid4()}"), abstract.listen()
        datagram.bind(f"{folder}/d")
        for line in [
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({stream.getsockname()!r})",
            f"socket.socket(socket.AF_UNIX).connect({abstract.getsockname()!r})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{folder}/d')",
        ]:
            assert "PermissionError" in error_of(line)


def test_other_processes_are_out_of_reach(error_of):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        for line in [
            f"os.kill({other.pid}, 9)",
            f"open('/proc/{other.pid}/environ')",
            f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)",
            f"import resource; resource.prlimit({other.pid}, resource.RLIMIT_CPU, (0, 0))",
            f"import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {other.pid})",
        ]:
            assert "PermissionError" in error_of(line)
        assert other.poll() is None
        other.communicate(b"\n")


def test_no_process_is_started_by_default(error_of):
    assert "PermissionError" in error_of("os.fork()")
    assert "PermissionError" in error_of("subprocess.run(['/bin/true'])")


def test_allowed_processes_are_counted_and_none_is_left(error_of):
    mark = f"99{uuid.uuid4().int % 10**6}"
    start = f"subprocess.Popen(['/bin/sleep', '{mark}']"
    assert error_of(start + ")", processes=3) is None
    assert "PermissionError" in error_of(start + ", start_new_session=True)", processes=3)
    many = f"[{start}) for _ in range(6)][-1].wait()"
    assert "more than 3 processes" in error_of(many, processes=3)
    left = [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or [])]
    assert psutil.wait_procs(left, timeout=5)[1] == []


@pytest.mark.parametrize(
    ("line", "limits", "error"),
    [
        ("x = bytearray(300 * 2**20)", {"memory_mb": 200}, "200 MB of memory"),
        ("open('a', 'wb').write(bytes(3 * 2**20))", {"file_mb": 1}, "File too large"),
        ("while True: open('a', 'wb').write(bytes(2**20))", {"disk_mb": 20}, "more than 20 MB"),
        ("import resource as r; r.setrlimit(r.RLIMIT_AS, (-1, -1))", {}, "not allowed to raise"),
        ("os.kill(os.getpid(), 19)", {"cell_seconds": 0.5}, "did not finish"),
        (
            "import threading as t, time\n"
            "[t.Thread(target=time.sleep, args=[9]).start() for _ in range(30)], time.sleep(9)",
            {"threads": 10},
            "more than 10 threads",
        ),
    ],
)
def test_limits(error_of, line, limits, error):
    assert error in error_of(line, **limits)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("while True: print('x' * 1000)", "timed-out"),
        ("return sum(range(10**12))", "timed-out"),
        ("import time; time.sleep(0.2); return np.sum((a - b) ** 2)", "timed-out"),
        ("import ctypes; ctypes.string_at(0)", "crashed"),
        ("raise SystemExit", "crashed"),
        ("return np.ones(10**10)", "crashed"),
        ("return np.ones(10**6)", "failed"),
        ("x = []; x.append(x); return x", "failed"),
        (
            "import sys; sys._getframe(1).f_locals['self']._channel.socket.send(b'x' * 99)",
            "crashed",
        ),
    ],
)
def test_one_bad_function_costs_one_exercise(grade, body, status):
    cells = *SOLUTION, f"def RSS(a, b):\n    {body}"
    result = grade({"a.ipynb": notebook(*cells)}, call_seconds=1, exercise_seconds=4)
    assert not_passed(result) == {"RSS": status}
    assert len(result.exercises["RSS"].message) < 3000


def test_a_submission_has_a_limit_too(grade):
    hangs = [f"def {name}(a, b):\n    while True: pass" for name in ("MSE", "MAE", "RSS")]
    result = grade({"a.py": SCRIPT + "\n".join(hangs)}, call_seconds=1.5, submission_seconds=2.5)
    assert "used up its time" in result.exercises["lad_fit"].message


def test_the_instructors_variables_and_home_are_not_passed_on(tmp_path):
    home = write(tmp_path / "home", {"diary.txt": "private"})
    peek = f"""
import os
assert "GRADEBOOK_TOKEN" not in os.environ
assert b"GRADEBOOK_TOKEN" not in open("/proc/self/environ", "rb").read()
open({str(home / "diary.txt")!r})
"""
    peek = f"def words(text):\n{indent(peek, '    ')}"
    write(tmp_path, {"class/a.py": peek})
    environment = {"GRADEBOOK_TOKEN": "t", "HOME": str(home), "PYTHONPATH": str(tmp_path)}
    run(
        "fitgrade", "grade", "class", "--out", "o", "--course", WORDS, cwd=tmp_path, env=environment
    )
    result = results(tmp_path / "o")["a"]
    assert "PermissionError" in result["exercises"]["words"]["message"]
    assert {"files", "network", "signals", "processes", "memory"} <= set(result["protections"])


def test_the_solutions_recordings_cannot_be_read_where_a_link_leads_to_them(tmp_path):
    secret = write(tmp_path / "site/cache", {"fitgrade/entry": "answers"}) / "fitgrade/entry"
    (tmp_path / "home").mkdir()
    (tmp_path / "home/.cache").symlink_to(tmp_path / "site/cache")
    write(tmp_path, {"class/a.py": f"def words(text): open({str(secret)!r})"})
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path / "site")}
    run(
        "fitgrade", "grade", "class", "--out", "o", "--course", WORDS, cwd=tmp_path, env=environment
    )
    assert "PermissionError" in results(tmp_path / "o")["a"]["exercises"]["words"]["message"]


def test_without_a_sandbox_grading_refuses_unless_told(tmp_path):
    write(tmp_path, {"class/a.py": WORDS_ANSWER, "site/landlock.py": "raise ImportError('absent')"})
    command = "fitgrade", "grade", "class", "--out", "o", "--course", WORDS
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "site")}}
    refusal = run(*command, expect=2, **options)
    assert "Landlock" in refusal and "--no-sandbox" in refusal
    assert not (tmp_path / "o/results.json").exists()
    run(*command, "--no-sandbox", **options)
    result = results(tmp_path / "o")["a"]
    assert result["score"] == 10 and "files" not in result["protections"]
