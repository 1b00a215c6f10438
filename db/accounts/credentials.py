"""Queries on accounts, sign-in links and sign-in attempts."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from kelma.db.accounts.revocations import SECRET_FINGERPRINT, record_revocations
from kelma.db.tables.accounts import accounts, cookie_key, sign_in_attempts, sign_in_links


def insert_account(db: Connection, **values: Any) -> Row[Any] | None:
    """Insert an account with the column `values` and return it, or return None if its name is taken."""
    return db.execute(insert(accounts).values(values).on_conflict_do_nothing().returning(accounts)).first()


def list_active_accounts(db: Connection, **filters: Any) -> Sequence[Row[Any]]:
    """Return the unrevoked accounts whose columns have the values in `filters`, oldest first."""
    return db.execute(select(accounts).filter_by(revoked_at=None, **filters).order_by(accounts.c.id)).all()


def find_active_account(db: Connection, **filters: Any) -> Row[Any] | None:
    """Return the oldest unrevoked account whose columns have the values in `filters`, or None."""
    return next(iter(list_active_accounts(db, **filters)), None)


def update_account(db: Connection, account_id: int, **values: Any) -> None:
    """Set the column `values` of the account `account_id`."""
    db.execute(update(accounts).filter_by(id=account_id).values(values))


def replace_secret(db: Connection, account_id: int, secret_hash: str) -> None:
    """Store the `secret_hash` of an account's new password or token, and record the previous one as revoked."""
    record_revocations(db, SECRET_FINGERPRINT, accounts.c.id == account_id, accounts.c.secret_hash.is_not(None))
    update_account(db, account_id, secret_hash=secret_hash)


def revoke_account(db: Connection, account_id: int) -> None:
    """Mark the account `account_id` as revoked, and erase its secret's hash."""
    update_account(db, account_id, revoked_at=func.now(), secret_hash=None)


def get_cookie_key(db: Connection) -> str:
    """Return the key that signs session cookies."""
    return db.execute(select(cookie_key.c.secret)).scalar_one()


def insert_sign_in_link(db: Connection, code_hash: str, account_id: int) -> None:
    """Store a sign-in link for `account_id` under the hash of its code, `code_hash`."""
    db.execute(insert(sign_in_links).values(code_hash=code_hash, account_id=account_id))


def consume_sign_in_link(db: Connection, code_hash: str, lifetime: timedelta) -> int | None:
    """Delete the link `code_hash` and return its account's id, or None if it is unknown or older than `lifetime`.

    Of two concurrent callers, only one gets the id.
    """
    db.execute(delete(sign_in_links).where(sign_in_links.c.created_at < func.now() - lifetime))
    return db.scalar(delete(sign_in_links).filter_by(code_hash=code_hash).returning(sign_in_links.c.account_id))


def delete_sign_in_links(db: Connection, account_id: int) -> None:
    """Delete all sign-in links of `account_id`."""
    db.execute(delete(sign_in_links).filter_by(account_id=account_id))


def delete_expired_attempts(db: Connection, window: timedelta) -> None:
    """Delete the sign-in attempts that are older than `window`."""
    db.execute(delete(sign_in_attempts).where(sign_in_attempts.c.created_at < func.now() - window))


def count_attempts(db: Connection, **filters: str) -> int:
    """Count the sign-in attempts whose columns have the values in `filters`."""
    return db.execute(select(func.count()).select_from(sign_in_attempts).filter_by(**filters)).scalar_one()


def insert_attempt(db: Connection, name_hash: str, address: str) -> None:
    """Record a sign-in attempt for `name_hash` from the IP `address`."""
    db.execute(insert(sign_in_attempts).values(name_hash=name_hash, address=address))


def delete_attempts(db: Connection, **filters: str) -> None:
    """Delete the sign-in attempts whose columns have the values in `filters`."""
    db.execute(delete(sign_in_attempts).filter_by(**filters))
