"""HTTP helpers shared by the kelma, X and YouTube clients."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import requests

USER_AGENT = f"kelma/{version('kelma')}"
LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")


def send_request(method: str, url: str, token: str | None, timeout: float, **options: Any) -> requests.Response:
    """Send a request to `url` with the bearer `token`. `options` are passed to requests.

    Redirects are not followed, since one would turn a POST into a GET that appears to succeed.
    """
    with requests.Session() as session:
        session.trust_env = urlsplit(url).hostname not in LOOPBACK_HOSTS  # a proxy cannot reach loopback ports
        session.headers["User-Agent"] = USER_AGENT
        return session.request(
            method, url, auth=_build_bearer_auth(token), timeout=timeout, allow_redirects=False, **options
        )


def _build_bearer_auth(token: str | None) -> Callable[[requests.PreparedRequest], requests.PreparedRequest]:
    """Return a requests auth callable for `token`. An entry in ~/.netrc would override a plain header."""

    def add_authorization(prepared: requests.PreparedRequest) -> requests.PreparedRequest:
        if token:
            prepared.headers["Authorization"] = f"Bearer {token}"
        return prepared

    return add_authorization


def parse_json_body(response: requests.Response) -> dict[str, Any]:
    """Return the JSON object in `response`, or an empty dict for any other body, such as a proxy's error page."""
    try:
        body = response.json()
    except requests.RequestException:
        return {}
    return body if isinstance(body, dict) else {}
