"""Store the YouTube channels and videos to follow, and each listener's daily usage."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("sources", sa.Column("daily_usage", sa.BigInteger))
    op.add_column("sources", sa.Column("daily_limit", sa.BigInteger))
    op.create_table(
        "youtube_targets",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("reference", sa.Text, nullable=False, unique=True),
        sa.Column("baseline_size", sa.Integer, nullable=False, server_default="0"),
        sa.Column("added_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
        sa.Column("reported_at", sa.DateTime(timezone=True)),
        sa.Column("state", sa.Text, nullable=False, server_default="pending"),
        sa.Column("title", sa.Text),
        sa.Column("comments", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("baseline_comments", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("baseline_complete", sa.Boolean, nullable=False, server_default=sa.false()),
    )
