"""Store the class probabilities of uses, the classes of terms, and the features that decisions are learned from."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("uses", sa.Column("class_probabilities", sa.LargeBinary))
    op.add_column("terms", sa.Column("word_class", sa.Text))
    op.add_column("terms", sa.Column("class_probability", sa.REAL))
    op.add_column("terms", sa.Column("class_reasons", JSONB))
    op.create_index("terms_class_idx", "terms", ["word_class"], postgresql_where=sa.text("word_class IS NOT NULL"))
    op.add_column("rankings", sa.Column("features", sa.LargeBinary))
    op.add_column("periods", sa.Column("ranked_decisions", sa.BigInteger, nullable=False, server_default="0"))
