"""Store the cookie key, and a record of revoked credentials"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    random_key = sa.text("gen_random_uuid()::text || gen_random_uuid()::text")
    op.create_table(
        "cookie_key",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False, server_default="1"),
        sa.Column("secret", sa.Text(), nullable=False, server_default=random_key),
        sa.CheckConstraint("id = 1", name="cookie_key_has_one_row"),
    )
    op.create_table("revocations", sa.Column("fingerprint", sa.LargeBinary(), primary_key=True))
