"""User accounts and API tokens. Only hashes of their secrets are stored."""

from sqlalchemy import Column, Identity, Index, Integer, LargeBinary, Table, Text, text

from kelma.db.tables.columns import Timestamp, build_cascade_key, build_timestamp_column, metadata
from kelma.db.tables.system import build_singleton_table

# An account is revoked and never deleted, so that its votes keep their author.
accounts = Table(
    "accounts",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("kind", Text, nullable=False),  # user, token, or command: the one that the command line acts as
    Column("name", Text, nullable=False),
    Column("normalized_name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("secret_hash", Text, unique=True),  # of the password or the token; null for a user who has only links
    # stored in cookies, so changing it ends every session
    Column("session_key", Text, nullable=False, unique=True),
    build_timestamp_column("created_at"),
    Column("revoked_at", Timestamp),
    Index("accounts_name_idx", "kind", "normalized_name", unique=True, postgresql_where=text("revoked_at IS NULL")),
)

sign_in_links = Table(
    "sign_in_links",
    metadata,
    Column("code_hash", Text, primary_key=True),
    build_cascade_key("account_id", "accounts.id"),
    build_timestamp_column("created_at"),
)

# The key that signs session cookies. With it and `accounts`, a cookie could be forged, so backups leave it out.
RANDOM_KEY = text("gen_random_uuid()::text || gen_random_uuid()::text")
cookie_key = build_singleton_table("cookie_key", Column("secret", Text, nullable=False, server_default=RANDOM_KEY))
cookie_key.info["excluded_from_backup"] = True

# Digests of the accounts, secrets, feed keys and webhooks that a restore must not recreate.
revocations = Table("revocations", metadata, Column("fingerprint", LargeBinary, primary_key=True))

# Recent failed sign-in attempts. The name is hashed, as users sometimes type their password in that field.
sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("name_hash", Text, nullable=False, index=True),
    Column("address", Text, nullable=False, index=True),
    build_timestamp_column("created_at", index=True),
)
