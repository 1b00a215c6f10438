"""Store the confidence of each use's correction."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("uses", sa.Column("confidence", sa.REAL))
