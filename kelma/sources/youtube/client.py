"""A client for the list methods of the Data API v3, which classifies each error by what a retry can achieve."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import requests

from kelma.backoff import Backoff
from kelma.errors import KelmaError
from kelma.formats.platforms import Fields, get_object, get_objects
from kelma.sources.http import parse_json_body, send_request
from kelma.sources.retry_policy import PausedError, TransientError, describe_root_cause, parse_retry_after
from kelma.sources.youtube.quota import PacedQuota

BACKOFF = Backoff(2, 900)  # A failed request costs a unit too.
TIMEOUT_SECONDS = 30.0
MAX_QUOTA_PAUSE_SECONDS = 900
MAX_PAGE_SIZE = 100
MAX_IDS_PER_REQUEST = 50
QUOTA_REASONS = {"quotaExceeded", "dailyLimitExceeded"}
RATE_LIMIT_REASONS = {"rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED"}
KEY_REASONS = {"keyInvalid", "keyExpired", "accessNotConfigured", "ipRefererBlocked"}
KEY_REASON_PREFIXES = ("API_KEY_", "SERVICE_DISABLED", "CONSUMER_")
NOT_FOUND_REASONS = {"channelNotFound", "videoNotFound", "commentThreadNotFound", "commentNotFound"}


class ResourceError(KelmaError):
    """YouTube rejected a request because of the channel, video, comment or page token that it names."""

    def __init__(self, message: str, reasons: set[str]) -> None:
        super().__init__(message)
        self.is_not_found = bool(reasons & NOT_FOUND_REASONS)
        self.has_comments_disabled = "commentsDisabled" in reasons


class Page(NamedTuple):
    """One response of a list method."""

    items: list[Fields]
    next_token: str | None


@dataclass(frozen=True)
class YouTubeClient:
    """Sends requests to the API at `url`, and counts them in `quota`."""

    url: str
    key: str = field(repr=False)
    quota: PacedQuota

    def list_threads(self, **filters: str | None) -> Page:
        """Return a page of the comment threads that match `filters`, with their embedded replies."""
        return self._list_comment_resources("commentThreads", "snippet,replies", filters)

    def list_comments(self, **filters: str | None) -> Page:
        """Return a page of the comments that match `filters`."""
        return self._list_comment_resources("comments", "snippet", filters)

    def _list_comment_resources(self, resource: str, part: str, filters: Mapping[str, str | None]) -> Page:
        """Return the largest page of `resource`, in plain text. The `id` filter does not support `maxResults`."""
        page_size = None if "id" in filters else str(MAX_PAGE_SIZE)
        return self.list_resources(resource, part=part, textFormat="plainText", maxResults=page_size, **filters)

    def list_resources(self, resource: str, **query: str | None) -> Page:
        """Call the list method of `resource` with the parameters in `query` that are not None.

        Raises ResourceError, TransientError, or another KelmaError if the key is rejected.
        """
        self.quota.increment_count()
        # The key is sent as a header, because URLs appear in exceptions and in proxies' logs.
        options: dict[str, Any] = {"params": query, "headers": {"X-Goog-Api-Key": self.key}}
        try:
            response = send_request("GET", f"{self.url}/youtube/v3/{resource}", None, TIMEOUT_SECONDS, **options)
        except requests.RequestException as error:
            raise TransientError(f"Can't reach YouTube: {describe_root_cause(error)}.", BACKOFF) from None
        body = parse_json_body(response)
        # Another server's response must not be mistaken for an empty list, which would delete comments.
        if response.status_code != 200 or not str(body.get("kind")).endswith("ListResponse"):
            raise self._build_error(response, get_object(body, "error"))
        return Page(get_objects(body, "items"), str(body.get("nextPageToken") or "") or None)

    def _build_error(self, response: requests.Response, error: Fields) -> KelmaError:
        """Return the exception for the failed `response`, whose body has the object `error`."""
        status, causes = response.status_code, [*get_objects(error, "errors"), *get_objects(error, "details")]
        reasons = {str(cause.get("reason")) for cause in causes}
        # The message for a suspended project quotes the key.
        detail = str(error.get("message") or "not a response of the Data API").replace(self.key, "…").rstrip(".")
        message = f"YouTube answered {status}: {detail}."
        if reasons & QUOTA_REASONS:
            return PausedError(
                "YouTube reports that the key's daily quota is used up. It resets at midnight Pacific Time. "
                "If other programs share it, lower KELMA_YOUTUBE_DAILY_LIMIT.",
                min(self.quota.get_seconds_until_reset(), MAX_QUOTA_PAUSE_SECONDS),
            )
        if not error or status not in (400, 401, 403, 404) or reasons & RATE_LIMIT_REASONS:
            return TransientError(message, BACKOFF, parse_retry_after(response.headers))
        if status == 401 or reasons & KEY_REASONS or any(reason.startswith(KEY_REASON_PREFIXES) for reason in reasons):
            return KelmaError(f"{message} Check KELMA_YOUTUBE_KEY, and that its project has the Data API v3 enabled.")
        return ResourceError(message, reasons)
