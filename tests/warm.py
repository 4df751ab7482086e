"""Spares the tests their waits: commands are forked, launchers are shared, disks are not synced."""

import atexit
import contextlib
import gc
import importlib
import multiprocessing
import os
import pkgutil
import runpy
import sqlite3
import subprocess
import sys
import tempfile

import fitgrade.commands
from fitgrade.sandbox import launch

COMMANDS = [m.name for m in pkgutil.iter_modules(fitgrade.commands.__path__, "fitgrade.commands.")]
PRELOAD = [*COMMANDS, "hypothesis.extra.numpy", "pandas", "pytest"]
start_launcher = launch.fastest_launcher
_launchers, _running = {}, contextlib.ExitStack()


def launcher_for(settings):
    """One for all the courses that load the same libraries."""
    key = settings.warm_up, *settings.preload
    if key not in _launchers:
        _launchers[key] = _running.enter_context(start_launcher(settings))
    return _launchers[key]


@contextlib.contextmanager
def shared_launchers():
    """Meanwhile, commands that are called in this process share their launchers."""
    for name in "commands.cli.authoring", "commands.cli.grade", "cases.draw":
        importlib.import_module(f"fitgrade.{name}")
    _take_launchers_from(launcher_for, but=launch)
    with _running:
        yield


def _take_launchers_from(source, but=None):
    owner = os.getpid()

    def borrow(settings):
        if os.getpid() != owner:
            return start_launcher(settings)
        return contextlib.nullcontext(source(settings))

    for name, module in list(sys.modules.items()):
        is_ours = name.startswith("fitgrade.") and module is not but
        if is_ours and vars(module).get("fastest_launcher") is start_launcher:
            module.fastest_launcher = borrow


def stop_syncing():
    """A sync guards only against a power cut. What a killed process wrote is kept without it."""
    connect = sqlite3.connect

    def connect_unsynced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    sqlite3.connect, os.fsync = connect_unsynced, lambda descriptor: None


def run_forked(command, cwd, env):
    """Like `subprocess.run` on a Python script, in a fork of a process that has our imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOAD)
    ours, theirs = context.Pipe()
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err, ours:
        arguments = command, cwd or os.getcwd(), env, out.name, err.name, theirs
        process = context.Process(target=_be_the_script, args=arguments)
        process.start()
        theirs.close()
        with contextlib.suppress(EOFError):
            while True:
                ours.send(launcher_for(ours.recv()))
        process.join()
        printed = out.read().decode(), err.read().decode()
    return subprocess.CompletedProcess(command, process.exitcode, *printed)


def _be_the_script(command, cwd, env, out, err, tests):
    def ask(settings):
        tests.send(settings)
        return tests.recv()

    gc.freeze()
    stop_syncing()
    _take_launchers_from(ask)
    os.chdir(cwd)
    os.environ.clear()
    # pytest would warn that it cannot rewrite the plugins that are already imported.
    os.environ.update(env, PYTEST_ADDOPTS="--assert=plain")
    for stream, path in (sys.stdout, out), (sys.stderr, err):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), stream.fileno())
        stream.reconfigure(encoding="utf-8", errors=stream.errors)
    sys.argv = command
    sys.path = [path for path in sys.path if path != os.path.dirname(__file__)]
    try:
        runpy.run_path(command[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # multiprocessing skips them, and temporary folders would stay
