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

    async def run_cells() -> None:
        client = _client(cells, kernel)
        try:
            for index, cell in enumerate(client.nb.cells):
                await watch(asyncio.create_task(client.async_execute_cell(cell, index)), deadline())
        finally:
            assert client.kc
            client.kc.context.destroy(linger=0)

    async def watch(cell: asyncio.Task[Any], limit: float) -> None:
        while not cell.done():
            await asyncio.wait([cell], timeout=TICK)
            silent = not cell.done()
            while (message := process.poll(0)) is not None:
                heard(message)
                process.tick(limit, silent := False)
            process.tick(limit, silent)
        if cell.exception():
            raise Stopped("disturbed the kernel") from cell.exception()

    # Selector loops are the ones ZeroMQ works with on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        # The cell that is abandoned when the process is stopped has an error of no interest.
        runner.get_loop().set_exception_handler(lambda loop, context: None)
        runner.run(run_cells())


def _client(cells: list[Source], kernel: Any) -> NotebookClient:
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
    return client
