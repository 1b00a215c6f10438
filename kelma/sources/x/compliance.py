"""Find deleted posts with X's batch compliance jobs, because the stream reports no deletions.

A token with the role `ingest` cannot read from kelma, so the listener keeps its own list of post ids.
"""

import json
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kelma.backoff import Backoff
from kelma.errors import KelmaError
from kelma.sources.events import Change
from kelma.sources.http import parse_json_body
from kelma.sources.protocol import PARSE_ERRORS
from kelma.sources.retry_policy import TransientError
from kelma.sources.spool import fsync_path
from kelma.sources.x.client import XClient, wrap_network_errors

log = logging.getLogger(__name__)

JOBS_PATH = "/2/compliance/jobs"
CHECK_INTERVAL_SECONDS = 12 * 3600.0
POLL_INTERVAL_SECONDS = 60.0
# X runs one job at a time, and an abandoned job waits 15 minutes for its upload.
JOB_BACKOFF = Backoff(900, 4 * 3600)
DELETION_ACTIONS = ("delete", "rehydrate")
# With this reason the post remains, whatever the action, and kelma stores no location.
SCRUB_GEO_REASON = "scrub_geo"
ID_LINE = re.compile(r"[0-9]{1,19}\n")


class ComplianceChecker:
    """Periodically submits the ids of the received posts, and spools a deletion for each that X reports."""

    def __init__(self, api: XClient, directory: Path) -> None:
        self.api = api
        self.ids_path = directory / "ids"
        self.new_ids_path = directory / "ids.new"
        self.last_check_path = directory / "checked"
        self.lock = threading.Lock()  # guards `new_ids_path`, which the stream thread appends to
        self.job: dict[str, Any] | None = None

    def record_ids(self, ids: Sequence[str]) -> None:
        """Add the post `ids` to those that the next job checks."""
        for post_id in ids:
            with self.lock, self.new_ids_path.open("a") as file:
                file.write(f"\n{post_id}\n")  # starts a new line, in case a full disk truncated the last

    def run_once(self, append_changes: Callable[[Sequence[Change]], None]) -> float:
        """Poll the running job or submit one if due, and return the seconds until the next run.

        Deletions are passed to `append_changes`. Every failure is raised as transient, so that the stream continues.
        """
        try:
            return self._poll_job(self.job, append_changes) if self.job else self._submit_job()
        except (KelmaError, *PARSE_ERRORS) as error:
            reason = str(error) if isinstance(error, KelmaError) else "X's response could not be parsed."
            can_resume_job = self.job and isinstance(error, TransientError)
            self.job = self.job if can_resume_job else None
            raise TransientError(f"The check for deleted posts failed. {reason}", JOB_BACKOFF) from None

    def _submit_job(self) -> float:
        """Create a job and upload the ids if a check is due. Return the seconds until the next run."""
        if self.last_check_path.exists():
            seconds_until_due = self.last_check_path.stat().st_mtime + CHECK_INTERVAL_SECONDS - time.time()
            if seconds_until_due > 0:
                return min(seconds_until_due, CHECK_INTERVAL_SECONDS)
        self._merge_new_ids()
        if self.ids_path.stat().st_size:
            response = self.api.request_path("POST", JOBS_PATH, json={"type": "tweets", "name": "kelma"})
            job = parse_json_body(response)["data"]
            # X's API takes the bearer token and binary content. A signed storage URL takes no token, and plain text.
            content_type = "application/octet-stream" if self.api.is_api_url(job["upload_url"]) else "text/plain"
            with self.ids_path.open("rb") as file:
                self.api.request_url("PUT", job["upload_url"], data=file, headers={"Content-Type": content_type})
            self.job = job
        return POLL_INTERVAL_SECONDS

    def _poll_job(self, job: dict[str, Any], append_changes: Callable[[Sequence[Change]], None]) -> float:
        """Pass the deletions of `job` to `append_changes` if it is complete. Return the seconds until the next run."""
        status = parse_json_body(self.api.request_path("GET", f"{JOBS_PATH}/{job['id']}"))["data"]["status"]
        if status in ("created", "in_progress"):
            return POLL_INTERVAL_SECONDS
        self.job = None
        if status != "complete":
            raise KelmaError(f"X's job ended as {status}.")
        deleted_ids = set(self._download_deleted_ids(job["download_url"]))
        for post_id in deleted_ids:
            append_changes([Change("delete", post_id)])
        self._remove_ids(deleted_ids)
        self.last_check_path.touch()
        log.info("X reports that %d posts are gone or edited.", len(deleted_ids))
        return CHECK_INTERVAL_SECONDS

    def _download_deleted_ids(self, url: str) -> Iterator[str]:
        """Yield the ids of the deleted or edited posts in the job results at `url`."""
        with self.api.request_url("GET", url, stream=True) as response, wrap_network_errors():
            for result in map(json.loads, filter(None, response.iter_lines(2**16))):
                is_outdated = result.get("action") in DELETION_ACTIONS and result.get("reason") != SCRUB_GEO_REASON
                if is_outdated and ID_LINE.fullmatch(f"{result['id']}\n"):
                    yield str(result["id"])

    def _merge_new_ids(self) -> None:
        """Move the valid ids from `new_ids_path` to `ids_path`."""
        with self.lock:
            self.new_ids_path.touch()
            with self.new_ids_path.open() as new_ids, self.ids_path.open("a") as output:
                output.writelines(filter(ID_LINE.fullmatch, new_ids))
            fsync_path(self.ids_path)
            self.new_ids_path.unlink()

    def _remove_ids(self, deleted_ids: set[str]) -> None:
        """Atomically rewrite `ids_path` without `deleted_ids`."""
        temporary_path = self.ids_path.with_suffix(".draft")
        with self.ids_path.open() as old_ids, temporary_path.open("w") as output:
            output.writelines(line for line in old_ids if ID_LINE.fullmatch(line) and line.strip() not in deleted_ids)
        fsync_path(temporary_path)
        temporary_path.replace(self.ids_path)
