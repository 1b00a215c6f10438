"""The record of revoked credentials, and the tables whose rows a restore keeps."""

import contextlib
from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, column, func, select, table
from sqlalchemy.dialects.postgresql import insert

from kelma.db.tables.accounts import accounts, cookie_key, revocations
from kelma.db.tables.alerts import feed_keys, webhooks
from kelma.db.tables.posts import author_deletions, tombstones

PRESERVED_TABLES = (cookie_key, revocations, tombstones, author_deletions)


def _compute_fingerprint(*values: ColumnElement) -> ColumnElement[bytes]:
    return func.sha256(func.convert_to(func.concat_ws(" ", *values), "UTF8"))


# Fingerprints exclude ids: another database, or this one after a restore, gives the same id to another row.
ACCOUNT_FINGERPRINT = _compute_fingerprint(
    accounts.c.kind, accounts.c.normalized_name, func.extract("epoch", accounts.c.created_at)
)
SECRET_FINGERPRINT = _compute_fingerprint(accounts.c.secret_hash)
FEED_KEY_FINGERPRINT = _compute_fingerprint(feed_keys.c.key_hash)
WEBHOOK_FINGERPRINT = _compute_fingerprint(webhooks.c.secret)


def record_revocations(db: Connection, fingerprint: ColumnElement[bytes], *conditions: ColumnElement[bool]) -> None:
    """Record as revoked the `fingerprint` of each row that matches `conditions`."""
    revoked = select(fingerprint).where(*conditions)
    db.execute(insert(revocations).from_select(["fingerprint"], revoked).on_conflict_do_nothing())


def record_webhook_revocation(db: Connection, webhook_id: int) -> None:
    """Record the webhook `webhook_id` as revoked, so that a restore does not recreate it."""
    record_revocations(db, WEBHOOK_FINGERPRINT, webhooks.c.id == webhook_id)


def apply_revocations(db: Connection) -> None:
    """Revoke each account, password, token, feed key and webhook that is recorded as revoked."""
    revoked = select(revocations.c.fingerprint)
    active_accounts = accounts.update().filter_by(revoked_at=None)
    db.execute(active_accounts.where(ACCOUNT_FINGERPRINT.in_(revoked)).values(revoked_at=func.now(), secret_hash=None))
    db.execute(active_accounts.where(SECRET_FINGERPRINT.in_(revoked)).values(secret_hash=None))
    db.execute(feed_keys.delete().where(FEED_KEY_FINGERPRINT.in_(revoked)))
    db.execute(webhooks.delete().where(WEBHOOK_FINGERPRINT.in_(revoked)))


@contextlib.contextmanager
def preserve_rows(db: Connection) -> Iterator[None]:
    """Merge the rows that PRESERVED_TABLES have now into the tables that the block creates in their place."""
    record_revocations(db, ACCOUNT_FINGERPRINT, accounts.c.revoked_at.is_not(None))
    for preserved_table in PRESERVED_TABLES:
        db.exec_driver_sql(
            f"CREATE TEMP TABLE preserved_{preserved_table.name} ON COMMIT DROP AS TABLE {preserved_table.name}"
        )
    yield
    for preserved_table in PRESERVED_TABLES:
        column_names = preserved_table.c.keys()
        saved_rows = select(table(f"preserved_{preserved_table.name}", *map(column, column_names)))
        merge = insert(preserved_table).from_select(column_names, saved_rows)
        db.execute(merge.on_conflict_do_update(constraint=preserved_table.primary_key, set_=dict(merge.excluded)))
