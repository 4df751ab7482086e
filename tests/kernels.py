"""A real kernel, driven with the messages that JupyterLab sends."""

import contextlib
import sys

from jupyter_client.manager import KernelManager


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client
        self.outputs = []  # of the last cell, each by its media type

    def run(self, source, id=None, deleted=()):
        """All the plain text that the cell shows, errors included."""
        return self.finish(self.start(source, id, deleted))

    def start(self, source, id=None, deleted=()):
        content = {"code": source, "silent": False, "store_history": True, "stop_on_error": False}
        metadata = {"cellId": id, "deletedCells": list(deleted)} if id else {}
        request = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(request)
        return request["header"]["msg_id"]

    def finish(self, request):
        self.outputs, self.has_waited = [], False
        while True:
            message = self.client.get_iopub_msg(timeout=200)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if content.get("execution_state") == "idle":
                return "\n".join(each.get("text/plain", "") for each in self.outputs)
            if message["msg_type"] == "update_display_data":  # it replaces "Checking …"
                self.has_waited, self.outputs[-1] = True, content["data"]
            elif "data" in content:
                self.outputs.append(content["data"])
            elif "text" in content:
                self.outputs.append({"text/plain": content["text"]})
            elif "ename" in content:
                self.outputs.append({"text/plain": f"{content['ename']}: {content['evalue']}"})


@contextlib.contextmanager
def kernel_in(folder, python=sys.executable, **options):
    manager = KernelManager()
    manager.kernel_spec.argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager.start_kernel(cwd=str(folder), **options)
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(timeout=120)
        yield Kernel(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
