"""Store the pruned post count at which the null model of trends was fitted."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column("trend_state", sa.Column("fitted_pruned_posts", sa.BigInteger, nullable=False, server_default="0"))
