"""`fitgrade review`: serves a results folder on the loopback address until it is stopped."""

import logging
import secrets
import signal
import socket
from pathlib import Path

from waitress.server import create_server

from fitgrade.errors import Refusal
from fitgrade.results.upkeep.opening import open_results
from fitgrade.review.publisher import Publisher
from fitgrade.review.webapp import LARGEST_FORM, create_app

ADDRESS = "127.0.0.1"


def serve(folder: Path, port: int) -> None:
    with open_results(folder) as store:
        title = store.assignment().title
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        raise Refusal(
            f"Port {port} cannot be used ({error.strerror}). Give another --port, or 0 for any."
        ) from error
    secret, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no fault
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Publisher(folder.resolve()) as publisher:
        app = create_app(folder.resolve(), secret, publisher)
        server = create_server(
            app, sockets=[listener], threads=8, max_request_body_size=LARGEST_FORM
        )
        print(f"Reviewing {title}. Open this link:\n\n    http://{ADDRESS}:{port}/{secret}/\n")
        print("Whoever has the link can change grades. Ctrl+C stops the app.", flush=True)
        server.run()
    if publisher.problem:
        raise Refusal(f"Every decision is saved, but the reports are not: {publisher.problem}")
    print(f"Stopped. Every decision is saved in {folder}.")
