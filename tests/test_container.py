"""The container's entry script, run outside any container. 127.0.0.2 plays its address."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.request

import pytest
from corpus import ROOT
from helpers import BIN, SYSTEM_TESTS, WORDS, WORDS_ANSWER, scores, wait_until, write

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not shutil.which("socat") and not SYSTEM_TESTS, reason="needs socat")
def test_one_command_grades_and_serves_at_the_containers_address(tmp_path):
    write(tmp_path, {"class/a.py": WORDS_ANSWER})
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    variables = {"PORT": str(port), "CONTAINER_ADDRESS": "127.0.0.2"}
    variables["PATH"] = f"{BIN}:{os.environ['PATH']}"
    script, log = ROOT / "container/grade-and-review", tmp_path / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            ["bash", script, "class", "--out", "my results", "--course", WORDS],
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=output,
            start_new_session=True,
        )
    try:
        wait_until(lambda: "Ctrl+C" in log.read_text() or process.poll() is not None)
        host, path = re.search(r"http://([\d.:]+)(/\S+)", log.read_text()).groups()
        request = urllib.request.Request(f"http://127.0.0.2:{port}{path}", headers={"Host": host})
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"Counting words" in direct.open(request, timeout=60).read()
        process.terminate()
        assert process.wait(60) == 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # a container ends socat along with the app
    assert scores(tmp_path / "my results") == {"a": 10}
