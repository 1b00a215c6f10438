"""Record which parameters the stored evidence was computed with."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("model_state", sa.Column("parameters_digest", sa.Text))
