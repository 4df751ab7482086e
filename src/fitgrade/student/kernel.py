"""The reading in which a real IPython kernel has run every cell, from top to bottom."""

import contextvars
import inspect
import logging
import os
import secrets
import sys
from functools import cached_property
from typing import Any, cast

from ipykernel import kernelapp
from ipykernel.iostream import IOPubThread
from IPython.core.compilerop import CachingCompiler
from IPython.utils.text import SList
from jupyter_client.session import Session
from traitlets.config import Config

from fitgrade.files import MB
from fitgrade.sandbox.protocol import (
    MOST_OUTPUT,
    Aim,
    Channel,
    Definition,
    Error,
    OutOfMemory,
    Setup,
)
from fitgrade.student.calls import Sink, seed
from fitgrade.student.failures import Failures
from fitgrade.student.namespaces import close_figures, show_as_jupyter_does
from fitgrade.student.remarks import place
from fitgrade.student.watch import Watcher
from fitgrade.submission.answers import Answers
from fitgrade.submission.statements import Statement, statements_of

OUTPUTS = "stream", "display_data", "update_display_data", "execute_result", "error"


class _App(kernelapp.IPKernelApp):
    def init_heartbeat(self) -> None:
        """The judge watches the process itself."""

    def init_iopub(self, context: Any) -> None:
        """Without the TCP socket that it keeps for child processes' output."""

        def without_pipe(socket: Any, pipe: bool, **options: Any) -> IOPubThread:
            return IOPubThread(socket, pipe=False, **options)

        vars(kernelapp)["IOPubThread"] = without_pipe
        super().init_iopub(context)

    def write_connection_file(self, **keywords: Any) -> None:
        """The judge is told the address on its own channel."""


class _BoundedSession(Session):
    """Drops outputs once there are more than a marker would read."""

    room = MOST_OUTPUT

    def send(self, stream: Any, msg_or_type: Any, *rest: Any, **more: Any) -> Any:
        message = msg_or_type
        if isinstance(message, str):
            message = {"msg_type": message, "content": rest[0] if rest else more.get("content")}
        if message["msg_type"] in OUTPUTS or message["msg_type"].startswith("comm"):
            size = len(str(message["content"])) + 1000
            if size > min(self.room, MB):
                return None
            self.room -= size
        return super().send(stream, msg_or_type, *rest, **more)


