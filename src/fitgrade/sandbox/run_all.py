"""Runs a notebook with nbclient, under the process's clock, for a marker to read."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import nbformat
import zmq
from jupyter_client.asynchronous.client import AsyncKernelClient
from nbclient import NotebookClient

from fitgrade.files import MB
from fitgrade.sandbox.process import TICK, Deadline, Process, Stopped
from fitgrade.sandbox.protocol import MOST_OUTPUT
from fitgrade.submission.cells import Cell

Outputs = dict[int, list[Any]]
"""Of each cell, by its number."""


class _Client(NotebookClient):
    room = 2 * MOST_OUTPUT  # the kernel keeps to half of this, unless the student prevents it

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> None:
        kind = msg["msg_type"]
        if kind not in ("status", "execute_input"):
            self.room -= len(str(msg["content"])) + 100
        if kind == "status" or (self.room > 0 and not kind.startswith("comm")):
            super().process_message(msg, cell, cell_index)

    async def _async_check_alive(self) -> None:
        """The process is watched from outside, by a clock that a busy machine does not hurry."""


def run_all(
    cells: list[Cell],
    process: Process,
    kernel: Any,
    starting: Callable[[Cell], Deadline],
    heard: Callable[[Any], None],
) -> Outputs:
    """`starting` is called before each cell, and `heard` with what the process says meanwhile."""

    async def run_cells() -> Outputs:
        client = _client(cells, kernel)
        assert client.kc
        try:
            await watch(_greet(client.kc), process.deadline(30, "starting a kernel"))
            for index, cell in enumerate(cells):
                await watch(
                    client.async_execute_cell(client.nb.cells[index], index), starting(cell)
                )
        finally:
            client.kc.context.destroy(linger=0)
        return {c.number or 0: run.outputs for c, run in zip(cells, client.nb.cells, strict=True)}

    async def watch(work: Any, deadline: Deadline) -> None:
        task = asyncio.create_task(work)
        while not task.done():
            await asyncio.wait([task], timeout=TICK)
            process.tick(silent=not task.done())
            while (message := process.poll(0)) is not None:
                heard(message)
                process.tick(silent=False)
                process.enforce(deadline)
            process.enforce(deadline)
        if task.exception():
            raise Stopped("disturbed the kernel") from task.exception()

    if not _is_loop_running():
        return _run(run_cells())
    # `check` runs within a kernel's own loop. After an interrupt, this ends with the process.
    spare = ThreadPoolExecutor(1)
    try:
        return spare.submit(_run, run_cells()).result()
    finally:
        spare.shutdown(wait=False)


def _is_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _run(work: Coroutine[None, None, Outputs]) -> Outputs:
    # Selector loops are the ones ZeroMQ works with on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        # The cell that is abandoned when the process is stopped has an error of no interest.
        runner.get_loop().set_exception_handler(lambda loop, context: None)
        return runner.run(work)


async def _greet(kernel: Any) -> None:
    """What a kernel publishes before our subscription has reached it is lost."""
    while not await kernel.iopub_channel.socket.poll(20):
        kernel.kernel_info()
        await kernel.shell_channel.get_msg()


def _client(cells: list[Cell], kernel: Any) -> NotebookClient:
    blank = {"cell_type": "code", "metadata": {}, "outputs": []}
    notebook = nbformat.from_dict({"cells": [{**blank, "source": cell.source} for cell in cells]})
    quiet = logging.Logger("nbclient", logging.CRITICAL)
    client = _Client(
        notebook, allow_errors=True, record_timing=False, iopub_timeout=10**6, log=quiet
    )
    client.kc = AsyncKernelClient(log=quiet)
    client.kc.allow_stdin = False
    client.kc.load_connection_info(kernel)
    client.kc.context.setsockopt(zmq.MAXMSGSIZE, 16 * MB)
    client.kc.context.setsockopt(zmq.RCVHWM, 16)
    client.kc.start_channels(stdin=False, hb=False, control=False)
    return client
