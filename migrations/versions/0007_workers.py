"""Give webhook deliveries the lease columns that the other work queues have"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("deliveries", sa.Column("claim", sa.Uuid))
    op.add_column("deliveries", sa.Column("leased_until", sa.DateTime(timezone=True)))
