"""Record the hub revision of the database's model."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("learned", sa.Column("model_revision", sa.Text))
