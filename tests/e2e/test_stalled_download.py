"""Under gunicorn, a client that does not read its export is disconnected."""

import contextlib
import socket
import subprocess
import sys

from sqlalchemy import text

from kelma.db.engine import transaction
from kelma.services.accounts.management import create_token
from tests.support.processes import wait_until

SERVE_ENDLESS_EXPORT = """
import itertools, socket, sys
from kelma.api.app import create_app
from kelma.api.v1 import exports
from kelma.runtime.web_server import WebServer
from kelma.services.exports import streaming
exports.SEND_TIMEOUT_SECONDS = 1
streaming._write_terms = lambda db, *_: (db.exec_driver_sql("SELECT 'export'"), itertools.repeat(b"x" * 2**16))[1]
WebServer(socket.socket(fileno=int(sys.argv[1])), 1, create_app()).run()
"""


def count_export_snapshots():
    query = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction' AND query = 'SELECT ''export'''"
    with transaction() as db:
        return db.scalar(text(query))


@contextlib.contextmanager
def run_web_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-c", SERVE_ENDLESS_EXPORT, str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()
            finally:
                process.terminate()


def test_unread_export_releases_its_snapshot_and_socket(database):
    headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {create_token('viewer', 'viewer')}"
    with run_web_server() as address, socket.create_connection(address, timeout=60) as client:
        client.sendall(f"GET /api/v1/exports/terms HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        wait_until(count_export_snapshots, 60)
        wait_until(lambda: not count_export_snapshots(), 30)
        response = client.makefile("rb").read()
    assert response.startswith(b"HTTP/1.1 200")
    assert not response.endswith(b"\r\n0\r\n\r\n"), "a truncated export ends like a complete one"
