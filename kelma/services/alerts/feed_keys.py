"""Manage feed keys. A feed reader cannot send a token, so it gets a key that grants access to the alert feed only."""

import secrets
from collections.abc import Sequence

from sqlalchemy import Row

from kelma.db.alerts import feed_keys as feed_keys_db
from kelma.db.engine import transaction
from kelma.errors import Conflict, Message, NotFound
from kelma.services.accounts.management import ROLE_PERMISSIONS, Account, hash_secret, validate_name

FEED_PATH = "/alerts.atom"
MAX_KEYS_PER_ACCOUNT = 20


def create_feed(account: Account, name: str, base_url: str) -> tuple[int, str]:
    """Create the feed `name` for `account`, and return its id and its URL under `base_url`.

    Only a hash of the key is stored, so the URL cannot be shown again.
    """
    key = f"feed_{secrets.token_urlsafe(32)}"
    with transaction() as db:
        if len(feed_keys_db.list_active_feed_keys(db, account_id=account.id)) >= MAX_KEYS_PER_ACCOUNT:
            raise Conflict(
                Message("An account can have {limit} feeds at most. Revoke one first.", limit=MAX_KEYS_PER_ACCOUNT)
            )
        feed_id = feed_keys_db.insert_feed_key(
            db, name=validate_name(name), key_hash=hash_secret(key), account_id=account.id
        )
    return feed_id, f"{base_url.rstrip('/')}{FEED_PATH}?key={key}"


def list_feeds(account: Account) -> Sequence[Row]:
    """Return the feeds of `account`, or all feeds if it is an admin."""
    with transaction() as db:
        return feed_keys_db.list_active_feed_keys(db, **_build_owner_filter(account))


def revoke_feed(account: Account, feed_id: int) -> None:
    """Revoke `feed_id`. Raise NotFound unless `account` owns it or is an admin."""
    with transaction() as db:
        if not feed_keys_db.delete_feed_key(db, id=feed_id, **_build_owner_filter(account)):
            raise NotFound(f"You have no feed {feed_id}.")


def _build_owner_filter(account: Account) -> dict[str, int]:
    """Return the filter on the feeds that `account` can manage. It is empty for an admin."""
    return {} if account.has_permission("administer") else {"account_id": account.id}


def is_valid_feed_key(key: str) -> bool:
    """Return whether `key` belongs to an active account that has the `read` permission."""
    with transaction() as db:
        return any(
            "read" in ROLE_PERMISSIONS[row.role]
            for row in feed_keys_db.list_active_feed_keys(db, key_hash=hash_secret(key))
        )
