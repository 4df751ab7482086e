"""Executes a notebook's cells with nbclient, under the process's clock."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import nbformat
import zmq
from jupyter_client.asynchronous.client import AsyncKernelClient
from nbclient import NotebookClient

from fitgrade.run.process import TICK, Process, Stopped
from fitgrade.run.protocol import Source


class _Client(NotebookClient):
    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> None:
        # Our kernel sends no output: anything else comes from the student, and is not kept.
        if msg["msg_type"] == "status":
            super().process_message(msg, cell, cell_index)


def execute(
    cells: list[Source],
    process: Process,
    kernel: Any,
    deadline: Callable[[], float],
    heard: Callable[[Any], None],
) -> None:
    """`deadline` is asked before each cell; `heard` gets what the process says meanwhile."""
    # Selector loops are the ones ZeroMQ works with on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        # The cell that is abandoned when the process is stopped has an error of no interest.
        runner.get_loop().set_exception_handler(lambda loop, context: None)
        runner.run(_execute(cells, process, kernel, deadline, heard))


async def _execute(
    cells: list[Source],
    process: Process,
    kernel: Any,
    deadline: Callable[[], float],
    heard: Callable[[Any], None],
) -> None:
    notebook = nbformat.from_dict(
        {"cells": [{"cell_type": "code", "source": c.code, "metadata": {}} for c in cells]}
    )
    quiet = logging.Logger("nbclient", logging.CRITICAL)
    client = _Client(notebook, allow_errors=True, record_timing=False, timeout=None, log=quiet)
    client.kc = AsyncKernelClient(log=quiet)
    client.kc.load_connection_info(kernel)
    client.kc.context.setsockopt(zmq.MAXMSGSIZE, 2**16)
    client.kc.context.setsockopt(zmq.RCVHWM, 16)
    client.kc.start_channels(stdin=False, hb=False, control=False)
    try:
        for index, cell in enumerate(notebook.cells):
            limit, task = deadline(), asyncio.ensure_future(client.async_execute_cell(cell, index))
            while not task.done():
                await asyncio.wait([task], timeout=TICK)
                silent = not task.done()
                while (message := process.poll(0)) is not None:
                    heard(message)
                    silent = False
                    process.tick(limit, silent)
                process.tick(limit, silent)
            if task.exception():
                raise Stopped("disturbed the kernel") from task.exception()
    finally:
        client.kc.context.destroy(linger=0)
