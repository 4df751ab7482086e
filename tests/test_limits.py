"""Ordinary work passes in the sandbox, and none of our limits costs points in silence."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import notebook

from fitgrade.sandbox.session import Session

pytestmark = pytest.mark.slow

USES_ONE = "import numpy as np\ndef MSE(a, b): return one * np.mean((a - b) ** 2)"
PANDAS_3 = pytest.mark.skipif(pd.__version__ < "3", reason="it gives a result")
FILLS_MEMORY = "kept = []\nwhile True: kept.append(bytearray(10**7))"


@pytest.mark.parametrize(
    "cell",
    [
        "from joblib import Parallel, delayed\n"
        "one = sum(Parallel(n_jobs=-1)(delayed(abs)(v) for v in (0.5, -0.5)))",
        "from sklearn.ensemble import RandomForestRegressor as Forest\n"
        "one = Forest(3, n_jobs=-1).fit([[0], [1]], [1, 1]).predict([[0]])[0]",
        "from sklearn import linear_model as l, model_selection as s\n"
        "x = [[n] for n in range(9)]\n"
        "one = s.cross_val_score(l.LinearRegression(), x, x, cv=3, n_jobs=2)[0]",
        "from multiprocessing.pool import ThreadPool\n"
        "with ThreadPool(2) as pool: one = sum(pool.map(abs, [0.5, -0.5]))",
        "from concurrent.futures import ThreadPoolExecutor\n"
        "one = sum(ThreadPoolExecutor().map(abs, [0.5, -0.5]))",
        "import os, shutil\nos.mkdir('d')\nopen('d/a', 'w').write('1')\nshutil.copytree('d', 'e')\n"
        "shutil.copy2('e/a', 'b')\nshutil.move('b', 'd/c')\none = int(open('d/c').read())",
        "import sqlite3\nwith sqlite3.connect('a.db') as db:\n"
        "    db.execute('create table t(x)'), db.execute('insert into t values (1)')\n"
        "(one,) = sqlite3.connect('a.db').execute('select x from t').fetchone()",
        "pd.DataFrame({'x': [1]}).to_excel('a.xlsx')\none = pd.read_excel('a.xlsx').x[0]",
        "from datascience import Table\none = Table().with_column('x', [1]).num_rows",
        "import seaborn\none = len(seaborn.scatterplot(x=[0], y=[0]).collections)",
        "import plotly.express as px\nf = px.line(y=[0])\nf.show()\none = len(f.data)",
        "import statsmodels.api as sm\none = sm.OLS([1, 2], [1, 2]).fit().params[0]",
        "import matplotlib\nmatplotlib.use('TkAgg')\n%matplotlib widget\none = len(plt.plot([0]))",
    ],
    ids=lambda cell: cell[:30],
)
def test_ordinary_work_passes(grade, cell):
    result = grade({"a.ipynb": notebook(cell, USES_ONE)})
    assert (result.score, result.attention) == (6, [])


@pytest.mark.parametrize(
    ("cell", "limits", "words"),
    [
        ("from multiprocessing import Pool\none = Pool(2).apply(abs, [1])", {}, "another process."),
        ("import os\none = 0\nwith open(os.devnull): one = bool(os.fork())", {}, "sandbox denied"),
        ("import os\ntry: one = os.fork() or 1\nexcept OSError: one = 0", {}, "sandbox denied"),
        ("import socket\none = socket.socket() and 1", {}, "denied it the network."),
        ("one = open('../log', 'w') and 1", {}, "denied it a use of the file 'log'."),
        ("!echo 1 > one.txt\none = int(open('one.txt').read())", {}, "denied the shell line"),
        ("%mkdir d\none = open('d/a', 'w').write('1')", {}, "denied the shell line"),
        ("names = !ls -d .\none = len(names[0])", {}, "denied it a shell line"),
        (
            "from multiprocessing import Pipe, Process\nnear, far = Pipe()\n"
            "def work(): far.send(1)\nw = Process(target=work)\nw.start()\n"
            "one = near.recv() if near.poll(0.1) else 0",
            {},
            "sandbox denied",
        ),
        (
            "import numpy\nnumpy.save('a.npy', numpy.ones(2**18))\none = numpy.load('a.npy')[-1]",
            {"file_mb": 1},
            "scratch disk",
        ),
        ("one = open('a', 'wb').write(bytes(2**21)) and 1", {"file_mb": 1}, "scratch disk"),
        ("while True: one = open('a', 'wb').write(bytes(2**20))", {"disk_mb": 20}, "scratch disk"),
        ("import time\none = time.sleep(30) or 1", {"cell_seconds": 0.3}, "for one cell"),
        (f"{FILLS_MEMORY}\none = bool(kept)", {"memory_mb": 200}, "200 MB of memory"),
        (
            "one = 0\nimport time\nif True: time.sleep(30); globals()['one'] = 1",
            {"cell_seconds": 0.5},
            "for one cell",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_that_we_cause_holds_the_score(grade, cell, limits, words):
    result = grade({"a.ipynb": notebook(cell, USES_ONE)}, **limits)
    assert (result.status, result.score) == ("grader-fault", None)
    [flag] = result.attention
    assert words in result.notes[0] and words in flag


@pytest.mark.parametrize(
    "attempt",
    [
        "try: os.fork(); one = 1\n    except OSError: pass",
        "with contextlib.suppress(OSError): os.fork(); one = 1",
    ],
)
def test_a_denial_that_an_answer_swallows_holds_the_score_only_if_it_fails(grade, attempt):
    def answer(fallback):
        body = f"one = {fallback}\n    {attempt}\n    return one * ((a - b) ** 2).mean()"
        return grade({"a.py": f"import contextlib, os\ndef MSE(a, b):\n    {body}"})

    assert (answer(1).score, answer(1).attention) == (6, [])
    assert answer(0).score is None and "sandbox denied" in answer(0).notes[0]


@pytest.mark.parametrize(
    "helper",
    [
        "@functools.cache\ndef tuned(): return train()",
        "best = None\ndef tuned():\n    global best\n    if best is None: best = train()\n"
        "    return best",
        "seen = {}\ndef tuned():\n    if 0 not in seen: seen[0] = train()\n    return seen[0]",
    ],
    ids=["cache", "global", "dictionary"],
)
def test_training_that_the_first_call_does_for_all_has_the_time_of_a_cell(grade, helper):
    def score(result):
        train = f"import functools, time\ndef train(): return time.sleep(0.7) or {result}"
        answer = "def MSE(a, b): return tuned() * ((a - b) ** 2).mean()"
        graded = grade({"a.ipynb": notebook(train, helper, answer)}, call_seconds=0.3)
        return graded.score, graded.exercises["MSE"].status

    assert (score(1), score(2)) == ((6, "passed"), (0, "failed"))


def test_a_cell_that_we_stop_holds_only_a_failure_below_it(grade):
    def score(*cells):
        return grade({"a.ipynb": notebook(*cells)}, cell_seconds=0.5, memory_mb=400).score

    assert score("one = 2", USES_ONE, "import os; os.fork()", "while True: pass") == 0
    assert score("one = 2", "while True: pass", USES_ONE) is None
    assert score("one = 1", "while True: pass", FILLS_MEMORY, USES_ONE) == 6


def test_a_cell_that_hangs_in_a_failed_answer_holds_nothing_and_is_waited_for_once(
    grade, monkeypatch
):
    stops, stopped_cell = [], Session._stopped_cell
    monkeypatch.setattr(Session, "_stopped_cell", lambda *a: stops.append(1) or stopped_cell(*a))
    hangs = "def MSE(a, b):\n    while True: pass\nMSE(1, 2)"
    cells = hangs, "def RMSE(a, b): return MSE(a, b) ** 0.5", "def MAE(a, b): return 0", "MSE(3, 4)"
    result = grade({"a.ipynb": notebook(*cells)}, cell_seconds=0.5, call_seconds=0.5)
    assert (result.score, len(stops)) == (4, 1)


def test_an_endless_loop_shows_its_line_the_limit_and_what_it_printed(grade):
    answer = "def MSE(a, b):\n    print('rows:', len(a))\n    while len(a):\n        pass"
    result = grade({"a.py": answer}, call_seconds=0.5)
    verdict = result.exercises["MSE"]
    assert (result.score, verdict.status) == (0, "timed-out") and verdict.line in (3, 4)
    for words in "limit of 0.5 seconds", "printed   rows: ", "estimated_y = [":
        assert words in verdict.message


def test_an_answer_that_may_only_be_slow_is_told_apart_from_an_endless_loop(grade):
    def graded(power):
        slow = f"time.sleep(30 * (len(a) > 1000))\n    return ((a - b) ** {power}).mean()"
        return grade({"a.py": f"import time\ndef MSE(a, b):\n    {slow}"}, call_seconds=0.3)

    right, wrong = graded(2), graded(4)
    assert right.score is None and wrong.score == 0
    assert re.match(r"MSE was right on \d+ cases, and then did not finish", right.attention[0])
    assert "only too slow" in right.exercises["MSE"].message
    assert wrong.attention == ["Timed out: MSE."]


def test_an_answer_that_fills_the_memory_is_told_the_limit(grade):
    result = grade({"a.py": "def MSE(a, b): return bytearray(10**9)"}, memory_mb=200)
    assert (result.score, result.attention) == (0, [])
    assert "200 MB" in result.exercises["MSE"].summary


def test_a_busy_machine_changes_no_score(grade):
    work = """
