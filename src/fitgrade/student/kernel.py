"""A real IPython kernel, in which nbclient makes the notebook that a marker reads."""

import logging
import os
import secrets
import sys
from typing import Any, cast

from ipykernel import kernelapp
from ipykernel.iostream import IOPubThread
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from jupyter_client.session import Session
from traitlets.config import Config

from fitgrade.files import MB
from fitgrade.sandbox.protocol import MOST_OUTPUT, Setup
from fitgrade.student.calls import seed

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
    def __init__(self, setup: Setup, local: bool) -> None:
        self._app, self._seed = _start(setup, local), setup.seed
        shell = cast(Any, self._app.shell)
        # No process can be started, and in Jupyter a shell line that fails does not stop its cell.
        shell.system = lambda command: None
        shell.getoutput = lambda *command, **options: SList()
        shell.user_ns.pop("open", None)  # its own would not find the course's data by name
        shell.ask_exit = lambda: None  # `exit()` would leave nbclient waiting
        # `%matplotlib notebook` and `widget` need a browser, and would leave the marker no picture.
        enable = shell.enable_matplotlib
        shell.enable_matplotlib = lambda gui=None: enable("inline")

    @property
    def address(self) -> dict[str, Any]:
        return {**self._app.get_connection_info(), "key": self._app.session.key.decode()}

    def serve(self) -> None:
        seed(self._seed)
        self._app.start()


def _start(setup: Setup, local: bool) -> _App:
    os.environ["IPYTHONDIR"] = os.environ["JUPYTER_RUNTIME_DIR"] = f"{setup.scratch}/.ipython"
    if InteractiveShell.initialized():  # by the warm process
        InteractiveShell.instance().clear_instance()
    _draw_inline()
    config = Config()
    config.HistoryManager.enabled = False
    config.IPCompleter.use_jedi = False
    # An abstract socket has no file that student code could turn into a link.
    transport, ip = ("ipc", f"@fitgrade-{secrets.token_hex()}") if local else ("tcp", "127.0.0.1")
    session = _BoundedSession(key=secrets.token_hex(16).encode())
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
