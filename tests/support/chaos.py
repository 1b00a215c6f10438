"""Kill each process of a running system during ingestion, and verify the stored counts through the API."""

import contextlib
import json
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import requests

from kelma.runtime.home import get_lock_path
from tests.support.factories import make_filler_word
from tests.support.live_system import LiveSystem
from tests.support.processes import kill_processes, list_home_processes, wait_until
from tests.support.tiny_model import WORDS

KILL_TARGETS = ("worker's child", "API", "Redis", "Postgres", "worker", "kelma up", "everything")
# Only the last three are out of vocabulary, and need the model.
VOCABULARY = [*WORDS, *map(make_filler_word, (30, 60, 90))]
ZIPF_WEIGHTS = [1 / rank for rank in range(1, len(VOCABULARY) + 1)]
BATCH_SIZE_POSTS = 10
BATCH_INTERVAL_SECONDS = 0.1
TIMEOUT_SECONDS = 600


@dataclass
class ChaosRunner:
    system: LiveSystem  # running `kelma up`
    home: Path
    rng: random.Random
    acknowledged: dict[str, str] = field(default_factory=dict)  # each post's text, by its id
    # responses by status code, with 0 for a connection failure
    status_counts: Counter = field(default_factory=Counter)

    def run_round(self, target: str, post_count: int) -> None:
        """Send `post_count` posts, and kill `target` while posts are both arriving and being labelled."""
        initial_done_count, midpoint_count = self.get_status()["done"], len(self.acknowledged) + post_count // 2
        self.send_posts(BATCH_SIZE_POSTS)
        wait_until(lambda: self.get_status()["done"] > initial_done_count, TIMEOUT_SECONDS)
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(self.send_posts, post_count - BATCH_SIZE_POSTS)
            wait_until(lambda: future.done() or len(self.acknowledged) >= midpoint_count, TIMEOUT_SECONDS)
            time.sleep(self.rng.random() * BATCH_INTERVAL_SECONDS)
            self.kill_target(target)
            future.result()

    def kill_target(self, target: str) -> None:
        all_processes = list_home_processes(self.home)
        web, workers = (filter_by_command(all_processes, f"kelma.cli {job}") for job in ("web", "worker"))
        target_processes = {
            "worker's child": lambda: [process for process in workers if process.parent() in workers],
            "worker": lambda: workers,
            "API": lambda: web,
            "Redis": lambda: self.list_server_processes("redis"),
            "Postgres": lambda: self.list_server_processes("postgres"),
            "kelma up": lambda: [psutil.Process(self.system.process.pid)],
            "everything": lambda: all_processes,
        }[target]()
        assert target_processes, f"No {target} was running"
        kill_processes(target_processes)
        if target in ("kelma up", "everything"):
            assert self.system.process.wait() == -signal.SIGKILL
            self.system.spawn_process(*self.system.process.args)

    def list_server_processes(self, name: str) -> list[psutil.Process]:
        main_process = psutil.Process(int(get_lock_path(self.home, f"{name}-running").read_text()))
        return [main_process, *main_process.children()]

    def send_posts(self, post_count: int) -> None:
        """Send `post_count` posts. A batch is retried only until it is acknowledged, so a later loss is detected."""
        for _ in range(post_count // BATCH_SIZE_POSTS):
            texts = {str(len(self.acknowledged) + offset): self.generate_text() for offset in range(BATCH_SIZE_POSTS)}
            receipt = self.request_with_retries(
                "POST", "/posts", json={"posts": [{"id": post_id, "text": text} for post_id, text in texts.items()]}
            )
            assert receipt.json()["ids"] == list(texts)
            self.acknowledged |= texts
            time.sleep(BATCH_INTERVAL_SECONDS)

    def generate_text(self) -> str:
        return " ".join(self.rng.choices(VOCABULARY, ZIPF_WEIGHTS, k=self.rng.randint(3, 12)))

    def request_with_retries(self, method: str, path: str, **options) -> requests.Response:
        """Send a request, retrying after a connection failure, a 429 or a 503. Any other error fails the test."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            try:
                response = self.system.send_request(method, f"/api/v1{path}", **options)
            except requests.RequestException:
                self.status_counts[0] += 1
            else:
                self.status_counts[response.status_code] += 1
                if response.ok:
                    return response
                assert response.status_code in (429, 503) and response.headers["Retry-After"], response.text
            time.sleep(0.2)
        raise AssertionError(f"kelma did not recover in {TIMEOUT_SECONDS} s:\n{self.system.log_file.read_text()}")

    def get_status(self) -> dict:
        time.sleep(0.1)
        return self.request_with_retries("GET", "/status").json()

    def assert_consistent(self) -> None:
        """Assert that each acknowledged post is labelled once, and that each term's count equals a recount."""
        wait_until(lambda: self.get_status()["idle"], TIMEOUT_SECONDS)
        status = self.get_status()
        assert (status["done"], status["queued"], status["failed"]) == (len(self.acknowledged), 0, 0)

        exported = map(json.loads, self.request_with_retries("GET", "/exports/tokens?all=true").content.splitlines())
        labelled = sorted((post["id"], post["words"]) for post in exported)
        assert labelled == sorted((name, text.split()) for name, text in self.acknowledged.items())

        recount = Counter(word for text in self.acknowledged.values() for word in text.split())
        for word in recount:
            terms = self.request_with_retries("GET", "/terms", params={"q": word}).json()["terms"]
            (term,) = (term for term in terms if word in term["variants"])
            assert term["uses"] == sum(recount[variant] for variant in term["variants"]), term


def filter_by_command(processes: list[psutil.Process], command: str) -> list[psutil.Process]:
    matches = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if command in " ".join(process.cmdline()):
                matches.append(process)
    return matches
