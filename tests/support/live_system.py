"""Run the full system through its command line, in the test's environment."""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import requests

from kelma.runtime.address import Address
from kelma.runtime.supervisor import NO_PROXY_OPENER, is_web_healthy
from tests.support.processes import find_free_port, wait_until

BIN_DIRECTORY = Path(sys.executable).parent


class LiveSystem:
    def __init__(self, log_file):
        self.log_file = log_file
        self.address = Address("127.0.0.1", find_free_port())
        self.url = self.address.url
        self.environment = os.environ | {
            "KELMA_PORT": str(self.address.port),
            "PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
        }
        self.process = self.token = None

    def spawn_process(self, *command, **options):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                env=self.environment,
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options,
            )

    def start(self, *command):
        """Run `command`, wait until the API is healthy, and create an admin token if there is none."""
        self.spawn_process(*command)
        self.wait_while_running(lambda: is_web_healthy(self.address))
        self.token = self.token or self.run_command("token", "create", "tests", "--role", "admin").stdout.strip()
        return self

    def wait_while_running(self, condition):
        """Wait for `condition`, and fail with the log if the process exits first."""
        wait_until(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, self.log_file.read_text()

    def stop(self, stop_signal=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, stop_signal)
        return self.process and self.process.wait(60)

    def run_command(self, *arguments):
        result = subprocess.run(
            ["kelma", *arguments], env=self.environment, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == 0, result.stderr
        return result

    def call_api(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        with NO_PROXY_OPENER.open(request) as response:
            return json.loads(response.read() or "null")

    def send_request(self, method, path, **options):
        """Send an authenticated request, and return the response whatever its status."""
        with requests.Session() as session:
            session.trust_env, session.headers["Authorization"] = False, f"Bearer {self.token}"
            return session.request(method, self.url + path, timeout=300, **options)

    def wait_until_idle(self):
        self.wait_while_running(lambda: self.call_api("GET", "/status")["idle"])
        return self.call_api("GET", "/status")
