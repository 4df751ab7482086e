"""The life of a student's process, and the two ways it is started."""

import contextlib
import gc
import importlib
import os
import select
import shutil
import signal
import socket
import struct
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

import fitgrade
from fitgrade.run.inside import sandbox
from fitgrade.run.inside.calls import Caller
from fitgrade.run.inside.kernel import Kernel
from fitgrade.run.inside.loader import Loader
from fitgrade.run.inside.names import bind
from fitgrade.run.protocol import (
    Answer,
    Ask,
    Batch,
    Bind,
    Bound,
    Channel,
    Fault,
    Hello,
    Ready,
    Setup,
)


def spawned() -> None:
    """A new process, which calls back on loopback. This works on every system."""
    port, token = sys.stdin.readline().split()
    connection = socket.create_connection(("127.0.0.1", int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(token.encode())
    _serve(connection)


def warm() -> None:
    """Import the libraries once, then fork for each connection, until standard input closes."""
    listener, root = socket.socket(fileno=int(sys.argv[1])), sys.argv[2]
    gc.disable()  # importing leaves little to collect
    _preload([*sys.argv[4:], "landlock", "pyseccomp", "zmq", "jupyter_client.session"])
    with contextlib.suppress(Exception):  # it only saves time
        exec(sys.argv[3], {})
    gc.freeze()  # or the collector's first pass in each child copies every page
    gc.enable()
    children: set[int] = set()
    try:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                if struct.unpack("3i", peer)[1] != os.geteuid():
                    continue
                if not (child := os.fork()):
                    listener.close()
                    _serve(connection)
            children = {pid for pid in children | {child} if not os.waitpid(pid, os.WNOHANG)[0]}
    finally:
        for pid in children:
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
        shutil.rmtree(root, ignore_errors=True)


def _preload(modules: list[str]) -> None:
    for module in modules:
        with contextlib.suppress(Exception):  # whoever needs it will meet the error again
            importlib.import_module(module)


def _serve(connection: socket.socket) -> NoReturn:
    try:
        channel = Channel(connection, Setup | Bind | Batch | Ask | Answer)
        channel.send(Hello(os.getpid()))
        setup: Setup = channel.receive()
        try:
            protections, lacking = _move_in(setup)
            kernel = Kernel(local="network" in protections) if setup.cells else None
        except Exception as error:
            channel.send(Fault(f"{type(error).__name__}: {error}"))
            raise
        loader = Loader(channel, setup)
        caller = Caller(channel, setup, loader.own)
        channel.send(Ready(protections, lacking, kernel.address if kernel else None))
        if kernel:
            kernel.serve(setup.cells, loader.run_cell)
        while True:
            match channel.receive():
                case Bind():
                    loader.finish()
                    caller.answers, definitions = bind(loader, caller.watch)
                    channel.send(Bound(definitions))
                case Batch() as batch:
                    caller.run(batch)
                case Ask() as ask:
                    channel.send(caller.stand_in(ask))
    finally:
        os._exit(0)


def _move_in(setup: Setup) -> tuple[list[str], list[str]]:
    with open(os.devnull, "r+") as nothing:
        for descriptor in 0, 1, 2:
            os.dup2(nothing.fileno(), descriptor)
    protections, lacking = sandbox.confine(setup.scratch, setup.containment)
    for name in "HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR":
        os.environ[name] = setup.scratch
    tempfile.tempdir, sys.dont_write_bytecode = setup.scratch, True
    os.chdir(setup.scratch)
    _preload(setup.preload)
    for name, data in setup.files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    vars(fitgrade)["check"] = lambda *arguments: None  # the lesson's check cells cost nothing here
    return protections + sandbox.set_limits(setup.containment.limits), lacking
