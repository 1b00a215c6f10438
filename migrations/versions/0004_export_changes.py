"""Record when a term's words or senses last changed."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("terms", sa.Column("relabelled_at", sa.DateTime(timezone=True)))
