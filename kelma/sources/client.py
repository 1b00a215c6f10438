"""A listener's client for kelma's API. Every request is idempotent."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any
from urllib.parse import quote

import requests

from kelma.backoff import Backoff
from kelma.sources.events import PostFields
from kelma.sources.health import Health
from kelma.sources.http import parse_json_body, send_request
from kelma.sources.retry_policy import TransientError, describe_root_cause, parse_retry_after
from kelma.sources.youtube.targets import TargetStatus

API_BACKOFF = Backoff(1, 30)


class TokenRejectedError(TransientError):
    """The API responded with 401 or 403."""


class KelmaClient:
    """Sends one source's posts, edits, deletions and health to the API."""

    def __init__(self, source: str, get_base_url: Callable[[], str | None], token: str) -> None:
        """`get_base_url` is called for each request, since the local web process may start later or change its port."""
        self.source, self.get_base_url, self.token = source, get_base_url, token

    def send_posts(self, posts: Sequence[PostFields], to_baseline: bool = False) -> tuple[int, list[str]]:
        """Send `posts`, and return the number of new posts and the message for each rejected one."""
        path = f"/sources/{self.source}/baseline" if to_baseline else "/posts"
        receipt = parse_json_body(self._send_request("POST", path, {"posts": posts}, (202,)))
        return receipt.get("accepted", 0), [rejection["message"] for rejection in receipt.get("rejected", ())]

    def edit_post(self, post: PostFields) -> bool:
        """Replace the stored `post`. Return False if it is not stored, is in the baseline, or is now invalid."""
        path = f"/posts/{self.source}/{quote(post['id'], safe='')}"
        return self._send_request("PUT", path, post, (204, 403, 404, 422)).status_code == 204

    def delete_posts(self, ids: Collection[str], authors: Collection[str], until: str | None) -> int:
        """Delete the posts with `ids`, and those by `authors` dated up to `until`. Return the number deleted."""
        body = {"ids": sorted(ids), "authors": sorted(authors), "until": until}
        return parse_json_body(self._send_request("POST", f"/sources/{self.source}/deletions", body, (200,)))["posts"]

    def sync_targets(self, statuses: Sequence[TargetStatus]) -> dict[str, int]:
        """Send the targets' `statuses`, and return the baseline size of each target to follow, by its reference."""
        body = {"targets": list(map(asdict, statuses))}
        response = self._send_request("POST", f"/sources/{self.source}/sync", body, (200,), timeout=10)
        return {target["reference"]: target["baseline_size"] for target in parse_json_body(response)["targets"]}

    def report_health(self, health: Health) -> None:
        """Send the listener's `health`."""
        self._send_request("PUT", f"/sources/{self.source}/health", asdict(health), (204,), timeout=5)

    def _send_request(
        self, method: str, path: str, body: Any, expected_statuses: Collection[int], timeout: float = 120
    ) -> requests.Response:
        """Send `body` as JSON to `path`. Raises TransientError unless the status is in `expected_statuses`."""
        base_url = self.get_base_url()
        if not base_url:
            raise TransientError(
                "kelma's API is not running in this home. Posts wait on disk until `kelma up`.", API_BACKOFF
            )
        options: dict[str, Any] = {"data": encode_compact_json(body), "headers": {"Content-Type": "application/json"}}
        try:
            response = send_request(method, f"{base_url}/api/v1{path}", self.token, timeout, **options)
        except requests.RequestException as error:
            raise TransientError(
                f"Can't reach kelma's API: {describe_root_cause(error)}. Posts wait on disk.", API_BACKOFF
            ) from None
        # A success response from another server at this address must not be mistaken for a receipt.
        lacks_receipt = response.status_code in (200, 202) and not parse_json_body(response)
        if response.status_code not in expected_statuses or lacks_receipt:
            raise self._build_error(response)
        return response

    def _build_error(self, response: requests.Response) -> TransientError:
        """Return the error for the unexpected `response`, with the token redacted from its message."""
        status = response.status_code
        detail = str(parse_json_body(response).get("message", "Check KELMA_URL." if status < 429 else ""))
        detail = detail.replace(self.token, "…")
        if status in (401, 403):
            hint = "Start the listener again, with a KELMA_TOKEN of the role ingest if it is on another machine."
            return TokenRejectedError(f"kelma refused the token. {detail} {hint}", API_BACKOFF)
        return TransientError(
            f"kelma's API answered {status}. {detail}".strip(), API_BACKOFF, parse_retry_after(response.headers)
        )


def encode_compact_json(value: object) -> bytes:
    """Return `value` as UTF-8 JSON. Unescaped Arabic is a third of the size.

    A lone surrogate has no UTF-8 encoding, so it stays escaped.
    """
    return json.dumps(value, ensure_ascii=False, default=datetime.isoformat).encode(errors="backslashreplace")
