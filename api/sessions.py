"""Session cookies. The signing key is stored in the database, so every web host uses the same one."""

import secrets
from collections.abc import Callable

from flask import Flask, Request, Response, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin

from kelma.db.errors import DATABASE_OUTAGE_ERRORS
from kelma.errors import KelmaError
from kelma.services.accounts.sign_in import get_cookie_key

SESSIONLESS_PATHS = ("/api/", "/healthz", "/livez", "/readyz", "/metrics", "/static/", "/fonts/")


class TemporarySession(SecureCookieSession):
    """The session of a request that arrives before the key is loaded. It never replaces the browser's cookie."""

    error: Exception | None = None  # why the key could not be loaded


class DatabaseKeySessionInterface(SecureCookieSessionInterface):
    """Loads the signing key at the first request that needs it, after calling `prepare_database`."""

    def __init__(self, prepare_database: Callable[[], object] = lambda: None) -> None:
        self.prepare_database, self.is_key_loaded = prepare_database, False

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        """Return the cookie's session, or a `TemporarySession` if the signing key is not loaded."""
        temporary_session = TemporarySession()
        if not self.is_key_loaded and not request.path.startswith(SESSIONLESS_PATHS):
            try:
                self._load_signing_key(app)
            except (KelmaError, *DATABASE_OUTAGE_ERRORS) as error:  # Flask calls no error handler at this stage.
                temporary_session.error = error
        return super().open_session(app, request) if self.is_key_loaded else temporary_session

    def _load_signing_key(self, app: Flask) -> None:
        """Set the secret key of `app` from the database."""
        self.prepare_database()
        app.secret_key = get_cookie_key()
        self.is_key_loaded = True

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        """Write `session` to the cookie, unless it is a `TemporarySession`."""
        if not isinstance(session, TemporarySession):
            super().save_session(app, session, response)

    def get_cookie_secure(self, app: Flask) -> bool:
        """Return whether the cookie gets the Secure flag: over TLS it does, and on plain loopback HTTP it cannot."""
        return request.is_secure


def init_app(app: Flask) -> None:
    """Install the session interface on `app`."""
    app.secret_key = secrets.token_hex(32)
    app.session_interface = DatabaseKeySessionInterface()
    app.before_request(_raise_session_error)


def _raise_session_error() -> None:
    """Raise the exception that prevented loading the signing key, now that error handlers are active."""
    if error := getattr(session, "error", None):
        raise error
