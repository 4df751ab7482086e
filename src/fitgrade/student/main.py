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
from pathlib import Path, PurePosixPath
from typing import Any, NoReturn

import numpy as np

import fitgrade
from fitgrade.sandbox import confinement
from fitgrade.sandbox import protocol as p
from fitgrade.student.allowances import make_allowances
from fitgrade.student.calls import DEEPEST_CALL, Caller, Sink
from fitgrade.student.candidates import Candidates
from fitgrade.student.deprecations import report_deprecations
from fitgrade.student.failures import Failures
from fitgrade.student.given import find_given_by_name, place_given
from fitgrade.student.hosts import stand_in_for_hosts
from fitgrade.student.operations import Operations
from fitgrade.student.run import Run
from fitgrade.student.stand_ins import stand_in

# These are slow to import, and the sandbox hides our own files, so each comes before it closes.
MODULE_FOR = {
    "cells": "fitgrade.student.shell",
    "outputs": "fitgrade.student.shell",
    "tests": "fitgrade.student.test_runner",
}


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
    _preload([*sys.argv[4:], "landlock", "pyseccomp", *MODULE_FOR.values()])
    with contextlib.suppress(Exception):  # it only saves time
        exec(sys.argv[3], {})
    with contextlib.suppress(Exception):  # whoever needs them will meet the error again
        confinement.common_system_calls()
    with contextlib.suppress(Exception):
        sys.modules[MODULE_FOR["cells"]].the_shell()
    confinement.readable()
    # These fill the heap's gaps, or each child would copy a whole page for each gap that it uses.
    _ballast = [np.empty(3) for _ in range(20_000)]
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
        if root:
            shutil.rmtree(root, ignore_errors=True)
    os._exit(0)  # the command waits for this, and unloading the libraries is slow


def _preload(modules: list[str]) -> None:
    for module in modules:
        with contextlib.suppress(Exception):  # whoever needs it will meet the error again
            importlib.import_module(module)


def _serve(connection: socket.socket) -> NoReturn:
    channel = p.Channel(connection, p.REQUESTS)
    try:
        channel.send(p.Hello(os.getpid()))
        _live(channel, channel.receive())
    except Exception as error:
        channel.send(p.Fault(f"{type(error).__name__}: {error}"))
    finally:
        os._exit(0)


def _live(channel: p.Channel, setup: p.Setup) -> None:
    module: Any = setup.role in MODULE_FOR and importlib.import_module(MODULE_FOR[setup.role])
    shell = module.the_shell() if setup.role in ("cells", "outputs") else None
    protections, lacking = _move_in(setup)
    channel.send(p.Ready(protections, lacking))
    if setup.role == "tests":
        module.FixedTestRunner(channel, setup).serve()
    failures = Failures(setup, protections)
    if {"network", "processes"} <= set(protections) and setup.containment.limits.processes == 1:
        sys.addaudithook(failures.notice_denial)
    _answer_requests(channel, setup, failures, Run(channel, setup, failures, shell))


def _answer_requests(channel: p.Channel, setup: p.Setup, failures: Failures, run: Run) -> NoReturn:
    report_deprecations(channel, failures.labels)
    caller = Caller(channel, setup, failures, run.value)
    operations = Operations(channel, setup, failures, run.names) if setup.has_tests else None
    candidates = Candidates(setup, failures, run)
    if hasattr(signal, "SIGUSR1"):
        signal.signal(signal.SIGUSR1, caller.say_where)
    while True:
        sys.stdout, sys.stderr = caller.printed, Sink(0)
        match channel.receive():
            case p.Pause() as request:
                channel.send(run.pause(request))
            case p.Batch() as batch:
                run.remember_state()
                caller.run(batch)
            case p.Try() as candidate:
                channel.send(candidates.begin(candidate))
            case p.Probe() as probe:
                channel.send(caller.probe(probe))
            case p.Read(name):
                channel.send(run.read(name))
            case p.Operate() as operation if operations:
                channel.send(operations.operate(operation))
            case p.Ask() as ask:
                channel.send(stand_in(ask, run.value(ask.exercise.partition(".")[0])))


def _move_in(setup: p.Setup) -> tuple[list[str], list[str]]:
    with open(os.devnull, "r+") as nothing:
        for descriptor in 0, 1, 2:
            os.dup2(nothing.fileno(), descriptor)
    folder = Path(setup.scratch, PurePosixPath(setup.main_file).parent)
    folder.mkdir(parents=True, exist_ok=True)
    place_given(setup.given, folder)
    protections, lacking = confinement.confine(
        setup.scratch, setup.given.values(), setup.containment
    )
    for name in "HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR":
        os.environ[name] = setup.scratch
    os.environ["PLOTLY_RENDERER"] = "plotly_mimetype"  # which needs no browser
    tempfile.tempdir, sys.dont_write_bytecode = setup.scratch, True
    os.chdir(folder)
    _preload(setup.preload)
    for name, data in setup.files.items():
        path = Path(setup.scratch, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    sys.path.append(str(folder))
    sys.argv = [setup.main_file]  # a script that reads its options gets their defaults
    sys.setrecursionlimit(DEEPEST_CALL)
    if "processes" in protections:
        make_allowances()
    find_given_by_name(setup)
    stand_in_for_hosts(setup)
    vars(fitgrade)["check"] = lambda *arguments: None  # a notebook's check cells cost nothing here
    vars(fitgrade)["once_solved"] = lambda: contextlib.suppress(Exception)
    return protections + confinement.set_limits(setup.containment.limits), lacking