import threading, time
def spin():
    while time.thread_time() < 0.5: pass
def tune():
    thread = threading.Thread(target=spin)
    thread.start(), thread.join()
    return 1
one = tune()
"""
    spin = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(spin) for _ in range(4 * len(os.sched_getaffinity(0)))]
    try:
        result = grade({"a.ipynb": notebook(work, USES_ONE)}, cell_seconds=1)
    finally:
        for hog in hogs:
            hog.kill(), hog.wait()
    assert (result.score, result.notes) == (6, [])


@pytest.mark.parametrize(
    ("body", "library"),
    [
        ("np.mat(a - b)", "numpy"),
        ("np.float(1)", "numpy"),
        ("(a - b).ptp()", "numpy"),
        ("__import__('pandas').DataFrame().append({})", "pandas"),
        ("np.linalg.lstsq(a, b, normalize=True)", "numpy"),
        pytest.param(
            "float(np.ones((1, 1)))",
            "numpy",
            marks=pytest.mark.skipif(np.__version__ < "2.4", reason="it only warns"),
        ),
        ("np.array(list(a), copy=False)", "numpy"),
        *(
            pytest.param(body, "pandas", marks=PANDAS_3)
            for body in (
                "pd.Series({'e': 1.0})[0]",
                "pd.Series(a).values.sort()",
                "pd.Series([0]).loc.__setitem__(0, 0.5)",
                "chained(pd.DataFrame({'e': [0]}))",
            )
        ),
        ("np.column_stack(c for c in (a, b))", "numpy"),
        ("__import__('matplotlib.style').style.use('seaborn-whitegrid')", "matplotlib"),
        ("__import__('sklearn.datasets').datasets.load_boston", "sklearn"),
        ("np.hstack(a, b)", None),
        ("np.meen(a)", None),
        ("{'e': 1}[0]", None),
        ("a.men()", None),
        ("MSE(a, b, c=1)", None),
    ],
)
def test_a_failure_that_a_version_may_cause_is_held(grade, body, library):
    start = "import numpy as np, pandas as pd\ndef chained(t): t['e'][0] = 1\n"
    result = grade({"a.py": f"{start}def MSE(a, b): return {body}"})
    assert result.score == (None if library else 0)
    if library:
        assert f"{library} {__import__(library).__version__}" in result.attention[0]
    else:
        assert result.attention == []
