"""A Hugging Face hub on loopback. The client reads its endpoint at import, so each client is a subprocess."""

import hashlib
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.fork_server import PRELOAD_MODEL_MODULES, ForkServer

DISABLE_RETRY_DELAYS = "import time; time.sleep = lambda _: None"


class FakeHub(ThreadingHTTPServer):
    """Serves `revisions`, a directory for each commit hash, under any model name. The last one is `main`."""

    def __init__(self, cache_directory):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.cache_directory = cache_directory
        self.fork_server = ForkServer(DISABLE_RETRY_DELAYS + PRELOAD_MODEL_MODULES, self._build_environment())
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def reset(self):
        """Remove every revision and fault, and clear the clients' cache."""
        self.revisions, self.requested_paths, self.refused_names = {}, [], []
        self.error_status = None
        shutil.rmtree(self.cache_directory, ignore_errors=True)

    def _build_environment(self):
        return {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "DISABLE_"))} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(self.cache_directory),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }

    def run_client(self, script, *arguments):
        """Run `script` against this hub with `cache_directory` as HF_HOME, and return its last output line."""
        result = self.fork_server.run_script(f"import sys\n{script}", *arguments, environment=self._build_environment())
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()[-1]

    def close(self):
        self.fork_server.close()
        self.shutdown()
        self.server_close()


class HubHandler(BaseHTTPRequestHandler):
    def route_request(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requested_paths.append(path)
        if hub.error_status:
            return self.send_body(hub.error_status)
        if any(name in path for name in hub.refused_names):
            return self.send_body(403)
        if "/resolve/" not in path:
            return self.send_body(200, b"[]") if "/tree/" in path else self.send_body(404)
        revision, _, filename = path.partition("/resolve/")[2].partition("/")
        revision = list(hub.revisions)[-1] if revision == "main" else revision
        file = Path(hub.revisions[revision], filename)
        if not file.is_file():
            return self.send_body(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": revision})
        content = file.read_bytes()
        return self.send_body(200, content, {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": revision})

    do_GET = do_HEAD = do_POST = route_request

    def send_body(self, status, content=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(content)), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass
