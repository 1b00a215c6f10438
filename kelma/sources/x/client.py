"""A client for X's API v2, with the backoff that X documents for each kind of failure."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import requests

from kelma.backoff import Backoff
from kelma.errors import KelmaError
from kelma.formats.platforms import get_objects
from kelma.sources.http import parse_json_body, send_request
from kelma.sources.retry_policy import TransientError, describe_root_cause

PUBLIC_API_URL = "https://api.x.com"
NETWORK_BACKOFF = Backoff(0.25, 16, multiplier=1, increment_seconds=0.25)
HTTP_BACKOFF = Backoff(5, 320)
RATE_LIMIT_BACKOFF = Backoff(60, 900)  # X documents no maximum, but uses 15-minute windows
TIMEOUT_SECONDS = 30.0  # X sends a keep-alive every 20 seconds.
PERMANENT_ERROR_HINTS = {400: "", 401: " Check KELMA_X_TOKEN.", 403: " Check that the app's plan includes this."}


@dataclass(frozen=True)
class XClient:
    """Sends requests to the API at `url`, with the bearer `token`."""

    url: str
    token: str = field(repr=False)

    def request_path(self, method: str, path: str, **options: Any) -> requests.Response:
        """Send a request to the API `path`, as `request_url` does."""
        return self.request_url(method, self.url + path, **options)

    def is_api_url(self, url: str) -> bool:
        """Return whether `url` belongs to X's API, and so may receive the bearer token."""
        return url.startswith((f"{self.url}/", f"{PUBLIC_API_URL}/"))

    def request_url(self, method: str, url: str, **options: Any) -> requests.Response:
        """Send a request to `url`, with the token only if `url` belongs to X's API. Raises KelmaError unless 2xx."""
        with wrap_network_errors():
            response = send_request(
                method, url, self.token if self.is_api_url(url) else None, TIMEOUT_SECONDS, **options
            )
        if not 200 <= response.status_code < 300:
            with response:
                raise self._build_error(response)
        return response

    def _build_error(self, response: requests.Response) -> KelmaError:
        """Return the permanent or transient error for the failed `response`."""
        status, reset_at = response.status_code, response.headers.get("x-rate-limit-reset", "")
        message = f"X answered {status}: {self.extract_error_message(parse_json_body(response)) or response.reason}."
        if status in PERMANENT_ERROR_HINTS:
            return KelmaError(message + PERMANENT_ERROR_HINTS[status])
        if status != 429:
            return TransientError(message, HTTP_BACKOFF)
        # A 429 can also mean that another connection is open. The reset time applies only if no requests remain.
        is_exhausted = response.headers.get("x-rate-limit-remaining") == "0" and reset_at.isdecimal()
        return TransientError(
            message,
            RATE_LIMIT_BACKOFF,
            min(int(reset_at) - time.time(), RATE_LIMIT_BACKOFF.max_seconds) if is_exhausted else 0,
        )

    def extract_error_message(self, body: Mapping[str, Any]) -> str:
        """Return X's error message in the response `body`, with the token redacted."""
        error = next(iter(get_objects(body, "errors")), body)
        detail = next((error[key] for key in ("detail", "details", "message", "title") if error.get(key)), "")
        return (
            (" ".join(map(str, detail)) if isinstance(detail, list) else str(detail))
            .replace(self.token, "…")
            .rstrip(".")
        )


@contextlib.contextmanager
def wrap_network_errors() -> Iterator[None]:
    """Convert a requests exception in the block to a TransientError with the network backoff."""
    try:
        yield
    except requests.RequestException as error:
        raise TransientError(f"The connection to X failed: {describe_root_cause(error)}.", NETWORK_BACKOFF) from None
