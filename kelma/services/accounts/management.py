"""Manage users and tokens, and define each role's permissions."""

import hashlib
import secrets
import unicodedata
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal

import regex
from sqlalchemy import Connection, Row
from werkzeug.security import generate_password_hash

from kelma.db.accounts import credentials as credentials_db
from kelma.db.alerts.feed_keys import delete_feed_key
from kelma.db.engine import transaction
from kelma.errors import Conflict, Forbidden, KelmaError, Message, NotFound
from kelma.records import ROLES, Role

Permission = Literal["post", "read", "decide", "administer"]
AccountKind = Literal["user", "token", "command"]

ROLE_PERMISSIONS: dict[Role, set[Permission]] = {
    "ingest": {"post"},
    "viewer": {"read"},
    "reviewer": {"read", "decide"},
    "admin": {"post", "read", "decide", "administer"},
}
NAME_PATTERN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N} _.@+-]{0,63}")
MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 1000


@dataclass(frozen=True)
class Account:
    id: int
    name: str
    role: Role
    kind: AccountKind
    created_at: datetime
    session_key: str = field(repr=False)

    def has_permission(self, permission: Permission) -> bool:
        """Return whether the account's role grants `permission`."""
        return permission in ROLE_PERMISSIONS[self.role]

    def require_permission(self, permission: Permission) -> None:
        """Raise Forbidden unless the account's role grants `permission`."""
        if not self.has_permission(permission):
            roles = " or ".join(role for role in ROLE_PERMISSIONS if permission in ROLE_PERMISSIONS[role])
            raise Forbidden(f"That needs the role {roles}, and {self.name} has the role {self.role}.")


def add_user(name: str, role: Role, password: str | None) -> Account:
    """Create a user with `name` and `role`. If `password` is None, the user can sign in by link only."""
    secret_hash = None if password is None else _hash_password(password)
    with transaction() as db:
        return create_account(db, "user", name, role, secret_hash)


def create_token(name: str, role: Role) -> str:
    """Create a token account with `name` and `role`, and return its secret, of which only a hash is stored."""
    token = _generate_token()
    with transaction() as db:
        create_account(db, "token", name, role, hash_secret(token))
    return token


def renew_token(name: str, role: Role) -> str:
    """Return a new secret for the token `name` with `role`, creating the account if it is missing.

    The previous secret stops working. This is for a process that creates its own token at each start.
    """
    token = _generate_token()
    with transaction() as db:
        account = find_account(db, kind="token", normalized_name=normalize_name(name))
        account = account or create_account(db, "token", name, role, None)
        credentials_db.update_account(db, account.id, role=role)
        credentials_db.replace_secret(db, account.id, hash_secret(token))
    return token


def _generate_token() -> str:
    """Return a random API token."""
    return f"kelma_{secrets.token_urlsafe(32)}"


def set_password(name: str, password: str) -> None:
    """Set the `password` of the user `name`, and revoke their sessions, sign-in links and feed keys.

    Their failed sign-in attempts are cleared, which ends any lockout.
    """
    secret_hash = _hash_password(password)
    with transaction() as db:
        user = get_account(db, "user", name)
        credentials_db.replace_secret(db, user.id, secret_hash)
        revoke_sessions_and_links(db, user.id)
        delete_feed_key(db, account_id=user.id)
        credentials_db.delete_attempts(db, name_hash=hash_secret(normalize_name(name)))


def revoke_sessions_and_links(db: Connection, account_id: int) -> None:
    """Invalidate every session and sign-in link of `account_id`."""
    credentials_db.update_account(db, account_id, session_key=secrets.token_urlsafe())
    credentials_db.delete_sign_in_links(db, account_id)


def set_role(name: str, role: Role) -> None:
    """Assign `role` to the user `name`."""
    with transaction() as db:
        credentials_db.update_account(db, get_account(db, "user", name).id, role=role)


def revoke_account(kind: AccountKind, name: str) -> None:
    """Revoke the account of `kind` and `name`, with its token, password, links and sessions. Its votes are kept."""
    with transaction() as db:
        credentials_db.revoke_account(db, get_account(db, kind, name).id)


def list_accounts(kind: AccountKind) -> list[Account]:
    """Return the active accounts of `kind`."""
    with transaction() as db:
        return [build_account(row) for row in credentials_db.list_active_accounts(db, kind=kind)]


def find_token_account(token: str) -> Account | None:
    """Return the active account whose secret is `token`, or None."""
    with transaction() as db:
        return find_account(db, kind="token", secret_hash=hash_secret(token))


def ensure_command_line_account() -> Account:
    """Return the account that commands act as, creating it on first use.

    It is an admin, because anyone who can run a command can also connect to the database.
    """
    with transaction() as db:
        return find_account(db, kind="command") or create_account(db, "command", "command line", "admin", None)


def create_account(db: Connection, kind: AccountKind, name: str, role: Role, secret_hash: str | None) -> Account:
    """Insert an account of `kind` with `name`, `role` and `secret_hash`. Raise Conflict if `name` is in use."""
    name = validate_name(name)
    if role not in ROLES:
        raise KelmaError(f"The role must be one of {', '.join(ROLES)}, got {role!r}.")
    secret_columns = {"secret_hash": secret_hash, "session_key": secrets.token_urlsafe()}
    row = credentials_db.insert_account(
        db, kind=kind, name=name, normalized_name=normalize_name(name), role=role, **secret_columns
    )
    if not row:
        raise Conflict(f"A {kind} named {name} exists. Choose another name, or run `kelma {kind} revoke` on that one.")
    return build_account(row)


def validate_name(name: str) -> str:
    """Return `name` without surrounding whitespace. Raise KelmaError unless it matches `NAME_PATTERN`."""
    if not NAME_PATTERN.fullmatch(name.strip()):
        raise KelmaError(
            Message("A name starts with a letter or digit, and has up to 64 letters, digits, spaces and _.@+-")
        )
    return name.strip()


def get_account(db: Connection, kind: AccountKind, name: str) -> Account:
    """Return the active account of `kind` and `name`, or raise NotFound."""
    account = find_account(db, kind=kind, normalized_name=normalize_name(name))
    if not account:
        raise NotFound(f"No {kind} is named {name!r}. `kelma {kind} list` shows them all.")
    return account


def find_account(db: Connection, **filters: Any) -> Account | None:
    """Return the active account whose columns equal `filters`, or None."""
    row = credentials_db.find_active_account(db, **filters)
    return build_account(row) if row else None


def build_account(row: Row[Any]) -> Account:
    """Build an Account from a `row` of the accounts table."""
    return Account(**{column.name: getattr(row, column.name) for column in fields(Account)})


def normalize_name(name: str) -> str:
    """Return the lookup key of `name`, or an empty string, which matches no account, if `name` is invalid.

    Case and surrounding whitespace are ignored, because phone keyboards capitalize a name and append a space.
    """
    return normalize_unicode(name.strip()).casefold() if NAME_PATTERN.fullmatch(name.strip()) else ""


def normalize_unicode(text: str) -> str:
    """Return `text` in NFKC form, because keyboards compose a letter such as أ in different ways."""
    return unicodedata.normalize("NFKC", text)


def _hash_password(password: str) -> str:
    """Validate `password` and return its salted hash."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise KelmaError(f"A password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters.")
    if regex.search(r"[\p{Cc}\p{Cs}]", password):
        raise KelmaError("The password contains a control character, or is not valid UTF-8.")
    return generate_password_hash(normalize_unicode(password))


def hash_secret(secret: str) -> str:
    """Return the SHA-256 of `secret`. Tokens and link codes have enough entropy for a fast hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
