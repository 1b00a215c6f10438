"""Log one line for each request. It has the route, since a URL can contain a word, an author or a sign-in code."""

import logging
import time

from flask import Flask, Response, g, request

from kelma.services.system.monitoring import record_response_status

log = logging.getLogger(__name__)

LOGGED_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def init_app(app: Flask) -> None:
    """Register the hooks on `app` that time and log each request."""
    app.before_request(_record_start_time)
    app.after_request(_log_request)


def _record_start_time() -> None:
    """Store the request's start time in `g`."""
    g.start_time = time.monotonic()


def _log_request(response: Response) -> Response:
    """Log the request, and count the status of `response`.

    Health probes arrive every few seconds, so they are never counted, and are logged only if they fail.
    """
    if request.blueprint != "health":
        record_response_status(response.status_code)
    if request.blueprint != "health" or response.status_code != 200:
        fields = {
            "method": request.method if request.method in LOGGED_METHODS else None,
            "route": request.url_rule and request.url_rule.rule,
            "status": response.status_code,
            "milliseconds": round(1000 * (time.monotonic() - g.start_time)),
        }
        log.info("request", extra={"fields": fields})
    return response
