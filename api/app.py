"""The Flask application factory."""

from importlib.metadata import version

from apiflask import APIFlask

from kelma.api import atom, dashboard, errors, lock_timeout, request_log, security_headers, sessions, url_validation, v1
from kelma.api.v1 import openapi

MAX_BODY_BYTES = 32 * 2**20  # A view that accepts files raises `request.max_content_length` for its own requests.


def create_app() -> APIFlask:
    """Create the application. It opens no connection, so a web process can start while Postgres is down."""
    # The default docs page loads scripts from another host, so only the OpenAPI document is served.
    app = APIFlask(
        __name__,
        "kelma",
        version("kelma"),
        spec_path="/api/v1/openapi.json",
        docs_path=None,
        static_folder=None,  # type: ignore[arg-type]
    )
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES, SESSION_COOKIE_SAMESITE="Lax")
    app.json.ensure_ascii = app.json.sort_keys = False  # type: ignore[attr-defined]
    for module in (
        request_log,
        lock_timeout,
        sessions,
        url_validation,
        errors,
        security_headers,
        openapi,
        v1,
        atom,
        dashboard,
    ):
        module.init_app(app)
    return app
