"""The application as a web process serves it: requests get a 503 until the database is migrated."""

import functools
import logging

from flask import Flask, request

from kelma.api.app import create_app
from kelma.api.sessions import DatabaseKeySessionInterface
from kelma.db.errors import DATABASE_OUTAGE_ERRORS
from kelma.errors import KelmaError, Unavailable
from kelma.services.system.schema import upgrade_database

log = logging.getLogger(__name__)


def create_migrating_app() -> Flask:
    """Create the application and migrate the database.

    If Postgres is down, the first request after it recovers runs the migration.
    """
    app, migrate_once = create_app(), functools.cache(upgrade_database)

    @app.before_request
    def ensure_migrated() -> None:
        """Migrate the database once, and raise `Unavailable` if that fails. The liveness probe is exempt."""
        try:
            if request.path != "/livez":
                migrate_once()
        except KelmaError as error:
            raise Unavailable(str(error)) from error

    app.session_interface = DatabaseKeySessionInterface(ensure_migrated)
    try:
        migrate_once()
    except DATABASE_OUTAGE_ERRORS as error:
        log.warning("Can't use the database, so requests get a 503. Check DATABASE_URL: %s", error)
    return app
