"""Store retention rules, and what remains of pruned posts."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

TIMESTAMP = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "retention_rules",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("days", sa.Integer),
        sa.Column("include_imports", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("confirmed_at", TIMESTAMP, nullable=False, server_default=sa.func.now()),
    )
    op.create_table(
        "pruning_state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False, server_default="1"),
        sa.Column("due_at", TIMESTAMP),
        sa.Column("source", sa.Text, nullable=False, server_default=""),
        sa.Column("after_time", TIMESTAMP),
        sa.Column("after_id", sa.BigInteger),
        sa.CheckConstraint("id = 1", name="pruning_state_has_one_row"),
    )
    op.create_table("pruned_posts", sa.Column("fingerprint", sa.Uuid, primary_key=True))
    for table in ("terms", "words"):
        op.add_column(table, sa.Column("pruned_uses", sa.BigInteger, nullable=False, server_default="0"))
    for table in ("terms", "words", "senses"):
        op.add_column(table, sa.Column("first_pruned_at", TIMESTAMP))
    op.add_column("terms", sa.Column("counted_after", sa.Date))
    op.add_column("alerts", sa.Column("author_count", sa.Integer))
    op.add_column("periods", sa.Column("pruned_posts", sa.BigInteger, nullable=False, server_default="0"))
    is_processed, is_fetched = "state != 'queued' AND NOT baseline", "source = 'youtube' AND import_id IS NULL"
    op.create_index("posts_source_idx", "posts", ["source", "created_at", "id"], postgresql_where=is_processed)
    op.create_index("posts_expiry_idx", "posts", ["received_at"], postgresql_where=is_fetched)
    # These posts were sent before any limit existed, so starting the YouTube listener must not prune them.
    op.execute(f"INSERT INTO retention_rules (source, days) SELECT source, 36500 FROM posts WHERE {is_fetched} LIMIT 1")
