"""Authenticate users by password, one-time link or session."""

import secrets
import threading
from datetime import timedelta

from sqlalchemy import Connection
from werkzeug.security import check_password_hash, generate_password_hash

from kelma.db.accounts import credentials as credentials_db
from kelma.db.engine import transaction
from kelma.db.locks import acquire_lock
from kelma.errors import Overloaded
from kelma.services.accounts.management import (
    Account,
    build_account,
    create_account,
    find_account,
    get_account,
    hash_secret,
    normalize_name,
    normalize_unicode,
)

LINK_TTL_MINUTES = 15
ATTEMPT_WINDOW_MINUTES = 15
MAX_ATTEMPTS_PER_NAME = 10
# All clients behind a proxy share an address. So an address over its limit is not blocked, but is allowed fewer
# attempts per name.
MAX_ATTEMPTS_PER_ADDRESS = 50
REDUCED_ATTEMPTS_PER_NAME = 3
MAX_CONCURRENT_HASHES = 2  # per process; each uses one core and 32 MB
HASH_TIMEOUT_SECONDS = 3

_hash_semaphore = threading.BoundedSemaphore(MAX_CONCURRENT_HASHES)


def authenticate_password(name: str, password: str, address: str) -> Account | None:
    """Return the user `name` if `password` is correct, or None. `address` is the client's IP address.

    Raise Overloaded after too many attempts, or too many concurrent ones.
    """
    if not _hash_semaphore.acquire(timeout=HASH_TIMEOUT_SECONDS):
        raise Overloaded("Too many sign-ins at once. Try again shortly, or use a link from `kelma login`.")
    try:
        return _check_password(name, password, address)
    finally:
        _hash_semaphore.release()


def _check_password(name: str, password: str, address: str) -> Account | None:
    """Record an attempt and then verify `password`, so that concurrent attempts cannot exceed the limit."""
    name_hash = hash_secret(normalize_name(name))
    with transaction() as db:
        _record_attempt(db, name_hash, address)
        user = credentials_db.find_active_account(db, kind="user", normalized_name=normalize_name(name))
    if not user or not user.secret_hash:
        generate_password_hash("")  # Equalize the timing, which would otherwise reveal that a user exists.
        return None
    if not check_password_hash(user.secret_hash, normalize_unicode(password)):
        return None
    with transaction() as db:
        credentials_db.delete_attempts(db, name_hash=name_hash, address=address)
    return build_account(user)


def _record_attempt(db: Connection, name_hash: str, address: str) -> None:
    """Record a sign-in attempt on `name_hash` from `address`, or raise Overloaded if a limit is reached."""
    acquire_lock(db, "sign-in attempts")
    credentials_db.delete_expired_attempts(db, timedelta(minutes=ATTEMPT_WINDOW_MINUTES))
    if credentials_db.count_attempts(db, name_hash=name_hash) >= MAX_ATTEMPTS_PER_NAME or (
        credentials_db.count_attempts(db, name_hash=name_hash, address=address) >= REDUCED_ATTEMPTS_PER_NAME
        and credentials_db.count_attempts(db, address=address) >= MAX_ATTEMPTS_PER_ADDRESS
    ):
        raise Overloaded(f"Too many attempts. Wait {ATTEMPT_WINDOW_MINUTES} minutes, or use a link from `kelma login`.")
    credentials_db.insert_attempt(db, name_hash, address)


def create_link(name: str | None = None) -> str:
    """Return the path of a one-time sign-in link for the user `name`.

    If `name` is None, the link is for the first admin, who is created if there is none.
    """
    code = secrets.token_urlsafe(32)
    with transaction() as db:
        user = _ensure_first_admin(db) if name is None else get_account(db, "user", name)
        credentials_db.insert_sign_in_link(db, hash_secret(code), user.id)
    return f"/login/{code}"


def _ensure_first_admin(db: Connection) -> Account:
    """Return the first admin user, creating one if there is none."""
    acquire_lock(db, "first admin")
    name = f"admin-{secrets.token_hex(2)}" if find_account(db, kind="user", normalized_name="admin") else "admin"
    return find_account(db, kind="user", role="admin") or create_account(db, "user", name, "admin", None)


def authenticate_link(code: str) -> Account | None:
    """Consume the sign-in link with `code` and return its user, or None if it is unknown or expired."""
    with transaction() as db:
        account_id = credentials_db.consume_sign_in_link(db, hash_secret(code), timedelta(minutes=LINK_TTL_MINUTES))
        return find_account(db, id=account_id) if account_id else None


def find_session_account(session_key: str) -> Account | None:
    """Return the active user whose session key is `session_key`, or None."""
    with transaction() as db:
        return find_account(db, kind="user", session_key=session_key)


def get_cookie_key() -> str:
    """Return the key that signs session cookies, which all web hosts share."""
    with transaction() as db:
        return credentials_db.get_cookie_key(db)


def revoke_sessions(account: Account) -> None:
    """Invalidate every session of `account` by rotating its session key."""
    with transaction() as db:
        credentials_db.update_account(db, account.id, session_key=secrets.token_urlsafe())
