"""Add a register and an origin to entries, and the model's suggested origin to terms."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("entries", sa.Column("register", sa.Text))
    op.add_column("entries", sa.Column("origin", sa.Text))
    op.add_column("terms", sa.Column("suggested_origin", sa.Text))
    op.execute("UPDATE terms SET stale_since = coalesce(stale_since, now()) WHERE 'novel' IN (verdict, word_class)")
