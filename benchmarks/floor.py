"""The least that grading can cost: one run of each notebook's own cells.

    python benchmarks/floor.py CLASS DATA WORKERS    # prints the seconds

The libraries are loaded beforehand, by a run that is not timed, and no plot is rendered.
"""

import contextlib
import json
import multiprocessing
import os
import re
import sys
import time
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt

NOT_RUN = re.compile(r"(?m)^([%!]|(fitgrade\.)?check\().*")


def prepare() -> None:
    os.environ["PLOTLY_RENDERER"] = "plotly_mimetype"
    plt.switch_backend("agg")
    plt.show = lambda *arguments, **keywords: plt.close("all")
    sys.modules["otter"] = mock.MagicMock()


def run_cells(path: Path) -> None:
    names = {"__name__": "__main__", "display": lambda *shown: None}
    with open(os.devnull, "w") as nothing, contextlib.redirect_stdout(nothing):
        for cell in json.loads(path.read_text())["cells"]:
            if cell["cell_type"] == "code":
                with contextlib.suppress(Exception):
                    exec(NOT_RUN.sub("", "".join(cell["source"])), names)
                plt.close("all")


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).resolve().glob("*.ipynb"))
    os.chdir(sys.argv[2])
    prepare()
    run_cells(paths[0])
    start = time.perf_counter()
    with multiprocessing.get_context("fork").Pool(int(sys.argv[3])) as pool:
        pool.map(run_cells, paths, chunksize=1)
    print(time.perf_counter() - start)
