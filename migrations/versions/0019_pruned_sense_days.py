"""Store the daily counts of the pruned uses of senses."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_table(
        "pruned_sense_days",
        sa.Column("sense_id", sa.Integer, sa.ForeignKey("senses.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("uses", sa.Integer, nullable=False),
    )
