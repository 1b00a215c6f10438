"""Upgrade the database schema."""

from kelma.db.migrate import migrate_database


def upgrade_database() -> None:
    """Apply any pending migrations. Concurrent callers wait for the first one."""
    migrate_database()
