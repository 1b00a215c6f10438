"""The gunicorn server for kelma."""

import contextlib
import socket
import time
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

THREADS_PER_PROCESS = 32  # A request that waits for a worker occupies a thread, and no other resource.
DRAIN_TIMEOUT_SECONDS = 30
DRAIN_READ_TIMEOUT_SECONDS = 2


class PropagatingLogger(Logger):
    """A gunicorn logger that sends its records to the root logger's handlers."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers, self.error_log.propagate = [], True


class WebServer(BaseApplication):
    def __init__(self, listener: socket.socket, process_count: int, app: Flask) -> None:
        self.app = app
        self.options: dict[str, Any] = {
            "bind": f"fd://{listener.detach()}",
            "workers": process_count,
            "worker_class": "gthread",
            "threads": THREADS_PER_PROCESS,
            "preload_app": True,
            "graceful_timeout": 5,
            "post_request": _drain_request_body,
            "logger_class": PropagatingLogger,
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self.app


def _drain_request_body(worker: object, request: object, environ: dict[str, Any], response: object) -> None:
    """Read and discard the unread body of a rejected request.

    Many clients read the response only after sending the whole body, and would get a broken pipe instead of the error.
    """
    if not (client := environ.get("gunicorn.socket")):
        return
    deadline = time.monotonic() + DRAIN_TIMEOUT_SECONDS
    client.settimeout(DRAIN_READ_TIMEOUT_SECONDS)
    with contextlib.suppress(OSError):
        while time.monotonic() < deadline:
            if not environ["wsgi.input"].read(2**16):
                return
    with contextlib.suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)  # The rest of the body must not be parsed as the next request.