class Kernel:
    def __init__(
        self, channel: Channel, setup: Setup, failures: Failures, watcher: Watcher, local: bool
    ) -> None:
        self._channel, self._setup, self._failures, self._watcher = (
            channel,
            setup,
            failures,
            watcher,
        )
        self._answers = Answers(setup.sources, setup.answers, setup.wanted, setup.has_drafts)
        self._defined: dict[str, Any] = {}  # the last callable under each exercise's name
        self._troubles: list[Error] = []
        self._label = ""
        self.context = contextvars.copy_context()  # where NumPy and decimal keep their settings
        self._app = _start(setup, local)
        self._shell = cast(Any, self._app.shell)
        # No process can be started, and in Jupyter a shell line that fails does not stop its cell.
        self._shell.system = lambda command: None
        self._shell.getoutput = lambda *command, **options: SList()
        self._shell.ask_exit = lambda: None  # `exit()` would leave nbclient waiting
        self._shell.compile = _compiler(lambda: self._label, self._shell.compile)
        self._shell.events.register("pre_run_cell", self._before_cell)
        self._shell.events.register("post_run_cell", self._after_cell)
        if not setup.keeps_outputs:
            show_as_jupyter_does()
            sys.stdout = sys.stderr = Sink(0)
            self._shell.showtraceback = lambda *arguments, **keywords: None

    @property
    def address(self) -> dict[str, Any]:
        return {**self._app.get_connection_info(), "key": self._app.session.key.decode()}

    @cached_property
    def in_use(self) -> list[Statement]:
        """Any of them may have run. A kernel that only gives a marker its outputs never asks."""
        return [s for cells in self._setup.sources.values() for s in statements_of(cells)]

    def run_cells(self) -> None:
        """Serves nbclient, until the judge speaks on its own channel."""
        from tornado.ioloop import IOLoop

        seed(self._setup.luck)
        loop = IOLoop.current()
        loop.add_handler(self._channel.socket, lambda *event: loop.stop(), loop.READ)
        self._app.start()
        names = self._shell.user_ns
        for name, value in self._defined.items():
            self._defined[name] = self._watcher.watched(name, value)
            if names.get(name) is value:
                names[name] = self._defined[name]

    def aim(self, aim: Aim) -> Definition:
        name = aim.exercise.partition(".")[0]
        values = map(self._shell.user_ns.get, self._setup.wanted.variables.get(aim.exercise, []))
        started = name in self._defined or any(
            value is not ... and value is not None for value in values
        )
        skipped = [
            Error("Stopped", "", label, denial=f"it {how}")
            for label, how in self._setup.skip.items()
        ]
        definition = Definition(started=started, troubles=skipped + self._troubles[:100])
        if name in self._defined:
            definition.flags = self._if_superseded(name)
        return definition

    def value(self, name: str) -> Any:
        names = self._defined if name in self._defined else self._shell.user_ns
        if name not in names:
            raise NameError(f"name {name!r} is not defined", name=name)
        return names[name]

    def _before_cell(self, info: Any) -> None:
        cells = self._setup.sources[self._setup.run_all or ""]
        if info.store_history:  # and so it is not a cell of another notebook, under %run
            self._label = next((c.label for c in cells if c.source == info.raw_cell), "")

    def _after_cell(self, result: Any) -> None:
        self.context, wanted = contextvars.copy_context(), self._setup.wanted
        for name in wanted.homes.keys() - wanted.variable_names:
            value = self._shell.user_ns.get(name)
            if callable(value) and _takes(value, wanted.argument_counts.get(name)):
                self._defined[name] = value
        if isinstance(result.error_in_exec, MemoryError):
            self._channel.send(OutOfMemory())
        elif result.error_in_exec:
            error = self._failures.describe(result.error_in_exec)
            error.label = self._label
            self._troubles.append(error)
        if not self._setup.keeps_outputs:
            close_figures()
            show_as_jupyter_does()

    def _if_superseded(self, name: str) -> list[str]:
        """A draft must not earn the points unseen, as it does if the last definition fails."""
        answer, value = self._answers.answer(name), inspect.unwrap(self._defined[name])
        members = vars(value).values() if inspect.isclass(value) else [value]
        functions = [inspect.unwrap(each) for each in members if inspect.isfunction(each)]
        cells = {each.__code__.co_filename for each in functions if inspect.isfunction(each)}
        if not answer or not self._answers.rivals(name):
            return []
        if answer.binding.statement.cell.label in cells:
            return []
        last = place(answer.binding)
        return [f"{name} passes under Run All, but not by its last definition, in {last}."]


def _start(setup: Setup, local: bool) -> _App:
    os.environ["IPYTHONDIR"] = os.environ["JUPYTER_RUNTIME_DIR"] = f"{setup.scratch}/.ipython"
    if setup.keeps_outputs:
        _draw_inline()
    config = Config()
    config.HistoryManager.enabled = False
    config.IPCompleter.use_jedi = False
    # An abstract socket has no file that student code could turn into a link.
    transport, ip = ("ipc", f"@fitgrade-{secrets.token_hex()}") if local else ("tcp", "127.0.0.1")
    session = _BoundedSession(key=secrets.token_hex(16).encode())
    session.room = MOST_OUTPUT if setup.keeps_outputs else 0
    app: _App = _App.instance(config=config, transport=transport, ip=ip, session=session)
    app.capture_fd_output, app.log_level = False, logging.CRITICAL
    if local:
        app.shell_port, app.iopub_port, app.stdin_port, app.control_port, app.hb_port = range(1, 6)
    app.initialize([])
    return app


def _draw_inline() -> None:
    backend = os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.rcParams["backend"] = backend
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            vars(pyplot)["_backend_mod"] = None


def _compiler(label: Any, like: CachingCompiler) -> CachingCompiler:
    """One that names a cell's code as the student would: by its file and number."""

    class Compiler(CachingCompiler):
        def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
            return str(label() or super().get_code_name(raw_code, transformed_code, number))

    compiler = Compiler()
    compiler.flags = like.flags
    return compiler


def _takes(function: Any, count: int | None) -> bool:
    try:
        inspect.signature(function).bind(*range(count or 0))
    except TypeError:
        return count is None
    except ValueError:  # a built-in that does not say
        pass
    return True
