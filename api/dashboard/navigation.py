"""Build page URLs and redirects from the current request."""

from urllib.parse import urlencode

import regex
from flask import redirect, request, url_for
from werkzeug import Response

# Browsers treat //host and /\host as another origin, and first strip tabs and line breaks.
LOCAL_PATH_PATTERN = regex.compile(r"/(?![/\\])\P{Cc}*")


def build_current_url(**overrides: object) -> str:
    """Return the current URL with `overrides` applied to its query. A value of None removes a parameter."""
    arguments = {name: value for name, value in (request.args.to_dict() | overrides).items() if value not in (None, "")}
    return request.script_root + request.path + (f"?{urlencode(arguments)}" if arguments else "")


def redirect_to_next() -> Response:
    """Redirect to the request's `next` parameter if it is a local path, and otherwise to the overview."""
    next_url = request.values.get("next", "")
    return redirect(next_url if LOCAL_PATH_PATTERN.fullmatch(next_url) else url_for("overview.show_overview"), 303)


def is_fetch_request() -> bool:
    """Return whether the dashboard's JavaScript sent the request."""
    return request.headers.get("X-Requested-With") == "fetch"
