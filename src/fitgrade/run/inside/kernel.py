"""Just enough of a Jupyter kernel for nbclient to run cells on.

It starts in a millisecond, runs cells on the main thread, and sends no output.
"""

import secrets
from collections.abc import Callable
from typing import Any

from fitgrade.run.protocol import Source


class Kernel:
    def __init__(self, local: bool) -> None:
        import zmq
        from jupyter_client.session import Session

        key = secrets.token_hex(16)
        self.session = Session(key=key.encode())
        self.context = zmq.Context()
        self.shell, self.iopub = self.context.socket(zmq.ROUTER), self.context.socket(zmq.XPUB)
        # An abstract socket has no file that student code could turn into a link.
        transport, ip = (
            ("ipc", f"@fitgrade-{secrets.token_hex()}") if local else ("tcp", "127.0.0.1")
        )
        self.address: dict[str, Any] = {"transport": transport, "ip": ip, "key": key}
        for port, (name, each) in enumerate([("shell", self.shell), ("iopub", self.iopub)], 1):
            each.bind(f"ipc://{ip}-{port}" if local else f"tcp://{ip}:*")
            endpoint = each.getsockopt_string(zmq.LAST_ENDPOINT)
            self.address[f"{name}_port"] = port if local else int(endpoint.rpartition(":")[2])

    def serve(self, cells: list[Source], run: Callable[[Source], None]) -> None:
        self.iopub.recv()  # the client's subscription: what is published before it is lost
        for cell in cells:
            client, request = self.session.recv(self.shell, mode=0)
            assert request is not None
            run(Source(cell.file, cell.label, request["content"]["code"]))
            self.session.send(self.iopub, "status", {"execution_state": "idle"}, request)
            self.session.send(self.shell, "execute_reply", {"status": "ok"}, request, client)
