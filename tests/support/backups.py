"""Create and restore in-memory backups, and read the whole database for comparison."""

import io

from sqlalchemy import text

from kelma.db.engine import transaction
from kelma.db.system import dump
from kelma.services.system import backups


def create_backup():
    """Return a backup of the database as bytes."""
    backups.write_backup(stream := io.BytesIO())
    return stream.getvalue()


def restore_from_bytes(backup):
    """Replace the database with the contents of `backup`."""
    backups.restore_backup(io.BytesIO(backup), replace=True)


def dump_all_tables():
    """Return the rows of every table in the catalog, without `session_key`, which a restore rotates."""
    query = "SELECT (to_jsonb(whole_row) - 'session_key')::text FROM {} whole_row ORDER BY 1"
    with transaction() as db:
        return {
            name: db.scalars(text(query.format(dump.quote_identifier(name)))).all() for name in dump.get_table_names(db)
        }
