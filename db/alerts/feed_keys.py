"""Store the keys that grant access to the alert feed."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from kelma.db.accounts.revocations import FEED_KEY_FINGERPRINT, record_revocations
from kelma.db.tables.accounts import accounts
from kelma.db.tables.alerts import feed_keys


def insert_feed_key(db: Connection, **values: Any) -> int:
    """Insert a feed key with the column `values`, and return its id."""
    return db.execute(feed_keys.insert().values(values).returning(feed_keys.c.id)).scalar_one()


def list_active_feed_keys(db: Connection, **filters: Any) -> Sequence[Row]:
    """Return the feed keys that match `filters` and whose account is not revoked.

    Each row has the account's name as `owner`, and its `role`.
    """
    columns = (*feed_keys.c["id", "name", "created_at"], accounts.c.name.label("owner"), accounts.c.role)
    query = select(*columns).join_from(feed_keys, accounts).where(accounts.c.revoked_at.is_(None))
    conditions = (feed_keys.c[name] == value for name, value in filters.items())
    return db.execute(query.where(*conditions).order_by(feed_keys.c.id)).all()


def delete_feed_key(db: Connection, **filters: Any) -> bool:
    """Delete the feed keys that match `filters`, recording their revocation. Return whether any existed."""
    record_revocations(db, FEED_KEY_FINGERPRINT, *(feed_keys.c[name] == value for name, value in filters.items()))
    return bool(db.execute(feed_keys.delete().filter_by(**filters)).rowcount)
