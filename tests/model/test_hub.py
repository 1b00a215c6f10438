"""Model selection against a mock hub on loopback. The client reads its URL at import, so each test runs a
subprocess.
"""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kelma.errors import ModelError
from kelma.model.hub import DEFAULT_MODEL, FALLBACK_MODEL, choose_model

CHOOSE_MODEL_SCRIPT = """
import sys, time
time.sleep = lambda _: None  # the client waits between its retries
from kelma.errors import ModelError
from kelma.model.hub import choose_model
try:
    print(choose_model(sys.argv[1] or None))
except ModelError as error:
    print("ModelError:", error)
"""


class MockHubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(self.server.status if DEFAULT_MODEL in self.path else 200)
        for name, value in {"ETag": '"1"', "X-Repo-Commit": "0" * 40, "Content-Length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run_choose_model(port, cache_directory, model_name=""):
    environment = {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HUB_CACHE": str(cache_directory),
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    environment["HF_ASSETS_CACHE"] = str(cache_directory / "assets")
    return subprocess.check_output(
        [sys.executable, "-c", CHOOSE_MODEL_SCRIPT, model_name], env=os.environ | environment, text=True
    )


def test_default_model_is_used_when_available(hub, tmp_path):
    hub.status = 200
    assert f"name='{DEFAULT_MODEL}', notice=None" in run_choose_model(hub.server_port, tmp_path)


def test_refused_default_falls_back_with_notice(hub, tmp_path):
    hub.status = 403
    assert f"name='{FALLBACK_MODEL}', notice='The hub refuses" in run_choose_model(hub.server_port, tmp_path)


def test_refused_explicit_model_raises_error(hub, tmp_path):
    hub.status = 403
    assert run_choose_model(hub.server_port, tmp_path, DEFAULT_MODEL).startswith("ModelError: The hub refuses")


def test_network_error_does_not_trigger_fallback(tmp_path):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        assert run_choose_model(closed_socket.getsockname()[1], tmp_path).startswith("ModelError: Can't reach the hub")


def test_local_directory_resolves_to_absolute_path(tiny_model, monkeypatch):
    monkeypatch.chdir(tiny_model)
    assert choose_model(".").name == os.path.realpath(tiny_model)


def test_directory_without_config_raises_error(tmp_path):
    with pytest.raises(ModelError, match=r"neither a directory with a config\.json nor a name on the hub"):
        choose_model(str(tmp_path))
