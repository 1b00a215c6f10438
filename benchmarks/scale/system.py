"""Drive the running system as users do: through its commands and over HTTP."""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import requests
from sqlalchemy import select

from benchmarks.scale.corpus import generate_posts
from kelma.db.engine import transaction
from kelma.db.ranking.period_totals import get_period_sizes
from kelma.db.tables.posts import posts
from kelma.services.accounts.management import create_token

KELMA_COMMAND = (sys.executable, "-P", "-m", "kelma.cli")
TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class BenchmarkConfig:
    """The parameters that every benchmark takes."""

    home: Path
    seconds: float  # duration of each timed interval
    new_posts: int  # to accept or to rank


class Client:
    """An authenticated HTTP client. It sets KELMA_PORT, so commands that start later serve its port."""

    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            os.environ["KELMA_PORT"] = str(listener.getsockname()[1])
        self.url, self.session = f"http://127.0.0.1:{os.environ['KELMA_PORT']}", requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {create_token(f'scale-{secrets.token_hex(4)}', 'admin')}"

    def send_request(self, method: str, path: str, **options: Any) -> requests.Response:
        """Send a `method` request to `path`, and raise if the response has an error status."""
        response = self.session.request(method, self.url + path, timeout=TIMEOUT_SECONDS, **options)
        response.raise_for_status()
        return response

    def is_healthy(self) -> bool:
        """Return whether the server passes its health check."""
        with contextlib.suppress(requests.RequestException):
            return self.send_request("GET", "/healthz").ok
        return False

    def measure_post_latency(self, post: dict[str, str] | None = None) -> float:
        """Return the seconds from sending `post`, or a random post, until it is labelled."""
        post, start_time = post or generate_posts(1)[0], time.monotonic()
        self.send_request("POST", "/api/v1/posts", json={"posts": [post]})
        wait_until(lambda: self.send_request("GET", f"/api/v1/posts/api/{post['id']}").json()["state"] == "done", 0.03)
        return time.monotonic() - start_time


def wait_until(condition: Callable[[], object], interval_seconds: float = 0.1) -> None:
    """Poll `condition` until it is true, for at most `TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"Timed out after {TIMEOUT_SECONDS} seconds. See the logs in {os.environ['KELMA_HOME']}/logs."
            )
        time.sleep(interval_seconds)


def iter_ticks(seconds: float, interval_seconds: float) -> Iterator[None]:
    """Yield every `interval_seconds` until `seconds` have passed."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(interval_seconds)


@contextlib.contextmanager
def run_command(*arguments: object, wrapper: Sequence[str] = ()) -> Iterator[psutil.Popen]:
    """Run kelma with `arguments` during the block, under the `wrapper` command, and then stop it with SIGTERM."""
    with (Path(os.environ["KELMA_HOME"]) / "logs" / "benchmark.log").open("ab") as log:
        command = [*wrapper, *KELMA_COMMAND, *map(str, arguments)]
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield process
        if process.poll():
            raise RuntimeError(f"kelma {arguments[0]} exited with status {process.returncode}. See {log.name}.")
    finally:
        if process.poll() is None:
            process.send_signal(signal.SIGTERM)
            process.wait()


@contextlib.contextmanager
def run_server(command: str) -> Iterator[tuple[Client, psutil.Popen]]:
    """Run `command`, which is `web` or `up`, and yield a client and the process once it is healthy."""
    client = Client()
    with run_command(command) as process:
        wait_until(lambda: process.poll() is not None or client.is_healthy())
        yield client, process


def get_max_rss_megabytes(process: psutil.Process) -> float:
    """Return the largest resident memory in the tree of `process`, except Postgres. Under `up`, it is the worker's."""
    sizes = [0]
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            sizes += [] if member.name() == "postgres" else [member.memory_info().rss]
    return max(sizes) / 2**20


def count_labelled_posts() -> int:
    """Return the number of labelled posts in the stream."""
    with transaction() as db:
        return get_period_sizes(db).stream_posts


def delete_queued_posts() -> None:
    """Delete the unlabelled posts, so that one benchmark's backlog does not load the next."""
    with transaction() as db:
        db.execute(
            posts.delete().where(
                posts.c.id.in_(select(posts.c.id).where(posts.c.priority > 0)), posts.c.state == "queued"
            )
        )
