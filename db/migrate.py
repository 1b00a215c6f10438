"""Migrate the database to the latest schema. Every command does so first, so Alembic is imported only if needed."""

from importlib import resources
from typing import TYPE_CHECKING

from sqlalchemy import Connection, column, func, inspect, select, table
from sqlalchemy.dialects.postgresql import insert

from kelma.db import MIN_POSTGRES_VERSION, schema_guard
from kelma.db.engine import transaction
from kelma.db.locks import acquire_lock
from kelma.db.revisions import list_revisions
from kelma.db.tables import metadata
from kelma.errors import KelmaError

if TYPE_CHECKING:
    from alembic.config import Config

ALEMBIC_VERSION = table("alembic_version", column("version_num"))


def migrate_database() -> None:
    """Apply any pending migrations. Concurrent callers wait for the first, and then find none pending."""
    with transaction() as db:
        acquire_lock(db, "migrate")
        _check_database(db)
        stored_revision, code_revision = get_stored_revision(db), list_revisions()[-1]
        if stored_revision == code_revision:
            return
        if stored_revision is not None:
            if stored_revision not in list_revisions():  # Refuse before any table lock, which would stall that version.
                raise KelmaError(
                    f"The database belongs to another version of kelma (schema {stored_revision}). Upgrade kelma."
                )
            schema_guard.check_no_older_process(db, stored_revision, code_revision)
            schema_guard.lock_existing_tables(db)
        upgrade_to_latest(db)


def get_stored_revision(db: Connection) -> str | None:
    """Return the database's schema revision, or None if it has no schema yet."""
    return db.scalar(select(ALEMBIC_VERSION)) if inspect(db).has_table(ALEMBIC_VERSION.name) else None


def upgrade_to_latest(db: Connection) -> None:
    """Upgrade to the latest revision, insert the singleton tables' rows, and recreate the write guard."""
    schema_guard.drop_write_guard(db)
    upgrade_schema(db, "head")
    for declared_table in metadata.tables.values():
        if declared_table.info.get("one_row"):
            db.execute(insert(declared_table).on_conflict_do_nothing())
    schema_guard.create_write_guard(db, list_revisions()[-1])


def upgrade_schema(db: Connection, revision: str) -> None:
    """Run the migrations up to `revision`."""
    from alembic import command

    command.upgrade(_build_alembic_config(db), revision)


def _check_database(db: Connection) -> None:
    """Raise KelmaError for an old Postgres, an encoding other than UTF8, or another program's tables.

    Each would otherwise fail later, with an error that names no cause.
    """
    version, encoding = db.execute(select(*map(func.current_setting, ("server_version_num", "server_encoding")))).one()
    if (major_version := int(version) // 10_000) < MIN_POSTGRES_VERSION:
        raise KelmaError(
            f"DATABASE_URL points to Postgres {major_version}. kelma needs {MIN_POSTGRES_VERSION} or newer."
        )
    if encoding != "UTF8":
        raise KelmaError(f"The database is in {encoding}. Set DATABASE_URL to one made with ENCODING 'UTF8'.")
    table_names = set(inspect(db).get_table_names())
    if "alembic_version" not in table_names and (conflicting_names := table_names & metadata.tables.keys()):
        raise KelmaError(
            f"The database has another program's table, {min(conflicting_names)}. Give kelma a database of its own."
        )


def _build_alembic_config(db: Connection) -> "Config":
    """Build the Alembic configuration that runs migrations on `db`."""
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(resources.files("kelma.migrations")).replace("%", "%%"))
    return config
